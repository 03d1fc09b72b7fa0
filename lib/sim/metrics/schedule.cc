#include "sim/metrics/schedule.h"

#include <algorithm>
#include <map>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "sim/metrics/metrics.h"

namespace hpcsched::sim {
namespace {

bool HasRun(const ScheduledJob& job) {
  return job.role != ScheduledJob::Role::kPlanned && job.role != ScheduledJob::Role::kUnstarted;
}

void CountJob(const ScheduledJob& job, MetricsTally& tally) {
  const absl::Duration run_time = job.end - job.start - job.suspended_for;
  if (job.is_lost()) {
    tally.AddLoss(run_time, job.cpus);
  } else {
    tally.AddUse(run_time, job.cpus, job.gpus);
  }
  if (job.role == ScheduledJob::Role::kCounted) {
    tally.AddJob(job.wait(), BoundedSlowdown(job.end - job.submit, run_time), job.backfilled);
  }
}

Figures FiguresFrom(MetricsTally& tally, absl::Duration makespan, Capacity capacity) {
  return {.metrics = tally.Result(makespan, capacity), .cpu_hours = tally.cpu_seconds() / 3600};
}

template <typename CapacityOfGroup>
std::vector<GroupFigures> FiguresBy(const Schedule& schedule, std::string ScheduledJob::* group,
                                    const CapacityOfGroup& capacity_of) {
  std::map<std::string, MetricsTally> tallies;
  for (const ScheduledJob& job : schedule.jobs) {
    if (HasRun(job)) CountJob(job, tallies[job.*group]);
  }
  const absl::Duration makespan = MakespanOf(schedule);
  std::vector<GroupFigures> groups;
  groups.reserve(tallies.size());
  for (auto& [name, tally] : tallies) {
    groups.push_back({.name = name, .figures = FiguresFrom(tally, makespan, capacity_of(name))});
  }
  return groups;
}

}  // namespace

absl::Duration MakespanOf(const Schedule& schedule) {
  absl::Duration end = schedule.begin;
  for (const ScheduledJob& job : schedule.jobs) {
    if (HasRun(job)) end = std::max(end, job.end);
  }
  return end - schedule.begin;
}

Schedule ScheduleOf(const Workload& workload, const Simulation& simulation, ConfigPtr config) {
  Schedule schedule{.nodes = NodesInService(*config),
                    .begin = absl::InfiniteDuration(),
                    .dropped = simulation.dropped};
  schedule.config = std::move(config);
  schedule.jobs.reserve(simulation.jobs.size() + simulation.earlier_runs.size());
  using Role = ScheduledJob::Role;
  const auto add = [&](const SimulatedJob& ran, Role role) {
    const WorkloadJob& job = workload.jobs[ran.position];
    const bool is_last = role != Role::kLost;
    schedule.begin = std::min(schedule.begin, job.submit);
    schedule.jobs.push_back({.role = role,
                             .backfilled = ran.backfilled,
                             .abandoned = is_last && IsAbandoned(ran),
                             .id = job.id,
                             .name = job.name,
                             .user = NameOfUser(workload, job.user),
                             .partition = job.partition,
                             .submit = is_last ? job.submit : ran.start,
                             .start = ran.start,
                             .end = ran.end,
                             .suspended_for = ran.end - ran.start - ran.run_time,
                             .cpus = ran.cpus,
                             .gpus = ran.gpus,
                             .place = ParseCpuRanges(ran.cpu_ranges),
                             .ran_before = is_last ? ran.ran_before : absl::ZeroDuration()});
  };
  for (size_t index = 0; index < simulation.jobs.size(); ++index) {
    add(simulation.jobs[index], IsCounted(simulation, index) ? Role::kCounted : Role::kBackground);
  }
  for (const SimulatedJob& ran : simulation.earlier_runs) add(ran, Role::kLost);
  return schedule;
}

void AddUpEarlierRuns(std::vector<ScheduledJob>& jobs) {
  absl::flat_hash_map<absl::string_view, absl::Duration> ran;
  for (ScheduledJob& job : jobs) {
    const auto earlier = ran.find(job.id);
    if (earlier != ran.end()) job.ran_before = std::min(earlier->second, job.start - job.submit);
    if (job.role == ScheduledJob::Role::kLost || job.role == ScheduledJob::Role::kBackground) {
      ran[job.id] += job.end - job.start;
    }
  }
}

Figures FiguresOf(const Schedule& schedule) {
  MetricsTally tally;
  for (const ScheduledJob& job : schedule.jobs) {
    if (HasRun(job)) CountJob(job, tally);
  }
  Figures figures = FiguresFrom(tally, MakespanOf(schedule), schedule.capacity());
  if (schedule.power) schedule.power->AddTo(figures.metrics);
  return figures;
}

std::vector<GroupFigures> FiguresByPartition(const Schedule& schedule) {
  return FiguresBy(schedule, &ScheduledJob::partition, [&](const std::string& name) {
    const Partition* partition = schedule.config->FindPartition(name);
    return CapacityOf(*schedule.config,
                      partition != nullptr ? partition->nodes & schedule.nodes : schedule.nodes);
  });
}

std::vector<GroupFigures> FiguresByAccount(const Schedule& schedule) {
  const Capacity whole = schedule.capacity();
  return FiguresBy(schedule, &ScheduledJob::account, [&](const std::string&) { return whole; });
}

}  // namespace hpcsched::sim
