// The licences that are free from now on.
#pragma once

#include <optional>

#include "sched/state/view.h"
#include "sched/timeline/profile.h"

namespace hpcsched::planning {

// `reserved` says that the job is in a reservation, and so may use the licences that those keep.
class LicensePlan {
 public:
  LicensePlan(const SchedView& view, Tick now) : view_(view), now_(now) {}

  // The first start from `from` at which `counts` are free for `length`, or kNever.
  Tick Earliest(const LicenseCounts& counts, bool reserved, Tick from, Tick length);
  void Hold(const LicenseCounts& counts, bool reserved, Window window);

 private:
  // For each licence what is free in all, and then for each what is free outside reservations.
  Profile& profile();

  const SchedView& view_;
  Tick now_;
  std::optional<Profile> profile_;
};

}  // namespace hpcsched::planning
