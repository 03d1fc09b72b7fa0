// Turns the changes of jobs and nodes into events. A job may change several times between two
// commits, and each change is one.
#pragma once

#include "core/state/cluster_state.h"

namespace hpcsched::core {

void TellOfSubmission(ClusterState& state, const Job& job);
// Tells of a new state or hold, if the job has got one since the last call for it. So it is called
// before every change, and TellOfRest after the last.
void TellOfChange(ClusterState& state, const Job& job);
void TellOfUpdate(ClusterState& state, const Job& job);
// Completes the event of a requeue, which has just been told.
void TellOfEndedRun(ClusterState& state, const Job& earlier);
void TellOfRest(ClusterState& state);

// Tells of it if listeners would see a difference.
void TellOfNode(ClusterState& state, const NodeRecord& before, const NodeRecord& now);
void TellOfNewNode(ClusterState& state, const NodeRecord& node);
void TellOfDeletedNode(ClusterState& state, const std::string& name);

}  // namespace hpcsched::core
