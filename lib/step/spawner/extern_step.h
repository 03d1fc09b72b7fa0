// The supervisor that holds a run's private folders and login sessions on one node.
#pragma once

#include "io/net/channel.h"
#include "os/fd.h"
#include "protocol/supervisor.h"
#include "step/spawner/claim.h"

namespace hpcsched::step {

// It stays root. A TerminateOrder is for the sessions, and a KillOrder says that the steps have
// ended too. The result has a failure only if it never became ready.
void SuperviseExtern(const LaunchSpec& spec, Claim claim, io::Channel daemon,
                     const os::Fd& lifeline);

}  // namespace hpcsched::step
