#include "protocol/fencing.h"

#include <cstdint>
#include <string>
#include <utility>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/string_view.h>

#include "config/dynamic_nodes.h"
#include "config/parts.h"
#include "config/settings.h"
#include "hpcsched/hostlist.h"

namespace hpcsched {

namespace {

// None has an address among `addresses`, and no two have the same.
std::vector<NodeIndex> SpreadFrom(const Config& config, NodeIndex node,
                                  absl::flat_hash_set<absl::string_view> addresses,
                                  const std::vector<std::string>* unfit = nullptr) {
  constexpr size_t kMostWitnesses = 7;
  // Dynamic nodes are left out, so that a daemon which has heard of none comes to the same answer.
  const std::vector<Node>& written = ConfigAccess::PartsOf(config).written_nodes->nodes;
  const size_t count = written.size();
  const auto place = static_cast<size_t>(
      std::ranges::lower_bound(written, config.node(node).name, HostnameLess, &Node::name) -
      written.begin());
  const auto index_of = [&](size_t position) {
    return count == config.node_count() ? NodeIndex(static_cast<uint32_t>(position))
                                        : config.FindNode(written[position].name).value();
  };
  addresses.insert(config.node(node).address);
  std::vector<NodeIndex> witnesses;
  // Each search begins an even way further round, so that one rack holds few of them.
  for (size_t part = 1; part <= kMostWitnesses && witnesses.size() + 1 == part; ++part) {
    const size_t first = place + (part * count / (kMostWitnesses + 1));
    for (size_t offset = 0; offset < count; ++offset) {
      const NodeIndex index = index_of((first + offset) % count);
      const Node& other = config.node(index);
      if (other.cloud || (unfit != nullptr && std::ranges::binary_search(*unfit, other.name)))
        continue;
      if (other.start_state != NodeStartState::kUp || IsDynamic(other) ||
          !addresses.insert(other.address).second) {
        continue;
      }
      witnesses.push_back(index);
      break;
    }
  }
  return witnesses;
}

}  // namespace

std::vector<NodeIndex> WitnessesOf(const Config& config, NodeIndex node) {
  // A node that dies with its controller cannot testify to the outage.
  absl::flat_hash_set<absl::string_view> controllers;
  for (const ControllerHost& host : SettingsOf(config).daemons.controllers) {
    controllers.insert(host.name);
    controllers.insert(host.address);
  }
  // Nor can one that is powered down.
  if (const auto& sleepers = SettingsOf(config).power.sleepers) {
    std::vector<NodeIndex> steady = SpreadFrom(config, node, controllers, sleepers.get());
    if (!steady.empty()) return steady;
  }
  std::vector<NodeIndex> witnesses = SpreadFrom(config, node, std::move(controllers));
  return witnesses.empty() ? SpreadFrom(config, node, {}) : witnesses;
}

size_t WitnessesToCount(const Config& config, NodeIndex node, size_t witnesses) {
  if (witnesses > 0) return witnesses;
  const Node& own = config.node(node);
  // State=DOWN marks a node that stays off, unless this one runs in spite of it too.
  const auto is_elsewhere = [&own](const Node& other) {
    return other.address != own.address &&
           (other.start_state != NodeStartState::kDown || own.start_state == NodeStartState::kDown);
  };
  const bool has_company = IsDynamic(own) || SettingsOf(config).nodes.max_count ||
                           std::ranges::any_of(config.nodes(), is_elsewhere);
  return has_company ? 1 : 0;
}

}  // namespace hpcsched
