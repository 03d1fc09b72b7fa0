// Replays a workload through the controller's own core in virtual time, so a policy that is
// measured here is the policy that runs. The functions share no state and may run concurrently.
// They keep no reference to an argument, and return plain values.
//
// At each instant the jobs that end give back their resources, then the jobs that arrive join the
// queue, then the policy makes one pass. The policy never sees a run time.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <absl/time/time.h>

#include "hpcsched/config.h"
#include "hpcsched/policy.h"
#include "hpcsched/select.h"
#include "hpcsched/types.h"

namespace hpcsched {

// Identical nodes in one partition. A single node is a pool: it takes jobs of any node count.
struct Machine {
  int nodes = 1;
  int cpus_per_node = 1;
  int gpus_per_node = 0;
  std::optional<Megabytes> memory_per_node;  // Unset: memory is not scheduled.
};

// InvalidArgument for a machine without nodes or CPUs.
absl::StatusOr<ConfigPtr> MakeConfig(const Machine& machine);

struct WorkloadJob {
  std::string id;         // As its trace names it.
  absl::Duration submit;  // Since the origin of the workload.
  absl::Duration run_time;
  // The user's estimate, at which the job is ended. Infinite: the partition's default.
  absl::Duration time_limit = absl::InfiniteDuration();
  // These three are totals for the job.
  int cpus = 1;
  int gpus = 0;
  std::optional<Megabytes> memory;
  std::optional<int> nodes;  // Unset: as many as its CPUs need.
  UserId user;
  // If the configuration has no such partition: the default one, or the first that suits the job.
  std::string partition;
  std::string name;  // For reports.
};

// How many jobs were left out, by the reason in words.
using DroppedJobs = std::map<std::string, int64_t>;

struct Workload {
  std::string name;
  std::vector<WorkloadJob> jobs;   // Queued by submit time, then by position here.
  std::optional<Machine> machine;  // The one that it ran on or was made for, if that is known.
  DroppedJobs dropped;
  std::vector<std::string> notes;  // What a reader of its results should know.
};

// Reads the Standard Workload Format or the output of `sacct -P`, plain or gzip. A damaged line is
// an error that begins "FILE:LINE: ".
absl::StatusOr<Workload> ReadTrace(const std::string& path);
// The same from memory. `name` is for messages, and its last component names the workload.
absl::StatusOr<Workload> ParseTrace(std::string bytes, absl::string_view name);

struct WorkloadOptions {
  std::string model = "lublin";  // Or "gpu-training" or "high-throughput".
  int64_t jobs = 10'000;
  double load = 0.8;  // The share of the busiest resource that the jobs ask for, over time.
  uint64_t seed = 1;
  std::optional<Machine> machine;  // Unset: MachineOfModel.
};

// The same options give the same jobs. NotFound for an unknown model.
absl::StatusOr<Workload> GenerateWorkload(const WorkloadOptions& options);
absl::StatusOr<Machine> MachineOfModel(absl::string_view model);

// Moves the submit times together or apart until the jobs ask for `load` of the CPUs or the GPUs of
// `config`, whichever is busier. InvalidArgument if they all arrive at once.
absl::Status ScaleLoad(Workload& workload, const Config& config, double load);

// Every job that ran counts; there is no warm-up period.
struct Metrics {
  int64_t jobs = 0;
  absl::Duration mean_wait;
  absl::Duration max_wait;
  // The mean of max(1, (end - submit) / max(run time, 10 s)).
  double mean_bounded_slowdown = 0;
  absl::Duration makespan;  // From the first submission to the last end.
  // What the jobs asked for and used, as shares of the machine over the makespan.
  double utilisation = 0;
  double gpu_utilisation = 0;
  double backfilled_share = 0;   // Of jobs, those that passed one of higher priority.
  absl::Duration planning_time;  // Real time spent in passes: the one figure that varies by run.
};

struct SimulatedJob {
  size_t position = 0;  // In Workload::jobs.
  // Since the origin of the workload, for its last run.
  absl::Duration start;
  absl::Duration end;
  absl::Duration run_time;  // Without suspensions.
  bool backfilled = false;
  bool completed = true;  // Not ended by its time limit or by preemption.
  // Such as "0-3 8", counting through the nodes. Only with SimulationOptions::keep_cpu_ranges.
  std::string cpu_ranges;
};

struct Simulation {
  int64_t cpus = 0;  // Of the whole machine.
  Metrics metrics;
  std::vector<SimulatedJob> jobs;  // In the order of the queue.
  DroppedJobs dropped;             // The workload's own, and those that this machine cannot run.
};

struct SimulationOptions {
  // Null for the ones that the configuration names.
  std::shared_ptr<SchedulingPolicy> policy;
  std::shared_ptr<const SelectPlugin> select;
  bool keep_cpu_ranges = false;
  // Called now and then, with how many more jobs are over since the last call.
  std::function<void(int64_t jobs)> on_progress;
};

// Jobs that cannot run are dropped and counted. It is an error if that leaves none.
absl::StatusOr<Simulation> Simulate(const Workload& workload, ConfigPtr config,
                                    const SimulationOptions& options = {});

struct NamedPolicy {
  std::string name;
  // Called once for each workload, on any thread. Null for the built-in policy of that name.
  std::function<std::shared_ptr<SchedulingPolicy>()> make;
};

struct ComparisonOptions {
  std::vector<NamedPolicy> policies;
  std::shared_ptr<const SelectPlugin> select;
  std::optional<int> threads;  // Unset: one for each processor of this computer.
  // Whether Simulation::jobs is filled, with each job's CPUs.
  bool keep_jobs = false;
  // Called now and then, never twice at once, with the share of the work that is done.
  std::function<void(double share)> on_progress;
};

struct PolicyResult {
  std::string policy;
  std::vector<Simulation> runs;  // One for each workload.
  Metrics mean;
  // Half the width of each mean's 95% confidence interval, by Student's t. Unset for one workload.
  std::optional<Metrics> margin;
};

// Runs every policy on every workload, in parallel. The workloads are usually seeds of one model.
absl::StatusOr<std::vector<PolicyResult>> ComparePolicies(std::span<const Workload> workloads,
                                                          const ConfigPtr& config,
                                                          const ComparisonOptions& options);

// A row for each job, with the columns that Batsim writes and evalys reads. `simulation` must come
// from `workload`.
std::string FormatJobsCsv(const Workload& workload, const Simulation& simulation);
// The jobs that ran, with their simulated waits. ReadTrace reads it back.
std::string FormatSwf(const Workload& workload, const Simulation& simulation);

}  // namespace hpcsched
