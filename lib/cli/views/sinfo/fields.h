// sinfo's -o letters and -O names.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cli/format/field.h"
#include "protocol/queries.h"

namespace hpcsched::cli::views {

// Nodes that share a line. There are none on the line of a partition whose nodes were all left out.
struct NodeGroup {
  const PartitionRow* partition = nullptr;  // Of the first node.
  int64_t partition_order = 0;              // In slurm.conf.
  std::vector<const NodeRow*> nodes;
};

// Nodes share a line only if they agree in each of these that is printed...
std::span<const Field<NodeGroup>> SplittingFields();
// ...and with --exact, in these too. Otherwise they show the least value, or the range.
std::span<const Field<NodeGroup>> RangeFields();
// These add up.
std::span<const Field<NodeGroup>> SummingFields();

}  // namespace hpcsched::cli::views
