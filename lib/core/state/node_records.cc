#include "core/state/node_records.h"

#include "core/state/events.h"
#include "core/state/node_power.h"
#include "core/state/scheduler_context.h"
#include "core/state/wanted_state.h"

namespace hpcsched::core {

NodeStatus& ChangeNode(ClusterState& state, NodeIndex node) {
  state.published_nodes.NoteChange(node);
  return state.nodes[node.value()];
}

bool IsUsable(const NodeStatus& status) {
  const NodeRecord& record = status.record;
  const bool kept_for_reboot = record.reboot && (record.reboot->asap || record.reboot->issued);
  const NodePower& power = record.power;
  if (power.request == PowerRequest::kDownAsap || power.request == PowerRequest::kDownNow)
    return false;
  return (power.is_on() ? status.responding && !status.cleaning : status.wakeable) &&
         !record.down && !record.drain && !kept_for_reboot;
}

void EditNode(ClusterState& state, NodeIndex node, absl::FunctionRef<void(NodeStatus&)> edit) {
  NodeStatus& status = ChangeNode(state, node);
  const bool was_usable = IsUsable(status);
  // After a change of the configuration, FollowConfigForPower tells the planner of all nodes.
  const bool follows_power =
      state.power.enabled && state.power.config_generation == state.config_generation;
  const bool was_absent = follows_power && IsAbsent(state, node);
  edit(status);
  LookAtPowerSoon(state);
  if (follows_power && IsAbsent(state, node) != was_absent) TellPlannerOfPower(state, node);
  if (IsUsable(status) != was_usable) SetNodeUsable(state, node, !was_usable);
}

void EditNodeRecord(ClusterState& state, NodeIndex node,
                    absl::FunctionRef<void(NodeRecord&)> edit) {
  EditNode(state, node, [&](NodeStatus& status) {
    const NodeRecord before = status.record;
    NodeRecord& record = status.record;
    edit(record);
    record.fail = record.fail && record.drain;
    record.future = record.future && record.down;
    if (!record.down && !record.drain) {
      record.reason.reset();
      record.resume_at.reset();
    }
    if (record.future && !record.drain) record.reason.reset();
    state.effects.changes.nodes.push_back(record);
    TellOfNode(state, before, record);
  });
}

void RefreshCleaning(ClusterState& state, NodeIndex node) {
  const bool cleaning = !state.links[node.value()].stale.empty();
  if (cleaning == state.nodes[node.value()].cleaning) return;
  EditNode(state, node, [&](NodeStatus& status) { status.cleaning = cleaning; });
}

void AbandonRunOn(ClusterState& state, NodeIndex node, RunId run) {
  NodeLink& link = state.links[node.value()];
  // A node that is away lists what it has when it returns.
  if (!link.peer || !link.runs.at(run).known) return;
  link.stale.insert(run);
  RefreshCleaning(state, node);
  ResendEverything(state, node);
}

void StaleRunIsClean(ClusterState& state, NodeIndex node, RunId run) {
  state.links[node.value()].stale.erase(run);
  RefreshCleaning(state, node);
}

}  // namespace hpcsched::core
