// Placing a job now, on a cluster with nodes that it would have to wait for.
#pragma once

#include <deque>
#include <optional>

#include <absl/functional/function_ref.h>

#include "sched/state/sleepers.h"
#include "select/placement.h"

namespace hpcsched::planning {

// The nodes of `all` that sleep no deeper than `deepest`, the lightest sleepers first.
class AwakeFirstOffers final : public selection::Offers {
 public:
  AwakeFirstOffers(selection::Offers& all, const Sleepers& sleepers, Sleepers::Depth deepest)
      : all_(all), sleepers_(sleepers), deepest_(deepest) {}

  std::optional<Slot> Next() override;
  bool FreeOn(Slot slot, Amounts& free) override {
    return sleepers_.DepthOf(slot) <= deepest_ && all_.FreeOn(slot, free);
  }
  bool IsVacant(Slot slot) override { return all_.IsVacant(slot); }

 private:
  selection::Offers& all_;
  const Sleepers& sleepers_;
  Sleepers::Depth deepest_;
  bool met_all_ = false;
  std::deque<Slot> waking_;
  std::deque<Slot> asleep_;
};

// Tries the nodes that are up, then also those that are on their way, and then all. `place` is to
// find nodes that stay free for `boot_time` longer than the job's limit.
std::optional<selection::Placement> PlaceAwakeFirst(
    const Sleepers& sleepers, Tick now,
    absl::FunctionRef<std::optional<selection::Placement>(Sleepers::Depth deepest, Tick boot_time)>
        place);

}  // namespace hpcsched::planning
