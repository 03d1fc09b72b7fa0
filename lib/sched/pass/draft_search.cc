// Draft: finding where a job fits.
#include <algorithm>
#include <utility>

#include "sched/pass/draft.h"
#include "select/neighbours.h"

namespace hpcsched::planning {
namespace {

// A limit that is cut to fit a gap is never made longer than this.
constexpr Tick kLongestCutLimit = kMinute * 60 * 24 * 365;

Tick LongestOf(const Fit& fit) {
  return std::ranges::max_element(fit.parts, {}, &Fit::Part::length)->length;
}

Fit FitOf(Tick start, Fit::Part part, Fit::Means means = Fit::Means::kFreeResources) {
  Fit fit{.start = start, .means = means};
  fit.parts.push_back(std::move(part));
  return fit;
}

// The last start at which `length` ends by `deadline`, plus one.
Tick StartsEnd(Tick deadline, Tick length) {
  return deadline >= kNever ? kNever : deadline - length + 1;
}

// A job that did not ask for a reservation is not ended with it, so it must leave the next in time.
Tick EndOfDrawnJobs(const SchedView& view, const SetAside& magnet, Tick now) {
  const Tick end = magnet.windows.front().end;
  Tick until = kNever;
  for (const SetAside& other : *view.reservations) {
    if (&other == &magnet || !other.slots.Overlaps(magnet.slots)) continue;
    if (const std::optional<Window> next = other.NextAt(other.lead ? now : end))
      until = std::min(until, std::max(next->start, end));
  }
  return until;
}

// Nodes that are off have room for most jobs, so a search would go through all of them in vain.
bool LacksPoweredRoom(const Inventory& inventory, const Occupancy& occupancy,
                      const PowerBudget& power, const selection::Demand& demand) {
  int64_t lacking = demand.min_nodes - power.spare();
  if (lacking <= 0) return false;
  for (const size_t slot : demand.nodes->slots & power.powered() & occupancy.open()) {
    const Amounts& free = occupancy.FreeOn(slot).amounts;
    if (Fits(demand.needs, inventory.ShapeOf(slot), demand.needs.least, free) && --lacking == 0)
      return false;
  }
  return true;
}

}  // namespace

Draft::Draft(const SchedView& view, absl::Time now, const std::vector<Tick>* standing)
    : view_(view),
      inventory_(*view.inventory),
      now_(ToTick(now)),
      takes_only_free_(standing != nullptr),
      occupancy_(view),
      outside_(view, occupancy_, now_, nullptr,
               standing != nullptr && !standing->empty() ? standing : nullptr),
      licenses_(view, now_),
      preemptor_(view, occupancy_, now),
      limits_(view, now),
      power_(PowerBudget::Of(view)) {
  // The earlier plan may count on all that are spare.
  if (power_ && standing != nullptr && !standing->empty()) power_->SpareNone();
  for (const SetAside& aside : *view.reservations) {
    inside_.push_back(aside.slots.None()
                          ? nullptr
                          : std::make_unique<NodeSearch>(view, occupancy_, now_, &aside, nullptr));
    if (aside.flexible && inside_.back() != nullptr)
      flexible_.push_back(&inside_.back()->timeline());
    has_magnets_ = has_magnets_ || aside.magnetic;
    drawn_until_.push_back(aside.magnetic ? EndOfDrawnJobs(view, aside, now_) : kNever);
  }
}

const SetAside* Draft::ReservationOf(const Way& way) const {
  if (way.reservation().empty()) return nullptr;
  const auto found = std::ranges::find(*view_.reservations, way.reservation(), &SetAside::name);
  return found == view_.reservations->end() ? nullptr : &*found;
}

NodeSearch& Draft::SearchOf(const Way& way) {
  const SetAside* aside = ReservationOf(way);
  if (aside == nullptr) return outside_;
  const std::unique_ptr<NodeSearch>& inside = inside_[aside - view_.reservations->data()];
  return inside != nullptr ? *inside : outside_;
}

const Timeline* Draft::TimelineOf(const Way& way) {
  const bool is_gone = !way.reservation().empty() && ReservationOf(way) == nullptr;
  return is_gone ? nullptr : &SearchOf(way).timeline();
}

Window Draft::StartsOf(const Way& way, Window starts) const {
  if (way.reservation().empty()) return starts;
  const SetAside* aside = ReservationOf(way);
  if (aside == nullptr) return {kNever, starts.start};
  if (aside->flexible) return starts;
  Window open = aside->windows.front();
  if (way.is_drawn_in) {
    open.end =
        std::min(open.end, StartsEnd(drawn_until_[aside - view_.reservations->data()], way.length));
  }
  return {std::max(starts.start, open.start), std::min(starts.end, open.end)};
}

bool Draft::IsOpenAt(const Way& way, Tick start) const {
  const Window open = StartsOf(way, {start, kNever});
  return open.start == start && open.end > start;
}

Window Draft::StartsOf(const JobDetails& job) const {
  Window starts{std::max(job.begin, now_), kNever};
  for (const Component& component : job.components) {
    if (job.deadline < kNever) {
      const Way& shortest = *std::ranges::min_element(component.ways, {}, &Way::least_length);
      starts.end = std::min(starts.end, StartsEnd(job.deadline, shortest.least_length));
    }
    if (component.request->reservation.empty()) continue;
    Window any{kNever, -kNever};
    for (const Way& way : component.ways) {
      const Window open = StartsOf(way, starts);
      any = {std::min(any.start, open.start), std::max(any.end, open.end)};
    }
    starts = any;
  }
  return starts;
}

bool Draft::HasReservedLicenses(const Way& way) const {
  const SetAside* aside = ReservationOf(way);
  return aside != nullptr && !aside->licenses.empty();
}

Tick Draft::EarliestLicenses(const JobDetails& job, const Way& way, Tick from, Tick length) {
  if (job.licenses.empty()) return from;
  return licenses_.Earliest(job.licenses, HasReservedLicenses(way), from, length);
}

Tick Draft::EarliestLicenses(const JobDetails& job, Tick from, Tick length) {
  if (job.licenses.empty()) return from;
  Tick earliest = kNever;
  for (const Way& way : job.components.front().ways)
    earliest = std::min(earliest, EarliestLicenses(job, way, from, length));
  return earliest;
}

bool Draft::LacksLicenses(const JobDetails& job) { return EarliestLicenses(job, now_, 1) > now_; }

std::optional<Fit> Draft::FitNow(const PendingJob& job) {
  const JobDetails& details = DetailsOf(job);
  const Window starts = StartsOf(details);
  if (starts.start > now_ || starts.end <= now_) return std::nullopt;
  if (details.components.size() > 1) {
    return FitWithinLimits(
        job, [&](const Bitstring* within) { return FitComponentsAt(job, now_, within); });
  }
  if (std::optional<Fit> fit =
          FitFirstWay(job, [&](const Way& way) { return FitWayNow(job, way); }))
    return fit;
  if (takes_only_free_ || (!occupancy_.has_cpu_sharers() && !view_.MayTakeBusyCpus()))
    return std::nullopt;
  return FitFirstWay(job, [&](const Way& way) { return FitByForce(job, way); });
}

bool Draft::EachComponentFitsAlone(const PendingJob& job) {
  const JobDetails& details = DetailsOf(job);
  const Window starts = StartsOf(details);
  if (starts.start > now_ || starts.end <= now_ || LacksLicenses(details)) return false;
  const auto fits = [&](const Way& way) {
    return IsOpenAt(way, now_) && limits_.MightStart(way) &&
           SearchOf(way).PlaceNow(way, job.user(), way.least_length).has_value();
  };
  return std::ranges::all_of(details.components, [&](const Component& component) {
    return std::ranges::any_of(component.ways, fits);
  });
}

std::optional<Fit> Draft::FitInsteadOf(const PendingJob& job, std::span<const RunIndex> victims) {
  const Window starts = StartsOf(DetailsOf(job));
  if (starts.start > now_ || starts.end <= now_ || DetailsOf(job).components.size() > 1) {
    return std::nullopt;
  }
  return FitFirstWay(job, [&](const Way& way) { return FitByForce(job, way, victims); });
}

// A plugin knows nothing of a group's nodes, so where it adds too many it is offered fewer.
std::optional<Fit> Draft::FitWithinLimits(
    const PendingJob& job, absl::FunctionRef<std::optional<Fit>(const Bitstring*)> find) {
  std::optional<Fit> fit = FitWithinPower(find);
  std::optional<Bitstring> within;
  while (fit && !limits_.MayStart(job, *fit)) {
    std::optional<Bitstring> fewer = limits_.SlotsWithinLimit(job, *fit);
    if (!fewer) return std::nullopt;
    if (within) *fewer &= *within;
    within = std::move(fewer);
    fit = FitWithinPower(find, &*within);
  }
  return fit;
}

std::optional<Fit> Draft::FitWithinPower(
    absl::FunctionRef<std::optional<Fit>(const Bitstring*)> find, const Bitstring* within) {
  std::optional<Fit> fit = find(within);
  if (fit && power_ && !power_->Allows(*fit)) {
    Bitstring fewer = power_->SlotsInsteadOf(*fit);
    if (within != nullptr) fewer &= *within;
    fit = find(&fewer);
    if (fit && !power_->Allows(*fit)) fit.reset();
  }
  return fit;
}

std::optional<Fit> Draft::FitWayWithin(
    const Way& way, const Bitstring* within,
    absl::FunctionRef<std::optional<Fit>(const Way&)> fit_way) const {
  if (within == nullptr) return fit_way(way);
  std::optional<Fit> found = fit_way(Confined(inventory_, way, *within));
  if (found) found->parts.front().way = &way;
  return found;
}

std::optional<Fit> Draft::FitFirstWay(const PendingJob& job,
                                      absl::FunctionRef<std::optional<Fit>(const Way&)> fit_way) {
  for (const Way& way : DetailsOf(job).components.front().ways) {
    if (!IsOpenAt(way, now_) || !limits_.MightStart(way)) continue;
    const auto find = [&](const Bitstring* within) { return FitWayWithin(way, within, fit_way); };
    if (std::optional<Fit> fit = FitWithinLimits(job, find)) return fit;
  }
  return std::nullopt;
}

std::optional<Fit> Draft::FitWayNow(const PendingJob& job, const Way& way) {
  if (power_ && LacksPoweredRoom(inventory_, occupancy_, *power_, way.demand)) return std::nullopt;
  const JobDetails& details = DetailsOf(job);
  NodeSearch& search = SearchOf(way);
  std::optional<Fit> fit;
  const auto fits_for = [&](Tick length) {
    if (now_ >= StartsEnd(details.deadline, length) ||
        EarliestLicenses(details, way, now_, length) > now_) {
      return false;
    }
    std::optional<selection::Placement> placement = search.PlaceNow(way, job.user(), length);
    if (!placement ||
        now_ + view_.sleepers->BootTimeOf(*placement, now_) >= StartsEnd(details.deadline, length))
      return false;
    fit = FitOf(now_, {.way = &way, .length = length, .placement = *std::move(placement)});
    return true;
  };
  if (fits_for(way.length) || way.least_length == way.length || !fits_for(way.least_length)) {
    return fit;
  }
  // The longest limit, in whole minutes, that fits.
  Tick minutes = way.least_length / kMinute;
  Tick too_many = (std::min(way.length - 1, kLongestCutLimit) / kMinute) + 1;
  while (too_many - minutes > 1) {
    const Tick middle = (minutes + too_many) / 2;
    (fits_for(middle * kMinute) ? minutes : too_many) = middle;
  }
  return fit;
}

std::optional<Fit> Draft::FitByForce(const PendingJob& job, const Way& way,
                                     std::span<const RunIndex> chosen) {
  const JobDetails& details = DetailsOf(job);
  const Tick length =
      details.deadline < kNever ? std::min(way.length, details.deadline - now_) : way.length;
  if (length < way.least_length || EarliestLicenses(details, way, now_, length) > now_)
    return std::nullopt;
  NodeSearch& search = SearchOf(way);
  const auto fit_holding = [&](Tick held) -> std::optional<Fit> {
    if (way.demand.cpu_sharers > 1 && occupancy_.has_cpu_sharers()) {
      if (std::optional<selection::Placement> placement =
              search.PlaceSharing(way, job.user(), held)) {
        return FitOf(now_, {.way = &way, .length = length, .placement = *std::move(placement)},
                     Fit::Means::kSharing);
      }
    }
    std::optional<Eviction> eviction =
        chosen.empty() ? preemptor_.Find(search.timeline(), way, job.user(), held)
                       : preemptor_.FindAmong(chosen, search.timeline(), way, job.user(), held);
    if (!eviction) return std::nullopt;
    Fit fit = FitOf(now_, {.way = &way, .length = length, .placement = eviction->placement},
                    Fit::Means::kPreemption);
    fit.eviction = *std::move(eviction);
    return fit;
  };
  // It also holds its nodes while some of them boot.
  Tick allowed = 0;
  while (std::optional<Fit> fit = fit_holding(length + allowed)) {
    const Tick needed = view_.sleepers->BootTimeOf(fit->parts.front().placement, now_);
    if (needed <= allowed) return fit;
    allowed = needed;
  }
  return std::nullopt;
}

std::optional<Fit> Draft::FitLater(const PendingJob& job, Window starts) {
  const JobDetails& details = DetailsOf(job);
  const Window allowed = StartsOf(details);
  starts = {std::max({starts.start, allowed.start, now_ + 1}), std::min(starts.end, allowed.end)};
  if (starts.start >= starts.end || !limits_.MayReserve(job)) return std::nullopt;
  if (details.components.size() > 1) return FitComponentsLater(job, starts);
  std::optional<Fit> earliest;
  for (const Way& way : details.components.front().ways) {
    const Window open = StartsOf(way, starts);
    if (open.start >= open.end || !limits_.MayReserve(job, way)) continue;
    const auto fit_way = [&](const Way& tried) { return FitWayLater(details, tried, open); };
    const auto find = [&](const Bitstring* within) { return FitWayWithin(way, within, fit_way); };
    if (std::optional<Fit> fit = power_ ? FitWithinPower(find) : fit_way(way)) {
      starts.end = fit->start;
      earliest = std::move(fit);
    }
  }
  return earliest;
}

// The further searches cost as much as the cluster is large, so only the first jobs get them.
std::optional<FuturePlace> Draft::EarliestWhenUp(const Way& way, Tick length, Window starts) {
  constexpr int kMostSearchesAmongAwake = 64;
  NodeSearch& search = SearchOf(way);
  const Sleepers& sleepers = *view_.sleepers;
  const Bitstring& slots = way.demand.nodes->slots;
  std::optional<FuturePlace> place = search.Earliest(way, length, starts);
  if (!place || !sleepers.any() || searches_among_awake_ == kMostSearchesAmongAwake ||
      slots.IsSubsetOf(sleepers.awake())) {
    return place;
  }
  ++searches_among_awake_;
  const Tick first = place->start;
  const Sleepers::UpTimes up = sleepers.UpTimesOf(slots, now_);
  if (first < up.all) {
    place = up.all < starts.end ? search.Earliest(way, length, {up.all, starts.end}) : std::nullopt;
  }
  const auto prefer = [&](const Bitstring& nodes, Tick from) {
    const Window window{std::max(first, from), place ? place->start + 1 : starts.end};
    if (window.start >= window.end ||
        std::cmp_less(slots.CountOverlap(nodes), way.demand.min_nodes))
      return;
    if (auto better = search.Earliest(Confined(inventory_, way, nodes), length, window))
      place = std::move(better);
  };
  if (sleepers.Has(Sleepers::Depth::kWaking)) prefer(sleepers.up_or_waking(), up.waking);
  prefer(sleepers.awake(), now_);
  return place;
}

std::optional<Fit> Draft::FitWayLater(const JobDetails& job, const Way& way, Window starts) {
  const Tick length = way.least_length;
  starts = {EarliestLicenses(job, way, starts.start, length),
            std::min(starts.end, StartsEnd(job.deadline, length))};
  while (std::optional<FuturePlace> place = EarliestWhenUp(way, length, starts)) {
    starts.start = EarliestLicenses(job, way, place->start, length);
    if (starts.start > place->start) continue;
    return FitOf(place->start, {.way = &way,
                                .length = length,
                                .placement = std::move(place->placement),
                                .idle_nodes = std::move(place->idle_nodes)});
  }
  return std::nullopt;
}

std::optional<Fit> Draft::FitComponentsAt(const PendingJob& job, Tick start,
                                          const Bitstring* within) {
  Siblings none{.share_nodes = DetailsOf(job).components_share_nodes};
  if (start != now_) return FitComponentsBy(job, start, within, none);
  while (true) {
    std::optional<Fit> fit = FitComponentsBy(job, start, within, none);
    if (!fit) {
      // The plugin may give one component what another needs, where the plan has promised room for
      // all.
      if (!view_.traits.accepts_any_nodes || std::exchange(none.as_planned, true)) return fit;
      continue;
    }
    const Tick needed = BootTimeOf(*fit);
    if (needed <= none.boot_time) return fit;
    none.boot_time = needed;
  }
}

std::optional<Fit> Draft::FitComponentsBy(const PendingJob& job, Tick start,
                                          const Bitstring* within, Siblings siblings) {
  const JobDetails& details = DetailsOf(job);
  Fit fit{.start = start};
  fit.parts.resize(details.components.size());
  for (const size_t index : details.placing_order) {
    Fit::Part& part = fit.parts[index];
    for (const Way& way : details.components[index].ways) {
      const Tick length =
          details.deadline < kNever ? std::min(way.length, details.deadline - start) : way.length;
      if (length < way.least_length || !IsOpenAt(way, start) || !limits_.MightStart(way)) continue;
      NodeSearch& search = SearchOf(way);
      std::optional<Way> confined;
      const Way& tried =
          within != nullptr ? confined.emplace(Confined(inventory_, way, *within)) : way;
      std::optional<selection::Placement> placement =
          start == now_ ? search.PlaceNow(tried, job.user(), length, &siblings)
                        : search.PlaceAt(tried, Window::Of(start, length), siblings);
      if (!placement) continue;
      part = {.way = &way, .length = length, .placement = *std::move(placement)};
      break;
    }
    if (part.way == nullptr) return std::nullopt;
    selection::RemainingOffers::Add(
        inventory_, WithNeighbours(inventory_, part.way->demand, part.placement), siblings.taken);
  }
  if (EarliestLicenses(details, *fit.parts.front().way, start, LongestOf(fit)) > start)
    return std::nullopt;
  return fit;
}

std::optional<Fit> Draft::FitComponentsLater(const PendingJob& job, Window starts) {
  const JobDetails& details = DetailsOf(job);
  Tick longest = 1;
  for (const Component& component : details.components) {
    longest = std::max(longest, std::ranges::min_element(component.ways, {}, &Way::length)->length);
  }
  while (starts.start < starts.end) {
    // The job starts no earlier than any of its components could alone.
    Tick start = EarliestLicenses(details, starts.start, longest);
    for (const Component& component : details.components) {
      Tick earliest = kNever;
      for (const Way& way : component.ways) {
        const Window open = StartsOf(way, {start, starts.end});
        if (open.start >= open.end) continue;
        const std::optional<FuturePlace> place = SearchOf(way).Earliest(
            way, details.deadline < kNever ? way.least_length : way.length, open);
        if (place) earliest = std::min(earliest, place->start);
      }
      start = earliest;
    }
    if (start == starts.start) {
      const auto find = [&](const Bitstring* within) {
        return FitComponentsAt(job, start, within);
      };
      if (std::optional<Fit> fit = FitWithinPower(find)) return fit;
      start = kNever;
      for (const Component& component : details.components) {
        for (const Way& way : component.ways) {
          start = std::min(start, SearchOf(way).NextChange(way, starts.start));
        }
      }
    }
    starts.start = start;
  }
  return std::nullopt;
}

}  // namespace hpcsched::planning
