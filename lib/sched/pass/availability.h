// Whether a job waits for nodes that no other job's end will bring back.
#pragma once

#include <cstdint>
#include <tuple>

#include <absl/container/flat_hash_map.h>

#include "sched/pass/draft.h"

namespace hpcsched::planning {

class Availability {
 public:
  Availability(const SchedView& view, Draft& draft) : view_(view), draft_(draft) {}

  // It would not fit even if all nodes that are up, and in its reservation, were idle.
  bool LacksUsableNodes(const JobDetails& job) { return Lacks(job, /*mind_reservations=*/false); }
  // The same without the nodes that others' reservations take before it could end.
  bool LacksUnreservedNodes(const JobDetails& job) {
    return Lacks(job, /*mind_reservations=*/true);
  }

 private:
  // The timeline, the reservations that are in the way, and the demand's class.
  using Key = std::tuple<const Timeline*, uint64_t, uint64_t, int64_t, int64_t>;

  bool Lacks(const JobDetails& job, bool mind_reservations);
  bool Suffice(const Timeline& timeline, const Way& way, bool mind_reservations);

  const SchedView& view_;
  Draft& draft_;
  std::optional<bool> all_usable_;
  absl::flat_hash_map<Key, bool> known_;
};

}  // namespace hpcsched::planning
