#include "core/settling.h"

#include <algorithm>
#include <optional>
#include <variant>
#include <vector>

#include "core/accounts/account_checks.h"
#include "core/accounts/accrual.h"
#include "core/accounts/charges.h"
#include "core/admin/upkeep.h"
#include "core/jobs/clients.h"
#include "core/jobs/crontabs.h"
#include "core/jobs/dependencies.h"
#include "core/jobs/ending.h"
#include "core/jobs/mail.h"
#include "core/jobs/starting.h"
#include "core/jobs/suspension.h"
#include "core/nodes/power.h"
#include "core/queue/releases.h"
#include "core/queue/scheduler.h"
#include "core/queue/throttle.h"
#include "core/scheduling/planning.h"
#include "core/scheduling/reservations.h"
#include "core/state/records.h"
#include "core/state/scheduler_context.h"
#include "core/state/wanted_state.h"
#include "core/steps/steps.h"

namespace hpcsched::core {
namespace {

// The earliest of the times that have not come yet.
class NextLook {
 public:
  explicit NextLook(absl::Time now) : now_(now) {}

  // Whether `time` has come; if not, it is remembered.
  bool Reached(absl::Time time) {
    if (time <= now_) return true;
    next_ = std::min(next_, time);
    return false;
  }
  absl::Time time() const { return next_; }

 private:
  absl::Time now_;
  absl::Time next_ = absl::InfiniteFuture();
};

std::optional<Reason> OwnBlock(const Job& job, absl::Time now) {
  if (IsCronDraft(job)) return Reason::kBeginTime;
  if (job.hold != Hold::kNone) {
    return job.hold == Hold::kAdmin ? Reason::kJobHeldAdmin : Reason::kJobHeldUser;
  }
  switch (StateOf(job.dependencies)) {
    case DependencyState::kFailed:
      return Reason::kDependencyNeverSatisfied;
    case DependencyState::kUnfulfilled:
      // An entry of a crontab looks for namesakes only once it is due.
      if (job.cron && job.request.bare().begin > now &&
          job.dependencies.terms.Has(DependencyKind::kSingleton)) {
        return Reason::kBeginTime;
      }
      return Reason::kDependency;
    case DependencyState::kMet:
      break;
  }
  return std::nullopt;
}

// What holds back one component holds back all.
std::optional<Reason> BlockOf(ClusterState& state, const Job& job) {
  for (const JobId id : ComponentsOf(job)) {
    const Job& component = *state.jobs.Find(id);
    // After a requeue, the others may still be cleaning up.
    if (!std::holds_alternative<Pending>(component.phase)) return Reason::kResources;
    if (const std::optional<Reason> reason = OwnBlock(component, state.now)) return reason;
    if (const std::optional<Reason> reason = AccountBlockOf(state, component)) return reason;
    if (IsShutOutOfReservation(state, component)) return Reason::kReservation;
  }
  if (!PassThrottle(state, job)) return Reason::kJobArrayTaskLimit;
  if (AwaitRelease(state, *state.jobs.Find(LeaderOf(job)))) return Reason::kResources;
  return std::nullopt;
}

// Returns whether the job was ended.
bool EndIfHopeless(ClusterState& state, const Job& job, NextLook& look) {
  const JobRequest& request = job.request.bare();
  if (StateOf(job.dependencies) == DependencyState::kFailed &&
      request.kill_on_invalid_dependency.value_or(state.settings().jobs.kill_invalid_depend)) {
    EndJob(state, job.id,
           {.outcome = {.state = JobState::kCancelled,
                        .reason = Reason::kDependencyNeverSatisfied,
                        .detail = FormatDependencies(job.dependencies)}});
    return true;
  }
  if (IsCronDraft(job) && look.Reached(job.submitted + kCronDraftLifetime)) {
    EndJob(state, job.id,
           {.outcome = {.state = JobState::kCancelled, .detail = "its crontab was not installed"}});
    return true;
  }
  if (!request.deadline) return false;
  absl::Duration needed = request.min_time_limit.value_or(job.demand.time_limit);
  if (needed == absl::InfiniteDuration()) needed = absl::ZeroDuration();
  if (!look.Reached(*request.deadline - needed + absl::Seconds(1))) return false;
  EndJob(state, job.id,
         {.outcome = {.state = JobState::kDeadline,
                      .reason = Reason::kDeadline,
                      .detail = "it can no longer end before its deadline"}});
  return true;
}

void SettlePending(ClusterState& state, JobId id, NextLook& look) {
  if (!state.jobs.Find(id)->dependencies.terms.empty()) look.Reached(DecideOpenTerms(state, id));
  const Job* job = state.jobs.Find(id);
  if (EndIfHopeless(state, *job, look)) return;

  const std::optional<Reason> blocked = BlockOf(state, *job);
  const bool waits_for_turn = !blocked || blocked == Reason::kJobArrayTaskLimit;
  std::optional<absl::Time> eligible;
  if (waits_for_turn) {
    eligible = job->eligible.value_or(std::max(state.now, EarliestStart(*job).value_or(state.now)));
  }
  const auto& pending = std::get<Pending>(job->phase);
  if (blocked != pending.blocked || eligible != job->eligible || job->note != pending.detail) {
    if (blocked == Reason::kDependencyNeverSatisfied && blocked != pending.blocked) {
      MailInvalidDependency(state, *job);
    }
    // For a single job that joins the queue, what follows here is all that follows.
    const bool is_last_look = !blocked && !job->het && !job->array;
    Job& changed = is_last_look ? ChangeSettled(state, id) : Change(state, id);
    changed.phase = Pending{.blocked = blocked, .detail = changed.note};
    changed.eligible = eligible;
    job = &changed;
    if (job->het) {
      for (const JobId component : ComponentsOf(*job)) Unsettle(state, component);
    }
  }
  if (const uint32_t priority = PriorityOf(state, *job); priority != job->priority) {
    // Not stored for its own sake: a restart computes it again.
    state.jobs.Change(id).priority = priority;
    job = state.jobs.Find(id);
  }
  if (blocked) {
    LeaveQueue(state, LeaderOf(*job));
  } else if (LeaderOf(*job) == id) {
    JoinQueue(state, *job, StartableCount(state, *job));
  } else {
    Unsettle(state, LeaderOf(*job));
  }
}

void EndOverdueSteps(ClusterState& state, const Job& job, NextLook& look) {
  std::vector<StepNumber> overdue;
  for (const Step& step : RunOf(job)->steps) {
    if (step.deadline && !step.ending && look.Reached(*step.deadline)) {
      overdue.push_back(step.record.id.number);
    }
  }
  const JobId id = job.id;
  for (const StepNumber step : overdue) EndStepEverywhere(state, id, step, EndCause::kTimeLimit);
}

// Sent with the launch, a warning would end the script before it has set its trap.
absl::Time WarningTime(const Running& running, const WarningSignal& warning, absl::Time now) {
  constexpr absl::Duration kTimeToSetTraps = absl::Seconds(5);
  const absl::Time due = LimitTime(running, now) - warning.before;
  const absl::Time started = running.run->summary.started;
  return due > started ? due : started + kTimeToSetTraps;
}

void SettleRunning(ClusterState& state, const Job& job, NextLook& look) {
  const auto& running = std::get<Running>(job.phase);
  if (running.preempt_at && look.Reached(*running.preempt_at)) {
    EndPreempted(state, job.id);
  } else if (running.suspension || running.nodes_due) {
    return;
  } else if (look.Reached(KillTime(state, running))) {
    EndJob(state, job.id, TimeLimitEnding());
  } else if (job.request.bare().warning_signal && !running.run->warned &&
             look.Reached(WarningTime(running, *job.request.bare().warning_signal, state.now))) {
    // That changes the job, so it is settled again.
    SendWarningSignal(state, job.id);
  } else {
    const JobId id = job.id;
    EndOverdueSteps(state, job, look);
    look.Reached(MailTimeUsed(state, id));
  }
}

void SettleJob(ClusterState& state, JobId id) {
  if (state.jobs.Find(id) == nullptr) return;
  NextLook look(state.now);
  if (!state.clients.empty()) look.Reached(EndAbandoned(state, id));
  const Job& job = *state.jobs.Find(id);
  NoteUseOfReservations(state, job);
  look.Reached(SettleRelease(state, job));
  LeaveThrottleLine(state, job);
  NoteAging(state, job);
  if (std::holds_alternative<Pending>(job.phase)) {
    SettlePending(state, id, look);
  } else if (std::holds_alternative<Running>(job.phase)) {
    SettleRunning(state, job, look);
  }
  look.Reached(SettleAccrual(state, id));
  const Job& settled = *state.jobs.Find(id);
  Recharge(state, settled);
  AdvanceThrottleLine(state, settled);
  state.timers.Set({TimerKind::kJob, id.value()}, look.time());
}

void SettleJobs(ClusterState& state) {
  do {
    TellNews(state);
    while (!state.unsettled.empty()) {
      SettleJob(state, state.unsettled.Pop());
      state.jobs.DropSuperseded();
    }
  } while (!state.untold.empty());
}

}  // namespace

void Settle(ClusterState& state) {
  FollowConfigForPower(state);
  do {
    SettleJobs(state);
    while (!state.steps_freed.empty()) StartWaitingSteps(state, state.steps_freed.Pop());
    if (state.unsettled.empty() && !state.just_submitted.empty()) {
      StartAtOnce(state, state.just_submitted.Pop());
    }
    if (state.unsettled.empty() && state.just_submitted.empty()) AnswerQueuedSubmissions(state);
  } while (!state.unsettled.empty() || !state.steps_freed.empty() || !state.just_submitted.empty());
  ExchangeReservedNodes(state);
  ScheduleRefreshOfPriorities(state);
  ScheduleUpkeep(state);
}

}  // namespace hpcsched::core
