// Waiting jobs in the order of their turn. A copy shares the blocks that do not change.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <absl/functional/function_ref.h>

#include "hpcsched/policy.h"
#include "sched/state/queue_index.h"
#include "sched/state/shared_table.h"

namespace hpcsched {

class PendingJobsAccess {
 public:
  using Chunk = PendingJobs::Chunk;

  static PendingJobs Make(std::span<const Chunk> chunks, size_t size) { return {chunks, size}; }
};

}  // namespace hpcsched

namespace hpcsched::planning {

class JobQueue {
 public:
  // Valid until the queue changes. The default one is the beginning.
  struct Position {
    size_t block = 0;
    size_t offset = 0;

    friend auto operator<=>(const Position&, const Position&) = default;
  };

  PendingJobs jobs() const { return PendingJobsAccess::Make(chunks_, size_); }
  // The queue must not be empty.
  const PendingJob& back() const { return chunks_.back().back(); }
  // Null if there is none.
  const PendingJob* Find(const QueueKey& key) const;
  // The same for the key of `job`. It is quick if that is the queue's own entry, and at or just
  // after `near`, which it then moves there.
  const PendingJob* Find(const PendingJob& job, Position& near) const;

  Position end() const { return {.block = chunks_.size()}; }
  const PendingJob& At(Position at) const { return chunks_[at.block][at.offset]; }
  Position After(Position at) const {
    return ++at.offset < chunks_[at.block].size() ? at : Position{.block = at.block + 1};
  }
  // The first from `from` on for which `is_wanted` holds, or else `until`. It may pass over the
  // jobs for which a LeastJob stands that does not `may_matter`.
  Position Search(Position from, Position until,
                  absl::FunctionRef<bool(const LeastJob&)> may_matter,
                  absl::FunctionRef<bool(Position)> is_wanted) const;
  // Lets Search pass over jobs, until the next change. One call takes on a bounded number.
  void Index();
  // Null unless there is one that knows of every change.
  const QueueIndex* index() const {
    return stale_keys_.empty() && index_->size() > 0 ? &*index_ : nullptr;
  }
  // The first job that is not in an earlier stretch of the index.
  Position StartOfStretch(size_t stretch) const;

  void Insert(PendingJob job);
  // The job must be there.
  PendingJob Remove(const QueueKey& key);
  void SetCount(const QueueKey& key, int64_t count);
  // No job's key may change.
  void ChangeEach(absl::FunctionRef<void(PendingJob&)> change);

 private:
  // Where `key` is or belongs. The queue must not be empty.
  Position Locate(const QueueKey& key) const;
  void NoteChange(const QueueKey& key);
  void DropIndex();

  std::vector<CopyOnWrite<std::vector<PendingJob>>> blocks_;  // None is empty.
  std::vector<PendingJobsAccess::Chunk> chunks_;              // A view of each block.
  size_t size_ = 0;
  CopyOnWrite<QueueIndex> index_;
  std::vector<QueueKey> stale_keys_;  // Have come or gone within the index, unknown to it.
};

}  // namespace hpcsched::planning
