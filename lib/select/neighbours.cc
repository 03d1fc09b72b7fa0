#include "select/neighbours.h"

#include <utility>

namespace hpcsched::selection {

Bitstring WithNeighbours(const Inventory& inventory, const Bitstring& slots) {
  Bitstring all(inventory.size());
  for (const size_t slot : slots) {
    if (all.Test(slot)) continue;
    for (const Slot neighbour : inventory.NeighboursOf(slot)) all.Set(neighbour);
  }
  return all;
}

Placement WithNeighbours(const Inventory& inventory, const Demand& demand, Placement placement) {
  if (!demand.exclusive_topo) return placement;
  Bitstring own(inventory.size());
  for (const PlacedNode& node : placement) own.Set(node.slot);
  for (const size_t slot : WithNeighbours(inventory, own) - own) {
    const Amounts& capacity = inventory.ShapeOf(slot).capacity;
    Amounts amounts(capacity.size());
    amounts[kCpus] = capacity[kCpus];
    placement.push_back({.slot = static_cast<Slot>(slot), .amounts = std::move(amounts)});
  }
  return placement;
}

std::vector<NodeShare> NeighbourShares(const Inventory& inventory, const Allocation& allocation) {
  Bitstring own(inventory.size());
  for (const NodeShare& share : allocation.nodes) own.Set(inventory.SlotOf(share.node));
  std::vector<NodeShare> shares;
  for (const size_t slot : WithNeighbours(inventory, own) - own) {
    NodeShare& share = shares.emplace_back();
    share.node = inventory.NodeAt(slot);
    share.cpus = inventory.ShapeOf(slot).cpus;
    share.tasks = 0;
  }
  return shares;
}

}  // namespace hpcsched::selection
