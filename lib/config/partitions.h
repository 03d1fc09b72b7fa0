// Partitions, from PartitionName lines and from scontrol.
#pragma once

#include <span>
#include <vector>

#include <absl/status/status.h>

#include "config/key_table.h"
#include "config/lines.h"
#include "config/parts.h"
#include "config/report.h"

namespace hpcsched::config {

KeyTable PartitionKeys(Partition& partition, const NodeTable& nodes);

// Applies `entries` to the partition of that name, which is made first if there is none.
absl::Status SetPartition(absl::string_view name, std::span<const KeyValue> entries,
                          ConfigParts& parts, Report& report);

// After nodes have come or gone.
absl::Status FindPartitionNodesAgain(const NodeTable& table, Partition& partition);

absl::Status ReadPartitions(const std::vector<const Line*>& lines, ConfigParts& parts,
                            Report& report);

}  // namespace hpcsched::config
