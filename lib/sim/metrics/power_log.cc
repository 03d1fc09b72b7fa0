#include "sim/metrics/power_log.h"

#include <algorithm>
#include <utility>

namespace hpcsched::sim {

void PowerUse::AddTo(Metrics& metrics) const {
  metrics.node_hours_saved = node_hours_saved;
  metrics.powered_down_share = powered_down_share;
  metrics.power_ups = static_cast<double>(power_ups);
}

void PowerLog::Note(NodeIndex node, PowerState state, absl::Time now) {
  const PowerState before = std::exchange(states_[node.value()], state);
  if (before == state) return;
  nodes_off_ += (state == PowerState::kOff ? 1 : 0) - (before == PowerState::kOff ? 1 : 0);
  if (moments_.size() == 0 || moments_[moments_.size() - 1].time < now)
    moments_.Append({.time = now});
  Moment& last = moments_.Mutable(moments_.size() - 1);
  last.nodes_off = nodes_off_;
  const bool was_down = before == PowerState::kOff || before == PowerState::kPoweringDown;
  if (was_down && (state == PowerState::kPoweringUp || state == PowerState::kOn)) ++last.power_ups;
}

PowerUse PowerLog::Between(absl::Time begin, absl::Time end) const {
  PowerUse use;
  for (size_t at = 0; at < moments_.size() && moments_[at].time < end; ++at) {
    const Moment& moment = moments_[at];
    const absl::Time until = at + 1 < moments_.size() ? std::min(moments_[at + 1].time, end) : end;
    if (until > begin) {
      use.node_hours_saved +=
          moment.nodes_off * absl::ToDoubleHours(until - std::max(moment.time, begin));
    }
    if (moment.time >= begin) use.power_ups += moment.power_ups;
  }
  if (use.node_hours_saved > 0) {
    use.powered_down_share = use.node_hours_saved / absl::ToDoubleHours(end - begin) /
                             static_cast<double>(states_.size());
  }
  return use;
}

}  // namespace hpcsched::sim
