// Turns a workload's jobs into what their users would have sent the controller.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include "hpcsched/simulate.h"
#include "model/ids.h"
#include "sim/workloads/machine.h"

namespace hpcsched::sim {

inline constexpr absl::string_view kNeverStarted = "never started";

// The words under which a job that the core refused is counted.
absl::string_view ReasonOfRefusal(const absl::Status& refusal);

// How many times its stated run time the job takes on `nodes`.
double SlowdownOn(const WorkloadJob& job, int nodes);

class RequestMaker {
 public:
  // `config` must outlive it.
  explicit RequestMaker(const Config& config);

  Capacity capacity() const { return capacity_; }
  // The error's message is the reason for dropping the job.
  absl::Status FillIn(const WorkloadJob& job, JobRequest& request) const;
  // A trace knows nothing of groups, so every user is in all that some partition allows.
  const std::shared_ptr<const Identity>& IdentityOf(UserId user);

 private:
  void FillInResources(const WorkloadJob& job, Resources& resources) const;
  absl::StatusOr<const Partition*> PartitionOf(const WorkloadJob& job) const;

  const Config* config_;
  Capacity capacity_;
  std::vector<std::pair<const Partition*, Capacity>> open_partitions_;  // The default one first.
  absl::flat_hash_map<UserId, std::shared_ptr<const Identity>> identities_;
};

}  // namespace hpcsched::sim
