// Which nodes a daemon hosts, and what each of them is on this machine.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "hpcsched/config.h"
#include "node/hardware/hardware.h"
#include "node/supervise/containment.h"

namespace hpcsched::node {

struct Roster {
  std::vector<FittedNode> nodes;
  // Nodes share the machine if there are several, or if SlurmdParameters=config_overrides.
  Tenancy tenancy = Tenancy::kSharedMachine;
};

// `wanted` is as DaemonOptions::nodes. The hardware is looked at only for a node that has it all;
// `cpus` is as for DiscoverHardware.
// With `may_be_empty`, a machine that no node is named after is a login host.
absl::StatusOr<Roster> DrawUpRoster(const Config& config, const std::string& wanted,
                                    const std::string& cpus, bool may_be_empty);

// `wanted` without the dynamic nodes that have been deleted. Unset if that leaves none.
std::optional<std::string> NodesThatExist(const Config& config, const std::string& wanted);

// A path of slurm.conf, with %n and %h replaced. For several nodes, %n is the machine's name too.
std::string PathFor(const Roster& roster, const std::string& pattern);

}  // namespace hpcsched::node
