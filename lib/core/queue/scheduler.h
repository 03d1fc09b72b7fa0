// Keeps the planner's state in step with the job records, and knows when a pass is due.
#pragma once

#include <cstdint>
#include <memory>

#include <absl/status/statusor.h>

#include "core/state/cluster_state.h"
#include "core/state/scheduler_context.h"

namespace hpcsched::core {

// With nothing queued or held. A policy whose line stays the same goes on, with what it has learnt.
absl::StatusOr<std::unique_ptr<SchedulerContext>> MakeSchedulerContext(const ClusterState& state,
                                                                       const ConfigPtr& config);
// Whether no job that was queued when `passes_begun` had that value can still be overlooked.
bool HasLookedSince(const ClusterState& state, uint64_t passes_begun);
Reason ReasonToWait(const ClusterState& state, const Job& job);

uint32_t PriorityOf(const ClusterState& state, const Job& job);
// Queues the job with its other components, or brings its count and priority up to date.
void JoinQueue(ClusterState& state, const Job& leader, uint32_t count);
// Before the queue is planned on: has it follow the changes of nodes and partitions since the last
// time.
void ReviewQueue(ClusterState& state);

// The job's run, with the nodes that it still holds.
void HoldRun(ClusterState& state, const Job& job);
// After a change to a running job's time limit.
void RetimeRun(ClusterState& state, const Job& job);
// After an update of a running job's request, which a policy sees and may preempt it by.
void RelabelRun(ClusterState& state, const Job& job);
// For a job that is cleaning up, or is in its grace time.
void MarkEnding(ClusterState& state, const Job& job);
// Before the position leaves `held`. The last one takes the licences with it.
void FreeShare(ClusterState& state, const Job& job, uint32_t position);
void FreeRun(ClusterState& state, const Job& job);

}  // namespace hpcsched::core
