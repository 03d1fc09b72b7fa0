// Waiting jobs in the order of their turn. A copy shares the blocks that do not change.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <absl/functional/function_ref.h>

#include "hpcsched/policy.h"
#include "sched/state/shared_table.h"

namespace hpcsched {

class PendingJobsAccess {
 public:
  using Chunk = PendingJobs::Chunk;

  static PendingJobs Make(std::span<const Chunk> chunks, size_t size) { return {chunks, size}; }
};

}  // namespace hpcsched

namespace hpcsched::planning {

// Lower goes first.
struct QueueKey {
  int64_t negated_tier = 0;
  int64_t negated_priority = 0;
  JobId id;

  static QueueKey Of(const PendingJob& job) {
    return {-int64_t{job.priority_tier()}, -int64_t{job.priority()}, job.id()};
  }
  friend auto operator<=>(const QueueKey&, const QueueKey&) = default;
};

class JobQueue {
 public:
  PendingJobs jobs() const { return PendingJobsAccess::Make(chunks_, size_); }
  // The queue must not be empty.
  const PendingJob& back() const { return chunks_.back().back(); }
  // Null if there is none.
  const PendingJob* Find(const QueueKey& key) const;

  void Insert(PendingJob job);
  // The job must be there.
  PendingJob Remove(const QueueKey& key);
  void SetCount(const QueueKey& key, int64_t count);
  // No job's key may change.
  void ChangeEach(absl::FunctionRef<void(PendingJob&)> change);

 private:
  struct Position {
    size_t block = 0;
    size_t offset = 0;
  };

  // Where `key` is or belongs. The queue must not be empty.
  Position Locate(const QueueKey& key) const;

  std::vector<CopyOnWrite<std::vector<PendingJob>>> blocks_;  // None is empty.
  std::vector<PendingJobsAccess::Chunk> chunks_;              // A view of each block.
  size_t size_ = 0;
};

}  // namespace hpcsched::planning
