#include "launch/launcher.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>
#include <variant>

#include <absl/strings/str_cat.h>

#include "base/overloaded.h"
#include "base/status_macros.h"
#include "launch/progress_lines.h"
#include "launch/srun_programs.h"
#include "os/machine.h"
#include "wire/codec.h"

namespace hpcsched::launch {
namespace {

// No credit goes back to the nodes while this much output waits for the caller.
constexpr size_t kCallerBacklogBytes = 512 << 10;
// Tasks that fail within this time of each other share a line.
constexpr absl::Duration kFailureGathering = absl::Milliseconds(100);
constexpr absl::Duration kCancelGrace = absl::Seconds(2);
// How long after SIGKILL a node may take to report its tasks.
constexpr absl::Duration kReportPatience = absl::Seconds(10);
// How long output may trail the last task's end when some node will never finish.
constexpr absl::Duration kTrailingOutputPatience = absl::Seconds(1);

}  // namespace

absl::StatusOr<std::unique_ptr<Launcher>> Launcher::Ask(std::vector<StepComponent> components,
                                                        LaunchOptions options,
                                                        LaunchContext context) {
  if (!context.pool &&
      std::ranges::any_of(components, &StepRequest::hosts_pool, &StepComponent::request))
    return absl::InvalidArgumentError("hosts_pool is for OpenTaskPool to set");
  auto launcher = std::make_unique<Launcher>(std::move(options));
  ASSIGN_OR_RETURN(StepDraft draft,
                   DraftStep(components, launcher->options_, std::move(context.file)));
  launcher->clock_.EndStage("preparing the request");
  RETURN_IF_ERROR(launcher->controller_.Ask(components));
  launcher->asked_ = Asked{std::move(components), std::move(draft), std::move(context)};
  return launcher;
}

absl::StatusOr<std::unique_ptr<Launcher>> Launcher::Start(std::vector<StepComponent> components,
                                                          LaunchOptions options,
                                                          LaunchContext context) {
  ASSIGN_OR_RETURN(std::unique_ptr<Launcher> launcher,
                   Ask(std::move(components), std::move(options), std::move(context)));
  RETURN_IF_ERROR(launcher->AwaitLaunch(absl::InfiniteFuture()).status());
  return launcher;
}

absl::StatusOr<bool> Launcher::AwaitLaunch(absl::Time deadline) {
  if (!asked_) return absl::FailedPreconditionError("the launch has failed before");
  const absl::StatusOr<std::optional<StepGrant>> grant =
      AwaitGrant(deadline, asked_->context.interrupter);
  if (grant.ok() && !grant->has_value()) return false;
  Asked asked = *std::move(asked_);
  asked_.reset();
  RETURN_IF_ERROR(grant.status());
  clock_.EndStage("waiting for the controller to grant the step and commit that");
  absl::Status launched = Launch(asked.components, **grant, std::move(asked.draft), asked.context);
  if (launched.ok()) return true;
  controller_.Finish({});
  return launched;
}

absl::StatusOr<std::optional<StepGrant>> Launcher::AwaitGrant(absl::Time deadline,
                                                              const Interrupter& interrupter) {
  Poller poller;
  bool interrupted = false;
  while (!interrupted) {
    ASSIGN_OR_RETURN(std::optional<StepGrant> grant, controller_.TakeGrant());
    if (grant || os::SteadyNow() >= deadline) return grant;
    controller_.Watch(poller);
    if (interrupter.fd)
      poller.Watch(*interrupter.fd, POLLIN, [&] { interrupted = interrupter.check(); });
    poller.WakeAt(deadline);
    poller.Wait();
  }
  return controller_.GiveUp(absl::CancelledError("interrupted by a signal"));
}

Launcher::Launcher(LaunchOptions options)
    : options_(std::move(options)), clock_(options_), controller_(options_) {}

Launcher::~Launcher() {
  options_.on_message = nullptr;
  if (asked_) controller_.GiveUp(absl::CancelledError("its handle was destroyed")).IgnoreError();
  if (!branches_ || result_) return;
  if (!over()) {
    Cancel(SIGTERM, "its handle was destroyed");
    Abandon();
  }
  Finish();
}

absl::Status Launcher::Launch(std::span<const StepComponent> components, const StepGrant& grant,
                              StepDraft draft, const LaunchContext& context) {
  site_ = grant.site;
  const RunFacts& facts = grant.components.front().job.facts;
  leader_ = facts.het ? facts.het->leader : facts.id.job;
  foreground_ = context.foreground;
  RETURN_IF_ERROR(CompleteDraft(components, options_, grant, draft));
  if (!site_.launch.mpi_ports && (components.front().request.reserved_ports ||
                                  grant.components.front().job.facts.request->reserved_ports)) {
    SayNow(MessageLevel::kWarning,
           "--resv-ports has no effect: slurm.conf has no MpiParams=ports=");
  }
  RETURN_IF_ERROR(controller_.AddRoutes(grant, draft));
  TellCallersAddress(draft);
  if (draft.plan.terminal && context.terminal_size) draft.plan.terminal = context.terminal_size;
  streams_ = std::make_unique<CallerStreams>(draft.plan.tasks);
  RETURN_IF_ERROR(streams_->Open(draft, grant, foreground_, context.interrupter));
  tasks_ = std::make_unique<TaskTable>(draft.nodes);
  plan_ = std::move(draft.plan);
  plan_.timed = options_.report_times || options_.report_nodes;
  if (options_.before_tasks) RETURN_IF_ERROR(CallBeforeTasks(options_.before_tasks, plan_));
  RETURN_IF_ERROR(RunSrunProgram(SrunProgram::kProlog,
                                 options_.prolog.empty() ? site_.srun_prolog : options_.prolog,
                                 plan_, clock_));
  if (options_.report_nodes) {
    SayNow(MessageLevel::kVerbose, LaunchLines(name(), grant, draft.nodes));
  } else {
    SayNow(MessageLevel::kVerbose, absl::StrCat("launching ", name(), " on ", plan_.node_list, ", ",
                                                plan_.tasks, " tasks"));
  }
  Branches::Listener& listener = *this;
  branches_ =
      std::make_unique<Branches>(plan_, wire::Encode(plan_), std::move(draft.nodes), listener);
  branches_->Connect();
  clock_.EndStage("making the plan and sending it to the nodes");
  Advance();
  return absl::OkStatus();
}

std::string Launcher::name() const {
  return absl::StrCat("StepId=", plan_.job.value(), ".", plan_.step.value());
}

void Launcher::Watch(Poller& poller) {
  controller_.Watch(poller);
  if (!launched()) return;
  if (streams_->writer().queued_bytes() + event_bytes_ < kCallerBacklogBytes) {
    branches_->ReturnCredit();
  }
  streams_->Watch(poller, *branches_);
  branches_->Watch(poller);
  poller.WakeAt(std::min({say_failures_at_, stragglers_end_at_, GiveUpTime()}));
}

void Launcher::Turn(Poller& poller) {
  Watch(poller);
  poller.Wait();
  Advance();
}

bool Launcher::over() const { return branches_->done() && streams_->writer().idle(); }

void Launcher::Advance() {
  while (const std::optional<Notice> notice = controller_.NextNotice()) OnNotice(*notice);
  if (const absl::Status read = streams_->AdvanceInput(*branches_); !read.ok()) {
    FailFor(read);
  }
  CheckWriter();
  AdvanceFence();
  AdvanceTimers(os::SteadyNow());
}

void Launcher::CheckWriter() {
  const std::optional<OutputWriter::Failure> failure = streams_->writer().TakeFailure();
  if (!failure) return;
  const absl::Status status =
      os::ErrnoError(failure->error, "cannot write to " + failure->sink_name);
  if (failure->error == EPIPE) {
    // As in any pipeline, the writers end without a word.
    quiet_ = true;
    Stop({.signal = SIGPIPE, .grace = kCancelGrace}, status.message());
    return;
  }
  FailFor(status);
}

void Launcher::FailFor(const absl::Status& cause) {
  Say(MessageLevel::kError, std::string(cause.message()));
  if (!verdict_) verdict_ = tasks_->worst().ok() ? ExitStatus{.code = 1} : tasks_->worst();
  Terminate({.signal = SIGTERM, .grace = kCancelGrace}, cause.message());
}

void Launcher::AdvanceFence() {
  if (!fence_open_) return;
  if (std::optional<std::string> data = branches_->TakeFence()) {
    fence_open_ = false;
    branches_->Broadcast(FenceReleased{.data = *std::move(data)});
  } else if (first_ended_ && !stopping_) {
    const uint32_t rank = *first_ended_;
    FailFor(absl::AbortedError(
        absl::StrCat(tasks_->Locate({&rank, 1}),
                     " has ended, and the other MPI tasks would wait for it for ever")));
  }
}

// However hurried the caller is, what the nodes let run may still have something to say.
absl::Time Launcher::GiveUpTime() const {
  if (branches_->done()) return give_up_at_;
  return std::max({give_up_at_, leftovers_end_by_,
                   tasks_->running() > 0 ? kill_wait_ends_by_ : absl::InfinitePast()});
}

void Launcher::AdvanceTimers(absl::Time now) {
  if (now >= say_failures_at_ || tasks_->running() == 0) SayFailures();
  if (tasks_->running() == 0) {
    stragglers_end_at_ = absl::InfiniteFuture();
    // Otherwise only the reader of the output holds the step up, and it may take its time.
    if (now < leftovers_end_by_ && !branches_->done()) give_up_at_ = absl::InfiniteFuture();
    const bool hurried = cancelled_ || (nodes_lost_ && streams_->writer().idle() && !has_events());
    give_up_at_ =
        hurried ? std::min(give_up_at_, now + kTrailingOutputPatience) : absl::InfiniteFuture();
  }
  if (now >= stragglers_end_at_) {
    stragglers_end_at_ = absl::InfiniteFuture();
    const absl::Duration waited = options_.wait_after_first_exit.value_or(
        site_.launch.wait_time.value_or(absl::ZeroDuration()));
    const std::string why =
        absl::StrCat("First task exited ", absl::ToInt64Seconds(waited), "s ago");
    Say(MessageLevel::kInfo, why);
    for (const std::string& line : tasks_->StateLines()) {
      Say(MessageLevel::kInfo, absl::StrCat(name(), " ", line));
    }
    Terminate({.signal = SIGKILL, .announced = true}, why);
  }
  if (now >= GiveUpTime()) {
    give_up_at_ = absl::InfiniteFuture();
    LoseTasks(tasks_->RunningOn(0, plan_.nodes), "Timed out waiting for job step to complete");
    branches_->Abandon();
    if (cancelled_) streams_->writer().GiveUp();
  }
}

void Launcher::OnOutput(absl::string_view payload) {
  if (IsPool()) {
    event_bytes_ += events_.emplace_back(StepEvent{.data = std::string(payload)}).data.size();
    return;
  }
  const std::optional<OutputChunk> chunk = ParseChunk(payload);
  if (!chunk || chunk->rank >= tasks_->size()) return;
  if (streams_->Write(tasks_->ComponentOf(chunk->rank), *chunk)) return;
  const bool output = chunk->stream == Stream::kOutput;
  events_.push_back({.kind = output ? StepEvent::Kind::kOutput : StepEvent::Kind::kErrorOutput,
                     .rank = chunk->rank,
                     .data = std::string(chunk->data)});
  event_bytes_ += chunk->data.size();
}

void Launcher::OnReport(TreeReport report) {
  std::visit(Overloaded{
                 [this](const TasksEnded& ended) { OnTasksEnded(ended); },
                 [this](const TasksStarted& started) {
                   if (started.node >= plan_.nodes) return;
                   if (options_.report_nodes)
                     SayNow(MessageLevel::kVerbose, StartedLine(*tasks_, started.node));
                   clock_.NodeStarted(tasks_->NodeName(started.node), started, plan_.nodes);
                 },
                 [this](const NodesFailed& failed) { OnNodesFailed(failed); },
                 [this](const NodeWarning& warning) {
                   failed_ = failed_ || warning.output_lost;
                   if (warning.output_lost && interruption_.empty()) interruption_ = warning.text;
                   Say(warning.output_lost ? MessageLevel::kError : MessageLevel::kWarning,
                       warning.text);
                 },
                 [this](const FenceEntered&) { fence_open_ = true; },
                 [this](const MpiAborted& aborted) { OnAbort(aborted); },
                 [this](const PeerMessage& message) { branches_->Route(message.to, message); },
                 [](const auto&) {},
             },
             report);
}

bool Launcher::RecordEnd(const TaskEnd& end) {
  if (!tasks_->End(end)) return false;
  if (tasks_->running() == 0) clock_.EndStage("running the tasks");
  if (!foreground_) {
    events_.push_back({.kind = StepEvent::Kind::kTaskEnded, .rank = end.rank, .exit = end.exit});
  }
  if (!first_ended_) {
    first_ended_ = end.rank;
    const std::optional<absl::Duration> wait =
        options_.wait_after_first_exit ? options_.wait_after_first_exit : site_.launch.wait_time;
    if (wait && *wait > absl::ZeroDuration() && !stopping_)
      stragglers_end_at_ = os::SteadyNow() + *wait;
  }
  return true;
}

void Launcher::OnTasksEnded(const TasksEnded& ended) {
  const absl::Time latest = os::SteadyNow() + site_.kill_wait + kReportPatience;
  if (ended.kill_wait_begun) kill_wait_ends_by_ = latest;
  if (ended.aborted && !stopping_) SayAborted();
  if (ended.processes_left) leftovers_end_by_ = latest;
  if (options_.report_nodes) Say(MessageLevel::kVerbose, EndedLines(name(), *tasks_, ended.tasks));
  for (const TaskEnd& end : ended.tasks) OnTaskEnded(end);
}

void Launcher::OnTaskEnded(const TaskEnd& end) {
  if (!RecordEnd(end) || end.exit.ok() || IsPool()) return;
  if (!quiet_) {
    tasks_->NoteFailure(end);
    say_failures_at_ = std::min(say_failures_at_, os::SteadyNow() + kFailureGathering);
  }
  if (stopping_ || tasks_->running() == 0) return;
  const std::string why = absl::StrCat("task ", end.rank, " failed");
  if (options_.kill_on_bad_exit.value_or(site_.launch.kill_on_bad_exit)) {
    Terminate({.signal = SIGTERM, .grace = site_.kill_wait, .announced = true}, why);
  } else if (end.left_mpi_open && !options_.kill_on_bad_exit && !options_.survive_node_failure) {
    // Its peers would wait for it until the time limit.
    verdict_ = end.exit;
    Terminate({.signal = SIGTERM, .grace = kCancelGrace}, why);
  }
}

void Launcher::LoseTasks(std::span<const uint32_t> ranks, absl::string_view what) {
  if (ranks.empty()) return;
  for (const uint32_t rank : ranks) RecordEnd({.rank = rank, .exit = {.code = 1}});
  std::string line = absl::StrCat(tasks_->Locate(ranks), ": ", what);
  if (interruption_.empty()) interruption_ = line;
  if (!quiet_) Say(MessageLevel::kError, std::move(line));
}

void Launcher::OnNodesFailed(const NodesFailed& failed) {
  const std::vector<uint32_t> ranks = tasks_->RunningOn(failed.first, failed.last);
  if (ranks.empty()) {
    if (stopping_ || failed.at_launch) return;
    failed_ = true;
    Say(MessageLevel::kError,
        absl::StrCat("the last output of some tasks is lost: ", failed.cause));
    return;
  }
  if (OnlyDeliversFile(plan_.components.front())) {
    // Its nodes do not depend on each other, and have no tasks to speak of.
    const char* error = failed.error_number > 0 ? strerrordesc_np(failed.error_number) : nullptr;
    const ExitStatus exit{.code = error != nullptr ? failed.error_number : 1};
    for (const uint32_t rank : ranks) RecordEnd({.rank = rank, .exit = exit});
    const std::string nodes = tasks_->NodesOf(ranks);
    Say(MessageLevel::kError,
        absl::StrCat(
            error != nullptr ? absl::StrCat("REQUEST_FILE_BCAST(", nodes, "): ", error, "\n") : "",
            nodes, ": ", failed.cause));
    return;
  }
  LoseTasks(ranks,
            absl::StrCat(failed.at_launch ? "launch failed: " : "Node failure: ", failed.cause));
  if (stopping_ || options_.survive_node_failure) return;
  verdict_ = ExitStatus{.code = 1};
  Terminate({.signal = SIGTERM, .grace = kCancelGrace}, failed.cause);
}

void Launcher::OnAbort(const MpiAborted& aborted) {
  if (stopping_ || aborted.rank >= tasks_->size()) return;
  const std::string why =
      absl::StrCat(tasks_->Locate({&aborted.rank, 1}), ": MPI_Abort with code ", aborted.exit_code,
                   aborted.message.empty() ? "" : ": ", aborted.message);
  Say(MessageLevel::kError, why);
  const auto code = static_cast<uint8_t>(aborted.exit_code);
  verdict_ = ExitStatus{.code = code == 0 ? 1 : code};
  quiet_ = true;
  Terminate({.signal = SIGKILL}, why);
}

void Launcher::OnNotice(const Notice& notice) {
  if (const auto* message = std::get_if<JobMessage>(&notice)) {
    Say(MessageLevel::kInfo, message->text);
  } else if (const auto* job = std::get_if<JobEnded>(&notice)) {
    if (job->outcome.state == JobState::kNodeFail && !job->outcome.detail.empty()) {
      Say(MessageLevel::kError, job->outcome.detail);
    }
    OnEndedByController(absl::StrCat("its job ended as ", StateName(job->outcome.state)));
  } else if (const auto* step = std::get_if<StepEnded>(&notice);
             step != nullptr && step->step == plan_.step) {
    const std::vector<uint32_t> lost = tasks_->RunningOn(step->lost_nodes);
    nodes_lost_ = nodes_lost_ || !step->lost_nodes.empty();
    LoseTasks(lost, "Node failure: the controller has lost the node");
    if (!lost.empty() && !verdict_) verdict_ = ExitStatus{.code = 1};
    // The nodes report to the controller and to this process at once, and either may hear first.
    if (step->cause != EndCause::kFinished) OnEndedByController("the controller ended it");
  }
}

void Launcher::OnEndedByController(absl::string_view why) {
  if (tasks_->running() == 0 || std::exchange(stopping_, true)) return;
  if (interruption_.empty()) interruption_ = std::string(why);
  stragglers_end_at_ = absl::InfiniteFuture();
  give_up_at_ = os::SteadyNow() + site_.kill_wait + kReportPatience;
  SayAborted();
}

void Launcher::SayAborted() {
  if (std::exchange(said_aborted_, true)) return;
  Say(MessageLevel::kInfo,
      absl::StrCat("Job step aborted: Waiting up to ", absl::ToInt64Seconds(site_.kill_wait) + 2,
                   " seconds for job step to finish."));
}

void Launcher::Stop(StopTasks order, absl::string_view why) {
  if (interruption_.empty()) interruption_ = std::string(why);
  const absl::Time patience = os::SteadyNow() + order.grace + kReportPatience;
  // A step that is already ending keeps its pace.
  if (!std::exchange(stopping_, true)) give_up_at_ = patience;
  stragglers_end_at_ = absl::InfiniteFuture();
  branches_->Stop(order);
}

void Launcher::Terminate(StopTasks order, absl::string_view why) {
  if (tasks_->running() > 0 && !stopping_) Say(MessageLevel::kInfo, "Terminating " + name());
  Stop(order, why);
}

void Launcher::Cancel(int signal, absl::string_view why) {
  cancelled_ = true;
  Stop({.signal = signal, .grace = kCancelGrace}, why);
  Advance();
}

void Launcher::Abandon() {
  quiet_ = true;
  LoseTasks(tasks_->RunningOn(0, plan_.nodes), "not waited for");
  branches_->Abandon();
  streams_->writer().GiveUp();
}

void Launcher::Send(const TreeOrder& order) {
  branches_->Broadcast(order);
  branches_->Flush();
}

size_t Launcher::Write(absl::string_view input) {
  const size_t taken = streams_->Offer(input, *branches_);
  branches_->Flush();
  return taken;
}

void Launcher::CloseInput() {
  streams_->CloseInput();
  Advance();
  branches_->Flush();
}

std::optional<StepEvent> Launcher::TakeEvent() {
  if (events_.empty()) return std::nullopt;
  StepEvent event = std::move(events_.front());
  events_.pop_front();
  event_bytes_ -= event.data.size();
  return event;
}

LaunchResult Launcher::Finish() {
  if (result_) return *result_;
  clock_.EndStage("waiting for the last output and its reader");
  SayFailures();
  ExitStatus exit = verdict_.value_or(tasks_->worst());
  if (exit.ok() && failed_) exit.code = 1;
  result_ = {.exit = exit, .interruption = interruption_};
  const absl::Status epilog =
      RunSrunProgram(SrunProgram::kEpilog,
                     options_.epilog.empty() ? site_.srun_epilog : options_.epilog, plan_, clock_);
  if (!epilog.ok()) SayNow(MessageLevel::kError, epilog.message());
  controller_.Finish(
      {.exit = exit, .cancelled = cancelled_, .out_of_memory = tasks_->out_of_memory()});
  clock_.EndStage("telling the controller");
  return *result_;
}

void Launcher::SayNow(MessageLevel level, absl::string_view text) const {
  if (options_.on_message) options_.on_message(level, text);
}

void Launcher::Say(MessageLevel level, std::string text) {
  SayFailures();
  streams_->writer().Then([this, level, text = std::move(text)] { SayNow(level, text); });
}

void Launcher::SayFailures() {
  if (std::exchange(say_failures_at_, absl::InfiniteFuture()) == absl::InfiniteFuture()) return;
  for (std::string& line : tasks_->TakeFailureLines()) {
    streams_->writer().Then([this, line = std::move(line)] { SayNow(MessageLevel::kError, line); });
  }
}

}  // namespace hpcsched::launch
