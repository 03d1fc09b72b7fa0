#include "core/nodes/node_health.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <variant>
#include <vector>

#include <absl/strings/str_cat.h>

#include "config/settings.h"
#include "core/jobs/ending.h"
#include "core/nodes/fencing.h"
#include "core/nodes/power.h"
#include "core/nodes/reboots.h"
#include "core/nodes/restored_backup.h"
#include "core/state/batch_node.h"
#include "core/state/node_power.h"
#include "core/state/node_records.h"
#include "core/state/records.h"
#include "core/state/scheduler_context.h"
#include "core/state/wanted_state.h"

namespace hpcsched::core {
namespace {

bool IsRebootCommand(const UpdateNodesRequest& request) {
  return request.command == NodeCommand::kReboot || request.command == NodeCommand::kCancelReboot;
}

NodeReason ControllersReason(const ClusterState& state, std::string text) {
  return {.text = std::move(text), .by = state.options.administrators.back(), .since = state.now};
}

enum class NodeIs { kAnswering, kSilent, kRebooted };

// A node that still answers ends its running jobs in the ordinary way, so that no job runs again
// before its old processes are gone. Otherwise, and for what was stuck, the controller lets go.
void FailRunsOn(ClusterState& state, NodeIndex node, absl::string_view what_happened, NodeIs is) {
  for (const JobId id : JobsOnNode(state, node)) {
    const RunId run = state.jobs.Find(id)->run_id();
    const bool was_running = std::holds_alternative<Running>(state.jobs.Find(id)->phase);
    FailRunOn(state, node, id, what_happened);
    if (was_running && is == NodeIs::kAnswering) continue;
    if (!state.links[node.value()].runs.contains(run)) continue;
    if (is != NodeIs::kRebooted) DelayRestart(state, id, node);
    AbandonRunOn(state, node, run);
    ReleaseNode(state, id, node);
  }
}

// What is over and will not run again needs no witnesses.
void LetEndedRunsGo(ClusterState& state, NodeIndex node) {
  for (const JobId id : JobsOnNode(state, node)) {
    const auto* completing = std::get_if<Completing>(&state.jobs.Find(id)->phase);
    if (completing != nullptr && !completing->requeue) ReleaseNode(state, id, node);
  }
}

// ReturnToService: 1 takes back a node that was only silent, and 2 also one that has rebooted.
void ReturnOrKeepDown(ClusterState& state, NodeIndex node, bool rebooted) {
  const NodeRecord& record = state.nodes[node.value()].record;
  if (record.future) return;  // Only State=RESUME ends that.
  const int policy = state.settings().nodes.return_to_service;
  if (rebooted && policy < 2 && !record.drain) {
    MarkDown(state, node, ControllersReason(state, "Node unexpectedly rebooted"), false);
  } else if (record.down &&
             ((record.down_for_silence && policy > 0) || (rebooted && policy == 2))) {
    EditNodeRecord(state, node, [](NodeRecord& r) { r.down = r.down_for_silence = false; });
  }
}

bool IsOutOfService(const NodeRecord& record) { return record.drain || record.down; }

void Resume(ClusterState& state, NodeIndex node) {
  EditNodeRecord(state, node, [](NodeRecord& record) {
    record.down = record.down_for_silence = record.drain = false;
    record.reboot.reset();
    if (record.power.request == PowerRequest::kDownAsap) record.power.request = PowerRequest::kDown;
  });
  NodeLink& link = state.links[node.value()];
  if (link.peer || !state.options.has_node_daemons) return;
  link.silent_since.reset();
  AwaitNode(state, node);
}

void TakeNodeCommand(ClusterState& state, NodeIndex node, NodeCommand command,
                     const NodeReason& reason) {
  if (IsPowerCommand(command)) return TakePowerCommand(state, node, command, reason);
  if (command == NodeCommand::kResume) {
    FinishPoweringDown(state, node);
    return Resume(state, node);
  }
  if (command == NodeCommand::kDown) MarkDown(state, node, reason, false);
  EditNodeRecord(state, node, [&](NodeRecord& record) {
    // An earlier ResumeAfter was meant for an earlier cause.
    record.resume_at.reset();
    if (command == NodeCommand::kDrain || command == NodeCommand::kFail) {
      record.drain = true;
      record.fail = command == NodeCommand::kFail;
      record.reason = reason;
    } else if (command == NodeCommand::kUndrain) {
      record.drain = false;
    } else if (command == NodeCommand::kFuture) {
      record.down = record.future = true;
      record.down_for_silence = record.drain = false;
    } else {
      record.future = false;
    }
  });
  if (command == NodeCommand::kDown) ClearNodeOfJobs(state, node, "was set DOWN");
}

absl::Status CheckNodesAreIdle(const ClusterState& state, const Bitstring& nodes) {
  for (const size_t bit : nodes) {
    if (JobsOnNode(state, NodeIndex(static_cast<uint32_t>(bit))).empty()) continue;
    return absl::FailedPreconditionError(absl::StrCat("Invalid node state specified\n",
                                                      state.nodes[bit].record.name,
                                                      " has jobs: drain it first"));
  }
  return absl::OkStatus();
}

}  // namespace

void TakeMachine(ClusterState& state, NodeIndex node, const NodeMachine& machine) {
  ChangeNode(state, node).machine = machine;
  if (state.scheduler->state.WithholdDevices(node, machine.awaits_devices)) RequestPass(state);
}

std::vector<JobId> JobsOnNode(const ClusterState& state, NodeIndex node) {
  std::vector<JobId> jobs;
  for (const auto& [run, presence] : state.links[node.value()].runs) jobs.push_back(run.job);
  if (state.settings().hooks.controller_prolog.empty() && state.options.has_node_daemons) {
    std::ranges::copy(JobsAwaiting(state, node), std::back_inserter(jobs));
    return jobs;
  }
  for (const JobId id : state.index.active()) {
    const auto* running = std::get_if<Running>(&state.jobs.Find(id)->phase);
    if (running == nullptr || (!running->configuring && state.options.has_node_daemons)) continue;
    if (std::ranges::binary_search(running->run->allocation->nodes, node, {}, &NodeShare::node)) {
      jobs.push_back(id);
    }
  }
  return jobs;
}

void MarkDown(ClusterState& state, NodeIndex node, NodeReason reason, bool for_silence) {
  Log(state, LogLevel::kError, [&] {
    return absl::StrCat("node ", state.config->node(node).name, " is down: ", reason.text);
  });
  EditNodeRecord(state, node, [&](NodeRecord& record) {
    record.down_for_silence = for_silence && (!record.down || record.down_for_silence);
    record.down = true;
    if (!for_silence || !record.reason) record.reason = std::move(reason);
  });
  for (const JobId id : JobsAwaiting(state, node))
    FailRunOn(state, node, id,
              state.nodes[node.value()].record.power.is_on() ? "went down" : "did not come up");
}

void ConnectNode(ClusterState& state, PeerId peer, const NodeHello& hello) {
  const std::optional<NodeIndex> node = state.config->FindNode(hello.node);
  if (!node) {
    Log(state, LogLevel::kError,
        [&] { return absl::StrCat("node ", hello.node, " is not in the configuration"); });
    state.effects.disconnect.push_back(peer);
    return;
  }
  NodeLink& link = state.links[node->value()];
  if (link.peer) {
    state.node_of_peer.erase(*link.peer);
    state.effects.disconnect.push_back(*link.peer);
  }
  link.peer = peer;
  link.silent_since.reset();
  // A restarted daemon would drop these runs without a word, and they would count as stale for
  // good.
  link.forget.clear();
  link.pings = {};
  if (hello.ping) TakePing(state, *node, *hello.ping);
  state.node_of_peer[peer] = *node;
  state.timers.Clear({TimerKind::kNodeSilence, node->value()});

  const std::string known_boot = state.nodes[node->value()].record.boot_id;
  const PowerState power = state.nodes[node->value()].record.power.state;
  const bool rebooted =
      power == PowerState::kOn && !known_boot.empty() && known_boot != hello.boot_id;
  // As one does that has missed its ResumeTimeout.
  const bool boots_unasked = power == PowerState::kOff && known_boot != hello.boot_id;
  const bool was_busy = !link.runs.empty();
  if (rebooted) FailRunsOn(state, *node, "rebooted", NodeIs::kRebooted);
  const Megabytes memory = hello.machine.memory.value_or(state.config->node(*node).memory);
  if (known_boot != hello.boot_id || state.nodes[node->value()].record.memory != memory) {
    EditNodeRecord(state, *node, [&](NodeRecord& record) {
      record.boot_id = hello.boot_id;
      record.memory = memory;
    });
  }
  if (!FinishReboot(state, *node, hello, rebooted)) {
    // A reboot that harmed no job and that nobody noticed is no reason to keep a node out.
    ReturnOrKeepDown(
        state, *node,
        (rebooted || boots_unasked) && (was_busy || state.nodes[node->value()].record.down));
  }
  link.stale = {hello.runs.begin(), hello.runs.end()};
  for (auto& [run, presence] : link.runs) presence.known = link.stale.erase(run) > 0;
  ConfirmRestoredRuns(state, *node);
  RefreshCleaning(state, *node);
  TakeMachine(state, *node, hello.machine);
  EditNode(state, *node, [](NodeStatus& status) { status.responding = true; });
  ResendEverything(state, *node);
  DaemonIsThere(state, *node);
}

void DisconnectNode(ClusterState& state, NodeIndex node, absl::Time last_heard) {
  NodeLink& link = state.links[node.value()];
  state.node_of_peer.erase(*link.peer);
  link.peer.reset();
  link.silent_since = last_heard;
  EditNode(state, node, [](NodeStatus& status) { status.responding = false; });
  AwaitNode(state, node);
}

void AwaitNode(ClusterState& state, NodeIndex node) {
  std::optional<absl::Time>& since = state.links[node.value()].silent_since;
  since = since.value_or(state.now);
  state.timers.Set({TimerKind::kNodeSilence, node.value()},
                   *since + state.settings().nodes.timeout);
}

void NodeTimedOut(ClusterState& state, NodeIndex node) {
  const NodeRecord& record = state.nodes[node.value()].record;
  if (!record.power.is_on()) return;
  const bool goes_down = !record.down && !IsRebooting(record);
  if (goes_down) MarkDown(state, node, ControllersReason(state, "Not responding"), true);
  if (JobsOnNode(state, node).empty()) return;
  if (MayGiveUpRunsOn(state, node)) {
    FailRunsOn(state, node, "stopped responding", NodeIs::kSilent);
    return;
  }
  LetEndedRunsGo(state, node);
  if (goes_down && !JobsOnNode(state, node).empty()) {
    Log(state, LogLevel::kError, [&] {
      const std::string& name = state.config->node(node).name;
      return absl::StrCat("the jobs on ", name, " may still run and are kept, as most of its ",
                          "witnesses are silent too. If it is dead: scontrol update NodeName=",
                          name, " State=DOWN Reason=dead");
    });
  }
  state.timers.Set({TimerKind::kNodeSilence, node.value()},
                   state.now + FencingTimesOf(state).ping_interval());
}

void AwaitResume(ClusterState& state, NodeIndex node) {
  // A reconfigure may have renumbered the nodes since the timer was set.
  if (node.value() >= state.nodes.size()) return;
  const std::optional<absl::Time> due = state.nodes[node.value()].record.resume_at;
  if (!due) return;
  if (*due > state.now) return state.timers.Set({TimerKind::kNodeResume, node.value()}, *due);
  Log(state, LogLevel::kInfo,
      [&] { return absl::StrCat("node ", state.config->node(node).name, " resumes as planned"); });
  Resume(state, node);
}

void DrainNode(ClusterState& state, NodeIndex node, std::string reason) {
  if (state.nodes[node.value()].record.drain) return;
  Log(state, LogLevel::kError,
      [&] { return absl::StrCat("node ", state.config->node(node).name, " drains: ", reason); });
  EditNodeRecord(state, node, [&](NodeRecord& record) {
    record.drain = true;
    record.reason = ControllersReason(state, std::move(reason));
  });
}

void FailRunOn(ClusterState& state, NodeIndex node, JobId id, absl::string_view what_happened) {
  const Job& job = *state.jobs.Find(id);
  const auto* running = std::get_if<Running>(&job.phase);
  if (running == nullptr) return;
  if (running->nodes_due) {
    return TakeNodesBack(state, id,
                         absl::StrCat("node ", state.config->node(node).name, " ", what_happened));
  }
  const auto& presences = state.links[node.value()].runs;
  const auto presence = presences.find(job.run_id());
  const size_t nodes = running->run->allocation->nodes.size();
  if (job.request->survive_node_failure && nodes > 1 && presence != presences.end() &&
      (!HasScript(job) || presence->second.position != BatchPositionOf(*state.config, job))) {
    ShrinkRun(state, id, Bitstring::Of(nodes, {presence->second.position}));
    return;
  }
  const std::string& name = state.config->node(node).name;
  const Ending ending{.outcome = {.state = JobState::kNodeFail,
                                  .reason = Reason::kNodeDown,
                                  .detail = absl::StrCat("node ", name, " ", what_happened),
                                  .failed_node = name},
                      .cause = EndCause::kNodeFailure,
                      .requeue = MayRequeue(state, job)};
  EndJob(state, LeaderOf(job), ending);
}

void ClearNodeOfJobs(ClusterState& state, NodeIndex node, absl::string_view what_happened) {
  FailRunsOn(state, node, what_happened,
             state.links[node.value()].peer ? NodeIs::kAnswering : NodeIs::kSilent);
}

absl::Status CheckNodeCommand(const ClusterState& state, const Bitstring& nodes,
                              const UpdateNodesRequest& request) {
  const auto is_out = [&](size_t node) { return IsOutOfService(state.nodes[node].record); };
  const auto is_out_or_reboots = [&](size_t node) {
    const NodeRecord& record = state.nodes[node].record;
    return is_out(node) || record.reboot || record.power.wants_down() ||
           record.power.state == PowerState::kPoweringDown;
  };
  const bool takes_out = request.command == NodeCommand::kDrain ||
                         request.command == NodeCommand::kFail ||
                         request.command == NodeCommand::kDown;
  if (request.resume_after && !takes_out &&
      (request.command || !std::ranges::all_of(nodes, is_out))) {
    return absl::InvalidArgumentError(
        "You can only specify a resume time when DOWNING or DRAINING a node. Request denied");
  }
  if (IsRebootCommand(request)) return CheckRebootCommand(state, nodes, request);
  if (request.command && IsPowerCommand(*request.command))
    return CheckPowerCommand(state, nodes, request);
  if (takes_out && request.reason.value_or("").empty()) {
    return absl::InvalidArgumentError(
        "You must specify a reason when DOWNING or DRAINING a node. Request denied");
  }
  if (request.command == NodeCommand::kFuture) return CheckNodesAreIdle(state, nodes);
  // A script that gives a node its address and resumes it in one go must not lose the address.
  const bool changes_more = !request.settings.empty() || request.comment || request.extra;
  if (takes_out || !request.command || changes_more ||
      std::ranges::any_of(nodes, is_out_or_reboots))
    return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("Invalid node state specified\n", request.node_list, " is in service already"));
}

void ChangeNodeStates(ClusterState& state, const Identity& caller, const Bitstring& nodes,
                      const UpdateNodesRequest& request) {
  const NodeReason reason{request.reason.value_or(""), caller.user, state.now};
  for (const size_t bit : nodes) {
    const NodeIndex node(static_cast<uint32_t>(bit));
    if (IsRebootCommand(request)) {
      TakeRebootCommand(state, caller, node, request);
      continue;
    }
    if (request.command) TakeNodeCommand(state, node, *request.command, reason);
    EditNodeRecord(state, node, [&](NodeRecord& record) {
      if (request.comment) record.comment = *request.comment;
      if (request.extra) record.extra = *request.extra;
      if (request.reason && !(request.command && IsPowerCommand(*request.command)))
        record.reason = reason;
      if (request.resume_after) record.resume_at = state.now + *request.resume_after;
      if (record.resume_at == absl::InfiniteFuture()) record.resume_at.reset();
    });
    AwaitResume(state, node);
  }
}

}  // namespace hpcsched::core
