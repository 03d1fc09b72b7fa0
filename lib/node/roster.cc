#include "node/roster.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "base/status_macros.h"
#include "config/dynamic_nodes.h"
#include "config/settings.h"
#include "hpcsched/hostlist.h"
#include "os/machine.h"

namespace hpcsched::node {
namespace {

absl::StatusOr<std::vector<Node>> WantedNodes(const Config& config, const std::string& wanted) {
  std::vector<Node> nodes;
  if (!wanted.empty()) {
    ASSIGN_OR_RETURN(const Bitstring chosen, config.ParseNodes(wanted));
    for (const size_t index : chosen) {
      // ResumeProgram starts the daemon of a cloud node.
      const Node& node = config.nodes()[index];
      if (wanted != "ALL" || !node.cloud || !SettingsOf(config).power.enabled())
        nodes.push_back(node);
    }
    return nodes;
  }
  const std::string host = os::ShortHostName();
  std::ranges::copy_if(config.nodes(), std::back_inserter(nodes),
                       [&](const Node& node) { return IsNodeOfHost(node, host); });

  return nodes;
}

}  // namespace

absl::StatusOr<Roster> DrawUpRoster(const Config& config, const std::string& wanted,
                                    const std::string& cpus, bool may_be_empty) {
  ASSIGN_OR_RETURN(std::vector<Node> nodes, WantedNodes(config, wanted));
  if (nodes.empty() && wanted.empty() && !may_be_empty) {
    return absl::NotFoundError(absl::StrCat(config.path(), " has no node named ",
                                            os::ShortHostName(),
                                            "; name this machine's nodes with --nodes"));
  }
  Roster roster;
  if (nodes.size() == 1 && !SettingsOf(config).nodes.config_overrides) {
    ASSIGN_OR_RETURN(Hardware hardware, DiscoverHardware(cpus));
    hardware.tmp_disk = FileSystemSize(SettingsOf(config).launch.tmp_fs);
    roster.nodes.push_back(FitNode(std::move(nodes[0]), hardware));
    roster.tenancy = Tenancy::kWholeMachine;
    return roster;
  }
  for (Node& node : nodes) roster.nodes.push_back({.node = std::move(node)});
  return roster;
}

std::optional<std::string> NodesThatExist(const Config& config, const std::string& wanted) {
  if (wanted.empty() || config.ParseNodes(wanted).ok()) return wanted;
  std::vector<std::string> names = ExpandHostlist(wanted).value_or(std::vector<std::string>());
  std::erase_if(names, [&](const std::string& name) { return !config.FindNode(name); });
  return names.empty() ? std::nullopt : std::optional(CompressHostlist(names));
}

std::string PathFor(const Roster& roster, const std::string& pattern) {
  const std::string host = os::ShortHostName();
  const std::string& node = roster.nodes.size() == 1 ? roster.nodes[0].node.name : host;
  return absl::StrReplaceAll(pattern, {{"%n", node}, {"%h", host}});
}

}  // namespace hpcsched::node
