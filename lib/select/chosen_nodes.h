// Shares a job out among the nodes that were chosen for it.
#pragma once

#include <cstddef>
#include <span>

#include "select/demand.h"
#include "select/placement.h"

namespace hpcsched::selection {

struct ChosenNode {
  NodeIndex node;
  Slot slot = 0;
  Amounts free;
  NodeLoad room;  // What RoomFor makes of `free`.
  int fixed_tasks = 0;
  size_t turn = 0;  // Set if the job names nodes: those come first, and then their neighbours.
};

// Together they have room for it. They are sorted into the order of the placement.
Placement ShareOutAmong(const Inventory& inventory, const Demand& demand,
                        std::span<ChosenNode*> nodes);

}  // namespace hpcsched::selection
