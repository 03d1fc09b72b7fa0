// The nodes for which a job is waiting, partition by partition.
#pragma once

#include <absl/container/inlined_vector.h>

#include "hpcsched/config.h"
#include "hpcsched/policy.h"

namespace hpcsched::planning {

absl::InlinedVector<const Partition*, 2> PartitionsOf(const Config& config, const PendingJob& job);

// A job is behind a waiting one only if they could use the same nodes.
class BlockedNodes {
 public:
  explicit BlockedNodes(const Config& config) : config_(config) {}

  void AddPartitionsOf(const PendingJob& job);
  bool IsBehind(const PendingJob& job) const;
  bool BlocksEveryPartition() const { return blocked_.size() == config_.partitions().size(); }

 private:
  const Config& config_;
  absl::InlinedVector<const Partition*, 4> blocked_;
};

}  // namespace hpcsched::planning
