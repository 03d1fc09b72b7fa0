#include "core/state/job_table.h"

#include <algorithm>
#include <utility>

#include "base/check.h"

namespace hpcsched {

namespace {

constexpr size_t kPrefetchDistance = 6;

template <typename... Parts>
void PrefetchParts(const Parts&... parts) {
  (__builtin_prefetch(&parts), ...);
}

// A listing of a deep queue would otherwise spend most of its time waiting for memory. Each stage
// fetches what a listing reads through the pointers that the stage before has fetched.
bool VisitWithPrefetch(const std::vector<const Job*>& jobs,
                       absl::FunctionRef<bool(const Job&)> visit) {
  for (size_t step = 0; step < jobs.size() + (3 * kPrefetchDistance); ++step) {
    const auto at_stage = [&](size_t stage) {
      const size_t position = step - (stage * kPrefetchDistance);  // Wraps round before the first.
      return position < jobs.size() ? jobs[position] : nullptr;
    };
    if (const Job* job = at_stage(0)) {
      // A variant keeps its index at its end.
      const char& last_byte = reinterpret_cast<const char*>(job)[sizeof(Job) - 1];
      PrefetchParts(job->id, job->request, job->het, job->demand, job->priority, job->phase,
                    last_byte);
    }
    if (const Job* job = at_stage(1)) {
      const JobRequest& request = job->request.bare();
      job->request.PrefetchName();
      PrefetchParts(request.resources.tasks, request.resources.min_cpus_per_node,
                    request.resources.overcommit, request.partitions);
    }
    if (const Job* job = at_stage(2)) __builtin_prefetch(job->request.bare().partitions.data());
    if (const Job* job = at_stage(3); job != nullptr && !visit(*job)) return false;
  }
  return true;
}

}  // namespace

inline size_t JobTable::PositionOf(uint32_t number) const {
  if (chunks_.empty()) return 0;
  // Most look-ups are for the newest jobs or for a deep queue, and neither has gaps.
  const auto is_at = [&](size_t at) { return at < chunks_.size() && chunks_[at].number == number; };
  if (const size_t at = chunks_.size() - 1 - (chunks_.back().number - number); is_at(at)) return at;
  if (const size_t at = number - chunks_.front().number; is_at(at)) return at;
  return std::ranges::lower_bound(chunks_, number, {}, &NumberedChunk::number) - chunks_.begin();
}

size_t JobTable::PositionOf(JobId id) const {
  const uint32_t number = id.value() / kChunkSize;
  const size_t position = PositionOf(number);
  HPCSCHED_CHECK(position < chunks_.size() && chunks_[position].number == number &&
                     chunks_[position].chunk->slots[id.value() % kChunkSize].job,
                 "job ", id.value());
  return position;
}

JobTable::Chunk& JobTable::OwnChunk(size_t position) {
  std::shared_ptr<Chunk>& chunk = chunks_[position].chunk;
  if (chunk->generation != generation_) {
    chunk = std::make_shared<Chunk>(*chunk);
    chunk->generation = generation_;
  }
  return *chunk;
}

const Job* JobTable::Find(JobId id) const {
  const uint32_t number = id.value() / kChunkSize;
  const size_t position = PositionOf(number);
  if (position == chunks_.size() || chunks_[position].number != number) return nullptr;
  return chunks_[position].chunk->slots[id.value() % kChunkSize].job.get();
}

void JobTable::ForEach(absl::FunctionRef<void(const Job&)> visit) const {
  for (const NumberedChunk& entry : chunks_) {
    for (const Slot& slot : entry.chunk->slots) {
      if (slot.job) visit(*slot.job);
    }
  }
}

void JobTable::Search(JobId first, const JobPattern& pattern,
                      absl::FunctionRef<bool(const Job&)> visit) const {
  std::vector<const Job*> matches;
  for (size_t at = PositionOf(first.value() / kChunkSize); at < chunks_.size(); ++at) {
    const Chunk& chunk = *chunks_[at].chunk;
    if (!pattern.MightMatchSome(chunk.filter)) continue;
    const uint32_t first_here = chunks_[at].number * kChunkSize;
    matches.clear();
    for (size_t slot = std::max(first.value(), first_here) - first_here; slot < kChunkSize;
         ++slot) {
      if (pattern.MightMatch(chunk.digests[slot]) && chunk.slots[slot].job) {
        matches.push_back(chunk.slots[slot].job.get());
      }
    }
    if (!VisitWithPrefetch(matches, visit)) return;
  }
}

std::shared_ptr<const Job> JobTable::Share(JobId id) const {
  return chunks_[PositionOf(id)].chunk->slots[id.value() % kChunkSize].job;
}

Job& JobTable::Insert(Job&& job) {
  const uint32_t number = job.id.value() / kChunkSize;
  const size_t position = PositionOf(number);
  if (position == chunks_.size() || chunks_[position].number != number) {
    auto fresh = std::make_shared<Chunk>();
    fresh->generation = generation_;
    chunks_.insert(chunks_.begin() + static_cast<ptrdiff_t>(position), {number, std::move(fresh)});
  }
  Chunk& chunk = OwnChunk(position);
  Slot& slot = chunk.slots[job.id.value() % kChunkSize];
  HPCSCHED_CHECK(!slot.job, "job ", job.id.value(), " exists");
  slot = {std::make_shared<Job>(std::move(job)), generation_};
  ++chunk.used;
  ++size_;
  return *slot.job;
}

Job& JobTable::Change(JobId id) {
  Slot& slot = OwnChunk(PositionOf(id)).slots[id.value() % kChunkSize];
  if (slot.generation != generation_ || slot.job.use_count() > 1) {
    const Job& old = *superseded_.emplace_back(std::move(slot.job));
    slot = {std::make_shared<Job>(old), generation_};
  }
  return *slot.job;
}

void JobTable::Erase(JobId id) {
  const size_t position = PositionOf(id);
  Chunk& chunk = OwnChunk(position);
  chunk.slots[id.value() % kChunkSize] = {};

  --size_;
  // The newest chunk stays, since the next job would only make it again.
  if (--chunk.used == 0 && (position + 1 < chunks_.size() || id.next().value() % kChunkSize == 0)) {
    chunks_.erase(chunks_.begin() + static_cast<ptrdiff_t>(position));
  }
}

JobTable JobTable::Snapshot() {
  for (const NumberedChunk& entry : chunks_) {
    Chunk& chunk = *entry.chunk;
    if (chunk.generation != generation_) continue;
    chunk.filter = {};
    for (size_t at = 0; at < kChunkSize; ++at) {
      const Slot& slot = chunk.slots[at];
      if (!slot.job) continue;
      if (slot.generation == generation_) chunk.digests[at] = DigestOf(*slot.job);
      chunk.filter.Add(chunk.digests[at]);
    }
  }
  ++generation_;
  DropSuperseded();
  return *this;
}

}  // namespace hpcsched
