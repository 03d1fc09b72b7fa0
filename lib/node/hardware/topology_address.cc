#include "node/hardware/topology_address.h"

#include <optional>
#include <string>
#include <vector>

#include <absl/strings/str_cat.h>

#include "hpcsched/hostlist.h"

namespace hpcsched::node {

TopologyAddress TopologyAddressOf(const Config& config, absl::string_view node) {
  const std::optional<NodeIndex> index = config.FindNode(node);
  if (const std::optional<size_t> block = index ? config.BlockOf(*index) : std::nullopt) {
    return {.address = absl::StrCat(config.blocks()[*block].name, ".", node),
            .pattern = "block.node"};
  }
  std::vector<std::vector<absl::string_view>> levels;
  for (const Switch& above : config.switches()) {
    const auto level = static_cast<size_t>(above.level);
    if (level >= levels.size()) levels.resize(level + 1);
    if (index && above.nodes.Test(index->value())) levels[level].emplace_back(above.name);
  }
  // A level with no switch above this node stays empty, so that all nodes have the same pattern.
  TopologyAddress found{.address = std::string(node), .pattern = "node"};
  for (const std::vector<absl::string_view>& names : levels) {
    found.address = absl::StrCat(CompressHostlist(names), ".", found.address);
    found.pattern.insert(0, "switch.");
  }
  return found;
}

}  // namespace hpcsched::node
