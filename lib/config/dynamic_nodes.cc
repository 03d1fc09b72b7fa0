#include "config/dynamic_nodes.h"

#include <algorithm>
#include <iterator>
#include <memory>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "base/printable.h"
#include "base/status_macros.h"
#include "config/gres.h"
#include "config/nodes.h"
#include "config/partitions.h"
#include "config/topology.h"
#include "hpcsched/hostlist.h"

namespace hpcsched {
namespace {

constexpr size_t kMaxDynamicNameBytes = 255;

std::vector<const config::Line*> PointersTo(const std::vector<config::Line>& lines) {
  std::vector<const config::Line*> pointers;
  pointers.reserve(lines.size());
  for (const config::Line& line : lines) pointers.push_back(&line);
  return pointers;
}

absl::Status CheckDynamicName(const NodeTable& table, const std::string& name) {
  if (name.size() <= kMaxDynamicNameBytes && std::ranges::all_of(name, absl::ascii_isgraph) &&
      !absl::EqualsIgnoreCase(name, "ALL") && !table.node_sets.contains(name)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat("a node cannot be called ", Printable(name)));
}

// The file's nodes stay in the sets that they began in, whatever becomes of their features.
void KeepWrittenMembers(const NodeTable& written, NodeTable& table) {
  for (auto& [name, members] : table.node_sets) {
    const Bitstring& at_first = written.node_sets.at(name);
    size_t next = 0;
    for (size_t index = 0; index < table.nodes.size(); ++index) {
      if (!IsOutsideTheFile(table.nodes[index])) members.Assign(index, at_first.Test(next++));
    }
  }
}

// What its line gave it.
std::vector<Gres> GresWithoutFiles(const Node& node) {
  const std::string line = absl::StrJoin(node.gres, ",", [](std::string* text, const Gres& gres) {
    absl::StrAppend(text, gres.name, gres.type.empty() ? "" : ":", gres.type,
                    gres.consumable ? ":" : ":no_consume:", gres.count);
  });
  return config::ParseNodeGres(line).value_or(node.gres);
}

void TakePlaceOf(Node& present, Node dynamic) {
  if (IsOutsideTheFile(present)) {
    if (IsOutsideTheFile(dynamic)) present = std::move(dynamic);
  } else if (dynamic.origin == NodeOrigin::kFutureTaken &&
             (IsDynamic(present) || present.start_state == NodeStartState::kFuture)) {
    present.origin = dynamic.origin;
    present.start_state = NodeStartState::kUp;
    present.hostname = std::move(dynamic.hostname);
    present.address = std::move(dynamic.address);
  }
}

}  // namespace

bool IsNodeOfHost(const Node& node, absl::string_view host) {
  return node.name == host ||
         absl::string_view(node.hostname).substr(0, node.hostname.find('.')) == host;
}

absl::StatusOr<DefinedNodes> DefineNodes(const Config& config, absl::string_view hostlist,
                                         std::span<const KeyValue> values, NodeOrigin origin) {
  if (absl::EqualsIgnoreCase(hostlist, "DEFAULT"))
    return absl::InvalidArgumentError("a node cannot be called DEFAULT");
  const ConfigParts& parts = ConfigAccess::PartsOf(config);
  config::Line line{.entries = {{"NodeName", std::string(hostlist)}}};
  line.entries.insert(line.entries.end(), values.begin(), values.end());
  std::vector<const config::Line*> lines = PointersTo(parts.sources->defaults);
  lines.push_back(&line);
  config::Report report;
  DefinedNodes defined;
  ASSIGN_OR_RETURN(defined.nodes,
                   config::ReadNodes(lines, {}, parts.written.settings.daemons.node_port, report));
  for (ConfigNote& note : report.TakeNotes()) {
    if (!note.file.empty()) continue;
    if (note.kind != ConfigNote::Kind::kWarning || note.refused)
      return absl::InvalidArgumentError(note.message);
    defined.warnings.push_back(std::move(note.message));
  }
  for (Node& node : defined.nodes) {
    RETURN_IF_ERROR(CheckDynamicName(*parts.node_table, node.name));
    RETURN_IF_ERROR(config::CheckTopologyUnit(parts, node));
    node.origin = origin;
  }
  RETURN_IF_ERROR(config::GiveDevices(parts, defined.nodes));
  return defined;
}

absl::StatusOr<ConfigPtr> WithDynamicNodes(ConfigPtr old, std::vector<Node> dynamic) {
  if (dynamic.empty()) return old;
  std::vector<Node> nodes;
  nodes.reserve(old->node_count() + dynamic.size());
  nodes.assign(old->nodes().begin(), old->nodes().end());
  for (Node& node : dynamic) {
    if (const std::optional<NodeIndex> index = old->FindNode(node.name)) {
      TakePlaceOf(nodes[index->value()], std::move(node));
    } else if (IsOutsideTheFile(node)) {
      nodes.push_back(std::move(node));
    }
  }
  const auto added = nodes.begin() + static_cast<ptrdiff_t>(old->node_count());
  std::ranges::sort(added, nodes.end(), HostnameLess, &Node::name);
  std::ranges::inplace_merge(nodes, added, HostnameLess, &Node::name);
  return config::WithOtherNodes(*old, std::move(nodes));
}

std::vector<std::string> RenewDevices(const Config& config, std::vector<Node>& dynamic) {
  if (dynamic.empty()) return {};
  std::ranges::sort(dynamic, HostnameLess, &Node::name);
  std::vector<Node> tried = dynamic;
  for (Node& node : tried) {
    node.gres = GresWithoutFiles(node);
    node.detect_gpus = false;
    node.start_state = NodeStartState::kUp;
  }
  config::Report report;
  const absl::Status applied =
      config::ApplyGresConf(ConfigAccess::PartsOf(config).sources->gres, tried, report);
  if (!applied.ok()) return {absl::StrCat("dynamic nodes keep their devices: ", applied.message())};
  std::vector<std::string> faults;
  for (size_t index = 0; index < dynamic.size(); ++index) {
    Node& node = dynamic[index];
    if (!IsOutsideTheFile(node)) continue;
    if (tried[index].start_state == NodeStartState::kUp) {
      node.gres = std::move(tried[index].gres);
      node.detect_gpus = tried[index].detect_gpus;
    } else {
      faults.push_back(
          absl::StrCat("node ", node.name, " keeps its devices: ", tried[index].start_reason));
    }
  }
  return faults;
}

absl::StatusOr<ConfigPtr> WithoutDynamicNodes(const Config& old, const Bitstring& nodes) {
  const NodeTable& written = *ConfigAccess::PartsOf(old).written_nodes;
  std::vector<Node> left;
  for (size_t index = 0; index < old.node_count(); ++index) {
    const Node& node = old.nodes()[index];
    if (nodes.Test(index) && IsOutsideTheFile(node)) continue;
    Node& kept = left.emplace_back(node);
    if (!nodes.Test(index) || !IsDynamic(node)) continue;
    const Node& at_first = written.nodes[written.by_name.at(node.name).value()];
    kept.origin = at_first.origin;
    kept.start_state = at_first.start_state;
    kept.hostname = at_first.hostname;
    kept.address = at_first.address;
  }
  return config::WithOtherNodes(old, std::move(left));
}

namespace config {

absl::StatusOr<ConfigPtr> WithOtherNodes(const Config& old, std::vector<Node> nodes) {
  ConfigParts parts = ConfigAccess::PartsOf(old);
  const auto table = std::make_shared<NodeTable>(std::move(nodes));
  table->may_grow = true;
  // What there was to say of these lines was said when the files were read.
  Report report;
  RETURN_IF_ERROR(ReadNodeSets(PointersTo(parts.sources->node_sets), *table, report));
  KeepWrittenMembers(*parts.written_nodes, *table);
  parts.SetNodes(table);
  RETURN_IF_ERROR(FindPartitionNodesAgain(*table, parts.partition_template));
  for (Partition& partition : parts.partitions)
    RETURN_IF_ERROR(FindPartitionNodesAgain(*table, partition));
  ASSIGN_OR_RETURN(parts.switches, ReadSwitches(parts.sources->switches, *table, report));
  return ConfigAccess::Make(std::move(parts));
}

absl::Status GiveDevices(const ConfigParts& parts, std::span<Node> nodes) {
  std::vector<Node> tried(nodes.begin(), nodes.end());
  for (Node& node : tried) node.start_state = NodeStartState::kUp;
  Report report;
  RETURN_IF_ERROR(ApplyGresConf(parts.sources->gres, tried, report));
  for (size_t index = 0; index < nodes.size(); ++index) {
    Node& node = tried[index];
    if (std::exchange(node.start_state, nodes[index].start_state) != NodeStartState::kUp)
      return absl::InvalidArgumentError(absl::StrCat(node.name, ": ", node.start_reason));
    nodes[index] = std::move(node);
  }
  return absl::OkStatus();
}

absl::Status CheckTopologyUnit(const ConfigParts& parts, const Node& node) {
  const std::string& unit = node.topology_unit;
  const auto is_the_leaf = [&](const Switch& one) { return one.level == 0 && one.name == unit; };
  if (unit.empty() || std::ranges::any_of(parts.switches, is_the_leaf) ||
      std::ranges::count(parts.blocks.blocks, unit, &Block::name) > 0) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat("Topology: no block or leaf switch in use is called ", unit));
}

}  // namespace config
}  // namespace hpcsched
