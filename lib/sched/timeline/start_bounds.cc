#include "sched/timeline/start_bounds.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <ranges>

namespace hpcsched::planning {

ClassBounds::Key ClassBounds::KeyOf(DemandClass job) const {
  if (one_start_) return {job.kind, 0};
  return {job.kind, static_cast<int>(std::bit_width(static_cast<uint64_t>(job.memory)))};
}

Tick ClassBounds::BoundOf(DemandClass job, Tick length) const {
  const Facts* facts = &first_;
  if (const Key key = KeyOf(job); !first_.empty() && key != first_key_) {
    const auto found = others_.find(key);
    if (found == others_.end()) return -kNever;
    facts = &found->second;
  }
  const Fact asked{job.width, job.memory, length};
  for (const Fact& fact : std::views::reverse(*facts)) {
    if (fact.IsAboutLessThan(asked)) return fact.start;
  }
  return -kNever;
}

void ClassBounds::Learn(DemandClass job, Tick length, Tick start) {
  const Key key = KeyOf(job);
  if (first_.empty()) first_key_ = key;
  Facts& facts = key == first_key_ ? first_ : others_[key];
  const Fact learnt{job.width, job.memory, length, start};
  auto* const later = std::ranges::upper_bound(facts, start, {}, &Fact::start);
  // The fact that gave the bound has already replaced the earlier ones that this one implies.
  const auto bound = std::find_if(std::make_reverse_iterator(later), facts.rend(),
                                  [&](const Fact& fact) { return fact.IsAboutLessThan(learnt); });
  auto* const kept_end =
      std::remove_if(bound == facts.rend() ? facts.begin() : std::prev(bound.base()), later,
                     [&](const Fact& fact) { return learnt.IsAboutLessThan(fact); });
  if (kept_end == later) {
    facts.insert(later, learnt);
  } else {
    *kept_end = learnt;
    facts.erase(kept_end + 1, later);
  }
}

}  // namespace hpcsched::planning
