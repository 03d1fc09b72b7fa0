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
#include "hpcsched/workload.h"

namespace hpcsched {

// Of the jobs after the warm-up. One that the policy never starts counts as if it ran alone after
// all others, so that leaving jobs out cannot improve a figure.
struct Metrics {
  int64_t jobs = 0;  // That ran.
  // The time from the submission to the last start, without earlier runs.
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

  // Percentiles, by nearest rank.
  absl::Duration wait_p50{};
  absl::Duration wait_p95{};
  absl::Duration wait_p99{};
  double slowdown_p50 = 0;
  double slowdown_p95 = 0;
  double slowdown_p99 = 0;
  // Jain's index of the users' mean bounded slowdowns: 1 if they are equal, 1/n at the worst.
  double fairness = 0;
  // The share of the machine's GPU time that was free on nodes which had a job.
  double gpu_fragmentation = 0;
  // As utilisation, for what preemption and node failures threw away. It is no part of that.
  double lost_work = 0;
  // Counts, which a mean over seeds makes fractional.
  double unfinished = 0;    // Jobs that were never started, or were interrupted for good.
  double cut_at_limit = 0;  // Jobs that needed more than their time limit.
  double interruptions = 0;
  // With power saving: how long nodes were powered down, summed over the nodes; that as a share of
  // all nodes' time; and how often a node was powered up.
  double node_hours_saved = 0;
  double powered_down_share = 0;
  double power_ups = 0;
};

// A user's jobs, or those of some sizes. The figures of the machine are the group's shares of it.
struct GroupMetrics {
  std::string name;
  Metrics metrics;
  std::optional<Metrics> margin;  // As in PolicyResult.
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
  // What it asked for at the size that it got.
  int cpus = 0;
  int gpus = 0;
  int nodes = 0;
  int interruptions = 0;        // By preemption or a node's failure, up to and including this run.
  absl::Duration ran_before{};  // In earlier runs.
  absl::Duration lost{};        // Of this run, since it was interrupted.
};

struct Simulation {
  int64_t cpus = 0;  // Of the whole machine.
  Metrics metrics;
  std::vector<SimulatedJob> jobs;  // In the order of the queue.
  DroppedJobs dropped;             // The workload's own, and those that this machine cannot run.
  std::vector<SimulatedJob> earlier_runs{};  // Those that ended in a requeue.
  absl::Duration counted_from{};             // The end of the warm-up.
  std::vector<GroupMetrics> by_user{};
  std::vector<GroupMetrics> by_size{};  // "1", "2-4", "5-16" CPUs and so on.
};

// The first jobs run, but are not counted. The longest of the three applies.
struct WarmUp {
  absl::Duration time;  // From the first submission.
  int64_t jobs = 0;
  double share = 0;  // Of the jobs.
};

struct SimulationOptions {
  // Null for the ones that the configuration names.
  std::shared_ptr<SchedulingPolicy> policy;
  std::shared_ptr<const SelectPlugin> select;
  bool keep_cpu_ranges = false;
  // Called now and then, with how many more jobs are over since the last call.
  std::function<void(int64_t jobs)> on_progress;
  WarmUp warm_up{};
  // A job saves its work this often, at no cost, and goes on from there. Unset: it begins anew.
  std::optional<absl::Duration> checkpoint_interval{};
  // How long a node that the configuration has powered down takes to come up. It must not be longer
  // than the node's ResumeTimeout, which is also the default.
  std::optional<absl::Duration> boot_time{};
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
  // As in SimulationOptions.
  WarmUp warm_up{};
  std::optional<absl::Duration> checkpoint_interval{};
  std::optional<absl::Duration> boot_time{};
};

struct PolicyResult {
  std::string policy;
  std::vector<Simulation> runs;  // One for each workload.
  Metrics mean;
  // Half the width of each mean's 95% confidence interval, by Student's t. Unset for one workload.
  std::optional<Metrics> margin;
  // In a study that varies them.
  std::optional<double> load{};
  std::string select{};
  // Means over the runs that have the group.
  std::vector<GroupMetrics> by_user{};
  std::vector<GroupMetrics> by_size{};
};

// Runs every policy on every workload, in parallel. The workloads are usually seeds of one model.
absl::StatusOr<std::vector<PolicyResult>> ComparePolicies(std::span<const Workload> workloads,
                                                          const ConfigPtr& config,
                                                          const ComparisonOptions& options);

struct Study {
  // Called for each run, on several threads at once. The same arguments must give the same jobs.
  std::function<absl::StatusOr<std::shared_ptr<const Workload>>(std::optional<double> load,
                                                                uint64_t seed)>
      make_workload;
  std::vector<double> loads;  // If there is none, make_workload gets none.
  std::vector<uint64_t> seeds = {1};
  std::vector<NamedSelectPlugin> select_plugins;  // If there is none, ComparisonOptions::select.
  // As ComparisonOptions::keep_jobs, but only for the first seed at the last load.
  bool keep_sample = false;
};

// A result for each load, in it for each plugin, and in that for each policy; a run for each seed.
absl::StatusOr<std::vector<PolicyResult>> RunStudy(const Study& study, const ConfigPtr& config,
                                                   const ComparisonOptions& options);

// A row for each job, with the columns that Batsim writes and evalys reads. `simulation` must come
// from `workload`.
std::string FormatJobsCsv(const Workload& workload, const Simulation& simulation);
// The jobs that ran, with their simulated waits. ReadTrace reads it back.
std::string FormatSwf(const Workload& workload, const Simulation& simulation);
// What the workload has and SWF cannot hold, such as "GPUs". FormatSwf names them in a comment.
std::vector<std::string> LeftOutOfSwf(const Workload& workload);

}  // namespace hpcsched
