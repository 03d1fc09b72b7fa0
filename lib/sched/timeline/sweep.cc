#include "sched/timeline/sweep.h"

#include <algorithm>
#include <functional>
#include <span>
#include <utility>

#include <absl/container/btree_map.h>

#include "sched/timeline/vacancy.h"
#include "select/arithmetic.h"
#include "select/chosen_nodes.h"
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

// Whether the first nodes that have enough together are never more than the job may have.
bool TakesAnyNodesInOrder(const selection::Demand& demand) {
  const selection::NodeLoad least = demand.needs.least;
  const int tasks = least.tasks - (least.tasks % demand.needs.task_step);
  return demand.rules == nullptr && !demand.blocks && !demand.request->contiguous &&
         demand.wanted_nodes <= demand.max_nodes &&
         selection::CappedProduct(demand.max_nodes, tasks) >= demand.tasks &&
         selection::CappedProduct(demand.max_nodes, least.shared_gres) >= demand.shared_gres;
}

// A node without room that may have some from `time`.
struct Lead {
  enum Source : uint32_t {
    kSeek,    // It is searched by itself.
    kAcross,  // It has a hole from before the sweep's beginning.
    kTrail,
  };

  Tick time = 0;
  Slot slot = 0;
  Source source : 2 = kSeek;
  uint32_t index : 30 = 0;  // Of that hole or trail.
};

// A node with room that may have another from `time`.
struct RoomChange {
  Tick time = 0;
  Slot slot = 0;
  bool may_rise = false;
};

// By time, and then by slot.
template <typename Event>
class EventHeap {
 public:
  Tick NextTime() const { return events_.empty() ? kNever : events_.front().time; }
  Slot NextSlot() const { return events_.front().slot; }
  void Push(Event event) {
    if (event.time >= kNever) return;
    events_.emplace_back();
    size_t at = events_.size() - 1;
    for (; at > 0 && kIsLater(events_[(at - 1) / 2], event); at = (at - 1) / 2)
      events_[at] = events_[(at - 1) / 2];
    events_[at] = event;
  }
  Event Pop() {
    std::ranges::pop_heap(events_, kIsLater);
    const Event event = events_.back();
    events_.pop_back();
    return event;
  }
  void Clear() { events_.clear(); }

 private:
  static constexpr auto kIsLater = [](const Event& a, const Event& b) {
    return a.time != b.time ? a.time > b.time : a.slot > b.slot;
  };

  std::vector<Event> events_;
};

// The holes of one pool that have room for the job, one after another.
struct Trail {
  Trail(HoleIndex& index, HoleSize wanted, Window starts, const LeastNeeds& of_pool)
      : holes(index, wanted, starts), least(of_pool) {}

  HoleIndex::Cursor holes;
  LeastNeeds least;
};

struct RoomyNode : selection::ChosenNode {
  HoleIndex::Spot found_at;  // Without a leaf, if it was not found in the index.
};

}  // namespace

struct SweepMemory::Buffers {
  EventHeap<Lead> leads;
  EventHeap<RoomChange> changes;  // One for each node with room.
  std::vector<Trail> trails;      // If there are none, each node is searched by itself.
  std::vector<HoleIndex::Spot> across;
  std::vector<RoomyNode> nodes;    // The first ones have room at the sweep's time.
  std::vector<uint32_t> position;  // By slot, among those; anything for another node.
  std::vector<Slot> slots;         // Of those, in order.
  std::vector<Slot> chosen;
  std::vector<selection::ChosenNode*> chosen_nodes;
};

namespace {

class Sweeper {
 public:
  Sweeper(Timeline& timeline, SweepMemory::Buffers& buffers, const SweepQuestion& question)
      : timeline_(timeline),
        inventory_(timeline.inventory()),
        question_(question),
        demand_(*question.demand),
        state_(buffers) {
    if (question.takes_first_node && !question.fills_nodes) {
      needs_one_ = TakesOneNode(demand_);
      takes_lowest_ = !needs_one_ && TakesAnyNodesInOrder(demand_);
    }
    state_.leads.Clear();
    state_.changes.Clear();
    state_.trails.clear();
    state_.across.clear();
    if (!needs_one_) state_.position.resize(inventory_.size());
    const Tick from = question.starts.start;
    const selection::NodeRules* rules = demand_.rules.get();
    if (rules != nullptr && std::ssize(rules->required) == demand_.max_nodes) {
      for (const auto& required : rules->required) state_.leads.Push({from, required.slot});
    } else if (demand_.nodes->count <= kFewNodes || !timeline.IsWorthIndexingHoles()) {
      for (const size_t slot : demand_.nodes->slots)
        state_.leads.Push({from, static_cast<Slot>(slot)});
    } else {
      for (const uint32_t pool : demand_.nodes->pools) FollowHolesOf(pool);
    }
  }

  std::optional<SweepAnswer> Run() {
    while (true) {
      const Tick time = std::min(state_.leads.NextTime(), state_.changes.NextTime());
      if (time >= std::min(question_.starts.end, kNever)) return std::nullopt;
      bool rose = false;
      while (state_.changes.NextTime() == time) {
        const RoomChange change = state_.changes.Pop();
        rose = (Visit(change.slot, time, LeastOn(change.slot)) && change.may_rise) || rose;
      }
      while (state_.leads.NextTime() == time && !(takes_lowest_ && HasAllItWants())) {
        const Lead lead = state_.leads.Pop();
        const bool has_room = Follow(lead);
        if (has_room && needs_one_) {
          return SweepAnswer{time, PlaceOn(inventory_, demand_, lead.slot, Spare().free)};
        }
        rose = rose || has_room;
      }
      if (!HasEnough()) continue;
      if (takes_lowest_) return SweepAnswer{time, TakeLowest(time)};
      if (!rose) continue;
      if (std::optional<SweepAnswer> answer = Ask(time)) return answer;
    }
  }

 private:
  void FollowHolesOf(uint32_t pool) {
    const LeastNeeds least(demand_.needs, inventory_.shape(inventory_.pools()[pool].shape));
    if (!least.fits) return;
    int64_t gpus = 0;
    for (const selection::GresNeed& need : demand_.needs.gres) {
      if (need.is_gpu) gpus += GresCount(demand_.needs, need, demand_.needs.least);
    }
    HoleIndex& holes = timeline_.HoleIndexOf(pool);
    const HoleSize wanted(question_.length, least.cpus, least.memory, gpus);
    const Tick from = question_.starts.start;
    if (!question_.nothing_fits_earlier) {
      auto index = static_cast<uint32_t>(state_.across.size());
      holes.Across(wanted, Window::Of(from, question_.length), state_.across);
      for (; index < state_.across.size(); ++index)
        state_.leads.Push({from, state_.across[index].moment.slot, Lead::kAcross, index});
    }
    state_.trails.emplace_back(holes, wanted, question_.starts, least);
    PushNextHole(static_cast<uint32_t>(state_.trails.size() - 1));
  }

  void PushNextHole(uint32_t trail) {
    HoleIndex::Cursor& holes = state_.trails[trail].holes;
    if (!holes.Advance()) return;
    // Their plans are fetched from memory together. A job for one node mostly takes one of the
    // first.
    holes.LookAhead(needs_one_ ? 3 : 15, [this](const HoleIndex::Moment& moment) {
      timeline_.ProfileOf(moment.slot).ExpectSoon(moment.step);
    });
    const HoleIndex::Moment& moment = holes.spot().moment;
    state_.leads.Push({moment.time, moment.slot, Lead::kTrail, trail});
  }

  // Returns whether that gave the node room.
  bool Follow(const Lead& lead) {
    if (lead.source == Lead::kSeek) return Seek(lead.slot, lead.time);
    Trail* const trail = lead.source == Lead::kTrail ? &state_.trails[lead.index] : nullptr;
    const HoleIndex::Spot& spot =
        trail != nullptr ? trail->holes.spot() : state_.across[lead.index];
    bool has_room = false;
    if (demand_.nodes->slots.Test(lead.slot) && FindRoomy(lead.slot) == nullptr) {
      const Profile& profile = timeline_.ProfileOf(lead.slot);
      profile.Expect(spot.moment.step);
      has_room = Visit(lead.slot, lead.time, trail != nullptr ? trail->least : LeastOn(lead.slot));
      if (has_room && !needs_one_) {
        state_.nodes[roomy_ - 1].found_at = spot;
      } else if (has_room || trail == nullptr || !trail->holes.Correct(profile)) {
        timeline_.Doubt(spot);
      }
    }
    if (trail != nullptr && !(has_room && needs_one_)) PushNextHole(lead.index);
    return has_room;
  }

  const LeastNeeds& LeastOn(Slot slot) {
    const selection::Shape& shape = inventory_.ShapeOf(slot);
    return least_ && least_->shape == &shape ? *least_ : least_.emplace(demand_.needs, shape);
  }

  bool Seek(Slot slot, Tick time) {
    if (!demand_.nodes->slots.Test(slot) || !timeline_.allowed().Test(slot)) return false;
    const LeastNeeds& least = LeastOn(slot);
    if (!least.fits) return false;
    const size_t budget = demand_.nodes->count == 1 ? SIZE_MAX : kSeekBudget;
    const Profile::Sought sought =
        timeline_.ProfileOf(slot).Seek(time, question_.length, budget, least);
    if (sought.fits && sought.start == time) return Visit(slot, time, least);
    state_.leads.Push({sought.start, slot});
    return false;
  }

  // Works out the node's room for a start at `time`, and returns whether it has any.
  bool Visit(Slot slot, Tick time, const LeastNeeds& least) {
    RoomyNode* const known = FindRoomy(slot);
    RoomyNode& node = known != nullptr ? *known : Spare();
    const Profile::Around around = timeline_.ProfileOf(slot).LeastIn(
        Window::Of(time, question_.length), node.free, least.cpus, least.memory);
    const std::optional<selection::NodeLoad> room =
        node.free[kCpus] >= least.cpus && node.free[kMemory] >= least.memory
            ? RoomFor(demand_.needs, *least.shape, node.free)
            : std::nullopt;
    if (known != nullptr) Count(node, -1);
    if (!room) {
      if (known != nullptr) Forget(node);
      if (state_.trails.empty()) state_.leads.Push({around.rise, slot});
      return false;
    }
    if (needs_one_) return true;
    if (known == nullptr) {
      state_.position[slot] = roomy_++;
      node.node = inventory_.NodeAt(slot);
      node.slot = slot;
      node.found_at.leaf = nullptr;
    }
    node.room = *room;
    Count(node, 1);
    const Tick shrink = around.fall >= kNever ? kNever : around.fall - question_.length + 1;
    state_.changes.Push({std::min(around.rise, shrink), slot, around.rise <= shrink});
    return true;
  }

  // The first of `nodes` that is not in use.
  RoomyNode& Spare() {
    return roomy_ < state_.nodes.size() ? state_.nodes[roomy_] : state_.nodes.emplace_back();
  }

  RoomyNode* FindRoomy(Slot slot) {
    if (roomy_ == 0) return nullptr;
    const uint32_t position = state_.position[slot];
    return position < roomy_ && state_.nodes[position].slot == slot ? &state_.nodes[position]
                                                                    : nullptr;
  }

  void Forget(RoomyNode& node) {
    const RoomyNode& last = state_.nodes[--roomy_];
    state_.position[last.slot] = state_.position[node.slot];
    node = last;
  }

  void Count(const RoomyNode& node, int sign) {
    nodes_ += sign;
    tasks_ += sign * node.room.tasks;
    shared_gres_ += sign * node.room.shared_gres;
    if (!takes_lowest_ && demand_.tasks > 0) nodes_by_room_[node.room.tasks] += sign;
  }

  bool HasEnough() {
    return nodes_ >= demand_.min_nodes && tasks_ >= demand_.tasks &&
           shared_gres_ >= demand_.shared_gres &&
           (demand_.rules == nullptr ||
            std::ranges::all_of(demand_.rules->required, [this](const auto& node) {
              return FindRoomy(node.slot) != nullptr;
            }));
  }
  bool HasAllItWants() { return nodes_ >= demand_.wanted_nodes && HasEnough(); }

  // What the plugin would choose. Leads come in the order of their slots, so of the many nodes that
  // may come free together, those above the ones that suffice are never looked at.
  selection::Placement TakeLowest(Tick time) {
    SortRoomySlots();
    std::vector<Slot>& chosen = state_.chosen;
    chosen.clear();
    nodes_ = tasks_ = shared_gres_ = 0;
    for (auto known = state_.slots.begin(); known != state_.slots.end() && !HasAllItWants();) {
      if (state_.leads.NextTime() != time || state_.leads.NextSlot() > *known) {
        Count(*FindRoomy(*known), 1);
        chosen.push_back(*known++);
      } else if (const Lead lead = state_.leads.Pop(); Follow(lead)) {
        chosen.push_back(lead.slot);
      }
    }
    state_.chosen_nodes.clear();
    for (const Slot slot : chosen) {
      RoomyNode* const node = FindRoomy(slot);
      state_.chosen_nodes.push_back(node);
      if (node->found_at.leaf != nullptr) timeline_.Doubt(node->found_at);
    }
    return ShareOutAmong(inventory_, demand_, state_.chosen_nodes);
  }

  void SortRoomySlots() {
    state_.slots.clear();
    for (const RoomyNode& node : std::span(state_.nodes).first(roomy_))
      state_.slots.push_back(node.slot);
    std::ranges::sort(state_.slots);
  }

  // As many of them as the job may have.
  bool HaveRoomiestEnough() const {
    int64_t nodes = demand_.max_nodes;
    int64_t tasks = 0;
    for (auto alike = nodes_by_room_.begin(); alike != nodes_by_room_.end() && nodes > 0; ++alike) {
      tasks += std::min(nodes, alike->second) * alike->first;
      nodes -= alike->second;
    }
    return tasks >= demand_.tasks;
  }

  std::optional<SweepAnswer> Ask(Tick time) {
    if (!HaveRoomiestEnough()) return std::nullopt;
    SortRoomySlots();
    FutureOffers offers(timeline_, Window::Of(time, question_.length), state_.slots,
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
  SweepMemory::Buffers& state_;
  bool needs_one_ = false;     // The first node with any room is the answer.
  bool takes_lowest_ = false;  // The first nodes that have enough together are.

  uint32_t roomy_ = 0;  // How many nodes have room.
  // The totals of those, or of the ones that are chosen so far.
  int64_t nodes_ = 0;
  int64_t tasks_ = 0;
  int64_t shared_gres_ = 0;
  absl::btree_map<int, int64_t, std::greater<>> nodes_by_room_;  // In tasks, where Ask needs it.
  std::optional<LeastNeeds> least_;                              // On the shape that was last met.
};

}  // namespace

SweepMemory::SweepMemory() = default;
SweepMemory::~SweepMemory() = default;

SweepMemory::Buffers& SweepMemory::buffers() {
  if (buffers_ == nullptr) buffers_ = std::make_unique<Buffers>();
  return *buffers_;
}

std::optional<SweepAnswer> Sweep(Timeline& timeline, SweepMemory& memory,
                                 const SweepQuestion& question) {
  if (question.demand->exclusive_topo) return SweepVacancies(timeline, question);
  const selection::Demand& demand = *question.demand;
  if (demand.nodes->count == 1 && question.takes_first_node && TakesOneNode(demand) &&
      !demand.needs.whole && demand.needs.gres.empty()) {
    return SeekOnOnlyNode(timeline, question);
  }
  return Sweeper(timeline, memory.buffers(), question).Run();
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
