#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "hpcsched/launch.h"
#include "launch/io/caller_streams.h"
#include "launch/launch_clock.h"
#include "launch/plan/step_plan.h"
#include "launch/task_table.h"
#include "launch/tree/branches.h"
#include "launch/tree/controller_link.h"
#include "launch/tree/poller.h"

namespace hpcsched::launch {

// What the project's own commands ask of a launch beyond the public options.
struct LaunchContext {
  // The tasks' streams are this process's, and there are no events.
  bool foreground = false;
  Interrupter interrupter;
  std::optional<TerminalSize> terminal_size;
  std::optional<FileToSend> file;
  bool pool = false;
};

// The root of one step's launch tree. Once it is launched, its owner calls Turn until over(), and
// then Finish.
class Launcher final : private Branches::Listener {
 public:
  // Asks for the step's resources. Then call AwaitLaunch until it gives true or fails.
  static absl::StatusOr<std::unique_ptr<Launcher>> Ask(std::vector<StepComponent> components,
                                                       LaunchOptions options,
                                                       LaunchContext context);
  // Both of these, however long it takes.
  static absl::StatusOr<std::unique_ptr<Launcher>> Start(std::vector<StepComponent> components,
                                                         LaunchOptions options,
                                                         LaunchContext context);
  explicit Launcher(LaunchOptions options);
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  ~Launcher() override;

  // Whether the tasks have been launched by `deadline`, on the steady clock. An error is final.
  absl::StatusOr<bool> AwaitLaunch(absl::Time deadline);
  bool launched() const { return branches_ != nullptr; }
  // Says what AwaitLaunch or Turn would wait for.
  void Watch(Poller& poller);

  const StepPlan& plan() const { return plan_; }
  // The job, or the leader of the heterogeneous job that it is part of.
  JobId leader() const { return leader_; }
  const TaskTable& tasks() const { return *tasks_; }
  // "StepId=12.0"
  std::string name() const;

  // Waits for this step's events and whatever else `poller` has been given, and acts on them.
  void Turn(Poller& poller);
  bool over() const;
  bool stopping() const { return stopping_; }
  // Tells the controller and runs the epilog, the first time.
  LaunchResult Finish();

  // The output of a pool is whole chunks, with their headers.
  std::optional<StepEvent> TakeEvent();
  bool has_events() const { return !events_.empty(); }
  size_t Write(absl::string_view input);
  void CloseInput();
  void Send(const TreeOrder& order);
  // It leaves with the next Flush or Turn.
  void SendTo(uint32_t node, const TreeOrder& order) { branches_->Route(node, order); }
  void Flush() { branches_->Flush(); }
  // Ends the step for the caller, who will not wait long for it or for its output.
  void Cancel(int signal, absl::string_view why);
  // Stops waiting at once.
  void Abandon();
  // At once, ahead of any output that waits for its reader.
  void SayNow(MessageLevel level, absl::string_view text) const;

 private:
  // What is kept while the step waits for its resources.
  struct Asked {
    std::vector<StepComponent> components;
    StepDraft draft;
    LaunchContext context;
  };

  absl::StatusOr<std::optional<StepGrant>> AwaitGrant(absl::Time deadline,
                                                      const Interrupter& interrupter);
  absl::Status Launch(std::span<const StepComponent> components, const StepGrant& grant,
                      StepDraft draft, const LaunchContext& context);
  bool IsPool() const { return plan_.components.front().pool; }

  void OnOutput(absl::string_view payload) override;
  void OnReport(TreeReport report) override;
  void OnTasksEnded(const TasksEnded& ended);
  void OnTaskEnded(const TaskEnd& end);
  void OnNodesFailed(const NodesFailed& failed);
  void OnAbort(const MpiAborted& aborted);
  void OnNotice(const Notice& notice);
  void OnEndedByController(absl::string_view why);

  // Does whatever the last events and the time call for.
  void Advance();
  void AdvanceFence();
  void AdvanceTimers(absl::Time now);
  absl::Time GiveUpTime() const;
  void CheckWriter();

  bool RecordEnd(const TaskEnd& end);
  void LoseTasks(std::span<const uint32_t> ranks, absl::string_view what);
  void Stop(StopTasks order, absl::string_view why);
  void Terminate(StopTasks order, absl::string_view why);
  // Ends the step with a failure that is not the tasks' own.
  void FailFor(const absl::Status& cause);
  void Say(MessageLevel level, std::string text);
  void SayAborted();
  void SayFailures();

  LaunchOptions options_;
  LaunchClock clock_;
  ControllerLink controller_;
  std::optional<Asked> asked_;
  StepPlan plan_;
  SiteSettings site_;
  JobId leader_;
  bool foreground_ = false;
  // These three exist from the launch on.
  std::unique_ptr<TaskTable> tasks_;
  std::unique_ptr<CallerStreams> streams_;
  std::unique_ptr<Branches> branches_;

  std::deque<StepEvent> events_;
  size_t event_bytes_ = 0;

  bool fence_open_ = false;
  std::optional<uint32_t> first_ended_;
  bool stopping_ = false;
  bool cancelled_ = false;
  bool said_aborted_ = false;
  bool quiet_ = false;  // The tasks' ends are no news.
  bool nodes_lost_ = false;
  bool failed_ = false;                // Even if every task succeeds.
  std::optional<ExitStatus> verdict_;  // In place of the worst task's status.
  std::string interruption_;
  absl::Time say_failures_at_ = absl::InfiniteFuture();
  absl::Time stragglers_end_at_ = absl::InfiniteFuture();
  absl::Time give_up_at_ = absl::InfiniteFuture();
  absl::Time leftovers_end_by_ = absl::InfinitePast();
  absl::Time kill_wait_ends_by_ = absl::InfinitePast();
  std::optional<LaunchResult> result_;
};

}  // namespace hpcsched::launch
