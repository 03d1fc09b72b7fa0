// The ways in which the controller finds jobs other than by id. All of it follows from the job
// records: each is added after a change of phase, name or elements, and removed before one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>

#include "core/state/job_table.h"
#include "model/job.h"

namespace hpcsched::core {

// The remembered records of one array.
struct ArrayRecords {
  absl::btree_map<ArrayIndex, JobId> singles;
  absl::btree_set<JobId> sets;
  absl::btree_set<JobId> pending;
  uint32_t active = 0;  // Elements that hold nodes.
  // For `sbatch --wait`, which may outlast the records.
  std::optional<Outcome> worst;
  bool ran = false;

  bool live() const { return active > 0 || !pending.empty(); }
  std::vector<JobId> Members() const;
};

class JobIndex {
 public:
  void Add(const Job& job);
  void Remove(const Job& job);
  // After Remove, for a record that is gone for good.
  void Forget(const Job& job);

  const ArrayRecords* FindArray(JobId array) const;
  // Of its owner's other unfinished jobs of that name, for --dependency=singleton: one that holds
  // nodes, or else the oldest. Null if there is none.
  const Job* FirstNamesake(const Job& job, const JobTable& jobs) const;
  std::optional<JobId> FindCreatedBy(RequestId request) const;

  // The jobs that hold nodes.
  const absl::btree_set<JobId>& active() const { return active_; }
  size_t unfinished() const { return unfinished_; }

 private:
  struct Named {
    size_t hash = 0;  // Of its owner and name.
    bool waits = false;
    JobId id;

    friend auto operator<=>(const Named&, const Named&) = default;
  };

  void AddToArray(const Job& job);
  void RemoveFromArray(const Job& job);

  absl::flat_hash_map<JobId, ArrayRecords> arrays_;
  absl::btree_set<Named> names_;
  absl::flat_hash_map<RequestId, JobId> created_by_;
  absl::btree_set<JobId> active_;
  size_t unfinished_ = 0;
};

// Keeps in `worst` the outcome that speaks for a whole array.
void KeepWorst(std::optional<Outcome>& worst, const Outcome& outcome);

}  // namespace hpcsched::core
