// Jobs on CPUs over time, whether simulated or recorded: what comparisons and reports are made of.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "hpcsched/simulate.h"
#include "sim/metrics/cpu_numbers.h"
#include "sim/metrics/power_log.h"
#include "sim/workloads/machine.h"

namespace hpcsched::sim {

struct ScheduledJob {
  enum class Role : uint8_t {
    kCounted,     // It started, and the figures of waits are about it.
    kBackground,  // It only uses the machine, like a job that was running from the beginning.
    kLost,        // A run that preemption or a node's failure ended. Another may follow.
    kPlanned,     // It is expected to run from `start`, which is also its `end`.
    kUnstarted,   // It waited until `start`, which is also its `end`.
  };

  Role role = Role::kCounted;
  bool backfilled = false;
  bool abandoned = false;  // As kLost, but it is the job's last run.
  std::string id;
  std::string name;
  std::string user;
  std::string account;
  std::string partition;
  // Since the origin of the schedule.
  absl::Duration submit;
  absl::Duration start;
  absl::Duration end;
  absl::Duration suspended_for;
  uint32_t count = 1;  // More for the elements of an array that have not started.
  int64_t cpus = 0;
  int64_t gpus = 0;
  CpuRanges place;
  absl::Duration ran_before;  // In earlier runs, which is no wait.

  // Only on a real cluster.
  std::optional<JobState> state;
  // Of one that is running or planned: how long it may go on after `end`. It may be infinite.
  std::optional<absl::Duration> time_left;
  std::string reason;  // Why it waits, if it still does.

  absl::Duration wait() const { return start - submit - ran_before; }
  bool is_lost() const { return role == Role::kLost || abandoned; }
};

struct Schedule {
  std::string title;
  ConfigPtr config;
  Bitstring nodes;       // Those that are in service.
  absl::Duration begin;  // No job uses the machine before it.
  std::vector<ScheduledJob> jobs;
  DroppedJobs dropped;
  std::optional<PowerUse> power{};  // Over its makespan, if it is simulated and saves power.

  Capacity capacity() const { return CapacityOf(*config, nodes); }
};

// `simulation` must come from the other two, and have kept its jobs' CPUs.
Schedule ScheduleOf(const Workload& workload, const Simulation& simulation, ConfigPtr config);

// Sets each job's `ran_before` from the runs with its id that come before it.
void AddUpEarlierRuns(std::vector<ScheduledJob>& jobs);

struct Figures {
  // Utilisation is over the whole schedule's makespan, also for a part of its jobs.
  Metrics metrics;
  double cpu_hours = 0;
};

absl::Duration MakespanOf(const Schedule& schedule);
Figures FiguresOf(const Schedule& schedule);

struct GroupFigures {
  std::string name;
  Figures figures;
};

// By name. A partition's utilisation is of its own nodes, and an account's of the whole machine.
std::vector<GroupFigures> FiguresByPartition(const Schedule& schedule);
std::vector<GroupFigures> FiguresByAccount(const Schedule& schedule);

// Quoted where needed, and never a formula to a spreadsheet.
std::string CsvText(absl::string_view text);
// A row for each job that is counted in each schedule. Times are seconds since 1970.
std::string FormatSchedulesCsv(std::span<const Schedule> schedules, absl::Time origin);

}  // namespace hpcsched::sim
