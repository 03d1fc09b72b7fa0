#include "sched/timeline/sweep.h"

#include <algorithm>
#include <functional>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include "sched/timeline/vacancy.h"
#include "select/one_node.h"

namespace hpcsched::planning {
namespace {

// Up to this many nodes are simply all searched.
constexpr int kFewNodes = 16;
// How far one node is searched before the others get their turn.
constexpr size_t kSeekBudget = 24;

// The least that a job needs on a node of one shape.
struct LeastNeeds {
  LeastNeeds(const selection::NodeNeeds& job, const selection::Shape& of_node)
      : needs(&job),
        shape(&of_node),
        fits(Fits(job, of_node, job.least, of_node.capacity) && IsSuitable(job, of_node)),
        cpus(job.whole ? of_node.capacity[kCpus] : CpusNeeded(job, of_node, job.least)),
        memory(MemoryNeeded(job, of_node, job.least)) {}

  bool operator()(AmountsView free) const {
    return free[kCpus] >= cpus && free[kMemory] >= memory &&
           std::ranges::all_of(needs->gres, [&](const selection::GresNeed& need) {
             return GresAmong(*shape, need, free) >= GresCount(*needs, need, needs->least);
           });
  }

  const selection::NodeNeeds* needs;
  const selection::Shape* shape;
  bool fits;
  int64_t cpus;
  int64_t memory;
};

// For a job that can have only one node, and wants a fixed part of its CPUs and memory.
std::optional<SweepAnswer> SeekOnOnlyNode(Timeline& timeline, const SweepQuestion& question) {
  const selection::Demand& demand = *question.demand;
  const auto slot = static_cast<Slot>(*demand.nodes->slots.begin());
  const selection::Shape& shape = timeline.inventory().ShapeOf(slot);
  const LeastNeeds least(demand.needs, shape);
  if (!least.fits || !timeline.allowed().Test(slot)) return std::nullopt;
  const Profile::Sought sought =
      timeline.ProfileOf(slot).Seek(question.starts.start, question.length, SIZE_MAX, least);
  if (!sought.fits || sought.start >= question.starts.end) return std::nullopt;
  return SweepAnswer{.start = sought.start,
                     .placement = PlaceOn(timeline.inventory(), demand, slot, shape.capacity)};
}

class Sweeper {
 public:
  Sweeper(Timeline& timeline, const SweepQuestion& question)
      : timeline_(timeline),
        inventory_(timeline.inventory()),
        question_(question),
        demand_(*question.demand),
        needs_one_(question.takes_first_node && !question.fills_nodes && TakesOneNode(demand_)) {
    const Tick from = question.starts.start;
    const selection::NodeRules* rules = demand_.rules.get();
    if (rules != nullptr && std::ssize(rules->required) == demand_.max_nodes) {
      for (const auto& required : rules->required) Push({from, required.slot, kSeek});
    } else if (demand_.nodes->count <= kFewNodes || !timeline.IsWorthIndexingHoles()) {
      for (const size_t slot : demand_.nodes->slots) Push({from, static_cast<Slot>(slot), kSeek});
    } else {
      for (const uint32_t pool : demand_.nodes->pools) FollowHolesOf(pool);
    }
  }

  std::optional<SweepAnswer> Run() {
    while (!events_.empty() && events_.front().time < question_.starts.end) {
      const Tick time = events_.front().time;
      const bool rose = HandleEventsAt(time);
      if (only_answer_) return std::move(only_answer_);
      if (rose && HasEnough()) {
        if (std::optional<SweepAnswer> answer = Ask(time)) return answer;
      }
      FollowRoomyNodes(time);
    }
    return std::nullopt;
  }

 private:
  enum Kind : uint32_t {
    kRise,    // A node with room may have more.
    kShrink,  // A node with room may have less.
    kSeek,    // A node without room may have some from now.
    kHole,    // The same, by the word of a trail.
  };
  struct Event {
    Tick time = 0;
    Slot slot = 0;
    Kind kind = kSeek;
    uint32_t trail = 0;
    Tick hole_start = 0;
    friend auto operator<=>(const Event&, const Event&) = default;
  };
  // The holes of one pool that have room for the job, one after another.
  struct Trail {
    HoleIndex* holes = nullptr;
    HoleSize wanted;
    std::vector<HoleIndex::Moment> moments;
    size_t next = 0;
  };

  void Push(Event event) {
    if (event.time >= kNever) return;
    events_.push_back(event);
    std::ranges::push_heap(events_, std::greater());
  }

  // Returns whether some node may have more to offer than before.
  bool HandleEventsAt(Tick time) {
    bool rose = false;

    while (!events_.empty() && events_.front().time == time) {
      std::ranges::pop_heap(events_, std::greater());
      const Event event = events_.back();
      events_.pop_back();
      const size_t before = visited_.size();
      if (event.kind == kHole) {
        VisitHole(event);
      } else if (event.kind == kSeek) {
        Seek(event.slot, time);
      } else {
        Visit(event.slot, time);
      }
      rose = rose || (event.kind != kShrink && visited_.size() > before);
      if (only_answer_) break;
    }
    return rose;
  }

  void FollowHolesOf(uint32_t pool) {
    const LeastNeeds& least = LeastOn(inventory_.pools()[pool].slots.front());
    if (!least.fits) return;
    int64_t gpus = 0;
    for (const selection::GresNeed& need : demand_.needs.gres) {
      if (need.is_gpu) gpus += GresCount(demand_.needs, need, demand_.needs.least);
    }
    Trail& trail = trails_.emplace_back(
        Trail{.holes = &timeline_.HoleIndexOf(pool),
              .wanted = HoleSize::Of(question_.length, least.cpus, least.memory, gpus)});
    const auto index = static_cast<uint32_t>(trails_.size() - 1);
    const Tick from = question_.starts.start;
    if (!question_.nothing_fits_earlier) {
      trail.holes->Across(trail.wanted, Window::Of(from, question_.length), trail.moments);
      for (const HoleIndex::Moment moment : trail.moments) {
        timeline_.ProfileOf(moment.slot).Expect(moment.step);
        Push({from, moment.slot, kHole, index, moment.time});
      }
    }
    trail.holes->Next(trail.wanted, {.time = from}, trail.moments);
    PushNextHole(index);
  }

  void PushNextHole(uint32_t index) {
    Trail& trail = trails_[index];
    if (trail.next == trail.moments.size() && trail.next > 0) {
      const HoleIndex::Moment last = trail.moments.back();
      trail.holes->Next(trail.wanted, {last.time, last.slot + 1}, trail.moments);
      trail.next = 0;
    }
    if (trail.moments.empty()) return;
    const HoleIndex::Moment moment = trail.moments[trail.next++];
    timeline_.ProfileOf(moment.slot).Expect(moment.step);
    Push({moment.time, moment.slot, kHole, index, moment.time});
  }

  void VisitHole(const Event& event) {
    if (demand_.nodes->slots.Test(event.slot) && (needs_one_ || !roomy_.contains(event.slot)) &&
        !Visit(event.slot, event.time)) {
      trails_[event.trail].holes->Correct({event.hole_start, event.slot},
                                          timeline_.ProfileOf(event.slot));
    }
    if (event.hole_start == event.time && !only_answer_) PushNextHole(event.trail);
  }

  const LeastNeeds& LeastOn(Slot slot) {
    const selection::Shape& shape = inventory_.ShapeOf(slot);
    return least_ && least_->shape == &shape ? *least_ : least_.emplace(demand_.needs, shape);
  }

  void Seek(Slot slot, Tick time) {
    if (!demand_.nodes->slots.Test(slot) || !timeline_.allowed().Test(slot)) return;
    const LeastNeeds& least = LeastOn(slot);
    if (!least.fits) return;
    const size_t budget = demand_.nodes->count == 1 ? SIZE_MAX : kSeekBudget;
    const Profile::Sought sought =
        timeline_.ProfileOf(slot).Seek(time, question_.length, budget, least);
    if (sought.fits && sought.start == time) {
      Visit(slot, time);
    } else {
      Push({sought.start, slot, kSeek});
    }
  }

  // Works out the node's room for a start at `time`, and returns whether it has any.
  bool Visit(Slot slot, Tick time) {
    const Profile& profile = timeline_.ProfileOf(slot);
    profile.LeastIn(Window::Of(time, question_.length), free_, FewestCpusOnANode(demand_.needs));
    const std::optional<selection::NodeLoad> room =
        RoomFor(demand_.needs, inventory_.ShapeOf(slot), free_);
    if (!needs_one_) SetRoom(slot, room);
    if (!room) {
      if (trails_.empty()) Push({profile.EndOf(profile.StepAt(time)), slot, kSeek});
    } else if (needs_one_) {
      only_answer_ = {.start = time, .placement = PlaceOn(inventory_, demand_, slot, free_)};
    } else {
      visited_.push_back(slot);
    }
    return room.has_value();
  }

  void SetRoom(Slot slot, std::optional<selection::NodeLoad> room) {
    const selection::NodeLoad none{0, 0};
    const auto known = room ? roomy_.try_emplace(slot, none).first : roomy_.find(slot);
    if (known == roomy_.end()) return;
    tasks_ += room.value_or(none).tasks - known->second.tasks;
    shared_gres_ += room.value_or(none).shared_gres - known->second.shared_gres;
    if (room) {
      known->second = *room;
    } else {
      roomy_.erase(known);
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
  bool needs_one_;  // The first node with any room is the answer.
  std::optional<SweepAnswer> only_answer_;
  absl::InlinedVector<Event, 16> events_;  // A heap, with at most one for each node and trail.
  absl::InlinedVector<Trail, 2> trails_;   // If there are none, each node is searched by itself.

  // The nodes that have room at the sweep's time, and their totals.
  absl::flat_hash_map<Slot, selection::NodeLoad> roomy_;
  int64_t tasks_ = 0;
  int64_t shared_gres_ = 0;
  absl::InlinedVector<Slot, 16> visited_;  // Those of them that have no event.
  Amounts free_;

  std::optional<LeastNeeds> least_;  // On the shape that was last met.
};

}  // namespace

std::optional<SweepAnswer> Sweep(Timeline& timeline, const SweepQuestion& question) {
  if (question.demand->exclusive_topo) return SweepVacancies(timeline, question);
  const selection::Demand& demand = *question.demand;
  if (demand.nodes->count == 1 && question.takes_first_node && TakesOneNode(demand) &&
      !demand.needs.whole && demand.needs.gres.empty()) {
    return SeekOnOnlyNode(timeline, question);
  }
  return Sweeper(timeline, question).Run();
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

bool FutureOffers::IsVacant(Slot slot) {
  return VacantFrom(timeline_, slot, window_.start, window_.end - window_.start) == window_.start;
}

bool FutureOffers::FreeOn(Slot slot, Amounts& free) {
  if (!timeline_.allowed().Test(slot)) return false;
  timeline_.ProfileOf(slot).LeastIn(window_, free);
  return true;
}

}  // namespace hpcsched::planning
