// Keeps the planner's state in step with the job records, and knows when a pass is due.
#pragma once

#include <cstdint>
#include <memory>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "core/cluster_state.h"
#include "hpcsched/policy.h"
#include "sched/plan.h"
#include "sched/priority.h"
#include "sched/sched_state.h"

namespace hpcsched::core {

// Belongs to one configuration.
struct Scheduler {
  std::shared_ptr<const SelectPlugin> select;
  SchedState state;
  PriorityFormula priorities;
  std::shared_ptr<SchedulingPolicy> policy;
  // For a waiting job, how often it has preempted each other job without getting to start.
  absl::flat_hash_map<JobId, absl::flat_hash_map<JobId, int>> preempted_in_vain;
  std::shared_ptr<const Plan> standing;  // The latest plan with a forecast.

  bool pass_due = false;      // Something has happened that may let a job start.
  bool forecast_due = false;  // The standing plan is out of date.
  bool last_pass_forecast = false;
  bool forecast_rests = false;
};

// With nothing queued or held.
absl::StatusOr<std::unique_ptr<Scheduler>> MakeScheduler(const ConfigPtr& config,
                                                         const ControllerOptions& options);
void RequestPass(ClusterState& state);
// Whether a pass that may start a job is due or under way.
bool AwaitsPass(const ClusterState& state);
// Whether no job that was queued when `passes_begun` had that value can still be overlooked.
bool HasLookedSince(const ClusterState& state, uint64_t passes_begun);
Reason ReasonToWait(const ClusterState& state, const Job& job);

uint32_t PriorityOf(const ClusterState& state, const Job& job);
// Queues the job with its other components, or brings its count and priority up to date.
void JoinQueue(ClusterState& state, const Job& leader, uint32_t count);
void LeaveQueue(ClusterState& state, JobId leader);

// The job's run, with the nodes that it still holds.
void HoldRun(ClusterState& state, const Job& job);
// After a change to a running job's time limit.
void RetimeRun(ClusterState& state, const Job& job);
// For a job that is cleaning up, or is in its grace time.
void MarkEnding(ClusterState& state, const Job& job);
// Until then the nodes that a Completing job gives back call for no pass, unless they are its last.
absl::Time QuietCleanupEnd(const Job& job);
// Before the position leaves `held`. The last one takes the licences with it.
void FreeShare(ClusterState& state, const Job& job, uint32_t position);
void FreeRun(ClusterState& state, const Job& job);
void SetNodeUsable(ClusterState& state, NodeIndex node, bool usable);

}  // namespace hpcsched::core
