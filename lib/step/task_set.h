#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/status/status.h>

#include "launch/tree/poller.h"
#include "model/step.h"
#include "os/fd.h"
#include "protocol/launch.h"
#include "step/memory_meter.h"
#include "step/node_link.h"
#include "step/task_process.h"

namespace hpcsched::step {

// The tasks of one step on one node, from their start to the end of their epilogs. It reaps every
// child of the process.
class TaskSet {
 public:
  // `node` must outlive this.
  explicit TaskSet(NodeLink& node) : node_(node), memory_(node) {}

  absl::Status Start(const TaskSpec& spec) { return Start(spec, spec.rank); }
  // For a pool, whose tasks on a node share a rank: TakeEnded gives `ticket` in place of that.
  absl::Status Start(const TaskSpec& spec, uint32_t ticket);
  // Under SPANK plugins, tasks wait for this before they execute. If it fails, kill them.
  absl::Status Release();
  // With its process group.
  void Kill(uint32_t ticket) const;

  void Watch(launch::Poller& poller);
  // Waits for the tasks, which must have been killed, but not for long. Starts no more epilogs.
  void ReapKilled();
  // The tasks that have ended since the last call.
  std::vector<TaskEnd> TakeEnded() { return std::exchange(ended_, {}); }
  // What has gone wrong with epilogs since the last call.
  std::vector<std::string> TakeComplaints() { return std::exchange(complaints_, {}); }

  // To the tasks themselves, and not to what they have started.
  void Signal(int signal) const;
  bool empty() const { return running_.empty(); }
  ExitStatus worst() const { return worst_; }
  Usage usage() const;

 private:
  struct Task {
    uint32_t rank = 0;
    TaskEnd end;
    std::string place;
    std::vector<TaskEpilog> epilogs;  // Those that have not ended.
    Environment environment;          // Only for them.
    std::optional<ExitStatus> exit;
    bool epilog_overran = false;
  };

  void Reap();
  void Continue(Task task);
  void KillLateEpilogs();
  void ComplainOfEpilog(const Task& task, int status, absl::string_view cause);
  absl::StatusOr<pid_t> StartEpilog(const Task& task) const;
  void Count(uint32_t rank, pid_t pid, const rusage& used);

  NodeLink& node_;
  os::Fd child_signals_;
  absl::flat_hash_map<pid_t, Task> running_;  // By the task's process or its epilog's.
  absl::flat_hash_map<pid_t, absl::Time> epilog_deadlines_;  // Of those in `running_`.
  std::vector<TaskEnd> ended_;
  std::vector<std::string> complaints_;
  bool killed_ = false;
  ExitStatus worst_;
  Usage usage_;                       // But for memory.
  uint64_t largest_child_bytes_ = 0;  // Orphans and epilogs too.
  MemoryMeter memory_;
};

}  // namespace hpcsched::step
