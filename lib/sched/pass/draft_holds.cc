// Draft: entering a fit into the plan.
#include <algorithm>
#include <utility>

#include "sched/pass/draft.h"
#include "select/first_fit.h"
#include "select/neighbours.h"
#include "select/node_share.h"

namespace hpcsched::planning {

selection::Placement Draft::Consumed(Fit::Part& part) const {
  for (selection::PlacedNode& node : part.placement) {
    inventory_.KeepConsumed(node.slot, node.amounts);
    // In the future the node is closed to all; at present Occupancy lets in its user's jobs.
    if (part.way->demand.exclusive_to_user) {
      node.amounts[kCpus] = inventory_.ShapeOf(node.slot).capacity[kCpus] + 1;
    }
  }
  return WithNeighbours(inventory_, part.way->demand, std::move(part.placement));
}

Bitstring Draft::BusyCpusFor(const selection::PlacedNode& node, const Way& way,
                             Fit::Means means) const {
  if (means == Fit::Means::kFreeResources) return {};
  if (means == Fit::Means::kPreemption) {
    return preemptor_.CpusFor(node.slot, way.demand.partition->priority_tier);
  }
  // The least shared that are enough.
  const std::vector<CpuUser> users = occupancy_.CpuUsersOf(node.slot);
  Bitstring cpus;
  for (int most = 1;
       most < way.demand.cpu_sharers && std::cmp_less(cpus.Count(), node.amounts[kCpus]); ++most) {
    cpus = CpusOpenTo(inventory_.ShapeOf(node.slot).cpus, users, way.demand.cpu_sharers, most);
  }
  return cpus;
}

Tick Draft::BootTimeOf(const Fit& fit) const {
  Tick longest = 0;
  for (const Fit::Part& part : fit.parts)
    longest = std::max(longest, view_.sleepers->BootTimeOf(part.placement, now_));
  return longest;
}

ComponentStart Draft::Allocate(const Fit::Part& part, Fit::Means means, UserId user) {
  const Way& way = *part.way;
  ComponentStart start{
      .partition = way.demand.partition,
      .time_limit = part.length == way.length ? way.demand.time_limit : ToDuration(part.length),
      .allocation = {.licenses = way.demand.request->licenses},
      .terms = way.terms};
  if (way.in_one_reservation) start.reservation = way.reservation();
  // Occupancy keeps pointers to the shares.
  std::vector<NodeShare>& shares = start.allocation.nodes;
  shares.reserve(part.placement.size());
  for (const selection::PlacedNode& node : part.placement) {
    shares.push_back(ChooseShare(inventory_, way.demand, node, occupancy_.FreeOn(node.slot),
                                 BusyCpusFor(node, way, means)));
    occupancy_.Take(shares.back(), Tenancy::Of(way.demand, user),
                    inventory_.Consumed(node.slot, node.amounts));
  }
  if (way.demand.exclusive_topo)
    occupancy_.TakeNeighbours(start.allocation, Tenancy::Of(way.demand, user));
  return start;
}

void Draft::Start(const PendingJob& job, Fit fit, Plan& plan) {
  const JobDetails& details = DetailsOf(job);
  const bool waits = fit.means == Fit::Means::kPreemption && fit.eviction.waits;
  PlannedStart start{.job = job.id(), .revision = view_.revision};
  if (details.is_limited) limits_.NoteStart(fit);
  if (power_) power_->Take(fit);
  if (fit.means == Fit::Means::kPreemption) {
    selection::Placement& claimed = fit.eviction.placement;
    claimed = WithNeighbours(inventory_, fit.parts.front().way->demand, std::move(claimed));
    preemptor_.Commit(fit.eviction);
  }
  for (const RunIndex index : fit.eviction.victims) {
    const Run& victim = view_.held_resources.runs()[index];
    if (victim.preempt_mode == PreemptMode::kSuspend) {
      start.suspends.push_back(victim.id);
    } else {
      const bool cancels = victim.preempt_mode == PreemptMode::kCancel;
      plan.preemptions.push_back({.victim = victim.id,
                                  .preemptor = job.id(),
                                  .mode = cancels ? PreemptMode::kCancel : PreemptMode::kRequeue});
    }
  }

  const HoldKind kind =
      fit.means == Fit::Means::kFreeResources ? HoldKind::kStart : HoldKind::kOverlap;
  const Tick boot_time = BootTimeOf(fit);
  Tick longest = 0;
  for (Fit::Part& part : fit.parts) {
    if (!waits) start.components.push_back(Allocate(part, fit.means, job.user()));
    const Window window = Window::Of(now_, part.length + boot_time);
    const selection::Placement consumed = Consumed(part);
    const SetAside* of = ReservationOf(*part.way);
    outside_.timeline().Hold(window, consumed, kind, of);
    for (const std::unique_ptr<NodeSearch>& inside : inside_) {
      if (inside != nullptr) inside->timeline().Hold(window, consumed, kind, of);
    }
    longest = std::max(longest, part.length);
  }
  licenses_.Hold(details.licenses, HasReservedLicenses(*fit.parts.front().way),
                 Window::Of(now_, longest + boot_time));
  if (!waits) plan.starts.push_back(std::move(start));
}

absl::InlinedVector<Timeline*, 1> Draft::TimelinesBeside(Timeline& own) {
  if (own.inside() != nullptr && !own.inside()->flexible) return {&own};
  absl::InlinedVector<Timeline*, 1> all = {&outside_.timeline()};
  all.insert(all.end(), flexible_.begin(), flexible_.end());
  return all;
}

// A job that did not ask for a reservation may outlast it only at no cost to those ahead of it.
void Draft::KeepDrawnJobsFrom(Slot slot, Window window) {
  for (size_t index = 0; index < drawn_until_.size(); ++index) {
    const SetAside& aside = (*view_.reservations)[index];
    const Tick end = aside.windows.front().end;
    if (aside.magnetic && window.end > end && aside.slots.Test(slot))
      drawn_until_[index] = std::min(drawn_until_[index], std::max(window.start, end));
  }
}

SlotList Draft::Reserve(const PendingJob& job, Fit fit, bool lists_nodes) {
  const JobDetails& details = DetailsOf(job);
  if (details.is_limited) limits_.NoteReservation(fit);
  if (power_) power_->Take(fit);
  size_t placed = 0;
  for (const Fit::Part& part : fit.parts) placed += part.placement.size();
  const std::span<Slot> slots =
      lists_nodes && placed > 0 ? slot_lists_.Add(placed) : std::span<Slot>();
  auto next_slot = slots.begin();
  SlotList idle_nodes;
  Tick longest = 0;
  for (Fit::Part& part : fit.parts) {
    Timeline& timeline = SearchOf(*part.way).timeline();
    const bool meets_drawn_jobs =
        has_magnets_ && (timeline.inside() == nullptr || timeline.inside()->flexible);
    if (part.idle_nodes) {
      idle_nodes = timeline.HoldIdle(*part.idle_nodes, part.length, slot_lists_);
      for (Timeline* flexible : flexible_)
        flexible->HoldWhole(Window::Of(fit.start, part.length), idle_nodes);
      if (meets_drawn_jobs) {
        for (const Slot slot : idle_nodes)
          KeepDrawnJobsFrom(slot, Window::Of(fit.start, part.length));
      }
    } else {
      if (lists_nodes) {
        for (const selection::PlacedNode& node : part.placement) *next_slot++ = node.slot;
      }
      const selection::Placement consumed = Consumed(part);
      if (meets_drawn_jobs) {
        for (const selection::PlacedNode& node : consumed)
          KeepDrawnJobsFrom(node.slot, Window::Of(fit.start, part.length));
      }
      for (Timeline* each : TimelinesBeside(timeline)) {
        each->Hold(Window::Of(fit.start, part.length), consumed, HoldKind::kReservation,
                   ReservationOf(*part.way));
      }
    }
    longest = std::max(longest, part.length);
  }
  licenses_.Hold(details.licenses, HasReservedLicenses(*fit.parts.front().way),
                 Window::Of(fit.start, longest));
  return lists_nodes && !idle_nodes.empty() ? idle_nodes : slots;
}

std::vector<ComponentStart> Draft::Sketch(Fit fit) {
  std::vector<ComponentStart> components;
  for (Fit::Part& part : fit.parts) {
    const selection::Demand& demand = part.way->demand;
    if (part.idle_nodes) {
      Bitstring slots(inventory_.size());
      const SlotList taken =
          outside_.timeline().HoldIdle(*part.idle_nodes, part.length, slot_lists_);
      for (const Slot slot : taken) slots.Set(slot);
      selection::IdleOffers offers(inventory_, slots);
      part.placement =
          Place(inventory_, demand, selection::FirstFit(), offers).value_or(selection::Placement());
    }
    ComponentStart& start = components.emplace_back(ComponentStart{
        .partition = demand.partition,
        .time_limit = fit.start == now_ ? ToDuration(part.length) : demand.time_limit,
        .allocation = {.licenses = demand.request->licenses},
        .terms = part.way->terms});
    for (const selection::PlacedNode& node : part.placement) {
      start.allocation.nodes.push_back(
          ChooseShare(inventory_, demand, node, IdleParts(inventory_, node.slot), {}));
    }
  }
  return components;
}

}  // namespace hpcsched::planning
