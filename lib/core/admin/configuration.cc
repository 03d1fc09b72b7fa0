#include "core/admin/configuration.h"

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <absl/strings/str_cat.h>

#include "base/check.h"
#include "base/status_macros.h"
#include "config/change.h"
#include "config/dynamic_nodes.h"
#include "config/settings.h"
#include "config/words.h"
#include "core/accounts/accounts.h"
#include "core/accounts/charges.h"
#include "core/admin/edits.h"
#include "core/admin/periods.h"
#include "core/admin/upkeep.h"
#include "core/jobs/clients.h"
#include "core/jobs/crontabs.h"
#include "core/jobs/starting.h"
#include "core/nodes/node_health.h"
#include "core/nodes/reboots.h"
#include "core/nodes/restored_backup.h"
#include "core/queue/scheduler.h"
#include "core/scheduling/reservation_nodes.h"
#include "core/scheduling/reservations.h"
#include "core/state/node_records.h"
#include "core/state/records.h"
#include "core/state/scheduler_context.h"
#include "core/state/wanted_state.h"
#include "model/rebinding.h"

namespace hpcsched::core {
namespace {

// In nodes and jobs.
constexpr int64_t kReplannedAtOnce = 100;
constexpr absl::Duration kReplanPausePerItem = absl::Microseconds(20);

NodeStatus FreshStatus(const ClusterState& state, const Node& node) {
  NodeStatus status{.record = {.name = node.name}, .responding = !state.options.has_node_daemons};
  if (node.start_state == NodeStartState::kUp) return status;
  status.record.drain =
      node.start_state == NodeStartState::kDrain || node.start_state == NodeStartState::kFail;
  status.record.down = !status.record.drain;
  status.record.fail = node.start_state == NodeStartState::kFail;
  status.record.reason =
      NodeReason{.text = node.start_reason.empty() ? "State in slurm.conf" : node.start_reason,
                 .since = state.now};
  return status;
}

// Moves what is known of each node to its index in `config`.
void CarryNodesOver(ClusterState& state, const Config& config) {
  std::vector<NodeStatus> nodes;
  std::vector<NodeLink> links(config.node_count());
  for (const Node& node : config.nodes()) nodes.push_back(FreshStatus(state, node));
  state.unsent = {};
  for (uint32_t old = 0; old < state.nodes.size(); ++old) {
    state.timers.Clear({TimerKind::kNodeSilence, old});
    const std::optional<PeerId> peer = state.links[old].peer;
    const std::optional<NodeIndex> index = config.FindNode(state.nodes[old].record.name);
    if (index) {
      nodes[index->value()] = std::move(state.nodes[old]);
      links[index->value()] = std::move(state.links[old]);
      if (peer) state.node_of_peer[*peer] = *index;
    } else if (peer) {
      state.node_of_peer.erase(*peer);
      state.effects.disconnect.push_back(*peer);
    }
  }
  state.nodes = std::move(nodes);
  state.links = std::move(links);
  state.published_nodes.reset();
}

// Tells a new planner all that the old one knew.
void RefillScheduler(ClusterState& state) {
  for (uint32_t bit = 0; bit < state.nodes.size(); ++bit) {
    if (!IsUsable(state.nodes[bit])) SetNodeUsable(state, NodeIndex(bit), false);
    state.scheduler->state.WithholdDevices(NodeIndex(bit), state.nodes[bit].machine.awaits_devices);
  }
  // Suspended runs first: others may be running on their CPUs.
  for (const bool suspended : {true, false}) {
    for (const JobId id : state.index.active()) {
      const Job& job = *state.jobs.Find(id);
      if ((StateOf(job) == JobState::kSuspended) == suspended) HoldRun(state, job);
    }
  }
  RefreshReservations(state);
}

// What has changed. Only of the files do the node daemons hear.
enum class Changed { kNodesOrPartitions, kTerms, kFiles };

// Sets the scheduler of the new configuration to work.
void SwapScheduler(ClusterState& state, std::unique_ptr<SchedulerContext> scheduler,
                   Changed changed) {
  const std::unique_ptr<SchedulerContext> old =
      std::exchange(state.scheduler, std::move(scheduler));
  if (changed == Changed::kNodesOrPartitions) {
    state.scheduler->state.TakeQueueOf(std::move(old->state));
    state.scheduler->preempted_in_vain = std::move(old->preempted_in_vain);
    RebindAccounts(state);
    RefillScheduler(state);
    // A job's size and its partition's factor are relative to the whole.
    const PrioritySettings& priority = state.settings().priority;
    const bool is_relative = priority.weight_job_size > 0 || priority.weight_partition > 0 ||
                             !priority.weight_tres.empty();
    if (priority.multifactor && is_relative && !state.priorities_scheduled) {
      state.priorities_scheduled = true;
      state.timers.Set({TimerKind::kPriorities}, state.now + absl::Seconds(1));
    }
    return;
  }
  RestartAccounts(state);
  RestartUpkeep(state);
  OpenAccounts(state);
  RefillScheduler(state);
  state.jobs.ForEach([&](const Job& job) {
    if (OutcomeOf(job) == nullptr) Unsettle(state, job.id);
  });
}

// Whether each of its nodes is in `after` what and where it was.
bool IsUntouched(const Job& job, const Config& before, const Config& after) {
  return std::ranges::all_of(RunOf(job)->allocation->nodes, [&](const NodeShare& share) {
    if (share.node.value() >= std::min(before.node_count(), after.node_count())) return false;
    const Node& was = before.node(share.node);
    const Node& is = after.node(share.node);
    return &was == &is || (was.name == is.name && was.cpus == is.cpus && was.gres == is.gres);
  });
}

// A dynamic node's record holds its definition, which a daemon that hosts it has to know too.
void StoreDefinitions(ClusterState& state) {
  for (uint32_t bit = 0; bit < state.nodes.size(); ++bit) {
    const Node& node = state.config->nodes()[bit];
    NodeRecord& record = state.nodes[bit].record;
    if (record.definition ? *record.definition == node : !IsDynamic(node)) continue;
    record.definition = IsDynamic(node) ? std::make_shared<const Node>(node) : nullptr;
    state.effects.changes.nodes.push_back(record);
    state.links[bit].dynamic_nodes_changed = true;
  }
}

absl::StatusOr<ConfigPtr> WithStoredNodes(const ClusterState& state, ConfigPtr config,
                                          std::vector<std::string>& faults) {
  std::vector<Node> dynamic;
  for (const NodeStatus& node : state.nodes) {
    if (node.record.definition) dynamic.push_back(*node.record.definition);
  }
  faults = RenewDevices(*config, dynamic);
  return WithDynamicNodes(std::move(config), std::move(dynamic));
}

ConfigPtr WithReportedMemory(const ClusterState& state, ConfigPtr config) {
  if (!state.options.has_node_daemons ||
      std::ranges::none_of(config->nodes(), &Node::detect_memory))
    return config;
  absl::flat_hash_map<absl::string_view, std::optional<Megabytes>> reported;
  for (const NodeStatus& node : state.nodes) reported[node.record.name] = node.record.memory;
  return WithMachineMemory(std::move(config),
                           [&](const Node& node) { return reported[node.name]; });
}

absl::Status Adopt(ClusterState& state, const ConfigPtr& written, Changed changed) {
  const ConfigPtr config = WithReportedMemory(state, written);
  ASSIGN_OR_RETURN(std::unique_ptr<SchedulerContext> scheduler,
                   MakeSchedulerContext(state, config));
  std::vector<std::pair<JobId, std::shared_ptr<const Allocation>>> rebound;
  for (const JobId id : state.index.active()) {
    if (changed == Changed::kNodesOrPartitions &&
        IsUntouched(*state.jobs.Find(id), *state.config, *config))
      continue;
    ASSIGN_OR_RETURN(auto allocation, Rebind(*state.jobs.Find(id), state.config.get(), *config));
    rebound.emplace_back(id, std::move(allocation));
  }
  for (const Reservation& reservation : state.cluster.reservations) {
    if (reservation.node_list.empty() || FollowsConfiguration(reservation)) continue;
    if (const auto nodes = config->ParseNodes(reservation.node_list); !nodes.ok()) {
      return absl::FailedPreconditionError(
          absl::StrCat("reservation ", reservation.name,
                       " holds a node that the configuration lacks: ", nodes.status().message()));
    }
  }

  // Nothing fails from here on. Stored allocations name their nodes, so none has to be written.
  if (changed == Changed::kNodesOrPartitions) DischargeRuns(state);
  for (auto& [id, allocation] : rebound) RunOf(state.jobs.Change(id))->allocation = allocation;
  // As when a partition is edited. All that is known of the nodes then stays where it is.
  const bool has_same_nodes = changed == Changed::kNodesOrPartitions &&
                              config->nodes().data() == state.config->nodes().data();
  if (!has_same_nodes) CarryNodesOver(state, *config);
  state.timers.Clear({TimerKind::kNodeMemory});
  state.config = config;
  ++state.config_generation;
  if (!has_same_nodes) StoreDefinitions(state);
  SwapScheduler(state, std::move(scheduler), changed);
  if (has_same_nodes) return absl::OkStatus();
  for (uint32_t bit = 0; bit < state.nodes.size(); ++bit) AwaitResume(state, NodeIndex(bit));
  if (!state.options.has_node_daemons) return absl::OkStatus();
  if (changed == Changed::kFiles) {
    ++state.file_generation;
    state.logging = Logging(SettingsOf(*config).daemons);
  }
  for (uint32_t bit = 0; bit < state.nodes.size(); ++bit) {
    state.links[bit].config_changed |= changed == Changed::kFiles;
    state.unsent.Add(NodeIndex(bit));
    if (!state.links[bit].peer) AwaitNode(state, NodeIndex(bit));
    AwaitReboot(state, NodeIndex(bit));
  }
  return absl::OkStatus();
}

// Returns what its reader should hear of too: `warnings`, likely mistakes, and notes that are new.
std::vector<std::string> LogNotes(ClusterState& state, const Config* before,
                                  std::vector<std::string> warnings) {
  absl::flat_hash_set<absl::string_view> known;
  for (const ConfigNote& note : before != nullptr ? before->notes() : std::span<ConfigNote>()) {
    known.insert(note.message);
  }
  for (const ConfigNote& note : state.config->notes()) {
    if (note.kind == ConfigNote::Kind::kNoEffect && known.contains(note.message)) continue;
    warnings.push_back(note.ToString());
  }
  for (const std::string& warning : warnings) Log(state, LogLevel::kInfo, [&] { return warning; });
  return warnings;
}

void RestoreJob(ClusterState& state, const Job& job) {
  AwaitClient(state, job);
  // The records of its dependents may lack what they had heard of it.
  if (!std::holds_alternative<Pending>(job.phase)) state.untold.Add(job.id);
  const auto* running = std::get_if<Running>(&job.phase);
  if (std::holds_alternative<Pending>(job.phase)) {
    RegisterDependent(state, job);
  } else if (const auto* finished = std::get_if<Finished>(&job.phase)) {
    state.finished.emplace_back(finished->outcome.ended, job.run_id());
  } else if (running == nullptr || !running->configuring) {
    AnnounceRun(state, job);
  } else if (LeaderOf(job) == job.id) {
    RunControllerProlog(state, job);
  }
}

}  // namespace

absl::Status Restore(ClusterState& state, ConfigPtr config, StoredState stored) {
  state.cluster = std::move(stored.cluster);
  RestorePeriods(state, std::move(stored.open_periods), stored.last_period);
  RestoreCrontabs(state, std::move(stored.crontabs));
  RETURN_IF_ERROR(RestoreAccounts(state, std::move(stored.accounting)));
  config = ReplayEdits(std::move(config), state.cluster.node_edits, state.effects.log);
  for (NodeRecord& record : stored.nodes) {
    state.nodes.push_back(
        {.record = std::move(record), .responding = !state.options.has_node_daemons});
  }
  state.links.resize(state.nodes.size());
  std::vector<std::string> faults;
  ASSIGN_OR_RETURN(config, WithStoredNodes(state, std::move(config), faults));
  config = ReplayEdits(std::move(config), state.cluster.partition_edits, state.effects.log);
  for (; !stored.jobs.empty(); stored.jobs.pop_front()) {
    state.index.Add(state.jobs.Insert(std::move(stored.jobs.front())));
  }
  RETURN_IF_ERROR(Adopt(state, config, Changed::kFiles));
  LogNotes(state, nullptr, std::move(faults));
  state.jobs.ForEach([&](const Job& job) { RestoreJob(state, job); });
  std::ranges::sort(state.finished);
  TakeUpBackup(state);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> Reconfigure(ClusterState& state, const ConfigPtr& config) {
  if (SettingsOf(*config).daemons.state_dir != state.settings().daemons.state_dir) {
    return absl::FailedPreconditionError(
        "StateSaveLocation cannot change while the controller runs: stop it, and copy the state "
        "over with hpcsched restore");
  }
  const ConfigPtr before = state.config;
  std::vector<EditPartitionRequest> kept = KeptPartitionEdits(state, *config);
  std::vector<std::string> faults;
  ASSIGN_OR_RETURN(const ConfigPtr whole, WithStoredNodes(state, config, faults));
  RETURN_IF_ERROR(Adopt(state, ReplayEdits(whole, kept, state.effects.log), Changed::kFiles));
  state.cluster.partition_edits = std::move(kept);
  state.cluster.node_edits.clear();
  state.cluster_unsaved = true;
  // OverTimeLimit may have moved their deadlines.
  for (const JobId id : state.index.active()) ResendRun(state, *state.jobs.Find(id));
  Log(state, LogLevel::kInfo, [] { return std::string("reconfigured"); });
  return LogNotes(state, before.get(), std::move(faults));
}

absl::Status AdoptEdit(ClusterState& state, const ConfigPtr& config) {
  return Adopt(state, config, Changed::kNodesOrPartitions);
}

absl::Duration PauseToShareEdit(const ClusterState& state) {
  const auto size = static_cast<int64_t>(state.nodes.size() + state.index.active().size());
  return size < kReplannedAtOnce ? absl::ZeroDuration() : kReplanPausePerItem * size;
}

void TakeReportedMemory(ClusterState& state) {
  const ConfigPtr same = state.config;
  const absl::Status adopted = AdoptEdit(state, same);
  HPCSCHED_CHECK(adopted.ok(), adopted.message());
}

void ReplanAll(ClusterState& state) {
  const ConfigPtr same = state.config;
  const absl::Status adopted = Adopt(state, same, Changed::kTerms);
  HPCSCHED_CHECK(adopted.ok(), adopted.message());
}

void FollowReportedMemory(ClusterState& state, NodeIndex index) {
  const Node& node = state.config->node(index);
  const bool is_news =
      node.awaits_memory || node.memory != state.nodes[index.value()].record.memory;
  if (!node.detect_memory || !is_news) return;
  if (const absl::Duration pause = PauseToShareEdit(state); pause == absl::ZeroDuration()) {
    TakeReportedMemory(state);
  } else if (!state.timers.Has({TimerKind::kNodeMemory})) {
    state.timers.Set({TimerKind::kNodeMemory}, state.now + pause);
  }
}

absl::Status SetDampening(ClusterState& state, int factor) {
  if (factor < 1) return absl::InvalidArgumentError("the dampening factor must be above zero");
  return Adopt(state, WithDampening(*state.config, factor), Changed::kTerms);
}

}  // namespace hpcsched::core
