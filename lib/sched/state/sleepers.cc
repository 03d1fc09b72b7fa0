#include "sched/state/sleepers.h"

#include <algorithm>

namespace hpcsched::planning {

void Sleepers::Set(Slot slot, const NodeSleep& sleep) {
  Count(nodes_[slot].depth, -1);
  Count(sleep.depth, 1);
  nodes_[slot] = sleep;
  awake_.Assign(slot, sleep.depth == Depth::kAwake);
  up_or_waking_.Assign(slot, sleep.depth <= Depth::kWaking);
  powered_.Assign(slot, sleep.depth != Depth::kAsleep && !sleep.is_absent);
  falling_.erase(slot);
  if (sleep.depth == Depth::kFallingAsleep) falling_[slot] = ToTick(sleep.until);
}

void Sleepers::Count(Depth depth, int sign) {
  if (depth == Depth::kWaking) waking_ += sign;
  if (depth == Depth::kAsleep) asleep_ += sign;
}

bool Sleepers::Has(Depth depth) const {
  return depth == Depth::kAwake || (depth == Depth::kWaking ? waking_ : asleep_) > 0;
}

Tick Sleepers::BootTimeOf(const selection::Placement& placement, Tick now) const {
  Tick longest = 0;
  if (!any()) return longest;
  for (const selection::PlacedNode& placed : placement) {
    const NodeSleep& node = nodes_[placed.slot];
    if (node.depth == Depth::kAwake) continue;
    longest = std::max(
        longest, node.depth == Depth::kWaking ? ToTick(node.until) - now : ToTicks(node.boot_time));
  }
  return longest;
}

Sleepers::UpTimes Sleepers::UpTimesOf(const Bitstring& slots, Tick now) const {
  UpTimes up{.waking = now, .all = now};
  for (const size_t slot : slots - awake_) {
    const NodeSleep& node = nodes_[slot];
    if (node.depth == Depth::kWaking) up.waking = std::max(up.waking, ToTick(node.until));
    if (node.depth == Depth::kAsleep) up.all = std::max(up.all, now + ToTicks(node.boot_time));
  }
  up.all = std::max(up.all, up.waking);
  return up;
}

}  // namespace hpcsched::planning
