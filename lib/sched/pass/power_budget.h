// max_powered_nodes during one pass: the nodes that are powered, or that a start or a reservation
// counts on, and how many more may join them.
#pragma once

#include <cstdint>
#include <optional>

#include "hpcsched/bitstring.h"
#include "sched/state/view.h"

namespace hpcsched::planning {

struct Fit;

class PowerBudget {
 public:
  // Unset for a cluster without the limit.
  static std::optional<PowerBudget> Of(const SchedView& view);

  // A node that is off counts from when a job has it, and one that is on until it is off.
  const Bitstring& powered() const { return powered_; }
  int64_t spare() const { return spare_; }
  int64_t most_nodes() const { return static_cast<int64_t>(powered_.Count()) + spare_; }

  bool Allows(const Fit& fit) const;
  // For a fit that is not allowed: the powered slots, and as many of its others as are spare.
  Bitstring SlotsInsteadOf(const Fit& fit) const;
  void Take(const Fit& fit);
  // False if it needs a spare one, and there is none.
  bool Take(Slot slot);
  void SpareNone() { spare_ = 0; }

 private:
  PowerBudget() = default;

  Bitstring powered_;
  int64_t spare_ = 0;
};

}  // namespace hpcsched::planning
