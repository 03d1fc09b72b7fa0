#include "config/change.h"

#include <algorithm>
#include <memory>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "base/keywords.h"
#include "base/status_macros.h"
#include "config/dynamic_nodes.h"
#include "config/gres.h"
#include "config/nodes.h"
#include "config/partitions.h"
#include "config/parts.h"
#include "hpcsched/hostlist.h"

namespace hpcsched {
namespace {

// What a file may get away with is refused here, where the caller can put it right at once.
absl::Status RefuseNotes(config::Report& report) {
  const std::vector<ConfigNote> notes = report.TakeNotes();
  return notes.empty() ? absl::OkStatus() : absl::InvalidArgumentError(notes.front().message);
}

absl::StatusOr<ConfigPtr> WithPartitionSet(ConfigParts parts, absl::string_view name,
                                           std::span<const KeyValue> values, UnknownNodes unknown) {
  std::vector<KeyValue> entries;
  for (const KeyValue& value : values) {
    if (absl::EqualsIgnoreCase(value.key, "Nodes+") ||
        absl::EqualsIgnoreCase(value.key, "Nodes-")) {
      entries.push_back({"Nodes", value.key.back() + value.value});
    } else {
      entries.push_back(value);
    }
  }
  Partition scratch{.nodes = Bitstring(parts.node_table->nodes.size())};
  const config::KeyTable keys = config::PartitionKeys(scratch, *parts.node_table);
  config::Report report;
  for (const KeyValue& entry : entries) {
    if (!IsNamed(entry.key, "Nodes")) continue;
    absl::Status known = config::ApplyEntry(keys, entry, report);
    if (unknown == UnknownNodes::kRefused) known.Update(RefuseNotes(report));
    if (!known.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat("Invalid node name specified\n", known.message()));
    }
  }
  RETURN_IF_ERROR(config::SetPartition(name, entries, parts, report));
  if (unknown == UnknownNodes::kRefused) RETURN_IF_ERROR(RefuseNotes(report));
  return ConfigAccess::Make(std::move(parts));
}

ConfigPtr WithNodes(const Config& old, std::vector<Node> nodes) {
  ConfigParts parts = ConfigAccess::PartsOf(old);
  const auto table = std::make_shared<NodeTable>(std::move(nodes));
  table->node_sets = parts.node_table->node_sets;
  table->may_grow = parts.node_table->may_grow;
  parts.SetNodes(table);
  return ConfigAccess::Make(std::move(parts));
}

absl::Status NoSuchPartition(absl::string_view name) {
  return absl::NotFoundError(absl::StrCat("there is no partition ", name));
}

// GPUs always do, also where they are detected or emulated.
bool HasDeviceFiles(const Node& node, absl::string_view name) {
  return (name == "gpu" && node.CountGres(name) > 0) ||
         std::ranges::any_of(node.gres, [name](const Gres& gres) {
           return gres.name == name && !gres.devices.empty() && !gres.devices.front().file.empty();
         });
}

// Devices are there or not, whatever is claimed: they can be withdrawn, and given back.
absl::Status ChangeGres(absl::string_view text, const ConfigParts& parts, Node& node) {
  constexpr absl::string_view kLine = "Invalid generic resource (gres) specification\n";
  absl::StatusOr<std::vector<Gres>> wanted = config::ParseNodeGres(text);
  if (!wanted.ok())
    return absl::InvalidArgumentError(absl::StrCat(kLine, wanted.status().message()));
  if (IsOutsideTheFile(node)) {
    node.gres = *std::move(wanted);
    return config::GiveDevices(parts, {&node, 1});
  }
  const Node& written =
      parts.written_nodes->nodes[parts.written_nodes->by_name.at(node.name).value()];
  for (const Gres& gres : *wanted) {
    const auto same = [&gres](const Gres& known) {
      return known.name == gres.name && known.type == gres.type && known.count == gres.count;
    };
    if (gres.count == 0 || !HasDeviceFiles(written, gres.name) ||
        std::ranges::any_of(written.gres, same))
      continue;
    return absl::InvalidArgumentError(absl::StrCat(
        kLine, node.name, " has ", written.CountGres(gres.name), " devices of ", gres.name,
        ": keep their types and counts, set them to 0, or edit slurm.conf and gres.conf"));
  }
  config::KeepDevices(written.gres, *wanted);
  node.gres = *std::move(wanted);
  return absl::OkStatus();
}

absl::Status ActivateFeatures(absl::string_view text, Node& node) {
  node.inactive_features = node.features;
  for (const std::string& feature : config::SplitList(text)) {
    if (std::ranges::count(node.features, feature) == 0) {
      return absl::InvalidArgumentError(
          absl::StrCat("Active features not subset of available features\n", feature,
                       " is not available on ", node.name));
    }
    std::erase(node.inactive_features, feature);
  }
  return absl::OkStatus();
}

absl::Status RenameNodes(const KeyValue& value, std::string Node::* field,
                         std::span<const size_t> order, std::vector<Node>& nodes) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ExpandHostlist(value.value));
  if (names.size() != 1 && names.size() != order.size()) {
    return absl::InvalidArgumentError(absl::StrCat("Invalid node name specified\n", value.key,
                                                   " has ", names.size(), " names for ",
                                                   order.size(), " nodes"));
  }
  for (size_t i = 0; i < order.size(); ++i) nodes[order[i]].*field = names[i % names.size()];
  return absl::OkStatus();
}

absl::Status ChangeNodes(const KeyValue& value, std::span<const size_t> order,
                         const ConfigParts& parts, std::vector<Node>& nodes) {
  if (IsNamed(value.key, "NodeAddr")) return RenameNodes(value, &Node::address, order, nodes);
  if (IsNamed(value.key, "NodeHostname")) return RenameNodes(value, &Node::hostname, order, nodes);
  Node current;
  const config::KeyTable keys = config::ChangeableNodeKeys(current);
  config::Report report;
  for (const size_t index : order) {
    std::swap(current, nodes[index]);
    if (IsNamed(value.key, "Gres")) {
      RETURN_IF_ERROR(ChangeGres(value.value, parts, current));
    } else if (IsNamed(value.key, "ActiveFeatures")) {
      RETURN_IF_ERROR(ActivateFeatures(value.value, current));
    } else {
      RETURN_IF_ERROR(config::ApplyEntry(keys, value, report));
      RETURN_IF_ERROR(RefuseNotes(report));
    }
    std::swap(current, nodes[index]);
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<size_t> NodesInOrder(const Config& config, const Bitstring& nodes,
                                 absl::string_view hostlist) {
  std::vector<size_t> order;
  Bitstring left = nodes;
  for (const std::string& name : ExpandHostlist(hostlist).value_or(std::vector<std::string>())) {
    const std::optional<NodeIndex> index = config.FindNode(name);
    if (!index || !left.Test(index->value())) continue;
    left.Clear(index->value());
    order.push_back(index->value());
  }
  for (const size_t index : left) {
    if (index < config.node_count()) order.push_back(index);
  }
  return order;
}

absl::StatusOr<ConfigPtr> WithNewPartition(const Config& old, absl::string_view name,
                                           std::span<const KeyValue> values, UnknownNodes unknown) {
  if (old.FindPartition(name) != nullptr) {
    return absl::AlreadyExistsError(absl::StrCat("partition ", name, " exists already"));
  }
  if (absl::EqualsIgnoreCase(name, "DEFAULT")) {
    return absl::InvalidArgumentError("a partition cannot be called DEFAULT");
  }
  return WithPartitionSet(ConfigAccess::PartsOf(old), name, values, unknown);
}

absl::StatusOr<ConfigPtr> WithChangedPartition(const Config& old, absl::string_view name,
                                               std::span<const KeyValue> values,
                                               UnknownNodes unknown) {
  if (old.FindPartition(name) == nullptr) return NoSuchPartition(name);
  return WithPartitionSet(ConfigAccess::PartsOf(old), name, values, unknown);
}

absl::StatusOr<ConfigPtr> WithoutPartition(const Config& old, absl::string_view name) {
  if (old.FindPartition(name) == nullptr) return NoSuchPartition(name);
  ConfigParts parts = ConfigAccess::PartsOf(old);
  std::erase_if(parts.partitions, [&](const Partition& known) { return known.name == name; });
  return ConfigAccess::Make(std::move(parts));
}

absl::StatusOr<ConfigPtr> WithChangedNodes(const Config& old, const Bitstring& nodes,
                                           std::span<const KeyValue> values,
                                           absl::string_view hostlist) {
  const ConfigParts& parts = ConfigAccess::PartsOf(old);
  std::vector<Node> changed = parts.node_table->nodes;
  const std::vector<size_t> order = NodesInOrder(old, nodes, hostlist);
  // The active features are chosen from the available ones, so they come last.
  for (const bool last : {false, true}) {
    for (const KeyValue& value : values) {
      if (IsNamed(value.key, "ActiveFeatures") != last) continue;
      RETURN_IF_ERROR(ChangeNodes(value, order, parts, changed));
    }
  }
  // The features of a dynamic node decide which NodeSets it is in.
  if (std::ranges::any_of(order, [&](size_t index) { return IsOutsideTheFile(changed[index]); }))
    return config::WithOtherNodes(old, std::move(changed));
  return WithNodes(old, std::move(changed));
}

ConfigPtr WithDampening(const Config& old, int factor) {
  ConfigParts parts = ConfigAccess::PartsOf(old);
  parts.written.settings.priority.fair_share_dampening = factor;
  return ConfigAccess::Make(std::move(parts));
}

ConfigPtr WithMachineMemory(ConfigPtr config,
                            absl::FunctionRef<std::optional<Megabytes>(const Node&)> memory_of) {
  std::vector<Node> changed;
  for (size_t index = 0; index < config->node_count(); ++index) {
    const Node& node = config->nodes()[index];
    if (!node.detect_memory) continue;
    std::optional<Megabytes> memory = memory_of(node);
    // Only a job would start it.
    if (!memory && node.cloud) memory = node.memory;
    if (node.awaits_memory == !memory && memory.value_or(node.memory) == node.memory) continue;
    if (changed.empty()) changed.assign(config->nodes().begin(), config->nodes().end());
    changed[index].awaits_memory = !memory;
    changed[index].memory = memory.value_or(node.memory);
  }
  return changed.empty() ? std::move(config) : WithNodes(*config, std::move(changed));
}

}  // namespace hpcsched
