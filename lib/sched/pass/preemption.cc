#include "sched/pass/preemption.h"

#include <algorithm>
#include <ranges>
#include <span>
#include <tuple>
#include <utility>

#include "config/settings.h"
#include "select/neighbours.h"

namespace hpcsched::planning {
namespace {

// How many runs are tried as the only victim.
constexpr int kMaxSoleVictimTries = 64;
// A policy that lets two jobs preempt each other must not keep both from ever ending.
constexpr RunNumber kLastRunThatMayBeChosen(1000);

// Under preempt/qos a higher tier is not enough.
bool QosAllowsPreempting(const Way& way, const Run& run) {
  return run.terms == nullptr ||
         (way.terms != nullptr && std::ranges::count(way.terms->preempts, run.terms->qos) > 0);
}

}  // namespace

// What one job would find on each node if a set of victims gave way.
class Preemptor::Attempt final : public selection::Offers {
 public:
  Attempt(const Preemptor& preemptor, const Timeline& timeline, const Way& way, UserId user,
          Tick length)
      : preemptor_(preemptor),
        held_resources_(preemptor.view_.held_resources),
        inventory_(*preemptor.view_.inventory),
        timeline_(timeline),
        way_(way),
        tenancy_(Tenancy::Of(way.demand, user)),
        end_(Window::Of(timeline.now(), length).end),
        promising_(preemptor.occupancy_.open()) {
    for (RunIndex index = 0; index < held_resources_.runs().size(); ++index) {
      if (held_resources_.runs()[index].allocation != nullptr && GivesWayAnyhow(index))
        AddNodes(index, promising_);
    }
  }

  std::optional<selection::Placement> Try(std::span<const RunIndex> victims) {
    victims_ = {victims.begin(), victims.end()};
    slots_ = promising_;
    for (const RunIndex victim : victims) AddNodes(victim, slots_);
    slots_ &= way_.demand.nodes->slots;
    next_ = slots_.begin();
    return Place(inventory_, way_.demand, *preemptor_.view_.select, *this,
                 way_.MaxSwitchesAt(timeline_.now()));
  }

  // Spares each of `victims` that `placement` can do without, the last first.
  Eviction Finish(std::span<const RunIndex> victims, selection::Placement placement) {
    victims_ = {victims.begin(), victims.end()};
    Eviction eviction{.placement = std::move(placement)};
    absl::flat_hash_map<NodeIndex, const selection::PlacedNode*> placed;
    for (const selection::PlacedNode& node : eviction.placement) {
      placed.emplace(inventory_.NodeAt(node.slot), &node);
    }
    const Bitstring kept_vacant = KeptVacantBy(eviction.placement);
    for (const RunIndex victim : std::views::reverse(victims)) {
      victims_.erase(victim);
      const auto is_in_the_way = [&](const NodeShare& share) {
        const auto node = placed.find(share.node);
        const Slot slot = inventory_.SlotOf(share.node);
        if (kept_vacant.Test(slot) && !IsVacant(slot)) return true;
        return node != placed.end() && !HasRoomFor(*node->second);
      };
      if (std::ranges::none_of(held_resources_.runs()[victim].allocation->nodes, is_in_the_way))
        continue;
      victims_.insert(victim);
      eviction.victims.push_back(victim);
    }
    counts_ends_ = false;
    eviction.waits = !std::ranges::all_of(
        eviction.placement, [this](const selection::PlacedNode& node) { return HasRoomFor(node); });
    for (const size_t slot : kept_vacant) eviction.waits = eviction.waits || !IsVacant(slot);
    return eviction;
  }

  // With the shortest beginning of `victims` that suffices. `placement` is what all of them give.
  Eviction FinishWithFewest(std::span<const RunIndex> victims, selection::Placement placement) {
    size_t too_few = 0;
    size_t enough = victims.size();
    while (enough - too_few > 1) {
      const size_t middle = (too_few + enough) / 2;
      std::optional<selection::Placement> found = Try(victims.first(middle));
      (found ? enough : too_few) = middle;
      if (found) placement = *std::move(found);
    }
    return Finish(victims.first(enough), std::move(placement));
  }

  std::optional<Slot> Next() override {
    if (next_ == slots_.end()) return std::nullopt;
    return *next_++;
  }

  bool FreeOn(Slot slot, Amounts& free) override {
    const Occupancy& occupancy = preemptor_.occupancy_;
    const auto gives_way = [this](RunIndex run) { return Ends(run) || IsSuspended(run); };
    if (!timeline_.allowed().Test(slot) || timeline_.FirstReserved(slot) < end_ ||
        !occupancy.Admits(slot, tenancy_, gives_way)) {
      return false;
    }
    free = occupancy.FreeOn(slot).amounts;
    for (const NodeHold& hold : held_resources_.node(slot).holds) {
      if (Ends(hold.run)) AddTo(free, inventory_.AmountsOf(*hold.share), 1);
    }
    free[kCpus] = static_cast<int64_t>(
        CpusOpenTo(inventory_.ShapeOf(slot).cpus, occupancy.CpuUsersOf(slot, gives_way), 1, 0)
            .Count());
    if (const auto claimed = preemptor_.claimed_.find(slot); claimed != preemptor_.claimed_.end()) {
      AddTo(free, claimed->second, -1);
    }
    return true;
  }

  bool IsVacant(Slot slot) override {
    const auto gives_way = [this](RunIndex run) { return Ends(run) || IsSuspended(run); };
    return timeline_.FirstReserved(slot) >= end_ && !preemptor_.claimed_.contains(slot) &&
           preemptor_.occupancy_.CpuUsersOf(slot, gives_way).empty();
  }

 private:
  Bitstring KeptVacantBy(const selection::Placement& placement) const {
    if (!way_.demand.exclusive_topo) return {};
    Bitstring slots(inventory_.size());
    for (const selection::PlacedNode& node : placement) slots.Set(node.slot);
    return WithNeighbours(inventory_, slots);
  }

  static void AddTo(Amounts& total, const Amounts& amounts, int sign) {
    for (size_t index = 0; index < total.size(); ++index) total[index] += sign * amounts[index];
  }

  void AddNodes(RunIndex run, Bitstring& slots) const {
    for (const NodeShare& share : held_resources_.runs()[run].allocation->nodes) {
      slots.Set(inventory_.SlotOf(share.node));
    }
  }

  bool GivesWayAnyhow(RunIndex run) const {
    return preemptor_.IsLeaving(run) || preemptor_.IsSuspendedFor(run, tenancy_.tier);
  }
  bool IsVictimBy(RunIndex run, bool suspension) const {
    return victims_.contains(run) &&
           (held_resources_.runs()[run].preempt_mode == PreemptMode::kSuspend) == suspension;
  }
  bool Ends(RunIndex run) const {
    return counts_ends_ && (preemptor_.IsLeaving(run) || IsVictimBy(run, /*suspension=*/false));
  }
  bool IsSuspended(RunIndex run) const {
    return preemptor_.IsSuspendedFor(run, tenancy_.tier) || IsVictimBy(run, /*suspension=*/true);
  }

  bool HasRoomFor(const selection::PlacedNode& node) {
    Amounts free;
    return FreeOn(node.slot, free) && std::ranges::equal(node.amounts, free, std::less_equal());
  }

  const Preemptor& preemptor_;
  const HeldResources& held_resources_;
  const Inventory& inventory_;
  const Timeline& timeline_;
  const Way& way_;
  Tenancy tenancy_;
  Tick end_;
  Bitstring promising_;  // The nodes that have or will have a free CPU without any victim.

  absl::flat_hash_set<RunIndex> victims_;
  bool counts_ends_ = true;
  Bitstring slots_;
  Bitstring::Iterator next_;
};

bool Preemptor::IsLeaving(RunIndex index) const {
  return view_.held_resources.runs()[index].ending || doomed_.contains(index);
}

bool Preemptor::IsSuspendedFor(RunIndex index, int tier) const {
  const Run& run = view_.held_resources.runs()[index];
  return run.tenancy.tier < tier && (run.suspended || suspended_.contains(index));
}

absl::Time Preemptor::EndOfExemption(const Run& run) const {
  const absl::Duration usual = SettingsOf(view_.inventory->config()).preemption.exempt_time;
  return run.started +
         (run.terms != nullptr ? run.terms->preempt_exempt_time.value_or(usual) : usual);
}

// By tier, and then in the order of preference among equals.
std::vector<RunIndex> Preemptor::CandidatesFor(const Timeline& timeline, const Way& way) {
  const SharedTable<Run>& runs = view_.held_resources.runs();
  const int tier = way.demand.partition->priority_tier;
  Bitstring wanted = way.demand.nodes->slots & timeline.allowed();
  if (way.demand.exclusive_topo) wanted = WithNeighbours(*view_.inventory, wanted);
  const auto is_on_its_nodes = [&](const NodeShare& share) {
    return wanted.Test(view_.inventory->SlotOf(share.node));
  };
  std::vector<RunIndex> candidates;
  for (RunIndex index = 0; index < runs.size(); ++index) {
    const Run& run = runs[index];
    const bool suspends = run.preempt_mode == PreemptMode::kSuspend;
    if (run.preempt_mode == PreemptMode::kOff || run.tenancy.tier >= tier || IsLeaving(index) ||
        (suspends && IsSuspendedFor(index, tier)) || !QosAllowsPreempting(way, run) ||
        std::ranges::none_of(run.allocation->nodes, is_on_its_nodes)) {
      continue;
    }
    if (!suspends && EndOfExemption(run) > now_) {
      next_exemption_end_ = std::min(next_exemption_end_, EndOfExemption(run));
    } else {
      candidates.push_back(index);
    }
  }
  // The youngest loses the least work.
  std::ranges::sort(candidates, [&runs](RunIndex a, RunIndex b) {
    return std::tie(runs[a].tenancy.tier, runs[b].started, runs[b].id) <
           std::tie(runs[b].tenancy.tier, runs[a].started, runs[a].id);
  });
  return candidates;
}

std::optional<Eviction> Preemptor::Find(const Timeline& timeline, const Way& way, UserId user,
                                        Tick length) {
  const int tier = way.demand.partition->priority_tier;
  if (!view_.held_resources.HasPreemptableBelow(tier)) return std::nullopt;
  ClassBounds& hopeless =
      hopeless_by_tier_[{&timeline, tier, way.terms != nullptr ? way.terms->qos : ""}];
  const bool has_class = way.demand_class && !way.demand.exclusive_to_user &&
                         !occupancy_.has_exclusive_users() && !way.MaxSwitchesAt(timeline.now());
  if (has_class && hopeless.BoundOf(*way.demand_class, length) == kNever) return std::nullopt;

  Attempt attempt(*this, timeline, way, user, length);
  if (auto placement = attempt.Try({})) return attempt.Finish({}, *std::move(placement));

  const SharedTable<Run>& runs = view_.held_resources.runs();
  const auto tier_of = [&runs](RunIndex run) { return runs[run].tenancy.tier; };
  std::vector<RunIndex> all = CandidatesFor(timeline, way);
  std::span<RunIndex> victims;
  std::optional<selection::Placement> placement;
  while (!placement && victims.size() < all.size()) {
    victims = {all.begin(),
               std::ranges::upper_bound(all, tier_of(all[victims.size()]), {}, tier_of)};
    placement = attempt.Try(victims);
  }
  if (!placement) {
    if (has_class) hopeless.Learn(*way.demand_class, length, kNever);
    return std::nullopt;
  }

  const bool by_age = SettingsOf(view_.inventory->config()).preemption.youngest_first;
  if (!by_age) {
    const auto cpus_of = [&runs](RunIndex run) { return runs[run].cpus; };
    std::ranges::stable_sort(victims, {}, cpus_of);
    // Runs of less than the job's size are tried too, as free CPUs may make up the rest.
    const auto as_large = std::ranges::lower_bound(victims, way.demand.least_cpus, {}, cpus_of);
    auto sole =
        as_large - std::min<std::ptrdiff_t>(as_large - victims.begin(), kMaxSoleVictimTries / 2);
    for (int tries = 0; tries < kMaxSoleVictimTries && sole != victims.end(); ++tries, ++sole) {
      if (auto found = attempt.Try({sole, 1})) return attempt.Finish({sole, 1}, *std::move(found));
    }
    std::ranges::stable_sort(victims, std::greater(), cpus_of);
  }
  return attempt.FinishWithFewest(victims, *std::move(placement));
}

// Where the site has set up preemption, its modes say which jobs may be ended. No job is lost that
// the site does not give up.
bool SitePreempts(const Config& config) {
  return SettingsOf(config).preemption.by != PreemptBy::kNothing;
}

bool Preemptor::MayBeChosen(const Run& run) const {
  const bool site_preempts = SitePreempts(view_.inventory->config());
  const bool requeues =
      run.may_requeue && (!site_preempts || run.preempt_mode == PreemptMode::kRequeue);
  return (requeues || run.preempt_mode == PreemptMode::kCancel) && !run.ending && !run.suspended &&
         run.id.number < kLastRunThatMayBeChosen && run.started < now_ &&
         EndOfExemption(run) <= now_;
}

std::optional<Eviction> Preemptor::FindAmong(std::span<const RunIndex> chosen,
                                             const Timeline& timeline, const Way& way, UserId user,
                                             Tick length) {
  Attempt attempt(*this, timeline, way, user, length);
  if (auto placement = attempt.Try({})) return attempt.Finish({}, *std::move(placement));

  std::vector<RunIndex> victims;
  for (const RunIndex index : chosen) {
    const Run& run = view_.held_resources.runs()[index];
    const bool same_qos =
        run.terms != nullptr && way.terms != nullptr && run.terms->qos == way.terms->qos;
    if (IsLeaving(index) || run.tenancy.tier > way.demand.partition->priority_tier ||
        !(same_qos || QosAllowsPreempting(way, run))) {
      continue;
    }
    if (MayBeChosen(run)) {
      victims.push_back(index);
    } else if (EndOfExemption(run) > now_) {
      next_exemption_end_ = std::min(next_exemption_end_, EndOfExemption(run));
    }
  }
  std::optional<selection::Placement> placement = attempt.Try(victims);
  if (!placement) return std::nullopt;
  return attempt.FinishWithFewest(victims, *std::move(placement));
}

void Preemptor::Commit(const Eviction& eviction) {
  for (const RunIndex victim : eviction.victims) {
    if (view_.held_resources.runs()[victim].preempt_mode != PreemptMode::kSuspend) {
      doomed_.insert(victim);
    } else if (!eviction.waits) {
      suspended_.insert(victim);
    }
  }
  if (eviction.waits)
    selection::RemainingOffers::Add(*view_.inventory, eviction.placement, claimed_);
}

Bitstring Preemptor::CpusFor(Slot slot, int tier) const {
  const auto gives_way = [this, tier](RunIndex run) { return IsSuspendedFor(run, tier); };
  return CpusOpenTo(view_.inventory->ShapeOf(slot).cpus, occupancy_.CpuUsersOf(slot, gives_way), 1,
                    0);
}

}  // namespace hpcsched::planning
