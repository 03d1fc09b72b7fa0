#include "sched/timeline/timeline.h"

#include <algorithm>
#include <utility>

namespace hpcsched::planning {
namespace {

// Calls visit(stretch) for each longest stretch that overlaps `window` in which `cpus` are free.
template <typename Visit>
void ForEachIdleStretch(const Profile& profile, int64_t cpus, Window window, Visit visit) {
  const auto is_idle = [&](size_t step) { return profile.AmountsOf(step)[kCpus] >= cpus; };
  size_t step = profile.StepAt(window.start);
  while (step > 0 && is_idle(step) && is_idle(step - 1)) --step;
  for (; step < profile.size() && profile.StartOf(step) < window.end; ++step) {
    if (!is_idle(step)) continue;
    const Tick start = profile.StartOf(step);
    while (step + 1 < profile.size() && is_idle(step + 1)) ++step;
    visit(Window{start, profile.EndOf(step)});
  }
}

// Every job needs a CPU, so a hold of these keeps all out.
AmountsView AllCpusOf(const Inventory& inventory, Slot slot) {
  return AmountsView(inventory.ShapeOf(slot).capacity).first(1);
}

}  // namespace

Timeline::Timeline(const SchedView& view, Tick now, const SetAside* inside)
    : view_(view), now_(now), inside_(inside) {
  if (inside != nullptr) {
    inside_slots_ = view.held_resources.usable();
    if (!inside->flexible) {
      inside_slots_ &= inside->slots;
      for (const auto& [slot, part] : inside->parts) NoteReserved(slot, now);
    }
  }
  for (const SetAside& other : *view.reservations) {
    const std::optional<Window> next = other.MayHinder(inside) ? other.NextAt(now) : std::nullopt;
    if (!next) continue;
    closed_.push_back(&other);
    for (const size_t slot : other.slots) {
      if (inside == nullptr || next->start < other.KeepsUntil(slot, inside))
        NoteReserved(slot, next->start);
    }
  }
  for (const auto& [slot, until] : view.sleepers->falling()) NoteReserved(slot, now);
}

// Which run frees a shared CPU depends on the order of their ends, so such nodes go by the limits.
std::span<const NodeHold> Timeline::HoldsOn(const NodeUse& use) {
  if (!view_.held_resources.has_predictions() || use.has_overlaps) return use.holds;
  predicted_holds_ = use.holds;
  for (NodeHold& hold : predicted_holds_) {
    const std::optional<Tick> predicted = view_.held_resources.runs()[hold.run].predicted_end;
    if (predicted > now_) hold.end = std::min(hold.end, *predicted);
  }
  std::ranges::sort(predicted_holds_, {}, &NodeHold::end);
  return predicted_holds_;
}

Profile& Timeline::Build(Slot slot) {
  if (profile_at_.empty()) {
    profile_at_.resize(inventory().size());
    profiles_.reserve(inventory().size());
  }
  const NodeUse& use = view_.held_resources.node(slot);
  Profile& profile = profiles_.emplace_back(now_, use.free.amounts, use.holds.size() + 5);
  profile_at_[slot] = &profile;
  const bool has_gres = use.free.amounts.size() > kFirstGres;
  const std::span<const NodeHold> holds = HoldsOn(use);
  for (const NodeHold& hold : holds) {
    if (hold.end >= kNever) break;
    // What is overdue is expected to end at any moment.
    const std::span<int64_t> free = profile.RaisedFrom(std::max(hold.end, now_ + 1));
    free[kCpus] += hold.freed_cpus;
    free[kMemory] += hold.memory;
    if (!has_gres || hold.share->gres.empty()) continue;
    const Amounts amounts = inventory().AmountsOf(*hold.share);
    for (size_t index = kFirstGres; index < amounts.size(); ++index) free[index] += amounts[index];
  }
  if (view_.held_resources.has_exclusive_users()) {
    for (const NodeHold& hold : holds) {
      if (!view_.held_resources.runs()[hold.run].tenancy.exclusive_to_user) continue;
      SubtractAllCpus(slot, profile, {now_, std::max(hold.end, now_ + 1)});
    }
  }
  const absl::btree_map<Slot, Tick>& falling = view_.sleepers->falling();
  if (const auto until = falling.find(slot); until != falling.end())
    SubtractAllCpus(slot, profile, {now_, std::max(until->second, now_ + 1)});
  if (!closed_.empty() || Confines(slot)) KeepReserved(slot, holds, profile);
  return profile;
}

void Timeline::KeepReserved(Slot slot, std::span<const NodeHold> holds, Profile& profile) {
  std::vector<const SetAside*> with_parts;
  for (const SetAside* closed : closed_) {
    if (!closed->slots.Test(slot) || closed->KeepsUntil(slot, inside_) <= now_) continue;
    if (closed->parts.contains(slot)) {
      with_parts.push_back(closed);
      continue;
    }
    for (const Window window : closed->windows)
      SubtractAllCpus(slot, profile, closed->At(window, now_));
  }
  if (with_parts.empty() && !Confines(slot)) return;
  SplitNode& split = split_.try_emplace(slot, slot, profile).first->second;
  for (const SetAside* aside : with_parts) split.KeepFor(*aside, aside->KeepsUntil(slot, inside_));
  if (Confines(slot)) split.ConfineTo(*inside_);
  for (const NodeHold& hold : holds) {
    const Run& run = view_.held_resources.runs()[hold.run];
    const std::string& reservation = run.request->reservation;
    if (reservation.empty()) continue;
    Amounts amounts = inventory().AmountsOf(*hold.share);
    if (!run.keeps_cpus()) amounts[kCpus] = 0;
    split.Attribute(reservation, {now_, std::max(hold.end, now_ + 1)}, amounts);
  }
  profile = split.Open();
}

bool Timeline::HoldOnSplitNode(Slot slot, const UnappliedHold& hold, AmountsView amounts) {
  if (closed_.empty() && !Confines(slot)) return false;
  Profile& profile = BuiltProfileOf(slot);
  const auto split = split_.find(slot);
  if (split == split_.end()) return false;
  split->second.Hold(hold.of != nullptr ? absl::string_view(hold.of->name) : "", hold.window,
                     amounts);
  profile = split->second.Open();
  // Room may now also begin where it used to stay the same.
  for (size_t step = profile.StepAt(hold.window.start) + 1;
       step < profile.size() && profile.StartOf(step) <= hold.window.end; ++step) {
    NoteHolesFrom(slot, profile.StartOf(step));
  }
  return true;
}

void Timeline::SubtractAllCpus(Slot slot, Profile& profile, Window window) const {
  profile.Subtract(window, AllCpusOf(inventory(), slot));
}

void Timeline::ApplyHolds() {
  std::span<const selection::PlacedNode> nodes = unapplied_nodes_;
  for (const UnappliedHold& hold : unapplied_) {
    const auto apply = [&](Slot slot, AmountsView amounts) {
      if (HoldOnSplitNode(slot, hold, amounts)) return;
      BuiltProfileOf(slot).Subtract(hold.window, amounts);
      NoteHolesFrom(slot, hold.window.end);
    };
    for (const selection::PlacedNode& node : nodes.first(hold.placed))
      apply(node.slot, node.amounts);
    nodes = nodes.subspan(hold.placed);
    for (const Slot slot : hold.slots) apply(slot, AllCpusOf(inventory(), slot));
  }
  // Unlike clear, these keep the memory.
  unapplied_.resize(0);
  unapplied_nodes_.resize(0);
}

void Timeline::NoteHolesFrom(Slot slot, Tick time) {
  if (hole_indexes_.empty() || time >= kNever || !allowed().Test(slot)) return;
  if (HoleIndex* index = hole_indexes_[inventory().PoolOf(slot)].get()) {
    index->Update({time, slot}, BuiltProfileOf(slot));
  }
}

HoleIndex& Timeline::HoleIndexOf(uint32_t pool) {
  if (!unapplied_.empty()) ApplyHolds();
  for (const HoleIndex::Spot& spot : doubted_) {
    const Slot slot = spot.moment.slot;
    hole_indexes_[inventory().PoolOf(slot)]->Correct(spot, BuiltProfileOf(slot));
  }
  doubted_.clear();
  hole_indexes_.resize(inventory().pools().size());
  std::unique_ptr<HoleIndex>& index = hole_indexes_[pool];
  if (index != nullptr) return *index;
  const selection::Pool& members = inventory().pools()[pool];
  index = std::make_unique<HoleIndex>(inventory().shape(members.shape));
  for (const Slot slot : members.slots) {
    if (!allowed().Test(slot)) continue;
    const Profile& profile = BuiltProfileOf(slot);
    for (size_t step = profile.StepAt(now_ + 1); step < profile.size(); ++step) {
      index->Update({std::max(profile.StartOf(step), now_ + 1), slot}, profile);
    }
  }
  return *index;
}

inline void Timeline::NoteReserved(Slot slot, Tick start) {
  if (first_reserved_.empty()) first_reserved_.assign(inventory().size(), kNever);
  first_reserved_[slot] = std::min(first_reserved_[slot], start);
}

Window Timeline::IdleAround(Slot slot, Tick time) {
  Window idle{time, time};
  ForEachIdleStretch(ProfileOf(slot), inventory().ShapeOf(slot).capacity[kCpus], {time, time + 1},
                     [&idle](Window stretch) { idle = stretch; });
  return idle;
}

IdleIndex& Timeline::IdleIndexFor(std::span<const uint32_t> pools) {
  if (!idle_index_) idle_index_.emplace(inventory());
  for (const uint32_t pool : pools) {
    if (!idle_index_->Has(pool)) IndexPool(pool);
  }
  return *idle_index_;
}

void Timeline::IndexPool(uint32_t pool) {
  ApplyHolds();
  idle_index_->Open(pool);
  // Neighbours are mostly idle together, and are added together.
  Window batch_idle;
  std::vector<Slot> batch;
  const auto add = [&](Slot slot, Window idle) {
    if (idle != batch_idle) {
      idle_index_->Add(pool, std::exchange(batch_idle, idle), batch);
      batch.clear();
    }
    batch.push_back(slot);
  };
  const selection::Pool& members = inventory().pools()[pool];
  const int64_t cpus = inventory().shape(members.shape).capacity[kCpus];
  for (const Slot slot : members.slots) {
    if (!allowed().Test(slot)) continue;
    const NodeUse& use = view_.held_resources.node(slot);
    const bool is_plain = (profile_at_.empty() || profile_at_[slot] == nullptr) &&
                          FirstReserved(slot) == kNever && !use.has_overlaps;
    if (is_plain) {
      add(slot, {use.holds.empty() ? now_ : std::max(HoldsOn(use).back().end, now_ + 1), kNever});
    } else {
      ForEachIdleStretch(BuiltProfileOf(slot), cpus, {now_, kNever},
                         [&](Window idle) { add(slot, idle); });
    }
  }
  idle_index_->Add(pool, batch_idle, batch);
}

void Timeline::CarveIdle(const selection::PlacedNode& node, Window window, HoldKind kind) {
  const uint32_t pool = inventory().PoolOf(node.slot);
  if (!idle_index_->Has(pool) || !allowed().Test(node.slot)) return;
  const int64_t cpus = inventory().ShapeOf(node.slot).capacity[kCpus];
  const auto carve = [&](Window idle) { idle_index_->Carve(pool, idle, node.slot, window); };
  // A whole node that starts needs no profile, which would mean applying every hold.
  if (kind == HoldKind::kStart && node.amounts[kCpus] == cpus &&
      window.end <= ClearUntil(node.slot)) {
    carve({now_, ClearUntil(node.slot)});
  } else {
    ForEachIdleStretch(ProfileOf(node.slot), cpus, window, carve);
  }
}

void Timeline::Hold(Window window, const selection::Placement& consumed, HoldKind kind,
                    const SetAside* of) {
  for (const selection::PlacedNode& node : consumed) {
    if (idle_index_) CarveIdle(node, window, kind);
    if (kind == HoldKind::kReservation) NoteReserved(node.slot, window.start);
    if (kind == HoldKind::kOverlap) {
      overlapped_.Resize(inventory().size());
      overlapped_.Set(node.slot);
    }
  }
  unapplied_.push_back({.window = window, .placed = consumed.size(), .of = of});
  for (const selection::PlacedNode& node : consumed) unapplied_nodes_.push_back(node);
  if (hole_indexes_.empty() || consumed.empty() || window.end >= kNever) return;
  const Slot first = consumed.front().slot;
  if (HoleIndex* index = hole_indexes_[inventory().PoolOf(first)].get())
    index->Expect({window.end, first});
}

SlotList Timeline::HoldIdle(const IdleIndex::Fit& fit, Tick length, SlotLists& lists) {
  const std::span<Slot> slots = lists.Add(fit.count);
  idle_index_->Take(fit, length, slots);
  HoldWhole(Window::Of(fit.start, length), slots);
  return slots;
}

void Timeline::HoldWhole(Window window, SlotList slots) {
  for (const Slot slot : slots) NoteReserved(slot, window.start);
  unapplied_.push_back({.window = window, .slots = slots});
  if (profile_at_.empty()) return;
  // A node is mostly idle towards the end of its plan.
  constexpr size_t kLastSteps = 8;
  for (const Slot slot : slots) {
    if (const Profile* profile = profile_at_[slot])
      profile->ExpectSoon(profile->size() - std::min(profile->size(), kLastSteps));
  }
}

}  // namespace hpcsched::planning
