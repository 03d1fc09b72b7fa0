#include "sched/explain/gaps.h"

#include <algorithm>

#include "sched/pass/node_search.h"

namespace hpcsched::planning {
namespace {

// The reservation on whose nodes the way lies. Null for none, and for one of only licences.
const SetAside* NodeReservationOf(const SchedView& view, const Way& way) {
  const auto found = std::ranges::find(*view.reservations, way.reservation(), &SetAside::name);
  return found == view.reservations->end() || found->slots.None() ? nullptr : &*found;
}

}  // namespace

Tick LongestGapOf(const SetAside& aside) {
  Tick longest = aside.lead.value_or(0);
  for (size_t next = 1; next < aside.windows.size(); ++next)
    longest = std::max(longest, aside.windows[next].start - aside.windows[next - 1].end);
  return longest;
}

std::vector<const SetAside*> LeavingNoGap(const SchedView& view, const Component& component,
                                          UserId user, Tick now) {
  const auto& ways = component.ways;
  // Such a job starts inside its reservation, however long it is.
  const auto is_confined = [&view](const Way& way) {
    const SetAside* own = NodeReservationOf(view, way);
    return own != nullptr && !own->flexible && !way.is_drawn_in;
  };
  if (std::ranges::any_of(ways, is_confined)) return {};
  std::vector<const SetAside*> endless;
  for (const SetAside& aside : *view.reservations) {
    const auto needs_it = [&aside](const Way& way) {
      return way.reservation() != aside.name && aside.slots.Overlaps(way.demand.nodes->slots);
    };
    if (aside.windows.back().end >= kNever && std::ranges::any_of(ways, needs_it))
      endless.push_back(&aside);
  }
  if (endless.empty()) return {};

  SchedView idle = view;
  idle.held_resources = HeldResources(*view.inventory);
  const Occupancy occupancy(idle);
  const auto fits = [&](const Way& way) {
    NodeSearch search(idle, occupancy, now, NodeReservationOf(idle, way), nullptr);
    return search.PlaceNow(way, user, way.least_length) ||
           search.Earliest(way, way.least_length, {now + 1, kNever});
  };
  if (std::ranges::any_of(ways, fits)) return {};
  // Where none is too frequent by itself, they are so together.
  const auto leaves_room = [&ways](const SetAside* aside) {
    return LongestGapOf(*aside) >= ways.front().least_length;
  };
  if (!std::ranges::all_of(endless, leaves_room)) std::erase_if(endless, leaves_room);
  return endless;
}

}  // namespace hpcsched::planning
