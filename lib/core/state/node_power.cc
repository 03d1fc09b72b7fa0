#include "core/state/node_power.h"

#include <algorithm>

#include "core/state/node_records.h"
#include "core/state/scheduler_context.h"

namespace hpcsched::core {
namespace {

NodeSleep SleepOf(const ClusterState& state, NodeIndex node) {
  // Plans need a finite time, whatever the timeouts are.
  constexpr absl::Duration kLongestPlanned = absl::Hours(24);
  using enum NodeSleep::Depth;
  const NodePower& power = state.nodes[node.value()].record.power;
  const config::PowerTimes& times = state.power.times[node.value()];
  const absl::Time since = power.since.value_or(state.now);
  const absl::Duration boot = std::min(times.resume_timeout, kLongestPlanned);
  switch (power.state) {
    case PowerState::kOn:
      return {.is_absent = IsAbsent(state, node)};
    case PowerState::kPoweringUp:
      return {kWaking, since + boot, boot};
    case PowerState::kOff:
      return {kAsleep, since, boot};
    case PowerState::kPoweringDown:
      return {kFallingAsleep, since + std::min(times.suspend_timeout, kLongestPlanned), boot};
  }
  return {};
}

}  // namespace

bool IsAbsent(const ClusterState& state, NodeIndex node) {
  const NodeRecord& record = state.nodes[node.value()].record;
  return record.future || (record.boot_id.empty() && record.down &&
                           state.config->node(node).start_state == NodeStartState::kFuture);
}

void LookAtPowerSoon(ClusterState& state) {
  PowerSaving& power = state.power;
  const absl::Time soon = std::max(state.now, power.earliest_look);
  if (!power.enabled || power.next_look <= soon) return;
  power.next_look = soon;
  state.timers.Set({TimerKind::kPower}, soon);
}

void EditPower(ClusterState& state, NodeIndex node, absl::FunctionRef<void(NodePower&)> edit) {
  EditNodeRecord(state, node, [&](NodeRecord& record) { edit(record.power); });
}

void TellPlannerOfPower(ClusterState& state, NodeIndex node) {
  if (!state.power.enabled) return;
  state.scheduler->state.SetNodeSleep(node, SleepOf(state, node));
  RequestPass(state);
}

std::optional<absl::Time> UpTimeOf(const ClusterState& state, const Allocation& allocation) {
  std::optional<absl::Time> last;
  if (!state.power.enabled) return last;
  for (const NodeShare& share : allocation.nodes) {
    const NodeSleep sleep = SleepOf(state, share.node);
    if (sleep.depth == NodeSleep::Depth::kAwake) continue;
    const absl::Time up = sleep.depth == NodeSleep::Depth::kWaking
                              ? sleep.until
                              : std::max(sleep.until, state.now) + sleep.boot_time;
    last = std::max(last.value_or(up), up);
  }
  return last;
}

void ListAsAwaiting(ClusterState& state, const Job& job) {
  for (const NodeShare& share : RunOf(job)->allocation->nodes)
    state.power.awaiting[state.config->node(share.node).name].insert(job.id);
  LookAtPowerSoon(state);
}

void UnlistAsAwaiting(ClusterState& state, const Job& job) {
  for (const NodeShare& share : RunOf(job)->allocation->nodes) {
    const auto jobs = state.power.awaiting.find(state.config->node(share.node).name);
    if (jobs == state.power.awaiting.end()) continue;
    jobs->second.erase(job.id);
    if (jobs->second.empty()) state.power.awaiting.erase(jobs);
  }
}

std::vector<JobId> JobsAwaiting(const ClusterState& state, NodeIndex node) {
  if (state.power.awaiting.empty()) return {};
  const auto jobs = state.power.awaiting.find(state.config->node(node).name);
  if (jobs == state.power.awaiting.end()) return {};
  return {jobs->second.begin(), jobs->second.end()};
}

void NoteNodesUsed(ClusterState& state, const Job& job) {
  if (!state.power.enabled) return;
  const Partition* partition = state.config->FindPartition(SummaryOf(job)->partition);
  if (partition == nullptr || !partition->power_down_on_idle) return;
  for (const NodeShare& share : RunOf(job)->allocation->nodes) {
    if (state.nodes[share.node.value()].record.power.wants_down()) continue;
    EditPower(state, share.node, [](NodePower& power) { power.request = PowerRequest::kDown; });
  }
}

void NoteNodeFreed(ClusterState& state, NodeIndex node) {
  if (!state.power.enabled || state.scheduler->state.HasRuns(node)) return;
  ChangeNode(state, node).last_busy = state.now;
  // Or the next pass would make it busy again.
  if (state.nodes[node.value()].record.power.request == PowerRequest::kDown)
    EditPower(state, node, [](NodePower& power) { power.request = PowerRequest::kDownNow; });
  LookAtPowerSoon(state);
}

}  // namespace hpcsched::core
