#include "core/query/why/verdict.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <optional>
#include <utility>

#include <absl/strings/str_cat.h>

#include "base/duration.h"
#include "base/signal_name.h"
#include "base/size.h"
#include "model/consumption.h"

namespace hpcsched::query {
namespace {

constexpr int kShellsSignalBase = 128;
constexpr size_t kMostDeadSteps = 3;
constexpr absl::Duration kMomentOfLaunch = absl::Seconds(10);

absl::string_view MeaningOfSignal(int signal) {
  switch (signal) {
    case SIGSEGV:
      return ": a program used memory that was not its own";
    case SIGBUS:
      return ": a mapped file was cut short, or its file system was full";
    case SIGILL:
      return ": a program was probably built for a newer processor";
    case SIGFPE:
      return ": a program divided by zero, or made another error of arithmetic";
    case SIGABRT:
      return ": a program aborted, as after a failed assertion or an uncaught exception";
    case SIGPIPE:
      return ": a program wrote to a pipe that nobody read any more";
    case SIGXCPU:
      return ": a program reached its limit of CPU time (ulimit -t)";
    case SIGXFSZ:
      return ": a file reached the limit of its size (ulimit -f)";
    case SIGKILL:
      return ": another process sent that, or the kernel did when memory ran out";
    default:
      return "";
  }
}

std::string SignalInWords(int signal) {
  return absl::StrCat("signal ", signal, " (", SignalName(signal), ")", MeaningOfSignal(signal));
}

// The signal that ended the process, or a command of its shell.
std::optional<int> SignalBehind(ExitStatus exit) {
  const int signal = exit.shell_status() - kShellsSignalBase;
  return signal > 0 && signal < SIGRTMIN ? std::optional(signal) : std::nullopt;
}

// It follows "It" or a step's name.
std::string ExitInWords(ExitStatus exit) {
  constexpr int kNotExecutable = 126;
  constexpr int kNotFound = 127;
  if (exit.signal != 0) return "was killed by " + SignalInWords(exit.signal);
  std::string words = absl::StrCat("ended by itself, with exit code ", exit.code);
  if (exit.code == kNotExecutable) {
    words += ": a command was found, but could not be executed; check its permissions";
  } else if (exit.code == kNotFound) {
    words += ": a command was not found; check its name, PATH and the modules that are loaded";
  } else if (const std::optional<int> signal = SignalBehind(exit)) {
    words += ", which is how a shell reports a command killed by " + SignalInWords(*signal);
  }
  return words;
}

std::string Canceller(const Job& job, UserId user) {
  if (user == job.owner->user) return absl::StrCat("its owner, ", job.owner->name);
  return user == UserId(0) ? "root" : absl::StrCat("the user with id ", user.value());
}

Verdict Judged(absl::string_view cause, std::string sentence) {
  return {.cause = std::string(cause), .findings = {std::move(sentence)}};
}

Verdict VerdictOnCancel(const Job& job, const Outcome& outcome) {
  if (outcome.reason == Reason::kDependencyNeverSatisfied)
    return Judged("dependency", "It was cancelled because its dependency can never be met");
  return Judged("cancelled",
                absl::StrCat("It was cancelled", outcome.cancelled_by ? " by " : "",
                             outcome.cancelled_by ? Canceller(job, *outcome.cancelled_by) : "",
                             SummaryOf(job)                            ? ""
                             : outcome.cancelled_by == job.owner->user ? ", before it started"
                                                                       : " before it started"));
}

Verdict VerdictOnOutcome(const Job& job, const Outcome& outcome) {
  const Consumption used = SummaryOf(job) ? ConsumptionOf(job, outcome.ended) : Consumption();
  switch (outcome.state) {
    case JobState::kCompleted:
      return Judged("completed", "It ended by itself, with exit code 0");
    case JobState::kTimeout:
      // A budget of its account can end it too, and the detail then names that.
      if (!outcome.detail.empty() || used.time_limit == absl::InfiniteDuration())
        return Judged("time_limit", "It ran out of the time that it was allowed");
      return {.cause = "time_limit",
              .findings = {"It reached its time limit of " + FormatShortDuration(used.time_limit)},
              .short_of_time = true};
    case JobState::kOutOfMemory:
      return {.cause = "memory",
              .findings = {absl::StrCat("It ran out of memory: it had ",
                                        FormatMegabytes(used.memory_per_node), " on each node")},
              .short_of_memory = true};
    case JobState::kNodeFail:
      return Judged("node_failure", "It lost a node");
    case JobState::kPreempted:
      return Judged("preempted", "It gave way to a more urgent job");
    case JobState::kDeadline:
      return Judged("deadline", "It missed its deadline");
    case JobState::kCancelled:
      return VerdictOnCancel(job, outcome);
    case JobState::kRequeued:
      return Judged("requeued", "It was put back in the queue");
    default:
      break;
  }
  if (outcome.reason == Reason::kJobLaunchFailure || SummaryOf(job) == nullptr)
    return Judged("launch_failure", "It could not be started");
  return Judged(outcome.exit.signal != 0 ? "signal" : "exit_code",
                "It " + ExitInWords(outcome.exit));
}

bool HasEndedByItself(const Outcome& outcome) {
  return outcome.state == JobState::kCompleted || outcome.state == JobState::kFailed ||
         outcome.state == JobState::kOutOfMemory;
}

bool NamesLessMemory(const StepRecord& step, const Job& job) {
  if (!step.request || !job.batch) return false;
  const Resources& asked = step.request->resources;
  const Resources& whole = job.request->resources;
  if (asked.memory_per_cpu) return asked.memory_per_cpu != whole.memory_per_cpu;
  return asked.memory_per_node > Megabytes() &&
         asked.memory_per_node < ConsumptionOf(job, OutcomeOf(job)->ended).memory_per_node;
}

// What a script leaves running gets SIGTERM just before its job ends. That reaches srun too, which
// may be the quicker and cancel the step in its owner's name. scancel sends a step SIGKILL.
bool OutlivedScript(const StepRecord& step, const Job& job) {
  const Outcome& outcome = *OutcomeOf(job);
  if (step.state != JobState::kCancelled || !job.batch || !HasEndedByItself(outcome)) return false;
  if (step.exit.signal != SIGTERM) return !step.cancelled_by && step.ended >= outcome.ended;
  return step.cancelled_by.value_or(job.owner->user) == job.owner->user &&
         step.ended >= outcome.ended - absl::Seconds(15);
}

// Empty for a step that did well, or that only shared its job's fate.
std::string DeathOf(const StepRecord& step, const Job& job) {
  const Outcome& outcome = *OutcomeOf(job);
  if (step.id.is_batch() || !step.ended || step.state == JobState::kCompleted) return "";
  if (step.state == JobState::kOutOfMemory) {
    return NamesLessMemory(step, job) ? "ran out of the memory that its own srun asked for"
                                      : "ran out of memory";
  }
  if (!step.failure.empty()) return "could not be started: " + step.failure;
  const bool cut_short = step.state == JobState::kCancelled;
  if (cut_short && *step.ended >= outcome.ended && !(job.batch && HasEndedByItself(outcome)))
    return "";
  const bool outlived_script = OutlivedScript(step, job);
  if (step.cancelled_by && !outlived_script)
    return "was cancelled by " + Canceller(job, *step.cancelled_by);
  if (step.request && step.request->time_limit &&
      *step.ended - step.started >= *step.request->time_limit) {
    return "reached its own time limit of " + FormatShortDuration(*step.request->time_limit);
  }
  // As in Slurm, a task that cannot be started exits with the number of the error.
  if ((step.exit.code == ENOENT || step.exit.code == EACCES) &&
      *step.ended - step.started < kMomentOfLaunch) {
    return absl::StrCat("ended at once with exit code ", step.exit.code,
                        ", which is also the code of a program that ",
                        step.exit.code == ENOENT ? "was not found" : "may not be executed");
  }
  if (!job.batch && step.exit == outcome.exit) return "";
  if (outlived_script) {
    return "was killed as the script ended; after srun in the background, a script needs `wait`";
  }
  return step.exit.ok() ? "was killed" : ExitInWords(step.exit);
}

void AddDeadSteps(const Job& job, std::span<const StepRecord> steps, Verdict& verdict) {
  size_t dead = 0;
  for (const StepRecord& step : steps) {
    const std::string death = DeathOf(step, job);
    if (death.empty()) continue;
    if (step.state == JobState::kOutOfMemory && HasEndedByItself(*OutcomeOf(job))) {
      verdict.cause = "memory";
      verdict.short_of_memory = !NamesLessMemory(step, job);
    }
    if (++dead > kMostDeadSteps) continue;
    const bool unnoticed = dead == 1 && OutcomeOf(job)->state == JobState::kCompleted;
    const bool named = step.request && !step.request->name.empty();
    verdict.findings.push_back(absl::StrCat(
        unnoticed ? "But step " : "Step ", step.run.job.value(), ".", step.id.number.value(),
        named ? absl::StrCat(" (", step.request->name, ")") : "", " ", death, "."));
  }
  if (dead > kMostDeadSteps)
    verdict.findings.push_back(absl::StrCat("In all, ", dead, " steps did not succeed."));
  if (dead > 0 && verdict.cause == "completed") verdict.cause = "step";
}

// Where no cgroup counts such kills, this is all that shows of one.
void SuspectMemory(const Job& job, Verdict& verdict) {
  const Outcome& outcome = *OutcomeOf(job);
  if (outcome.state != JobState::kFailed || SummaryOf(job) == nullptr ||
      SignalBehind(outcome.exit) != SIGKILL || verdict.cause == "memory") {
    return;
  }
  const Consumption used = ConsumptionOf(job, outcome.ended);
  const auto had = static_cast<uint64_t>(used.memory_per_node.bytes());
  if (had == 0 || used.peak_memory_bytes < had - (had / 10)) return;
  verdict.findings.emplace_back("It had used all its memory, so that is the likely cause.");
  verdict.short_of_memory = true;
}

void SuspectWarning(const Job& job, Verdict& verdict) {
  const Outcome& outcome = *OutcomeOf(job);
  const std::optional<WarningSignal>& warning = job.request->warning_signal;
  if (outcome.state != JobState::kFailed || SummaryOf(job) == nullptr || !warning ||
      SignalBehind(outcome.exit) != warning->signal) {
    return;
  }
  // The node's clock says when it ended.
  constexpr absl::Duration kSkew = absl::Seconds(5);
  const absl::Duration limit = SummaryOf(job)->time_limit;
  if (RunTime(job, outcome.ended) + warning->before + kSkew < limit) return;
  verdict.cause = "time_limit";
  verdict.findings.push_back(
      absl::StrCat("That was the warning of --signal before its time limit of ",
                   FormatShortDuration(limit), ", and nothing caught it."));
  verdict.short_of_time = true;
}

}  // namespace

Verdict VerdictOn(const Job& job, std::span<const StepRecord> steps) {
  const Outcome& outcome = *OutcomeOf(job);
  Verdict verdict = VerdictOnOutcome(job, outcome);
  std::string& sentence = verdict.findings.front();
  if (!outcome.detail.empty()) absl::StrAppend(&sentence, " (", outcome.detail.str(), ")");
  sentence += '.';
  if (SummaryOf(job) != nullptr) AddDeadSteps(job, steps, verdict);
  SuspectMemory(job, verdict);
  SuspectWarning(job, verdict);
  return verdict;
}

}  // namespace hpcsched::query
