// srun's own prolog and epilog, which run on the caller's host.
#pragma once

#include <string>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "hpcsched/launch.h"
#include "launch/launch_clock.h"
#include "protocol/launch.h"

namespace hpcsched::launch {

enum class SrunProgram { kProlog, kEpilog };

// With the command and the variables of the step's first component. An empty `program`, or "none",
// is no program.
absl::Status RunSrunProgram(SrunProgram kind, const std::string& program, const StepPlan& plan,
                            LaunchClock& clock);

// Lets a program, or a plugin, change the tasks' variables.
absl::Status CallBeforeTasks(absl::FunctionRef<absl::Status(GrantedStep&)> hook, StepPlan& plan);

}  // namespace hpcsched::launch
