// Every job that the controller remembers, by id. A snapshot shares the chunks and records that do
// not change after it, so taking one costs a pointer for each 256 jobs.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/strings/string_view.h>

#include "model/job.h"

namespace hpcsched {

// Enough of a job to pass over most of a deep queue without reading the records.
struct JobDigest {
  JobId id;
  JobId family;  // Its array or heterogeneous leader, or else itself.
  UserId user;
  uint16_t name_hash = 0;
  uint8_t state = 0;  // A JobState.
  bool present = false;

  static JobDigest Of(const Job& job);
  static uint16_t HashName(absl::string_view name);
};

class JobTable {
 public:
  // Null if there is none. Once that job is changed it may show the old record, which lasts until
  // DropSuperseded.
  const Job* Find(JobId id) const;
  // In the order of their ids.
  void ForEach(absl::FunctionRef<void(const Job&)> visit) const;
  size_t size() const { return size_; }
  // Of a snapshot only: the jobs from `first` on that `wanted` accepts, until `visit` says false.
  void Search(JobId first, absl::FunctionRef<bool(const JobDigest&)> wanted,
              absl::FunctionRef<bool(const Job&)> visit) const;

  Job& Insert(Job job);
  // The job must exist. Copies it first if a snapshot shares it.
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
    std::array<JobDigest, kChunkSize> digests;  // Brought up to date by Snapshot.
    uint32_t used = 0;
    uint64_t generation = 0;
  };
  struct NumberedChunk {
    uint32_t number = 0;
    std::shared_ptr<Chunk> chunk;
  };

  size_t PositionOf(uint32_t number) const;
  Chunk& OwnChunk(size_t position);

  std::vector<NumberedChunk> chunks_;  // By number.
  // Otherwise a reader's thread would decide when a record that Find returned is freed.
  std::vector<std::shared_ptr<Job>> superseded_;
  size_t size_ = 0;
  uint64_t generation_ = 0;
};

}  // namespace hpcsched
