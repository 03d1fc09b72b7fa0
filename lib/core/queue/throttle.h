// The % of an array. Its waiting elements may be thousands of records, as after aftercorr or a
// requeue. Of those that are alike the planner is offered a few more than may start, so that a
// start or an end changes a few records and not all.
#pragma once

#include <cstdint>
#include <map>

#include "core/state/cluster_state.h"

namespace hpcsched::core {

// How many of the record's elements the throttle lets start now.
uint32_t StartableCount(const ClusterState& state, const Job& job);

// For Snapshot::last_offered.
std::map<JobId, JobId> LastOffered(const ClusterState& state);

// Settling calls these in this order, the second only for a job that nothing else holds back.
void LeaveThrottleLine(ClusterState& state, const Job& job);
bool PassThrottle(ClusterState& state, const Job& job);
void AdvanceThrottleLine(ClusterState& state, const Job& job);

}  // namespace hpcsched::core
