// The life of a supervisor process around its work: claim, privileges, clean-up and result.
#pragma once

#include <absl/status/status.h>

#include "io/net/channel.h"
#include "os/fd.h"

namespace hpcsched::step {

// Reads a LaunchSpec from `link`, carries it out unless another has, and ends the process. If the
// spec lets it stay, further steps may come first. `lifeline` may be empty.
[[noreturn]] void CarryOutWork(os::Fd link, const os::Fd& lifeline);

// Tells the daemon that a fault of the node kept the work item from beginning.
void ReportNotBegun(io::Channel& daemon, const absl::Status& fault);

}  // namespace hpcsched::step
