#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <ostream>
#include <span>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "hpcsched/types.h"

namespace hpcsched {

// The elements of a job array, as arithmetic runs: "0-999999:2" is one run. A copy shares its runs
// until one side changes, and copies may be used on different threads. Removing the first element
// takes constant time and copies nothing; any other change is linear in the number of runs.
class IndexSet {
 public:
  // first, first + step, ..., last.
  struct Run {
    uint32_t first = 0;
    uint32_t last = 0;
    uint32_t step = 1;
  };
  // One above the largest index, as in Slurm.
  static constexpr uint32_t kLimit = 4'000'001;

  IndexSet() = default;
  // first to last, both included.
  static IndexSet Range(ArrayIndex first, ArrayIndex last);
  // In any order, with any repeats.
  static IndexSet Of(std::vector<ArrayIndex> indices);
  // The inverse of runs(); they may overlap. InvalidArgument for a run that is backwards, has no
  // step or reaches kLimit.
  static absl::StatusOr<IndexSet> FromRuns(std::span<const Run> runs);
  // "0-9:2,15", with or without brackets round it. The caller takes off a "%4" throttle first.
  static absl::StatusOr<IndexSet> Parse(absl::string_view text);

  bool empty() const { return size_ == 0; }
  size_t size() const { return size_; }
  // The set must not be empty.
  ArrayIndex First() const;
  ArrayIndex Last() const;
  // The smallest element above `index`.
  std::optional<ArrayIndex> After(ArrayIndex index) const;
  bool Contains(ArrayIndex index) const;
  // The distance between neighbours if it is always the same, else 1: SLURM_ARRAY_TASK_STEP.
  uint32_t Step() const;
  // Ascending and disjoint.
  std::vector<Run> runs() const;
  void ForEach(absl::FunctionRef<void(ArrayIndex)> visit) const;

  // Whether the set changed.
  bool Insert(ArrayIndex index);
  bool Remove(ArrayIndex index);

  IndexSet Union(const IndexSet& other) const;
  IndexSet Intersection(const IndexSet& other) const;
  IndexSet Difference(const IndexSet& other) const;

  // As Slurm prints it: "1-99:2" if it is long and evenly spaced, else "0-3,7,9". Past
  // `max_length` characters it ends in "...".
  std::string ToString(std::optional<size_t> max_length = std::nullopt) const;

  friend bool operator==(const IndexSet& a, const IndexSet& b) { return a.Equals(b); }
  friend std::ostream& operator<<(std::ostream& out, const IndexSet& set) {
    return out << set.ToString();
  }

 private:
  class Builder;

  size_t run_count() const { return size_ == 0 ? 0 : runs_->size() - skipped_runs_; }
  Run RunAt(size_t position) const;
  // The position of the first run that ends at or after `value`, or run_count().
  size_t FindRun(uint32_t value) const;
  bool Equals(const IndexSet& other) const;

  // The elements are those of `runs_` from `first_` up, which lies in run `skipped_runs_`.
  std::shared_ptr<const std::vector<Run>> runs_;
  uint32_t skipped_runs_ = 0;
  uint32_t first_ = 0;
  uint32_t size_ = 0;
};

}  // namespace hpcsched
