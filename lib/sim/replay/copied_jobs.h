// What the ways of scheduling a copy of a cluster share.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include "sim/metrics/cpu_numbers.h"
#include "sim/replay/cluster_copy.h"

namespace hpcsched::sim {

// With no jobs yet. Nodes that are out of service throughout do not count.
Schedule EmptySchedule(const ClusterCopy& copy, const SetUp& set_up);

// Whether the run's work was thrown away.
bool IsLost(const Finished& run);

// Who the job is and what it asks for or holds, with all its times at its submission.
ScheduledJob DescribeJob(const Job& job, absl::Time origin);

// The host list without the nodes that `config` lacks.
std::string KnownNodesOf(const std::string& node_list, const Config& config);

// Leaves out the partitions and nodes that `config` lacks. With no partition left, the job goes to
// the default one.
void FitRequestTo(const Config& config, JobRequest& request);

// A simulated core, with the copy's accounts and the outages that had begun by its `begin`.
absl::StatusOr<std::unique_ptr<Controller>> MakeCore(const ClusterCopy& copy, const SetUp& set_up,
                                                     StoredState stored, absl::Time now,
                                                     std::vector<UserId> administrators);

// "never started", and the reason as squeue shows it unless that is empty or "None".
std::string NeverStarted(absl::string_view reason);
// For a core that can do no more. `words` are the reason as squeue shows it.
void ForEachJobLeftWaiting(
    Controller& controller, absl::Time now,
    absl::FunctionRef<void(const Job& job, Reason reason, absl::string_view words)> visit);

// Enters the runs of a simulated core into a schedule.
class RunRecorder {
 public:
  RunRecorder(const ClusterCopy& copy, const SetUp& set_up);

  // `job` is the core's record, and `entry` says who it is.
  void Started(const Job& job, ScheduledJob entry);
  // Returns whether the job had started.
  bool Ended(const Job& job);
  // For `count` jobs that did not start. `entry` says who they are.
  void Waited(ScheduledJob entry, absl::Time until, uint32_t count);
  void Drop(absl::string_view reason, int64_t jobs);
  Schedule Finish(const std::optional<PowerLog>& power) &&;

 private:
  absl::Time origin_;
  CpuNumbers cpu_numbers_;
  Schedule schedule_;
  absl::flat_hash_map<RunId, ScheduledJob> running_;
};

}  // namespace hpcsched::sim
