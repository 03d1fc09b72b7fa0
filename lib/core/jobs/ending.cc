#include "core/jobs/ending.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "base/status_macros.h"
#include "config/settings.h"
#include "core/accounts/authority.h"
#include "core/accounts/charges.h"
#include "core/jobs/clients.h"
#include "core/jobs/crontabs.h"
#include "core/jobs/dependencies.h"
#include "core/jobs/mail.h"
#include "core/jobs/suspension.h"
#include "core/queue/admission.h"
#include "core/queue/releases.h"
#include "core/queue/scheduler.h"
#include "core/state/events.h"
#include "core/state/grants.h"
#include "core/state/node_power.h"
#include "core/state/node_records.h"
#include "core/state/notices.h"
#include "core/state/records.h"
#include "core/state/scheduler_context.h"
#include "core/state/wanted_state.h"
#include "core/steps/steps.h"

namespace hpcsched::core {
namespace {

void CountOutcome(Statistics& statistics, const Job& job, JobState state) {
  uint64_t& counter = state == JobState::kCompleted   ? statistics.completed
                      : state == JobState::kCancelled ? statistics.cancelled
                                                      : statistics.failed;
  counter += ElementCount(job);
}

std::shared_ptr<const Allocation> AllocationOf(const Job& job) {
  const Run* run = RunOf(job);
  return run != nullptr ? run->allocation : nullptr;
}

void FinishJob(ClusterState& state, Job& job, Finished&& finished) {
  if (Recurs(job)) DisableCronEntry(state, job);
  CountOutcome(state.statistics, job, finished.outcome.state);
  Log(state, LogLevel::kInfo, [&] {
    return absl::StrCat("job ", DisplayId(job), " ended: ", StateName(finished.outcome.state),
                        finished.outcome.detail.empty() ? "" : ": ", finished.outcome.detail.str());
  });
  TellPolicyOfEnd(state, job, finished, /*requeued=*/false);
  const std::shared_ptr<const Allocation> allocation = AllocationOf(job);
  SetPhase(state, job, std::move(finished));
  if (state.options.lists_runs) state.effects.ended.push_back(state.jobs.Share(job.id));
  TellDependents(state, job);
  WakeNamesake(state, job);
  MailEnded(state, job, allocation.get());
  AnnounceEnd(state, job);
}

// A job whose short runs keep ending in a requeue waits twice as long each time.
void BackOff(ClusterState& state, Job& job) {
  constexpr absl::Duration kShortRun = absl::Minutes(1);
  constexpr uint32_t kRequeuesAtOnce = 5;
  constexpr absl::Duration kLongestPause = absl::Minutes(2);  // What Slurm always waits.
  const Outcome& outcome = *OutcomeOf(job);
  if (outcome.state == JobState::kPreempted || state.shutting_down || !state.options.has_clients)
    return;
  job.quick_requeues = RunTime(job, state.now) < kShortRun ? job.quick_requeues + 1 : 0;
  if (job.quick_requeues <= kRequeuesAtOnce) return;
  const uint32_t doublings = std::min(job.quick_requeues - kRequeuesAtOnce - 1, 16U);
  const absl::Time due = state.now + std::min(absl::Seconds(1U << doublings), kLongestPause);
  if (job.restart_after.unboxed() > due) return;
  job.restart_after = due;
  if (job.hold != Hold::kNone) return;
  job.note = absl::StrCat("it backs off, as its last ", job.quick_requeues,
                          " runs were each requeued within a minute");
}

// Those that it named and that are still there. As for a waiting job, the loss of all holds it.
void RestoreReservations(ClusterState& state, Job& job, const RunSummary* run) {
  const std::string last = job.request.bare().reservation;
  if (last.empty()) return;
  const bool lapses = run != nullptr && run->reservation_lapses;
  std::string named = lapses ? "" : last;
  if (run != nullptr && !run->listed_reservations.empty()) named = run->listed_reservations;
  std::vector<absl::string_view> names = absl::StrSplit(named, ',', absl::SkipEmpty());
  std::erase_if(names,
                [&](absl::string_view name) { return FindReservation(state, name) == nullptr; });
  if (const std::string next = absl::StrJoin(names, ","); next != last)
    ChangeRequest(state, job, [&](JobRequest& request) { request.reservation = next; });
  if (!names.empty() || lapses || job.hold != Hold::kNone) return;
  job.hold = Hold::kUser;
  job.note = absl::StrCat("reservation ", last, " is gone");
}

// The next run asks for what the job was submitted with, not for what the last one had left.
void RestoreRequest(ClusterState& state, Job& job, const Job& last) {
  const RunSummary* run = SummaryOf(last);
  if (run != nullptr && !run->listed_qos.empty()) {
    ChangeRequest(state, job, [&](JobRequest& request) { request.qos = run->listed_qos; });
  }
  RestoreReservations(state, job, run);
  if (run == nullptr || run->earlier_sizes.empty()) return;
  const Resources& first = run->earlier_sizes.front().request->resources;
  ChangeRequest(state, job, [&](JobRequest& request) { request.resources = first; });
}

enum class NextRun { kAtOnce, kByCrontab };

// `last` goes into history under the old run number.
void QueueAgain(ClusterState& state, Job& job, Finished last, NextRun next = NextRun::kAtOnce) {
  last.requeued = true;
  Job earlier = job;
  earlier.phase = std::move(last);
  if (state.options.lists_runs) state.effects.ended.push_back(std::make_shared<const Job>(earlier));
  if (next == NextRun::kByCrontab) {
    CountOutcome(state.statistics, job, OutcomeOf(earlier)->state);
    MailEnded(state, earlier, AllocationOf(job).get());
  } else {
    MailRequeued(state, earlier, AllocationOf(job).get());
    BackOff(state, job);
  }
  RestoreRequest(state, job, earlier);
  job.run_number = job.run_number.next();
  job.eligible.reset();
  job.last_block.clear();
  SetPhase(state, job, Pending{});
  TellOfEndedRun(state, earlier);
  WakeNamesake(state, job);
  if (next == NextRun::kByCrontab) AwaitNextTime(state, job);
  ArchiveRun(state, std::move(earlier));
  Log(state, LogLevel::kInfo, [&] { return absl::StrCat("job ", DisplayId(job), " requeued"); });
}

void FinishCleanup(ClusterState& state, Job& job) {
  const auto& completing = std::get<Completing>(job.phase);
  if (!state.settings().hooks.controller_epilog.empty() && state.options.has_node_daemons) {
    state.effects.hooks.push_back({HookKind::kEpilog, FactsOf(state, job), completing.outcome,
                                   completing.run->summary.worst_step_exit});
  }
  Finished finished{.outcome = completing.outcome, .run = completing.run->summary};
  const bool requeue = completing.requeue;
  if (!requeue && Recurs(job) && IsDueForSuccessor(job)) {
    RestoreRequest(state, job, job);
    HandOverToSuccessor(state, job);
  }
  if (requeue || Recurs(job)) {
    TellPolicyOfEnd(state, job, finished, /*requeued=*/true);
    QueueAgain(state, job, std::move(finished), requeue ? NextRun::kAtOnce : NextRun::kByCrontab);
  } else {
    FinishJob(state, job, std::move(finished));
  }
  ResumePreempted(state);
}

void BeginCleanup(ClusterState& state, Job& job, const Ending& ending, Outcome&& outcome) {
  auto& running = std::get<Running>(job.phase);
  if (running.suspension) {
    // Its end may have been reported late, and even lie before the suspension.
    AddPause(running.run->summary, {running.suspension->since, outcome.ended});
  }
  const bool announced = !running.configuring && state.options.has_node_daemons;
  SetPhase(state, job,
           Completing{.run = std::move(running.run),
                      .outcome = std::move(outcome),
                      .cause = ending.cause,
                      .requeue = ending.requeue});
  auto& completing = std::get<Completing>(job.phase);
  for (Step& step : ChangeSteps(state, job)) {
    if (!step.ending) step.record.cancelled_by = completing.outcome.cancelled_by;
    EndStep(state, job, step, ending.cause);
  }
  AnnounceEnd(state, job);
  if (announced) {
    BeginRelease(state, job);
    MarkEnding(state, job);
    ResendRun(state, job);
    return;
  }
  FreeRun(state, job);
  FinishCleanup(state, job);
}

void EndRecord(ClusterState& state, JobId id, const Ending& ending) {
  const Job& found = *state.jobs.Find(id);
  Outcome outcome = ending.outcome;
  outcome.ended = ending.at.value_or(state.now);
  if (std::holds_alternative<Running>(found.phase)) {
    BeginCleanup(state, Change(state, id), ending, std::move(outcome));
  } else if (std::holds_alternative<Pending>(found.phase)) {
    if (!ending.requeue) FinishJob(state, Change(state, id), {.outcome = std::move(outcome)});
  } else if (const auto* completing = std::get_if<Completing>(&found.phase)) {
    const bool cancels_requeue = completing->requeue && ending.cause == EndCause::kCancelled;
    if (!cancels_requeue && !ending.requeue) return;
    auto& changed = std::get<Completing>(Change(state, id).phase);
    changed.requeue = ending.requeue;
    outcome.ended = changed.outcome.ended;
    if (cancels_requeue) changed.outcome = std::move(outcome);
  } else if (ending.requeue) {
    Job& job = Change(state, id);
    QueueAgain(state, job, std::get<Finished>(job.phase));
  }
}

Outcome OutcomeOfScript(const StepResult& result, const StepRecord& record) {
  if (result.timed_out) {
    Outcome outcome = TimeLimitEnding().outcome;
    outcome.exit = record.exit;
    return outcome;
  }
  if (record.state == JobState::kOutOfMemory) {
    return {.state = JobState::kOutOfMemory, .exit = record.exit, .reason = Reason::kOutOfMemory};
  }
  if (record.failure.empty()) return OutcomeOfExit(record.exit);
  return {.state = JobState::kFailed,
          .exit = record.exit.ok() ? ExitStatus{.code = 1} : record.exit,
          .reason = Reason::kJobLaunchFailure,
          .detail = record.failure};
}

// Also holds the job, if the site says so. The site's exit codes outrank its JobRequeue=0, but not
// the job's own --no-requeue.
bool RequeueForExitCode(ClusterState& state, JobId id, const Outcome& outcome) {
  if (outcome.reason != Reason::kNonZeroExitCode || outcome.exit.signal != 0 ||
      !state.jobs.Find(id)->request->requeue.value_or(true)) {
    return false;
  }
  const JobSettings& settings = state.settings().jobs;
  const bool hold = std::ranges::count(settings.requeue_exit_hold, outcome.exit.code) > 0;
  if (hold) Change(state, id).hold = Hold::kSpecialExit;
  return hold || std::ranges::count(settings.requeue_exit, outcome.exit.code) > 0;
}

// For a job that is completing.
void CorrectOutcome(ClusterState& state, JobId id, const Ending& ending) {
  Job& job = Change(state, id);
  const absl::Duration charged = RunTime(job, state.now);
  Outcome& outcome = std::get<Completing>(job.phase).outcome;
  outcome = ending.outcome;
  outcome.ended = *ending.at;
  CorrectCharge(state, job, charged);
}

// A component whose nodes answered sooner may be back in the queue already.
void ReplaceEnding(ClusterState& state, const Job& leader, const Ending& ending) {
  for (const JobId id : ComponentsOf(leader)) {
    if (auto* completing = std::get_if<Completing>(&Change(state, id).phase)) {
      completing->requeue = ending.requeue;
      CorrectOutcome(state, id, ending);
    } else {
      EndRecord(state, id, ending);
    }
  }
}

// Gives up on the steps that the node has not reported.
void KillStepsOn(ClusterState& state, JobId id, NodeIndex node, const RunPresence& presence) {
  for (const StepPresence& here : presence.steps) {
    if (!here.step.is_batch()) {
      Job& job = Change(state, id);
      Step& step = ChangeStep(state, job, here.step);
      if (!step.record.request->hosts_pool) EndStep(state, job, step, EndCause::kNodeFailure);
      if (step.ending != EndCause::kFinished) {
        AnnounceStepEnd(state, job,
                        {.job = id,
                         .step = here.step.number,
                         .cause = step.ending.value_or(EndCause::kFinished),
                         .lost_nodes = state.config->node(node).name});
      }
    }
    TakeStepResult(state, id, node, {.id = here.step, .ended = state.now, .killed = true});
  }
}

// Returns the node's position in the allocation.
uint32_t LeaveNode(ClusterState& state, JobId id, NodeIndex node) {
  const RunId run = state.jobs.Find(id)->run_id();
  NodeLink& link = state.links[node.value()];
  const RunPresence presence = link.runs.at(run);
  KillStepsOn(state, id, node, presence);
  link.runs.erase(run);
  if (link.runs.empty()) ChangeNode(state, node).last_busy = state.now;
  return presence.position;
}

// The step without its shares of nodes that are gone, and with the new positions of the others.
void RenumberStep(Step& step, const Bitstring& kept) {
  StepLayout layout = *step.layout;
  layout.nodes.clear();
  Bitstring unfinished(step.layout->nodes.size());
  for (size_t position = 0; position < step.layout->nodes.size(); ++position) {
    StepShare share = step.layout->nodes[position];
    if (!kept.Test(share.job_node)) continue;
    share.job_node = static_cast<uint32_t>(kept.CountRange(0, share.job_node));
    unfinished.Assign(layout.nodes.size(), step.unfinished.Test(position));
    layout.nodes.push_back(std::move(share));
  }
  unfinished.Resize(layout.nodes.size());
  step.unfinished = std::move(unfinished);
  step.layout = std::make_shared<const StepLayout>(std::move(layout));
}

}  // namespace

Outcome OutcomeOfExit(ExitStatus exit) {
  if (exit.ok()) return {};
  return {.state = JobState::kFailed, .exit = exit, .reason = Reason::kNonZeroExitCode};
}

Ending TimeLimitEnding() {
  return {.outcome = {.state = JobState::kTimeout, .reason = Reason::kTimeLimit},
          .cause = EndCause::kTimeLimit};
}

void TakeNodesBack(ClusterState& state, JobId id, absl::string_view why) {
  const std::string note(why);
  for (const JobId component : ComponentsOf(*state.jobs.Find(id))) {
    Job& job = Change(state, component);
    UnlistAsAwaiting(state, job);
    FreeRun(state, job);
    RestoreRequest(state, job, Job(job));
    SetPhase(state, job, Pending{});
    job.note = note;
    Log(state, LogLevel::kInfo,
        [&] { return absl::StrCat("job ", DisplayId(job), " gives its nodes back: ", note); });
  }
  ResumePreempted(state);
}

void EndJob(ClusterState& state, JobId id, const Ending& ending) {
  if (AwaitsNodes(*state.jobs.Find(id)))
    TakeNodesBack(state, id, "it was stopped while its nodes were powering up");
  const Job& job = *state.jobs.Find(id);
  const auto* completing = std::get_if<Completing>(&job.phase);
  const bool whole = LeaderOf(job) == id || ending.requeue ||
                     std::holds_alternative<Pending>(job.phase) ||
                     (completing != nullptr && completing->requeue);
  if (!whole) {
    EndRecord(state, id, ending);
    return;
  }
  for (const JobId component : ComponentsOf(job)) EndRecord(state, component, ending);
}

void BatchScriptEnded(ClusterState& state, JobId id, const StepResult& result,
                      const StepRecord& record) {
  const Job& job = *state.jobs.Find(id);
  Ending ending{.outcome = OutcomeOfScript(result, record),
                .cause = result.timed_out ? EndCause::kTimeLimit : EndCause::kFinished,
                .at = record.ended};
  const auto* completing = std::get_if<Completing>(&job.phase);
  if (completing == nullptr) {
    ending.requeue = RequeueForExitCode(state, id, ending.outcome);
    EndJob(state, id, ending);
    return;
  }
  // The script may have ended while a daemon was away, before the controller ended its job.
  const bool sooner = record.ended < completing->outcome.ended;
  if (completing->cause == EndCause::kTimeLimit && (result.timed_out ? sooner : !result.killed)) {
    CorrectOutcome(state, id, ending);
  } else if (state.shutting_down && sooner && (result.timed_out || !result.killed) &&
             record.failure.empty()) {
    ending.requeue = RequeueForExitCode(state, id, ending.outcome);
    ReplaceEnding(state, job, ending);
  } else if (completing->outcome.exit.ok()) {
    std::get<Completing>(Change(state, id).phase).outcome.exit = record.exit;
  }
}

void ReleaseNode(ClusterState& state, JobId id, NodeIndex node) {
  const uint32_t position = LeaveNode(state, id, node);
  Job& job = Change(state, id);
  Run& run = *std::get<Completing>(job.phase).run;
  FreeShare(state, job, position);
  run.held.Clear(position);
  if (run.held.None()) FinishCleanup(state, job);
}

void ShrinkRun(ClusterState& state, JobId id, const Bitstring& dropped) {
  Job& job = Change(state, id);
  Run& run = *RunOf(job);
  const std::shared_ptr<const Allocation> before = run.allocation;
  for (const size_t position : dropped) {
    const NodeIndex node = before->nodes[position].node;
    AbandonRunOn(state, node, job.run_id());
    LeaveNode(state, id, node);
  }
  FreeRun(state, job);
  const Bitstring kept = run.held - dropped;
  Allocation allocation{.licenses = before->licenses};
  for (const size_t position : kept) allocation.nodes.push_back(before->nodes[position]);
  for (Step& step : ChangeSteps(state, job)) RenumberStep(step, kept);
  run.held = Bitstring::Full(allocation.nodes.size());
  const absl::Time now = state.now;
  run.summary.earlier_sizes.push_back(
      {.tres = std::exchange(run.summary.tres, TresAmountsOf(*state.config, allocation)),
       .request = job.request,
       .until = now,
       .suspended_for = now - run.summary.started - RunTime(job, now)});
  if (const Partition* partition = PartitionOfRun(state, job)) {
    run.summary.tres.billing = BillingOf(state, *partition, allocation);
  }
  run.allocation = std::make_shared<const Allocation>(std::move(allocation));
  // Later steps take their size from what is left, not from what was asked.
  ChangeRequest(state, job, [&](JobRequest& request) {
    const TresAmounts& left = run.summary.tres;
    request.resources.min_nodes = static_cast<int>(left.nodes);
    request.resources.max_nodes.reset();
    if (request.resources.tasks) request.resources.tasks = static_cast<int>(left.tasks);
  });
  HoldRun(state, job);
  AnnounceRun(state, job);
}

absl::Status Release(ClusterState& state, const Call& call, const ReleaseRequest& request) {
  const Job* job = state.jobs.Find(request.job);
  if (job == nullptr) return UnknownJob();
  RETURN_IF_ERROR(CheckOwner(state, *call.caller, *job));
  // A simulator ends the batch jobs that it has copied in this way too.
  const bool ends_with_script = job->batch && state.options.has_clients;
  if (ends_with_script || (request.by_program && !job->allocated_by_program)) {
    return absl::FailedPreconditionError(
        absl::StrCat("Requested operation not supported on this system\njob ", DisplayId(*job),
                     " did not come from Allocate; Cancel ends any job"));
  }
  if (const auto clients = state.clients.find(job->id); clients != state.clients.end()) {
    std::erase_if(clients->second.watchers, [&](const Watcher& w) { return w.peer == call.peer; });
  }
  Ending ending{.outcome = OutcomeOfExit(request.exit)};
  // And it gives a run that it has cut at its limit an exit code.
  if (const auto* running = std::get_if<Running>(&job->phase);
      !state.options.has_clients && running != nullptr && !request.exit.ok() &&
      LimitTime(*running, state.now) <= state.now) {
    ending = TimeLimitEnding();
  }
  if (std::holds_alternative<Pending>(job->phase)) {
    ending.outcome = {.state = JobState::kCancelled, .cancelled_by = call.caller->user};
  }
  EndJob(state, request.job, ending);
  return absl::OkStatus();
}

absl::Status FinishStep(ClusterState& state, const Call& call, const FinishStepRequest& request) {
  const Job* job = state.jobs.Find(request.job);
  if (job == nullptr) return UnknownJob();
  RETURN_IF_ERROR(CheckOwner(state, *call.caller, *job));
  const JobId leader = LeaderOf(*job);
  const bool release = request.release_job && !job->batch;
  if (const auto clients = state.clients.find(leader); clients != state.clients.end()) {
    std::erase_if(clients->second.watchers, [&](const Watcher& watcher) {
      return watcher.peer == call.peer && (release || watcher.step == request.step);
    });
  }
  const EndCause cause = request.cancelled ? EndCause::kCancelled : EndCause::kFinished;
  const StepId step = StepId::Numbered(request.step);
  if (!request.exit.ok() && RunOf(*job) != nullptr && FindStep(*RunOf(*job), step) != nullptr)
    ChangeStep(state, Change(state, request.job), step).sruns_exit = request.exit;
  EndStepEverywhere(state, request.job, request.step, cause,
                    request.cancelled ? std::optional(call.caller->user) : std::nullopt);
  if (!release) return absl::OkStatus();
  Outcome outcome = OutcomeOfExit(request.exit);
  if (request.out_of_memory) {
    outcome = {
        .state = JobState::kOutOfMemory, .exit = request.exit, .reason = Reason::kOutOfMemory};
  } else if (request.cancelled) {
    outcome = {
        .state = JobState::kCancelled, .exit = request.exit, .cancelled_by = call.caller->user};
  }
  EndJob(state, leader, {.outcome = std::move(outcome), .cause = cause});
  return absl::OkStatus();
}

}  // namespace hpcsched::core
