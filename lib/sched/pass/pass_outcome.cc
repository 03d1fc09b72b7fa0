// PolicyPass: the plan that it leaves.
#include <algorithm>
#include <utility>

#include "sched/pass/pass.h"

namespace hpcsched::planning {
namespace {

// Here, so that the core's thread has only to compare sorted lists.
void ListHindered(Plan::PlanSnapshot& snapshot) {
  for (const Plan::PlanSnapshot::Waiting& waiting : snapshot.waiting) {
    const JobId job = waiting.job;
    if (const auto breach = snapshot.breaches.find(job); breach != snapshot.breaches.end()) {
      snapshot.hindered[breach->second.Name()].push_back(job);
    } else if (waiting.reason != Reason::kResources && waiting.reason != Reason::kPriority &&
               waiting.reason != Reason::kBeginTime && waiting.reason != Reason::kNone) {
      snapshot.hindered[ReasonName(waiting.reason)].push_back(job);
    }
  }
}

// A job has an entry for each of its tiers and QOS, and the first speaks for it.
void OrderWaitingById(Plan::PlanSnapshot& snapshot) {
  using Waiting = Plan::PlanSnapshot::Waiting;
  std::vector<Waiting>& all = snapshot.waiting;
  if (!std::ranges::is_sorted(all, {}, &Waiting::job))
    std::ranges::stable_sort(all, {}, &Waiting::job);
  const auto repeated = std::ranges::unique(all, {}, &Waiting::job);
  if (repeated.empty()) return;
  all.erase(repeated.begin(), repeated.end());
  absl::erase_if(snapshot.breaches, [&snapshot](const auto& entry) {
    return snapshot.Find(entry.first)->reason != entry.second.reason();
  });
}

}  // namespace

void PolicyPass::MarkBackfilled() {
  if (sheet_->plan.starts.empty()) return;
  const QueueKey last_start = std::ranges::max(sheet_->start_keys);
  for (const PendingJob& job : pending()) {
    const QueueKey key = QueueKey::Of(job);
    if (key >= last_start) return;
    if (ProgressOf(job).started == job.count() || DetailsOf(job).begin > sheet_->draft.now())
      continue;
    for (size_t index = 0; index < sheet_->start_keys.size(); ++index) {
      sheet_->plan.starts[index].backfilled = key < sheet_->start_keys[index];
    }
    return;
  }
}

void PolicyPass::NoteWakeTimes() {
  const Tick now = sheet_->draft.now();
  const auto pass_by = [&next_pass = sheet_->plan.next_pass](absl::Time time) {
    next_pass = std::min(next_pass, time);
  };
  if (const auto next = view_.wake_times->upper_bound(now); next != view_.wake_times->end()) {
    pass_by(ToTime(next->first));
  }
  for (const SetAside& aside : *view_.reservations) {
    // One that floats never comes any nearer.
    if (const std::optional<Window> window = aside.lead ? std::nullopt : aside.NextAt(now))
      pass_by(ToTime(window->start > now ? window->start : window->end));
  }
  pass_by(sheet_->draft.preemptor().next_exemption_end());
  if (stopped_) pass_by(now_);
  if (wake_) pass_by(*wake_);
  sheet_->plan.policy_wakes = wake_;
}

// As in Slurm, only the first job that waits for resources in each partition says so.
Reason PolicyPass::ReasonOf(const PendingJob& job,
                            std::vector<const Partition*>& partitions_with_head) {
  const JobDetails& details = DetailsOf(job);
  if (details.begin > sheet_->draft.now()) return Reason::kBeginTime;
  if (!job.request().reservation.empty() &&
      sheet_->draft.StartsOf(details).start > sheet_->draft.now()) {
    return Reason::kReservation;
  }
  if (sheet_->availability.LacksUnreservedNodes(details)) {
    return job.request().reservation.empty() ? Reason::kReqNodeNotAvail : Reason::kReservation;
  }
  if (sheet_->draft.LacksLicenses(details)) return Reason::kLicenses;
  if (ProgressOf(job).awaiting_victims > 0) return Reason::kResources;
  const Partition* partition = details.components.front().ways.front().demand.partition;
  if (std::ranges::count(partitions_with_head, partition->name, &Partition::name) > 0)
    return Reason::kPriority;
  partitions_with_head.push_back(partition);
  return Reason::kResources;
}

std::shared_ptr<const Plan::PlanSnapshot> PolicyPass::MakePlanSnapshot() {
  auto snapshot = std::make_shared<Plan::PlanSnapshot>(
      Plan::PlanSnapshot{.inventory = view_.inventory,
                         .slot_lists = sheet_->draft.TakeSlotLists(),
                         .revision = view_.revision,
                         .openings = view_.openings,
                         .is_settled = !stopped_ && !sheet_->awaits_victims,
                         .first_reserved = sheet_->draft.timeline().first_reserved(),
                         .reserves_licenses = sheet_->reserves_licenses,
                         .closed_to_endless_jobs = sheet_->closed_to_endless_jobs});
  snapshot->waiting.reserve(pending().size() + view_.blocked.jobs().size());
  for (const PendingJob& job : view_.blocked.jobs()) {
    snapshot->waiting.push_back({.job = job.id(), .reason = DetailsOf(job).blocked_by});
  }
  std::vector<const Partition*> partitions_with_head;
  for (JobQueue::Position at; at != queue().end(); at = queue().After(at)) {
    PrefetchBehind(at);
    const PendingJob& job = queue().At(at);
    const Progress& progress = ProgressOf(job);
    if (progress.started == job.count()) continue;
    if (std::optional<accounting::Breach> breach = sheet_->draft.limits().BreachOf(job);
        breach && progress.awaiting_victims == 0 && DetailsOf(job).begin <= sheet_->draft.now()) {
      snapshot->waiting.push_back({.job = job.id(), .reason = breach->reason()});
      snapshot->breaches.try_emplace(job.id(), *std::move(breach));
      continue;
    }
    Plan::PlanSnapshot::Waiting waiting{.job = job.id(),
                                        .reason = ReasonOf(job, partitions_with_head),
                                        .start = progress.start,
                                        .slots = progress.slots};
    if (progress.reserved == 0 && waiting.reason == Reason::kBeginTime)
      waiting.start = DetailsOf(job).begin;
    snapshot->waiting.push_back(waiting);
  }
  OrderWaitingById(*snapshot);
  ListHindered(*snapshot);
  return snapshot;
}

void PolicyPass::NoteNeeded(std::span<const Slot> slots, Tick start) {
  std::vector<absl::Time>& needed_at = sheet_->plan.needed_at;
  needed_at.resize(view_.inventory->size(), absl::InfiniteFuture());
  for (const Slot slot : slots) {
    absl::Time& first = needed_at[view_.inventory->NodeAt(slot).value()];
    first = std::min(first, ToTime(start));
  }
}

// A policy keeps nothing for them, but their nodes have to be up by then.
void PolicyPass::PlanJobsThatBeginLater() {
  constexpr int kMostJobs = 1000;
  if (view_.wake_times->empty() && view_.reservations->empty()) return;
  int planned = 0;
  for (const PendingJob& job : pending()) {
    const Window starts = sheet_->draft.StartsOf(DetailsOf(job));
    if (starts.start <= sheet_->draft.now() || starts.start >= starts.end) continue;
    Reserve(job, {});
    if (++planned == kMostJobs) return;
  }
}

Plan PolicyPass::Finish() && {
  MarkBackfilled();
  NoteWakeTimes();
  if (options_.forecast) sheet_->plan.snapshot = MakePlanSnapshot();
  sheet_->plan.depth = sheet_->progress.size();
  if (options_.forecast && view_.sleepers->saves_power()) PlanJobsThatBeginLater();
  sheet_->plan.corrections = std::move(corrections_);
  return std::move(sheet_->plan);
}

}  // namespace hpcsched::planning
