// What the naive planner knows of jobs inside reservations, of parts of nodes, and of reservations
// that are flexible or float: a plain list of all claims, which it adds up for every question.
// It does not know MAINT and OVERLAP.
#pragma once

#include <optional>
#include <vector>

#include "sched/state/view.h"
#include "select/placement.h"

namespace hpcsched::test {

class NaiveClaims {
 public:
  // Whether keeping all jobs off all reserved nodes would not do.
  static bool AreNeededFor(const SchedView& view);

  NaiveClaims(const SchedView& view, planning::Tick now);

  // Null for none, or one that is gone.
  const planning::SetAside* Named(const std::string& name) const;
  bool MayStartAt(const planning::Way& way, planning::Tick start) const;
  // In all of these, `inside` is the job's reservation, or null.
  void Add(const planning::SetAside* inside, planning::Window window,
           const selection::Placement& placement);
  // Unset for a node that the job may not use at all.
  std::optional<selection::Amounts> FreeAt(const planning::SetAside* inside, selection::Slot slot,
                                           planning::Tick time) const;
  planning::Tick FirstReserved(const planning::SetAside* inside, selection::Slot slot) const;

 private:
  struct Claim {
    const planning::SetAside* inside = nullptr;
    planning::Window window;
    selection::Amounts amounts;
  };

  bool Sees(const planning::SetAside* inside, const Claim& claim) const;
  planning::Window Placed(const planning::SetAside& aside, planning::Window window) const;
  selection::Amounts LessUseOf(const planning::SetAside& aside, selection::Amounts part,
                               const planning::SetAside* inside, selection::Slot slot,
                               planning::Tick time) const;

  const SchedView& view_;
  planning::Tick now_;
  std::vector<std::vector<Claim>> claims_;  // By slot.
};

}  // namespace hpcsched::test
