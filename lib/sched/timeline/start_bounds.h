// What a pass has learnt about when jobs cannot start. A plan only fills up, so none of it goes
// stale, and later searches begin where earlier ones ended.
#pragma once

#include <cstdint>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include "sched/state/job_details.h"
#include "sched/ticks.h"

namespace hpcsched::planning {

// No job starts before one of its kind that is no wider, no longer and needs no more memory.
class ClassBounds {
 public:
  // With `one_start`, all that it learns is the same start, and few facts imply all others.
  explicit ClassBounds(bool one_start = false) : one_start_(one_start) {}

  // -kNever if nothing is known.
  Tick BoundOf(DemandClass job, Tick length) const;
  // `start` must be later than BoundOf.
  void Learn(DemandClass job, Tick length, Tick start);

 private:
  struct Fact {
    int64_t width = 0;
    int64_t memory = 0;
    Tick length = 0;
    Tick start = 0;

    bool IsAboutLessThan(const Fact& other) const {
      return width <= other.width && memory <= other.memory && length <= other.length;
    }
  };
  // Those that no other implies, by start.
  using Facts = absl::InlinedVector<Fact, 8>;
  // A kind, and the number of bits in the memory. More in one list would take long to search.
  using Key = std::pair<uint64_t, int>;

  Key KeyOf(DemandClass job) const;

  bool one_start_;
  // Most passes are short, and meet only one.
  Key first_key_;
  Facts first_;
  absl::flat_hash_map<Key, Facts> others_;
};

}  // namespace hpcsched::planning
