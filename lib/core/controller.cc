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
#include "core/admin/job_import.h"
#include "core/admin/periods.h"
#include "core/admin/shutdown.h"
#include "core/admin/suspend_exclusions.h"
#include "core/admin/upkeep.h"
#include "core/jobs/clients.h"
#include "core/jobs/crontabs.h"
#include "core/jobs/dependencies.h"
#include "core/jobs/ending.h"
#include "core/jobs/job_actions.h"
#include "core/jobs/job_amendment.h"
#include "core/jobs/job_selection.h"
#include "core/jobs/job_update.h"
#include "core/jobs/second_chances.h"
#include "core/jobs/starting.h"
#include "core/jobs/submission.h"
#include "core/nodes/cloud_instances.h"
#include "core/nodes/node_health.h"
#include "core/nodes/node_reports.h"
#include "core/nodes/power.h"
#include "core/nodes/power_round.h"
#include "core/nodes/reboots.h"
#include "core/queue/planner_copy.h"
#include "core/scheduling/planning.h"
#include "core/scheduling/reservations.h"
#include "core/settling.h"
#include "core/state/cluster_state.h"
#include "core/state/notices.h"
#include "core/state/records.h"
#include "core/state/scheduler_context.h"
#include "core/state/tracing.h"
#include "core/state/wanted_state.h"
#include "core/steps/steps.h"
#include "view/jobs/request_field.h"

namespace hpcsched {
namespace core {

ClusterState::ClusterState() : accounts(std::make_unique<Accounts>()) {}
ClusterState::~ClusterState() = default;

namespace {

// These reply for themselves, perhaps later, unless they return an error.
absl::Status Perform(ClusterState& state, const Call& call, SubmitRequest& r) {
  return Submit(state, call, std::move(r));
}
absl::Status Perform(ClusterState& state, const Call& call, WatchRequest& r) {
  return Watch(state, call, r);
}
absl::Status Perform(ClusterState& state, const Call& call, CreateStepRequest& r) {
  return CreateStep(state, call, r);
}
absl::Status Perform(ClusterState& state, const Call& call, JoinRequest& r) {
  Join(state, {.peer = call.peer, .id = call.id, .caller = call.caller, .request = std::move(r)});
  return absl::OkStatus();
}

// Each gives the reply that its request declares. A Status stands for DoneReply.
struct Handlers {
  ClusterState& state;
  const Call& call;

  auto operator()(const FinishStepRequest& r) const { return FinishStep(state, call, r); }
  auto operator()(const ReleaseRequest& r) const { return Release(state, call, r); }
  absl::StatusOr<JobsReply> operator()(const JobActionRequest& r) const {
    return call.filtered ? HoldOrReleaseFiltered(state, call, r) : ActOnJobs(state, call, r);
  }
  auto operator()(const UpdateJobRequest& r) const { return UpdateJobs(state, call, r); }
  absl::Status operator()(UpdateNodesRequest r) const {
    ASSIGN_OR_RETURN(const InstanceChanges instances, TakeInstanceSettings(state, r));
    RETURN_IF_ERROR(UpdateNodes(state, *call.caller, r));
    ChangeInstances(state, instances);
    return absl::OkStatus();
  }
  auto operator()(const CreateNodesRequest& r) const { return CreateNodes(state, *call.caller, r); }
  auto operator()(const DeleteNodesRequest& r) const { return DeleteNodes(state, r); }
  auto operator()(const EditPartitionRequest& r) const { return EditPartition(state, r); }
  auto operator()(const SetLoggingRequest& r) const { return SetLogging(state, *call.caller, r); }
  auto operator()(const StepDownRequest& /*request*/) const { return StepDown(state); }
  auto operator()(const SetDampeningRequest& r) const { return SetDampening(state, r.factor); }
  auto operator()(const SetCrontabRequest& r) const { return SetCrontab(state, call, r); }
  auto operator()(const SetSuspendExclusionsRequest& r) const {
    return SetSuspendExclusions(state, r);
  }
  auto operator()(const AmendJobsRequest& r) const { return AmendJobs(state, call, r); }
  auto operator()(const EditAccountsRequest& r) const { return EditAccounts(state, call, r); }
  absl::StatusOr<DoneReply> operator()(const EditReservationRequest& r) const {
    ASSIGN_OR_RETURN(std::string name, EditReservation(state, r));
    return DoneReply{std::move(name)};
  }
  absl::StatusOr<DoneReply> operator()(const ReconfigureRequest& /*request*/) const {
    if (!call.config) return absl::UnimplementedError("this controller has no file to read");
    RETURN_IF_ERROR(call.config->status());
    ASSIGN_OR_RETURN(std::vector<std::string> warnings, Reconfigure(state, **call.config));
    ResetSuspendExclusions(state);
    return DoneReply{.warnings = std::move(warnings)};
  }
  absl::Status operator()(const ResetStatisticsRequest& /*request*/) const {
    Statistics& counts = state.statistics;
    counts = {.since = state.now,
              .backfilled_before = counts.backfilled_before + counts.backfilled};
    return absl::OkStatus();
  }
  absl::Status operator()(const PurgeHistoryRequest& r) const {
    PurgeHistory(state, r.age);
    return absl::OkStatus();
  }
  auto operator()(const ImportJobsRequest& r) const { return ImportJobs(state, call, r); }
  // The driver keeps the events, and answers for them.
  absl::StatusOr<EventPage> operator()(const EventsRequest& /*request*/) const {
    return absl::UnimplementedError("this controller keeps no events");
  }
  absl::Status operator()(const ShutdownRequest& r) const {
    ShutDown(state, *call.caller, r);
    return absl::OkStatus();
  }
};

template <typename Kind>
absl::Status Perform(ClusterState& state, const Call& call, Kind& request) {
  const Audit audit(state, *call.caller);
  auto outcome = Handlers{state, call}(request);
  ReplyOf<Kind> reply;
  if constexpr (std::is_same_v<decltype(outcome), absl::Status>) {
    RETURN_IF_ERROR(outcome);
    reply = DoneReply();
  } else {
    ASSIGN_OR_RETURN(reply, std::move(outcome));
  }
  if (call.progress && call.progress->paused) return absl::OkStatus();
  RecordTransactions(state, *call.caller, call.id, TransactionsOf(audit, request, reply));
  SendReply(state, call.peer, call.id, std::move(reply));
  return absl::OkStatus();
}

template <typename Kind>
absl::Status Dispatch(ClusterState& state, const Call& call, Kind& request) {
  if (Kind::Terms::kNeeds == AdminLevel::kOperator)
    RETURN_IF_ERROR(CheckOperator(state, *call.caller));
  if (Kind::Terms::kNeeds == AdminLevel::kAdministrator)
    RETURN_IF_ERROR(CheckAdministrator(state, *call.caller));
  return Perform(state, call, request);
}

bool MayTakeSeveralTurns(const ClusterState& state, const Request& request) {
  constexpr size_t kMostUnfinishedCalls = 64;
  if (!state.options.jobs_per_turn || state.unfinished_calls.size() >= kMostUnfinishedCalls)
    return false;
  const auto* act = std::get_if<JobActionRequest>(&request);
  return act != nullptr ? act->action != JobAction::kTop
                        : std::holds_alternative<UpdateJobRequest>(request);
}

void GiveTurn(ClusterState& state, Call& call) {
  if (call.progress) {
    call.progress->allowance = *state.options.jobs_per_turn;
    call.progress->paused = false;
  }
  const absl::Status status =
      std::visit([&](auto& request) { return Dispatch(state, call, request); }, call.request);
  if (!status.ok()) {
    SendReply(state, call.peer, call.id, Refusal{status});
  } else if (call.progress && call.progress->paused) {
    state.unfinished_calls.push_back(std::move(call));
  }
}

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
  return core::JobsToChange(*state_, call, filter);
}

bool Controller::RemembersSubmission(RequestId request, UserId user) const {
  const std::optional<JobId> job = state_->index.FindCreatedBy(request);
  return job && state_->jobs.Find(*job)->owner->user == user;
}

void Controller::Handle(Call call, absl::Time now) {
  const core::Turn turn(*state_, now);
  if (core::MayTakeSeveralTurns(*state_, call.request))
    call.progress = std::make_shared<core::WalkProgress>();
  core::GiveTurn(*state_, call);
}

bool Controller::HasUnfinishedCalls() const { return !state_->unfinished_calls.empty(); }

void Controller::ContinueCalls(absl::Time now) {
  if (!HasUnfinishedCalls()) return;
  const core::Turn turn(*state_, now);
  Call call = std::move(state_->unfinished_calls.front());
  state_->unfinished_calls.pop_front();
  core::GiveTurn(*state_, call);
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
  effects.to_clients.clear();
  effects.started.clear();
  effects.ended.clear();
  RunEffects spare = std::exchange(
      effects, {std::move(all.to_clients), std::move(all.started), std::move(all.ended)});
  std::destroy_at(&all);
  std::construct_at(&all);
  all.to_clients = std::move(spare.to_clients);
  all.started = std::move(spare.started);
  all.ended = std::move(spare.ended);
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
               .suspend_exclusions = state.cluster.suspend_exclusions});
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
