#include "step/task_set.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "os/machine.h"
#include "os/signals.h"
#include "os/spawn.h"
#include "step/step_plugins.h"

namespace hpcsched::step {
namespace {

constexpr absl::Duration kKilledTaskPatience = absl::Milliseconds(500);
constexpr uint64_t kRusageBlockBytes = 512;

ExitStatus ExitStatusOf(int wait_status) {
  if (WIFSIGNALED(wait_status)) return {.signal = WTERMSIG(wait_status)};
  return {.code = WEXITSTATUS(wait_status)};
}

}  // namespace

absl::Status TaskSet::Start(const TaskSpec& spec, uint32_t ticket) {
  if (!child_signals_) {
    ASSIGN_OR_RETURN(child_signals_, os::CatchSignals({SIGCHLD}));
  }
  ASSIGN_OR_RETURN(const pid_t pid, StartTask(spec, node_.oom_shield(), node_.plugins()));
  if (StepPlugins* plugins = node_.plugins()) plugins->TaskForked(spec.rank, pid);
  memory_.TaskStarted(spec.rank, pid);
  Task& task = running_[pid] = {
      .rank = spec.rank, .end = {.rank = ticket}, .place = spec.place, .epilogs = spec.epilogs};
  if (!task.epilogs.empty()) {
    task.environment = spec.environment;
    task.environment.Set("SLURM_TASK_PID", absl::StrCat(pid));
    task.environment.Set("SLURM_SCRIPT_CONTEXT", "epilog_task");
  }
  return absl::OkStatus();
}

absl::Status TaskSet::Release() {
  StepPlugins* plugins = node_.plugins();
  return plugins != nullptr ? plugins->ReleaseTasks() : absl::OkStatus();
}

void TaskSet::Watch(launch::Poller& poller) {
  if (StepPlugins* plugins = node_.plugins()) plugins->Watch(poller);
  if (child_signals_) poller.Watch(child_signals_.get(), POLLIN, [this] { Reap(); });
  if (os::SteadyNow() >= memory_.due()) memory_.Sample();
  poller.WakeAt(memory_.due());
  KillLateEpilogs();
  for (const auto& [pid, deadline] : epilog_deadlines_) poller.WakeAt(deadline);
}

void TaskSet::KillLateEpilogs() {
  for (auto& [pid, deadline] : epilog_deadlines_) {
    if (os::SteadyNow() < deadline) continue;
    deadline = absl::InfiniteFuture();
    running_.at(pid).epilog_overran = true;
    kill(-pid, SIGKILL);
    kill(pid, SIGKILL);  // It may have left its group.
  }
}

// Slurm's line, with the status as wait gives it, and then the cause.
void TaskSet::ComplainOfEpilog(const Task& task, int status, absl::string_view cause) {
  complaints_.push_back(absl::StrCat("TaskEpilog failed status=", status, "\nslurmstepd: ", cause,
                                     " (", task.place, ")"));
}

void TaskSet::Reap() {
  os::NextSignal(child_signals_);
  int status = 0;
  rusage used{};
  pid_t pid = 0;
  while ((pid = wait4(-1, &status, WNOHANG, &used)) > 0) {
    largest_child_bytes_ =
        std::max(largest_child_bytes_, static_cast<uint64_t>(used.ru_maxrss) * 1024);
    auto entry = running_.extract(pid);
    if (entry.empty()) continue;  // An orphan.
    Task& task = entry.mapped();
    if (!task.exit) {
      task.exit = ExitStatusOf(status);
      Count(task.rank, pid, used);
      task.end.cpu_time =
          absl::DurationFromTimeval(used.ru_utime) + absl::DurationFromTimeval(used.ru_stime);
      task.end.peak_rss_bytes = static_cast<uint64_t>(used.ru_maxrss) * 1024;
      if (StepPlugins* plugins = node_.plugins()) plugins->TaskEnded(pid, status);
    } else {
      epilog_deadlines_.erase(pid);
      const TaskEpilog& epilog = task.epilogs.front();
      const std::string end =
          std::exchange(task.epilog_overran, false)
              ? absl::StrCat(" was killed after ", absl::FormatDuration(epilog.time_limit))
              : absl::StrCat(" ended with ", os::DescribeWaitStatus(status));
      if (status != 0) ComplainOfEpilog(task, status, epilog.program + end);
      task.epilogs.erase(task.epilogs.begin());
    }
    Continue(std::move(task));
  }
  if (pid < 0) memory_.Stop();  // There is no child at all.
}

absl::StatusOr<pid_t> TaskSet::StartEpilog(const Task& task) const {
  RETURN_IF_ERROR(node_.oom_shield().Lower());
  absl::StatusOr<pid_t> pid = os::Spawn({.program = task.epilogs.front().program,
                                         .environment = task.environment.entries(),
                                         .group = os::ProcessGroup::kNewGroup});
  node_.oom_shield().Raise();
  return pid;
}

void TaskSet::Continue(Task task) {
  for (; !task.epilogs.empty() && !killed_; task.epilogs.erase(task.epilogs.begin())) {
    const absl::StatusOr<pid_t> pid = StartEpilog(task);
    if (pid.ok()) {
      const absl::Duration limit = task.epilogs.front().time_limit;
      if (limit != absl::InfiniteDuration()) epilog_deadlines_[*pid] = os::SteadyNow() + limit;
      running_[*pid] = std::move(task);
      return;
    }
    ComplainOfEpilog(task, -1, pid.status().message());
  }
  const ExitStatus exit = task.exit.value_or(ExitStatus{.signal = SIGKILL});
  if (exit.shell_status() > worst_.shell_status()) worst_ = exit;
  task.end.exit = exit;
  ended_.push_back(task.end);
}

void TaskSet::ReapKilled() {
  killed_ = true;
  const absl::Time deadline = os::SteadyNow() + kKilledTaskPatience;
  while (!running_.empty() && os::AwaitReadable(child_signals_.get(), deadline - os::SteadyNow())) {
    Reap();
  }
  epilog_deadlines_.clear();
  // The node daemon deals with those that will not die.
  for (auto& [pid, task] : std::exchange(running_, {})) Continue(std::move(task));
}

void TaskSet::Signal(int signal) const {
  // A child that has not been reaped keeps its id, so this reaches no stranger.
  for (const auto& [pid, task] : running_) {
    if (!task.exit) kill(pid, signal);
  }
}

void TaskSet::Kill(uint32_t ticket) const {
  for (const auto& [pid, task] : running_) {
    if (task.end.rank != ticket || task.exit) continue;
    kill(-pid, SIGKILL);
    kill(pid, SIGKILL);  // It may not have its group yet, or may have left it.
  }
}

Usage TaskSet::usage() const {
  Usage all = usage_;
  Accumulate(all, memory_.peaks());
  all.peak_rss_bytes = std::max(all.peak_rss_bytes, largest_child_bytes_);
  return all;
}

void TaskSet::Count(uint32_t rank, pid_t pid, const rusage& used) {
  memory_.TaskEnded(rank, pid, static_cast<uint64_t>(used.ru_maxrss) * 1024);
  Accumulate(usage_,
             OfOneTask({.user_cpu = absl::DurationFromTimeval(used.ru_utime),
                        .system_cpu = absl::DurationFromTimeval(used.ru_stime),
                        .read_bytes = static_cast<uint64_t>(used.ru_inblock) * kRusageBlockBytes,
                        .written_bytes = static_cast<uint64_t>(used.ru_oublock) * kRusageBlockBytes,
                        .page_faults = static_cast<uint64_t>(used.ru_majflt)}));
}

}  // namespace hpcsched::step
