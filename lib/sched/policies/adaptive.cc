#include "sched/policies/adaptive.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <ranges>
#include <utility>
#include <vector>

namespace hpcsched {
namespace {

// These are round values from the middle of a range in which the results barely change.
// A job whose time limit is at most this may pass a reservation.
constexpr absl::Duration kQuickLimit = absl::Minutes(30);
// A wide job has to wait for the machine to drain as well, so it is overdue sooner.
constexpr absl::Duration kNarrowestOverdueAfter = absl::Hours(8);
constexpr absl::Duration kWidestOverdueAfter = absl::Hours(4);
constexpr absl::Duration kStarvingAfter = absl::Hours(72);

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

  void Run() {
    if (!IsFirstStarving()) StartQuickJobs();
    if (!ServeOverdue()) ServeSmallest();
    Backfill();
  }

 private:
  // The time before a job's begin time is no wait.
  static bool HasWaitedSince(const PendingJob& job, absl::Time time) {
    return job.submitted() <= time && job.request().begin.value_or(time) <= time;
  }

  bool IsOverdue(const PendingJob& job) const {
    if (job.submitted() > latest_overdue_) return false;
    const double width = std::min(static_cast<double>(job.cpus()) / widest_, 1.0);
    return HasWaitedSince(
        job, latest_overdue_ - (kNarrowestOverdueAfter - kWidestOverdueAfter) * (1 - width));
  }

  bool IsFirstStarving() const {
    const auto first = std::ranges::find_if(
        jobs_, [&](const PendingJob& job) { return HasWaitedSince(job, now_); });
    return first != jobs_.end() && HasWaitedSince(*first, now_ - kStarvingAfter);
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
      if (job->time_limit() <= kQuickLimit)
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
      if (fitting.empty() && next == queue.end() && !pass.wants_forecast()) return;
      AdaptiveRound(pass, {first, next}, std::move(fitting)).Run();
    }
  }
};

}  // namespace

std::shared_ptr<SchedulingPolicy> MakeAdaptivePolicy() {
  return std::make_shared<AdaptivePolicy>();
}

}  // namespace hpcsched
