#include "sched/pass/node_search.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "sched/pass/awake_first.h"
#include "select/first_fit.h"
#include "select/neighbours.h"
#include "select/one_node.h"

namespace hpcsched::planning {
namespace {

// The slots that are in both of two sets, in order, without making their intersection.
class CommonSlots {
 public:
  CommonSlots(const Bitstring& a, const Bitstring& b)
      : a_(a.words()), b_(b.words()), words_(std::min(a_.size(), b_.size())) {}

  std::optional<Slot> Next() {
    while (rest_ == 0) {
      if (next_word_ == words_) return std::nullopt;
      rest_ = a_[next_word_] & b_[next_word_];
      ++next_word_;
    }
    const size_t bit = std::countr_zero(rest_);
    rest_ &= rest_ - 1;
    return ((next_word_ - 1) * Bitstring::kWordBits) + bit;
  }

 private:
  std::span<const Bitstring::Word> a_;
  std::span<const Bitstring::Word> b_;
  size_t words_;
  size_t next_word_ = 0;
  Bitstring::Word rest_ = 0;
};

class PresentOffers final : public selection::Offers {
 public:
  PresentOffers(Timeline& timeline, const Occupancy& occupancy, const std::vector<Tick>* standing,
                const Way& way, UserId user, Tick end)
      : timeline_(timeline),
        occupancy_(occupancy),
        standing_(standing),
        tenancy_(Tenancy::Of(way.demand, user)),
        fills_nodes_(way.fills_nodes && way.planned_demand == nullptr),
        end_(end),
        fewest_cpus_(FewestCpusOnANode(way.demand.needs)),
        slots_(way.demand.nodes->slots, fills_nodes_ ? occupancy.idle() : occupancy.open()) {
    if (!fills_nodes_ || timeline.first_reserved().empty()) return;
    // Nodes that are reserved for later go first, which leaves the others to longer jobs.
    ordered_.emplace();
    while (const std::optional<Slot> slot = slots_.Next()) {
      if (timeline.ClearUntil(*slot) >= end || timeline.Confines(*slot)) ordered_->push_back(*slot);
    }
    const Inventory& inventory = timeline.inventory();
    std::ranges::sort(*ordered_, std::greater(), [&](Slot slot) {
      return std::tuple(inventory.pools()[inventory.PoolOf(slot)].weight,
                        timeline.FirstReserved(slot), slot);
    });
  }

  std::optional<Slot> Next() override {
    if (!ordered_) return slots_.Next();
    if (ordered_->empty()) return std::nullopt;
    const Slot slot = ordered_->back();
    ordered_->pop_back();
    return slot;
  }

  bool FreeOn(Slot slot, Amounts& free) override {
    if (!timeline_.allowed().Test(slot) || !occupancy_.Admits(slot, tenancy_)) return false;
    if (standing_ != nullptr && (*standing_)[slot] < end_) return false;
    if (timeline_.ClearUntil(slot) >= end_) {
      free = occupancy_.FreeOn(slot).amounts;
      return true;
    }
    if ((fills_nodes_ || tenancy_.exclusive_to_user) && !timeline_.Confines(slot)) return false;
    timeline_.ProfileOf(slot).LeastIn({timeline_.now(), end_}, free, fewest_cpus_);
    return true;
  }

  bool IsVacant(Slot slot) override {
    return occupancy_.IsVacant(slot) && timeline_.ClearUntil(slot) >= end_ &&
           (standing_ == nullptr || (*standing_)[slot] >= end_);
  }

 private:
  Timeline& timeline_;
  const Occupancy& occupancy_;
  const std::vector<Tick>* standing_;
  Tenancy tenancy_;
  bool fills_nodes_;
  Tick end_;
  int64_t fewest_cpus_;
  CommonSlots slots_;
  std::optional<std::vector<Slot>> ordered_;  // The next one last.
};

// For a job of a FLEX reservation: at first only that one's nodes, and then the others after them.
class OwnNodesFirst final : public selection::Offers {
 public:
  OwnNodesFirst(selection::Offers& offers, const Bitstring& own) : offers_(offers), own_(own) {
    while (const std::optional<Slot> slot = offers.Next()) slots_.push_back(*slot);
    std::ranges::stable_partition(slots_, [&own](Slot slot) { return own.Test(slot); });
  }

  void StartAgainWithAll() {
    only_own_ = false;
    next_ = 0;
  }

  std::optional<Slot> Next() override {
    if (next_ == slots_.size() || !IsOffered(slots_[next_])) return std::nullopt;
    return slots_[next_++];
  }
  bool FreeOn(Slot slot, Amounts& free) override {
    return IsOffered(slot) && offers_.FreeOn(slot, free);
  }
  bool IsVacant(Slot slot) override { return offers_.IsVacant(slot); }

 private:
  bool IsOffered(Slot slot) const { return !only_own_ || own_.Test(slot); }

  selection::Offers& offers_;
  const Bitstring& own_;
  std::vector<Slot> slots_;
  size_t next_ = 0;
  bool only_own_ = true;
};

// Counts CPUs that may be shared as free, on nodes that nobody has reserved.
class SharingOffers final : public selection::Offers {
 public:
  SharingOffers(const Timeline& timeline, const Occupancy& occupancy, const Way& way, UserId user,
                Tick end)
      : timeline_(timeline),
        occupancy_(occupancy),
        tenancy_(Tenancy::Of(way.demand, user)),
        end_(end) {
    std::vector<std::pair<size_t, Slot>> by_load;
    CommonSlots slots(way.demand.nodes->slots, timeline.allowed());
    while (const std::optional<Slot> slot = slots.Next()) {
      by_load.emplace_back(occupancy.CpuUsersOf(*slot).size(), *slot);
    }
    std::ranges::sort(by_load, std::greater());
    for (const auto& [load, slot] : by_load) slots_.push_back(slot);
  }

  std::optional<Slot> Next() override {
    if (slots_.empty()) return std::nullopt;
    const Slot slot = slots_.back();
    slots_.pop_back();
    return slot;
  }

  bool FreeOn(Slot slot, Amounts& free) override {
    if (!timeline_.allowed().Test(slot) || timeline_.FirstReserved(slot) < end_ ||
        !occupancy_.Admits(slot, tenancy_)) {
      return false;
    }
    free = occupancy_.FreeOn(slot).amounts;
    free[kCpus] = static_cast<int64_t>(CpusOpenTo(timeline_.inventory().ShapeOf(slot).cpus,
                                                  occupancy_.CpuUsersOf(slot), tenancy_.cpu_sharers,
                                                  tenancy_.cpu_sharers)
                                           .Count());
    return true;
  }

 private:
  const Timeline& timeline_;
  const Occupancy& occupancy_;
  Tenancy tenancy_;
  Tick end_;
  std::vector<Slot> slots_;  // The least loaded last.
};

std::optional<selection::Placement> PlaceOnOnlyNode(const Inventory& inventory,
                                                    const selection::Demand& demand,
                                                    selection::Offers& offers) {
  const std::optional<Slot> slot = offers.Next();
  Amounts free;
  if (!slot || !offers.FreeOn(*slot, free) ||
      !RoomFor(demand.needs, inventory.ShapeOf(*slot), free)) {
    return std::nullopt;
  }
  return PlaceOn(inventory, demand, *slot, free);
}

const SelectPlugin& FirstFitPlugin() {
  static const selection::FirstFit kPlugin;
  return kPlugin;
}

}  // namespace

NodeSearch::NodeSearch(const SchedView& view, const Occupancy& occupancy, Tick now,
                       const SetAside* inside, const std::vector<Tick>* standing)
    : view_(view),
      occupancy_(occupancy),
      standing_(standing),
      is_inside_(inside != nullptr),
      timeline_(view, now, inside) {}

std::optional<selection::Placement> NodeSearch::PlaceNow(const Way& way, UserId user, Tick length,
                                                         const Siblings* siblings) {
  const Tick now = timeline_.now();
  const std::optional<int> max_switches = way.MaxSwitchesAt(now);
  // Which nodes are open to a job may depend on its user, of whom a class says nothing.
  const bool has_class =
      way.demand_class && !way.demand.exclusive_to_user && !occupancy_.has_exclusive_users();
  if (way.demand.least_cpus > occupancy_.free_cpus() ||
      (has_class && now_bounds_.BoundOf(*way.demand_class, length) > now)) {
    return std::nullopt;
  }
  const Sleepers& sleepers = *view_.sleepers;
  const auto attempt = [&](Sleepers::Depth deepest, Tick boot_time) {
    if (siblings != nullptr) boot_time = std::max(boot_time, siblings->boot_time);
    PresentOffers offers(timeline_, occupancy_, standing_, way, user,
                         Window::Of(now, length + boot_time).end);
    if (!sleepers.any()) return PlaceOnOffers(way, offers, siblings);
    AwakeFirstOffers awake_first(offers, sleepers, deepest);
    return PlaceOnOffers(way, awake_first, siblings);
  };
  std::optional<selection::Placement> placement = sleepers.any()
                                                      ? PlaceAwakeFirst(sleepers, now, attempt)
                                                      : attempt(Sleepers::Depth::kAwake, 0);
  if (!placement && siblings == nullptr && has_class && !max_switches)
    now_bounds_.Learn(*way.demand_class, length, now + 1);
  return placement;
}

std::optional<selection::Placement> NodeSearch::PlaceOnOffers(const Way& way,
                                                              selection::Offers& offers,
                                                              const Siblings* siblings) {
  const Tick now = timeline_.now();
  const std::optional<int> max_switches = way.MaxSwitchesAt(now);
  const auto place = [&](selection::Offers& offered) {
    if (siblings == nullptr)
      return Place(*view_.inventory, way.demand, *view_.select, offered, max_switches);
    selection::RemainingOffers left(offered, siblings->taken, siblings->share_nodes);
    return Place(*view_.inventory, way.demand,
                 siblings->as_planned ? PluginForFuture(way, now) : *view_.select, left,
                 max_switches);
  };
  if (is_inside_ && timeline_.inside()->flexible) {
    OwnNodesFirst ordered(offers, timeline_.inside()->slots);
    if (std::optional<selection::Placement> within = place(ordered)) return within;
    ordered.StartAgainWithAll();
    return place(ordered);
  }
  const bool has_no_choice = siblings == nullptr && way.demand.nodes->count == 1 &&
                             view_.traits.accepts_any_nodes && !max_switches &&
                             TakesOneNode(way.demand);
  return has_no_choice ? PlaceOnOnlyNode(*view_.inventory, way.demand, offers) : place(offers);
}

std::optional<selection::Placement> NodeSearch::PlaceSharing(const Way& way, UserId user,
                                                             Tick length) {
  const Tick now = timeline_.now();
  SharingOffers offers(timeline_, occupancy_, way, user, Window::Of(now, length).end);
  return Place(*view_.inventory, way.demand, PluginForFuture(way, now), offers,
               way.MaxSwitchesAt(now));
}

const SelectPlugin& NodeSearch::PluginForFuture(const Way& way, Tick start) const {
  return view_.traits.accepts_any_nodes && !way.MaxSwitchesAt(start) ? FirstFitPlugin()
                                                                     : *view_.select;
}

std::optional<FuturePlace> NodeSearch::Earliest(const Way& way, Tick length, Window starts) {
  const Tick first = timeline_.now() + 1;
  const Tick bound =
      std::max(first, way.demand_class ? future_bounds_.BoundOf(*way.demand_class, length) : first);
  bool from_bound = starts.start <= bound;
  starts.start = std::max(starts.start, bound);
  if (starts.start < way.switch_limit_end) {
    const Window limited{starts.start, std::min(starts.end, way.switch_limit_end)};
    if (std::optional<FuturePlace> place = Search(way, length, limited, from_bound)) return place;
    starts.start = limited.end;
    from_bound = false;
  }
  std::optional<FuturePlace> place = Search(way, length, starts, from_bound);
  const Tick learnt = place ? place->start : starts.end;
  if (from_bound && way.demand_class && learnt > bound) {
    future_bounds_.Learn(*way.demand_class, length, learnt);
  }
  return place;
}

std::optional<FuturePlace> NodeSearch::Search(const Way& way, Tick length, Window starts,
                                              bool from_bound) {
  if (starts.start >= starts.end) return std::nullopt;
  const Inventory& inventory = *view_.inventory;
  const selection::Demand& demand = way.planned();
  const SelectPlugin& plugin = PluginForFuture(way, starts.start);
  const bool is_first_fit = &plugin == &FirstFitPlugin();
  // A suspended job leaves its CPUs but not its memory, so idle nodes are then not all alike.
  if (is_first_fit && way.takes_any_idle_nodes && demand.nodes->count > 1 && !is_inside_ &&
      !view_.held_resources.has_suspended_runs() && !view_.held_resources.has_withheld_devices()) {
    absl::InlinedVector<uint32_t, 8> pools;
    for (const uint32_t pool : demand.nodes->pools) {
      const selection::Shape& shape = inventory.shape(inventory.pools()[pool].shape);
      if (RoomFor(demand.needs, shape, shape.capacity)) pools.push_back(pool);
    }
    std::optional<IdleIndex::Fit> fit =
        timeline_.IdleIndexFor(pools).Find(pools, demand.min_nodes, length, starts);
    if (!fit) return std::nullopt;
    return FuturePlace{.start = fit->start, .idle_nodes = std::move(fit)};
  }
  const bool is_first_moment = starts.start == timeline_.now() + 1;
  std::optional<SweepAnswer> answer =
      Sweep(timeline_, sweep_memory_,
            {.demand = &demand,
             .fills_nodes = way.fills_nodes,
             .length = length,
             .starts = starts,
             .plugin = &plugin,
             .max_switches = way.MaxSwitchesAt(starts.start),
             .takes_first_node = is_first_fit,
             .nothing_fits_earlier = is_first_moment || (from_bound && demand.max_nodes == 1)});
  if (!answer) return std::nullopt;
  return FuturePlace{.start = answer->start, .placement = std::move(answer->placement)};
}

std::optional<selection::Placement> NodeSearch::PlaceAt(const Way& way, Window window,
                                                        const Siblings& siblings) {
  std::vector<Slot> slots;
  CommonSlots common(way.demand.nodes->slots, timeline_.allowed());
  while (const std::optional<Slot> slot = common.Next()) slots.push_back(*slot);
  FutureOffers offers(timeline_, window, std::move(slots), way.fills_nodes);
  selection::RemainingOffers left(offers, siblings.taken, siblings.share_nodes);
  return Place(*view_.inventory, siblings.share_nodes ? way.demand : way.planned(),
               PluginForFuture(way, window.start), left, way.MaxSwitchesAt(window.start));
}

Tick NodeSearch::NextChange(const Way& way, Tick after) {
  Tick next = after < way.switch_limit_end ? way.switch_limit_end : kNever;
  Bitstring slots = way.demand.nodes->slots & timeline_.allowed();
  if (way.demand.exclusive_topo) slots = WithNeighbours(*view_.inventory, slots);
  for (const size_t slot : slots) {
    const Profile& profile = timeline_.ProfileOf(slot);
    next = std::min(next, profile.EndOf(profile.StepAt(after)));
  }
  return next;
}

}  // namespace hpcsched::planning
