#include "sched/state/job_queue.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <memory>
#include <utility>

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
// A shorter queue is walked as quickly.
constexpr size_t kLeastIndexedJobs = 128;
// So many jobs at most are indexed in one go, which is on the core's thread.
constexpr size_t kMostJobsToIndex = 1 << 16;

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

const PendingJob* JobQueue::Find(const PendingJob& job, Position& near) const {
  for (size_t block = near.block; block < std::min(near.block + 2, chunks_.size()); ++block) {
    const PendingJobsAccess::Chunk& jobs = chunks_[block];
    if (std::less()(&job, jobs.data()) || std::less()(&jobs.back(), &job)) continue;
    near = {.block = block};
    return &job;
  }
  if (size_ == 0) return nullptr;
  const QueueKey key = QueueKey::Of(job);
  near = Locate(key);
  return near.offset < chunks_[near.block].size() && QueueKey::Of(At(near)) == key ? &At(near)
                                                                                   : nullptr;
}

JobQueue::Position JobQueue::StartOfStretch(size_t stretch) const {
  if (stretch == 0) return {};
  const QueueKey& before = index_->LastKeyOf(stretch - 1);
  const Position at = Locate(before);
  if (at.offset == chunks_[at.block].size()) return end();
  return QueueKey::Of(At(at)) == before ? After(at) : at;
}

JobQueue::Position JobQueue::Search(Position from, Position until,
                                    absl::FunctionRef<bool(const LeastJob&)> may_matter,
                                    absl::FunctionRef<bool(Position)> is_wanted) const {
  const auto walk_to = [&](Position stop) {
    while (from < stop && !is_wanted(from)) from = After(from);
    return from < stop;
  };
  const size_t stretches = stale_keys_.empty() ? index_->size() : 0;
  if (stretches > 0 && from < until) {
    const auto stretch_at = [&](Position at) { return index_->StretchOf(QueueKey::Of(At(at))); };
    const size_t last = until == end() ? stretches : std::min(stretch_at(until) + 1, stretches);
    // A search that goes on where one ended would be told what that one was.
    bool goes_on = from != Position();
    for (size_t stretch = stretch_at(from); stretch < last; ++stretch) {
      if (!std::exchange(goes_on, false)) {
        stretch = index_->Next(stretch, last, may_matter);
        from = StartOfStretch(stretch);
      }
      if (stretch < last && walk_to(std::min(StartOfStretch(stretch + 1), until))) return from;
    }
  }
  return walk_to(until) ? from : until;
}

void JobQueue::NoteChange(const QueueKey& key) {
  if (index_->size() == 0 || key > index_->LastKeyOf(index_->size() - 1)) return;
  stale_keys_.push_back(key);
  // Making it anew then costs no more.
  if (stale_keys_.size() > kMostJobsToIndex / QueueIndex::kStretch) DropIndex();
}

void JobQueue::DropIndex() {
  if (index_->size() > 0) index_ = CopyOnWrite<QueueIndex>();
  stale_keys_.clear();
}

void JobQueue::Index() {
  constexpr size_t kStretch = QueueIndex::kStretch;
  // Stretches that have run empty stay, until most are.
  if (size_ < index_->size() * kStretch / 4 || size_ < kLeastIndexedJobs / 2) DropIndex();
  if (index_->size() == 0 && size_ < kLeastIndexedJobs) return;

  std::vector<const PendingJob*> jobs;
  const auto list = [&](Position at, Position until, size_t most) {
    jobs.clear();
    jobs.reserve(2 * kStretch);
    for (; at < until && jobs.size() < most; at = After(at)) jobs.push_back(&At(at));
  };
  bool changed = !stale_keys_.empty();
  std::ranges::sort(stale_keys_);
  while (!stale_keys_.empty()) {
    const size_t stretch = index_->StretchOf(stale_keys_.back());
    while (!stale_keys_.empty() && index_->StretchOf(stale_keys_.back()) == stretch)
      stale_keys_.pop_back();
    list(StartOfStretch(stretch), StartOfStretch(stretch + 1), size_);
    index_.Mutable().Replace(stretch, jobs);
  }
  // The newest jobs stay outside. Many of them start soon, and then never touch the index.
  list(StartOfStretch(index_->size()), end(), kMostJobsToIndex);
  for (QueueIndex::Jobs rest = jobs; rest.size() > kStretch * 3 / 2;
       rest = rest.subspan(kStretch)) {
    index_.Mutable().Append(rest.first(kStretch));
    changed = true;
  }
  if (changed) index_.Mutable().Summarize();
}

void JobQueue::Insert(PendingJob job) {
  NoteChange(QueueKey::Of(job));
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
  NoteChange(key);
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
  DropIndex();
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
