// What the node daemon makes of a configuration, at its start and at each change.
#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "hpcsched/config.h"
#include "node/options.h"
#include "node/roster.h"
#include "node/supervise/containment.h"
#include "node/supervise/spool.h"
#include "os/log/log.h"

namespace hpcsched::node {

// It is for the controller to refuse such files: daemons are upgraded in any order.
void LogLostRules(const Config& config, os::Log& log);
absl::Status OpenNodeLog(const Config& config, const Roster& roster, os::Log& log);

// `wanted` and `may_be_empty` are as for DrawUpRoster.
absl::StatusOr<Roster> RosterFor(const DaemonOptions& options, const std::string& wanted,
                                 const Config& config, bool may_be_empty);
Containment ContainmentFor(const DaemonOptions& options, const Config& config, const Spool& spool,
                           const Roster& roster, os::Log& log);

// For the jobs of a local cluster, in which these names resolve to this machine.
absl::Status ListNodeNames(const Config& config, const Roster& roster);

}  // namespace hpcsched::node
