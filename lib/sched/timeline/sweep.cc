#include "sched/timeline/sweep.h"

#include <algorithm>
#include <functional>
#include <utility>

#include <absl/container/flat_hash_map.h>

namespace hpcsched::planning {
namespace {

// Up to this many nodes are simply all searched.
constexpr int kFewNodes = 16;
// How far one node is searched before the others get their turn.
constexpr size_t kSeekBudget = 24;

class Sweeper {
 public:
  Sweeper(Timeline& timeline, BlockBounds& bounds, const SweepQuestion& question)
      : timeline_(timeline),
        inventory_(timeline.inventory()),
        question_(question),
        demand_(*question.demand),
        block_size_(bounds.block_size()) {
    const Tick from = question.starts.start;
    const selection::NodeRules* rules = demand_.rules.get();
    if (rules != nullptr && std::ssize(rules->required) == demand_.max_nodes) {
      for (const auto& required : rules->required) events_.push_back({from, required.slot, kSeek});
    } else if (demand_.nodes->count <= kFewNodes) {
      for (const size_t slot : demand_.nodes->slots)
        events_.push_back({from, static_cast<Slot>(slot), kSeek});
    } else {
      bounds_ = &bounds.For(Footprint::Of(inventory_, demand_, question.length));
      improving_.resize(bounds_->size());
      for (size_t block = 0; block < bounds_->size(); ++block) {
        const Tick bound = std::max((*bounds_)[block], from);
        if (bound < question.starts.end)
          events_.push_back({bound, static_cast<Slot>(block * block_size_), kBlock});
      }
    }
    std::ranges::make_heap(events_, std::greater());
  }

  std::optional<SweepAnswer> Run() {
    std::optional<SweepAnswer> answer;
    while (!answer && !events_.empty() && events_.front().time < question_.starts.end) {
      const Tick time = events_.front().time;
      if (HandleEventsAt(time) && HasEnough()) answer = Ask(time);
      if (!answer) FollowRoomyNodes(time);
    }
    for (const Event& event : events_) {
      if (event.kind == kSeek) NoteBound(event.slot, event.time);
    }
    return answer;
  }

 private:
  enum Kind : uint32_t {
    kBlock,   // A block's nodes may have room from now.
    kSeek,    // A node without room may have some from now.
    kRise,    // A node with room may have more.
    kShrink,  // A node with room may have less.
  };
  struct Event {
    Tick time = 0;
    Slot slot = 0;
    Kind kind = kSeek;

    friend auto operator<=>(const Event&, const Event&) = default;
  };

  void Push(Event event) {
    if (event.time >= kNever) return;
    events_.push_back(event);
    std::ranges::push_heap(events_, std::greater());
  }

  // Returns whether some node may have more to offer than before.
  bool HandleEventsAt(Tick time) {
    bool rose = false;
    const bool needs_one = question_.takes_first_node && demand_.max_nodes == 1 &&
                           !question_.fills_nodes && demand_.rules == nullptr;
    while (!events_.empty() && events_.front().time == time) {
      std::ranges::pop_heap(events_, std::greater());
      const Event event = events_.back();
      events_.pop_back();
      const size_t before = visited_.size();
      if (event.kind == kBlock) {
        OpenBlock(event.slot, time);
      } else if (event.kind == kSeek) {
        Seek(event.slot, time);
      } else {
        Visit(event.slot, time);
      }
      rose = rose || (event.kind != kShrink && visited_.size() > before);
      if (needs_one && rose) break;
    }
    return rose;
  }

  void OpenBlock(Slot first, Tick time) {
    const size_t block = first / block_size_;
    Tick& bound = (*bounds_)[block];
    // What is found from a later time says nothing about the time before.
    if (bound >= time || question_.nothing_fits_earlier) {
      improving_[block] = true;
      bound = kNever;
    }
    const size_t end = std::min(first + block_size_, inventory_.size());
    for (Slot slot = first; slot < end; ++slot) Seek(slot, time);
  }

  void NoteBound(Slot slot, Tick time) {
    if (bounds_ == nullptr || !improving_[slot / block_size_]) return;
    Tick& bound = (*bounds_)[slot / block_size_];
    bound = std::min(bound, time);
  }

  void UseShapeOf(Slot slot) {
    const selection::Shape& shape = inventory_.ShapeOf(slot);
    if (shape_ == &shape) return;
    shape_ = &shape;
    const selection::NodeNeeds& needs = demand_.needs;
    shape_fits_ = RoomFor(needs, shape, shape.capacity).has_value();
    cpus_ = needs.whole ? shape.capacity[kCpus] : CpusNeeded(needs, shape, needs.least);
    memory_ = MemoryNeeded(needs, shape, needs.least);
  }

  void Seek(Slot slot, Tick time) {
    if (!demand_.nodes->slots.Test(slot) || !timeline_.allowed().Test(slot)) return;
    UseShapeOf(slot);
    if (!shape_fits_) return;
    const selection::NodeNeeds& needs = demand_.needs;
    const auto suffices = [&, cpus = cpus_, memory = memory_](AmountsView free) {
      return free[kCpus] >= cpus && free[kMemory] >= memory &&
             std::ranges::all_of(needs.gres, [&](const selection::GresNeed& need) {
               return GresAmong(*shape_, need, free) >= GresCount(needs, need, needs.least);
             });
    };
    const size_t budget = demand_.nodes->count == 1 ? SIZE_MAX : kSeekBudget;
    const Profile::Sought sought =
        timeline_.ProfileOf(slot).Seek(time, question_.length, budget, suffices);
    if (sought.fits && sought.start == time) {
      NoteBound(slot, time);
      Visit(slot, time);
    } else {
      Push({sought.start, slot, kSeek});
    }
  }

  // Works out the node's room for a start at `time`.
  void Visit(Slot slot, Tick time) {
    const Profile& profile = timeline_.ProfileOf(slot);
    profile.LeastIn(Window::Of(time, question_.length), free_);
    const std::optional<selection::NodeLoad> room =
        RoomFor(demand_.needs, inventory_.ShapeOf(slot), free_);
    selection::NodeLoad& known = roomy_.try_emplace(slot, selection::NodeLoad{0, 0}).first->second;
    const selection::NodeLoad present = room.value_or(selection::NodeLoad{0, 0});
    tasks_ += present.tasks - known.tasks;
    shared_gres_ += present.shared_gres - known.shared_gres;
    known = present;
    if (room) {
      visited_.push_back(slot);
    } else {
      roomy_.erase(slot);
      Push({profile.EndOf(profile.StepAt(time)), slot, kSeek});
    }
  }

  // A node's room changes when either end of the job's window reaches another step.
  void FollowRoomyNodes(Tick time) {
    const Window window = Window::Of(time, question_.length);
    for (const Slot slot : visited_) {
      const Profile& profile = timeline_.ProfileOf(slot);
      const Tick rise = profile.EndOf(profile.StepAt(time));
      const Tick next_step = profile.EndOf(profile.StepAt(window.end - 1));
      const Tick shrink = next_step >= kNever ? kNever : next_step - question_.length + 1;
      Push({std::min(rise, shrink), slot, rise <= shrink ? kRise : kShrink});
    }
    visited_.clear();
  }

  bool HasEnough() const {
    return std::ssize(roomy_) >= demand_.min_nodes && tasks_ >= demand_.tasks &&
           shared_gres_ >= demand_.shared_gres &&
           (demand_.rules == nullptr ||
            std::ranges::all_of(demand_.rules->required,
                                [this](const auto& node) { return roomy_.contains(node.slot); }));
  }

  std::optional<SweepAnswer> Ask(Tick time) {
    std::vector<Slot> slots;
    slots.reserve(roomy_.size());
    for (const auto& [slot, room] : roomy_) slots.push_back(slot);
    std::ranges::sort(slots);
    FutureOffers offers(timeline_, Window::Of(time, question_.length), std::move(slots),
                        question_.fills_nodes);
    std::optional<selection::Placement> placement =
        Place(inventory_, demand_, *question_.plugin, offers, question_.max_switches);
    if (!placement) return std::nullopt;
    return SweepAnswer{.start = time, .placement = *std::move(placement)};
  }

  Timeline& timeline_;
  const Inventory& inventory_;
  const SweepQuestion& question_;
  const selection::Demand& demand_;
  std::vector<Event> events_;  // A heap, with at most one for each node.

  size_t block_size_;
  std::vector<Tick>* bounds_ = nullptr;
  std::vector<bool> improving_;  // The blocks whose bound this sweep finds anew.

  // The nodes that have room at the sweep's time, and their totals.
  absl::flat_hash_map<Slot, selection::NodeLoad> roomy_;
  int64_t tasks_ = 0;
  int64_t shared_gres_ = 0;
  std::vector<Slot> visited_;  // Those of them that have no event.
  Amounts free_;

  // The least that the job needs on the shape that was last met.
  const selection::Shape* shape_ = nullptr;
  bool shape_fits_ = false;
  int64_t cpus_ = 0;
  int64_t memory_ = 0;
};

}  // namespace

std::optional<SweepAnswer> Sweep(Timeline& timeline, BlockBounds& bounds,
                                 const SweepQuestion& question) {
  return Sweeper(timeline, bounds, question).Run();
}

FutureOffers::FutureOffers(Timeline& timeline, Window window, std::vector<Slot> slots,
                           bool by_idle_preference)
    : timeline_(timeline), window_(window), slots_(std::move(slots)) {
  if (!by_idle_preference || slots_.size() < 2) return;
  const Inventory& inventory = timeline.inventory();
  std::vector<std::pair<IdlePreference, Slot>> order;
  order.reserve(slots_.size());
  for (const Slot slot : slots_) {
    order.emplace_back(IdlePreference::Of(inventory, inventory.PoolOf(slot),
                                          timeline.IdleAround(slot, window.start)),
                       slot);
  }
  std::ranges::sort(order);
  std::ranges::transform(order, slots_.begin(), &std::pair<IdlePreference, Slot>::second);
}

std::optional<Slot> FutureOffers::Next() {
  if (next_ == slots_.size()) return std::nullopt;
  return slots_[next_++];
}

bool FutureOffers::FreeOn(Slot slot, Amounts& free) {
  if (!timeline_.allowed().Test(slot)) return false;
  timeline_.ProfileOf(slot).LeastIn(window_, free);
  return true;
}

}  // namespace hpcsched::planning
