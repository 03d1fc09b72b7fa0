// The configuration that a live cluster uses, which its slurm.conf may no longer say, and changed
// copies of it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "hpcsched/config.h"
#include "protocol/queries.h"

namespace hpcsched::cli {

struct ConfigChanges {
  // Of slurm.conf. One for a partition that exists changes only the keys that it has.
  std::vector<std::string> lines;
  // They join the partitions and the switch of their model, by default the default partition's
  // last.
  std::optional<int> added_nodes;
  std::string model_node;

  bool empty() const { return lines.empty() && !added_nodes; }
};

absl::StatusOr<ConfigPtr> ConfigOf(const ClusterView& cluster, const ConfigChanges& changes = {});

}  // namespace hpcsched::cli
