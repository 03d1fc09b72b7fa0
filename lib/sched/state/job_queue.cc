#include "sched/state/job_queue.h"

#include <algorithm>
#include <iterator>
#include <memory>

#include "sched/state/job_details.h"

namespace hpcsched {

PendingJobs::Iterator PendingJobs::EndOfTier(int priority_tier) const {
  const auto is_ahead = [&](const PendingJob& job) { return job.priority_tier() >= priority_tier; };
  const auto chunk = std::ranges::partition_point(
      chunks_, is_ahead, [](const Chunk& jobs) -> const PendingJob& { return jobs.back(); });
  Iterator end(std::to_address(chunk));
  if (chunk != chunks_.end()) {
    end.offset_ = std::ranges::partition_point(*chunk, is_ahead) - chunk->begin();
  }
  return end;
}

}  // namespace hpcsched

namespace hpcsched::planning {
namespace {

constexpr size_t kMaxQueueBlock = 64;

}  // namespace

JobQueue::Position JobQueue::Locate(const QueueKey& key) const {
  const auto chunk = std::partition_point(
      chunks_.begin(), chunks_.end() - 1,
      [&key](const PendingJobsAccess::Chunk& jobs) { return QueueKey::Of(jobs.back()) < key; });
  const auto job = std::ranges::lower_bound(*chunk, key, {}, QueueKey::Of);
  return {static_cast<size_t>(chunk - chunks_.begin()), static_cast<size_t>(job - chunk->begin())};
}

const PendingJob* JobQueue::Find(const QueueKey& key) const {
  if (size_ == 0) return nullptr;
  const auto [block, offset] = Locate(key);
  const PendingJobsAccess::Chunk& jobs = chunks_[block];
  return offset < jobs.size() && QueueKey::Of(jobs[offset]) == key ? &jobs[offset] : nullptr;
}

void JobQueue::Insert(PendingJob job) {
  Position at;
  if (size_++ == 0) {
    blocks_.emplace_back();
    chunks_.emplace_back();
  } else {
    at = Locate(QueueKey::Of(job));
  }
  std::vector<PendingJob>& jobs = blocks_[at.block].Mutable();
  // Doubling would leave every block of a deep queue half empty.
  if (jobs.size() == kMaxQueueBlock) jobs.reserve(kMaxQueueBlock + 1);
  jobs.insert(jobs.begin() + static_cast<std::ptrdiff_t>(at.offset), std::move(job));
  if (jobs.size() > kMaxQueueBlock) {
    // Most jobs join the end of the queue, which leaves full blocks behind.
    const bool at_end = at.block + 1 == blocks_.size() && at.offset == kMaxQueueBlock;
    const auto cut = jobs.begin() + (at_end ? kMaxQueueBlock : kMaxQueueBlock / 2);
    CopyOnWrite<std::vector<PendingJob>> rest(
        {std::make_move_iterator(cut), std::make_move_iterator(jobs.end())});
    jobs.erase(cut, jobs.end());
    const auto after = static_cast<std::ptrdiff_t>(at.block + 1);
    chunks_.insert(chunks_.begin() + after, *rest);
    blocks_.insert(blocks_.begin() + after, std::move(rest));
  }
  chunks_[at.block] = jobs;
}

PendingJob JobQueue::Remove(const QueueKey& key) {
  const auto [block, offset] = Locate(key);
  std::vector<PendingJob>& jobs = blocks_[block].Mutable();
  PendingJob removed = std::move(jobs[offset]);
  jobs.erase(jobs.begin() + static_cast<std::ptrdiff_t>(offset));
  --size_;
  // Backfill leaves a few jobs in each block, and short blocks are slow to walk.
  const bool absorbs_next =
      block + 1 < blocks_.size() && jobs.size() + chunks_[block + 1].size() <= kMaxQueueBlock / 2;
  if (absorbs_next) jobs.insert(jobs.end(), chunks_[block + 1].begin(), chunks_[block + 1].end());
  chunks_[block] = jobs;
  if (absorbs_next || jobs.empty()) {
    const auto gone = static_cast<std::ptrdiff_t>(absorbs_next ? block + 1 : block);
    blocks_.erase(blocks_.begin() + gone);
    chunks_.erase(chunks_.begin() + gone);
  }
  return removed;
}

void JobQueue::ChangeEach(absl::FunctionRef<void(PendingJob&)> change) {
  for (size_t block = 0; block < blocks_.size(); ++block) {
    std::vector<PendingJob>& jobs = blocks_[block].Mutable();
    for (PendingJob& job : jobs) change(job);
    chunks_[block] = jobs;
  }
}

void JobQueue::SetCount(const QueueKey& key, int64_t count) {
  const auto [block, offset] = Locate(key);
  std::vector<PendingJob>& jobs = blocks_[block].Mutable();
  PendingJobAccess::SetCount(jobs[offset], count);
  chunks_[block] = jobs;
}

}  // namespace hpcsched::planning
