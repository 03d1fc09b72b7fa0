#include "sched/explain/diagnosis.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>

#include "accounting/ledger.h"
#include "base/duration.h"
#include "config/settings.h"
#include "model/job.h"
#include "sched/explain/census.h"
#include "sched/explain/gaps.h"
#include "sched/pass/plan_snapshot.h"
#include "sched/pass/power_budget.h"
#include "sched/state/view.h"
#include "select/neighbours.h"

namespace hpcsched {
namespace planning {
namespace {

std::string SpanInWords(Tick length) {
  return FormatShortDuration(absl::Ceil(ToDuration(length), absl::Seconds(1)));
}

class Diagnostician {
 public:
  Diagnostician(const Trial& trial, absl::Time now,
                absl::FunctionRef<bool(const std::string&)> may_name)
      : trial_(trial),
        view_(*trial.view),
        inventory_(*view_.inventory),
        job_(DetailsOf(trial.job)),
        now_(ToTick(now)),
        start_(trial.start ? ToTick(*trial.start) : kNever),
        reason_(trial.plan.ReasonOf(trial.job.id()).value_or(Reason::kNone)),
        may_name_(may_name),
        wanted_(inventory_.size()) {
    found_.reason = std::string(ReasonName(reason_));
    found_.missed_nodes = Bitstring(inventory_.size());
  }

  Diagnosis Run() && {
    const SetAside* own = ReservationOf(job_.components.front());
    if (job_.blocked_by != Reason::kNone) {
      ExplainBlock();
    } else if (start_ == now_) {
      Find("starting", "Nothing holds it back: it is about to start.");
    } else if (job_.begin > now_) {
      Find("begin_time", "Its begin time is ", SpanInWords(job_.begin - now_), " away.");
    } else if (const accounting::Breach* breach = trial_.plan.BreachOf(trial_.job.id())) {
      found_.reason = breach->Name();
      Find("limit", "A limit holds it back: ", breach->Explain(), ".");
    } else if (own != nullptr && !own->flexible && own->windows.front().start > now_) {
      Find("reservation", "Its reservation ", own->name, " begins in ",
           SpanInWords(own->windows.front().start - now_), ".");
    } else if (trial_.awaits_victims) {
      Find("preemption", "It preempts jobs of a lower tier, and starts when they have ended.");
      AddLeavingRuns();
    } else {
      if (start_ >= kNever) ExplainLackOfGaps();
      ExplainShortage();
    }
    std::ranges::sort(found_.obstacles, {}, [](const Obstacle& each) {
      return std::tuple(absl::UnixEpoch() - each.until, each.job);
    });
    return std::move(found_);
  }

 private:
  // The first cause that is found stands.
  template <typename... Words>
  void Find(absl::string_view cause, const Words&... words) {
    if (found_.cause.empty()) found_.cause = std::string(cause);
    found_.findings.push_back(absl::StrCat(words...));
  }

  // Of several, the one that opens first.
  const SetAside* ReservationOf(const Component& component) const {
    const auto names = ReservationChoicesOf(*component.request);
    const SetAside* first = nullptr;
    for (const SetAside& aside : *view_.reservations) {
      if (std::ranges::count(names, aside.name) == 0) continue;
      if (first == nullptr || aside.windows.front().start < first->windows.front().start)
        first = &aside;
    }
    return first;
  }

  std::string NamesOf(const Bitstring& slots) const {
    Bitstring nodes(inventory_.size());
    for (const size_t slot : slots) nodes.Set(inventory_.NodeAt(slot).value());
    return inventory_.config().FormatNodes(nodes);
  }

  void ExplainBlock() {
    const absl::string_view cause = job_.blocked_by == Reason::kLicenses          ? "licenses"
                                    : job_.blocked_by == Reason::kBadConstraints  ? "constraints"
                                    : job_.blocked_by == Reason::kReqNodeNotAvail ? "nodes_down"
                                                                                  : "partition";
    JobDescriber describer(inventory_, view_.traits, /*classify=*/false);
    for (const Component& component : job_.components) {
      for (const std::string& name : component.request->partitions) {
        const Partition* partition = inventory_.config().FindPartition(name);
        if (partition == nullptr) {
          Find(cause, "It cannot run: there is no partition ", name, ".");
          continue;
        }
        const absl::StatusOr<Admission> admission = describer.Admit(*component.request, *partition);
        if (admission.ok() && admission->blocked_by == Reason::kNone) continue;
        const absl::string_view why = admission.ok() ? absl::string_view(admission->explanation)
                                                     : admission.status().message();
        Find(cause, "It cannot run: ", why.substr(why.find('\n') + 1), ".");
      }
    }
    if (found_.findings.empty()) Find(cause, "Its components do not fit the cluster together.");
  }

  std::string TitleOf(const SetAside& aside) const {
    return may_name_(aside.name) ? "Reservation " + aside.name : "A reservation";
  }

  void ExplainLackOfGaps() {
    for (const Component& component : job_.components) {
      const std::vector<const SetAside*> asides =
          LeavingNoGap(view_, component, trial_.job.user(), now_);
      if (asides.empty()) continue;
      const Way& way = component.ways.front();
      const bool floats =
          std::ranges::all_of(asides, [](const SetAside* one) { return one->lead.has_value(); });
      Find("reservation", "It can never fit ",
           floats ? "before a floating reservation"
                  : "between the occurrences of a recurring reservation",
           way.least_length >= kNever
               ? ": it has no time limit."
               : ": its time limit is " + SpanInWords(way.least_length) + ".");
      for (const SetAside* aside : asides) {
        const std::string nodes = NamesOf(aside->slots & way.demand.nodes->slots);
        const std::string gap =
            FormatShortDuration(absl::Floor(ToDuration(LongestGapOf(*aside)), absl::Seconds(1)));
        Find("reservation", TitleOf(*aside),
             aside->lead ? absl::StrCat(" always begins ", gap, " from now on ", nodes, ".")
                         : absl::StrCat(" leaves at most ", gap, " at a time on ", nodes, "."));
      }
      return;
    }
  }

  void ExplainShortage() {
    const bool lacks_nodes = reason_ == Reason::kReqNodeNotAvail || reason_ == Reason::kReservation;
    if (!lacks_nodes) ExplainLicenses();
    bool all_fit = true;
    for (size_t index = 0; index < job_.components.size(); ++index) {
      const std::string subject =
          job_.components.size() == 1 ? "It" : absl::StrCat("Component ", index);
      all_fit = ExplainComponent(subject, job_.components[index], lacks_nodes) && all_fit;
    }
    const std::optional<Forecast> forecast = trial_.plan.ForecastOf(trial_.job.id());
    Bitstring planned(inventory_.size());
    if (forecast) {
      for (const NodeIndex node : forecast->nodes) planned.Set(inventory_.SlotOf(node));
    }
    if (AnyWay(job_.components, [](const Way& way) { return way.demand.exclusive_topo; })) {
      planned = WithNeighbours(inventory_, planned);
      wanted_ = WithNeighbours(inventory_, wanted_);
    }
    if (!all_fit && !lacks_nodes) AddRunsOn(planned.Any() ? planned : wanted_);
    const size_t before = found_.obstacles.size();
    if (!lacks_nodes) AddReservationsOn(all_fit ? wanted_ : planned);
    if (!found_.cause.empty()) return;
    if (found_.obstacles.size() > before) {
      const absl::Duration limit = trial_.job.time_limit();
      Find("priority", "There is room for it now, but ",
           limit == absl::InfiniteDuration()
               ? "it has no time limit"
               : "not for its whole time limit of " + FormatShortDuration(limit),
           ": it would delay a job that is ahead of it.");
    } else {
      ExplainPolicy();
    }
  }

  void ExplainLicenses() {
    const std::vector<License>& all = inventory_.config().settings().licenses;
    for (size_t license = 0; license < job_.licenses.size(); ++license) {
      const int64_t needed = job_.licenses[license];
      const int64_t free = view_.held_resources.free_licenses()[license];
      if (needed == 0 || (needed <= free && reason_ != Reason::kLicenses)) continue;
      Find("licenses", "It needs ", needed, " of the licence ", all[license].name, "; ", free,
           " of ", all[license].count, free == 1 ? " is" : " are", " not in use",
           needed <= free ? ", but reservations keep some." : ".");
      for (const RunIndex holder : view_.held_resources.license_holders()) {
        if (view_.held_resources.runs()[holder].licenses[license] > 0) AddRun(holder);
      }
    }
  }

  // Returns whether it would fit now, were it not for other waiting jobs.
  bool ExplainComponent(absl::string_view subject, const Component& component, bool lacks_nodes) {
    const SetAside* inside = ReservationOf(component);
    if (inside != nullptr && inside->slots.None()) inside = nullptr;
    // Of several ways to run, the one that is nearest to a start.
    const Way* way = nullptr;
    std::optional<Census> census;
    for (const Way& each : component.ways) {
      if (each.is_drawn_in) continue;
      Census taken = Census::Take(view_, each, trial_.job.user(), inside, now_);
      if (census && std::pair(taken.fits, taken.roomy.Count()) <=
                        std::pair(census->fits, census->roomy.Count())) {
        continue;
      }
      way = &each;
      census = std::move(taken);
    }
    wanted_ |= census->fits ? census->roomy : census->suitable - census->roomy;
    if (census->lacks_blocks && way->demand.exclusive_topo) wanted_ |= census->roomy;
    ExplainPower(subject, way->demand, *census);
    if (census->fits) {
      if (way->MaxSwitchesAt(now_) && start_ <= way->switch_limit_end) {
        Find("switches", subject, " waits up to ", SpanInWords(way->switch_limit_end - now_),
             " more for nodes under at most ", *component.request->max_switches,
             " of the leaf switches.");
      }
      return true;
    }
    const bool lacks_reserved =
        census->set_aside.Any() || (inside != nullptr && census->down.None());
    const absl::string_view cause = !lacks_nodes     ? census->Scarcest(way->demand)
                                    : lacks_reserved ? "reservation"
                                                     : "nodes_down";
    Find(cause, subject, " needs ", NeedsInWords(inventory_, way->demand),
         inside != nullptr ? absl::StrCat(", within reservation ", inside->name) : "", ".");
    Find(cause, census->InWords(way->demand));
    ExplainTopology(cause, *census, way->demand);
    for (const SetAside& aside : *view_.reservations) {
      const std::optional<Window> window = OccurrenceInTheWay(aside, *way, now_);
      if (!window || &aside == inside || !aside.slots.Overlaps(census->set_aside)) continue;
      Find(cause, TitleOf(aside), aside.parts.empty() ? " keeps " : " keeps a part of ",
           NamesOf(aside.slots & census->set_aside),
           window->start <= now_ + 1 && window->end >= kNever ? "."
           : window->start <= now_
               ? absl::StrCat(" for another ", SpanInWords(window->end - now_), ".")
               : absl::StrCat(" from ", SpanInWords(window->start - now_),
                              " on, and the job's time limit is ", SpanInWords(way->least_length),
                              "."));
    }
    for (const size_t slot : census->down) found_.missed_nodes.Set(inventory_.NodeAt(slot).value());
    return false;
  }

  void ExplainPower(absl::string_view subject, const selection::Demand& demand,
                    const Census& census) {
    const std::optional<PowerBudget> power = PowerBudget::Of(view_);
    if (!power) return;
    const Bitstring& slots = census.fits ? census.roomy : census.suitable;
    const auto powered = static_cast<int64_t>(slots.CountOverlap(power->powered()));
    if (demand.min_nodes <= powered + power->spare() ||
        std::cmp_less(slots.Count(), demand.min_nodes))
      return;
    Find("power_limit", subject, " needs ", Counted(demand.min_nodes - powered, "node"),
         " powered up. Of the ", SettingsOf(inventory_.config()).power.max_powered_nodes,
         " that max_powered_nodes allows, ", power->spare(), power->spare() == 1 ? " is" : " are",
         " left.");
  }

  void ExplainTopology(absl::string_view cause, const Census& census,
                       const selection::Demand& demand) {
    if (census.lacks_blocks) Find(cause, census.BlocksInWords(inventory_, demand));
    if (census.kept_idle.Any()) {
      Find(cause, "A job that shares no ",
           inventory_.config().blocks().empty() ? "leaf switch" : "block", " keeps ",
           NamesOf(census.kept_idle), " idle.");
    }
  }

  // There is room, and no reservation is on it.
  void ExplainPolicy() {
    for (const PendingJob& other : view_.queue.jobs()) {
      if (other.id() == trial_.job.id()) break;
      const std::optional<Reason> reason = trial_.plan.ReasonOf(other.id());
      if (reason != Reason::kResources && reason != Reason::kLicenses) continue;
      const absl::Time start = trial_.plan.StartOf(other.id()).value_or(absl::InfiniteFuture());
      found_.obstacles.push_back({other.id(), false, start, start + other.time_limit()});
      Find("priority", "There is room for it now, but a job that is ahead of it goes first.");
      return;
    }
    Find("priority",
         "There is room for it now, but not for all of it beside the jobs that go first.");
  }

  void AddRun(RunIndex index) {
    const planning::Run& run = view_.held_resources.runs()[index];
    if (!listed_.insert(index).second) return;
    found_.obstacles.push_back({run.id.job, true, run.started, ToTime(run.end)});
  }

  // Those that have to end before the job can start.
  void AddRunsOn(const Bitstring& slots) {
    for (const size_t slot : slots) {
      for (const NodeHold& hold : view_.held_resources.node(slot).holds) {
        if (hold.end <= start_) AddRun(hold.run);
      }
    }
  }

  void AddLeavingRuns() {
    for (const size_t slot : job_.components.front().ways.front().demand.nodes->slots) {
      for (const NodeHold& hold : view_.held_resources.node(slot).holds) {
        if (view_.held_resources.runs()[hold.run].ending) AddRun(hold.run);
      }
    }
  }

  // The waiting jobs that are planned for `slots`, or for the job's licences, before it.
  void AddReservationsOn(const Bitstring& slots) {
    absl::flat_hash_set<JobId> seen = {trial_.job.id()};
    for (const PendingJob& other : view_.queue.jobs()) {
      const Plan::PlanSnapshot::Waiting* found = trial_.plan.snapshot->Find(other.id());
      if (found == nullptr || found->slots.empty() || found->start >= start_ ||
          !seen.insert(other.id()).second) {
        continue;
      }
      if (std::ranges::any_of(found->slots, [&](Slot slot) { return slots.Test(slot); }) ||
          SharesLicense(DetailsOf(other))) {
        const absl::Time start = ToTime(found->start);
        found_.obstacles.push_back({other.id(), false, start, start + other.time_limit()});
      }
    }
  }

  bool SharesLicense(const JobDetails& other) const {
    for (size_t at = 0; at < std::min(other.licenses.size(), job_.licenses.size()); ++at) {
      if (other.licenses[at] > 0 && job_.licenses[at] > 0) return true;
    }
    return false;
  }

  const Trial& trial_;
  const SchedView& view_;
  const Inventory& inventory_;
  const JobDetails& job_;
  Tick now_;
  Tick start_;
  Reason reason_;
  absl::FunctionRef<bool(const std::string&)> may_name_;
  Bitstring wanted_;  // The slots that it would take now, or else those that it lacks.
  absl::flat_hash_set<RunIndex> listed_;
  Diagnosis found_;
};

}  // namespace
}  // namespace planning

Diagnosis Diagnose(const Trial& trial, absl::Time now,
                   absl::FunctionRef<bool(const std::string&)> may_name) {
  return planning::Diagnostician(trial, now, may_name).Run();
}

std::string Counted(int64_t count, absl::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

}  // namespace hpcsched
