// Decides --dependency terms. A term is told of each start and end of the jobs that it names, so it
// stays right after they are purged.
#pragma once

#include <span>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/time/time.h>

#include "core/state/cluster_state.h"

namespace hpcsched::core {

// The jobs named in `text` that are not simply unfinished single jobs.
void AddHistoryNeeded(const ClusterState& state, absl::string_view text, std::vector<JobId>& ids);
// The jobs that the ended records of `requeued` were still waiting for.
void AddHistoryNeeded(const ClusterState& state, JobId requeued, std::vector<JobId>& ids);

// Whether the open terms lead to `wanted`, through any number of jobs.
bool WaitsFor(const ClusterState& state, const Dependencies& dependencies, const Job& wanted);

// Parses `text`, and refuses an unknown job, or one that waits for `dependent` in its turn.
absl::StatusOr<Dependencies> CheckDependencies(const ClusterState& state, absl::string_view text,
                                               std::span<const Job> history,
                                               std::optional<JobId> dependent);

// Gives a pending job its terms, and decides those that the past already decides.
void SetDependencies(ClusterState& state, JobId id, Dependencies dependencies,
                     std::span<const Job> history);

// After a requeue. A job that was cancelled while it waited has heard nothing since.
void CatchUpDependencies(ClusterState& state, JobId id, std::span<const Job> history);

// Whether an end that the term has heard of has failed it, or will count when it is decided.
bool RemembersAnEnd(const DependencyTerm& term);
// Such terms, if they name a job that `concerns`, forget that and go by its records as they are
// now.
void DecideAnew(ClusterState& state, JobId id, std::span<const Job> history,
                absl::FunctionRef<bool(JobId)> concerns);

// After `target` has started or finished. They hear of it when the call settles, in TellNews, and
// so of all the jobs of one call together.
void TellDependents(ClusterState& state, const Job& target);
void TellNews(ClusterState& state);
// After a job of this owner and name has finished or was renamed.
void WakeNamesake(ClusterState& state, const Job& job);

// Decides the terms that depend on the clock or on namesakes. Returns when to look again.
absl::Time DecideOpenTerms(ClusterState& state, JobId id);

}  // namespace hpcsched::core
