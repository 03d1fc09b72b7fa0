#include "sched/state/known_details.h"

#include <utility>

namespace hpcsched::planning {
namespace {

constexpr size_t kMostKnownDetails = 10'000;

}  // namespace

absl::InlinedVector<PendingJob, 1> KnownDetails::Describe(JobDescriber& describer,
                                                          const QueuedJob& job, uint64_t revision) {
  // The details of the others depend on nothing but what Known compares.
  if (job.components.size() > 1 || job.components.front()->max_switches)
    return describer.Describe(job, revision);
  // Only its job and `job` hold the request, so no other job has it.
  if (job.components.front().use_count() <= 2) return describer.Describe(job, revision);
  if (known_.size() >= kMostKnownDetails) known_.clear();
  Known& known = known_[{job.components.front().get(), job.user}];
  if (std::shared_ptr<const JobDetails> details = known.details.lock();
      details != nullptr && details->begin == ToTick(job.begin) && known.terms == job.terms &&
      known.magnets == job.magnets) {
    return {PendingJobAccess::Make(job, known.tier, std::move(details))};
  }
  absl::InlinedVector<PendingJob, 1> entries = describer.Describe(job, revision);
  if (entries.size() == 1) {
    known = {.details = PendingJobAccess::SharedDetailsOf(entries.front()),
             .tier = entries.front().priority_tier(),
             .terms = job.terms,
             .magnets = job.magnets};
  }
  return entries;
}

}  // namespace hpcsched::planning
