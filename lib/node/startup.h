// Starts the node daemon: finds its configuration and its nodes, and opens what it needs.
#pragma once

#include <absl/status/status.h>

#include "node/options.h"

namespace hpcsched::node {

// Runs until SIGTERM or SIGINT, which leave the jobs running, or SIGQUIT, which kills them. An
// error means that it never became ready.
absl::Status RunDaemon(const DaemonOptions& options);

}  // namespace hpcsched::node
