// The address and identity that a cloud node has while it is up. They are in the node's record, so
// they outlast a reconfigure, and setting them replans nothing.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

#include "core/state/cluster_state.h"

namespace hpcsched::core {

using InstanceChanges = std::vector<std::pair<NodeIndex, CloudInstance>>;

// Takes InstanceId and InstanceType out of the request's settings, and NodeAddr and NodeHostname if
// all of its nodes are in a cloud.
absl::StatusOr<InstanceChanges> TakeInstanceSettings(const ClusterState& state,
                                                     UpdateNodesRequest& request);
void ChangeInstances(ClusterState& state, const InstanceChanges& changes);

void TakeCallingAddress(ClusterState& state, NodeIndex node, const std::string& address);
const std::string& AddressOf(const ClusterState& state, NodeIndex node);

}  // namespace hpcsched::core
