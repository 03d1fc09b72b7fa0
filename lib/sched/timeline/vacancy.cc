#include "sched/timeline/vacancy.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace hpcsched::planning {
namespace {

struct Neighbourhood {
  std::span<const Slot> slots;
  Tick vacant_from = -kNever;  // The first time for all of them, as of the last look.
};

std::vector<Neighbourhood> NeighbourhoodsOf(const Timeline& timeline,
                                            const selection::Demand& demand) {
  std::vector<Neighbourhood> all;
  Bitstring seen(timeline.inventory().size());
  for (const size_t slot : demand.nodes->slots & timeline.allowed()) {
    const std::span<const Slot> slots = timeline.inventory().NeighboursOf(slot);
    if (!seen.Test(slots.front())) all.push_back({slots});
    seen.Set(slots.front());
  }
  return all;
}

Tick AllVacantFrom(Timeline& timeline, std::span<const Slot> slots, Tick from, Tick length) {
  for (size_t at = 0, agreed = 0; agreed < slots.size() && from < kNever; ++at) {
    const Tick own = VacantFrom(timeline, slots[at % slots.size()], from, length);
    agreed = own == from ? agreed + 1 : 1;
    from = own;
  }
  return from;
}

}  // namespace

Tick VacantFrom(Timeline& timeline, Slot slot, Tick from, Tick length) {
  const int64_t cpus = timeline.inventory().ShapeOf(slot).capacity[kCpus];
  const Profile::Sought sought = timeline.ProfileOf(slot).Seek(
      from, length, SIZE_MAX, [cpus](AmountsView free) { return free[kCpus] >= cpus; });
  return sought.fits ? sought.start : kNever;
}

std::optional<SweepAnswer> SweepVacancies(Timeline& timeline, const SweepQuestion& question) {
  const selection::Demand& demand = *question.demand;
  std::vector<Neighbourhood> neighbourhoods = NeighbourhoodsOf(timeline, demand);
  for (Tick time = question.starts.start; time < std::min(question.starts.end, kNever);) {
    Tick next = kNever;
    std::vector<Slot> slots;
    for (Neighbourhood& each : neighbourhoods) {
      if (each.vacant_from < time)
        each.vacant_from = AllVacantFrom(timeline, each.slots, time, question.length);
      if (each.vacant_from > time) {
        next = std::min(next, each.vacant_from);
        continue;
      }
      for (const Slot slot : each.slots) {
        if (!demand.nodes->slots.Test(slot) || !timeline.allowed().Test(slot)) continue;
        slots.push_back(slot);
        const Profile& profile = timeline.ProfileOf(slot);
        next = std::min(next, profile.EndOf(profile.StepAt(time)));
      }
    }
    if (std::ssize(slots) >= demand.min_nodes) {
      std::ranges::sort(slots);
      FutureOffers offers(timeline, Window::Of(time, question.length), std::move(slots),
                          question.fills_nodes);
      std::optional<selection::Placement> placement =
          Place(timeline.inventory(), demand, *question.plugin, offers, question.max_switches);
      if (placement) return SweepAnswer{.start = time, .placement = *std::move(placement)};
    }
    time = next;
  }
  return std::nullopt;
}

}  // namespace hpcsched::planning
