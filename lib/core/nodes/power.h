// Power saving. A node goes round from on through powering down, off and powering up, and is on
// again when its daemon connects. The planner may give a job nodes that are not on; the job then
// awaits them. This file has the changes, and power_round.h decides when each is due.
#pragma once

#include <absl/status/status.h>
#include <absl/time/time.h>

#include "core/state/cluster_state.h"

namespace hpcsched::core {

// Works out anew what is kept by NodeIndex, if the configuration or the planner is another one.
void FollowConfigForPower(ClusterState& state);
// The same after a change of the exclusions.
void FollowExclusions(ClusterState& state);
const SuspendExclusions& ExclusionsOf(const ClusterState& state);

bool IsPowerCommand(NodeCommand command);
absl::Status CheckPowerCommand(const ClusterState& state, const Bitstring& nodes,
                               const UpdateNodesRequest& request);
void TakePowerCommand(ClusterState& state, NodeIndex node, NodeCommand command,
                      const NodeReason& reason);

// The caller has the program run.
void BeginPoweringDown(ClusterState& state, NodeIndex node);
void BeginPoweringUp(ClusterState& state, NodeIndex node);
void FailToPowerUp(ClusterState& state, NodeIndex node);
// It does nothing for a node that is not powering down.
void FinishPoweringDown(ClusterState& state, NodeIndex node);
void FinishPoweringUp(ClusterState& state, NodeIndex node);

// After a hello, and after each report.
void DaemonIsThere(ClusterState& state, NodeIndex node);
void DaemonHasReported(ClusterState& state, NodeIndex node);
void PowerProgramBegun(ClusterState& state, const PowerCall& call);
// One that has not even begun is called for again.
void PowerProgramFailed(ClusterState& state, const PowerCall& call);
void PowerProgramSucceeded(ClusterState& state, const PowerCall& call);

void ShiftPower(ClusterState& state, absl::Duration by);

}  // namespace hpcsched::core
