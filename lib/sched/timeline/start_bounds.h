// What a pass has learnt about when jobs cannot start. A plan only fills up, so none of it goes
// stale, and later searches begin where earlier ones ended.
#pragma once

#include <cstdint>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "sched/state/job_details.h"
#include "sched/ticks.h"

namespace hpcsched::planning {

// No job starts before one of its kind that is no wider and no longer.
class ClassBounds {
 public:
  // -kNever if nothing is known.
  Tick BoundOf(DemandClass job, Tick length) const;
  // `start` must be later than BoundOf.
  void Learn(DemandClass job, Tick length, Tick start);

 private:
  struct Fact {
    int64_t width = 0;
    Tick length = 0;
    Tick start = 0;
  };

  // For each kind the facts that no other implies, by start.
  absl::flat_hash_map<uint64_t, std::vector<Fact>> facts_;
};

}  // namespace hpcsched::planning
