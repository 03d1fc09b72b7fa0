#include "launch/srun_programs.h"

#include <sys/wait.h>

#include <utility>

#include <absl/strings/str_cat.h>

#include "model/environment.h"
#include "os/spawn.h"

namespace hpcsched::launch {

absl::Status RunSrunProgram(SrunProgram kind, const std::string& program, const StepPlan& plan,
                            LaunchClock& clock) {
  if (program.empty() || program == "none") return absl::OkStatus();
  const bool is_prolog = kind == SrunProgram::kProlog;
  const absl::string_view name = is_prolog ? "prolog" : "epilog";
  const ComponentPlan& first = plan.components.front();
  Environment environment(first.environment);
  environment.Set("SLURM_SCRIPT_CONTEXT", absl::StrCat(name, "_srun"));
  absl::StatusOr<int> status = os::Spawn({.program = program,
                                          .arguments = first.command,
                                          .environment = std::move(environment).entries()});
  if (status.ok()) status = os::WaitFor(*status);
  if (!status.ok()) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot run the ", name, ": ", status.status().message()));
  }
  clock.EndStage(absl::StrCat("running srun's ", name));
  if (*status == 0) return absl::OkStatus();
  const int code = WIFEXITED(*status) ? WEXITSTATUS(*status) : *status;
  return absl::AbortedError(
      absl::StrCat(is_prolog ? absl::StrCat("srun prolog failed rc = ", code, ". Aborting step.")
                             : absl::StrCat("srun epilog failed status=", code),
                   "\n", program, " ended with ", os::DescribeWaitStatus(*status)));
}

absl::Status CallBeforeTasks(absl::FunctionRef<absl::Status(GrantedStep&)> hook, StepPlan& plan) {
  GrantedStep step{.job = plan.job,
                   .number = plan.step,
                   .nodes = plan.nodes,
                   .tasks = plan.tasks,
                   .command = plan.components.front().command};
  for (const ComponentPlan& component : plan.components)
    step.environments.push_back(component.environment);
  RETURN_IF_ERROR(hook(step));
  for (size_t i = 0; i < std::min(plan.components.size(), step.environments.size()); ++i)
    plan.components[i].environment = std::move(step.environments[i]);
  return absl::OkStatus();
}

}  // namespace hpcsched::launch
