// Finds the records that a request is about, and applies it to each that the caller may change.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/time/time.h>

#include "core/state/cluster_state.h"

namespace hpcsched::core {

struct Target {
  JobId job;
  std::optional<StepId> step;
  JobId selected;  // The record that it was split from for this request, or else `job`.
};

// How far ApplyToJobs has got with a call.
struct WalkProgress {
  size_t allowance = SIZE_MAX;  // How many more records it may visit in this turn.
  bool paused = false;          // It has used that up, and its reply means nothing.
  bool resumed = false;
  bool is_on_record = false;  // A transaction says that it has begun.
  // Those that one id of the filter names, or those that a filter without ids selects.
  std::vector<JobId> listed;
  size_t visited = 0;
  size_t lists = 0;
  bool any_live = false;
  absl::Status over;
  // See StartsMustWait. The first is inherited from the calls that this one overlaps.
  std::optional<absl::Time> starts_wait_since;
  absl::Time starts_wait_until = absl::InfinitePast();
  JobsReply reply;
};

// Named elements of a waiting set get a record of their own first.
// A record that this request has changed before is left alone, so that a retry does no harm.
JobsReply ApplyToJobs(ClusterState& state, const Call& call, const JobFilter& filter,
                      absl::FunctionRef<absl::Status(const Target&)> apply);

// Between the turns of a cancel or a hold, a job that it has yet to reach must not start in the
// place of one that it has. Calls that keep overlapping cannot stop all starts for ever.
bool StartsMustWait(const ClusterState& state);

// The records that ApplyToJobs would select now, by id, but for those that are over.
std::vector<JobId> JobsToChange(const ClusterState& state, const Call& call,
                                const JobFilter& filter);

}  // namespace hpcsched::core
