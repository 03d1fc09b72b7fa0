#include "core/job_table.h"

#include <algorithm>
#include <utility>

#include "base/check.h"

namespace hpcsched {

size_t JobTable::PositionOf(uint32_t number) const {
  // Most look-ups are for the newest jobs.
  if (!chunks_.empty() && chunks_.back().number == number) return chunks_.size() - 1;
  return std::ranges::lower_bound(chunks_, number, {}, &NumberedChunk::number) - chunks_.begin();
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

Job& JobTable::Insert(Job job) {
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
  HPCSCHED_CHECK(Find(id) != nullptr, "job ", id.value());
  Slot& slot = OwnChunk(PositionOf(id.value() / kChunkSize)).slots[id.value() % kChunkSize];
  if (slot.generation != generation_) slot = {std::make_shared<Job>(*slot.job), generation_};
  return *slot.job;
}

void JobTable::Erase(JobId id) {
  HPCSCHED_CHECK(Find(id) != nullptr, "job ", id.value());
  const size_t position = PositionOf(id.value() / kChunkSize);
  Chunk& chunk = OwnChunk(position);
  chunk.slots[id.value() % kChunkSize] = {};
  --size_;
  // The newest chunk stays, since the next job would only make it again.
  if (--chunk.used == 0 && (position + 1 < chunks_.size() || id.next().value() % kChunkSize == 0)) {
    chunks_.erase(chunks_.begin() + static_cast<ptrdiff_t>(position));
  }
}

JobTable JobTable::Snapshot() {
  ++generation_;
  return *this;
}

}  // namespace hpcsched
