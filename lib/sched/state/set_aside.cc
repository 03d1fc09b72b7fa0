#include "sched/state/set_aside.h"

#include <algorithm>
#include <utility>

#include "hpcsched/hostlist.h"
#include "select/arithmetic.h"

namespace hpcsched::planning {
namespace {

// A recurring reservation is planned this far ahead.
constexpr size_t kPlannedOccurrences = 400;

void AddReservedPart(const Inventory& inventory, const Reservation& reservation,
                     const ReservedPart& part, SetAside& aside) {
  const std::optional<NodeIndex> node = inventory.config().FindNode(part.node);
  if (!node) return;
  const Slot slot = inventory.SlotOf(*node);
  const selection::Shape& shape = inventory.ShapeOf(slot);
  Amounts kept = AmountsOfPart(inventory, slot, part);
  // Every job needs a CPU, so the others could use nothing of what is left.
  if (kept[kCpus] == shape.capacity[kCpus]) return;
  Amounts most(kept.size(), selection::kHugeCount);
  if (!reservation.core_counts.empty()) most[kCpus] = kept[kCpus];
  for (size_t kind = 0; kind < shape.gres.size(); ++kind) {
    if (std::ranges::count(reservation.gres, shape.model->gres[kind].name, &GresTotal::name) > 0)
      most[kFirstGres + kind] = kept[kFirstGres + kind];
  }
  aside.parts[slot] = {.kept = std::move(kept), .most = std::move(most)};
}

std::vector<Window> WindowsOf(Reservation next, TimeZone zone) {
  if (next.float_lead)
    return {{ToTick(next.start), ToTick(next.float_end.value_or(absl::InfiniteFuture()))}};
  std::vector<Window> windows;
  do {
    windows.push_back(Window::Of(ToTick(next.start), ToTicks(next.duration)));
  } while (windows.size() < kPlannedOccurrences && MoveToNextOccurrence(next, zone));
  // Or a job that fits into no gap would be planned behind the last.
  if (windows.size() == kPlannedOccurrences) windows.back().end = kNever;
  return windows;
}

}  // namespace

std::optional<Window> SetAside::NextAt(Tick now) const {
  const auto next = std::ranges::upper_bound(windows, now, {}, &Window::end);
  if (next == windows.end()) return std::nullopt;
  const Window window = At(*next, now);
  return window.start < window.end ? std::optional(window) : std::nullopt;
}

const SetAside::Part* SetAside::PartOn(Slot slot) const {
  const auto found = parts.find(slot);
  return found == parts.end() ? nullptr : &found->second;
}

bool SetAside::MayHinder(const SetAside* inside) const {
  if (inside == nullptr) return true;
  if (inside == this) return false;
  if (inside->flexible) return true;
  return windows.front().Overlaps(inside->windows.front()) &&
         ((maintenance && !inside->maintenance) || (!parts.empty() && !inside->parts.empty()));
}

// Of reservations that overlap, only maintenance keeps the others' jobs out.
Tick SetAside::KeepsUntil(Slot slot, const SetAside* inside) const {
  if (!MayHinder(inside)) return -kNever;
  if (inside == nullptr || (maintenance && !inside->maintenance)) return kNever;
  if (!inside->slots.Test(slot) || !windows.front().Overlaps(inside->windows.front()))
    return inside->flexible ? kNever : -kNever;
  const bool side_by_side = parts.contains(slot) && inside->parts.contains(slot) && !overlap &&
                            !inside->overlap && !inside->maintenance;
  if (!side_by_side) return -kNever;
  return inside->flexible ? kNever : inside->windows.front().end;
}

Amounts AmountsOfPart(const Inventory& inventory, Slot slot, const ReservedPart& part) {
  const selection::Shape& shape = inventory.ShapeOf(slot);
  const Amounts& all = shape.capacity;
  Amounts amounts(all.size());
  amounts[kCpus] = std::min(int64_t{part.cores} * shape.cpus_per_core, all[kCpus]);
  if (inventory.tracks_memory() && all[kCpus] > 0)
    amounts[kMemory] = all[kMemory] * amounts[kCpus] / all[kCpus];
  for (size_t kind = 0; kind < shape.gres.size(); ++kind) {
    const Gres& gres = shape.model->gres[kind];
    for (const GresTotal& held : part.gres) {
      if (held.name == gres.name && held.type == gres.type)
        amounts[kFirstGres + kind] = std::min(held.count, all[kFirstGres + kind]);
    }
  }
  return amounts;
}

SetAside ToSetAside(const Inventory& inventory, const Reservation& reservation, TimeZone zone) {
  const Config& config = inventory.config();
  SetAside aside{.name = reservation.name,
                 .windows = WindowsOf(reservation, zone),
                 .maintenance = reservation.maintenance,
                 .overlap = reservation.overlap,
                 .flexible = reservation.flexible,
                 .magnetic = reservation.magnetic};
  if (reservation.float_lead) aside.lead = ToTicks(*reservation.float_lead);
  Bitstring nodes(config.node_count());
  // A node that has left the configuration needs no keeping.
  for (const std::string& name :
       ExpandHostlist(reservation.node_list).value_or(std::vector<std::string>())) {
    if (const std::optional<NodeIndex> node = config.FindNode(name)) nodes.Set(node->value());
  }
  aside.slots = inventory.SlotsOf(nodes);
  for (const ReservedPart& part : reservation.parts)
    AddReservedPart(inventory, reservation, part, aside);
  AddLicenses(inventory, reservation.licenses, aside.licenses).IgnoreError();
  return aside;
}

}  // namespace hpcsched::planning
