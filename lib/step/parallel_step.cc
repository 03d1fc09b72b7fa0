#include "step/parallel_step.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <utility>
#include <variant>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <absl/time/clock.h>

#include "base/check.h"
#include "base/overloaded.h"
#include "base/status_macros.h"
#include "os/file.h"
#include "os/machine.h"
#include "step/step_plugins.h"
#include "step/task_specs.h"

namespace hpcsched::step {
namespace {

// srun is ended along with its batch script, so its loss may only be the first sign that the
// controller is ending the step, and that the tasks have all of KillWait.
constexpr StopTasks kStopWithoutCaller = {.signal = SIGTERM, .grace = absl::Seconds(2)};
constexpr absl::Duration kSubtreeKillPatience = absl::Milliseconds(500);
// Progress with the input is reported in steps of at least this.
constexpr uint64_t kInputReportBytes = 64 << 10;

Callers::Launch& LaunchOf(Callers& callers) {
  std::optional<Callers::Launch>& launch = callers.launch();
  HPCSCHED_CHECK(launch.has_value());
  return *launch;
}

TreeNode TakeFirstNode(std::vector<TreeNode>& nodes) {
  TreeNode first = std::move(nodes.front());
  nodes.erase(nodes.begin());
  return first;
}

}  // namespace

ParallelStep::ParallelStep(const Assignment& assignment, NodeLink& node, Callers& callers)
    : assignment_(assignment),
      node_(node),
      callers_(callers),
      plan_(LaunchOf(callers).plan),
      own_(TakeFirstNode(LaunchOf(callers).subtree.nodes)),
      component_(plan_.components[own_.component]),
      branches_(plan_, LaunchOf(callers).encoded_plan, std::move(LaunchOf(callers).subtree.nodes),
                *this),
      streams_(plan_, own_, *assignment.run.facts, callers, node.host_root()),
      mpi_(plan_, own_, assignment.scratch_dir, callers, branches_),
      tasks_(node),
      leftovers_(node, tasks_,
                 absl::StrCat("StepId=", component_.run.job.value(), ".", plan_.step.value(),
                              " on ", own_.name),
                 [this](absl::string_view line) { Tell(line); }),
      launched_at_(os::SteadyNow()) {
  // The subtree first, so that it starts while the local tasks do.
  branches_.Connect();
  if (const absl::Status begun = Begin(); !begun.ok()) FailLaunch(begun);
  callers_.Serve(*this, {.step_tasks = plan_.tasks, .ranks = own_.ranks});
}

absl::Status ParallelStep::Begin() {
  if (own_.ranks.size() != assignment_.share.ranks.size()) {
    return absl::PermissionDeniedError("the launch has other tasks than the controller granted");
  }
  umask(component_.umask);
  if (!plan_.file) return StartTasks();
  file_.emplace(*plan_.file, streams_.PathOf(plan_.file->path, own_.ranks.front()));
  RETURN_IF_ERROR(file_->Open());
  awaiting_file_ = !file_->complete();
  return awaiting_file_ ? absl::OkStatus() : StartTasks();
}

absl::Status ParallelStep::StartTasks() {
  if (OnlyDeliversFile(component_)) {
    TasksEnded delivered;
    for (const uint32_t rank : own_.ranks) delivered.tasks.push_back({.rank = rank});
    callers_.ReportLocal(delivered);
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(NodeTasks local,
                   DescribeStepTasks(assignment_, plan_, own_, file_ ? file_->path() : ""));
  StepPlugins* plugins = node_.plugins();
  if (plugins != nullptr) {
    branches_.Flush();  // The subtree need not wait for them.
    plugins->set_on_crash([this](absl::string_view words) { TellOfCrash(words); });
    RETURN_IF_ERROR(plugins->Init({.node = own_.id,
                                   .nodes = plan_.nodes,
                                   .tasks = plan_.tasks,
                                   .cpus_per_task = component_.cpus_per_task},
                                  local.tasks));
  }
  ASSIGN_OR_RETURN(
      const std::optional<std::string> detour,
      EnterWorkingDirectory(component_.working_directory, component_.working_directory_required));
  if (plugins != nullptr) RETURN_IF_ERROR(plugins->InitUser(local.tasks));
  if (detour) local.warnings.push_back(absl::StrCat(own_.name, ": ", *detour));
  for (std::string& warning : local.warnings)
    callers_.Report(NodeWarning{.text = std::move(warning)});
  if (component_.pool) return OpenPool(std::move(local.tasks));
  absl::Duration spawning;
  for (TaskSpec& task : local.tasks) {
    ASSIGN_OR_RETURN(const TaskStreams::Ends ends, streams_.Open(task.rank));
    std::ranges::transform(ends.streams, task.streams.begin(), &os::Fd::get);
    task.terminal = ends.terminal;
    ASSIGN_OR_RETURN(const os::Fd pmi_socket, mpi_.Prepare(task));
    const absl::Time before = os::SteadyNow();
    RETURN_IF_ERROR(tasks_.Start(task));
    spawning += os::SteadyNow() - before;
  }
  RETURN_IF_ERROR(tasks_.Release());
  TellForPlugins();
  if (plan_.timed) {
    callers_.Report(TasksStarted{.node = own_.id,
                                 .preparing = os::SteadyNow() - launched_at_ - spawning,
                                 .spawning = spawning});
  }
  return absl::OkStatus();
}

absl::Status ParallelStep::OpenPool(std::vector<TaskSpec> tasks) {
  if (tasks.size() != 1) return absl::InvalidArgumentError("a pool has one rank on each node");
  ASSIGN_OR_RETURN(os::Fd no_input, os::Open("/dev/null", O_RDONLY));
  pool_.emplace(
      PoolTasks::Parts{assignment_, component_, own_, node_, tasks_, streams_.output(), callers_},
      std::move(tasks.front()), std::move(no_input));
  return absl::OkStatus();
}

// The output of a pool's tasks is theirs alone, and at times there is no task.
void ParallelStep::Tell(absl::string_view line) {
  if (!pool_) return streams_.output().Tell(line);
  line = absl::StripTrailingAsciiWhitespace(absl::StripPrefix(line, kErrorPrefix));
  if (!line.empty()) callers_.Report(NodeWarning{.text = std::string(line)});
}

void ParallelStep::TellForPlugins() {
  if (StepPlugins* plugins = node_.plugins()) Tell(plugins->TakeMessages());
}

void ParallelStep::TellOfCrash(absl::string_view words) {
  callers_.Report(NodeWarning{.text = absl::StrCat(own_.name, ": ", words), .output_lost = true});
  callers_.Flush();
}

void ParallelStep::FailLaunch(const absl::Status& failure) {
  failure_ = std::string(failure.message());
  awaiting_file_ = false;
  file_.reset();
  callers_.ReportLocal(
      NodesFailed{.first = own_.id,
                  .last = own_.id,
                  .cause = failure_,
                  .at_launch = true,
                  .error_number = OnlyDeliversFile(component_) ? ErrorNumberOf(failure) : 0});
  leftovers_.KillAll();
}

absl::Status ParallelStep::ReceiveFile(absl::string_view& bytes) {
  if (!file_ || bytes.empty())
    return absl::DataLossError("the file's sender stopped before its end");
  RETURN_IF_ERROR(file_->Take(bytes));
  awaiting_file_ = !file_->complete();
  return awaiting_file_ ? absl::OkStatus() : StartTasks();
}

void ParallelStep::OnInput(absl::string_view bytes) {
  branches_.SendInput(bytes);
  input_received_ += bytes.size();
  const bool ended = bytes.empty();
  if (awaiting_file_) {
    if (const absl::Status taken = ReceiveFile(bytes); !taken.ok()) FailLaunch(taken);
  }
  streams_.input().Append(bytes);
  if (ended) streams_.input().End();
}

void ParallelStep::OnViewerInput(absl::string_view bytes, std::optional<uint32_t> rank) {
  streams_.input().AppendExtra(bytes, rank);
}

void ParallelStep::OnOrder(const TreeOrder& order) {
  std::visit(Overloaded{
                 [&](const SignalTasks& signal) {
                   branches_.Broadcast(order);
                   node_.SignalAll(signal.signal);
                 },
                 [&](const StopTasks& stop) { Stop(stop); },
                 [&](const TerminalSize& size) { streams_.Resize(size); },
                 [&](const FenceReleased& released) {
                   branches_.Broadcast(order);
                   branches_.Flush();
                   mpi_.Release(released);
                 },
                 [&](const PeerMessage& message) { mpi_.DeliverFromParent(message); },
                 [&](const PoolOrder& work) {
                   if (work.node != own_.id) branches_.Route(work.node, order);
                   if (work.node == own_.id && pool_) pool_->Take(work);
                 },
                 [&](const ClosePool& close) {
                   branches_.Broadcast(order);
                   if (pool_) pool_->Close(close.exit);
                 },
                 [](const auto&) {},
             },
             order);
}

void ParallelStep::OnReport(TreeReport report) {
  if (std::holds_alternative<FenceEntered>(report)) {
    mpi_.EnterFence();
  } else if (auto* message = std::get_if<PeerMessage>(&report)) {
    mpi_.SendToPeer(std::move(*message));
  } else {
    callers_.Report(report);
  }
}

void ParallelStep::OnParentLost() {
  Stop(kStopWithoutCaller);
  branches_.Abandon();
}

void ParallelStep::Stop(const StopTasks& order) {
  branches_.Stop(order);
  if (pool_) pool_->Close({.signal = order.signal});
  if (awaiting_file_)
    FailLaunch(absl::CancelledError("the step was ended before its file had arrived"));
  if (terminating_) return;
  if (order.announced && !tasks_.empty()) AnnounceEnd(EndCause::kCancelled);
  const absl::Time now = os::SteadyNow();
  leftovers_.SpareUntil(absl::InfiniteFuture());
  kill_at_ = std::min(kill_at_, now + order.grace);
  // srun may only be passing on a SIGTERM that the whole job has had.
  if (order.signal != SIGTERM || now >= kill_wait_ends_) SignalOnce(order.signal);
}

void ParallelStep::AnnounceEnd(EndCause cause) {
  if (own_.id != 0 || cause == EndCause::kFinished || std::exchange(end_announced_, true)) return;
  Tell(EndNotice(assignment_, cause, absl::Now()));
}

void ParallelStep::SignalOnce(int signal) {
  if (signal == SIGKILL) {
    leftovers_.KillAll();
    return;
  }
  // Many programs take a second SIGTERM as an order to skip their clean-up.
  if (signal == SIGTERM && std::exchange(sigterm_sent_, true)) return;
  node_.SignalAll(SIGCONT);
  node_.SignalAll(signal);
  // An interactive shell ignores SIGTERM; this is how it learns that its terminal is going away.
  if (plan_.terminal && signal == SIGTERM) tasks_.Signal(SIGHUP);
}

void ParallelStep::BeginKillWait(bool aborted) {
  if (awaiting_file_ || leftovers_.Settle()) return;
  callers_.Report(TasksEnded{.kill_wait_begun = true, .aborted = aborted});
}

void ParallelStep::Signal(int signal) {
  // It is how a step is cancelled, and comes ahead of the order to end.
  if (signal == SIGKILL) return Terminate(EndCause::kCancelled, SIGKILL);
  node_.SignalAll(signal);
  if (signal != SIGTERM) return;
  kill_wait_ends_ = os::SteadyNow() + node_.deadlines().kill_wait;
  leftovers_.SpareUntil(kill_wait_ends_);
  BeginKillWait(/*aborted=*/false);
}

void ParallelStep::Terminate(EndCause cause, int signal) {
  if (terminating_) {
    if (signal == SIGKILL) SignalOnce(SIGKILL);
    return;
  }
  interrupted_ = !tasks_.empty() || (pool_ && !pool_->exit());
  if (pool_) pool_->Close({.signal = signal});
  leftovers_.SpareUntil(absl::InfiniteFuture());
  // With kFinished it is srun that has ended the step, and any grace that it gave stands.
  if (cause != EndCause::kFinished) {
    terminating_ = true;
    kill_at_ = absl::InfiniteFuture();
    // A pool, or a step that may lose a node, goes on elsewhere.
    BeginKillWait(/*aborted=*/interrupted_ && !pool_ && cause != EndCause::kNodeFailure);
  }
  if (awaiting_file_)
    FailLaunch(absl::CancelledError("the step was ended before its file had arrived"));
  const bool others_go_on = pool_ && cause == EndCause::kNodeFailure;
  if (interrupted_ && !others_go_on) AnnounceEnd(cause);
  SignalOnce(signal);
}

void ParallelStep::Kill() {
  if (pool_) pool_->Close({.signal = SIGKILL});
  leftovers_.KillAll();
  tasks_.ReapKilled();
  // The subtree is being killed at this very moment, and srun should hear how its tasks ended.
  const absl::Time deadline = os::SteadyNow() + kSubtreeKillPatience;
  launch::Poller poller;
  for (Advance(); !done_ && os::SteadyNow() < deadline; Advance()) {
    callers_.Flush();
    Watch(poller);
    poller.WakeAt(deadline);
    poller.Wait();
  }
}

void ParallelStep::Watch(launch::Poller& poller) {
  if (callers_.has_room()) branches_.ReturnCredit();
  streams_.output().Watch(poller);
  streams_.input().Watch(poller);
  mpi_.Watch(poller);
  tasks_.Watch(poller);
  if (pool_) pool_->Watch(poller);
  leftovers_.Watch(poller);
  branches_.Watch(poller);
  poller.WakeAt(std::max(kill_at_, kill_wait_ends_));
}

void ParallelStep::Advance() {
  if (os::SteadyNow() >= std::max(kill_at_, kill_wait_ends_)) {
    kill_at_ = absl::InfiniteFuture();
    SignalOnce(SIGKILL);
  }
  TellForPlugins();
  pool_ ? AdvancePool() : ReportEndedTasks();
  ReportInputTaken();
  mpi_.Advance();
  if (done_ || awaiting_file_ || (pool_ && !pool_->exit()) || !leftovers_.Settle()) return;
  if (StepPlugins* plugins = node_.plugins()) {
    callers_.Flush();
    plugins->Exit();
    TellForPlugins();
  }
  streams_.output().Seal();
  if (pool_ && !FinishPool()) return;
  if (streams_.output().ended() && branches_.done() && callers_.output_sent()) {
    done_ = true;
    callers_.ReportLocal(SubtreeDone());
  }
}

void ParallelStep::ReportEndedTasks() {
  TasksEnded ended{.tasks = tasks_.TakeEnded()};
  if (ended.tasks.empty()) return;
  ended.processes_left = tasks_.empty() && !leftovers_.Settle();
  const uint64_t memory_kills = FindMemoryKills(ended.tasks);
  for (TaskEnd& end : ended.tasks) {
    streams_.output().Drain(end.rank);
    streams_.input().Drop(end.rank);
    end.left_mpi_open = mpi_.Drop(end.rank);
  }
  if (std::ranges::any_of(ended.tasks, &TaskEnd::out_of_memory)) {
    streams_.output().Tell(absl::StrCat(kErrorPrefix, "Detected ", memory_kills,
                                        " oom-kill event(s) in StepId=", component_.run.job.value(),
                                        ".", plan_.step.value(), " on ", own_.name, "\n"));
  }
  for (const std::string& complaint : tasks_.TakeComplaints())
    Tell(absl::StrCat(kErrorPrefix, complaint, "\n"));
  callers_.ReportLocal(ended);
}

uint64_t ParallelStep::FindMemoryKills(std::vector<TaskEnd>& ended) {
  if (std::ranges::all_of(ended, &ExitStatus::ok, &TaskEnd::exit)) return 0;
  const uint64_t memory_kills = node_.OutOfMemoryKills();
  for (TaskEnd& end : ended) {
    // The kernel does not say whom it killed, so each kill is laid to the next task that fits.
    end.out_of_memory =
        end.exit.shell_status() == 128 + SIGKILL && memory_kills_reported_ < memory_kills;
    if (end.out_of_memory) ++memory_kills_reported_;
  }
  return memory_kills;
}

void ParallelStep::AdvancePool() {
  std::vector<TaskEnd> ended = tasks_.TakeEnded();
  FindMemoryKills(ended);
  for (const std::string& complaint : tasks_.TakeComplaints()) Tell(complaint);
  if (!pool_) return;
  for (const TaskEnd& end : ended) pool_->NoteEnd(end);
  pool_->Advance();
}

// The caller takes the end of the node's rank for the loss of every task that it has not heard of.
bool ParallelStep::FinishPool() {
  if (!pool_reported_ && pool_ && pool_->idle() && callers_.output_sent()) {
    pool_reported_ = true;
    callers_.ReportLocal(
        TasksEnded{.tasks = {{.rank = own_.ranks.front(), .exit = Result().exit}}});
  }
  return pool_reported_;
}

void ParallelStep::ReportInputTaken() {
  if (input_reported_ >= input_received_ || input_received_ - input_reported_ < kInputReportBytes)
    return;
  uint64_t taken = awaiting_file_ ? input_received_ : streams_.input().taken();
  if (!awaiting_file_ && plan_.file && taken != launch::kAllInput) taken += plan_.file->size;
  taken = std::min(taken, branches_.input_taken());
  if (taken < input_reported_ + kInputReportBytes) return;
  input_reported_ = taken;
  callers_.Report(InputTaken{.offset = taken});
}

StepResult ParallelStep::Result() const {
  if (mpi_.has_started_libpmix()) node_.NoteSpent();
  StepResult result{
      .exit = tasks_.worst(), .usage = tasks_.usage(), .killed = interrupted_, .failure = failure_};
  if (pool_) result.exit = pool_->exit().value_or(ExitStatus{.signal = SIGKILL});
  if (!failure_.empty()) result.exit = {.code = 1};
  return result;
}

}  // namespace hpcsched::step
