// PolicyPass: starts and reservations.
#include "sched/pass/pass.h"

#include <algorithm>
#include <utility>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"

namespace hpcsched::planning {
namespace {

// A job behind others that have no time limit cannot be planned, so nothing is kept for it. Once it
// has waited this long, no more such jobs may pass it, or it might wait for ever.
constexpr absl::Duration kPatienceWithEndlessJobs = absl::Minutes(15);

constinit const SlotOptions kUsualOptions;

bool IsEndlessOn(const JobDetails& job, const Bitstring& slots) {
  if (slots.size() == 0 || job.deadline < kNever) return false;
  return AnyWay(job.components, [&slots](const Way& way) {
    return way.length >= kNever && way.demand.nodes->slots.Overlaps(slots);
  });
}

// Most calls of Start end with this, so it is made only once.
const absl::Status& NoRoomStatus() {
  static const auto* const kStatus =
      new absl::Status(absl::ResourceExhaustedError("the job does not fit into the plan now"));
  return *kStatus;
}

absl::Status NotPendingStatus() {
  return absl::InvalidArgumentError("the job is not one of this pass");
}

const absl::Status& OverLimitStatus() {
  static const auto* const kStatus = new absl::Status(
      absl::FailedPreconditionError("a limit of its account or QOS does not allow it"));
  return *kStatus;
}

}  // namespace

PolicyPass::PolicyPass(const SchedView& view, absl::Time now, PlanOptions options,
                       bool policy_preempts)
    : view_(view),
      now_(now),
      options_(std::move(options)),
      policy_preempts_(policy_preempts),
      may_take_busy_cpus_(view.MayTakeBusyCpus()),
      sheet_(std::in_place, view, now) {
  if (options_.forecast) sheet_->progress.reserve(pending().size());
}

int64_t PolicyPass::max_startable_cpus() const {
  return may_take_busy_cpus_ || sheet_->draft.occupancy().has_cpu_sharers() ? view_.total_cpus
                                                                            : free_cpus();
}

// A pass for the present instant would ask for the next, and time would stand still.
void PolicyPass::WakeAt(absl::Time time) {
  if (time <= now_) time = now_ + absl::Seconds(1);
  wake_ = std::min(wake_.value_or(time), time);
}

bool PolicyPass::ShouldStop() {
  stopped_ = stopped_ || (options_.should_stop && options_.should_stop());
  return stopped_;
}

// A policy may hand in a copy, or a job that it kept from an earlier pass.
const PendingJob* PolicyPass::Find(const PendingJob& job) const {
  const PendingJob* queued = view_.queue.Find(job, near_);
  const bool is_same = queued != nullptr && queued->count() == job.count() &&
                       PendingJobAccess::DetailsOf(*queued) == PendingJobAccess::DetailsOf(job);
  return is_same ? queued : nullptr;
}

absl::StatusOr<std::vector<RunIndex>> PolicyPass::VictimsIn(const SlotOptions& options) {
  if (!options.may_preempt.empty() && !policy_preempts_) {
    return absl::InvalidArgumentError("may_preempt is for a policy whose Preempts() is true");
  }
  std::vector<RunIndex> victims;
  absl::flat_hash_set<RunIndex> seen;
  for (const JobId job : options.may_preempt) {
    const std::optional<RunIndex> run = FindRun(job);
    if (!run) return absl::InvalidArgumentError(absl::StrCat("job ", job.value(), " does not run"));
    if (seen.insert(*run).second) victims.push_back(*run);
  }
  return victims;
}

const PolicyPass::Progress& PolicyPass::ProgressOf(const PendingJob& job) const {
  static constexpr Progress kNothing;
  if (sheet_->progress.empty()) return kNothing;
  const auto found = sheet_->progress.find(job.id());
  return found == sheet_->progress.end() ? kNothing : found->second;
}

int64_t PolicyPass::ElementsLeft(const PendingJob& job) const {
  const Progress& progress = ProgressOf(job);
  return job.count() - progress.started - progress.awaiting_victims;
}

std::optional<Fit> PolicyPass::FitNow(const PendingJob& job, std::span<const RunIndex> victims) {
  Sheet& sheet = *sheet_;
  if (sheet.fitted_job == &DetailsOf(job)) {
    sheet.fitted_job = nullptr;
    return std::move(sheet.fitted);
  }
  if (IsEndlessOn(DetailsOf(job), sheet.closed_to_endless_jobs)) return std::nullopt;
  sheet.was_searched = true;
  if (job.cpus() <= max_startable_cpus()) {
    if (std::optional<Fit> fit = sheet.draft.FitNow(job)) return fit;
  }
  return victims.empty() ? std::nullopt : sheet.draft.FitInsteadOf(job, victims);
}

std::optional<Fit> PolicyPass::FitLater(const Proposal& proposal, Window starts,
                                        const PendingJob*& planned) {
  sheet_->was_searched = true;
  if ((planned = proposal.with_prediction()) != nullptr) {
    std::optional<Fit> fit = sheet_->draft.FitLater(*planned, starts);
    if (!fit || proposal.MayTrustPredictionAt(fit->start)) return fit;
  }
  planned = &proposal.with_limit();
  return sheet_->draft.FitLater(*planned, starts);
}

// Most looks at a job in a deep queue end here.
bool PolicyPass::IsKnownNotToFit(const PendingJob& job, const SlotOptions& options) const {
  if (!options.may_preempt.empty()) return false;
  const Draft& draft = sheet_->draft;
  const bool needs_free_room = !may_take_busy_cpus_ && !draft.occupancy().has_cpu_sharers();
  return job.cpus() > max_startable_cpus() ||
         (needs_free_room && !options.nodes &&
          draft.IsKnownToLackFreeRoom(DetailsOf(job),
                                      options.run_time ? ToTicks(*options.run_time) : kNever));
}

bool PolicyPass::CanStart(const PendingJob& job) {
  // One that a policy made itself has no details.
  if (PendingJobAccess::DetailsOf(job) == nullptr || IsKnownNotToFit(job, kUsualOptions) ||
      Find(job) == nullptr || ElementsLeft(job) == 0) {
    return false;
  }
  std::optional<Fit> fit = FitNow(job);
  if (!fit) return false;
  sheet_->fitted_job = &DetailsOf(job);
  sheet_->fitted = std::move(fit);
  return true;
}

bool PolicyPass::CanStart(const PendingJob& job, const SlotOptions& options) {
  if (options.not_before > now_) return false;
  if (IsPlain(options)) return CanStart(job);
  if (PendingJobAccess::DetailsOf(job) == nullptr || IsKnownNotToFit(job, options) ||
      Find(job) == nullptr || ElementsLeft(job) == 0) {
    return false;
  }
  const absl::StatusOr<Proposal> proposal = Proposal::Make(view_, job, options);
  const absl::StatusOr<std::vector<RunIndex>> victims = VictimsIn(options);
  if (!proposal.ok() || !victims.ok()) return false;
  // A limit that refuses this form of the job may allow another.
  std::optional<accounting::Breach> refusal = draft().ExchangeRefusal(job.id(), std::nullopt);
  const bool fits = FitNow(proposal->At(draft().now()), *victims).has_value();
  draft().ExchangeRefusal(job.id(), std::move(refusal));
  return fits;
}

std::optional<absl::Time> PolicyPass::Earliest(const PendingJob& job, const SlotOptions& options) {
  if (Find(job) == nullptr) return std::nullopt;
  if (CanStart(job, options)) return now_;
  const absl::StatusOr<Proposal> proposal = Proposal::Make(view_, job, options);
  if (!proposal.ok()) return std::nullopt;
  const PendingJob* planned = nullptr;
  const std::optional<Fit> fit = FitLater(*proposal, {ToTick(options.not_before), kNever}, planned);
  if (!fit) return std::nullopt;
  return ToTime(fit->start);
}

absl::Status PolicyPass::Start(const PendingJob& job) {
  const PendingJob* queued = Find(job);
  return queued != nullptr ? StartAs(*queued, *queued, kUsualOptions, {}) : NotPendingStatus();
}

absl::Status PolicyPass::Start(const PendingJob& job, const SlotOptions& options) {
  const PendingJob* queued = Find(job);
  if (queued == nullptr) return NotPendingStatus();
  ASSIGN_OR_RETURN(const Proposal proposal, Proposal::Make(view_, *queued, options));
  ASSIGN_OR_RETURN(const std::vector<RunIndex> victims, VictimsIn(options));
  if (options.not_before > now_) return absl::FailedPreconditionError("not_before has not come");
  if (!IsPlain(options)) draft().ExchangeRefusal(job.id(), std::nullopt);
  return StartAs(*queued, proposal.At(draft().now()), options, victims);
}

absl::Status PolicyPass::StartAs(const PendingJob& queued, const PendingJob& planned,
                                 const SlotOptions& options, std::span<const RunIndex> victims) {
  Sheet& sheet = *sheet_;
  const int64_t waiting = ElementsLeft(queued);
  if (waiting == 0) return absl::AlreadyExistsError("this pass has started the job already");
  const Window starts = sheet.draft.StartsOf(DetailsOf(queued));
  if (starts.start > sheet.draft.now() || starts.end <= sheet.draft.now()) {
    return absl::FailedPreconditionError(
        "its begin time, deadline or reservation does not allow it");
  }
  int64_t left = waiting;
  for (; left > 0; --left) {
    std::optional<Fit> fit = FitNow(planned, victims);
    if (!fit) break;
    sheet.fitted_job = nullptr;
    const size_t before = sheet.plan.starts.size();
    sheet.draft.Start(planned, *std::move(fit), sheet.plan);
    Progress& progress = sheet.progress[queued.id()];
    if (sheet.plan.starts.size() > before) {
      ++progress.started;
      sheet.start_keys.push_back(QueueKey::Of(queued));
      sheet.plan.starts.back().predicted_run_time = options.run_time;
    } else {
      ++progress.awaiting_victims;
      sheet.awaits_victims = true;
    }
  }
  if (left < waiting) Record(queued, options, Decision::Kind::kStart);
  return left == 0 ? absl::OkStatus() : WhyNotStarted(planned);
}

absl::Status PolicyPass::WhyNotStarted(const PendingJob& job) {
  if (sheet_->draft.limits().BreachOf(job)) return OverLimitStatus();
  if (sheet_->availability.LacksUsableNodes(DetailsOf(job))) {
    return absl::FailedPreconditionError("nodes that the job needs are down or drained");
  }
  if (sheet_->draft.HasMoreNodesThanMayBePowered(job))
    return absl::FailedPreconditionError("it needs more nodes than max_powered_nodes allows");
  return NoRoomStatus();
}

std::optional<absl::Time> PolicyPass::Reserve(const PendingJob& job, const SlotOptions& options) {
  Sheet& sheet = *sheet_;
  const PendingJob* queued = Find(job);
  if (queued == nullptr || ProgressOf(job).reserved > 0) return std::nullopt;
  const absl::StatusOr<Proposal> proposal = Proposal::Make(view_, *queued, options);
  if (!proposal.ok() ||
      IsEndlessOn(DetailsOf(proposal->At(sheet.draft.now())), sheet.closed_to_endless_jobs)) {
    return std::nullopt;
  }
  const Window starts{ToTick(options.not_before), EndOfWindow()};
  const int64_t elements = ElementsToReserve(job);
  std::optional<absl::Time> first;
  for (int64_t element = 0; element < elements; ++element) {
    const PendingJob* planned = nullptr;
    std::optional<Fit> fit = FitLater(*proposal, starts, planned);
    if (!fit) break;
    if (!first) first = ToTime(fit->start);
    EnterReservation(*planned, *std::move(fit));
  }
  if (first || (elements > 0 && sheet.draft.limits().MayReserve(job) && KeepEndlessJobsAway(job))) {
    Record(*queued, options, Decision::Kind::kReserve);
  }
  return first;
}

Tick PolicyPass::EndOfWindow() const {
  const std::optional<absl::Duration>& window = config().settings().scheduling.bf_window;
  return window ? std::min(ToTick(now_ + *window) + 1, kNever) : kNever;
}

void PolicyPass::EnterReservation(const PendingJob& planned, Fit fit) {
  Sheet& sheet = *sheet_;
  sheet.fitted_job = nullptr;
  sheet.reserves_licenses = sheet.reserves_licenses || !DetailsOf(planned).licenses.empty();
  Progress& progress = sheet.progress[planned.id()];
  const bool is_first = progress.reserved++ == 0;
  const Tick start = fit.start;
  const bool wakes_nodes = options_.forecast && view_.sleepers->saves_power();
  const SlotList slots =
      sheet.draft.Reserve(planned, std::move(fit), wakes_nodes || (is_first && options_.forecast));
  if (wakes_nodes) NoteNeeded(slots, start);
  if (!is_first) return;
  progress.start = start;
  progress.slots = slots;
}

void PolicyPass::ReserveElement(const PendingJob& job, Fit fit) {
  EnterReservation(job, std::move(fit));
  Record(job, kUsualOptions, Decision::Kind::kReserveElement);
}

bool PolicyPass::KeepEndlessJobsAway(const PendingJob& job) {
  Sheet& sheet = *sheet_;
  const JobDetails& details = DetailsOf(job);
  const Tick patience = ToTicks(kPatienceWithEndlessJobs);
  if (std::max(ToTick(job.submitted()), details.begin) + patience > sheet.draft.now() ||
      sheet.availability.LacksUnreservedNodes(details) || sheet.draft.LacksLicenses(details)) {
    return false;
  }
  sheet.fitted_job = nullptr;
  sheet.closed_to_endless_jobs.Resize(view_.inventory->size());
  for (const Component& component : details.components) {
    const selection::Demand& demand = component.ways.front().demand;
    if (demand.rules != nullptr && std::ssize(demand.rules->required) == demand.max_nodes) continue;
    sheet.closed_to_endless_jobs |= demand.nodes->slots;
  }
  return true;
}

void PolicyPass::Record(const PendingJob& queued, const SlotOptions& options, Decision::Kind kind) {
  const bool is_usual = IsPlain(options) && options.not_before <= now_;
  last_mark_ = last_mark_.next();
  decisions_.push_back(
      {.mark = last_mark_,
       .job = &queued,
       .options = is_usual ? nullptr : std::make_unique<const SlotOptions>(options),
       .kind = kind});
}

// The indexes of a plan only ever fill up, so the decisions that stay are made again. The same
// calls on the same state give the same plan.
absl::Status PolicyPass::GoBackTo(PlanMark mark) {
  auto* const end = std::ranges::upper_bound(decisions_, mark, {}, &Decision::mark);
  if (mark != (end == decisions_.begin() ? PlanMark() : std::prev(end)->mark)) {
    return absl::InvalidArgumentError("the mark is not of this plan, or was taken back");
  }
  if (end == decisions_.end()) return absl::OkStatus();
  decisions_.erase(end, decisions_.end());
  auto kept = std::exchange(decisions_, {});
  sheet_.emplace(predicted_view(), now_);
  for (const Decision& decision : kept) {
    const SlotOptions& options = decision.options ? *decision.options : kUsualOptions;
    if (decision.kind == Decision::Kind::kStart) {
      Start(*decision.job, options).IgnoreError();
    } else if (decision.kind == Decision::Kind::kReserve) {
      Reserve(*decision.job, options);
    } else if (std::optional<Fit> fit = NextPlaceOf(*decision.job, kNever)) {
      ReserveElement(*decision.job, *std::move(fit));
    }
  }
  decisions_ = std::move(kept);
  return absl::OkStatus();
}

std::vector<PlannedStart> StartAlone(const SchedView& view, const PendingJob& job,
                                     const Plan::PlanSnapshot* standing, absl::Time now) {
  const JobDetails& details = DetailsOf(job);
  // The snapshot does not keep what is reserved of licences, or within reservations.
  const auto is_inside = [](const Way& way) { return !way.reservation().empty(); };
  if (standing != nullptr && (AnyWay(details.components, is_inside) ||
                              (standing->reserves_licenses && !details.licenses.empty()) ||
                              IsEndlessOn(details, standing->closed_to_endless_jobs))) {
    return {};
  }
  const std::vector<Tick> nothing_reserved;
  Draft draft(view, now, standing != nullptr ? &standing->first_reserved : &nothing_reserved);
  Plan plan;
  while (std::ssize(plan.starts) < job.count()) {
    std::optional<Fit> fit = draft.FitNow(job);
    // A whole pass might find a longer gap.
    if (!fit || (standing != nullptr && fit->parts.front().length < fit->parts.front().way->length))
      break;
    draft.Start(job, *std::move(fit), plan);
    plan.starts.back().backfilled = standing != nullptr;
  }
  return std::move(plan.starts);
}

}  // namespace hpcsched::planning
