// What a job with --exclusive=topo keeps from others beside its own nodes.
#pragma once

#include <vector>

#include "hpcsched/allocation.h"
#include "select/placement.h"

namespace hpcsched::selection {

// `slots` and their neighbours.
Bitstring WithNeighbours(const Inventory& inventory, const Bitstring& slots);
// For such a demand, adds each neighbour with all of its CPUs and no task.
Placement WithNeighbours(const Inventory& inventory, const Demand& demand, Placement placement);
// The same for the neighbours of an allocation, without its own nodes.
std::vector<NodeShare> NeighbourShares(const Inventory& inventory, const Allocation& allocation);

}  // namespace hpcsched::selection
