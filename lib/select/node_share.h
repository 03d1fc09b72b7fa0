// Which CPUs and devices of a node make up the amounts that a job was given.
#pragma once

#include <vector>

#include "hpcsched/allocation.h"
#include "select/demand.h"
#include "select/placement.h"

namespace hpcsched::selection {

// What no job has of one node.
struct FreeParts {
  Amounts amounts;
  Bitstring cpus;
  // For each entry of Node::gres, a bit for each of its devices.
  std::vector<Bitstring> devices;
};

FreeParts IdleParts(const Inventory& inventory, Slot slot);

// All but the CPUs, which jobs may share. `amounts` are the share's.
void TakeMemoryAndGres(const Node& node, const NodeShare& share, AmountsView amounts,
                       FreeParts& free);
void ReturnMemoryAndGres(const Node& node, const NodeShare& share, AmountsView amounts,
                         FreeParts& free);
bool AreMemoryAndGresFree(const Node& node, const NodeShare& share, AmountsView amounts,
                          const FreeParts& free);

// Prefers CPUs near the job's devices, then those of one socket. If `free` has too few, the rest
// come from `busy_cpus`.
NodeShare ChooseShare(const Inventory& inventory, const Demand& demand, const PlacedNode& placed,
                      const FreeParts& free, const Bitstring& busy_cpus);

}  // namespace hpcsched::selection
