#include "sched/pass/awake_first.h"

namespace hpcsched::planning {

std::optional<Slot> AwakeFirstOffers::Next() {
  while (!met_all_) {
    const std::optional<Slot> slot = all_.Next();
    met_all_ = !slot;
    if (!slot || sleepers_.DepthOf(*slot) > deepest_) continue;
    if (sleepers_.DepthOf(*slot) == Sleepers::Depth::kAwake) return slot;
    (sleepers_.DepthOf(*slot) == Sleepers::Depth::kWaking ? waking_ : asleep_).push_back(*slot);
  }
  std::deque<Slot>& rest = waking_.empty() ? asleep_ : waking_;
  if (rest.empty()) return std::nullopt;
  const Slot slot = rest.front();
  rest.pop_front();
  return slot;
}

std::optional<selection::Placement> PlaceAwakeFirst(
    const Sleepers& sleepers, Tick now,
    absl::FunctionRef<std::optional<selection::Placement>(Sleepers::Depth, Tick)> place) {
  using enum NodeSleep::Depth;
  for (const Sleepers::Depth deepest : {kAwake, kWaking, kAsleep}) {
    if (!sleepers.Has(deepest)) continue;
    // How long the job waits depends on the nodes, and which are free depends on that.
    Tick allowed = 0;
    while (std::optional<selection::Placement> placement = place(deepest, allowed)) {
      const Tick needed = sleepers.BootTimeOf(*placement, now);
      if (needed <= allowed) return placement;
      allowed = needed;
    }
  }
  return std::nullopt;
}

}  // namespace hpcsched::planning
