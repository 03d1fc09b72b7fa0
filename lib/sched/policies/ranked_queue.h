// The waiting jobs by a cost. Of a long queue, only the stretches are ranked that may have the
// next.
#pragma once

#include <cstddef>
#include <vector>

#include <absl/time/time.h>

#include "hpcsched/policy.h"
#include "sched/policies/ranking.h"
#include "sched/state/queue_index.h"

namespace hpcsched::planning {

class PolicyPass;

struct JobCost {
  double (*of_job)(const PendingJob& job, absl::Time now) = nullptr;
  // No job within `extremes` costs less.
  double (*least_within)(const Extremes& extremes, absl::Time now) = nullptr;
};

// In the order of Ranking, and of the queue among equal costs.
class RankedQueue {
 public:
  RankedQueue(Pass& pass, JobCost cost);

  // Whether a pass that nobody will see can end at once.
  static bool IsNeedless(Pass& pass);
  // Null after the last.
  const PendingJob* Next();
  // From now on it may leave out jobs that cannot start.
  void KeepStartable();

 private:
  // Of the queue's index, and not yet looked into.
  struct Part {
    Ranking::Rank best;
    size_t tier = 0;
    size_t at = 0;
  };

  void AddParts(size_t tier, size_t first, size_t end);
  // The stretch after the index's last has all the rest.
  void AddJobsOf(size_t stretch);

  PolicyPass* indexed_;  // Null if the queue has no index.
  Pass& pass_;
  JobCost cost_;
  absl::Time now_;
  bool only_startable_ = false;
  Ranking jobs_;
  std::vector<Part> parts_;  // A heap.
};

}  // namespace hpcsched::planning
