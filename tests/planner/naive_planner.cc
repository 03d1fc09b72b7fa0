#include "planner/naive_planner.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/check.h"
#include "select/first_fit.h"

namespace hpcsched::test {

using planning::DetailsOf;
using planning::JobDetails;
using planning::kMinute;
using planning::kNever;
using planning::Tick;
using planning::Way;
using planning::Window;
using selection::Amounts;
using selection::kCpus;
using selection::Slot;

namespace {

constexpr int64_t kReservedElements = 20;

bool AllTakeWholeNodes(const SchedView& view) {
  return std::ranges::all_of(view.queue.jobs(), [](const PendingJob& job) {
    const JobDetails& details = DetailsOf(job);
    return details.components.size() == 1 &&
           std::ranges::all_of(details.components.front().ways,
                               [](const Way& way) { return way.demand.needs.whole; });
  });
}

}  // namespace

class NaivePass::ListedOffers final : public selection::Offers {
 public:
  ListedOffers(const NaivePass& pass, std::vector<Slot> slots, size_t first, Tick end)
      : pass_(pass), slots_(std::move(slots)), first_(first), end_(end) {}

  std::optional<Slot> Next() override {
    return next_ < slots_.size() ? std::optional(slots_[next_++]) : std::nullopt;
  }

  bool FreeOn(Slot slot, Amounts& free) override {
    if (!pass_.roomy_.Test(slot)) return false;
    free = pass_.inventory_.ShapeOf(slot).capacity;
    if (pass_.claims_) free = pass_.LeastByClaims(slot, first_, end_).value_or(free);
    if (pass_.claims_ || pass_.stride_ == 0) return true;
    for (size_t at = first_; at < pass_.slices_.size() && pass_.slices_[at].start < end_; ++at) {
      const int32_t* amounts = &pass_.slices_[at].free[slot * pass_.stride_];
      for (size_t kind = 0; kind < free.size(); ++kind) {
        free[kind] = std::min<int64_t>(free[kind], amounts[kind]);
      }
    }
    return true;
  }

  bool IsVacant(Slot slot) override {
    for (size_t at = first_; at < pass_.slices_.size() && pass_.slices_[at].start < end_; ++at) {
      if (pass_.slices_[at].used.Test(slot)) return false;
    }
    return true;
  }

 private:
  const NaivePass& pass_;
  std::vector<Slot> slots_;
  size_t first_;
  Tick end_;
  size_t next_ = 0;
};

NaivePass::NaivePass(const SchedView& view, absl::Time now)
    : view_(view),
      inventory_(*view.inventory),
      now_(planning::ToTick(now)),
      first_reserved_(inventory_.size(), kNever) {
  Slice all{
      .start = now_, .idle = view.held_resources.usable(), .open = view.held_resources.usable()};
  all.used = Bitstring(inventory_.size());
  if (!AllTakeWholeNodes(view)) {
    for (Slot slot = 0; slot < inventory_.size(); ++slot) {
      stride_ = std::max(stride_, inventory_.ShapeOf(slot).capacity.size());
    }
    for (Slot slot = 0; slot < inventory_.size(); ++slot) {
      const Amounts& capacity = inventory_.ShapeOf(slot).capacity;
      all.free.insert(all.free.end(), capacity.begin(), capacity.end());
      all.free.resize((slot + 1) * stride_);
    }
  }
  for (const License& license : config().settings().licenses) all.licenses.push_back(license.count);
  slices_.push_back(std::move(all));
  Split(now_ + 1);

  for (size_t index = 0; index < view.held_resources.runs().size(); ++index) {
    const planning::Run& run = view.held_resources.runs()[index];
    if (run.allocation == nullptr) continue;
    selection::Placement held;
    for (const NodeShare& share : (run.granted ? run.granted : run.allocation)->nodes) {
      held.push_back(
          {.slot = inventory_.SlotOf(share.node), .amounts = inventory_.AmountsOf(share)});
    }
    Take({now_, std::max(run.end, now_ + 1)}, run.granted ? WithItsBlocks(held) : held,
         run.licenses);
  }
  if (NaiveClaims::AreNeededFor(view)) claims_.emplace(view, now_);
  for (const planning::SetAside& aside : *view.reservations) {
    if (aside.lead) Split(now_ + *aside.lead);
    for (const Window window : aside.windows) {
      if (window.end <= now_) continue;
      const size_t first = Split(std::max(window.start, now_));
      for (size_t at = first, end = Split(window.end); at < end; ++at) {
        slices_[at].idle -= aside.slots;
        slices_[at].open -= aside.slots;
        slices_[at].used |= aside.slots;
      }
      for (const size_t slot : aside.slots) {
        first_reserved_[slot] = std::min(first_reserved_[slot], window.start);
      }
    }
  }
}

int64_t NaivePass::free_cpus() const {
  int64_t cpus = view_.held_resources.free_cpus();
  for (const Entry& start : starts_) {
    for (const Part& part : start.parts) {
      for (const selection::PlacedNode& node : part.kept) {
        if (view_.held_resources.usable().Test(node.slot)) cpus -= node.amounts[kCpus];
      }
    }
  }
  return cpus;
}

// Returns the slice that begins at `time`.
size_t NaivePass::Split(Tick time) {
  if (time >= kNever) return slices_.size();
  const auto next = std::ranges::lower_bound(slices_, time, {}, &Slice::start);
  const auto index = static_cast<size_t>(next - slices_.begin());
  if (next == slices_.end() || next->start != time) {
    slices_.insert(next, Slice(*std::prev(next)))->start = time;
  }
  return index;
}

Amounts NaivePass::FreeIn(const Slice& slice, Slot slot) const {
  const int32_t* first = &slice.free[slot * stride_];
  return {first, first + inventory_.ShapeOf(slot).capacity.size()};
}

void NaivePass::Take(Window window, const selection::Placement& placement,
                     const planning::LicenseCounts& licenses) {
  Bitstring nodes(inventory_.size());
  for (const selection::PlacedNode& node : placement) nodes.Set(node.slot);
  const size_t first = Split(window.start);
  for (size_t at = first, end = Split(window.end); at < end; ++at) {
    Slice& slice = slices_[at];
    slice.idle -= nodes;
    slice.used |= nodes;
    for (size_t license = 0; license < licenses.size(); ++license) {
      HPCSCHED_CHECK((slice.licenses[license] -= licenses[license]) >= 0,
                     "a licence is used twice");
    }
    if (stride_ == 0) continue;
    for (const selection::PlacedNode& node : placement) {
      const Amounts amounts = inventory_.Consumed(node.slot, node.amounts);
      int32_t* free = &slice.free[node.slot * stride_];
      for (size_t kind = 0; kind < amounts.size(); ++kind) {
        HPCSCHED_CHECK((free[kind] -= amounts[kind]) >= 0, "a node is oversubscribed");
      }
      if (free[kCpus] == 0) slice.open.Clear(node.slot);
    }
  }
}

selection::Placement NaivePass::WithItsBlocks(selection::Placement placement) const {
  Bitstring own(config().node_count());
  for (const selection::PlacedNode& node : placement) own.Set(inventory_.NodeAt(node.slot).value());
  for (const Block& block : config().blocks()) {
    if (!block.nodes.Overlaps(own)) continue;
    for (const size_t node : block.nodes - own) {
      const Slot slot = inventory_.SlotOf(NodeIndex(node));
      Amounts amounts(inventory_.ShapeOf(slot).capacity.size());
      amounts[kCpus] = inventory_.ShapeOf(slot).capacity[kCpus];
      placement.push_back({.slot = slot, .amounts = amounts});
    }
  }
  return placement;
}

void NaivePass::Enter(const PendingJob& job, const Entry& entry) {
  Tick longest = 0;
  for (const Part& part : entry.parts) {
    const Window window = Window::Of(entry.start, part.length);
    if (claims_) claims_->Add(part.inside, window, part.kept);
    // Plans that are made apart may count on the same resources.
    Take(window, claims_ && entry.start > now_ ? selection::Placement() : part.kept, {});
    longest = std::max(longest, part.length);
    if (entry.start == now_) continue;
    for (const selection::PlacedNode& node : part.kept) {
      first_reserved_[node.slot] = std::min(first_reserved_[node.slot], entry.start);
    }
  }
  const planning::LicenseCounts& licenses = DetailsOf(job).licenses;
  if (!licenses.empty()) Take(Window::Of(entry.start, longest), {}, licenses);
}

bool NaivePass::HasLicenses(const JobDetails& job, size_t first, Tick end) const {
  for (size_t license = 0; license < job.licenses.size(); ++license) {
    for (size_t at = first; at < slices_.size() && slices_[at].start < end; ++at) {
      if (slices_[at].licenses[license] < job.licenses[license]) return false;
    }
  }
  return true;
}

std::optional<Amounts> NaivePass::LeastByClaims(Slot slot, size_t first, Tick end) const {
  Amounts least = inventory_.ShapeOf(slot).capacity;
  for (size_t at = first; at < slices_.size() && slices_[at].start < end; ++at) {
    const std::optional<Amounts> free =
        claims_ ? claims_->FreeAt(inside_, slot, slices_[at].start) : std::nullopt;
    if (!free || (*free)[kCpus] <= 0) return std::nullopt;
    std::ranges::transform(least, *free, least.begin(), std::ranges::min);
  }
  return least;
}

bool NaivePass::IsIdleIn(const Slice& slice, Slot slot) const {
  if (!claims_) return slice.idle.Test(slot);
  const std::optional<Amounts> free = claims_->FreeAt(inside_, slot, slice.start);
  return free && (*free)[kCpus] == inventory_.ShapeOf(slot).capacity[kCpus];
}

// Whether enough nodes have room in every slice from `first` until `end`.
bool NaivePass::FindRoomyNodes(const Way& way, size_t first, Tick end) {
  const selection::Demand& demand = way.demand;
  roomy_ = demand.nodes->slots;
  if (claims_) {
    for (const size_t slot : roomy_) {
      const std::optional<Amounts> free = LeastByClaims(slot, first, end);
      if (!free || !Fits(demand.needs, inventory_.ShapeOf(slot), demand.needs.least, *free))
        roomy_.Clear(slot);
    }
    return std::cmp_greater_equal(roomy_.Count(), demand.min_nodes);
  }
  for (size_t at = first; at < slices_.size() && slices_[at].start < end; ++at) {
    const Slice& slice = slices_[at];
    roomy_ &= way.fills_nodes ? slice.idle : slice.open;
    if (!way.fills_nodes) {
      for (const size_t slot : roomy_) {
        if (!Fits(demand.needs, inventory_.ShapeOf(slot), demand.needs.least,
                  FreeIn(slice, slot))) {
          roomy_.Clear(slot);
        }
      }
    }
    if (std::cmp_less(roomy_.Count(), demand.min_nodes)) return false;
  }
  return true;
}

// The lightest first. A job for whole nodes then takes those that leave the least time unused.
std::vector<Slot> NaivePass::InOrderOfPreference(const Way& way, size_t first) const {
  std::vector<std::tuple<uint32_t, Tick, Tick, uint32_t, Slot>> ranked;
  for (const size_t slot : roomy_) {
    const uint32_t weight = config().node(inventory_.NodeAt(slot)).weight;
    if (!way.fills_nodes || first == 0) {
      const Tick reserved = claims_ ? claims_->FirstReserved(inside_, slot) : first_reserved_[slot];
      ranked.emplace_back(weight, way.fills_nodes ? reserved : 0, 0, 0, slot);
      continue;
    }
    size_t begin = first;
    size_t end = first;
    while (begin > 0 && IsIdleIn(slices_[begin - 1], slot)) --begin;
    while (end < slices_.size() && IsIdleIn(slices_[end], slot)) ++end;
    ranked.emplace_back(weight, -slices_[begin].start,
                        end < slices_.size() ? slices_[end].start : kNever, inventory_.PoolOf(slot),
                        slot);
  }
  std::ranges::sort(ranked);
  std::vector<Slot> slots;
  for (const auto& rank : ranked) slots.push_back(std::get<4>(rank));
  return slots;
}

std::optional<NaivePass::Part> NaivePass::PlaceWay(const JobDetails& job, const Way& way,
                                                   size_t first, Tick start,
                                                   const selection::RemainingOffers::Taken& taken,
                                                   bool as_planned) {
  if (claims_) {
    if (!claims_->MayStartAt(way, start)) return std::nullopt;
    inside_ = claims_->Named(way.reservation());
  }
  // Only a job of one component has its limit cut to fit a gap, and it is reserved at its shortest.
  const Tick until_deadline = job.deadline < kNever ? job.deadline - start : kNever;
  Tick longest = start == now_ ? way.length : way.least_length;
  Tick shortest = way.least_length;
  if (job.components.size() > 1) {
    longest = std::min(way.length, until_deadline);
    shortest = std::max(longest, way.least_length);
  }
  const std::optional<int> switches = way.MaxSwitchesAt(start);
  const bool any_nodes = as_planned && view_.traits.accepts_any_nodes && !switches;
  const selection::FirstFit first_fit;
  for (Tick length = longest; length >= shortest; length -= kMinute) {
    const Tick end = Window::Of(start, length).end;
    if (length > until_deadline || !HasLicenses(job, first, end) ||
        !FindRoomyNodes(way, first, end)) {
      continue;
    }
    const auto place = [&](std::vector<Slot> slots) {
      ListedOffers offers(*this, std::move(slots), first, end);
      selection::RemainingOffers left(offers, taken, job.components_share_nodes);
      return Place(inventory_, way.demand, any_nodes ? first_fit : *view_.select, left, switches);
    };
    std::vector<Slot> slots = InOrderOfPreference(way, first);
    std::optional<selection::Placement> placement;
    // A flexible reservation's job starts on that one's nodes if it can, and else takes them first.
    if (inside_ != nullptr && inside_->flexible && start == now_) {
      const auto others = std::ranges::stable_partition(
          slots, [this](Slot slot) { return inside_->slots.Test(slot); });
      const Bitstring all = std::exchange(roomy_, roomy_ & inside_->slots);
      placement = place({slots.begin(), others.begin()});
      roomy_ = all;
    }
    if (!placement) placement = place(std::move(slots));
    if (!placement) continue;
    return Part{length, *placement,
                way.demand.exclusive_topo ? WithItsBlocks(*placement) : *placement, inside_};
  }
  return std::nullopt;
}

std::optional<NaivePass::Entry> NaivePass::FitAt(const PendingJob& job, size_t first, Tick start) {
  std::optional<Entry> entry = FitComponents(job, first, start, start > now_);
  if (entry || start > now_ || DetailsOf(job).components.size() == 1) return entry;
  return FitComponents(job, first, start, /*as_planned=*/true);
}

std::optional<NaivePass::Entry> NaivePass::FitComponents(const PendingJob& job, size_t first,
                                                         Tick start, bool as_planned) {
  const JobDetails& details = DetailsOf(job);
  if (start < details.begin) return std::nullopt;
  Entry entry{.job = job.id(), .start = start};
  selection::RemainingOffers::Taken taken;
  for (size_t turn = 0; turn < details.components.size(); ++turn) {
    const size_t index = details.placing_order.empty() ? 0 : details.placing_order[turn];
    std::optional<Part> part;
    for (const Way& way : details.components[index].ways) {
      if (!part) part = PlaceWay(details, way, first, start, taken, as_planned);
    }
    if (!part) return std::nullopt;
    selection::RemainingOffers::Add(inventory_, part->kept, taken);
    entry.parts.resize(details.components.size());
    entry.parts[index] = *std::move(part);
  }
  return entry;
}

std::optional<NaivePass::Entry> NaivePass::FitLater(const PendingJob& job, Window starts) {
  const JobDetails& details = DetailsOf(job);
  for (const planning::Component& component : details.components) {
    for (const Way& way : component.ways) Split(std::max(way.switch_limit_end, now_));
  }
  for (size_t at = Split(std::max({starts.start, details.begin, now_ + 1}));
       at < slices_.size() && slices_[at].start < starts.end; ++at) {
    if (std::optional<Entry> entry = FitAt(job, at, slices_[at].start)) return entry;
  }
  return std::nullopt;
}

bool NaivePass::FitsUsableNodes(const JobDetails& job) const {
  if (view_.held_resources.usable().All()) return true;
  return std::ranges::all_of(job.components, [this](const planning::Component& component) {
    return std::ranges::any_of(component.ways, [this](const Way& way) {
      selection::IdleOffers offers(inventory_, view_.held_resources.usable());
      return Place(inventory_, way.demand, selection::FirstFit(), offers).has_value();
    });
  });
}

bool NaivePass::CanStart(const PendingJob& job) {
  return started_[job.id()] < job.count() && FitAt(job, 0, now_).has_value();
}

std::optional<absl::Time> NaivePass::Earliest(const PendingJob& job, const SlotOptions& options) {
  if (options.not_before <= now() && CanStart(job)) return now();
  const std::optional<Entry> entry = FitLater(job, {planning::ToTick(options.not_before), kNever});
  return entry ? std::optional(planning::ToTime(entry->start)) : std::nullopt;
}

absl::Status NaivePass::Start(const PendingJob& job) {
  const JobDetails& details = DetailsOf(job);
  int64_t& started = started_[job.id()];
  if (started == job.count()) return absl::AlreadyExistsError("started");
  const auto is_late = [&](const planning::Component& component) {
    return details.deadline < kNever &&
           std::ranges::all_of(
               component.ways,
               [&](const Way& way) { return now_ + way.least_length > details.deadline; });
  };
  const auto is_shut_out = [&](const planning::Component& component) {
    return claims_ && std::ranges::none_of(component.ways, [&](const Way& way) {
             return claims_->MayStartAt(way, now_);
           });
  };
  if (details.begin > now_ || std::ranges::any_of(details.components, is_late) ||
      std::ranges::any_of(details.components, is_shut_out)) {
    return absl::FailedPreconditionError("not now");
  }
  for (; started < job.count(); ++started) {
    std::optional<Entry> entry = FitAt(job, 0, now_);
    if (!entry) {
      return FitsUsableNodes(details) ? absl::ResourceExhaustedError("no room")
                                      : absl::FailedPreconditionError("nodes are down");
    }
    Enter(job, *entry);
    starts_.push_back(*std::move(entry));
  }
  return absl::OkStatus();
}

std::optional<absl::Time> NaivePass::Reserve(const PendingJob& job, const SlotOptions& options) {
  bool& reserved = reserved_[job.id()];
  if (reserved) return std::nullopt;
  const std::optional<absl::Duration>& horizon = config().settings().scheduling.bf_window;
  const Window starts{planning::ToTick(options.not_before),
                      horizon ? planning::ToTick(now() + *horizon) + 1 : kNever};
  std::optional<absl::Time> first;
  for (int64_t left = std::min(job.count() - started_[job.id()], kReservedElements); left > 0;
       --left) {
    std::optional<Entry> entry = FitLater(job, starts);
    if (!entry) break;
    Enter(job, *entry);
    if (std::exchange(reserved, true)) continue;
    first = planning::ToTime(entry->start);
    reservations_.push_back(*std::move(entry));
  }
  return first;
}

void PlanNaively(Pass& pass, int depth) {
  for (const PendingJob& job : pass.pending()) {
    if (absl::IsResourceExhausted(pass.Start(job)) && depth > 0 && pass.Reserve(job, {})) --depth;
  }
}

}  // namespace hpcsched::test
