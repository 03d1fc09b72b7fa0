#include "step/spawner/work.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <optional>
#include <utility>

#include <absl/time/clock.h>

#include "os/hook.h"
#include "os/oom_shield.h"
#include "os/process_tree.h"
#include "os/users.h"
#include "step/spawner/claim.h"
#include "step/spawner/daemon_link.h"
#include "step/spawner/extern_step.h"
#include "step/spawner/node_plugins.h"
#include "step/spawner/script_file.h"
#include "step/spawner/staying.h"
#include "step/spawner/step_processes.h"
#include "step/step_plugins.h"
#include "step/supervisor.h"

namespace hpcsched::step {
namespace {

[[noreturn]] void LeaveWork() { _exit(EXIT_SUCCESS); }

[[noreturn]] void GiveUpWork(io::Channel& daemon, const absl::Status& fault) {
  ReportNotBegun(daemon, fault);
  LeaveWork();
}

bool DaemonHasGone(const io::Channel& daemon) {
  pollfd state{.fd = daemon.fd(), .events = POLLRDHUP};
  return poll(&state, 1, 0) > 0;
}

Claim ClaimOrLeave(const LaunchSpec& spec, io::Channel& daemon, os::CpuTimes earlier = {}) {
  absl::StatusOr<Claim> claim = Claim::Lock(spec.claim_file);
  if (absl::IsAlreadyExists(claim.status())) LeaveWork();
  if (!claim.ok()) GiveUpWork(daemon, claim.status());
  // If the daemon lives now, its successor will see the lock. If not, the successor may already
  // have had the work item done and forgotten.
  if (DaemonHasGone(daemon)) LeaveWork();
  ClaimHeader header{.boot_id = spec.boot_id,
                     .cgroup = spec.cgroup,
                     .earlier_user_cpu = earlier.user,
                     .earlier_system_cpu = earlier.system};
  if (const auto* step = std::get_if<Assignment>(&spec.assignment)) {
    header.scratch_dir = step->scratch_dir;
    header.owner = step->run.facts->owner->user;
  }
  if (spec.private_folders) header.private_folder = spec.private_folders->folder;
  if (const absl::Status begun = claim->Begin(header); !begun.ok()) GiveUpWork(daemon, begun);
  return *std::move(claim);
}

absl::Status BecomeJobOwner(const Identity& owner, const os::OomShield& shield,
                            const std::optional<StepPlugins>& plugins) {
  // The daemon's log is not for another user to write to.
  if (owner.user != os::CurrentUser()) dup2(STDOUT_FILENO, STDERR_FILENO);
  if (plugins && plugins->root().needed()) return plugins->root().Lower();
  return shield.KeepThrough([&] {
    return os::BecomeUser({.user = owner.user, .group = owner.group, .groups = owner.groups});
  });
}

// The supervisor counts its tasks; this adds the orphans that were reaped beside them.
void AddReapedChildren(const Usage& earlier, Usage& usage) {
  const Usage all = UsageOfReapedChildren();
  usage.user_cpu = std::max(usage.user_cpu, all.user_cpu - earlier.user_cpu);
  usage.system_cpu = std::max(usage.system_cpu, all.system_cpu - earlier.system_cpu);
  if (all.peak_rss_bytes > earlier.peak_rss_bytes)
    usage.peak_rss_bytes = std::max(usage.peak_rss_bytes, all.peak_rss_bytes);
  usage.total_rss_bytes = std::max(usage.total_rss_bytes, usage.peak_rss_bytes);
}

// The lock is free before the daemon hears of the end, since it then gives the claim's file to
// another. Without the claim's word, a later daemon would kill the next step with this one's
// cgroup.
std::optional<io::Channel> FinishAndStay(Claim claim, const StepResult& result, DaemonLink& link) {
  const bool recorded = Claim(std::move(claim)).Finish(result, kStaysFrame).ok();
  link.Report(result, recorded ? kStaysFrame : wire::kMessageFrame);
  return recorded ? link.TakeChannel() : std::nullopt;
}

// Returns the link if the supervisor stays for another step. Otherwise it may not return.
std::optional<io::Channel> SuperviseStep(const LaunchSpec& spec, const EarlierSteps& earlier,
                                         const InheritedSettings& at_birth, io::Channel daemon,
                                         const os::Fd& lifeline) {
  const auto& assignment = std::get<Assignment>(spec.assignment);
  Claim claim = ClaimOrLeave(spec, daemon, earlier.of_cgroup);
  if (assignment.run.batch) {
    if (const absl::Status written =
            ProvideBatchScript(assignment, assignment.run.batch->script->text, spec.may_stay);
        !written.ok())
      GiveUpWork(daemon, written);
  }
  // With plugins it may signal any process, so it makes sure of each.
  const StepProcesses processes(
      spec.cgroup.empty() ? std::nullopt : std::optional(os::Cgroup(spec.cgroup)),
      spec.plugins.empty() ? StepProcesses::Members::kDescendants
                           : StepProcesses::Members::kAdoptedToo);
  // The supervisor lies within its job's memory limit, and must live to say what became of the job.
  const bool counts_memory = processes.cgroup() && processes.cgroup()->CountsMemory();
  const os::OomShield shield = counts_memory ? os::OomShield::Create() : os::OomShield();
  DaemonLink link(std::move(daemon), lifeline, spec, processes, shield);
  absl::Status ready = link.Open();
  std::optional<StepPlugins> plugins;
  if (!spec.plugins.empty()) {
    link.set_plugins(&plugins.emplace(spec, assignment, shield, link.host_root(),
                                      std::bind_front(&DaemonLink::Log, &link)));
  }
  if (ready.ok()) ready = BecomeJobOwner(*assignment.run.facts->owner, shield, plugins);
  StepResult result =
      ready.ok() ? Supervise(assignment, link) : RefuseLaunch(assignment, link, ready);
  if (plugins) {
    plugins->set_on_crash(nullptr);
    plugins->Exit();  // For a step that did not come to its ordinary end.
  }
  result.id = assignment.step;
  result.ended = absl::Now();
  result.timed_out =
      result.timed_out || (result.killed && link.end_cause() == EndCause::kTimeLimit);
  result.fenced = result.killed && link.end_cause() == EndCause::kNodeFailure;
  result.out_of_memory = counts_memory && link.OutOfMemoryKills() > 0;
  const bool all_ended = processes.End(absl::Seconds(1));
  AddReapedChildren(earlier.of_children, result.usage);
  result.usage.job_peak_rss_bytes = std::max(
      {result.usage.job_peak_rss_bytes, result.usage.peak_rss_bytes, link.job_peak_rss_bytes()});
  if (result.usage.peak_rss_node.empty()) result.usage.peak_rss_node = spec.node;
  const bool ended_cleanly = all_ended && !result.killed && result.failure.empty();
  if (spec.may_stay && ended_cleanly && !counts_memory && !link.spent() &&
      RestoreSupervisor(os::Cgroup(spec.cgroup), at_birth)) {
    return FinishAndStay(std::move(claim), result, link);
  }
  // On a full disk the daemon still hears it through the link.
  claim.Finish(result).IgnoreError();
  link.Report(result);
  // Without a cgroup, survivors can be found only for as long as they hang below this process.
  if (!all_ended && !processes.cgroup()) processes.End(absl::InfiniteDuration());
  LeaveWork();
}

[[noreturn]] void SuperviseSteps(LaunchSpec spec, io::Channel daemon, const os::Fd& lifeline) {
  os::BecomeSubreaper();
  const InheritedSettings at_birth = spec.may_stay ? ReadInheritedSettings() : InheritedSettings();
  EarlierSteps earlier;
  while (true) {
    std::optional<io::Channel> kept =
        SuperviseStep(spec, earlier, at_birth, std::move(daemon), lifeline);
    if (!kept) LeaveWork();
    daemon = *std::move(kept);
    earlier = CountEarlierSteps(os::Cgroup(spec.cgroup));
    absl::StatusOr<LaunchSpec> next = AwaitNextSpec(daemon);
    if (!next.ok()) LeaveWork();
    spec = *std::move(next);
  }
}

[[noreturn]] void SuperviseHook(const LaunchSpec& spec, const HookAssignment& hook,
                                std::optional<Claim> claim, io::Channel daemon) {
  absl::Status outcome;
  if (!spec.plugins.empty()) outcome = CallJobScriptPlugins(spec, hook, daemon);
  // An epilog cleans up whatever the plugins have come to.
  if (!hook.pattern.empty() && (outcome.ok() || spec.id.kind == WorkKind::kEpilog))
    outcome.Update(os::RunHook(hook.pattern, hook.environment, hook.time_limit));
  StepResult result;
  result.failure = std::string(outcome.message());
  result.ended = absl::Now();
  if (claim) claim->Finish(result).IgnoreError();
  daemon.Queue(result);
  daemon.TryFlush().IgnoreError();
  LeaveWork();
}

}  // namespace

void ReportNotBegun(io::Channel& daemon, const absl::Status& fault) {
  daemon.Queue(StepResult{.failure = std::string(fault.message())}, kNotBegunFrame);
  daemon.TryFlush().IgnoreError();
}

void CarryOutWork(os::Fd link, const os::Fd& lifeline) {
  setsid();
  io::Channel daemon(std::move(link), {.accept_descriptors = true});
  absl::StatusOr<LaunchSpec> spec = daemon.Receive<LaunchSpec>();
  if (!spec.ok()) GiveUpWork(daemon, spec.status());
  const auto* hook = std::get_if<HookAssignment>(&spec->assignment);
  if (hook != nullptr && hook->holds_plugins) {
    HoldDaemonPlugins(*spec, daemon);
    LeaveWork();
  }
  if (hook != nullptr && spec->claim_file.empty())
    SuperviseHook(*spec, *hook, std::nullopt, std::move(daemon));
  if (hook == nullptr && spec->id.kind != WorkKind::kExtern)
    SuperviseSteps(*std::move(spec), std::move(daemon), lifeline);
  Claim claim = ClaimOrLeave(*spec, daemon);
  if (hook != nullptr) SuperviseHook(*spec, *hook, std::move(claim), std::move(daemon));
  SuperviseExtern(*spec, std::move(claim), std::move(daemon), lifeline);
  LeaveWork();
}

}  // namespace hpcsched::step
