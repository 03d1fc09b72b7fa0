#include "planner/naive_claims.h"

#include <algorithm>
#include <functional>

namespace hpcsched::test {

using planning::SetAside;
using planning::Tick;
using planning::Window;
using selection::Amounts;
using selection::Slot;

namespace {

bool IsConfining(const SetAside* aside) { return aside != nullptr && !aside->flexible; }
bool Covers(Window window, Tick time) { return window.start <= time && time < window.end; }

void TakeFrom(Amounts& amounts, const Amounts& taken) {
  std::ranges::transform(amounts, taken, amounts.begin(), std::minus());
}

// Whether `other`, which has the node, matters to the jobs of `inside` there.
bool Matters(const SetAside& other, const SetAside* inside, Slot slot) {
  if (inside == nullptr || &other == inside) return inside == nullptr;
  if (!inside->slots.Test(slot) || !other.windows.front().Overlaps(inside->windows.front()))
    return inside->flexible;
  return other.parts.contains(slot) && inside->parts.contains(slot);
}

}  // namespace

bool NaiveClaims::AreNeededFor(const SchedView& view) {
  const auto is_inside = [](const planning::Way& way) { return !way.reservation().empty(); };
  return std::ranges::any_of(
             *view.reservations,
             [](const SetAside& aside) { return aside.lead || !aside.parts.empty(); }) ||
         std::ranges::any_of(view.queue.jobs(), [&](const PendingJob& job) {
           return planning::AnyWay(planning::DetailsOf(job).components, is_inside);
         });
}

NaiveClaims::NaiveClaims(const SchedView& view, Tick now)
    : view_(view), now_(now), claims_(view.inventory->size()) {
  for (size_t index = 0; index < view.held_resources.runs().size(); ++index) {
    const planning::Run& run = view.held_resources.runs()[index];
    if (run.allocation == nullptr) continue;
    for (const NodeShare& share : run.allocation->nodes) {
      claims_[view.inventory->SlotOf(share.node)].push_back({Named(run.request->reservation),
                                                             {now, std::max(run.end, now + 1)},
                                                             view.inventory->AmountsOf(share)});
    }
  }
}

const SetAside* NaiveClaims::Named(const std::string& name) const {
  const auto found = std::ranges::find(*view_.reservations, name, &SetAside::name);
  return found == view_.reservations->end() ? nullptr : &*found;
}

Window NaiveClaims::Placed(const SetAside& aside, Window window) const {
  return {aside.lead ? now_ + *aside.lead : window.start, window.end};
}

bool NaiveClaims::MayStartAt(const planning::Way& way, Tick start) const {
  const SetAside* own = Named(way.reservation());
  if (!IsConfining(own)) return own != nullptr || way.reservation().empty();
  const Window open = own->windows.front();
  const Window beyond{open.end, Window::Of(start, way.length).end};
  const auto is_reached = [&](const SetAside& other) {
    return &other != own && other.slots.Overlaps(own->slots) && beyond.start < beyond.end &&
           std::ranges::any_of(
               other.windows,
               [&](Window window) { return Placed(other, window).Overlaps(beyond); });
  };
  const auto is_delayed = [&](const Claim& claim) {
    return claim.window.start > now_ && !IsConfining(claim.inside) && beyond.start < beyond.end &&
           claim.window.Overlaps(beyond);
  };
  const auto delays_a_job = [&](size_t slot) {
    return std::ranges::any_of(claims_[slot], is_delayed);
  };
  return Covers(open, start) &&
         (!way.is_drawn_in || (std::ranges::none_of(*view_.reservations, is_reached) &&
                               std::ranges::none_of(own->slots, delays_a_job)));
}

void NaiveClaims::Add(const SetAside* inside, Window window,
                      const selection::Placement& placement) {
  for (const selection::PlacedNode& node : placement)
    claims_[node.slot].push_back(
        {inside, window, view_.inventory->Consumed(node.slot, node.amounts)});
}

// The jobs of a reservation that confines them are planned apart from all others.
bool NaiveClaims::Sees(const SetAside* inside, const Claim& claim) const {
  return claim.window.start == now_ || claim.inside == inside ||
         (!IsConfining(inside) && !IsConfining(claim.inside));
}

Amounts NaiveClaims::LessUseOf(const SetAside& aside, Amounts part, const SetAside* inside,
                               Slot slot, Tick time) const {
  for (const Claim& claim : claims_[slot]) {
    if (claim.inside == &aside && Covers(claim.window, time) && Sees(inside, claim))
      TakeFrom(part, claim.amounts);
  }
  return part;
}

std::optional<Amounts> NaiveClaims::FreeAt(const SetAside* inside, Slot slot, Tick time) const {
  if (!view_.held_resources.usable().Test(slot) ||
      (IsConfining(inside) && !inside->slots.Test(slot)))
    return std::nullopt;
  Amounts free = view_.inventory->ShapeOf(slot).capacity;
  for (const Claim& claim : claims_[slot]) {
    if (Covers(claim.window, time) && Sees(inside, claim)) TakeFrom(free, claim.amounts);
  }
  for (const SetAside& other : *view_.reservations) {
    const auto holds = [&](Window window) { return Covers(Placed(other, window), time); };
    if (!other.slots.Test(slot) || !Matters(other, inside, slot) ||
        std::ranges::none_of(other.windows, holds) ||
        (IsConfining(inside) && time >= inside->windows.front().end)) {
      continue;
    }
    if (!other.parts.contains(slot)) return std::nullopt;
    Amounts unused = LessUseOf(other, other.parts.at(slot).kept, inside, slot, time);
    for (int64_t& amount : unused) amount = std::max<int64_t>(amount, 0);
    TakeFrom(free, unused);
  }
  if (IsConfining(inside) && inside->parts.contains(slot)) {
    std::ranges::transform(free,
                           LessUseOf(*inside, inside->parts.at(slot).most, inside, slot, time),
                           free.begin(), std::ranges::min);
  }
  return free;
}

Tick NaiveClaims::FirstReserved(const SetAside* inside, Slot slot) const {
  Tick first = IsConfining(inside) && inside->parts.contains(slot) ? now_ : planning::kNever;
  for (const SetAside& other : *view_.reservations) {
    if (!other.slots.Test(slot) || !Matters(other, inside, slot)) continue;
    for (const Window window : other.windows) {
      if (window.end > now_) first = std::min(first, Placed(other, window).start);
    }
  }
  for (const Claim& claim : claims_[slot]) {
    if (claim.window.start > now_ && Sees(inside, claim))
      first = std::min(first, claim.window.start);
  }
  return first;
}

}  // namespace hpcsched::test
