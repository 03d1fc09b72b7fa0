// The jobs' field table: state, outcome and times.
#include <algorithm>

#include <absl/strings/str_replace.h>

#include "view/jobs/tables.h"

namespace hpcsched::view {
namespace {

void PrintReasonOrNodes(const JobRow& job, Cell& cell) {
  switch (job.state) {
    case JobState::kPending:
    case JobState::kSpecialExit:
    case JobState::kFailed:
    case JobState::kTimeout:
    case JobState::kOutOfMemory:
    case JobState::kDeadline:
      cell.Text("(").Text(ReasonText(job)).Text(")");
      break;
    default:
      cell.Text(job.node_list);
  }
}

// Of a job that has no reason any more, what last held it back. Empty if nothing did.
absl::string_view PastReasonOf(const JobRow& job) {
  if (job.reason != Reason::kNone || IsWaiting(job.state)) return "";
  const Job& record = job.detail->job;
  if (!record.last_block.empty()) return record.last_block;
  if (!(record.eligible > record.submitted)) return "";
  const absl::Time begin = EarliestStart(record).value_or(record.submitted);
  const bool was_put_off = begin > record.submitted;
  if (!record.request->dependency.empty() &&
      (!was_put_off || record.eligible > begin + absl::Seconds(1))) {
    return ReasonName(Reason::kDependency);
  }
  return was_put_off ? ReasonName(Reason::kBeginTime) : "";
}

absl::string_view ReasonWordOf(const JobRow& job) { return Or(job.limit, ReasonName(job.reason)); }

std::string RecordedReasonText(const JobRow& job) {
  if (job.reason == Reason::kReqNodeNotAvail) return std::string(ReasonName(job.reason));
  const absl::string_view past = PastReasonOf(job);
  return past.empty() ? ReasonText(job) : std::string(past);
}

std::optional<UserId> CancellerOf(const Job& job) {
  return OutcomeOf(job) != nullptr ? OutcomeOf(job)->cancelled_by : std::nullopt;
}

void PrintRecordedState(const JobLine& line, Cell& cell) {
  cell.Text(StateName(line.job->state));
  const std::optional<UserId> by = CancellerOf(line);
  if (by && line.job->state == JobState::kCancelled) cell.Text(" by ").Number(by->value());
}

ExitStatus ExitOf(const Job& job) {
  return OutcomeOf(job) != nullptr ? OutcomeOf(job)->exit : ExitStatus();
}

// As in Slurm's accounting, how a script took being ended shows on its step alone.
ExitStatus AccountedExitOf(const JobRow& job) {
  const bool ended_by_itself =
      job.state == JobState::kFailed || job.state == JobState::kOutOfMemory;
  return ended_by_itself || !job.detail->job.batch ? ExitOf(job.detail->job) : ExitStatus();
}

void PrintLimitInMinutes(const JobRow& job, Cell& cell) {
  job.time_limit == absl::InfiniteDuration() ? cell.Duration(job.time_limit)
                                             : cell.Number(absl::ToInt64Minutes(job.time_limit));
}

void PrintEndTime(const JobRow& job, Cell& cell) {
  const std::optional<absl::Time> end = EndOf(job, cell.display().now());
  end == absl::InfiniteFuture() ? cell.Moment(std::nullopt, "NONE")
                                : cell.Moment(end, kNotApplicable);
}

std::optional<absl::Time> ShownAccrueTime(const JobRow& job) {
  const Job& record = job.detail->job;
  if (record.awaits_accrual || (!record.eligible && job.reason != Reason::kBeginTime))
    return std::nullopt;
  return std::max(EligibleOf(job), AccrueTimeOf(record));
}

int64_t SecondsPending(const JobRow& job, Display& display) {
  const absl::Time until = !IsWaiting(job.state) && job.start ? *job.start : display.now();
  return absl::ToUnixSeconds(until) - absl::ToUnixSeconds(job.detail->job.submitted);
}

// From when it was eligible.
absl::Duration WaitOf(const JobLine& line, Display& display) {
  const Accounted run = AccountedOf(line, display.now());
  const absl::Time until = run.start.value_or(run.end.value_or(display.now()));
  return WholeSecondsBetween(EligibleOf(line).value_or(until), until);
}

absl::Duration CpuWaitOf(const JobLine& line, Display& display) {
  return WaitOf(line, display) * line.job->detail->requested.cpus;
}

template <typename T>
T ByScheduler(const Job& job, const T& backfill, const T& main, const T& not_started) {
  const RunSummary* run = SummaryOf(job);
  if (run == nullptr) return not_started;
  return run->backfilled ? backfill : main;
}

std::optional<absl::Time> ResizeTimeOf(const JobRow& job) {
  const RunSummary* run = SummaryOf(job.detail->job);
  if (run == nullptr || run->earlier_sizes.empty()) return std::nullopt;
  return run->earlier_sizes.back().until;
}

std::optional<absl::Time> PreemptedAt(const JobRow& job) {
  const Job& record = job.detail->job;
  if (const auto* running = std::get_if<Running>(&record.phase)) return running->preempt_at;
  const Outcome* outcome = OutcomeOf(record);
  if (outcome == nullptr || outcome->state != JobState::kPreempted) return std::nullopt;
  return outcome->ended;
}

// Slurm's model: a base state first, and then any flag.
std::string StateWithFlags(const JobRow& job) {
  const absl::string_view name = StateName(job.state);
  if (const auto* ending = std::get_if<Completing>(&job.detail->job.phase)) {
    return absl::StrCat(StateName(ending->requeue ? JobState::kPending : ending->outcome.state),
                        ",COMPLETING");
  }
  if (job.stopped) return "RUNNING,STOPPED";
  if (job.state == JobState::kConfiguring) return absl::StrCat("RUNNING,", name);
  return absl::StrCat(job.state == JobState::kSpecialExit ? "PENDING," : "", name);
}

constexpr JobAttribute kProgressFields[] = {
    {[](const JobRow& job) { return job.stopped ? "STOPPED" : StateName(job.state); },
     {Squeue("State", "STATE", 'T', kBrief), Scontrol("JobState", kNewLine)}},
    {[](const JobRow& job) { return StateName(job.state); }, {SacctJson("state.current", kAsList)}},
    {kOf<StateWithFlags>, {Json("job_state", kAsList)}},
    {[](const JobRow& job) { return job.stopped ? "ST" : StateCode(job.state); },
     {Squeue("StateCompact", "ST", 't', kBrief)}},
    {kOf<PrintRecordedState>, {Sacct("State", 10)}},
    {[](const Job& job, Display& display) {
       return CancellerOf(job) ? display.User(*CancellerOf(job)) : "";
     },
     {SacctJson("kill_request_user")}},
    {kOf<ReasonText>, {Squeue("Reason", "REASON", 'r', kBrief)}},
    {kOf<RecordedReasonText>, {Sacct("Reason", 22)}},
    {[](const JobRow& job) { return absl::StrReplaceAll(ReasonText(job), {{" ", "_"}}); },
     {Scontrol("Reason")}},
    {kOf<ReasonWordOf>, {Lua("state_reason"), Json("state_reason")}},
    {[](const JobRow& job) { return Or(PastReasonOf(job), ReasonWordOf(job)); },
     {SacctJson("state.reason")}},
    {[](const Job& job) -> absl::string_view {
       return OutcomeOf(job) != nullptr ? OutcomeOf(job)->failed_node.str() : absl::string_view();
     },
     {Sacct("FailedNode", 10), Json("failed_node"), SacctJson("failed_node")}},
    {kOf<PrintReasonOrNodes>, {Squeue("ReasonList", "NODELIST(REASON)", 'R', kBrief)}},
    {[](const Job& job) { return FormatDependencies(job.dependencies); },
     {Squeue("Dependency", "DEPENDENCY", 'E'), Scontrol("Dependency"), Json("dependency"),
      Lua("dependency")},
     {{kAt<&JobRequest::dependency>, "Dependency", When::kPending, kMaxTextBytes, "--dependency"}}},
    {kOf<&JobDetail::requeue>,
     {Squeue("Requeue", "REQUEUE"), Scontrol("Requeue", kNewLine), Json("requeue"),
      Lua("requeue", 16)},
     {{kAt<&JobRequest::requeue>, "Requeue", When::kAnyTime}}},
    {[](const Job& job) { return job.run_number.value(); },
     {Squeue("RestartCnt", "RESTART_COUNT"), Scontrol("Restarts"), Sacct("Restarts", 8),
      Lua("restart_cnt"), Json("restart_cnt"), SacctJson("restart_cnt")}},
    {kOf<&Job::batch>,
     {Squeue("BatchFlag", "BATCH_FLAG"), Scontrol("BatchFlag"), Json("batch_flag")}},
    {kUnused,
     {Squeue("Reboot", "REBOOT").Or("0"), Scontrol("Reboot").Or("0"), Json("reboot").Or("false")}},
    {kOf<ExitOf>,
     {Squeue("exit_code", "EXIT_CODE"), Scontrol("ExitCode"), Lua("exit_code"), Json("exit_code")}},
    {kOf<AccountedExitOf>, {Sacct("ExitCode", 8), SacctJson("exit_code")}},
    {[](const Job& job) {
       return SummaryOf(job) != nullptr ? SummaryOf(job)->worst_step_exit : ExitStatus();
     },
     {Squeue("DerivedEC", "DERIVED_EC"), Scontrol("DerivedExitCode", kNewLine | kDetails),
      Sacct("DerivedExitCode", 15), Lua("derived_ec"), Json("derived_exit_code"),
      SacctJson("derived_exit_code")}},
    {kOf<&JobRow::run_time>,
     {Squeue("TimeUsed", "TIME", 'M', kBrief), Scontrol("RunTime", kNewLine)}},
    {kOf<&JobRow::time_limit>,
     {Squeue("TimeLimit", "TIME_LIMIT", 'l', kBrief), Scontrol("TimeLimit"), Sacct("Timelimit", 10),
      Json("time_limit", kWrapped), SacctJson("time.limit", kWrapped), Lua("time_limit")},
     {{kAt<&JobRequest::time_limit>, "TimeLimit", When::kByRule}}},
    {kOf<PrintLimitInMinutes>, {Sacct("TimelimitRaw", 10)}},
    {[](const JobRow& job) {
       return std::max(job.time_limit - absl::Floor(job.run_time, absl::Seconds(1)),
                       absl::ZeroDuration());
     },
     {Squeue("TimeLeft", "TIME_LEFT", 'L', kBrief)}},
    {kOf<&JobRequest::min_time_limit>,
     {Squeue("MinTime", "TIME_MIN").Or("0:00"), Scontrol("TimeMin"),
      Json("time_minimum", kWrapped).Or("0"), Lua("time_min").Or("0")},
     {{kAt<&JobRequest::min_time_limit>, "TimeMin"}}},
    {kOf<&Job::submitted>,
     {Squeue("SubmitTime", "SUBMIT_TIME", 'V'), Scontrol("SubmitTime", kNewLine),
      Sacct("Submit", 19), Lua("submit_time"), Json("submit_time", kWrapped),
      SacctJson("time.submission")}},
    {kOf<EligibleOf>,
     {Squeue("EligibleTime", "ELIGIBLE_TIME"), Scontrol("EligibleTime"), Sacct("Eligible", 19),
      Lua("eligible_time"), Json("eligible_time", kWrapped), SacctJson("time.eligible")}},
    {kOf<ShownAccrueTime>,
     {Squeue("AccrueTime", "ACCRUE_TIME"), Scontrol("AccrueTime", kNewLine),
      Json("accrue_time", kWrapped)},
     {{kAt<&JobRequest::accrue_from>, "ResetAccrueTime", When::kByRule}}},
    {kOf<ResizeTimeOf>,
     {Squeue("ResizeTime", "RESIZE_TIME"), Scontrol("ResizeTime", kOwnLine), Lua("resize_time"),
      Json("resize_time", kWrapped)}},
    {[](const JobLine& line) { return line.start(); },
     {Squeue("StartTime", "START_TIME", 'S', kBrief), Scontrol("StartTime", kNewLine),
      Lua("start_time"), Json("start_time", kWrapped)},
     {{kAt<&JobRequest::begin>, "StartTime EligibleTime"}}},
    {[](const JobRow& job, Display& display) { return EndOf(job, display.now()); },
     {Scontrol("EndTime"), Lua("end_time"), Json("end_time", kWrapped)}},
    {kOf<PrintEndTime>, {Squeue("EndTime", "END_TIME", 'e')}},
    {kOf<&JobRequest::deadline>,
     {Squeue("Deadline", "DEADLINE"), Scontrol("Deadline").Or(kNotApplicable),
      Json("deadline", kWrapped), Lua("deadline")},
     {{kAt<&JobRequest::deadline>, "Deadline"}}},
    {kOf<PreemptedAt>,
     {Squeue("PreemptTime", "PREEMPT_TIME"), Scontrol("PreemptTime", kOwnLine),
      Json("preempt_time", kWrapped)}},
    {kOf<SuspendedSince>,
     {Scontrol("SuspendTime", kNewLine).Or("None"), Json("suspend_time", kWrapped)}},
    {[](const JobRow& job) { return SuspendedSince(job) ? absl::ToInt64Seconds(job.run_time) : 0; },
     {Scontrol("SecsPreSuspend"), Json("pre_sus_time", kWrapped)}},
    {[](const JobLine& line, Display& display) { return AccountedOf(line, display.now()).start; },
     {SacctJson("time.start")}},
    {[](const JobLine& line, Display& display) { return AccountedOf(line, display.now()).end; },
     {SacctJson("time.end")}},
    // A waiting job is considered after every change, so the last time is as good as now.
    {[](const JobRow& job, Display& display) {
       return IsWaiting(job.state) ? display.now() : job.start.value_or(display.now());
     },
     {Squeue("LastSchedEval", "LAST_SCHED_EVAL", kNoLetter, kBrief), Scontrol("LastSchedEval"),
      Json("last_sched_evaluation", kWrapped)}},
    {[](const Job& job) { return ByScheduler<const char*>(job, "Backfill", "Main", "Main"); },
     {Scontrol("Scheduler")}},
    {kOf<SchedulerOf>, {Sacct("Flags", 19)}},
    {[](const Job& job) {
       return ByScheduler<const char*>(job, "STARTED_ON_BACKFILL,START_RECEIVED",
                                       "STARTED_ON_SCHEDULE,START_RECEIVED", "");
     },
     {SacctJson("flags", kAsList)}},
    {kOf<SecondsPending>, {Squeue("PendingTime", "PENDING_TIME")}},
    {kOf<WaitOf>, {Sacct("Reserved", 10), Sacct("Planned", 10)}},
    {[](const JobLine& line, Display& display) {
       return absl::ToInt64Seconds(WaitOf(line, display));
     },
     {SacctJson("time.planned", kWrapped)}},
    {kOf<CpuWaitOf>, {Sacct("ResvCPU", 10), Sacct("PlannedCPU", 10)}},
    {[](const JobLine& line, Display& display) {
       return absl::ToInt64Seconds(CpuWaitOf(line, display));
     },
     {Sacct("ResvCPURAW", 10), Sacct("PlannedCPURAW", 13)}},
};

}  // namespace

std::span<const JobAttribute> ProgressFields() { return kProgressFields; }

}  // namespace hpcsched::view
