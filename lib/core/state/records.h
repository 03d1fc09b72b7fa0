// The only ways in which job records change. Each keeps the indexes right, and notes the job as one
// to store and to settle. A reference from Change lasts until the end of the controller's call;
// a pointer from jobs.Find lasts only until that job is changed.
#pragma once

#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "config/settings.h"
#include "core/state/cluster_state.h"

namespace hpcsched::core {

JobId PeekNextJobId(const ClusterState& state);
JobId NextJobId(ClusterState& state);
Job& InsertJob(ClusterState& state, Job&& job);
// For what no index looks at.
Job& Change(ClusterState& state, JobId id);
// For settling alone, where another look at the job would find nothing to do.
Job& ChangeSettled(ClusterState& state, JobId id);
// For the phase, the name and the array part.
void Reindex(ClusterState& state, Job& job, absl::FunctionRef<void()> change);
void SetPhase(ClusterState& state, Job& job, JobPhase phase);
void ChangeRequest(ClusterState& state, Job& job, absl::FunctionRef<void(JobRequest&)> change);
// Of a job that comes from Change. The step must exist, but may then be erased.
Step& ChangeStep(ClusterState& state, Job& job, StepId id);
std::vector<Step>& ChangeSteps(ClusterState& state, Job& job);
// Moves the records that have changed to the effects.
void SaveRecords(ClusterState& state);
// Has it looked at again, although it did not change.
void Unsettle(ClusterState& state, JobId id);

// The record for exactly these elements, which must all be in the set `id`: a new one, unless they
// are the whole set.
Job& SplitElements(ClusterState& state, JobId id, const IndexSet& elements);
// The record for the set's first element, or the job itself if it is a single one.
Job& SplitFirstElement(ClusterState& state, JobId id);

// Keeps the record as it is now in history, before it moves on to its next run.
void ArchiveRun(ClusterState& state, Job job);
// Forgets finished jobs that are older than MinJobAge, and the oldest of too many.
void PurgeOldJobs(ClusterState& state);

// Root, SlurmUser or the controller's user.
bool IsAdministrator(const ClusterState& state, UserId user);
absl::Status UnknownJob();
absl::Status JobAlreadyOver();

void Log(ClusterState& state, LogLevel level, absl::FunctionRef<std::string()> text);

// Whether a failed node or a preemption puts the job back in the queue.
bool MayRequeue(const ClusterState& state, const Job& job);
// Makes a pending job hear of the jobs that its open terms name.
void RegisterDependent(ClusterState& state, const Job& job);

}  // namespace hpcsched::core
