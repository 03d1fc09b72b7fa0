// Nodes that come and go while the cluster runs, and the copies of a Config that have them. Nodes
// stay in the order of their names, so the others' indices may change.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "config/parts.h"
#include "hpcsched/bitstring.h"
#include "hpcsched/config.h"

namespace hpcsched {

inline bool IsDynamic(const Node& node) { return node.origin != NodeOrigin::kConfigured; }
inline bool IsOutsideTheFile(const Node& node) {
  return node.origin == NodeOrigin::kCreated || node.origin == NodeOrigin::kRegistered;
}
// Whether a daemon on that machine hosts the node without being told to.
bool IsNodeOfHost(const Node& node, absl::string_view host);

struct DefinedNodes {
  std::vector<Node> nodes;
  std::vector<std::string> warnings;
};

// What a NodeName line would give at the end of slurm.conf. The names may be in use.
absl::StatusOr<DefinedNodes> DefineNodes(const Config& config, absl::string_view hostlist,
                                         std::span<const KeyValue> values, NodeOrigin origin);

// Each takes the place of a dynamic node of its name. A node of slurm.conf has the last word,
// except that one in the state FUTURE gives way to one that is kFutureTaken.
absl::StatusOr<ConfigPtr> WithDynamicNodes(ConfigPtr old, std::vector<Node> dynamic);
// Gives nodes that were defined earlier the devices of the gres.conf of `config`. One for which
// that lacks files keeps those it has. Returns what is wrong.
std::vector<std::string> RenewDevices(const Config& config, std::vector<Node>& dynamic);
// One that was FUTURE is so again.
absl::StatusOr<ConfigPtr> WithoutDynamicNodes(const Config& old, const Bitstring& nodes);

namespace config {

// Finds the members of each NodeSet, partition and switch again. `nodes` is in HostnameLess order.
absl::StatusOr<ConfigPtr> WithOtherNodes(const Config& old, std::vector<Node> nodes);
// Applies gres.conf, and refuses a node for whose devices it lacks files.
absl::Status GiveDevices(const ConfigParts& parts, std::span<Node> nodes);
absl::Status CheckTopologyUnit(const ConfigParts& parts, const Node& node);

}  // namespace config
}  // namespace hpcsched
