// A job that lies on one node, in the one form that it has there. Once that node is known, there is
// nothing to choose or to share out.
#pragma once

#include "select/demand.h"
#include "select/placement.h"

namespace hpcsched::selection {

// Whether any one node with room for `needs.least` is all that the demand takes.
inline bool TakesOneNode(const Demand& demand) {
  return demand.max_nodes == 1 && demand.rules == nullptr && !demand.running_tasks &&
         !demand.blocks && !demand.exclusive_topo && demand.needs.least.tasks >= demand.tasks &&
         demand.needs.least.shared_gres >= demand.shared_gres;
}

// What Place gives such a demand on `slot`, where it has room in `free`.
inline Placement PlaceOn(const Inventory& inventory, const Demand& demand, Slot slot,
                         AmountsView free) {
  const NodeLoad load{
      .tasks = demand.tasks > 0 ? static_cast<int>(demand.tasks) : demand.needs.least.tasks,
      .shared_gres = demand.shared_gres};
  Placement placement;
  placement.push_back({.slot = slot,
                       .tasks = load.tasks,
                       .amounts = Claim(demand.needs, inventory.ShapeOf(slot), load, free)});
  return placement;
}

}  // namespace hpcsched::selection
