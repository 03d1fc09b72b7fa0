#include "sched/policies/adaptive.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

namespace hpcsched {
namespace {

// These are round values from the middle of ranges in which the results barely change.
// A job whose time limit is at most this may pass a reservation...
constexpr absl::Duration kQuickLimit = absl::Minutes(30);
// ...but the first overdue job gives way to such jobs for no longer than this.
constexpr absl::Duration kLongestGivingWay = absl::Hours(1);
// A wide job has to wait for the machine to drain as well, so it is overdue sooner.
constexpr absl::Duration kNarrowestOverdueAfter = absl::Hours(6);
constexpr absl::Duration kWidestOverdueAfter = absl::Hours(3);
// In a backlog of days every job would be overdue, and the order would be EASY's. So a job must
// also have waited this share of the time that the first overdue one has.
constexpr double kOverdueShareOfFirst = 0.4;

// Behind jobs without a time limit nothing can be reserved, and trying all would be slow.
constexpr int kMostFailedReservations = 16;

using AdaptiveJobs = std::ranges::subrange<PendingJobs::Iterator>;

struct RankedJob {
  double cost = 0;
  size_t place = 0;  // In the queue.
  const PendingJob* job = nullptr;

  friend auto operator<=>(const RankedJob&, const RankedJob&) = default;
};

double LimitSeconds(const PendingJob& job) {
  return absl::ToDoubleSeconds(std::min(job.time_limit(), absl::Hours(24 * 365)));
}

double BackfillCost(const PendingJob& job) {
  return LimitSeconds(job) * std::sqrt(static_cast<double>(job.cpus()));
}

// The time before a job's begin time is no wait.
absl::Time WaitingSince(const PendingJob& job) {
  return std::max(job.submitted(), job.request().begin.value_or(job.submitted()));
}

// The overdue job that quick ones are passing, and since when they can have delayed it.
struct GivingWay {
  std::optional<JobId> job;
  absl::Time since;
};

// One tier's part of a pass.
class AdaptiveRound {
 public:
  // `fitting` are those of `jobs` that are not too wide to start now.
  AdaptiveRound(Pass& pass, AdaptiveJobs jobs, std::vector<const PendingJob*> fitting)
      : pass_(&pass), jobs_(jobs), fitting_(std::move(fitting)), now_(pass.now()) {
    for (const Partition& partition : pass.config().partitions()) {
      widest_ = std::max(widest_, static_cast<double>(partition.total_cpus));
    }
  }

  void Run(GivingWay& giving_way) {
    if (FirstOverdueGivesWay(giving_way)) StartQuickJobs();
    if (!ServeOverdue()) ServeSmallest();
    Backfill();
  }

 private:
  bool IsOverdue(const PendingJob& job) const {
    if (job.submitted() > latest_overdue_) return false;
    const double width = std::min(static_cast<double>(job.cpus()) / widest_, 1.0);
    const absl::Duration patience =
        kNarrowestOverdueAfter - ((kNarrowestOverdueAfter - kWidestOverdueAfter) * width);
    return WaitingSince(job) <= std::min(latest_overdue_, now_ - patience);
  }

  // Also true if no job is overdue. Sets how long the others must have waited to be so.
  bool FirstOverdueGivesWay(GivingWay& giving_way) {
    int hopeless = 0;
    for (const PendingJob& job : jobs_) {
      if (!IsOverdue(job)) continue;
      const std::optional<absl::Time> earliest = pass_->Earliest(job, {});
      if (!earliest) {
        if (++hopeless == kMostFailedReservations) break;
        continue;
      }
      latest_overdue_ =
          std::min(latest_overdue_, now_ - ((now_ - WaitingSince(job)) * kOverdueShareOfFirst));
      // Until then, a quick job ends before this one could start.
      if (giving_way.job != job.id() && *earliest <= now_ + kQuickLimit) {
        giving_way = {.job = job.id(), .since = now_};
      }
      return giving_way.job != job.id() || now_ - giving_way.since < kLongestGivingWay;
    }
    return true;
  }

  void StartInOrder(std::vector<RankedJob>& ranked) {
    std::ranges::sort(ranked);
    for (const RankedJob& next : ranked) {
      if (pass_->ShouldStop()) return;
      if (next.job->cpus() <= pass_->max_startable_cpus()) pass_->Start(*next.job).IgnoreError();
    }
  }

  void StartQuickJobs() {
    std::vector<RankedJob> quick;
    for (const PendingJob* job : fitting_) {
      if (job->time_limit() > kQuickLimit) continue;
      quick.push_back({BackfillCost(*job), quick.size(), job});
    }
    StartInOrder(quick);
  }

  // Returns whether the search for a job to reserve for is over.
  bool StartOrReserve(const PendingJob& job) {
    if (pass_->ShouldStop()) return true;
    if (!absl::IsResourceExhausted(pass_->Start(job))) return false;
    return pass_->Reserve(job, {}).has_value() || ++failed_ == kMostFailedReservations;
  }

  bool ServeOverdue() {
    return std::ranges::any_of(
        jobs_, [&](const PendingJob& job) { return IsOverdue(job) && StartOrReserve(job); });
  }

  void ServeSmallest() {
    std::vector<RankedJob> heap;
    for (const PendingJob& job : jobs_) {
      heap.push_back({LimitSeconds(job) * static_cast<double>(job.cpus()), heap.size(), &job});
    }
    std::ranges::make_heap(heap, std::greater());
    for (; !heap.empty() && !StartOrReserve(*heap.front().job); heap.pop_back()) {
      std::ranges::pop_heap(heap, std::greater());
    }
  }

  void Backfill() {
    const int64_t most_cpus = pass_->max_startable_cpus();
    std::vector<RankedJob> others;
    for (const PendingJob* job : fitting_) {
      if (job->cpus() > most_cpus || !pass_->CanStart(*job)) continue;
      others.push_back({IsOverdue(*job) ? 0 : BackfillCost(*job), others.size(), job});
    }
    StartInOrder(others);
  }

  Pass* pass_;
  AdaptiveJobs jobs_;
  std::vector<const PendingJob*> fitting_;
  absl::Time now_;
  absl::Time latest_overdue_ = now_ - kWidestOverdueAfter;
  double widest_ = 1;
  int failed_ = 0;
};

class AdaptivePolicy final : public SchedulingPolicy {
 public:
  void Plan(Pass& pass) override {
    const PendingJobs queue = pass.pending();
    for (auto next = queue.begin(); next != queue.end();) {
      const int64_t most_cpus = pass.max_startable_cpus();
      if (most_cpus == 0 && !pass.wants_forecast()) return;
      const auto first = next;
      std::vector<const PendingJob*> fitting;
      for (; next != queue.end() && next->priority_tier() == first->priority_tier(); ++next) {
        if (next->cpus() <= most_cpus) fitting.push_back(&*next);
      }
      const bool only_forecasts = most_cpus == 0 || (fitting.empty() && next == queue.end());
      if (only_forecasts && !pass.wants_forecast()) return;
      // Whether there was a forecast must not decide what starts later.
      GivingWay& kept = giving_way_[first->priority_tier()];
      GivingWay forgotten = kept;
      AdaptiveRound(pass, {first, next}, std::move(fitting)).Run(only_forecasts ? forgotten : kept);
    }
  }

 private:
  std::map<int, GivingWay> giving_way_;  // By tier.
};

}  // namespace

std::shared_ptr<SchedulingPolicy> MakeAdaptivePolicy() {
  return std::make_shared<AdaptivePolicy>();
}

}  // namespace hpcsched
