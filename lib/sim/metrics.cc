#include "sim/metrics.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

namespace hpcsched::sim {
namespace {

// The 97.5th percentile of Student's t.
double StudentT(size_t degrees) {
  constexpr std::array kFirst = {12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306};
  if (degrees <= kFirst.size()) return kFirst.at(degrees - 1);
  // The start of its expansion round the normal one, which is good to three digits from here.
  const double inverse = 1 / static_cast<double>(degrees);
  return 1.95996 + (inverse * (2.37227 + (inverse * (2.8225 + (inverse * 2.5558)))));
}

struct Interval {
  double mean = 0;
  double margin = 0;
};

template <typename Value>
Interval IntervalOf(std::span<const Simulation> runs, const Value& value) {
  const auto count = static_cast<double>(runs.size());
  Interval interval;
  for (const Simulation& run : runs) interval.mean += value(run.metrics) / count;
  if (runs.size() == 1) return interval;
  double squares = 0;
  for (const Simulation& run : runs) squares += std::pow(value(run.metrics) - interval.mean, 2);
  interval.margin = StudentT(runs.size() - 1) * std::sqrt(squares / (count - 1) / count);
  return interval;
}

}  // namespace

double BoundedSlowdown(const WorkloadJob& job, const SimulatedJob& ran) {
  constexpr double kShortestSeconds = 10;
  return std::max(1.0, absl::ToDoubleSeconds(ran.end - job.submit) /
                           std::max(absl::ToDoubleSeconds(ran.run_time), kShortestSeconds));
}

Metrics Measure(const Workload& workload, std::span<const SimulatedJob> ran, Capacity capacity) {
  Metrics metrics{.jobs = std::ssize(ran)};
  absl::Duration first_submit = absl::InfiniteDuration();
  absl::Duration last_end;
  absl::Duration waited;
  double slowdown = 0;
  double cpu_seconds = 0;
  double gpu_seconds = 0;
  double backfilled = 0;
  for (const SimulatedJob& one : ran) {
    const WorkloadJob& job = workload.jobs[one.position];
    first_submit = std::min(first_submit, job.submit);
    last_end = std::max(last_end, one.end);
    waited += one.start - job.submit;
    metrics.max_wait = std::max(metrics.max_wait, one.start - job.submit);
    slowdown += BoundedSlowdown(job, one);
    cpu_seconds += absl::ToDoubleSeconds(one.run_time) * job.cpus;
    gpu_seconds += absl::ToDoubleSeconds(one.run_time) * job.gpus;
    backfilled += one.backfilled ? 1 : 0;
  }
  metrics.mean_wait = waited / metrics.jobs;
  metrics.mean_bounded_slowdown = slowdown / static_cast<double>(metrics.jobs);
  metrics.backfilled_share = backfilled / static_cast<double>(metrics.jobs);
  metrics.makespan = last_end - first_submit;
  const auto share = [&](double used, int64_t units) {
    const double offered = absl::ToDoubleSeconds(metrics.makespan) * static_cast<double>(units);
    return offered > 0 ? used / offered : 0;
  };
  metrics.utilisation = share(cpu_seconds, capacity.cpus);
  metrics.gpu_utilisation = share(gpu_seconds, capacity.gpus);
  return metrics;
}

void Summarise(PolicyResult& result) {
  result.mean = result.runs.front().metrics;
  if (result.runs.size() == 1) return;
  Metrics& margin = result.margin.emplace();
  for (const auto field :
       {&Metrics::mean_wait, &Metrics::max_wait, &Metrics::makespan, &Metrics::planning_time}) {
    const Interval seconds = IntervalOf(
        result.runs, [&](const Metrics& run) { return absl::ToDoubleSeconds(run.*field); });
    result.mean.*field = absl::Seconds(seconds.mean);
    margin.*field = absl::Seconds(seconds.margin);
  }
  for (const auto field : {&Metrics::mean_bounded_slowdown, &Metrics::utilisation,
                           &Metrics::gpu_utilisation, &Metrics::backfilled_share}) {
    const Interval interval =
        IntervalOf(result.runs, [&](const Metrics& run) { return run.*field; });
    result.mean.*field = interval.mean;
    margin.*field = interval.margin;
  }
  const Interval jobs =
      IntervalOf(result.runs, [](const Metrics& run) { return static_cast<double>(run.jobs); });
  result.mean.jobs = std::llround(jobs.mean);
  margin.jobs = std::llround(jobs.margin);
}

}  // namespace hpcsched::sim
