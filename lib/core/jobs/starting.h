// How jobs start: given their nodes, through PrologSlurmctld, to the nodes and the client.
#pragma once

#include <string>

#include <absl/status/status.h>

#include "core/state/cluster_state.h"
#include "sched/plan.h"

namespace hpcsched::core {

// False, with nothing changed, if the job may no longer start.
bool StartJob(ClusterState& state, PlannedStart start);

// For a job that awaits its nodes, whenever the last of them may have come up.
void BeginIfNodesAreUp(ClusterState& state, JobId id);
// For the same, when one of them is powered up later than it was planned.
void ExpectNodesLater(ClusterState& state, JobId id, absl::Time due);
void RunControllerProlog(ClusterState& state, const Job& job);
void ControllerPrologFinished(ClusterState& state, RunId run, const absl::Status& result);
// Requeues the job, held so that it does not drain one node after another, or else fails it.
void PrologFailed(ClusterState& state, JobId id, std::string detail);

}  // namespace hpcsched::core
