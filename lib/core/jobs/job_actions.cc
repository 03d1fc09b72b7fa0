#include "core/jobs/job_actions.h"

#include <csignal>
#include <variant>
#include <vector>

#include <absl/strings/str_cat.h>

#include "base/check.h"
#include "base/status_macros.h"
#include "core/accounts/authority.h"
#include "core/jobs/crontabs.h"
#include "core/jobs/dependencies.h"
#include "core/jobs/ending.h"
#include "core/jobs/job_selection.h"
#include "core/jobs/second_chances.h"
#include "core/jobs/suspension.h"
#include "core/jobs/top.h"
#include "core/state/grants.h"
#include "core/state/notices.h"
#include "core/state/records.h"
#include "core/steps/steps.h"

namespace hpcsched::core {
namespace {

// A batch job's message is stored with its signals.
constexpr size_t kMaxMessageBytes = 4096;

absl::Status JobIsPending() { return absl::FailedPreconditionError("Job is pending execution"); }

absl::Status JobHasFinished() { return absl::AlreadyExistsError("Job has already finished"); }

absl::Status OnlyAsAWhole(absl::string_view what) {
  return absl::FailedPreconditionError(
      absl::StrCat("Operation not permitted on individual component of heterogeneous job\n", what,
                   " as a whole"));
}

absl::StatusOr<const Running*> MustBeRunning(const Job& job) {
  if (std::holds_alternative<Pending>(job.phase)) return JobIsPending();
  const auto* running = std::get_if<Running>(&job.phase);
  if (running == nullptr) return JobAlreadyOver();
  return running;
}

// Unlike a job, a step is given no time to clean up.
absl::Status KillStep(ClusterState& state, const Identity& caller, JobId id, StepId step) {
  for (const JobId part : ComponentsOf(*state.jobs.Find(id))) {
    const Job& job = *state.jobs.Find(part);
    if (RunOf(job) == nullptr || FindStep(*RunOf(job), step) == nullptr) continue;
    if (!CheckRoomForSignal(state, job).ok()) continue;
    SignalRun(state, part, {.signal = SIGKILL, .to_steps = true, .only_step = step});
  }
  const bool found = EndStepEverywhere(state, id, step.number, EndCause::kCancelled, caller.user);
  return found ? absl::OkStatus() : UnknownJob();
}

absl::Status CancelTarget(ClusterState& state, const Identity& caller, const Target& target) {
  const Job& job = *state.jobs.Find(target.job);
  const auto* completing = std::get_if<Completing>(&job.phase);
  if (OutcomeOf(job) != nullptr && (completing == nullptr || !completing->requeue)) {
    return JobAlreadyOver();
  }
  if (target.step && !target.step->is_batch()) {
    RETURN_IF_ERROR(MustBeRunning(job).status());
    return KillStep(state, caller, target.job, *target.step);
  }
  if (LeaderOf(job) != job.id && std::holds_alternative<Pending>(job.phase)) {
    return OnlyAsAWhole("until it starts, it is cancelled");
  }
  EndJob(state, target.job,
         {.outcome = {.state = JobState::kCancelled, .cancelled_by = caller.user},
          .cause = EndCause::kCancelled});
  return absl::OkStatus();
}

// Cancelling a job of a crontab ends the entry, also while a run is cleaning up.
absl::Status CancelOrDisable(ClusterState& state, const Identity& caller,
                             const JobActionRequest& request, const Target& target) {
  if (!Recurs(*state.jobs.Find(target.job)) || (target.step && !target.step->is_batch()))
    return CancelTarget(state, caller, target);
  if (state.settings().jobs.explicit_cron_cancel && !request.cron)
    return absl::FailedPreconditionError("Cannot cancel scrontab jobs without --cron flag");
  DisableCronEntry(state, Change(state, target.job));
  CancelTarget(state, caller, target).IgnoreError();
  return absl::OkStatus();
}

absl::Status SignalTarget(ClusterState& state, const Identity& caller,
                          const JobActionRequest& request, const Target& target) {
  if (request.signal == SIGKILL && !(target.step ? target.step->is_batch() : request.batch_only)) {
    return CancelOrDisable(state, caller, request, target);
  }
  const Job& job = *state.jobs.Find(target.job);
  ASSIGN_OR_RETURN(const Running* running, MustBeRunning(job));
  NumberedSignal signal{.signal = request.signal,
                        .to_batch = request.batch_only || request.full,
                        .to_batch_children = request.full,
                        .to_steps = !request.batch_only || request.full};
  if (target.step) {
    if (FindStep(*running->run, *target.step) == nullptr) {
      return job.het ? JobAlreadyOver() : UnknownJob();
    }
    signal = {.signal = request.signal,
              .to_batch = target.step->is_batch(),
              .to_steps = !target.step->is_batch(),
              .only_step = target.step};
  }
  RETURN_IF_ERROR(CheckRoomForSignal(state, job));
  SignalRun(state, target.job, signal);
  if (!target.step && (request.signal == SIGSTOP || request.signal == SIGCONT))
    std::get<Running>(Change(state, target.job).phase).stopped = request.signal == SIGSTOP;
  return absl::OkStatus();
}

// A request for a whole heterogeneous job reaches its leader first.
bool IsNamedWithoutLeader(const ClusterState& state, const Call& call, const Job& job) {
  return LeaderOf(job) != job.id && state.jobs.Find(LeaderOf(job))->last_changed_by != call.id;
}

// As in Slurm, a job of a crontab gives up its present run or skips its next.
absl::Status SkipCronRun(ClusterState& state, const Call& call, const JobActionRequest& request,
                         JobId id) {
  if (std::holds_alternative<Pending>(state.jobs.Find(id)->phase)) {
    AwaitNextTime(state, Change(state, id));
  } else {
    EndJob(state, id, {.outcome = {.state = JobState::kRequeued}, .cause = EndCause::kRequeued});
  }
  if (request.action != JobAction::kRequeueHold) return absl::OkStatus();
  return HoldJob(state, *call.caller, id, call.caller->user == state.jobs.Find(id)->owner->user);
}

absl::Status RequeueTarget(ClusterState& state, const Call& call, const JobActionRequest& request,
                           JobId id) {
  const Job& job = *state.jobs.Find(id);
  if (Recurs(job)) return SkipCronRun(state, call, request, id);
  if (!job.batch) {
    return absl::FailedPreconditionError("Only batch jobs are accepted or processed");
  }
  if (!MayRequeue(state, job)) {
    return absl::FailedPreconditionError(
        "Requested operation is presently disabled\nthe job was submitted with --no-requeue, or "
        "JobRequeue is 0");
  }
  const Outcome* outcome = OutcomeOf(job);
  const bool pending = std::holds_alternative<Pending>(job.phase);
  // Its leader has just taken it along.
  if (LeaderOf(job) != id && (pending || std::holds_alternative<Completing>(job.phase))) {
    return absl::OkStatus();
  }
  if (pending) return JobIsPending();
  if (IsNamedWithoutLeader(state, call, job)) {
    return absl::InvalidArgumentError(
        "Invalid job id specified\na heterogeneous job is requeued as a whole");
  }
  if (request.incomplete_only && outcome != nullptr && outcome->state == JobState::kCompleted) {
    return JobAlreadyOver();
  }
  EndJob(
      state, id,
      {.outcome = {.state = JobState::kRequeued}, .cause = EndCause::kRequeued, .requeue = true});
  CatchUpDependencies(state, id, call.history);
  if (request.action != JobAction::kRequeueHold) return absl::OkStatus();
  Job& requeued = Change(state, id);
  requeued.hold = call.caller->user == requeued.owner->user ? Hold::kUser : Hold::kAdmin;
  if (request.special_exit) requeued.hold = Hold::kSpecialExit;
  requeued.note = "job requeued in held state";
  return absl::OkStatus();
}

absl::Status SuspendTarget(ClusterState& state, const Call& call, JobId id, bool suspend) {
  const Job& job = *state.jobs.Find(id);
  ASSIGN_OR_RETURN(const Running* running, MustBeRunning(job));
  if (suspend == running->suspension.has_value() || running->configuring) {
    return absl::FailedPreconditionError(suspend ? "Job is not running" : "Job is not suspended");
  }
  if (suspend && IsNamedWithoutLeader(state, call, job)) return OnlyAsAWhole("it is suspended");
  if (suspend) {
    SuspendJob(state, id, false);
    ResumePreempted(state);
  } else {
    ResumeJob(state, id);
  }
  return absl::OkStatus();
}

absl::Status NotifyTarget(ClusterState& state, JobId id, const std::string& message) {
  const Job& job = *state.jobs.Find(id);
  if (std::holds_alternative<Pending>(job.phase)) {
    return absl::FailedPreconditionError(
        "Requested operation is presently disabled\nthe job has not started");
  }
  RETURN_IF_ERROR(MustBeRunning(job).status());
  if (LeaderOf(job) != id) return absl::OkStatus();
  if (job.batch) {
    RETURN_IF_ERROR(CheckRoomForSignal(state, job));
    SignalRun(state, id, {.to_batch = true, .message = message});
    return absl::OkStatus();
  }
  if (NotifyWatchers(state, id, JobMessage{id, message})) return absl::OkStatus();
  return absl::FailedPreconditionError("The job has no srun or salloc to show a message");
}

absl::Status ApplyAction(ClusterState& state, const Call& call, const JobActionRequest& request,
                         const Target& target) {
  const Identity& caller = *call.caller;
  switch (request.action) {
    case JobAction::kCancel:
      return CancelOrDisable(state, caller, request, target);
    case JobAction::kSignal:
      return SignalTarget(state, caller, request, target);
    case JobAction::kHold:
    case JobAction::kUserHold:
      return HoldJob(state, caller, target.job, request.action == JobAction::kUserHold);
    case JobAction::kRelease:
      return ReleaseJob(state, caller, target.job);
    case JobAction::kRequeue:
    case JobAction::kRequeueHold:
      return RequeueTarget(state, call, request, target.job);
    case JobAction::kSuspend:
    case JobAction::kResume:
      return SuspendTarget(state, call, target.job, request.action == JobAction::kSuspend);
    case JobAction::kNotify:
      return NotifyTarget(state, target.job, request.message);
    case JobAction::kTop:
      break;
  }
  HPCSCHED_UNREACHABLE();
}

}  // namespace

absl::Status HoldJob(ClusterState& state, const Identity& caller, JobId id, bool as_user) {
  const Job& job = *state.jobs.Find(id);
  if (std::holds_alternative<Finished>(job.phase)) return JobHasFinished();
  const bool administrator =
      IsOperator(state, caller) || (caller.user != job.owner->user && Oversees(state, caller, job));
  if (job.hold == Hold::kAdmin && !administrator) return absl::OkStatus();
  Change(state, id).hold = administrator && !as_user ? Hold::kAdmin : Hold::kUser;
  return absl::OkStatus();
}

absl::Status ReleaseHold(ClusterState& state, const Identity& caller, JobId id) {
  const Job& job = *state.jobs.Find(id);
  if (std::holds_alternative<Finished>(job.phase)) return JobHasFinished();
  if (job.hold == Hold::kNone) return absl::OkStatus();
  if (job.hold == Hold::kAdmin && (caller.user == job.owner->user || !Oversees(state, caller, job)))
    RETURN_IF_ERROR(CheckOperator(state, caller));
  Job& released = Change(state, id);
  released.hold = Hold::kNone;
  released.note.clear();
  return absl::OkStatus();
}

// An operator's release also ends a priority that was set by hand, but for one that a job was
// submitted with beside --hold.
absl::Status ReleaseJob(ClusterState& state, const Identity& caller, JobId id) {
  const bool held_by_user = state.jobs.Find(id)->hold == Hold::kUser;
  RETURN_IF_ERROR(ReleaseHold(state, caller, id));
  if (!held_by_user && state.jobs.Find(id)->request->priority && IsOperator(state, caller))
    ChangeRequest(state, Change(state, id), [](JobRequest& request) { request.priority.reset(); });
  return absl::OkStatus();
}

absl::StatusOr<JobsReply> ActOnJobs(ClusterState& state, const Call& call,
                                    const JobActionRequest& request) {
  const JobAction action = request.action;
  if (action == JobAction::kTop) return MoveToTop(state, call, request.filter);
  if (action == JobAction::kSuspend || action == JobAction::kResume) {
    RETURN_IF_ERROR(CheckOperator(state, *call.caller));
  }
  if (request.message.size() > kMaxMessageBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("a message can have ", kMaxMessageBytes, " bytes at most"));
  }
  if (action == JobAction::kSignal && (request.signal < 0 || request.signal >= NSIG)) {
    return absl::InvalidArgumentError(absl::StrCat("Unknown job signal: ", request.signal));
  }
  std::vector<JobId> revived;
  JobsReply reply = ApplyToJobs(state, call, request.filter, [&](const Target& target) {
    const auto has_finished = [&] {
      return std::holds_alternative<Finished>(state.jobs.Find(target.job)->phase);
    };
    const bool had_finished = has_finished();
    absl::Status status = ApplyAction(state, call, request, target);
    if (had_finished && !has_finished()) revived.push_back(target.job);
    return status;
  });
  ReconsiderDependents(state, revived, call.history);
  return reply;
}

}  // namespace hpcsched::core
