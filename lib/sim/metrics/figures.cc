#include "sim/metrics/figures.h"

#include <algorithm>

namespace hpcsched::sim {
namespace {

using enum Figure::Unit;
using enum Figure::Better;

constexpr Figure kAllFigures[] = {
    {"mean_wait", "mean wait", &Metrics::mean_wait, kSeconds, kLower, 3, 0,
     "How long a job waited in the queue, on average."},
    {"max_wait", "max wait", &Metrics::max_wait, kSeconds, kLower, 0, 0,
     "The longest that any job waited."},
    {"mean_bounded_slowdown", "bounded slowdown", &Metrics::mean_bounded_slowdown, kRatio, kLower,
     4, 2,
     "A job's time from submission to end, over its run time or 10 s, on average. 1 is no wait."},
    {"utilisation", "utilisation", &Metrics::utilisation, kShare, kHigher, 4, 1,
     "The share of the machine's CPU time that went into jobs' work."},
    {"gpu_utilisation", "GPU use", &Metrics::gpu_utilisation, kShare, kHigher, 4, 1,
     "The share of the machine's GPU time that went into jobs' work."},
    {"makespan", "makespan", &Metrics::makespan, kSeconds, kLower, 0, 0,
     "From the first submission to the last end."},
    {"backfilled_share", "backfilled", &Metrics::backfilled_share, kShare, kNeither, 4, 1,
     "The share of jobs that started ahead of one of higher priority."},
    {"planning_time", "planning", &Metrics::planning_time, kSeconds, kLower, 6, 3,
     "The real time that the policy's passes took."},
    {"wait_p50", "median wait", &Metrics::wait_p50, kSeconds, kLower, 3, 0,
     "Half of the jobs waited no longer than this."},
    {"wait_p95", "p95 wait", &Metrics::wait_p95, kSeconds, kLower, 3, 0,
     "95% of the jobs waited no longer than this."},
    {"wait_p99", "p99 wait", &Metrics::wait_p99, kSeconds, kLower, 3, 0,
     "99% of the jobs waited no longer than this."},
    {"slowdown_p50", "median slowdown", &Metrics::slowdown_p50, kRatio, kLower, 4, 2,
     "Half of the jobs had no higher bounded slowdown."},
    {"slowdown_p95", "p95 slowdown", &Metrics::slowdown_p95, kRatio, kLower, 4, 2,
     "95% of the jobs had no higher bounded slowdown."},
    {"slowdown_p99", "p99 slowdown", &Metrics::slowdown_p99, kRatio, kLower, 4, 2,
     "99% of the jobs had no higher bounded slowdown."},
    {"fairness", "fairness", &Metrics::fairness, kRatio, kHigher, 4, 3,
     "Jain's index of the users' mean slowdowns. 1 means that all fared alike."},
    {"gpu_fragmentation", "GPU fragmentation", &Metrics::gpu_fragmentation, kShare, kLower, 4, 1,
     "The share of the machine's GPU time that was free on nodes which had a job."},
    {"lost_work", "lost work", &Metrics::lost_work, kShare, kLower, 4, 1,
     "The share of the machine's CPU time that preemption and node failures threw away."},
    {"interruptions", "interruptions", &Metrics::interruptions, kCount, kLower, 1, 0,
     "How many runs were ended by preemption or by a node's failure."},
    {"cut_at_limit", "cut at limit", &Metrics::cut_at_limit, kCount, kLower, 1, 0,
     "How many jobs were ended at their time limit before they were done."},
    {"unfinished", "unfinished", &Metrics::unfinished, kCount, kLower, 1, 0,
     "How many jobs never started, or were interrupted for good."},
    {"node_hours_saved", "node-hours saved", &Metrics::node_hours_saved, kRatio, kHigher, 4, 1,
     "How long nodes were powered down, summed over the nodes."},
    {"powered_down_share", "powered down", &Metrics::powered_down_share, kShare, kHigher, 4, 1,
     "The share of all nodes' time for which they were powered down."},
    {"power_ups", "power-ups", &Metrics::power_ups, kCount, kLower, 1, 0,
     "How often a node was powered up."},
};

}  // namespace

double Figure::Of(const Metrics& metrics) const {
  if (const auto* number = std::get_if<double Metrics::*>(&member)) return metrics.**number;
  return absl::ToDoubleSeconds(metrics.*std::get<absl::Duration Metrics::*>(member));
}

void Figure::Set(Metrics& metrics, double value) const {
  if (const auto* number = std::get_if<double Metrics::*>(&member)) {
    metrics.** number = value;
  } else {
    metrics.*std::get<absl::Duration Metrics::*>(member) = absl::Seconds(value);
  }
}

std::span<const Figure> AllFigures() { return kAllFigures; }

const Figure* FindFigure(absl::string_view key) {
  const auto* const found = std::ranges::find(kAllFigures, key, &Figure::key);
  return found == std::end(kAllFigures) ? nullptr : found;
}

}  // namespace hpcsched::sim
