// Which nodes are in service: connections, silence, reboots, and an administrator's word.
#pragma once

#include <string>
#include <vector>

#include <absl/status/status.h>

#include "core/state/cluster_state.h"

namespace hpcsched::core {

void MarkDown(ClusterState& state, NodeIndex node, NodeReason reason, bool for_silence);
void TakeMachine(ClusterState& state, NodeIndex node, const NodeMachine& machine);
// Also those that no node has been told of yet.
std::vector<JobId> JobsOnNode(const ClusterState& state, NodeIndex node);

void ConnectNode(ClusterState& state, PeerId peer, const NodeHello& hello);
void DisconnectNode(ClusterState& state, NodeIndex node, absl::Time last_heard);
// Starts the clock of a node that is not connected.
void AwaitNode(ClusterState& state, NodeIndex node);
void NodeTimedOut(ClusterState& state, NodeIndex node);
// Returns the node to service if its ResumeAfter has passed, and otherwise waits for that.
void AwaitResume(ClusterState& state, NodeIndex node);

// Keeps the reason that a drained node already has.
void DrainNode(ClusterState& state, NodeIndex node, std::string reason);
// Ends, requeues or shrinks a job that cannot go on there.
void FailRunOn(ClusterState& state, NodeIndex node, JobId id, absl::string_view what_happened);
// The same for all of the node's jobs, at an administrator's word.
void ClearNodeOfJobs(ClusterState& state, NodeIndex node, absl::string_view what_happened);

absl::Status CheckNodeCommand(const ClusterState& state, const Bitstring& nodes,
                              const UpdateNodesRequest& request);
void ChangeNodeStates(ClusterState& state, const Identity& caller, const Bitstring& nodes,
                      const UpdateNodesRequest& request);

}  // namespace hpcsched::core
