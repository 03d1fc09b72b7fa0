// Creating and deleting nodes while the cluster runs, for scontrol and for daemons that register.
#pragma once

#include <absl/status/statusor.h>

#include "core/state/cluster_state.h"

namespace hpcsched::core {

absl::StatusOr<DoneReply> CreateNodes(ClusterState& state, const Identity& caller,
                                      const CreateNodesRequest& request);
absl::Status DeleteNodes(ClusterState& state, const DeleteNodesRequest& request);

// It replies, perhaps later: in a large cluster, daemons that register together share one change.
void Join(ClusterState& state, WaitingJoin join);
void AdmitJoins(ClusterState& state);

}  // namespace hpcsched::core
