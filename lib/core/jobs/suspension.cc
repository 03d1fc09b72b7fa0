#include "core/jobs/suspension.h"

#include <algorithm>
#include <csignal>
#include <variant>

#include <absl/strings/str_cat.h>

#include "core/accounts/charges.h"
#include "core/jobs/ending.h"
#include "core/queue/scheduler.h"
#include "core/state/records.h"
#include "core/state/scheduler_context.h"
#include "core/state/wanted_state.h"
#include "sched/pass/preemption.h"

namespace hpcsched::core {
namespace {

// A daemon that restarts sends these again, in case its last orders were lost.
constexpr size_t kLatestSignalsKept = 32;
constexpr size_t kMostUndeliveredSignals = 1024;
// A job may be unable to use the room that it makes: once its victim has gone it may be offered a
// larger node, which breaks a limit. The victim would start again and be preempted for ever.
constexpr int kMostPreemptionsInVain = 3;

const Running* RunningAs(const ClusterState& state, RunId run) {
  const Job* job = state.jobs.Find(run.job);
  return job != nullptr && job->run_id() == run ? std::get_if<Running>(&job->phase) : nullptr;
}

uint32_t DeliveredEverywhere(const ClusterState& state, const Job& job) {
  const Run& run = *RunOf(job);
  uint32_t delivered = run.signals.back().sequence;
  for (const size_t position : run.held) {
    const auto& runs = state.links[run.allocation->nodes[position].node.value()].runs;
    const auto presence = runs.find(job.run_id());
    delivered =
        std::min(delivered, presence != runs.end() ? presence->second.signals_delivered : 0);
  }
  return delivered;
}

}  // namespace

void SuspendJob(ClusterState& state, JobId id, bool preempted) {
  Job& job = Change(state, id);
  std::get<Running>(job.phase).suspension = Suspension{.since = state.now, .preempted = preempted};
  state.scheduler->state.Suspend(
      job.run_id(), preempted ? SuspendCause::kPreempted : SuspendCause::kAdministrator);
  RequestPass(state);
  ResendRun(state, job);
  Log(state, LogLevel::kInfo, [&] {
    return absl::StrCat("job ", DisplayId(job), " suspended", preempted ? " by preemption" : "");
  });
}

void ResumeJob(ClusterState& state, JobId id) {
  Job& job = Change(state, id);
  auto& running = std::get<Running>(job.phase);
  const absl::Duration paused = state.now - running.suspension->since;
  AddPause(running.run->summary, {running.suspension->since, state.now});
  running.suspension.reset();
  running.stopped = false;
  for (Step& step : ChangeSteps(state, job)) {
    if (step.deadline) *step.deadline += paused;
  }
  state.scheduler->state.Resume(job.run_id(), LimitTime(running, state.now));
  RequestPass(state);
  ResendRun(state, job);
  state.steps_freed.Add(LeaderOf(job));
  Log(state, LogLevel::kInfo, [&] { return absl::StrCat("job ", DisplayId(job), " resumed"); });
}

void SuspendForPreemptor(ClusterState& state, RunId victim) {
  const Running* running = RunningAs(state, victim);
  if (running != nullptr && !running->suspension) SuspendJob(state, victim.job, true);
}

void ResumePreempted(ClusterState& state) {
  // One at a time: two victims may have been given the same CPUs.
  for (bool resumed = true; resumed;) {
    resumed = false;
    for (const RunId run : state.scheduler->state.Resumable()) {
      const Running* running = RunningAs(state, run);
      if (running == nullptr || !running->suspension) continue;
      ResumeJob(state, run.job);
      resumed = true;
      break;
    }
  }
}

void Preempt(ClusterState& state, const Preemption& preemption) {
  const Running* found = RunningAs(state, preemption.victim);
  // A plan from an older state may preempt for a job that is gone.
  if (found == nullptr || found->preempt_at ||
      !state.scheduler->state.IsQueued(preemption.preemptor)) {
    return;
  }
  if (!planning::SitePreempts(*state.config) &&
      !MayRequeue(state, *state.jobs.Find(preemption.victim.job)))
    return;
  int& times = state.scheduler->preempted_in_vain[preemption.preemptor][preemption.victim.job];
  if (times == kMostPreemptionsInVain) return;
  ++times;
  const Partition* partition = PartitionOfRun(state, *state.jobs.Find(preemption.victim.job));
  const absl::Duration grace = partition != nullptr ? partition->grace_time : absl::ZeroDuration();
  Job& job = Change(state, preemption.victim.job);
  std::get<Running>(job.phase).preempt_at = state.now + grace;
  job.note = absl::StrCat("preempted by job ", preemption.preemptor.value());
  MarkEnding(state, job);
  if (state.settings().preemption.send_user_signal && job.request->warning_signal) {
    SendWarningSignal(state, job.id);
  } else if (grace > absl::ZeroDuration()) {
    SignalRun(state, job.id, {.signal = SIGTERM, .to_steps = true});
  }
}

void EndPreempted(ClusterState& state, JobId id) {
  const Job& job = *state.jobs.Find(id);
  const Partition* partition = PartitionOfRun(state, job);
  const bool cancels =
      planning::SitePreempts(*state.config) &&
      (partition == nullptr || state.config->PreemptModeOf(*partition) == PreemptMode::kCancel);
  const bool requeue = !cancels && MayRequeue(state, job);
  const Ending ending{
      .outcome = {.state = JobState::kPreempted, .reason = Reason::kPreempted, .detail = job.note},
      .cause = EndCause::kPreempted,
      .requeue = requeue};
  EndJob(state, LeaderOf(job), ending);
}

absl::Status CheckRoomForSignal(const ClusterState& state, const Job& job) {
  const std::vector<NumberedSignal>& signals = RunOf(job)->signals;
  if (signals.size() < kMostUndeliveredSignals ||
      DeliveredEverywhere(state, job) >= signals.front().sequence) {
    return absl::OkStatus();
  }
  return absl::ResourceExhaustedError(
      absl::StrCat("Resource temporarily unavailable\n", kMostUndeliveredSignals,
                   " signals are waiting for the job's script to begin or its nodes to answer"));
}

void SignalRun(ClusterState& state, JobId id, NumberedSignal signal) {
  Job& job = Change(state, id);
  std::vector<NumberedSignal>& signals = RunOf(job)->signals;
  signal.sequence = signals.empty() ? 1 : signals.back().sequence + 1;
  if (signals.size() >= kLatestSignalsKept) {
    const uint32_t last_dropped =
        std::min<uint32_t>(DeliveredEverywhere(state, job), signal.sequence - kLatestSignalsKept);
    std::erase_if(signals, [&](const NumberedSignal& old) { return old.sequence <= last_dropped; });
  }
  signals.push_back(signal);
  ResendRun(state, job);
}

void SendWarningSignal(ClusterState& state, JobId id) {
  Job& job = Change(state, id);
  if (std::exchange(RunOf(job)->warned, true)) return;
  const WarningSignal& warning = *job.request->warning_signal;
  SignalRun(
      state, id,
      {.signal = warning.signal, .to_batch = warning.batch_only, .to_steps = !warning.batch_only});
}

}  // namespace hpcsched::core
