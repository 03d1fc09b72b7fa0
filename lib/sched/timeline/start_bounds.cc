#include "sched/timeline/start_bounds.h"

#include <algorithm>
#include <iterator>
#include <ranges>

namespace hpcsched::planning {

Tick ClassBounds::BoundOf(DemandClass job, Tick length) const {
  const auto found = facts_.find(job.kind);
  if (found == facts_.end()) return -kNever;
  for (const Fact& fact : std::views::reverse(found->second)) {
    if (fact.width <= job.width && fact.length <= length) return fact.start;
  }
  return -kNever;
}

void ClassBounds::Learn(DemandClass job, Tick length, Tick start) {
  std::vector<Fact>& facts = facts_[job.kind];
  const auto later = std::ranges::upper_bound(facts, start, {}, &Fact::start);
  // The fact that gave the bound has already replaced the earlier ones that this one implies.
  const auto bound = std::find_if(
      std::make_reverse_iterator(later), facts.rend(),
      [&](const Fact& fact) { return fact.width <= job.width && fact.length <= length; });
  const auto kept_end = std::remove_if(
      bound == facts.rend() ? facts.begin() : std::prev(bound.base()), later,
      [&](const Fact& fact) { return fact.width >= job.width && fact.length >= length; });
  facts.insert(facts.erase(kept_end, later), {job.width, length, start});
}

}  // namespace hpcsched::planning
