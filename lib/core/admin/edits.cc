#include "core/admin/edits.h"

#include <algorithm>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "base/keywords.h"
#include "base/status_macros.h"
#include "config/change.h"
#include "config/dynamic_nodes.h"
#include "config/settings.h"
#include "config/words.h"
#include "core/admin/configuration.h"
#include "core/nodes/cloud_instances.h"
#include "core/nodes/node_health.h"
#include "core/queue/scheduler.h"
#include "core/state/records.h"
#include "core/state/wanted_state.h"

namespace hpcsched::core {
namespace {

constexpr size_t kMaxConfigEdits = 10'000;

absl::StatusOr<ConfigPtr> Edited(const Config& config, const EditPartitionRequest& edit,
                                 UnknownNodes unknown = UnknownNodes::kAwaited) {
  if (edit.edit == Edit::kDelete) return WithoutPartition(config, edit.name);
  const std::vector<KeyValue> values = KeyValuesOf(edit.settings);
  return edit.edit == Edit::kCreate ? WithNewPartition(config, edit.name, values, unknown)
                                    : WithChangedPartition(config, edit.name, values, unknown);
}

absl::StatusOr<ConfigPtr> Edited(const Config& config, const UpdateNodesRequest& edit) {
  ASSIGN_OR_RETURN(const Bitstring nodes, config.ParseNodes(edit.node_list));
  return WithChangedNodes(config, nodes, KeyValuesOf(edit.settings), edit.node_list);
}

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

// The part of an update that is to be made again after a restart: a dynamic node's own definition
// has the rest.
std::optional<UpdateNodesRequest> EditToStore(const Config& after, Bitstring nodes,
                                              const UpdateNodesRequest& request) {
  UpdateNodesRequest edit{.node_list = request.node_list, .settings = request.settings};
  const size_t named = nodes.Count();
  for (size_t index = 0; index < after.node_count(); ++index) {
    if (IsOutsideTheFile(after.nodes()[index])) nodes.Clear(index);
  }
  if (nodes.None()) return std::nullopt;
  if (nodes.Count() == named) return edit;
  edit.node_list = after.FormatNodes(nodes);
  for (Setting& setting : edit.settings) {
    const bool is_address = IsNamed(setting.key, "NodeAddr");
    if (!is_address && !IsNamed(setting.key, "NodeHostname")) continue;
    setting.value = absl::StrJoin(nodes, ",", [&](std::string* text, size_t index) {
      *text += is_address ? after.nodes()[index].address : after.nodes()[index].hostname;
    });
  }
  return edit;
}

// Who may use a partition, and for how long, is not the planner's to see to.
void SettleJobsOf(ClusterState& state, const Partition* before, const Partition& now) {
  const auto terms = [](const Partition& p) {
    return std::tie(p.allow_accounts, p.deny_accounts, p.allow_qos, p.deny_qos, p.qos,
                    p.over_time_limit);
  };
  if (before != nullptr && terms(*before) == terms(now)) return;
  state.jobs.ForEach([&](const Job& job) {
    if (OutcomeOf(job) != nullptr ||
        std::ranges::count(job.request.bare().partitions, now.name) == 0)
      return;
    LeaveQueue(state, LeaderOf(job));
    Unsettle(state, job.id);
    Unsettle(state, LeaderOf(job));
    if (RunOf(job) != nullptr) ResendRun(state, job);
  });
}

// A node that hpcsched-node -F took is free for another host once it is FUTURE again.
absl::Status ReleaseTakenNodes(ClusterState& state, const Bitstring& nodes) {
  Bitstring taken(nodes.size());
  for (const size_t index : nodes)
    taken.Assign(index, state.config->nodes()[index].origin == NodeOrigin::kFutureTaken);
  if (taken.None()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const ConfigPtr config, WithoutDynamicNodes(*state.config, taken));
  return AdoptEdit(state, config);
}

}  // namespace

std::vector<KeyValue> KeyValuesOf(const std::vector<Setting>& settings) {
  std::vector<KeyValue> values;
  values.reserve(settings.size());
  for (const Setting& setting : settings) values.push_back({setting.key, setting.value});
  return values;
}

ConfigPtr ReplayEdits(ConfigPtr config, std::vector<UpdateNodesRequest>& edits,
                      std::vector<LogLine>& log) {
  return Replay(std::move(config), edits, log);
}

ConfigPtr ReplayEdits(ConfigPtr config, std::vector<EditPartitionRequest>& edits,
                      std::vector<LogLine>& log) {
  return Replay(std::move(config), edits, log);
}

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

absl::Status EditPartition(ClusterState& state, const EditPartitionRequest& request) {
  RETURN_IF_ERROR(CheckRoomForEdit(state.cluster));
  ASSIGN_OR_RETURN(const ConfigPtr config, Edited(*state.config, request, UnknownNodes::kRefused));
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
  const ConfigPtr before = state.config;
  RETURN_IF_ERROR(AdoptEdit(state, config));
  if (const Partition* partition = state.config->FindPartition(request.name))
    SettleJobsOf(state, before->FindPartition(request.name), *partition);
  state.cluster.partition_edits.push_back(request);
  state.cluster_unsaved = true;
  return absl::OkStatus();
}

absl::Status UpdateNodes(ClusterState& state, const Identity& caller, UpdateNodesRequest request) {
  const absl::StatusOr<Bitstring> nodes = state.config->ParseNodes(request.node_list);
  if (!nodes.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat("Invalid node name specified\n", nodes.status().message()));
  }
  RETURN_IF_ERROR(CheckNodeCommand(state, *nodes, request));
  ASSIGN_OR_RETURN(const InstanceChanges instances, TakeInstanceSettings(state, request));
  if (!request.settings.empty()) {
    RETURN_IF_ERROR(CheckRoomForEdit(state.cluster));
    ASSIGN_OR_RETURN(const ConfigPtr config, Edited(*state.config, request));
    if (HasSetting(request, "AvailableFeatures") && !HasSetting(request, "ActiveFeatures"))
      RETURN_IF_ERROR(CheckActiveFeaturesStay(*state.config, *config, *nodes));
    RETURN_IF_ERROR(AdoptEdit(state, config));
    if (std::optional<UpdateNodesRequest> edit = EditToStore(*config, *nodes, request)) {
      state.cluster.node_edits.push_back(*std::move(edit));
      state.cluster_unsaved = true;
    }
  }
  if (request.command == NodeCommand::kFuture) RETURN_IF_ERROR(ReleaseTakenNodes(state, *nodes));
  ChangeNodeStates(state, caller, *nodes, request);
  ChangeInstances(state, instances);
  return absl::OkStatus();
}

}  // namespace hpcsched::core
