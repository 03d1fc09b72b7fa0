// scontrol update of jobs and steps.
#pragma once

#include <optional>

#include "core/state/cluster_state.h"

namespace hpcsched::core {

// What a waiting job would then ask for. Nothing is checked.
JobRequest UpdatedRequest(JobRequest request, const UpdateJobRequest& update);

// Each job takes all of the changes or none.
absl::StatusOr<JobsReply> UpdateJobs(ClusterState& state, const Call& call,
                                     const UpdateJobRequest& update);

// What the site's filters have made of the change to a job's dependency that following a rerun is:
// what they added to it. Unset if they took the change back.
absl::StatusOr<std::optional<UpdateJobRequest>> FilteredFollowing(const ClusterState& state,
                                                                  const Call& call, JobId job);
// It needs no rights of the caller.
absl::Status ApplyFiltersAdditions(ClusterState& state, const Call& call, JobId job,
                                   const UpdateJobRequest& added);

// A hold or a release that the site's filters have seen as an update, and may have added to.
JobsReply HoldOrReleaseFiltered(ClusterState& state, const Call& call,
                                const JobActionRequest& request);

}  // namespace hpcsched::core
