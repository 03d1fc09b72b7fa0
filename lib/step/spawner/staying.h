// What a supervisor does between two steps, if its launch spec lets it stay.
#pragma once

#include <cstdint>
#include <vector>

#include <absl/status/statusor.h>

#include "hpcsched/records.h"
#include "io/net/channel.h"
#include "os/cgroup.h"
#include "protocol/supervisor.h"

namespace hpcsched::step {

// The kernel's counters cannot be reset, so each step is charged what they have gained.
struct EarlierSteps {
  os::CpuTimes of_cgroup;
  Usage of_children;
};
EarlierSteps CountEarlierSteps(const os::Cgroup& cgroup);

// CPU times and the largest resident memory of all the children that were ever reaped.
Usage UsageOfReapedChildren();

// What tasks inherit and can change in their parent, as renice, chrt, ionice, taskset and prlimit
// do. It is only for comparing.
using InheritedSettings = std::vector<uint64_t>;
InheritedSettings ReadInheritedSettings();

// Makes this process and its cgroup as good as new. False if a step has changed them for good.
bool RestoreSupervisor(const os::Cgroup& cgroup, const InheritedSettings& at_birth);

// Fails once the daemon has closed the link.
absl::StatusOr<LaunchSpec> AwaitNextSpec(io::Channel& daemon);

}  // namespace hpcsched::step
