// The node daemon: any number of named nodes in one process and one thread.
#pragma once

#include <absl/status/status.h>

#include "hpcsched/config.h"
#include "node/membership.h"
#include "node/net/network.h"
#include "node/options.h"
#include "node/roster.h"
#include "node/supervise/daemon_context.h"
#include "os/fd.h"

namespace hpcsched::node {

struct DaemonStart {
  Network* network = nullptr;  // Null in a cluster of one host.
  Membership& membership;
  os::Fd listener;
  os::Fd signals;
  ConfigPtr written;  // The configuration without its dynamic nodes.
  Roster roster;
};

// Runs the loop of `context` until the daemon is to end.
absl::Status HostNodes(const DaemonOptions& options, DaemonContext& context, DaemonStart start);

}  // namespace hpcsched::node
