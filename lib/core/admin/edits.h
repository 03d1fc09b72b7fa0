// What scontrol changes in nodes and partitions. The edits are stored, and made again at a restart.
#pragma once

#include <vector>

#include <absl/status/status.h>

#include "core/state/cluster_state.h"

namespace hpcsched::core {

absl::Status EditPartition(ClusterState& state, const EditPartitionRequest& request);
absl::Status UpdateNodes(ClusterState& state, const Identity& caller, UpdateNodesRequest request);

// An edit that no longer applies, because the file has changed since, is dropped and logged.
ConfigPtr ReplayEdits(ConfigPtr config, std::vector<UpdateNodesRequest>& edits,
                      std::vector<LogLine>& log);
ConfigPtr ReplayEdits(ConfigPtr config, std::vector<EditPartitionRequest>& edits,
                      std::vector<LogLine>& log);
// What ReconfigFlags carries over into `written`.
std::vector<EditPartitionRequest> KeptPartitionEdits(const ClusterState& state,
                                                     const Config& written);

std::vector<KeyValue> KeyValuesOf(const std::vector<Setting>& settings);

}  // namespace hpcsched::core
