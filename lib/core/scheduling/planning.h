// Runs scheduling passes and carries out what they decide.
#pragma once

#include <memory>

#include "core/state/cluster_state.h"
#include "core/state/inputs.h"

namespace hpcsched::core {

bool WantsPass(const ClusterState& state, Forecasts forecasts);
void PassInline(ClusterState& state, Forecasts forecasts);
std::unique_ptr<PlanTask> BeginPass(ClusterState& state, Forecasts forecasts);
void FinishPass(ClusterState& state, PlanTask& task);

// Starts a job that was just queued, if the standing plan leaves room for it.
void StartAtOnce(ClusterState& state, JobId id);
// Computes the priorities of all waiting jobs again.
void RefreshPriorities(ClusterState& state);
// The same for those that still grow with their age, so that an old backlog costs nothing.
void AgePriorities(ClusterState& state);
// After any change to a job.
void NoteAging(ClusterState& state, const Job& job);
void ScheduleRefreshOfPriorities(ClusterState& state);

}  // namespace hpcsched::core
