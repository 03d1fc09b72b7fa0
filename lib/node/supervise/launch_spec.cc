#include "node/supervise/launch_spec.h"

#include <utility>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "config/settings.h"
#include "model/devices.h"
#include "model/hook_environment.h"
#include "node/hardware/topology_address.h"
#include "node/supervise/daemon_plugins.h"
#include "node/supervise/private_folders.h"
#include "os/users.h"
#include "step/gpu_binding.h"

namespace hpcsched::node {
namespace {

HookAssignment AssignHook(const DaemonContext& context, const Node& node, const StartWork& start) {
  const HookSettings& hooks = SettingsOf(*context.config).hooks;
  const bool prolog = start.work.kind == WorkKind::kProlog;
  HookAssignment hook{.pattern = prolog ? hooks.prolog : hooks.epilog,
                      .environment = NodeHookEnvironment(
                          context, node.name, prolog ? "prolog_slurmd" : "epilog_slurmd"),
                      .time_limit = hooks.timeout};
  if (start.setup) {
    AddJobVariables(*start.setup->facts, start.outcome, hook.environment);
    if (!prolog) AddDerivedExitVariable(start.worst_step_exit, hook.environment);
    // A hook lies in no job's cgroup, and sees every GPU.
    Environment environment(std::move(hook.environment));
    step::SetJobGpus(node, start.setup->share.gres, /*others_hidden=*/false, environment);
    hook.environment = std::move(environment).entries();
  } else {
    for (const char* name : {"SLURM_JOB_ID=", "SLURM_JOBID="})
      hook.environment.push_back(absl::StrCat(name, start.work.run.job.value()));
  }
  return hook;
}

absl::StatusOr<std::optional<os::Cgroup>> ContainStep(const DaemonContext& context,
                                                      const FittedNode& fitted,
                                                      const StartWork& start) {
  const HostedWork work{fitted.node.name, start.work};
  if (!context.containment.limits_anything())
    return context.containment.MakeStepGroup(work, {}, {});
  const Settings& settings = SettingsOf(*context.config);
  return context.containment.MakeStepGroup(
      work, LimitsFor(fitted, settings, start.setup->share),
      start.work.step.is_batch() ? Limits{} : LimitsFor(fitted, settings, start.share));
}

// A supervisor cannot undo a change of user or namespace, or a plugin's doings. And a job of the
// daemon's own user can do nothing to it that it could not do to the daemon.
bool MayStay(const DaemonContext& context, const StartWork& start, const LaunchSpec& spec) {
  return context.containment.only_tracks() && start.work.kind == WorkKind::kStep &&
         !start.joins_extern && spec.plugins.empty() &&
         start.setup->facts->owner->user == os::CurrentUser();
}

Assignment AssignStep(const DaemonContext& context, const FittedNode& fitted, StartWork start) {
  const Settings& settings = SettingsOf(*context.config);
  const bool batch = start.work.kind == WorkKind::kStep && start.work.step.is_batch();
  if (!batch) start.setup->batch.reset();
  Assignment step{.node = fitted.node,
                  .cpu_places = fitted.cpu_places,
                  .run = *std::move(start.setup),
                  .step = start.work.step,
                  .share = std::move(start.share)};
  if (batch) step.script_file = context.spool.ScriptFile({fitted.node.name, start.work});
  step.scratch_dir = context.spool.NewScratchDir();
  step.devices_constrained = context.containment.limits_devices() &&
                             settings.cgroup.constrain_devices && HasOnlyRealDevices(fitted.node);
  step.node_socket = context.node_socket;
  step.launch = settings.launch;
  step.task_prolog = settings.hooks.task_prolog;
  step.task_epilog = settings.hooks.task_epilog;
  step.append_files = settings.jobs.append_files;
  step.topology = TopologyAddressOf(*context.config, fitted.node.name);
  return step;
}

}  // namespace

std::vector<std::string> NodeHookEnvironment(const DaemonContext& context, absl::string_view node,
                                             absl::string_view hook) {
  std::vector<std::string> environment = HookEnvironment(hook, context.config->path());
  environment.push_back(absl::StrCat("SLURMD_NODENAME=", node));
  return environment;
}

absl::StatusOr<LaunchSpec> PrepareLaunchSpec(const DaemonContext& context, const FittedNode& fitted,
                                             StartWork start) {
  LaunchSpec spec{.node = fitted.node.name,
                  .id = start.work,
                  .claim_file = context.spool.ClaimFile({fitted.node.name, start.work}),
                  .boot_id = context.boot_id,
                  .node_socket = context.node_socket,
                  .signals_before = start.signals_before,
                  .deadlines = start.deadlines};
  AddPlugins(SettingsOf(*context.config), spec);
  if (start.work.kind == WorkKind::kProlog || start.work.kind == WorkKind::kEpilog) {
    spec.assignment = AssignHook(context, fitted.node, start);
    return spec;
  }
  if (UsesAnyDevice(start.share.gres, fitted.missing)) {
    return absl::FailedPreconditionError("one of its devices is missing from the machine");
  }
  spec.may_stay = MayStay(context, start, spec);
  if (!spec.may_stay) {
    ASSIGN_OR_RETURN(const std::optional<os::Cgroup> cgroup, ContainStep(context, fitted, start));
    if (cgroup) spec.cgroup = cgroup->path();
  }
  if (start.joins_extern)
    spec.extern_claim_file = context.spool.ClaimFile({spec.node, {spec.id.run, WorkKind::kExtern}});
  if (start.private_folders)
    spec.private_folders = PrivateFoldersOf(context, spec.node, spec.id.run);
  if (spec.private_folders) {
    spec.private_folders->environment = NodeHookEnvironment(context, spec.node, "job_container");
    AddJobVariables(*start.setup->facts, std::nullopt, spec.private_folders->environment);
  }
  spec.assignment = AssignStep(context, fitted, std::move(start));
  return spec;
}

absl::StatusOr<io::Channel> EngageSupervisor(const DaemonContext& context, LaunchSpec& spec) {
  if (!spec.may_stay) return context.spawner.Fork(spec);
  if (std::optional<IdleSupervisor> idle = context.idle_supervisors.Take()) {
    spec.cgroup = idle->cgroup.path();
    idle->link.Queue(spec, kNextSpecFrame);
    return std::move(idle->link);
  }
  ASSIGN_OR_RETURN(const os::Cgroup cgroup, context.containment.MakeSupervisorGroup());
  spec.cgroup = cgroup.path();
  return context.spawner.Fork(spec);
}

}  // namespace hpcsched::node
