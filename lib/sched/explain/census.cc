#include "sched/explain/census.h"

#include <algorithm>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "base/size.h"
#include "sched/explain/diagnosis.h"
#include "sched/timeline/occupancy.h"
#include "sched/timeline/timeline.h"
#include "select/arithmetic.h"
#include "select/blocks.h"
#include "select/first_fit.h"
#include "select/placement.h"

namespace hpcsched::planning {
namespace {

// What reservations leave to the job, on the nodes that they reach before it could end.
using OpenAmounts = absl::flat_hash_map<Slot, Amounts>;

class RoomyOffers final : public selection::Offers {
 public:
  RoomyOffers(const Occupancy& occupancy, const OpenAmounts& open, const Bitstring& roomy,
              const Bitstring& closed)
      : occupancy_(occupancy), open_(open), roomy_(roomy), closed_(closed), next_(roomy.begin()) {}

  std::optional<Slot> Next() override {
    return next_ == roomy_.end() ? std::nullopt : std::optional<Slot>(*next_++);
  }
  bool FreeOn(Slot slot, Amounts& free) override {
    const auto reached = open_.find(slot);
    free = reached != open_.end() ? reached->second : occupancy_.FreeOn(slot).amounts;
    return roomy_.Test(slot);
  }
  bool IsVacant(Slot slot) override { return occupancy_.IsVacant(slot) && !closed_.Test(slot); }

 private:
  const Occupancy& occupancy_;
  const OpenAmounts& open_;
  const Bitstring& roomy_;
  const Bitstring& closed_;
  Bitstring::Iterator next_;
};

Bitstring NodesToCount(const selection::Demand& demand, const SetAside* inside) {
  Bitstring slots = demand.nodes->slots;
  if (demand.rules != nullptr && std::ssize(demand.rules->required) == demand.max_nodes) {
    slots.ClearAll();
    for (const selection::NodeRules::Required& named : demand.rules->required)
      slots.Set(named.slot);
  }
  return inside != nullptr && !inside->flexible ? slots & inside->slots : slots;
}

bool IsKeptIdle(const HeldResources& held_resources, Slot slot) {
  return std::ranges::any_of(held_resources.node(slot).holds, [&](const NodeHold& hold) {
    const Run& run = held_resources.runs()[hold.run];
    return run.granted != nullptr && run.keeps_cpus() && hold.share->tasks == 0;
  });
}

// Adds to `closed` the nodes on which it is the reservations that leave no room.
OpenAmounts LeftByReservations(const SchedView& view, const Way& way, const SetAside* inside,
                               Tick now, Bitstring& closed) {
  Timeline timeline(view, now, inside);
  const Window needed = Window::Of(now, way.least_length);
  const selection::NodeNeeds& needs = way.demand.needs;
  for (const SetAside& aside : *view.reservations) {
    if (!OccurrenceInTheWay(aside, way, now)) continue;
    for (const size_t slot : aside.slots) {
      if (!aside.parts.contains(slot) && aside.KeepsUntil(slot, inside) > now) closed.Set(slot);
    }
  }
  OpenAmounts open;
  for (const size_t slot : way.demand.nodes->slots - closed) {
    if (timeline.FirstReserved(slot) >= needed.end) continue;
    Amounts& left = open[slot];
    timeline.ProfileOf(slot).LeastIn(needed, left);
    const selection::Shape& shape = view.inventory->ShapeOf(slot);
    if (!timeline.Confines(slot) && !RoomFor(needs, shape, left) &&
        RoomFor(needs, shape, view.held_resources.node(slot).free.amounts)) {
      closed.Set(slot);
    }
  }
  return open;
}

void CountBusyNode(const selection::NodeNeeds& needs, const selection::Shape& shape, Slot slot,
                   AmountsView free, Census& census) {
  if (needs.whole && free[kCpus] < shape.capacity[kCpus]) {
    census.in_use.Set(slot);
    return;
  }
  for (const selection::GresNeed& need : needs.gres) {
    const int64_t present = GresAmong(shape, need, free);
    if (present >= GresCount(needs, need, needs.least)) continue;
    census.short_of_gres.Set(slot);
    census.most_gres = std::max(census.most_gres, present);
    return;
  }
  if (free[kCpus] < CpusNeeded(needs, shape, needs.least)) {
    census.short_of_cpus.Set(slot);
    census.most_cpus = std::max(census.most_cpus, free[kCpus]);
  } else if (free[kMemory] < MemoryNeeded(needs, shape, needs.least)) {
    census.short_of_memory.Set(slot);
    census.most_memory = std::max(census.most_memory, free[kMemory]);
  } else {
    census.short_of_gres.Set(slot);
  }
}

std::string GresNameOf(const Inventory& inventory, const selection::Demand& demand,
                       const selection::GresNeed& need) {
  for (const GresRequest& gres : demand.request->resources.gres) {
    if (inventory.FindGresWord(gres.name) == need.name &&
        inventory.FindGresWord(gres.type) == need.type) {
      return gres.type.empty() ? gres.name : absl::StrCat(gres.name, ":", gres.type);
    }
  }
  return "gpu";
}

}  // namespace

std::optional<Window> OccurrenceInTheWay(const SetAside& aside, const Way& way, Tick now) {
  const std::optional<Window> next = aside.NextAt(now);
  const bool meets = next && next->Overlaps(Window::Of(now, way.least_length)) &&
                     aside.slots.Overlaps(way.demand.nodes->slots);
  return meets ? next : std::nullopt;
}

Census Census::Take(const SchedView& view, const Way& way, UserId user, const SetAside* inside,
                    Tick now) {
  const Inventory& inventory = *view.inventory;
  const selection::Demand& demand = way.demand;
  const Bitstring none(inventory.size());
  Census census{none, none, none, none, none, none, none, none};
  census.kept_idle = none;
  Bitstring closed = none;
  const OpenAmounts open = LeftByReservations(view, way, inside, now, closed);
  const Occupancy occupancy(view);
  for (const size_t slot : NodesToCount(demand, inside)) {
    const selection::Shape& shape = inventory.ShapeOf(slot);
    if (!RoomFor(demand.needs, shape, shape.capacity)) continue;
    census.suitable.Set(slot);
    const auto reached = open.find(slot);
    const Amounts& free =
        reached != open.end() ? reached->second : view.held_resources.node(slot).free.amounts;
    if (!view.held_resources.usable().Test(slot)) {
      census.down.Set(slot);
    } else if (closed.Test(slot)) {
      census.set_aside.Set(slot);
    } else if (IsKeptIdle(view.held_resources, slot)) {
      census.in_use.Set(slot);
      census.kept_idle.Set(slot);
    } else if (!occupancy.Admits(slot, Tenancy::Of(demand, user))) {
      census.in_use.Set(slot);
    } else if (const std::optional<selection::NodeLoad> room = RoomFor(demand.needs, shape, free)) {
      census.roomy.Set(slot);
      census.tasks += room->tasks;
      census.shared_gres += room->shared_gres;
    } else {
      CountBusyNode(demand.needs, shape, slot, free, census);
    }
  }
  RoomyOffers offers(occupancy, open, census.roomy, closed);
  census.fits = Place(inventory, demand, selection::FirstFit(), offers).has_value();
  if (!census.fits && (demand.blocks || demand.exclusive_topo)) {
    selection::Demand anywhere = demand;
    anywhere.blocks.reset();
    anywhere.exclusive_topo = false;
    RoomyOffers again(occupancy, open, census.roomy, closed);
    census.lacks_blocks = Place(inventory, anywhere, selection::FirstFit(), again).has_value();
  }
  return census;
}

absl::string_view Census::Scarcest(const selection::Demand& demand) const {
  if (lacks_blocks) return "blocks";
  const std::pair<size_t, absl::string_view> counts[] = {{in_use.Count(), "nodes"},
                                                         {short_of_gres.Count(), "gres"},
                                                         {short_of_cpus.Count(), "cpus"},
                                                         {short_of_memory.Count(), "memory"}};
  const auto& [count, word] = *std::ranges::max_element(counts, {}, [](auto c) { return c.first; });
  if (count > 0) return word;
  // Every node has some room, but together they have too little.
  if (shared_gres < demand.shared_gres) return "gres";
  return tasks < demand.tasks ? "cpus" : "nodes";
}

std::string Census::InWords(const selection::Demand& demand) const {
  const size_t with_room = roomy.Count();
  std::string room = absl::StrCat(with_room == 0 ? "none" : absl::StrCat(with_room),
                                  with_room > 1 ? " have" : " has", " room now");
  if (with_room > 0 && shared_gres < demand.shared_gres) {
    absl::StrAppend(&room, " (", shared_gres, " of the ", demand.shared_gres, " GPUs)");
  } else if (with_room > 0 && tasks < demand.tasks) {
    absl::StrAppend(&room, " (for ", tasks, " of the ", demand.tasks, " tasks)");
  }
  std::vector<std::string> parts = {room};
  const auto add = [&parts](const Bitstring& slots, absl::string_view state) {
    const size_t count = slots.Count();
    if (count > 0) parts.push_back(absl::StrCat(count, count == 1 ? " is " : " are ", state));
  };
  add(in_use, "in use");
  const auto short_of = [](absl::string_view what, int64_t most, const std::string& amount) {
    return absl::StrCat("short of ", what, " (", most > 0 ? "at most " + amount : "none", " free)");
  };
  add(short_of_gres, short_of("GPUs or other GRES", most_gres, absl::StrCat(most_gres)));
  add(short_of_cpus, short_of("CPUs", most_cpus, absl::StrCat(most_cpus)));
  add(short_of_memory, short_of("memory", most_memory, FormatMegabytes(Megabytes(most_memory))));
  add(set_aside, "reserved");
  add(down, "out of service");
  return absl::StrCat("Of the ", Counted(static_cast<int64_t>(suitable.Count()), "node"),
                      " that it may use in partition ", demand.partition->name, ", ",
                      absl::StrJoin(parts, ", "), ".");
}

std::string Census::BlocksInWords(const Inventory& inventory,
                                  const selection::Demand& demand) const {
  const Config& config = inventory.config();
  if (demand.exclusive_topo) {
    return absl::StrCat(
        "Those with room are not enough, as it shares no ",
        config.blocks().empty() ? "leaf switch" : "block", " with another job or a reservation (",
        demand.partition->exclusive_topo ? "ExclusiveTopo" : "--exclusive=topo", ").");
  }
  std::vector<int> with_room(config.blocks().size());
  for (const size_t slot : roomy) ++with_room[*config.BlockOf(inventory.NodeAt(slot))];
  const auto most = std::ranges::max_element(with_room);
  const int64_t blocks = std::ssize(with_room) - std::ranges::count(with_room, 0);
  return absl::StrCat("Those with room are in ", Counted(blocks, "block"), "; the most in one is ",
                      *most, ", in ", config.blocks()[most - with_room.begin()].name, ".");
}

std::string NeedsInWords(const Inventory& inventory, const selection::Demand& demand) {
  const selection::NodeNeeds& needs = demand.needs;
  int64_t cpus = selection::kHugeCount;
  int64_t memory = selection::kHugeCount;
  for (const selection::NodeSet::ShapeCount& kind : demand.nodes->shapes) {
    const selection::Shape& shape = inventory.shape(kind.shape);
    if (!RoomFor(needs, shape, shape.capacity)) continue;
    cpus = std::min(cpus, CpusNeeded(needs, shape, needs.least));
    memory = std::min(memory, MemoryNeeded(needs, shape, needs.least));
  }
  std::vector<std::string> each;
  if (!needs.whole) each.push_back(Counted(cpus, "CPU"));
  if (!needs.whole && memory > 0) each.push_back(FormatMegabytes(Megabytes(memory)) + " of memory");
  std::string totals;
  for (const selection::GresNeed& need : needs.gres) {
    const std::string name = GresNameOf(inventory, demand, need);
    each.push_back(absl::StrCat(GresCount(needs, need, needs.least), " ", name));
    if (need.is_shared_out && demand.max_nodes > 1) {
      absl::StrAppend(&totals, ", and ", demand.shared_gres, " ", name, " in all");
    }
  }
  if (demand.tasks > int64_t{demand.min_nodes} * needs.least.tasks) {
    absl::StrAppend(&totals, ", and room for ", demand.tasks, " tasks in all");
  }
  if (demand.blocks) absl::StrAppend(&totals, ", ", BlockRuleInWords(inventory.config(), demand));
  const JobRequest& request = *demand.request;
  const std::string& named = request.resources.required_nodes;
  const std::string& features = request.resources.constraint;
  return absl::StrCat(
      demand.max_nodes > demand.min_nodes ? "at least " : "",
      Counted(demand.min_nodes, absl::StrCat(needs.whole ? "whole " : "",
                                             request.contiguous ? "consecutive " : "", "node")),
      features.empty() ? "" : absl::StrCat(" of the kind '", features, "'"),
      named.empty() ? "" : absl::StrCat(" (it names ", named, ")"), each.empty() ? "" : " with ",
      absl::StrJoin(each, ", "), !each.empty() && demand.max_nodes > 1 ? " on each" : "", totals);
}

}  // namespace hpcsched::planning
