#include "core/job_table.h"

#include <algorithm>
#include <utility>

#include <absl/hash/hash.h>

#include "base/check.h"

namespace hpcsched {

JobDigest JobDigest::Of(const Job& job) {
  JobId family = job.id;
  if (job.array) family = job.array->array;
  if (job.het) family = job.het->leader;
  return {.id = job.id,
          .family = family,
          .user = job.owner ? job.owner->user : UserId(),
          .name_hash = job.request ? HashName(job.request->name) : uint16_t{0},
          .state = static_cast<uint8_t>(StateOf(job)),
          .present = true};
}

uint16_t JobDigest::HashName(absl::string_view name) {
  return static_cast<uint16_t>(absl::Hash<absl::string_view>()(name));
}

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

void JobTable::Search(JobId first, absl::FunctionRef<bool(const JobDigest&)> wanted,
                      absl::FunctionRef<bool(const Job&)> visit) const {
  for (size_t at = PositionOf(first.value() / kChunkSize); at < chunks_.size(); ++at) {
    const Chunk& chunk = *chunks_[at].chunk;
    for (size_t slot = 0; slot < kChunkSize; ++slot) {
      const JobDigest& digest = chunk.digests[slot];
      if (!digest.present || digest.id < first || !wanted(digest)) continue;
      if (!visit(*chunk.slots[slot].job)) return;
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
  if (slot.generation != generation_) {
    const Job& old = *superseded_.emplace_back(std::move(slot.job));
    slot = {std::make_shared<Job>(old), generation_};
  }
  return *slot.job;
}

void JobTable::Erase(JobId id) {
  HPCSCHED_CHECK(Find(id) != nullptr, "job ", id.value());
  const size_t position = PositionOf(id.value() / kChunkSize);
  Chunk& chunk = OwnChunk(position);
  chunk.slots[id.value() % kChunkSize] = {};
  chunk.digests[id.value() % kChunkSize] = {};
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
    for (size_t at = 0; at < kChunkSize; ++at) {
      const Slot& slot = chunk.slots[at];
      if (slot.job && slot.generation == generation_) chunk.digests[at] = JobDigest::Of(*slot.job);
    }
  }
  ++generation_;
  DropSuperseded();
  return *this;
}

}  // namespace hpcsched
