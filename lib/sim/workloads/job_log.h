// Collects the jobs that a reader finds in a log, and drops those that cannot be simulated.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/status/status.h>
#include <absl/strings/string_view.h>

#include "hpcsched/workload.h"

namespace hpcsched::sim {

class JobLog {
 public:
  // Makes room for so many at once.
  void Expect(size_t jobs);
  // A time limit of zero or less means none. With `start`, the job counts for the peak use.
  // InvalidArgument, without a place, past kMaxWorkloadJobs.
  absl::Status Add(WorkloadJob job, std::optional<absl::Duration> start = std::nullopt);
  void Drop(absl::string_view reason) { ++workload_.dropped[std::string(reason)]; }
  void Note(std::string note) { workload_.notes.push_back(std::move(note)); }
  UserId UserNamed(absl::string_view name);
  size_t size() const { return workload_.jobs.size(); }

  // The first submission becomes time zero.
  void BeginAtFirstJob();
  // If jobs had starts, the machine is a pool as large as the most that they ever used at once.
  Workload Finish() &&;

 private:
  struct UseChange {
    absl::Duration time;
    int64_t cpus = 0;
    int64_t gpus = 0;
  };

  Workload workload_;
  absl::flat_hash_map<std::string, UserId> users_;
  std::vector<UseChange> use_;
};

// What Workload::notes says of the jobs whose limits are assumed. Nothing if there is none.
std::optional<std::string> NoteOfAssumedLimits(const Workload& workload);

}  // namespace hpcsched::sim
