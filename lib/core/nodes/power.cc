#include "core/nodes/power.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>

#include "config/parts.h"
#include "config/power.h"
#include "core/jobs/ending.h"
#include "core/jobs/starting.h"
#include "core/nodes/node_health.h"
#include "core/state/node_power.h"
#include "core/state/node_records.h"
#include "core/state/records.h"
#include "core/state/scheduler_context.h"
#include "hpcsched/hostlist.h"
#include "model/power_reasons.h"
#include "sched/pass/power_budget.h"

namespace hpcsched::core {
namespace {

const NodePower& PowerOf(const ClusterState& state, NodeIndex node) {
  return state.nodes[node.value()].record.power;
}

void EnterPowerState(ClusterState& state, NodeIndex node, PowerState next,
                     absl::FunctionRef<void(NodeRecord&)> edit) {
  state.power.stayed_connected.erase(state.config->node(node).name);
  EditNodeRecord(state, node, [&](NodeRecord& record) {
    record.power.state = next;
    record.power.since = state.now;
    record.power.program_owed =
        next == PowerState::kPoweringUp || next == PowerState::kPoweringDown;
    if (next == PowerState::kOff) record.instance.reset();
    edit(record);
  });
  TellPlannerOfPower(state, node);
}

void DropPowerRequest(NodePower& power) {
  power.request = PowerRequest::kNone;
  power.by_administrator = false;
}

void MakeIdle(NodeRecord& record) {
  if (!record.future) record.down = record.down_for_silence = record.drain = false;
}

// That it is off follows from the configuration, so it is not stored.
bool IsUntouchedCloudNode(const ClusterState& state, NodeIndex node) {
  const NodeRecord& record = state.nodes[node.value()].record;
  return state.config->node(node).cloud && record.power.is_on() && !record.power.since &&
         record.boot_id.empty() && !state.links[node.value()].peer &&
         (state.options.has_node_daemons || state.power.enabled);
}

void FollowNodeForPower(ClusterState& state, NodeIndex node) {
  const bool enabled = state.power.enabled;
  const bool is_untouched = IsUntouchedCloudNode(state, node);
  if (is_untouched || state.nodes[node.value()].wakeable != enabled) {
    EditNode(state, node, [&](NodeStatus& status) {
      status.wakeable = enabled;
      if (is_untouched) status.record.power.state = PowerState::kOff;
    });
  }
  if (enabled) {
    if (!state.nodes[node.value()].last_busy) ChangeNode(state, node).last_busy = state.now;
    if (!PowerOf(state, node).is_on() || IsAbsent(state, node)) TellPlannerOfPower(state, node);
    return;
  }
  // No program will finish what was begun.
  const NodePower& power = PowerOf(state, node);
  if (power.request != PowerRequest::kNone) EditPower(state, node, DropPowerRequest);
  if (!power.is_on() && state.links[node.value()].peer) {
    FinishPoweringUp(state, node);
  } else if (!power.is_on() && power.state != PowerState::kOff) {
    EnterPowerState(state, node, PowerState::kOff, [](NodeRecord&) {});
  }
}

std::vector<NodeIndex> NodesOfCall(const ClusterState& state, const PowerCall& call) {
  const PowerState expected = call.program == PowerProgram::kResume    ? PowerState::kPoweringUp
                              : call.program == PowerProgram::kSuspend ? PowerState::kPoweringDown
                                                                       : PowerState::kOff;
  std::vector<NodeIndex> nodes;
  for (const std::string& name :
       ExpandHostlist(call.node_list).value_or(std::vector<std::string>())) {
    const std::optional<NodeIndex> node = state.config->FindNode(name);
    if (node && PowerOf(state, *node).state == expected) nodes.push_back(*node);
  }
  return nodes;
}

// Those that were asked for earlier, and are still off, count too.
absl::Status CheckRoomToPowerUp(const ClusterState& state, const Bitstring& nodes) {
  const SchedView& view = state.scheduler->state.view();
  const std::optional<planning::PowerBudget> budget = planning::PowerBudget::Of(view);
  if (!budget) return absl::OkStatus();
  int64_t wanted = 0;
  int64_t left = budget->spare();
  for (uint32_t bit = 0; bit < state.nodes.size(); ++bit) {
    const NodeIndex node(bit);
    const NodePower& power = PowerOf(state, node);
    if (power.is_on() || budget->powered().Test(view.inventory->SlotOf(node))) continue;
    if (power.request == PowerRequest::kUp) {
      left = std::max<int64_t>(left - 1, 0);
    } else if (nodes.Test(bit)) {
      ++wanted;
    }
  }
  if (wanted <= left) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("Invalid node state specified\nthat would power up ", wanted, ", and of the ",
                   state.settings().power.max_powered_nodes, " that max_powered_nodes allows, ",
                   left, left == 1 ? " is" : " are", " left"));
}

}  // namespace

const SuspendExclusions& ExclusionsOf(const ClusterState& state) {
  return state.cluster.suspend_exclusions ? *state.cluster.suspend_exclusions
                                          : state.settings().power.exclusions;
}

void FollowExclusions(ClusterState& state) {
  if (!state.power.enabled) return;
  state.power.excluded =
      config::ResolveExclusions(ConfigAccess::PartsOf(*state.config), ExclusionsOf(state));
  LookAtPowerSoon(state);
}

void FollowConfigForPower(ClusterState& state) {
  PowerSaving& power = state.power;
  if (power.config == state.config && power.config_generation == state.config_generation) return;
  const bool is_first = std::exchange(power.config, state.config) == nullptr;
  power.config_generation = state.config_generation;
  const bool was_enabled = std::exchange(power.enabled, state.settings().power.enabled());
  if (was_enabled || power.enabled) state.scheduler->state.ResetSleep(power.enabled);
  if (power.enabled) power.times = config::PowerTimesOf(ConfigAccess::PartsOf(*state.config));
  FollowExclusions(state);
  if (is_first || was_enabled != power.enabled) {
    for (const JobId id : std::vector(state.index.active().begin(), state.index.active().end())) {
      if (!AwaitsNodes(*state.jobs.Find(id))) continue;
      ListAsAwaiting(state, *state.jobs.Find(id));
      if (!power.enabled) TakeNodesBack(state, id, "power saving was switched off");
    }
  }
  for (uint32_t bit = 0; bit < state.nodes.size(); ++bit) FollowNodeForPower(state, NodeIndex(bit));
}

bool IsPowerCommand(NodeCommand command) {
  return command == NodeCommand::kPowerUp || command == NodeCommand::kPowerDown ||
         command == NodeCommand::kPowerDownAsap || command == NodeCommand::kPowerDownForce;
}

absl::Status CheckPowerCommand(const ClusterState& state, const Bitstring& nodes,
                               const UpdateNodesRequest& request) {
  if (!state.settings().power.enabled()) {
    return absl::FailedPreconditionError(
        "Invalid node state specified\npower saving needs ResumeProgram and SuspendProgram");
  }
  if (request.command == NodeCommand::kPowerUp && request.reason) {
    return absl::InvalidArgumentError(
        "Invalid node state specified\nonly powering down takes a reason");
  }
  return request.command == NodeCommand::kPowerUp ? CheckRoomToPowerUp(state, nodes)
                                                  : absl::OkStatus();
}

void TakePowerCommand(ClusterState& state, NodeIndex node, NodeCommand command,
                      const NodeReason& reason) {
  FollowConfigForPower(state);
  if (command == NodeCommand::kPowerUp) {
    return EditPower(state, node, [](NodePower& power) {
      DropPowerRequest(power);
      if (power.is_on()) power.reason.reset();
      if (power.state == PowerState::kOff || power.state == PowerState::kPoweringDown)
        power.request = PowerRequest::kUp;
    });
  }
  const bool is_busy = state.scheduler->state.HasRuns(node);
  EditNodeRecord(state, node, [&](NodeRecord& record) {
    NodePower& power = record.power;
    if (!reason.text.empty()) power.reason = reason;
    if (command == NodeCommand::kPowerDownAsap && !power.reason)
      power.reason = NodeReason{"POWER_DOWN_ASAP", reason.by, reason.since};
    if (power.state == PowerState::kPoweringDown && !is_busy) {
      DropPowerRequest(power);
      return MakeIdle(record);
    }
    const PowerRequest request = command == NodeCommand::kPowerDownAsap ? PowerRequest::kDownAsap
                                 : command == NodeCommand::kPowerDown && is_busy
                                     ? PowerRequest::kDown
                                     : PowerRequest::kDownNow;
    power.request = std::max(power.request, request);
    power.by_administrator = true;
  });
  if (command == NodeCommand::kPowerDown) return;
  for (const JobId id : JobsAwaiting(state, node)) FailRunOn(state, node, id, "is powered down");
  if (command == NodeCommand::kPowerDownForce) ClearNodeOfJobs(state, node, "was powered down");
}

void BeginPoweringDown(ClusterState& state, NodeIndex node) {
  const bool idles = state.settings().power.idle_on_node_suspend;
  EnterPowerState(state, node, PowerState::kPoweringDown, [&](NodeRecord& record) {
    if (idles || record.power.by_administrator) MakeIdle(record);
    DropPowerRequest(record.power);
  });
}

void FinishPoweringDown(ClusterState& state, NodeIndex node) {
  if (PowerOf(state, node).state != PowerState::kPoweringDown) return;
  FollowConfigForPower(state);
  EnterPowerState(state, node, PowerState::kOff, [](NodeRecord&) {});
  // Its next hello says what it has.
  NodeMachine machine = state.nodes[node.value()].machine;
  machine.awaits_devices = false;
  TakeMachine(state, node, machine);
}

void BeginPoweringUp(ClusterState& state, NodeIndex node) {
  EnterPowerState(state, node, PowerState::kPoweringUp, [](NodeRecord& record) {
    if (record.power.request == PowerRequest::kUp) DropPowerRequest(record.power);
    record.power.reason.reset();
  });
  if (state.links[node.value()].peer)
    state.power.stayed_connected.insert(state.config->node(node).name);
  const std::optional<absl::Time> due = UpTimeOf(state, {.nodes = {{.node = node}}});
  for (const JobId id : JobsAwaiting(state, node))
    ExpectNodesLater(state, id, due.value_or(state.now));
}

void FinishPoweringUp(ClusterState& state, NodeIndex node) {
  EnterPowerState(state, node, PowerState::kOn, [](NodeRecord& record) {
    if (record.power.request == PowerRequest::kUp) DropPowerRequest(record.power);
    if (!record.power.wants_down()) record.power.reason.reset();
  });
  ChangeNode(state, node).last_busy = state.now;
  Log(state, LogLevel::kInfo,
      [&] { return absl::StrCat("node ", state.config->node(node).name, " is up"); });
  for (const JobId id : JobsAwaiting(state, node)) BeginIfNodesAreUp(state, id);
}

void FailToPowerUp(ClusterState& state, NodeIndex node) {
  const bool has_program = !state.settings().power.resume_fail_program.empty();
  EnterPowerState(state, node, PowerState::kOff,
                  [&](NodeRecord& record) { record.power.program_owed = has_program; });
  // ResumeProgram may have said why already.
  if (state.nodes[node.value()].record.down) return;
  MarkDown(state, node,
           {std::string(kResumeTimeoutReason), state.options.administrators.back(), state.now},
           /*for_silence=*/false);
}

void DaemonIsThere(ClusterState& state, NodeIndex node) {
  FollowConfigForPower(state);
  state.power.stayed_connected.erase(state.config->node(node).name);
  if (PowerOf(state, node).state == PowerState::kOff) return FinishPoweringUp(state, node);
  DaemonHasReported(state, node);
}

void DaemonHasReported(ClusterState& state, NodeIndex node) {
  const NodeStatus& status = state.nodes[node.value()];
  if (status.record.power.is_on()) {
    for (const JobId id : JobsAwaiting(state, node)) BeginIfNodesAreUp(state, id);
  } else if (status.record.power.state == PowerState::kPoweringUp && status.responding &&
             !status.machine.awaits_devices &&
             !state.power.stayed_connected.contains(status.record.name)) {
    FinishPoweringUp(state, node);
  }
}

void PowerProgramBegun(ClusterState& state, const PowerCall& call) {
  for (const NodeIndex node : NodesOfCall(state, call)) {
    const bool suspends = call.program == PowerProgram::kSuspend;
    if (!suspends && !PowerOf(state, node).program_owed) continue;
    EditPower(state, node, [&](NodePower& power) {
      power.program_owed = false;
      if (suspends) power.since = state.now;
    });
    if (suspends) TellPlannerOfPower(state, node);
  }
}

void PowerProgramFailed(ClusterState& state, const PowerCall& call) {
  const auto is_owed = [&](NodeIndex node) { return PowerOf(state, node).program_owed; };
  if (std::ranges::none_of(NodesOfCall(state, call), is_owed)) return;
  state.power.has_looked = false;
  LookAtPowerSoon(state);
}

// A connection may outlast its host unnoticed, so it proves nothing. The daemon of a node that was
// only slowed down calls again at once.
void PowerProgramSucceeded(ClusterState& state, const PowerCall& call) {
  if (call.program != PowerProgram::kResume) return;
  for (const NodeIndex node : NodesOfCall(state, call)) {
    const std::optional<PeerId> peer = state.links[node.value()].peer;
    if (state.power.stayed_connected.erase(state.config->node(node).name) == 0 || !peer) continue;
    state.effects.disconnect.push_back(*peer);
    DisconnectNode(state, node, state.now);
  }
}

void ShiftPower(ClusterState& state, absl::Duration by) {
  PowerSaving& power = state.power;
  if (!power.enabled) return;
  power.earliest_look += by;
  power.next_look += by;
  for (absl::Time& time : power.resumed) time += by;
  for (absl::Time& time : power.suspended) time += by;
  for (uint32_t bit = 0; bit < state.nodes.size(); ++bit) {
    const NodeIndex node(bit);
    if (std::optional<absl::Time>& busy = ChangeNode(state, node).last_busy) *busy += by;
    if (PowerOf(state, node).is_on() || !PowerOf(state, node).since) continue;
    EditPower(state, node, [&](NodePower& own) { own.since = own.since.value_or(state.now) + by; });
    TellPlannerOfPower(state, node);
  }
}

}  // namespace hpcsched::core
