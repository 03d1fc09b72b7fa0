// The mains of a program that brings its own policy or plugin. Each takes main's arguments, uses
// the process's environment, standard streams and signals, and returns the exit status. They fork,
// so the process must have one thread. A library built without the daemons lacks them.
#pragma once

#include <functional>
#include <memory>
#include <string>

namespace hpcsched {

class SchedulingPolicy;
class SelectPlugin;

// Each is the default: --policy, SchedulerType=sched/NAME and SelectType=select/linear override it.
struct ProgramOptions {
  std::string policy_name = "custom";
  // Makes a new policy for each simulation or controller, perhaps on several threads at once.
  std::function<std::shared_ptr<SchedulingPolicy>()> make_policy;
  std::shared_ptr<const SelectPlugin> select;
};

// The subcommands of `hpcsched`, with a controller that is a copy of this process. The other
// daemons and the commands are taken from beside this program, from ../bin, or from PATH.
int ProgramMain(int argc, char** argv, const ProgramOptions& options);

// hpcsched-controller, for a site's own cluster.
int ControllerMain(int argc, char** argv, const ProgramOptions& options);

}  // namespace hpcsched
