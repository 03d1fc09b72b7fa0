#include "core/nodes/cloud_instances.h"

#include <algorithm>
#include <cstddef>
#include <memory>

#include <absl/strings/str_cat.h>

#include "base/keywords.h"
#include "base/status_macros.h"
#include "config/change.h"
#include "core/state/node_records.h"
#include "hpcsched/hostlist.h"

namespace hpcsched::core {
namespace {

constexpr size_t kMaxInstanceTextBytes = 1024;

// Null for a key that is the configuration's.
std::string CloudInstance::* InstanceFieldOf(absl::string_view key, bool in_cloud) {
  if (IsNamed(key, "InstanceId")) return &CloudInstance::id;
  if (IsNamed(key, "InstanceType")) return &CloudInstance::type;
  if (in_cloud && IsNamed(key, "NodeAddr")) return &CloudInstance::address;
  return in_cloud && IsNamed(key, "NodeHostname") ? &CloudInstance::hostname : nullptr;
}

CloudInstance InstanceOf(const ClusterState& state, NodeIndex node) {
  const std::shared_ptr<const CloudInstance>& known = state.nodes[node.value()].record.instance;
  return known ? *known : CloudInstance();
}

}  // namespace

absl::StatusOr<InstanceChanges> TakeInstanceSettings(const ClusterState& state,
                                                     UpdateNodesRequest& request) {
  if (request.settings.empty()) return InstanceChanges();
  // The request is refused later for a node that is unknown.
  const Bitstring nodes = state.config->ParseNodes(request.node_list).value_or(Bitstring());
  if (nodes.None()) return InstanceChanges();
  const bool in_cloud =
      std::ranges::all_of(nodes, [&](size_t node) { return state.config->nodes()[node].cloud; });
  const auto is_own = [in_cloud](const Setting& setting) {
    return InstanceFieldOf(setting.key, in_cloud) != nullptr;
  };
  InstanceChanges changes;
  if (std::ranges::none_of(request.settings, is_own)) return changes;
  for (const size_t bit : NodesInOrder(*state.config, nodes, request.node_list)) {
    const NodeIndex node(static_cast<uint32_t>(bit));
    changes.emplace_back(node, InstanceOf(state, node));
  }
  for (const Setting& setting : request.settings) {
    if (!is_own(setting)) continue;
    ASSIGN_OR_RETURN(std::vector<std::string> values, ExpandHostlist(setting.value));
    if (values.empty()) values.emplace_back();
    if (values.size() != 1 && values.size() != changes.size()) {
      return absl::InvalidArgumentError(absl::StrCat("Invalid node name specified\n", setting.key,
                                                     " has ", values.size(), " names for ",
                                                     changes.size(), " nodes"));
    }
    for (size_t i = 0; i < changes.size(); ++i) {
      const std::string& value = values[i % values.size()];
      if (value.size() > kMaxInstanceTextBytes) {
        return absl::InvalidArgumentError(
            absl::StrCat(setting.key, " may have ", kMaxInstanceTextBytes, " bytes at most"));
      }
      changes[i].second.*InstanceFieldOf(setting.key, in_cloud) = value;
    }
  }
  std::erase_if(request.settings, is_own);
  return changes;
}

void ChangeInstances(ClusterState& state, const InstanceChanges& changes) {
  for (const auto& change : changes) {
    EditNodeRecord(state, change.first, [&](NodeRecord& record) {
      record.instance = std::make_shared<const CloudInstance>(change.second);
    });
  }
}

void TakeCallingAddress(ClusterState& state, NodeIndex node, const std::string& address) {
  const Node& configured = state.config->node(node);
  const PowerSettings& settings = state.settings().power;
  const std::string& known = AddressOf(state, node);
  const bool takes = settings.cloud_reg_addrs || (!settings.cloud_dns && known == configured.name);
  if (!configured.cloud || !takes || known == address) return;
  CloudInstance instance = InstanceOf(state, node);
  instance.address = address;
  ChangeInstances(state, {{node, std::move(instance)}});
}

const std::string& AddressOf(const ClusterState& state, NodeIndex node) {
  const std::shared_ptr<const CloudInstance>& instance = state.nodes[node.value()].record.instance;
  return instance && !instance->address.empty() ? instance->address
                                                : state.config->node(node).address;
}

}  // namespace hpcsched::core
