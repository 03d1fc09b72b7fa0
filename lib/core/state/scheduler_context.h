// The planner with what it is asked to do next. Any operation may ask for a pass.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>

#include "core/state/cluster_state.h"
#include "hpcsched/policy.h"
#include "sched/plan.h"
#include "sched/priority.h"
#include "sched/sched_state.h"

namespace hpcsched::core {

// Belongs to one configuration.
struct SchedulerContext {
  std::shared_ptr<const SelectPlugin> select;
  SchedState state;
  PriorityFormula priorities;
  std::shared_ptr<SchedulingPolicy> policy;
  // For a waiting job, how often it has preempted each other job without getting to start.
  absl::flat_hash_map<JobId, absl::flat_hash_map<JobId, int>> preempted_in_vain;
  std::shared_ptr<const Plan> standing;  // The latest plan with a forecast.
  // The jobs whose priorities time alone may change. Unset until all have been looked at once.
  std::optional<absl::btree_set<JobId>> aging;

  bool pass_due = false;      // Something has happened that may let a job start.
  bool forecast_due = false;  // The standing plan is out of date.
  bool last_pass_forecast = false;

  bool has_magnets = false;
  std::vector<size_t> exchanging;  // The positions of the reservations that exchange nodes.
  // The openings and starts that there had been when the exchanging ones were last looked at.
  std::pair<uint64_t, uint64_t> exchanged_at;
};

void RequestPass(ClusterState& state);
// False if a pass certainly could not start or preempt anything.
bool MightStartAnything(const ClusterState& state);
void TellPolicyOfEnd(ClusterState& state, const Job& job, const Finished& end, bool requeued);
void LeaveQueue(ClusterState& state, JobId leader);
void SetNodeUsable(ClusterState& state, NodeIndex node, bool usable);

}  // namespace hpcsched::core
