#include "sched/policies/blocked_nodes.h"

#include <algorithm>

namespace hpcsched::planning {

absl::InlinedVector<const Partition*, 2> PartitionsOf(const Config& config, const PendingJob& job) {
  if (job.request().partitions.empty()) return {config.default_partition()};
  absl::InlinedVector<const Partition*, 2> partitions;
  for (const std::string& name : job.request().partitions) {
    if (const Partition* partition = config.FindPartition(name)) partitions.push_back(partition);
  }
  return partitions;
}

void BlockedNodes::AddPartitionsOf(const PendingJob& job) {
  for (const Partition* own : PartitionsOf(config_, job)) {
    for (const Partition& other : config_.partitions()) {
      if (std::ranges::count(blocked_, &other) == 0 && other.nodes.Overlaps(own->nodes)) {
        blocked_.push_back(&other);
      }
    }
  }
}

bool BlockedNodes::IsBehind(const PendingJob& job) const {
  return !blocked_.empty() &&
         std::ranges::all_of(PartitionsOf(config_, job), [this](const Partition* partition) {
           return std::ranges::count(blocked_, partition) > 0;
         });
}

}  // namespace hpcsched::planning
