// topology.conf for topology/block.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "config/key_table.h"
#include "config/lines.h"
#include "config/report.h"
#include "hpcsched/cluster.h"

namespace hpcsched {

struct NodeTable;

namespace config {

struct BlockLine {
  std::string name;
  std::string nodes;
  std::vector<int> sizes;
};

KeyTable BlockKeys(BlockLine& line);

// It keeps the names as they are listed, so a node that is added later is in its block at once.
struct BlockTopology {
  // Sets the nodes of `blocks`, and `block_of`.
  void Bind(const NodeTable& table);

  std::vector<Block> blocks;
  std::vector<int> sizes;
  std::shared_ptr<const std::vector<std::vector<std::string>>> listed;  // For each block.
  std::vector<std::optional<size_t>> block_of;                          // By NodeIndex.
};

// The result is not bound yet.
absl::StatusOr<BlockTopology> ReadBlocks(const std::vector<Line>& lines, const NodeTable& table,
                                         Report& report);

}  // namespace config
}  // namespace hpcsched
