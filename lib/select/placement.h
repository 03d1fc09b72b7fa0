// Runs a select plugin on one demand, and shares the job out among the nodes that it chose.
#pragma once

#include <optional>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "hpcsched/select.h"
#include "select/demand.h"
#include "select/inventory.h"

namespace hpcsched::selection {

struct PlacedNode {
  Slot slot = 0;
  int tasks = 0;
  Amounts amounts;
};

// In the order of their NodeIndex.
using Placement = std::vector<PlacedNode>;

// What is free, for one question to a plugin.
class Offers {
 public:
  // The next node that may have room, the preferred first.
  virtual std::optional<Slot> Next() = 0;
  // Sets `free`, or returns false for a node that the job may not have.
  virtual bool FreeOn(Slot slot, Amounts& free) = 0;
  // For --exclusive=topo: whether no other job has or is promised any of the node, which need not
  // be on offer.
  virtual bool IsVacant(Slot /*slot*/) { return true; }

 protected:
  ~Offers() = default;
};

std::optional<Placement> Place(const Inventory& inventory, const Demand& demand,
                               const SelectPlugin& plugin, Offers& offers,
                               std::optional<int> max_switches = std::nullopt);

// Offers each of `slots` with all that it has.
class IdleOffers final : public Offers {
 public:
  IdleOffers(const Inventory& inventory, const Bitstring& slots)
      : inventory_(inventory), slots_(slots), next_(slots.begin()) {}

  std::optional<Slot> Next() override;
  bool FreeOn(Slot slot, Amounts& free) override;

 private:
  const Inventory& inventory_;
  const Bitstring& slots_;
  Bitstring::Iterator next_;
};

// What is left of other offers once the earlier components of a heterogeneous job are placed.
class RemainingOffers final : public Offers {
 public:
  using Taken = absl::flat_hash_map<Slot, Amounts>;

  // Unless `share_nodes`, a node of which anything is taken is not offered.
  RemainingOffers(Offers& offers, const Taken& taken, bool share_nodes)
      : offers_(offers), taken_(taken), share_nodes_(share_nodes) {}

  static void Add(const Inventory& inventory, const Placement& placement, Taken& taken);

  std::optional<Slot> Next() override { return offers_.Next(); }
  bool IsVacant(Slot slot) override { return !taken_.contains(slot) && offers_.IsVacant(slot); }
  bool FreeOn(Slot slot, Amounts& free) override;

 private:
  Offers& offers_;
  const Taken& taken_;
  bool share_nodes_;
};

bool FitsIdleCluster(const Inventory& inventory, const Demand& demand);

}  // namespace hpcsched::selection
