#include "core/admin/dynamic_nodes.h"

#include <algorithm>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "base/keywords.h"
#include "base/status_macros.h"
#include "config/dynamic_nodes.h"
#include "core/admin/audit.h"
#include "core/admin/configuration.h"
#include "core/admin/edits.h"
#include "core/nodes/node_health.h"
#include "core/state/events.h"
#include "core/state/notices.h"
#include "hpcsched/hostlist.h"

namespace hpcsched::core {
namespace {

constexpr absl::string_view kBadNodeName = "Invalid node name specified\n";
constexpr absl::string_view kBusyNodes = "Requested nodes are busy\n";

absl::Status CheckRoomForNodes(const ClusterState& state, size_t more) {
  const std::optional<int> limit = state.settings().nodes.max_count;
  const size_t most = std::min(static_cast<size_t>(limit.value_or(0)), kMaxHostlistNames);
  if (more == 0 || state.nodes.size() + more <= most) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "Node count specification invalid\nthe cluster would have ", state.nodes.size() + more,
      " nodes, and MaxNodeCount is ", limit ? absl::StrCat(most) : "not set"));
}

// Before any node is made of it. Returns how many of the names are new.
absl::StatusOr<size_t> CountNewNames(const ClusterState& state, const std::string& node_list) {
  const absl::StatusOr<std::vector<std::string>> names = ExpandHostlist(node_list);
  if (!names.ok())
    return absl::InvalidArgumentError(absl::StrCat(kBadNodeName, names.status().message()));
  return static_cast<size_t>(std::ranges::count_if(
      *names, [&](const std::string& name) { return !state.config->FindNode(name); }));
}

// Puts them in force, and has the new ones announced.
absl::Status AdoptNodes(ClusterState& state, std::vector<Node> nodes) {
  std::vector<std::string> added;
  for (const Node& node : nodes) {
    if (!state.config->FindNode(node.name)) added.push_back(node.name);
  }
  ASSIGN_OR_RETURN(const ConfigPtr config, WithDynamicNodes(state.config, std::move(nodes)));
  RETURN_IF_ERROR(AdoptEdit(state, config));
  for (const std::string& name : added) {
    if (const std::optional<NodeIndex> index = state.config->FindNode(name))
      TellOfNewNode(state, state.nodes[index->value()].record);
  }
  // On one host, the one daemon may host every node.
  const auto connected =
      std::ranges::find_if(state.links, [](const NodeLink& link) { return link.peer.has_value(); });
  if (!state.options.over_tcp && connected != state.links.end())
    connected->dynamic_nodes_changed = true;
  return absl::OkStatus();
}

void CommandNode(ClusterState& state, const Identity& caller, const std::string& name,
                 NodeCommand command) {
  const std::optional<NodeIndex> index = state.config->FindNode(name);
  if (!index) return;
  ChangeNodeStates(state, caller, Bitstring::Of(state.nodes.size(), {index->value()}),
                   {.command = command});
}

// Whether it is FUTURE, by its line or by a command, and so waits for a host.
bool AwaitsHost(const ClusterState& state, NodeIndex index) {
  const NodeRecord& record = state.nodes[index.value()].record;
  return record.future || (record.down && record.boot_id.empty() &&
                           state.config->node(index).start_state == NodeStartState::kFuture);
}

absl::StatusOr<JoinReply> HostedBy(const Config& config, const JoinRequest& request) {
  JoinReply reply;
  const bool all = absl::EqualsIgnoreCase(request.node_list, "ALL");
  if (all || request.node_list.empty()) {
    for (const Node& node : config.nodes()) {
      if (IsDynamic(node) && (all || IsNodeOfHost(node, request.host))) reply.nodes.push_back(node);
    }
    return reply;
  }
  ASSIGN_OR_RETURN(std::vector<std::string> names, ExpandHostlist(request.node_list));
  std::ranges::sort(names, HostnameLess);
  names.erase(std::ranges::unique(names).begin(), names.end());
  for (const std::string& name : names) {
    const std::optional<NodeIndex> index = config.FindNode(name);
    if (index && IsDynamic(config.node(*index))) reply.nodes.push_back(config.node(*index));
  }
  return reply;
}

void AnswerJoin(ClusterState& state, const WaitingJoin& join, absl::StatusOr<JoinReply> reply) {
  SendReply(state, join.peer, join.id,
            reply.ok() ? Reply(*std::move(reply)) : Reply(Refusal{reply.status()}));
}

// The definitions that some registrations add or replace.
class Registrations {
 public:
  explicit Registrations(const ClusterState& state) : state_(state), config_(*state.config) {}

  // The nodes that this one changes. A refusal changes nothing.
  absl::StatusOr<JoinReply> Add(const JoinRequest& request) {
    ASSIGN_OR_RETURN(std::vector<Node> described, Describe(request));
    JoinReply changed;
    if (request.role == JoinAs::kFuture) {
      RETURN_IF_ERROR(TakeFutureNode(request, described.front(), changed.nodes));
    } else {
      for (Node& node : described) Register(std::move(node), changed.nodes);
    }
    for (const Node& node : changed.nodes) {
      const std::optional<NodeIndex> known = config_.FindNode(node.name);
      if (nodes_.insert_or_assign(node.name, node).second && !known) ++added_;
    }
    return changed;
  }

  std::vector<Node> TakeNodes() {
    std::vector<Node> nodes;
    for (auto& [name, node] : nodes_) nodes.push_back(std::move(node));
    return nodes;
  }

 private:
  absl::StatusOr<std::vector<Node>> Describe(const JoinRequest& request) const {
    const std::string& names = request.node_list.empty() ? request.host : request.node_list;
    if (request.role == JoinAs::kNew) {
      ASSIGN_OR_RETURN(const size_t more, CountNewNames(state_, names));
      if (more > 0) RETURN_IF_ERROR(CheckRoomForNodes(state_, added_ + more));
    }
    // Whatever the DEFAULT line says, it is up and it is here.
    std::vector<KeyValue> values = {{"State", "UNKNOWN"}, {"NodeHostname", request.host}};
    values.push_back({"NodeAddr", request.address});
    for (KeyValue& value : KeyValuesOf(request.settings)) values.push_back(std::move(value));
    ASSIGN_OR_RETURN(DefinedNodes defined,
                     DefineNodes(config_, names, values, NodeOrigin::kRegistered));
    return std::move(defined.nodes);
  }

  // What an administrator has defined keeps its definition, and only learns where it is.
  void Register(Node node, std::vector<Node>& changed) const {
    const std::optional<NodeIndex> index = config_.FindNode(node.name);
    if (!index) return changed.push_back(std::move(node));
    const Node& present = config_.node(*index);
    if (!IsOutsideTheFile(present)) return;
    if (present.origin == NodeOrigin::kCreated) node = MovedTo(node, present);
    if (node != present || AwaitsHost(state_, *index)) changed.push_back(std::move(node));
  }

  static Node MovedTo(const Node& machine, Node node) {
    node.hostname = machine.hostname;
    node.address = machine.address;
    return node;
  }

  absl::Status TakeFutureNode(const JoinRequest& request, const Node& machine,
                              std::vector<Node>& changed) const {
    const auto shape = [](const Node& n) {
      return std::tie(n.sockets, n.cores_per_socket, n.threads_per_core);
    };
    const auto is_its_own = [&](const Node& node) {
      return node.origin == NodeOrigin::kFutureTaken && IsNodeOfHost(node, request.host);
    };
    if (std::ranges::any_of(nodes_, [&](const auto& entry) { return is_its_own(entry.second); }))
      return absl::OkStatus();
    if (const auto own = std::ranges::find_if(config_.nodes(), is_its_own);
        own != config_.nodes().end()) {
      if (own->address != machine.address) changed.push_back(MovedTo(machine, *own));
      return absl::OkStatus();
    }
    for (uint32_t bit = 0; bit < config_.node_count(); ++bit) {
      const Node& node = config_.nodes()[bit];
      if (IsDynamic(node) || node.start_state != NodeStartState::kFuture ||
          !AwaitsHost(state_, NodeIndex(bit)) || state_.links[bit].peer ||
          nodes_.contains(node.name) || shape(node) != shape(machine) ||
          (!request.feature.empty() && !node.HasFeature(request.feature))) {
        continue;
      }
      changed.emplace_back(MovedTo(machine, node)).origin = NodeOrigin::kFutureTaken;
      return absl::OkStatus();
    }
    return absl::NotFoundError(absl::StrCat(
        "slurm.conf has no free FUTURE node with Sockets=", machine.sockets,
        " CoresPerSocket=", machine.cores_per_socket, " ThreadsPerCore=", machine.threads_per_core,
        request.feature.empty() ? "" : " Feature=", request.feature));
  }

  const ClusterState& state_;
  const Config& config_;
  absl::btree_map<std::string, Node> nodes_;
  size_t added_ = 0;
};

// Answers them all, unless the configuration refuses them as a whole.
absl::Status AdmitTogether(ClusterState& state, std::span<const WaitingJoin> joins) {
  Registrations registrations(state);
  std::vector<absl::StatusOr<JoinReply>> changes;
  changes.reserve(joins.size());
  for (const WaitingJoin& join : joins) changes.push_back(registrations.Add(join.request));
  std::vector<Node> nodes = registrations.TakeNodes();
  absl::flat_hash_set<std::string> waking;
  for (const Node& node : nodes) {
    const std::optional<NodeIndex> index = state.config->FindNode(node.name);
    if (index && AwaitsHost(state, *index)) waking.insert(node.name);
  }
  if (!nodes.empty()) RETURN_IF_ERROR(AdoptNodes(state, std::move(nodes)));
  for (size_t index = 0; index < joins.size(); ++index) {
    const WaitingJoin& join = joins[index];
    const absl::StatusOr<JoinReply>& changed = changes[index];
    if (changed.ok() && !changed->nodes.empty()) {
      for (const Node& node : changed->nodes) {
        if (waking.erase(node.name) > 0)
          CommandNode(state, *join.caller, node.name, NodeCommand::kResume);
      }
      RecordTransactions(state, *join.caller, join.id,
                         TransactionsOf(Audit(state, *join.caller), join.request, *changed));
    }
    AnswerJoin(state, join, changed.ok() ? HostedBy(*state.config, join.request) : changed);
  }
  return absl::OkStatus();
}

absl::Status CheckMayBeDeleted(const ClusterState& state, size_t index) {
  const Node& node = state.config->nodes()[index];
  if (!IsOutsideTheFile(node)) {
    return absl::FailedPreconditionError(absl::StrCat(
        kBadNodeName, node.name, " is in slurm.conf: take it out there, and reconfigure"));
  }
  if (!state.nodes[index].cleaning || !state.links[index].peer) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat(kBusyNodes, node.name, " is still ending a job's processes"));
}

}  // namespace

absl::StatusOr<DoneReply> CreateNodes(ClusterState& state, const Identity& caller,
                                      const CreateNodesRequest& request) {
  absl::string_view start;
  for (const Setting& setting : request.settings) {
    if (IsNamed(setting.key, "State")) start = setting.value;
  }
  if (!IsNamed(start, "FUTURE CLOUD")) {
    return absl::InvalidArgumentError(
        "Invalid node state specified\nOnly State=FUTURE and State=CLOUD allowed for nodes created "
        "by scontrol");
  }
  ASSIGN_OR_RETURN(const size_t more, CountNewNames(state, request.node_list));
  RETURN_IF_ERROR(CheckRoomForNodes(state, more));
  ASSIGN_OR_RETURN(DefinedNodes defined,
                   DefineNodes(*state.config, request.node_list, KeyValuesOf(request.settings),
                               NodeOrigin::kCreated));
  std::vector<std::string> future;
  for (Node& node : defined.nodes) {
    if (state.config->FindNode(node.name))
      return absl::AlreadyExistsError(absl::StrCat(kBadNodeName, node.name, " exists already"));
    // Its record holds the state, so that a resume lasts.
    if (node.start_state != NodeStartState::kFuture) continue;
    node.start_state = NodeStartState::kUp;
    future.push_back(node.name);
  }
  RETURN_IF_ERROR(AdoptNodes(state, std::move(defined.nodes)));
  for (const std::string& name : future) CommandNode(state, caller, name, NodeCommand::kFuture);
  return DoneReply{.warnings = std::move(defined.warnings)};
}

absl::Status DeleteNodes(ClusterState& state, const DeleteNodesRequest& request) {
  const ConfigPtr before = state.config;
  const absl::StatusOr<Bitstring> nodes = before->ParseNodes(request.node_list);
  if (!nodes.ok() || nodes->None()) {
    return absl::NotFoundError(
        absl::StrCat(kBadNodeName, nodes.ok() ? "no node is named" : nodes.status().message()));
  }
  for (const size_t index : *nodes) RETURN_IF_ERROR(CheckMayBeDeleted(state, index));
  ASSIGN_OR_RETURN(const ConfigPtr config, WithoutDynamicNodes(*before, *nodes));
  // That is where a job or a reservation is found to hold one of them.
  if (const absl::Status adopted = AdoptEdit(state, config); !adopted.ok())
    return absl::FailedPreconditionError(absl::StrCat(kBusyNodes, adopted.message()));
  Changes& changes = state.effects.changes;
  std::erase_if(changes.nodes,
                [&](const NodeRecord& record) { return !config->FindNode(record.name); });
  for (const size_t index : *nodes) {
    changes.nodes_removed.push_back(before->nodes()[index].name);
    TellOfDeletedNode(state, before->nodes()[index].name);
  }
  return absl::OkStatus();
}

void Join(ClusterState& state, WaitingJoin join) {
  if (join.request.role == JoinAs::kKnown)
    return AnswerJoin(state, join, HostedBy(*state.config, join.request));
  state.joins.push_back(std::move(join));
  if (const absl::Duration pause = PauseToShareEdit(state); pause == absl::ZeroDuration()) {
    AdmitJoins(state);
  } else if (!state.timers.Has({TimerKind::kJoins})) {
    state.timers.Set({TimerKind::kJoins}, state.now + pause);
  }
}

void AdmitJoins(ClusterState& state) {
  const std::vector<WaitingJoin> joins = std::exchange(state.joins, {});
  if (joins.size() > 1 && AdmitTogether(state, joins).ok()) return;
  // One that would take a busy CPU away must not keep the others out.
  for (const WaitingJoin& join : joins) {
    if (const absl::Status admitted = AdmitTogether(state, {&join, 1}); !admitted.ok())
      AnswerJoin(state, join, admitted);
  }
}

}  // namespace hpcsched::core
