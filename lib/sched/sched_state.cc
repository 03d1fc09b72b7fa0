#include "sched/sched_state.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/check.h"
#include "config/settings.h"
#include "sched/pass/pass.h"
#include "sched/pass/plan_snapshot.h"
#include "sched/pass/power_budget.h"
#include "sched/sched_state_impl.h"
#include "select/neighbours.h"

namespace hpcsched {
namespace {

using planning::DetailsOf;
using planning::QueueKey;
using planning::RunIndex;
using planning::Tick;

// In a shorter queue, looking for like jobs costs more than it saves.
constexpr size_t kLeastJobsToShareDetails = 256;

// Under --exclusive=topo the planner counts the neighbours of a run's nodes as the run's.
void HoldNeighbours(const planning::Inventory& inventory, planning::Run& run) {
  auto widened = std::make_shared<Allocation>(*run.allocation);
  for (NodeShare& share : NeighbourShares(inventory, *run.allocation))
    widened->nodes.push_back(std::move(share));
  std::ranges::sort(widened->nodes, {}, &NodeShare::node);
  run.granted = std::exchange(run.allocation, std::move(widened));
  run.tenancy.cpu_sharers = 1;
}

}  // namespace

bool SchedState::Impl::IsFree(const NodeShare& share, const planning::Tenancy& tenancy,
                              std::span<const RunId> suspends) const {
  const planning::Inventory& inventory = *view.inventory;
  const planning::Slot slot = inventory.SlotOf(share.node);
  const planning::NodeUse& use = view.held_resources.node(slot);
  if (!view.held_resources.usable().Test(slot) || view.sleepers->falling().contains(slot) ||
      !AreMemoryAndGresFree(inventory.config().node(share.node), share, inventory.AmountsOf(share),
                            use.free)) {
    return false;
  }
  const bool users_matter = tenancy.exclusive_to_user || view.held_resources.has_exclusive_users();
  if (!users_matter && share.cpus.IsSubsetOf(use.free.cpus)) return true;

  std::vector<planning::CpuUser> users;
  for (const planning::NodeHold& hold : use.holds) {
    const planning::Run& run = view.held_resources.runs()[hold.run];
    const bool yields = run.tenancy.tier < tenancy.tier &&
                        (run.suspended || std::ranges::count(suspends, run.id) > 0);
    if (yields) continue;
    if (run.tenancy.KeepsOut(tenancy)) return false;
    if (run.keeps_cpus()) users.push_back({&hold.share->cpus, run.tenancy.cpu_sharers});
  }
  return share.cpus.IsSubsetOf(
      CpusOpenTo(inventory.ShapeOf(slot).cpus, users, tenancy.cpu_sharers, tenancy.cpu_sharers));
}

bool SchedState::Impl::AreNeighboursVacant(const Allocation& allocation, int tier,
                                           std::span<const RunId> suspends) const {
  const auto is_in_the_way = [&](const planning::NodeHold& hold) {
    const planning::Run& run = view.held_resources.runs()[hold.run];
    return run.keeps_cpus() && (run.tenancy.tier >= tier ||
                                (!run.suspended && std::ranges::count(suspends, run.id) == 0));
  };
  return std::ranges::none_of(
      NeighbourShares(*view.inventory, allocation), [&](const NodeShare& share) {
        return std::ranges::any_of(
            view.held_resources.node(view.inventory->SlotOf(share.node)).holds, is_in_the_way);
      });
}

bool SchedState::Impl::SawAllAhead(const Plan::PlanSnapshot& snapshot, const QueueKey& key) const {
  if (snapshot.revision < last_unlisted) return false;
  return std::none_of(
      by_revision.upper_bound(snapshot.revision), by_revision.end(),
      [&](const auto& unseen) { return queued.at(unseen.second).keys.front() < key; });
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): callers hand over their plugin.
SchedState::SchedState(ConfigPtr config, std::shared_ptr<const SelectPlugin> select, TimeZone zone)
    : impl_(std::make_unique<Impl>(std::make_shared<const planning::Inventory>(std::move(config)),
                                   select, zone)) {}
SchedState::SchedState(const SchedState& other) : impl_(std::make_unique<Impl>(*other.impl_)) {}
SchedState::SchedState(SchedState&&) noexcept = default;
SchedState& SchedState::operator=(SchedState&&) noexcept = default;
SchedState::~SchedState() = default;

const SchedView& SchedState::view() const { return impl_->view; }

std::shared_ptr<const SchedView> SchedState::Copy() {
  HPCSCHED_CHECK(!impl_->needs_review);
  return std::make_shared<const SchedView>(impl_->view);
}

void SchedState::IndexQueue() { impl_->view.queue.Index(); }

bool SchedState::HasWakeTimeAfter(absl::Time now) const {
  const std::map<Tick, int>& times = *impl_->view.wake_times;
  return times.upper_bound(planning::ToTick(now)) != times.end();
}

void SchedState::NoteForecastBegun() { impl_->forecast_revision = impl_->view.revision; }

absl::StatusOr<Admission> SchedState::Admit(const JobRequest& request,
                                            const Partition& partition) const {
  return impl_->describer.Admit(request, partition);
}

std::optional<accounting::JobSize> SchedState::LeastSize(const JobRequest& request,
                                                         const Partition& partition) const {
  return impl_->describer.LeastSize(request, partition);
}

void SchedState::Enqueue(QueuedJob job) {
  HPCSCHED_CHECK(!job.components.empty());
  Dequeue(job.id);
  if (job.count <= 0) return;
  Impl::Queued& queued = impl_->queued[job.id];
  queued.revision = ++impl_->view.revision;
  auto entries = queue_length() < kLeastJobsToShareDetails
                     ? impl_->describer.Describe(job, queued.revision)
                     : impl_->known_details.Describe(impl_->describer, job, queued.revision);
  for (PendingJob& entry : entries) {
    queued.blocked = DetailsOf(entry).blocked_by != Reason::kNone;
    queued.keys.push_back(QueueKey::Of(entry));
    impl_->CountWakeTimes(entry, 1);
    impl_->QueueOf(queued).Insert(std::move(entry));
  }
  if (queued.blocked) return;
  if (impl_->forecast_revision) {
    impl_->by_revision.emplace_hint(impl_->by_revision.end(), queued.revision, job.id);
  } else {
    impl_->last_unlisted = queued.revision;
  }
}

bool SchedState::Dequeue(JobId job) {
  const auto found = impl_->queued.find(job);
  if (found == impl_->queued.end()) return false;
  if (impl_->forecast_revision && !found->second.blocked) {
    const bool is_last = found->second.keys.front() == QueueKey::Of(impl_->view.queue.back());
    impl_->last_dequeued = {job, is_last ? ++impl_->view.revision : found->second.revision};
  }
  for (const QueueKey& key : found->second.keys) {
    impl_->CountWakeTimes(impl_->QueueOf(found->second).Remove(key), -1);
  }
  if (!impl_->by_revision.empty()) impl_->by_revision.erase(found->second.revision);
  impl_->queued.erase(found);
  return true;
}

void SchedState::SetPriority(JobId job, uint32_t priority) {
  const auto found = impl_->queued.find(job);
  if (found == impl_->queued.end()) return;
  planning::JobQueue& queue = impl_->QueueOf(found->second);
  for (QueueKey& key : found->second.keys) {
    if (key.negated_priority == -int64_t{priority}) return;
    PendingJob entry = queue.Remove(key);
    PendingJobAccess::SetPriority(entry, priority);
    key = QueueKey::Of(entry);
    queue.Insert(std::move(entry));
    ++impl_->view.openings;
  }
}

void SchedState::SetCount(JobId job, int64_t count) {
  if (count <= 0) Dequeue(job);
  const auto found = impl_->queued.find(job);
  if (found == impl_->queued.end()) return;
  planning::JobQueue& queue = impl_->QueueOf(found->second);
  for (const QueueKey& key : found->second.keys) {
    if (count > queue.Find(key)->count()) ++impl_->view.openings;
    queue.SetCount(key, count);
  }
}

bool SchedState::IsQueued(JobId job) const { return impl_->queued.contains(job); }
size_t SchedState::queue_length() const { return impl_->queued.size(); }

void SchedState::Hold(HeldRun run) {
  const planning::Inventory& inventory = *impl_->view.inventory;
  planning::Run held{.id = run.id,
                     .tenancy = {.user = run.user},
                     .started = run.started,
                     .end = planning::ToTick(run.expected_end),
                     .allocation = std::move(run.allocation),
                     .request = std::move(run.request),
                     .may_requeue = run.may_requeue};
  const Sharing sharing = held.request->sharing;
  if (const Partition* partition = run.partition) {
    held.tenancy = {.user = run.user,
                    .tier = partition->priority_tier,
                    .cpu_sharers = selection::CpuSharersOf(*partition, sharing),
                    .exclusive_to_user = selection::IsExclusiveToUser(*partition, sharing)};
    if (selection::IsExclusiveTopo(*partition, *held.request)) HoldNeighbours(inventory, held);
    const PreemptBy by = SettingsOf(inventory.config()).preemption.by;
    if (by == PreemptBy::kQos) held.terms = std::move(run.terms);
    if (by == PreemptBy::kPartitionTier || held.terms != nullptr) {
      held.preempt_mode = inventory.config().PreemptModeOf(*partition);
    }
  }
  // A running job keeps what it has, even if the configuration no longer has that much.
  for (const LicenseRequest& license : held.allocation->licenses) {
    planning::AddLicenses(inventory, {&license, 1}, held.licenses).IgnoreError();
  }
  auto index = static_cast<RunIndex>(impl_->view.held_resources.runs().size());
  if (!impl_->unused_runs.empty()) {
    index = impl_->unused_runs.back();
    impl_->unused_runs.pop_back();
  }
  Impl::Held entry{.index = index};
  if (const auto left = std::exchange(impl_->last_dequeued, {}); left && left->job == run.id.job) {
    entry.unplanned_since = left->since;
  }
  HPCSCHED_CHECK(impl_->runs.emplace(run.id, entry).second, "job ", run.id.job.value());
  impl_->view.held_resources.Add(index, std::move(held));
}

void SchedState::SetExpectedEnd(RunId run, absl::Time end) {
  impl_->Change(run, [end](planning::Run& held) {
    if (!held.suspended) held.end = planning::ToTick(end);
  });
}

void SchedState::SetRequest(RunId run, std::shared_ptr<const JobRequest> request,
                            bool may_requeue) {
  if (!impl_->runs.contains(run)) return;
  impl_->view.held_resources.Change(impl_->IndexOf(run), [&](planning::Run& held) {
    held.request = std::move(request);
    held.may_requeue = may_requeue;
  });
}

void SchedState::Predict(RunId run, absl::Time end) {
  if (const auto found = impl_->runs.find(run); found != impl_->runs.end()) {
    impl_->view.held_resources.Predict(found->second.index, planning::ToTick(end));
  }
}

void SchedState::MarkEnding(RunId run, absl::Time end) {
  std::erase(impl_->preempted_by_suspension, run);
  const Impl::Held& entry = impl_->HeldBy(run);
  impl_->view.held_resources.Change(entry.index, [end](planning::Run& held) {
    held.ending = true;
    held.end = planning::ToTick(end);
  });
  impl_->NoteEnding(entry);
}

void SchedState::Suspend(RunId run, SuspendCause cause) {
  std::erase(impl_->preempted_by_suspension, run);
  if (cause == SuspendCause::kPreempted) impl_->preempted_by_suspension.push_back(run);
  impl_->Change(run, [cause](planning::Run& held) {
    held.suspended = cause;
    held.predicted_end.reset();
    held.end = planning::kNever;
  });
}

void SchedState::Resume(RunId run, absl::Time expected_end) {
  std::erase(impl_->preempted_by_suspension, run);
  impl_->Change(run, [expected_end](planning::Run& held) {
    held.suspended.reset();
    held.end = planning::ToTick(expected_end);
  });
}

std::vector<RunId> SchedState::Resumable() const {
  const planning::HeldResources& held_resources = impl_->view.held_resources;
  std::vector<RunId> resumable = impl_->preempted_by_suspension;
  std::erase_if(resumable, [&](RunId id) {
    const planning::Run& run = held_resources.runs()[impl_->IndexOf(id)];
    return std::ranges::any_of(run.allocation->nodes, [&](const NodeShare& share) {
      const planning::NodeUse& use = held_resources.node(impl_->view.inventory->SlotOf(share.node));
      return std::ranges::any_of(use.holds, [&](const planning::NodeHold& hold) {
        const planning::Run& other = held_resources.runs()[hold.run];
        return other.tenancy.tier > run.tenancy.tier && other.keeps_cpus() &&
               (hold.share->cpus.Overlaps(share.cpus) || other.tenancy.KeepsOut(run.tenancy));
      });
    });
  });
  return resumable;
}

void SchedState::ReleaseNode(RunId run, NodeIndex node) {
  const auto found = impl_->runs.find(run);
  if (found == impl_->runs.end()) return;
  impl_->view.held_resources.ReleaseNode(found->second.index, node);
  impl_->NoteEnding(found->second);
}

void SchedState::Release(RunId run) {
  const auto found = impl_->runs.find(run);
  if (found == impl_->runs.end()) return;
  std::erase(impl_->preempted_by_suspension, run);
  impl_->view.held_resources.Remove(found->second.index);
  impl_->unused_runs.push_back(found->second.index);
  impl_->NoteEnding(found->second);
  impl_->runs.erase(found);
}

accounting::Ledger& SchedState::ledger() { return impl_->view.ledger; }
void SchedState::NoteLimitsEased() { ++impl_->view.openings; }

void SchedState::SetNodeUsable(NodeIndex node, bool usable) {
  const planning::Slot slot = impl_->view.inventory->SlotOf(node);
  usable = usable && !impl_->view.inventory->config().node(node).awaits_memory;
  if (impl_->view.held_resources.usable().Test(slot) == usable) return;
  impl_->view.held_resources.SetUsable(slot, usable);
  ++impl_->view.openings;
}

void SchedState::ResetSleep(bool saves_power) {
  impl_->view.sleepers.Mutable() =
      planning::Sleepers(saves_power ? impl_->view.inventory->size() : 0);
  ++impl_->view.openings;
}

void SchedState::SetNodeSleep(NodeIndex node, const NodeSleep& sleep) {
  impl_->view.sleepers.Mutable().Set(impl_->view.inventory->SlotOf(node), sleep);
  ++impl_->view.openings;
}

bool SchedState::HasRuns(NodeIndex node) const {
  return impl_->view.HasRunsOn(impl_->view.inventory->SlotOf(node));
}

bool SchedState::WithholdDevices(NodeIndex node, bool withhold) {
  const planning::Slot slot = impl_->view.inventory->SlotOf(node);
  if (impl_->view.held_resources.node(slot).withholds_devices == withhold) return false;
  impl_->view.held_resources.WithholdDevices(slot, withhold);
  ++impl_->view.openings;
  return true;
}

void SchedState::SetReservations(std::span<const Reservation> reservations) {
  std::vector<planning::SetAside>& asides = impl_->view.reservations.Mutable();
  asides.clear();
  for (const Reservation& reservation : reservations) {
    asides.push_back(planning::ToSetAside(*impl_->view.inventory, reservation, impl_->zone));
  }
  impl_->reservations_revision = ++impl_->view.revision;
  ++impl_->view.openings;
}

bool SchedState::CanApply(const PlannedStart& start) const {
  const SchedView& view = impl_->view;
  const auto found = impl_->queued.find(start.job);
  if (found == impl_->queued.end() || found->second.blocked ||
      start.revision < std::max(found->second.revision, impl_->reservations_revision)) {
    return false;
  }
  const PendingJob& job = *view.queue.Find(found->second.keys.front());
  const planning::JobDetails& details = DetailsOf(job);
  for (size_t license = 0; license < details.licenses.size(); ++license) {
    const int64_t wanted = details.licenses[license];
    if (wanted > 0 && wanted > view.held_resources.free_licenses()[license]) return false;
  }
  const auto can_be_suspended = [&](RunId id) {
    const auto run = impl_->runs.find(id);
    return run != impl_->runs.end() && !view.held_resources.runs()[run->second.index].ending &&
           !view.held_resources.runs()[run->second.index].suspended;
  };
  if (!std::ranges::all_of(start.suspends, can_be_suspended)) return false;

  std::optional<planning::PowerBudget> power = planning::PowerBudget::Of(view);
  for (size_t index = 0; index < start.components.size(); ++index) {
    const Partition& partition = *start.components[index].partition;
    const Sharing sharing = details.components[index].request->sharing;
    planning::Tenancy tenancy{
        .user = job.user(),
        .tier = partition.priority_tier,
        .cpu_sharers = selection::CpuSharersOf(partition, sharing),
        .exclusive_to_user = selection::IsExclusiveToUser(partition, sharing)};
    if (selection::IsExclusiveTopo(partition, *details.components[index].request)) {
      tenancy.cpu_sharers = 1;
      if (!impl_->AreNeighboursVacant(start.components[index].allocation, tenancy.tier,
                                      start.suspends))
        return false;
    }
    for (const NodeShare& share : start.components[index].allocation.nodes) {
      if (!impl_->IsFree(share, tenancy, start.suspends)) return false;
      if (power && !power->Take(view.inventory->SlotOf(share.node))) return false;
    }
  }
  return true;
}

bool SchedState::MightStartAnything() const {
  if (impl_->needs_review) return true;
  const SchedView& view = impl_->view;
  return !view.queue.jobs().empty() &&
         (view.held_resources.free_cpus() > 0 || view.MayTakeBusyCpus());
}

std::vector<PlannedStart> SchedState::StartBetweenPasses(JobId job, const Plan* standing,
                                                         absl::Time now) const {
  const SchedView& view = impl_->view;
  const auto found = impl_->queued.find(job);
  if (found == impl_->queued.end() || found->second.blocked || impl_->needs_review) return {};
  const QueueKey& key = found->second.keys.front();
  const PendingJob& entry = *view.queue.Find(key);
  if (entry.cpus() > view.held_resources.free_cpus()) return {};

  const Plan::PlanSnapshot* snapshot = nullptr;
  if (&entry != &*view.queue.jobs().begin()) {
    snapshot =
        standing != nullptr && now < standing->next_pass ? standing->snapshot.get() : nullptr;
    if (snapshot == nullptr || !snapshot->IsCurrentFor(view) ||
        !impl_->SawAllAhead(*snapshot, key)) {
      return {};
    }
  }
  return planning::StartAlone(view, entry, snapshot, now);
}

}  // namespace hpcsched
