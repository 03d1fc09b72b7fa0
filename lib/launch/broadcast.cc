#include "launch/broadcast.h"

#include <memory>
#include <utility>
#include <vector>

#include "base/status_macros.h"
#include "launch/launcher.h"
#include "launch/running_step.h"

namespace hpcsched::launch {

absl::StatusOr<LaunchResult> BroadcastFile(FileToSend file,
                                           std::span<const BroadcastTarget> targets,
                                           LaunchOptions options) {
  std::vector<StepComponent> components;
  for (const BroadcastTarget& target : targets) {
    StepComponent& component = components.emplace_back();
    component.request = {.name = "sbcast",
                         .sharing = StepSharing::kOverlap,
                         .no_gres = true,
                         .het_group = target.het_group};
    Resources& resources = component.request.resources;
    resources.required_nodes = target.node_list;
    resources.min_nodes = resources.tasks = target.nodes;
    resources.tasks_per_node = resources.cpus_per_task = 1;
    resources.distribution.nodes = NodeDistribution::kBlock;
    component.environment.emplace();
    component.input = component.output = "none";
  }
  options.mpi = MpiSupport::kNone;
  options.prolog = options.epilog = "none";
  options.kill_on_bad_exit = false;
  options.wait_after_first_exit = absl::ZeroDuration();
  ASSIGN_OR_RETURN(
      std::unique_ptr<Launcher> launcher,
      Launcher::Start(std::move(components), std::move(options), {.file = std::move(file)}));
  return RunningStepAccess::Make(std::move(launcher)).Wait();
}

}  // namespace hpcsched::launch
