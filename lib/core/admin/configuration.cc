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
#include "config/settings.h"
#include "config/words.h"
#include "core/accounts/accounts.h"
#include "core/admin/periods.h"
#include "core/admin/upkeep.h"
#include "core/jobs/clients.h"
#include "core/jobs/crontabs.h"
#include "core/jobs/starting.h"
#include "core/nodes/node_health.h"
#include "core/nodes/reboots.h"
#include "core/nodes/restored_backup.h"
#include "core/queue/scheduler.h"
#include "core/scheduling/reservations.h"
#include "core/state/node_records.h"
#include "core/state/records.h"
#include "core/state/scheduler_context.h"
#include "core/state/wanted_state.h"
#include "model/rebinding.h"

namespace hpcsched::core {
namespace {

constexpr size_t kMaxConfigEdits = 10'000;
// In nodes and jobs.
constexpr int64_t kReplannedAtOnce = 100;
constexpr absl::Duration kReplanPausePerItem = absl::Microseconds(20);

std::vector<KeyValue> KeyValuesOf(const std::vector<Setting>& settings) {
  std::vector<KeyValue> values;
  values.reserve(settings.size());
  for (const Setting& setting : settings) values.push_back({setting.key, setting.value});
  return values;
}

absl::StatusOr<ConfigPtr> Edited(const Config& config, const EditPartitionRequest& edit) {
  if (edit.edit == Edit::kDelete) return WithoutPartition(config, edit.name);
  const std::vector<KeyValue> values = KeyValuesOf(edit.settings);
  return edit.edit == Edit::kCreate ? WithNewPartition(config, edit.name, values)
                                    : WithChangedPartition(config, edit.name, values);
}

absl::StatusOr<ConfigPtr> Edited(const Config& config, const UpdateNodesRequest& edit) {
  ASSIGN_OR_RETURN(const Bitstring nodes, config.ParseNodes(edit.node_list));
  return WithChangedNodes(config, nodes, KeyValuesOf(edit.settings), edit.node_list);
}

// An edit that no longer applies, because the file has changed since, is dropped and logged.
template <typename Request>
ConfigPtr Replay(ConfigPtr config, std::vector<Request>& edits, std::vector<LogLine>& log) {
  std::erase_if(edits, [&](const Request& edit) {
    absl::StatusOr<ConfigPtr> next = Edited(*config, edit);
    if (next.ok()) {
      config = *next;
    } else {
      log.push_back({LogLevel::kError, absl::StrCat("a change made with scontrol is dropped: ",
                                                    next.status().message())});
    }
    return !next.ok();
  });
  return config;
}

absl::Status CheckRoomForEdit(const ClusterRecord& cluster) {
  if (cluster.partition_edits.size() + cluster.node_edits.size() < kMaxConfigEdits) {
    return absl::OkStatus();
  }
  return absl::ResourceExhaustedError(absl::StrCat(
      kMaxConfigEdits,
      " changes have been made with scontrol: put them in slurm.conf and reconfigure"));
}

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
  state.jobs.ForEach([&](const Job& job) {
    if (OutcomeOf(job) == nullptr) Unsettle(state, job.id);
  });
}

enum class TellNodes { kNo, kYes };

ConfigPtr WithReportedMemory(const ClusterState& state, ConfigPtr config) {
  if (!state.options.has_node_daemons ||
      std::ranges::none_of(config->nodes(), &Node::detect_memory))
    return config;
  absl::flat_hash_map<absl::string_view, std::optional<Megabytes>> reported;
  for (const NodeStatus& node : state.nodes) reported[node.record.name] = node.record.memory;
  return WithMachineMemory(std::move(config),
                           [&](const Node& node) { return reported[node.name]; });
}

absl::Status Adopt(ClusterState& state, const ConfigPtr& written, TellNodes tell) {
  const ConfigPtr config = WithReportedMemory(state, written);
  ASSIGN_OR_RETURN(std::unique_ptr<SchedulerContext> scheduler,
                   MakeSchedulerContext(state, config));
  std::vector<std::pair<JobId, std::shared_ptr<const Allocation>>> rebound;
  for (const JobId id : state.index.active()) {
    ASSIGN_OR_RETURN(auto allocation, Rebind(*state.jobs.Find(id), state.config.get(), *config));
    rebound.emplace_back(id, std::move(allocation));
  }
  for (const Reservation& reservation : state.cluster.reservations) {
    if (reservation.node_list.empty()) continue;
    if (const auto nodes = config->ParseNodes(reservation.node_list); !nodes.ok()) {
      return absl::FailedPreconditionError(
          absl::StrCat("reservation ", reservation.name,
                       " holds a node that the configuration lacks: ", nodes.status().message()));
    }
  }

  // Nothing fails from here on. Stored allocations name their nodes, so none has to be written.
  for (auto& [id, allocation] : rebound) RunOf(state.jobs.Change(id))->allocation = allocation;
  CarryNodesOver(state, *config);
  state.timers.Clear({TimerKind::kNodeMemory});
  state.config = config;
  ++state.config_generation;
  state.scheduler = std::move(scheduler);
  RestartAccounts(state);
  RestartUpkeep(state);
  OpenAccounts(state);
  RefillScheduler(state);
  for (uint32_t bit = 0; bit < state.nodes.size(); ++bit) AwaitResume(state, NodeIndex(bit));
  if (!state.options.has_node_daemons) return absl::OkStatus();
  if (tell == TellNodes::kYes) {
    ++state.file_generation;
    state.logging = Logging(SettingsOf(*config).daemons);
  }
  for (uint32_t bit = 0; bit < state.nodes.size(); ++bit) {
    state.links[bit].config_changed |= tell == TellNodes::kYes;
    state.unsent.Add(NodeIndex(bit));
    if (!state.links[bit].peer) AwaitNode(state, NodeIndex(bit));
    AwaitReboot(state, NodeIndex(bit));
  }
  return absl::OkStatus();
}

// Returns what its reader should hear of too: likely mistakes, and notes that are new.
std::vector<std::string> LogNotes(ClusterState& state, const Config* before) {
  absl::flat_hash_set<absl::string_view> known;
  for (const ConfigNote& note : before != nullptr ? before->notes() : std::span<ConfigNote>()) {
    known.insert(note.message);
  }
  std::vector<std::string> warnings;
  for (const ConfigNote& note : state.config->notes()) {
    if (note.kind == ConfigNote::Kind::kNoEffect && known.contains(note.message)) continue;
    warnings.push_back(note.ToString());
    Log(state, LogLevel::kInfo, [&] { return warnings.back(); });
  }
  return warnings;
}

// What ReconfigFlags carries over into `written`.
std::vector<EditPartitionRequest> KeptPartitionEdits(const ClusterState& state,
                                                     const Config& written) {
  const DaemonSettings& flags = SettingsOf(written).daemons;
  if (flags.keep_partition_info) return state.cluster.partition_edits;
  std::vector<EditPartitionRequest> edits;
  if (!flags.keep_partition_state) return edits;
  for (const Partition& partition : state.config->partitions()) {
    const Partition* anew = written.FindPartition(partition.name);
    if (anew == nullptr || anew->state == partition.state) continue;
    edits.push_back({.name = partition.name,
                     .settings = {{"State", std::string(PartitionStateName(partition.state))}}});
  }
  return edits;
}

bool HasSetting(const UpdateNodesRequest& request, absl::string_view key) {
  return std::ranges::count(request.settings, key, &Setting::key) > 0;
}

// AvailableFeatures cannot take away a feature that is active, unless ActiveFeatures comes with it.
absl::Status CheckActiveFeaturesStay(const Config& before, const Config& after,
                                     const Bitstring& nodes) {
  for (const size_t index : nodes) {
    const Node& node = before.nodes()[index];
    for (const std::string& feature : node.features) {
      if (std::ranges::count(node.inactive_features, feature) > 0 ||
          std::ranges::count(after.nodes()[index].features, feature) > 0)
        continue;
      return absl::InvalidArgumentError(
          absl::StrCat("Active features not subset of available features\n", feature,
                       " is active on ", node.name, ": give ActiveFeatures= too"));
    }
  }
  return absl::OkStatus();
}

void RestoreJob(ClusterState& state, const Job& job) {
  AwaitClient(state, job);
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
  config = Replay(std::move(config), state.cluster.node_edits, state.effects.log);
  config = Replay(std::move(config), state.cluster.partition_edits, state.effects.log);
  for (NodeRecord& record : stored.nodes) state.nodes.push_back({.record = std::move(record)});
  state.links.resize(state.nodes.size());
  for (; !stored.jobs.empty(); stored.jobs.pop_front()) {
    state.index.Add(state.jobs.Insert(std::move(stored.jobs.front())));
  }
  RETURN_IF_ERROR(Adopt(state, config, TellNodes::kYes));
  LogNotes(state, nullptr);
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
  RETURN_IF_ERROR(Adopt(state, Replay(config, kept, state.effects.log), TellNodes::kYes));
  state.cluster.partition_edits = std::move(kept);
  state.cluster.node_edits.clear();
  state.cluster_unsaved = true;
  // OverTimeLimit may have moved their deadlines.
  for (const JobId id : state.index.active()) ResendRun(state, *state.jobs.Find(id));
  Log(state, LogLevel::kInfo, [] { return std::string("reconfigured"); });
  return LogNotes(state, before.get());
}

void ReplanAll(ClusterState& state) {
  const ConfigPtr same = state.config;
  const absl::Status adopted = Adopt(state, same, TellNodes::kNo);
  HPCSCHED_CHECK(adopted.ok(), adopted.message());
}

void FollowReportedMemory(ClusterState& state, NodeIndex index) {
  const Node& node = state.config->node(index);
  const bool is_news =
      node.awaits_memory || node.memory != state.nodes[index.value()].record.memory;
  if (!node.detect_memory || !is_news) return;
  // Replanning takes as long as the cluster is large, so nodes that come together share it.
  const auto size = static_cast<int64_t>(state.nodes.size() + state.index.active().size() +
                                         state.scheduler->state.queue_length());
  if (size < kReplannedAtOnce) {
    ReplanAll(state);
  } else if (!state.timers.Has({TimerKind::kNodeMemory})) {
    state.timers.Set({TimerKind::kNodeMemory}, state.now + kReplanPausePerItem * size);
  }
}

absl::Status EditPartition(ClusterState& state, const EditPartitionRequest& request) {
  RETURN_IF_ERROR(CheckRoomForEdit(state.cluster));
  ASSIGN_OR_RETURN(const ConfigPtr config, Edited(*state.config, request));
  std::optional<JobId> user;
  if (request.edit == Edit::kDelete) {
    state.jobs.ForEach([&](const Job& job) {
      if (OutcomeOf(job) == nullptr &&
          std::ranges::count(job.request.bare().partitions, request.name) > 0) {
        user = job.id;
      }
    });
  }
  if (user) {
    return absl::FailedPreconditionError(
        absl::StrCat("Partition is in use\njob ", user->value(), " has not finished"));
  }
  RETURN_IF_ERROR(Adopt(state, config, TellNodes::kNo));
  state.cluster.partition_edits.push_back(request);
  state.cluster_unsaved = true;
  return absl::OkStatus();
}

absl::Status SetDampening(ClusterState& state, int factor) {
  if (factor < 1) return absl::InvalidArgumentError("the dampening factor must be above zero");
  return Adopt(state, WithDampening(*state.config, factor), TellNodes::kNo);
}

absl::Status UpdateNodes(ClusterState& state, const Identity& caller,
                         const UpdateNodesRequest& request) {
  const absl::StatusOr<Bitstring> nodes = state.config->ParseNodes(request.node_list);
  if (!nodes.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat("Invalid node name specified\n", nodes.status().message()));
  }
  RETURN_IF_ERROR(CheckNodeCommand(state, *nodes, request));
  if (!request.settings.empty()) {
    RETURN_IF_ERROR(CheckRoomForEdit(state.cluster));
    ASSIGN_OR_RETURN(const ConfigPtr config, Edited(*state.config, request));
    if (HasSetting(request, "AvailableFeatures") && !HasSetting(request, "ActiveFeatures"))
      RETURN_IF_ERROR(CheckActiveFeaturesStay(*state.config, *config, *nodes));
    RETURN_IF_ERROR(Adopt(state, config, TellNodes::kNo));
    state.cluster.node_edits.push_back(
        {.node_list = request.node_list, .settings = request.settings});
    state.cluster_unsaved = true;
  }
  ChangeNodeStates(state, caller, *nodes, request);
  return absl::OkStatus();
}

}  // namespace hpcsched::core
