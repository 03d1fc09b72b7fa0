// What the other subjects have to tell power saving, or ask of it. See core/nodes/power.h.
#pragma once

#include <optional>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/time/time.h>

#include "core/state/cluster_state.h"

namespace hpcsched::core {

// A FUTURE node has no machine to power.
bool IsAbsent(const ClusterState& state, NodeIndex node);

// After anything that may call for powering a node up or down.
void LookAtPowerSoon(ClusterState& state);
void EditPower(ClusterState& state, NodeIndex node, absl::FunctionRef<void(NodePower&)> edit);
void TellPlannerOfPower(ClusterState& state, NodeIndex node);
// By when the allocation's nodes can be up. Unset if they are.
std::optional<absl::Time> UpTimeOf(const ClusterState& state, const Allocation& allocation);

// These keep PowerSaving::awaiting.
void ListAsAwaiting(ClusterState& state, const Job& job);
void UnlistAsAwaiting(ClusterState& state, const Job& job);
std::vector<JobId> JobsAwaiting(const ClusterState& state, NodeIndex node);

// For PowerDownOnIdle.
void NoteNodesUsed(ClusterState& state, const Job& job);
// Once the planner has taken a run off the node.
void NoteNodeFreed(ClusterState& state, NodeIndex node);

}  // namespace hpcsched::core
