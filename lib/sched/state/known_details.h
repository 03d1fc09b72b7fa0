// Lets waiting jobs that have one request in common share all that was worked out from it, which is
// a quarter of a deep queue's memory.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include "sched/state/job_details.h"

namespace hpcsched::planning {

// For one describer. It remembers a bounded number, and keeps none alive.
class KnownDetails {
 public:
  // As JobDescriber::Describe.
  absl::InlinedVector<PendingJob, 1> Describe(JobDescriber& describer, const QueuedJob& job,
                                              uint64_t revision);

 private:
  // The details hold their request, so while they live its address is not used again.
  struct Known {
    std::weak_ptr<const JobDetails> details;
    int tier = 0;
    decltype(QueuedJob::terms) terms;
    decltype(QueuedJob::magnets) magnets;
  };

  absl::flat_hash_map<std::pair<const JobRequest*, UserId>, Known> known_;
};

}  // namespace hpcsched::planning
