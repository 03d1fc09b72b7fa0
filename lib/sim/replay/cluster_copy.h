// What is copied from a live cluster, and the schedules that can be made of it. Their origin is the
// copy's `begin`.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "base/time_zone.h"
#include "core/controller.h"
#include "sim/metrics/schedule.h"

namespace hpcsched::sim {

struct ClusterCopy {
  absl::Time begin;  // Of the span of history; `now` for a copy of the queue.
  absl::Time now;
  TimeZone zone;
  std::vector<Job> jobs;  // By id and run number.
  std::vector<Reservation> reservations;
  std::vector<AccountingRecord> accounting;  // As they were at `begin`. Empty if not in use.
  // By node, in a copy of the queue of a cluster that saves power.
  std::map<std::string, NodePower> power{};
};

// A node that takes no new jobs from `since` on.
struct Outage {
  std::string node;
  absl::Time since = absl::InfinitePast();
};

// A way to run the cluster. What the copy names and `config` lacks is left out.
struct SetUp {
  std::string title;
  ConfigPtr config;
  // Null for the ones that the configuration names.
  std::shared_ptr<SchedulingPolicy> policy;
  std::shared_ptr<const SelectPlugin> select;
  std::vector<Outage> outages;
  std::optional<absl::Duration> boot_time{};  // As in SimulationOptions.
};

// How long the jobs in a queue will run, which nobody knows.
struct RunTimeGuess {
  double share_of_limit = 1;  // For a running job, of what is left of its limit.
  absl::Duration without_limit = absl::Hours(24);
};

// Runs the jobs that have not ended, with their allocations, until none can start any more.
// Those that are running on something that the set-up lacks wait again.
absl::StatusOr<Schedule> RunAhead(const ClusterCopy& queue, const SetUp& set_up,
                                  const RunTimeGuess& guess);

// Submits the recorded jobs again at their times, and lets each run for as long as it did. Those
// that never started are cancelled when they were, and are not counted.
absl::StatusOr<Schedule> ReplayHistory(const ClusterCopy& history, const SetUp& set_up);

// A job that waits, with its place in the plan if it has one.
struct PlannedJob {
  JobId id;
  std::optional<absl::Time> start;
  std::string node_list;
  TresAmounts requested;
  std::string reason;
};

// The runs as they were recorded, up to now. With `plan`, also what is expected of the jobs that
// have not ended. History keeps a run's nodes but not its CPUs, so those are made up.
Schedule RecordedSchedule(const ClusterCopy& history, const SetUp& set_up,
                          const std::vector<PlannedJob>* plan = nullptr);

}  // namespace hpcsched::sim
