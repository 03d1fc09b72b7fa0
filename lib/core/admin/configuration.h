// Swaps one configuration for another, whole or not at all, and starts from a stored state.
#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/state/cluster_state.h"

namespace hpcsched::core {

absl::Status Restore(ClusterState& state, ConfigPtr config, StoredState stored);

// Drops what scontrol has changed in partitions and nodes, as the file now has the last word.
// Returns the warnings for whoever asked.
absl::StatusOr<std::vector<std::string>> Reconfigure(ClusterState& state, const ConfigPtr& config);
// For one that differs from the present in its nodes and partitions alone. No job is settled, and
// the waiting ones are not looked at before the next pass.
absl::Status AdoptEdit(ClusterState& state, const ConfigPtr& config);
// That takes as long as the cluster is large, so changes that come together wait this long to share
// it.
absl::Duration PauseToShareEdit(const ClusterState& state);
// Queues every job and holds every run again, after a change to the terms that they run on.
void ReplanAll(ClusterState& state);
// After a node has connected: one without RealMemory takes what its machine has.
void FollowReportedMemory(ClusterState& state, NodeIndex index);
void TakeReportedMemory(ClusterState& state);
absl::Status SetDampening(ClusterState& state, int factor);

}  // namespace hpcsched::core
