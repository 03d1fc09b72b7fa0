#include "core/controller.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <variant>

#include "base/status_macros.h"
#include "core/accounts/accounts.h"
#include "core/accounts/authority.h"
#include "core/admin/account_edits.h"
#include "core/admin/audit.h"
#include "core/admin/clock_jump.h"
#include "core/admin/configuration.h"
#include "core/admin/dynamic_nodes.h"
#include "core/admin/periods.h"
#include "core/admin/upkeep.h"
#include "core/jobs/clients.h"
#include "core/jobs/dependencies.h"
#include "core/jobs/ending.h"
#include "core/jobs/job_amendment.h"
#include "core/jobs/job_selection.h"
#include "core/jobs/second_chances.h"
#include "core/jobs/starting.h"
#include "core/nodes/cloud_instances.h"
#include "core/nodes/node_health.h"
#include "core/nodes/node_reports.h"
#include "core/nodes/power.h"
#include "core/nodes/power_round.h"
#include "core/nodes/reboots.h"
#include "core/queue/planner_copy.h"
#include "core/queue/throttle.h"
#include "core/scheduling/planning.h"
#include "core/scheduling/reservations.h"
#include "core/settling.h"
#include "core/state/cluster_state.h"
#include "core/state/notices.h"
#include "core/state/records.h"
#include "core/state/scheduler_context.h"
#include "core/state/tracing.h"
#include "core/state/wanted_state.h"
#include "core/turns.h"
#include "view/jobs/request_field.h"

namespace hpcsched {
namespace core {

ClusterState::ClusterState() : accounts(std::make_unique<Accounts>()) {}
ClusterState::~ClusterState() = default;

namespace {

void FireTimer(ClusterState& state, TimerKey timer) {
  switch (timer.kind) {
    case TimerKind::kJob:
      Unsettle(state, JobId(timer.subject));
      break;
    case TimerKind::kNodeSilence:
      NodeTimedOut(state, NodeIndex(timer.subject));
      break;
    case TimerKind::kReboot:
      AwaitReboot(state, NodeIndex(timer.subject));
      break;
    case TimerKind::kNodeResume:
      AwaitResume(state, NodeIndex(timer.subject));
      break;
    case TimerKind::kNodeMemory:
      TakeReportedMemory(state);
      break;
    case TimerKind::kJoins:
      AdmitJoins(state);
      break;
    case TimerKind::kPower:
      LookAtPower(state);
      break;
    case TimerKind::kReservations:
      RefreshReservations(state);
      break;
    case TimerKind::kPass:
      RequestPass(state);
      break;
    case TimerKind::kPolicyWakes:
      state.policy_woken = true;
      break;
    case TimerKind::kAccounts:
      DoUpkeep(state);
      break;
    case TimerKind::kPriorities:
      AgePriorities(state);
      break;
    // Taking the effects sees to it.
    case TimerKind::kPurge:
      break;
  }
}

// Sets the time for one call, and settles the state when that is over.
class Turn {
 public:
  Turn(ClusterState& state, absl::Time now) : state_(&state) { state.now = now; }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { Settle(*state_); }

 private:
  ClusterState* state_;
};

}  // namespace
}  // namespace core

Controller::Controller(std::unique_ptr<core::ClusterState> state) : state_(std::move(state)) {}
Controller::~Controller() = default;

absl::StatusOr<std::unique_ptr<Controller>> Controller::Create(ConfigPtr config,
                                                               ControllerOptions options,
                                                               StoredState stored, absl::Time now) {
  auto state = std::make_unique<core::ClusterState>();
  state->options = std::move(options);
  state->booted = state->now = state->statistics.since = now;
  RETURN_IF_ERROR(core::Restore(*state, std::move(config), std::move(stored)));
  core::Settle(*state);
  return std::unique_ptr<Controller>(new Controller(std::move(state)));
}

std::unique_ptr<Controller> Controller::Copy(std::shared_ptr<SchedulingPolicy> policy) {
  auto copy = std::make_unique<core::ClusterState>();
  // From a snapshot on, each table copies a record before it changes it.
  state_->jobs.Snapshot();
  static_cast<core::ClusterValues&>(*copy) = *state_;
  *copy->accounts = *state_->accounts;
  copy->scheduler = std::make_unique<core::SchedulerContext>(*state_->scheduler);
  copy->options.policy = copy->scheduler->policy = std::move(policy);
  // The pass is made again, whatever it was due for.
  if (std::exchange(copy->pass_under_way, false)) copy->policy_woken = true;
  return std::unique_ptr<Controller>(new Controller(std::move(copy)));
}

std::vector<JobId> Controller::HistoryNeeded(const Request& request) const {
  std::vector<JobId> ids;
  if (const auto* submit = std::get_if<SubmitRequest>(&request)) {
    for (const JobRequest& component : submit->components) {
      core::AddHistoryNeeded(*state_, component.dependency, ids);
    }
    if (submit->rerun) ids.push_back(submit->rerun->job);
  } else if (const auto* update = std::get_if<UpdateJobRequest>(&request)) {
    core::AddHistoryNeeded(*state_, view::ValueIn<&JobRequest::dependency>(*update), ids);
  } else if (const auto* act = std::get_if<JobActionRequest>(&request)) {
    if (act->action != JobAction::kRequeue && act->action != JobAction::kRequeueHold) return ids;
    absl::flat_hash_set<JobId> seen;
    for (const JobSelector& job : act->filter.ids) {
      if (seen.insert(job.id).second) core::AddHistoryNeeded(*state_, job.id, ids);
    }
    core::AddArraysToReconsider(*state_, act->filter, ids);
  } else if (const auto* amend = std::get_if<AmendJobsRequest>(&request)) {
    if (amend->jobs.size() > kMaxAmendedJobs) return ids;
    for (const JobId id : amend->jobs) {
      if (state_->jobs.Find(id) == nullptr) ids.push_back(id);
    }
  } else if (const auto* watch = std::get_if<WatchRequest>(&request)) {
    const Job* job = state_->jobs.Find(watch->job);
    if (job == nullptr || (job->array && !watch->step)) ids.push_back(watch->job);
  }
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  return ids;
}

std::vector<JobId> Controller::HistoryNeeded(const Filtered& filtered) const {
  std::vector<JobId> ids;
  for (const JobRequest& component : filtered.components)
    core::AddHistoryNeeded(*state_, component.dependency, ids);
  for (const auto& [job, update] : filtered.updates) {
    if (update.ok())
      core::AddHistoryNeeded(*state_, view::ValueIn<&JobRequest::dependency>(*update), ids);
  }
  return ids;
}

std::vector<JobId> Controller::JobsToChange(const Call& call, const JobFilter& filter) const {
  if (const auto* amend = std::get_if<AmendJobsRequest>(&call.request))
    return core::AmendedJobsThatMayRun(*state_, *call.caller, *amend);
  if (const auto* submit = std::get_if<SubmitRequest>(&call.request)) {
    return submit->rerun ? core::PossibleFollowers(*state_, call.caller->user, *submit->rerun)
                         : std::vector<JobId>();
  }
  return core::JobsToChange(*state_, call, filter);
}

bool Controller::RemembersSubmission(RequestId request, UserId user) const {
  const std::optional<JobId> job = state_->index.FindCreatedBy(request);
  return job && state_->jobs.Find(*job)->owner->user == user;
}

std::function<void(Call&)> Controller::DrafterFor(const Call& call) const {
  return core::AccountDrafterFor(*state_, call);
}

void Controller::Handle(Call call, absl::Time now) {
  const core::Turn turn(*state_, now);
  core::GiveFirstTurn(*state_, call);
}

bool Controller::HasUnfinishedCalls() const { return !state_->unfinished_calls.empty(); }

void Controller::ContinueCalls(absl::Time now) {
  if (!HasUnfinishedCalls()) return;
  const core::Turn turn(*state_, now);
  core::GiveNextTurn(*state_);
}

void Controller::NodeConnected(PeerId peer, const NodeHello& hello, absl::Time now) {
  const core::Turn turn(*state_, now);
  if (state_->node_of_peer.contains(peer)) return;
  core::ConnectNode(*state_, peer, hello);
  if (const std::optional<NodeIndex> node = state_->config->FindNode(hello.node))
    core::FollowReportedMemory(*state_, *node);
}

void Controller::NodeReported(PeerId peer, const NodeReport& report, absl::Time now) {
  const core::Turn turn(*state_, now);
  const auto node = state_->node_of_peer.find(peer);
  if (node != state_->node_of_peer.end()) core::TakeNodeReport(*state_, node->second, report);
}

void Controller::PeerGone(PeerId peer, absl::Time last_heard, absl::Time now) {
  const core::Turn turn(*state_, now);
  const auto node = state_->node_of_peer.find(peer);
  if (node != state_->node_of_peer.end()) core::DisconnectNode(*state_, node->second, last_heard);
  core::ClientGone(*state_, peer);
}

void Controller::HookFinished(RunId run, const absl::Status& result, absl::Time now) {
  const core::Turn turn(*state_, now);
  core::ControllerPrologFinished(*state_, run, result);
}

void Controller::NodeCallsFrom(PeerId peer, const std::string& address, absl::Time now) {
  const core::Turn turn(*state_, now);
  const auto node = state_->node_of_peer.find(peer);
  if (node != state_->node_of_peer.end()) core::TakeCallingAddress(*state_, node->second, address);
}

void Controller::PowerProgramBegun(const PowerCall& call, absl::Time now) {
  const core::Turn turn(*state_, now);
  core::PowerProgramBegun(*state_, call);
}

void Controller::PowerProgramEnded(const PowerCall& call, const absl::Status& result,
                                   absl::Time now) {
  const core::Turn turn(*state_, now);
  if (result.ok()) {
    core::PowerProgramSucceeded(*state_, call);
  } else {
    core::PowerProgramFailed(*state_, call);
  }
}

void Controller::Advance(absl::Time now) {
  const core::Turn turn(*state_, now);
  while (const std::optional<core::TimerKey> timer = state_->timers.PopDue(now)) {
    core::FireTimer(*state_, *timer);
  }
}

void Controller::ClockJumped(absl::Duration by, absl::Time now) {
  const core::Turn turn(*state_, now);
  core::FollowClockJump(*state_, by);
}

void Controller::Record(const Identity& author, Transaction done, absl::Time now) {
  const core::Turn turn(*state_, now);
  core::RecordTransactions(*state_, author, RequestId(), {std::move(done)});
}

absl::Time Controller::NextDeadline() const { return state_->timers.Next(); }

bool Controller::AwaitsOnlyRecurrences() const {
  using core::TimerKind;
  const core::ClusterState& state = *state_;
  size_t recurring = 0;
  for (const TimerKind kind : {TimerKind::kReservations, TimerKind::kPass, TimerKind::kAccounts})
    recurring += state.timers.Has({kind}) ? 1 : 0;
  const auto brings_no_news = [&](const Reservation& reservation) {
    if (reservation.float_lead) return !reservation.float_end;
    if (reservation.recurrence == Recurrence::kNone)
      return reservation.start <= state.now && reservation.end() == absl::InfiniteFuture();
    return reservation.start <= state.now + absl::Hours(8 * 24);
  };
  return state.timers.size() == recurring && !state.scheduler->state.HasWakeTimeAfter(state.now) &&
         (QueueLength() == 0 || std::ranges::all_of(state.cluster.reservations, brings_no_news));
}

bool Controller::WantsPlan(Forecasts forecasts) const {
  return core::WantsPass(*state_, forecasts);
}

size_t Controller::QueueLength() const { return state_->scheduler->state.queue_length(); }

void Controller::PlanNow(absl::Time now, Forecasts forecasts) {
  const core::Turn turn(*state_, now);
  core::PassInline(*state_, forecasts);
}

std::unique_ptr<PlanTask> Controller::BeginPlan(absl::Time now, Forecasts forecasts) {
  state_->now = now;
  return core::BeginPass(*state_, forecasts);
}

void Controller::FinishPlan(std::unique_ptr<PlanTask> task, absl::Time now) {
  const core::Turn turn(*state_, now);
  core::FinishPass(*state_, *task);
}

bool Controller::RecordPassTime(absl::Duration took) {
  core::CountPass(*state_, took, state_->scheduler->last_pass_forecast);
  return state_->scheduler->last_pass_forecast;
}

void Controller::CompleteEffects() {
  core::ClusterState& state = *state_;
  core::SaveRecords(state);
  if (std::exchange(state.cluster_unsaved, false)) state.effects.changes.cluster = state.cluster;
  if (state.shutting_down && state.index.active().empty()) state.effects.shut_down = true;
  core::RecordPeriods(state);
  core::FlushAccounts(state);
  core::FlushWantedState(state);
  core::TraceEffects(state);
  // Only now, so that a job's last record is stored before it is purged.
  core::PurgeOldJobs(state);
  state.jobs.DropSuperseded();
}

Effects Controller::TakeEffects() {
  CompleteEffects();
  return std::exchange(state_->effects, {});
}

void Controller::TakeRunEffects(RunEffects& effects) {
  CompleteEffects();
  Effects& all = state_->effects;
  effects.to_clients.swap(all.to_clients);
  effects.started.swap(all.started);
  effects.ended.swap(all.ended);
  // Most turns leave nothing else.
  all.changes.last_job.reset();
  all.changes.purged.clear();
  if (!all.changes.empty() || !all.changes.scripts.empty() || !all.power.empty()) all = {};
}

const Job* Controller::FindJob(JobId id) const { return state_->jobs.Find(id); }

std::shared_ptr<const Snapshot> Controller::TakeSnapshot(std::span<const JobSelector> to_explain) {
  core::ClusterState& state = *state_;
  const absl::btree_set<JobId>& active = state.index.active();
  return std::make_shared<const Snapshot>(
      Snapshot{.booted = state.booted,
               .config = state.config,
               .jobs = state.jobs.Snapshot(),
               .last_job = state.cluster.last_job,
               .active = {active.begin(), active.end()},
               .nodes = state.published_nodes.CopyOf(state.nodes),
               .reservations = state.cluster.reservations,
               .plan = state.scheduler->standing,
               .planner = core::CopyPlanner(state, to_explain),
               .administrators = state.options.administrators,
               .accounts = state.accounts->book,
               .shares = state.accounts->shares,
               .accounts_in_use = state.accounts->rules.has_value(),
               .statistics = state.statistics,
               .logging = state.logging,
               .crontabs = state.crontabs,
               .suspend_exclusions = state.cluster.suspend_exclusions,
               .last_offered = core::LastOffered(state)});
}

Snapshot Controller::TakeRights() const {
  return {.config = state_->config,
          .administrators = state_->options.administrators,
          .accounts = state_->accounts->book};
}

const ConfigPtr& Controller::config() const { return state_->config; }

const std::string& Controller::AddressOf(NodeIndex node) const {
  return core::AddressOf(*state_, node);
}

bool Controller::IsAdministrator(UserId user) const { return core::IsAdministrator(*state_, user); }

void Controller::SetAdministrators(std::vector<UserId> users) {
  state_->options.administrators = std::move(users);
}

const Logging& Controller::logging() const { return state_->logging; }

bool Controller::MayAdminister(const Identity& user) const {
  return core::CheckAdministrator(*state_, user).ok();
}

}  // namespace hpcsched
