// From a reconciler's StartWork to what a supervisor is handed.
#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "io/net/channel.h"
#include "node/hardware/hardware.h"
#include "node/reconcile/actions.h"
#include "node/supervise/daemon_context.h"
#include "protocol/supervisor.h"

namespace hpcsched::node {

// This or EngageSupervisor makes a step's cgroup, which the caller must see removed.
absl::StatusOr<LaunchSpec> PrepareLaunchSpec(const DaemonContext& context, const FittedNode& fitted,
                                             StartWork start);

// For a site's program that concerns no job, or one of which only the id is known.
std::vector<std::string> NodeHookEnvironment(const DaemonContext& context, absl::string_view node,
                                             absl::string_view hook);

// The link to a new or an idle supervisor, with `spec` queued on it. One that may stay is given its
// cgroup here.
absl::StatusOr<io::Channel> EngageSupervisor(const DaemonContext& context, LaunchSpec& spec);

}  // namespace hpcsched::node
