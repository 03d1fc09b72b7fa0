// Every job that the controller remembers, by id. A snapshot shares the chunks and records that do
// not change after it, so taking one costs a pointer for each 256 jobs.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include <absl/functional/function_ref.h>

#include "core/state/job_digest.h"
#include "model/job.h"

namespace hpcsched {

class JobTable {
 public:
  // Null if there is none. Once that job is changed it may show the old record, which lasts until
  // DropSuperseded.
  const Job* Find(JobId id) const;
  // In the order of their ids.
  void ForEach(absl::FunctionRef<void(const Job&)> visit) const;
  size_t size() const { return size_; }
  // Of a snapshot only: the jobs from `first` on that may match, until `visit` says false.
  void Search(JobId first, const JobPattern& pattern,
              absl::FunctionRef<bool(const Job&)> visit) const;

  // The job must exist. The next Change leaves this record alone, if it is still held.
  std::shared_ptr<const Job> Share(JobId id) const;

  Job& Insert(Job&& job);
  // The job must exist. Copies it first if it is shared.
  Job& Change(JobId id);
  void Erase(JobId id);
  void DropSuperseded() { superseded_.clear(); }

  // A table that later changes do not touch, and that any thread may read.
  JobTable Snapshot();

 private:
  static constexpr uint32_t kChunkSize = 256;

  // Whatever was made in an earlier generation may be shared, and is never written to.
  struct Slot {
    std::shared_ptr<Job> job;
    uint64_t generation = 0;
  };
  struct Chunk {
    std::array<Slot, kChunkSize> slots;
    // Brought up to date by Snapshot.
    std::array<JobDigest, kChunkSize> digests{};
    DigestFilter filter;
    uint32_t used = 0;
    uint64_t generation = 0;
  };
  struct NumberedChunk {
    uint32_t number = 0;
    std::shared_ptr<Chunk> chunk;
  };

  size_t PositionOf(uint32_t number) const;
  // The job must exist.
  size_t PositionOf(JobId id) const;
  Chunk& OwnChunk(size_t position);

  std::vector<NumberedChunk> chunks_;  // By number.
  // Otherwise a reader's thread would decide when a record that Find returned is freed.
  std::vector<std::shared_ptr<Job>> superseded_;
  size_t size_ = 0;
  uint64_t generation_ = 0;
};

}  // namespace hpcsched
