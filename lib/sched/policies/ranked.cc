#include "sched/policies/ranked.h"

#include <algorithm>

#include "sched/policies/copyable.h"
#include "sched/policies/ranked_queue.h"

namespace hpcsched::planning {
namespace {

class RankedPolicy final : public CopyablePolicy<RankedPolicy> {
 public:
  RankedPolicy(JobCost cost, PolicyParameters& parameters)
      : cost_(cost),
        backfills_(parameters.Flag("backfill", true)),
        depth_(backfills_ ? parameters.Integer("depth", 1, 0) : 1) {}

  void Plan(Pass& pass) override {
    if (RankedQueue::IsNeedless(pass)) return;
    RankedQueue ranking(pass, cost_);
    int reserved = 0;
    int failed = 0;
    while (reserved < depth_ && failed < kMostFailedReservations) {
      const PendingJob* job = ranking.Next();
      if (job == nullptr || pass.ShouldStop()) return;
      if (!absl::IsResourceExhausted(pass.Start(*job))) continue;
      ++(pass.Reserve(*job, {}) ? reserved : failed);
      if (!backfills_) return;
    }
    ranking.KeepStartable();
    while (const PendingJob* job = ranking.Next()) {
      if (pass.max_startable_cpus() == 0 || pass.ShouldStop()) return;
      if (pass.CanStart(*job)) pass.Start(*job).IgnoreError();
    }
  }

 private:
  JobCost cost_;
  bool backfills_;
  int depth_;
};

constexpr JobCost kShortestFirst{
    .of_job = [](const PendingJob& job, absl::Time) { return SecondsOfLimit(job.time_limit()); },
    .least_within = [](const Extremes& extremes, absl::Time) { return extremes.least_seconds; }};

double Wfp3CostOf(const PendingJob& job, absl::Time now) {
  const double ratio =
      absl::ToDoubleSeconds(now - job.eligible()) / SecondsOfLimit(job.time_limit());
  return -ratio * ratio * ratio * static_cast<double>(job.cpus());
}

double LeastWfp3CostWithin(const Extremes& extremes, absl::Time now) {
  constexpr double kForRounding = 1 + 1e-9;
  const double wait = std::max(absl::ToDoubleSeconds(now - extremes.first_eligible), 0.0);
  return -wait * wait * wait * extremes.most_cpus_by_cubed_seconds * kForRounding;
}

}  // namespace

std::shared_ptr<SchedulingPolicy> MakeShortestFirstPolicy(PolicyParameters& parameters) {
  return std::make_shared<RankedPolicy>(kShortestFirst, parameters);
}

std::shared_ptr<SchedulingPolicy> MakeWfp3Policy(PolicyParameters& parameters) {
  return std::make_shared<RankedPolicy>(JobCost{Wfp3CostOf, LeastWfp3CostWithin}, parameters);
}

}  // namespace hpcsched::planning
