#include "sched/pass/availability.h"

#include <algorithm>

#include "select/first_fit.h"

namespace hpcsched::planning {
namespace {

selection::RemainingOffers::Taken BeyondOwnParts(const Timeline& timeline) {
  selection::RemainingOffers::Taken beyond;
  if (timeline.inside() == nullptr || timeline.inside()->flexible) return beyond;
  for (const auto& [slot, part] : timeline.inside()->parts) {
    Amounts& rest = beyond[slot] = timeline.inventory().ShapeOf(slot).capacity;
    for (size_t at = 0; at < rest.size(); ++at) rest[at] -= std::min(rest[at], part.most[at]);
  }
  return beyond;
}

void TakeAway(const SetAside& aside, Bitstring& slots, selection::RemainingOffers::Taken& kept) {
  Bitstring whole = aside.slots;
  for (const auto& [slot, part] : aside.parts) {
    whole.Clear(slot);
    Amounts& sum = kept.try_emplace(slot, part.kept.size()).first->second;
    for (size_t at = 0; at < sum.size(); ++at) sum[at] += part.kept[at];
  }
  slots -= whole;
}

}  // namespace

bool Availability::Lacks(const JobDetails& job, bool mind_reservations) {
  if (!all_usable_) all_usable_ = view_.held_resources.usable().All();
  if (*all_usable_ && view_.reservations->empty()) return false;
  return std::ranges::any_of(job.components, [&](const Component& component) {
    return std::ranges::none_of(component.ways, [&](const Way& way) {
      const Timeline* timeline = draft_.TimelineOf(way);
      return timeline != nullptr &&
             Suffice(*timeline, way, mind_reservations && timeline == &draft_.timeline());
    });
  });
}

bool Availability::Suffice(const Timeline& timeline, const Way& way, bool mind_reservations) {
  // They begin in a fixed order, so their number says which they are.
  absl::InlinedVector<const SetAside*, 4> in_the_way;
  const Window needed = Window::Of(draft_.now(), way.least_length);
  for (const SetAside& aside : *view_.reservations) {
    if (mind_reservations && aside.At(aside.windows.front(), draft_.now()).Overlaps(needed))
      in_the_way.push_back(&aside);
  }
  const auto work_out = [&] {
    Bitstring slots = timeline.allowed() & way.demand.nodes->slots;
    selection::RemainingOffers::Taken kept = BeyondOwnParts(timeline);
    for (const SetAside* aside : in_the_way) TakeAway(*aside, slots, kept);
    if (kept.empty() && slots == way.demand.nodes->slots) return true;
    selection::IdleOffers idle(*view_.inventory, slots);
    selection::RemainingOffers offers(idle, kept, /*share_nodes=*/true);
    return Place(*view_.inventory, way.demand, selection::FirstFit(), offers).has_value();
  };
  if (!way.demand_class) return work_out();
  const auto [entry, added] =
      known_.try_emplace(Key(&timeline, in_the_way.size(), way.demand_class->kind,
                             way.demand_class->width, way.demand_class->memory));
  if (added) entry->second = work_out();
  return entry->second;
}

}  // namespace hpcsched::planning
