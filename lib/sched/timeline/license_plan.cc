#include "sched/timeline/license_plan.h"

#include <algorithm>
#include <cstdint>

namespace hpcsched::planning {
namespace {

LicenseCounts BothHalves(const LicenseCounts& in_all, const LicenseCounts& outside) {
  LicenseCounts both = in_all;
  both.insert(both.end(), outside.begin(), outside.end());
  return both;
}

}  // namespace

Profile& LicensePlan::profile() {
  if (profile_) return *profile_;
  LicenseCounts totals;
  for (const License& license : view_.inventory->config().settings().licenses) {
    totals.push_back(license.count);
  }
  profile_.emplace(now_, BothHalves(totals, totals));
  // A run that outlives its prediction must not leave an administrator's reservation short.
  const bool trusts_predictions = std::ranges::all_of(
      *view_.reservations, [](const SetAside& aside) { return aside.licenses.empty(); });
  for (const RunIndex holder : view_.held_resources.license_holders()) {
    const Run& run = view_.held_resources.runs()[holder];
    // While its reservation lasts, what it has is part of what that keeps.
    const auto aside =
        std::ranges::find(*view_.reservations, run.request->reservation, &SetAside::name);
    const bool is_kept = aside != view_.reservations->end() && !aside->licenses.empty();
    Tick end = std::max(run.end, now_ + 1);
    if (trusts_predictions && run.predicted_end && *run.predicted_end > now_) {
      end = std::min(end, *run.predicted_end);
    }
    const Tick kept_until = is_kept ? std::clamp(aside->windows.front().end, now_, end) : now_;
    profile_->Subtract({now_, kept_until}, run.licenses);
    profile_->Subtract({kept_until, end}, BothHalves(run.licenses, run.licenses));
  }
  for (const SetAside& aside : *view_.reservations) {
    if (aside.licenses.empty()) continue;
    const LicenseCounts kept = BothHalves(LicenseCounts(totals.size()), aside.licenses);
    for (const Window window : aside.windows) profile_->Subtract(aside.At(window, now_), kept);
  }
  return *profile_;
}

Tick LicensePlan::Earliest(const LicenseCounts& counts, bool reserved, Tick from, Tick length) {
  if (counts.empty() || from >= kNever) return from;
  const auto suffices = [&](AmountsView free) {
    for (size_t license = 0; license < counts.size(); ++license) {
      const int64_t left =
          reserved ? free[license] : std::min(free[license], free[counts.size() + license]);
      if (counts[license] > 0 && counts[license] > left) return false;
    }
    return true;
  };
  return profile().Seek(from, length, SIZE_MAX, suffices).start;
}

void LicensePlan::Hold(const LicenseCounts& counts, bool reserved, Window window) {
  if (!counts.empty()) profile().Subtract(window, reserved ? counts : BothHalves(counts, counts));
}

}  // namespace hpcsched::planning
