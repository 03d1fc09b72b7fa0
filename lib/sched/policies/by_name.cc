#include <absl/strings/str_cat.h>

#include "hpcsched/backfill.h"
#include "hpcsched/policy.h"
#include "sched/policies/adaptive.h"
#include "sched/policies/backfill.h"

namespace hpcsched {

absl::StatusOr<std::shared_ptr<SchedulingPolicy>> MakePolicy(absl::string_view name) {
  if (name == "backfill" || name.empty()) return planning::MakeConfiguredBackfillPolicy();
  if (name == "fcfs" || name == "builtin") return planning::MakeFirstComePolicy();
  if (name == "easy") return MakeBackfillPolicy({.reservation_depth = 1});
  if (name == "conservative") return MakeBackfillPolicy();
  if (name == "adaptive") return MakeAdaptivePolicy();
  return absl::NotFoundError(absl::StrCat(
      "there is no policy '", name, "'; choose fcfs, easy, conservative, backfill or adaptive"));
}

}  // namespace hpcsched
