#include "node/hosted_node.h"

#include <algorithm>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "base/overloaded.h"
#include "base/status_macros.h"
#include "config/job_container.h"
#include "config/settings.h"
#include "node/hardware/device_fit.h"
#include "node/supervise/launch_spec.h"
#include "node/supervise/private_folders.h"
#include "os/connections.h"
#include "os/file.h"
#include "os/log/log.h"
#include "os/machine.h"
#include "os/users.h"
#include "protocol/envelope.h"
#include "protocol/extern_step.h"
#include "step/spawner/job_namespace.h"

namespace hpcsched::node {
namespace {

constexpr absl::Duration kFirstRedialPause = absl::Milliseconds(20);
constexpr absl::Duration kLongestRedialPause = absl::Seconds(5);
constexpr absl::Duration kDescribeMachineEvery = absl::Minutes(1);
constexpr size_t kMostHeldUpdates = 16'384;

Moment PresentMoment() { return {.wall = absl::Now(), .steady = os::SteadyNow()}; }

Rules RulesOf(const Settings& settings, const FittedNode& fitted) {
  const JobContainer* container = config::FindJobContainer(settings.containers, fitted.node.name);
  const bool has_plugins = !settings.spank.plugins.empty();
  return {.prolog = has_plugins || !settings.hooks.prolog.empty(),
          .epilog = has_plugins || !settings.hooks.epilog.empty(),
          .private_folders = container != nullptr,
          .extern_limit =
              step::PrivateFolderPatience(container != nullptr ? *container : JobContainer()),
          .hook_limit = settings.hooks.timeout,
          .kill_wait = settings.jobs.kill_wait,
          .unkillable_after = settings.nodes.unkillable_step_timeout,
          .fencing = {.timeout = settings.nodes.timeout},
          .awaited_devices = fitted.awaits_missing ? fitted.missing : std::vector<Gres>()};
}

NodeMachine MachineOf(const DaemonContext& context, const FittedNode& fitted) {
  NodeMachine machine = DescribeMachine(context);
  DescribeDevices(fitted, machine);
  return machine;
}

}  // namespace

HostedNode::HostedNode(Host& host, const DaemonContext& context, StepListener& step_listener,
                       NodeScripts& node_scripts, FittedNode fitted)
    : host_(host),
      context_(context),
      step_listener_(step_listener),
      node_scripts_(node_scripts),
      fitted_(std::move(fitted)),
      reconciler_(RulesOf(SettingsOf(*context.config), fitted_), Admission::kPaced,
                  PresentMoment()),
      redial_(context.loop, [this] { host_.WantsConnection(*this); }),
      settle_(context.loop, [this] { Settle(); }) {}

void HostedNode::Reconfigure(FittedNode fitted) {
  const bool newly_short = fitted.shortfall && fitted.shortfall != fitted_.shortfall;
  const bool devices_changed =
      fitted.awaits_missing != fitted_.awaits_missing || fitted.node.gres != fitted_.node.gres;
  const bool awaited_devices = fitted_.awaits_missing;
  fitted_ = std::move(fitted);
  reconciler_.set_rules(RulesOf(SettingsOf(*context_.config), fitted_));
  if ((newly_short || devices_changed) && controller_) {
    controller_->channel().Queue(
        NodeReport{.machine = MachineOf(context_, fitted_),
                   .drain = newly_short ? fitted_.shortfall : std::nullopt},
        kNodeReportFrame);
    controller_->Flush();
  }
  if (awaited_devices) reconciler_.Tick(PresentMoment());
  settle_.Soon();
}

void HostedNode::Recover(const WorkId& work) {
  reconciler_.Recover(work, PresentMoment());
  WorkTraces traces{.claim_file = context_.spool.ClaimFile({name(), work}),
                    .boot_id = context_.boot_id};
  supervisors_.try_emplace(work, context_.loop, context_.log, static_cast<Observer&>(*this), work,
                           std::move(traces), std::nullopt);
  settle_.Soon();
}

void HostedNode::Connect(io::Channel controller) {
  controller.set_payload_limit(wire::kMaxPayloadBytes);
  controller_.emplace(context_.loop, std::move(controller), [this] { PumpController(); });
  machine_described_ = os::SteadyNow();
  const NodeHello hello{.node = name(),
                        .boot_id = context_.boot_id,
                        .machine = MachineOf(context_, fitted_),
                        .runs = reconciler_.Runs(),
                        .ping = reconciler_.FirstPing(PresentMoment())};
  controller_->channel().Queue(hello, kNodeHelloFrame);
  NodeReport report = reconciler_.TakeFullReport();
  if (fitted_.shortfall) report.drain = fitted_.shortfall;
  controller_->channel().Queue(report, kNodeReportFrame);
  controller_->Flush();
}

void HostedNode::Reconnect() {
  redial_pause_ = absl::ZeroDuration();
  if (controller_) Disconnect(absl::UnavailableError("another controller leads"));
  redial_.At(absl::InfiniteFuture());
  host_.WantsConnection(*this);
}

void HostedNode::FollowHeldUpdates() {
  if (held_updates_.empty()) return;
  for (NodeUpdate& update : std::exchange(held_updates_, {})) {
    if (!host_.IsConfiguredFor(update)) {
      held_updates_.push_back(std::move(update));
    } else if (const absl::Status followed = Follow(update); !followed.ok()) {
      Disconnect(followed);
      break;
    }
  }
  settle_.Soon();
}

void HostedNode::PumpController() {
  while (controller_) {
    const absl::StatusOr<std::optional<wire::Frame>> frame =
        controller_->channel().TryReceiveFrame();
    if (frame.ok() && !frame->has_value()) break;
    if (const absl::Status heard = frame.ok() ? Hear(**frame) : frame.status(); !heard.ok())
      Disconnect(heard);
  }
  if (controller_) controller_->Flush();
  Settle();
  if (controller_) controller_->channel().Trim();
}

absl::Status HostedNode::Hear(const wire::Frame& frame) {
  last_heard_ = absl::Now();
  if (frame.kind == kHeartbeatFrame) {
    if (controller_->channel().unsent_bytes() > 0) return absl::OkStatus();
    controller_->channel().QueueFrame(kHeartbeatFrame, {});
    controller_->Flush();
  } else if (frame.kind == kCloseReasonFrame) {
    ASSIGN_OR_RETURN(const Refusal refusal, wire::Decode<Refusal>(frame.payload));
    if (absl::IsUnavailable(refusal.status)) return refusal.status;
    return absl::PermissionDeniedError(
        absl::StrCat("refused by the controller: ", refusal.status.message()));
  } else if (frame.kind == kNodeUpdateFrame) {
    ASSIGN_OR_RETURN(NodeUpdate update, wire::Decode<NodeUpdate>(frame.payload));
    if (held_updates_.empty() && host_.IsConfiguredFor(update)) return Follow(update);
    if (held_updates_.size() >= kMostHeldUpdates)
      return absl::UnavailableError("no configuration came");
    held_updates_.push_back(std::move(update));
    host_.WantsConfiguration();
  }
  return absl::OkStatus();
}

absl::Status HostedNode::Follow(const NodeUpdate& update) {
  if (!registered_ && !update.complete)
    return absl::InvalidArgumentError("the controller's first update is not complete");
  RETURN_IF_ERROR(host_.Accept(update));
  reconciler_.Update(update, PresentMoment());
  if (update.reboot && std::exchange(reboot_obeyed_, update.reboot) != update.reboot) Reboot();
  if (!std::exchange(registered_, true)) host_.Registered(*this);
  return absl::OkStatus();
}

void HostedNode::Disconnect(const absl::Status& why) {
  controller_.reset();
  held_updates_.clear();
  host_.Disconnected(*this, why);
  if (!absl::IsUnavailable(why)) host_.Refused(*this, why);
  const bool was_registered = std::exchange(registered_, false);
  redial_pause_ = was_registered
                      ? absl::ZeroDuration()
                      : std::clamp(redial_pause_ * 2, kFirstRedialPause, kLongestRedialPause);
  redial_.After(redial_pause_);
}

// While the controller does not read, news waits in the reconciler, where it takes no more room.
void HostedNode::SendNews() {
  if (!controller_ || controller_->channel().unsent_bytes() > 0) return;
  if (std::optional<NodeReport> report = reconciler_.TakeReport()) {
    if (report->ping && *report->ping - machine_described_ > kDescribeMachineEvery) {
      machine_described_ = *report->ping;
      report->machine = MachineOf(context_, fitted_);
    }
    controller_->channel().Queue(*report, kNodeReportFrame);
    controller_->Flush();
  }
}

void HostedNode::Settle() {
  if (reconciler_.next_wake() <= os::SteadyNow()) reconciler_.Tick(PresentMoment());
  PerformActions();
  while (reconciler_.has_waiting_runs() && !context_.spawner.is_behind()) {
    reconciler_.BeginNextRun(PresentMoment());
    PerformActions();
  }
  if (reconciler_.has_waiting_runs() && !std::exchange(awaits_spawner_, true))
    host_.WantsSpawner(*this);
  SendNews();
  settle_.At(reconciler_.next_wake());
}

void HostedNode::BeginWaitingRuns() {
  awaits_spawner_ = false;
  reconciler_.BeginNextRun(PresentMoment());
  Settle();
}

void HostedNode::PerformActions() {
  for (std::vector<Action> actions; !(actions = reconciler_.TakeActions()).empty();) {
    for (Action& action : actions) Perform(std::move(action));
  }
}

void HostedNode::LogFailure(const absl::Status& outcome) const {
  if (!outcome.ok()) context_.log.Error(outcome.message());
}

SupervisorHandle* HostedNode::Find(const WorkId& work) {
  const auto found = supervisors_.find(work);
  return found == supervisors_.end() ? nullptr : &found->second;
}

void HostedNode::Perform(Action action) {
  std::visit(
      Overloaded{
          [&](StartWork& start) { Start(std::move(start)); },
          [&](SendOrder& send) {
            if (SupervisorHandle* supervisor = Find(send.work)) supervisor->Send(send.order);
          },
          [&](HandOver& hand) {
            if (SupervisorHandle* supervisor = Find(hand.work)) {
              if (std::optional<StepListener::Caller> caller = step_listener_.Take(hand.caller))
                supervisor->HandOver(std::move(caller->socket), std::move(caller->order));
            } else {
              step_listener_.Refuse(
                  hand.caller,
                  DescribeWork(hand.work) + " could not be started; the node's reason says why");
            }
          },
          [&](RefuseCaller& refusal) { step_listener_.Refuse(refusal.caller, refusal.reason); },
          [&](ForceWork& force) {
            if (SupervisorHandle* supervisor = Find(force.work)) supervisor->Force();
          },
          [&](NoteSurvivors& note) { ReportSurvivors(note.work); },
          [&](ReleaseWork& release) {
            LogFailure(context_.spool.ReleaseClaim({name(), release.work}));
          },
          [&](ClearRun& clear) {
            context_.containment.RemoveRunGroup(name(), clear.run);
            if (clear.had_extern) RemovePrivateFolder(context_, name(), clear.run);
          },
          [&](PollWitnesses& poll) { host_.WantsWitnesses(*this, poll.asked); }},
      action);
}

void HostedNode::Start(StartWork start) {
  const WorkId work = start.work;
  absl::StatusOr<LaunchSpec> spec = PrepareLaunchSpec(context_, fitted_, std::move(start));
  absl::StatusOr<io::Channel> link = spec.ok() ? EngageSupervisor(context_, *spec) : spec.status();
  WorkTraces traces{.boot_id = context_.boot_id};
  if (spec.ok() && !spec->cgroup.empty()) traces.cgroup = os::Cgroup(spec->cgroup);
  if (!link.ok()) {
    if (traces.cgroup) traces.cgroup->Remove();
    Ended(work, {.how = WorkEnd::How::kNodeFault,
                 .result = {.failure = std::string(link.status().message())}});
    return;
  }
  // While the spawner forks: the launch spec leaves only with the handle.
  context_.spool.OfferBlankClaim({name(), work});
  if (spec->may_stay && work.step.is_batch()) context_.spool.OfferSpareScript({name(), work});
  traces.claim_file = spec->claim_file;
  traces.may_stay = spec->may_stay;
  if (const auto* step = std::get_if<Assignment>(&spec->assignment)) {
    traces.scratch_dir = step->scratch_dir;
    traces.owner = step->run.facts->owner->user;
  }
  supervisors_.try_emplace(work, context_.loop, context_.log, static_cast<Observer&>(*this), work,
                           std::move(traces), *std::move(link));
}

void HostedNode::Closing(const WorkId& work) {
  reconciler_.WorkClosing(work, PresentMoment());
  settle_.Soon();
}

void HostedNode::Ready(const WorkId& work) {
  reconciler_.WorkAttached(work, PresentMoment());
  settle_.Soon();
}

void HostedNode::Measured(const WorkId& work) {
  SupervisorHandle& measured = supervisors_.at(work);
  std::vector<SupervisorHandle*> others;
  uint64_t rss_bytes = measured.rss_bytes();
  for (auto next = supervisors_.lower_bound({work.run, WorkKind::kProlog});
       next != supervisors_.end() && next->first.run == work.run; ++next) {
    if (&next->second == &measured) continue;
    others.push_back(&next->second);
    rss_bytes += next->second.rss_bytes();
  }
  // Their figures are seconds old, and a script may have run one large program and then this step.
  // Only the few that matter to a new peak are worth the daemon's time.
  const uint64_t notable = std::max<uint64_t>(rss_bytes / 8, 32 << 20);
  for (SupervisorHandle* other : others) {
    if (rss_bytes > measured.job_peak_rss_bytes() && other->rss_bytes() >= notable)
      rss_bytes -= other->rss_bytes() - other->RecheckRssBytes();
  }
  measured.NoteJobMemory(rss_bytes);
}

// A reconfigure may have changed the containment since it was forked.
bool HostedNode::Keep(IdleSupervisor supervisor) {
  const std::optional<os::Cgroup>& root = context_.containment.root();
  if (!root || supervisor.cgroup.Parent().path() != root->path()) return false;
  context_.idle_supervisors.Add(std::move(supervisor));
  host_.SupervisorStayed();
  return true;
}

void HostedNode::Ended(const WorkId& work, WorkEnd end) {
  if (end.how != WorkEnd::How::kNotBegun &&
      (end.how == WorkEnd::How::kLost || !end.result.failure.empty())) {
    context_.log.Info(absl::StrCat(
        name(), ": ", DescribeWork(work), ": ",
        end.result.failure.empty() ? "its supervisor was killed" : end.result.failure));
  }
  if (end.result.fenced && MissesController()) {
    context_.log.Error(absl::StrCat(name(), ": ", DescribeWork(work),
                                    " was stopped, as the controller may start its job elsewhere"));
  }
  reconciler_.WorkEnded(work, std::move(end), PresentMoment());
  settle_.Soon();
  const auto ended = supervisors_.extract(work);  // `work` may lie within it.
  if (ended.empty()) return;
  const WorkTraces& traces = ended.mapped().traces();
  if (!traces.scratch_dir.empty()) LogFailure(os::RemoveTree(traces.scratch_dir));
  if (work.kind == WorkKind::kStep && work.step.is_batch()) {
    // Only a supervisor that has stayed vouches that no process of the script is left.
    const bool stayed = traces.may_stay && !traces.cgroup;
    LogFailure(stayed ? context_.spool.ReleaseScript({name(), work})
                      : os::RemoveTree(context_.spool.ScriptDir({name(), work})));
  }
  if (traces.cgroup) TidyFormerRoot(*traces.cgroup, context_.containment.root());
}

void HostedNode::ReportSurvivors(const WorkId& work) {
  const std::string what = absl::StrCat(name(), ": ", DescribeWork(work));
  context_.log.Error(what + " has processes that survive SIGKILL");
  std::vector<std::string> environment = NodeHookEnvironment(context_, name(), "unkillable_step");
  environment.push_back(absl::StrCat("SLURM_JOB_ID=", work.run.job.value()));
  if (!work.step.is_batch())
    environment.push_back(absl::StrCat("SLURM_STEP_ID=", work.step.number.value()));
  node_scripts_.Run(what + ": UnkillableStepProgram",
                    SettingsOf(*context_.config).nodes.unkillable_step_program,
                    std::move(environment));
}

void HostedNode::Reboot() {
  context_.log.Info(name() + ": running RebootProgram");
  node_scripts_.Run(name() + ": RebootProgram", SettingsOf(*context_.config).nodes.reboot_program,
                    NodeHookEnvironment(context_, name(), "reboot"));
}

void HostedNode::CheckHealth() {
  const NodeSettings& settings = SettingsOf(*context_.config).nodes;
  if (!(idle() ? settings.health_check_when_idle : settings.health_check_when_busy)) return;
  node_scripts_.Run(name() + ": HealthCheckProgram", settings.health_check_program,
                    NodeHookEnvironment(context_, name(), "health_check"));
}

void HostedNode::CallerArrived(CallerId caller, const StepHello& hello, UserId user) {
  reconciler_.CallerArrived(caller, hello, user, PresentMoment());
  Settle();
}

void HostedNode::SessionArrived(CallerId caller, RunId run) {
  reconciler_.SessionArrived(caller, run, PresentMoment());
  Settle();
}

void HostedNode::ListJobs(std::optional<UserId> user, std::vector<LocalJob>& jobs) const {
  // Until the controller has spoken, only the claims say whose a run is.
  std::map<RunId, UserId> claimed;
  for (const auto& [work, supervisor] : supervisors_) {
    if (work.kind == WorkKind::kStep || work.kind == WorkKind::kExtern)
      claimed[work.run] = supervisor.traces().owner;
  }
  for (const auto& [id, run] : reconciler_.trackers()) {
    if (run.clean() || (!run.setup() && !claimed.contains(id))) continue;
    LocalJob job{.node = name(),
                 .port = fitted_.node.port,
                 .run = id,
                 .owner = run.setup() ? *run.setup()->facts->owner : Identity{.user = claimed[id]},
                 .started = run.setup() ? run.setup()->facts->started : absl::UnixEpoch(),
                 .takes_sessions = run.takes_sessions()};
    if (user.value_or(job.owner.user) == job.owner.user) jobs.push_back(std::move(job));
  }
}

std::optional<JobId> HostedNode::FindHolder(UserId user,
                                            const std::vector<std::string>& sockets) const {
  const auto holds = [&](pid_t pid) { return os::HoldsAnySocket(pid, sockets); };
  for (const auto& [work, supervisor] : supervisors_) {
    if (supervisor.traces().owner != user) continue;
    const std::optional<InspectedStep> step = supervisor.Inspect();
    if (step && std::ranges::any_of(step->pids, holds)) return work.run.job;
  }
  return std::nullopt;
}

void HostedNode::WitnessesPolled(const WitnessPoll& poll) {
  reconciler_.WitnessesPolled(poll, PresentMoment());
  settle_.Soon();
}

bool HostedNode::MissesController() const { return reconciler_.MissesController(PresentMoment()); }

void HostedNode::Reattach(const hpcsched::Reattach& who, io::Channel link, pid_t peer) {
  SupervisorHandle* supervisor = Find(who.work);
  if (supervisor == nullptr || !supervisor->Reattach(std::move(link), peer)) return;
  reconciler_.WorkAttached(who.work, PresentMoment(), who.orders);
  settle_.Soon();
}

void HostedNode::Inspect(const InspectRequest& request, UserId user, InspectReply& reply) const {
  if (reply.daemon) reply.daemon->last_heard = std::max(reply.daemon->last_heard, last_heard_);
  for (const auto& [work, supervisor] : supervisors_) {
    const bool allowed =
        user == supervisor.traces().owner || user == UserId(0) || user == os::CurrentUser();
    const bool sessions = work.kind == WorkKind::kExtern && !request.step;
    if ((work.kind != WorkKind::kStep && !sessions) || !allowed ||
        request.job.value_or(work.run.job) != work.run.job ||
        request.step.value_or(work.step) != work.step) {
      continue;
    }
    std::optional<InspectedStep> step = supervisor.Inspect();
    if (!step || (request.pid && std::ranges::count(step->pids, *request.pid) == 0)) continue;
    if (sessions && step->pids.empty()) continue;
    if (sessions) step->step = ExternStep();
    step->node = name();
    step->usage.peak_rss_node = name();
    reply.steps.push_back(*std::move(step));
  }
}

void HostedNode::DropSupervisorLinks() {
  for (auto& [work, supervisor] : supervisors_) supervisor.DropLink();
}

void HostedNode::KillEverything() {
  for (auto& [work, supervisor] : supervisors_) supervisor.Force();
}

void HostedNode::RemovePrivateFolders() const {
  for (const auto& [work, supervisor] : supervisors_) {
    if (work.kind == WorkKind::kExtern)
      LogFailure(os::RemoveTree(FindPrivateFolder(context_, name(), work.run)));
  }
}

}  // namespace hpcsched::node
