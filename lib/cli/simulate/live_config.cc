#include "cli/simulate/live_config.h"

#include <algorithm>
#include <set>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "base/status_macros.h"
#include "cli/views/config_text.h"
#include "config/change.h"
#include "hpcsched/hostlist.h"

namespace hpcsched::cli {
namespace {

absl::StatusOr<NodeRow> ModelNodeOf(const ClusterView& cluster, const std::string& name) {
  const auto usual = std::ranges::find_if(
      cluster.partitions, [](const PartitionRow& row) { return row.partition.is_default; });
  const auto model =
      std::find_if(cluster.nodes.rbegin(), cluster.nodes.rend(), [&](const NodeRow& node) {
        if (!name.empty()) return node.status.record.name == name;
        return usual != cluster.partitions.end() && usual->partition.nodes.Test(node.index.value());
      });
  if (model != cluster.nodes.rend()) return *model;
  return absl::InvalidArgumentError(name.empty() ? "--add-nodes: name their model with --like"
                                                 : absl::StrCat("--like: there is no node ", name));
}

// If their model is in a block, the added nodes make new blocks that are as large.
absl::Status AddBlocksLike(const std::string& model, int added, ClusterView& cluster) {
  int size = 0;
  int base = 0;
  for (const BlockInfo& row : cluster.blocks) {
    if (row.level > 0) break;
    ASSIGN_OR_RETURN(const std::vector<std::string> nodes, ExpandHostlist(row.node_list));
    if (std::ranges::count(nodes, model) > 0) size = static_cast<int>(nodes.size());
    base = row.size;
  }
  for (int first = 1; size > 0 && first <= added; first += size) {
    const std::string range = absl::StrCat(first, "-", std::min(first + size - 1, added));
    cluster.blocks.push_back(
        {.name = "added" + range, .size = base, .node_list = absl::StrCat("added[", range, "]")});
  }
  return absl::OkStatus();
}

absl::Status AddNodes(const ConfigChanges& changes, ClusterView& cluster) {
  ASSIGN_OR_RETURN(NodeRow node, ModelNodeOf(cluster, changes.model_node));
  const std::string model = node.status.record.name;
  for (int number = 1; number <= changes.added_nodes; ++number) {
    node.address = node.hostname = node.status.record.name = absl::StrCat("added", number);
    cluster.nodes.push_back(node);
  }
  const std::string more = absl::StrCat(",added[1-", changes.added_nodes.value_or(0), "]");
  for (PartitionRow& row : cluster.partitions) {
    if (row.partition.nodes.Test(node.index.value())) row.node_list += more;
  }
  for (SwitchRow& row : cluster.switches) {
    if (row.level > 0) continue;
    ASSIGN_OR_RETURN(const std::vector<std::string> below, ExpandHostlist(row.node_list));
    if (std::ranges::count(below, model) > 0) row.node_list += more;
  }
  return AddBlocksLike(model, changes.added_nodes.value_or(0), cluster);
}

std::string TopologyTextOf(const ClusterView& cluster) {
  std::string text;
  for (const SwitchRow& row : cluster.switches) {
    absl::StrAppend(&text, "SwitchName=", row.name, row.level == 0 ? " Nodes=" : " Switches=",
                    row.level == 0 ? row.node_list : row.switch_list, "\n");
  }
  std::set<int> sizes;
  for (const BlockInfo& row : cluster.blocks) {
    sizes.insert(row.size);
    if (row.level > 0) continue;
    absl::StrAppend(&text, "BlockName=\"", row.name, "\" Nodes=\"", row.node_list, "\"\n");
  }
  if (!sizes.empty()) absl::StrAppend(&text, "BlockSizes=", absl::StrJoin(sizes, ","), "\n");
  return text;
}

// The name and then the other keys, if the line is about a partition that exists.
std::optional<std::vector<KeyValue>> PartitionChangeOf(const std::string& line,
                                                       const ClusterView& cluster) {
  std::vector<KeyValue> values;
  for (const absl::string_view word :
       absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty())) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(word, absl::MaxSplits('=', 1));
    values.push_back({.key = parts.first, .value = parts.second});
  }
  const bool exists = !values.empty() && absl::EqualsIgnoreCase(values[0].key, "PartitionName") &&
                      std::ranges::any_of(cluster.partitions, [&](const PartitionRow& row) {
                        return row.partition.name == values[0].value;
                      });
  return exists ? std::optional(values) : std::nullopt;
}

absl::Status BadSetOption(absl::string_view message) {
  // The line numbers are of a text that the user never sees.
  if (absl::StartsWith(message, "slurm.conf:")) message.remove_prefix(message.find(' ') + 1);
  return absl::InvalidArgumentError(absl::StrCat("--set: ", message));
}

}  // namespace

absl::StatusOr<ConfigPtr> ConfigOf(const ClusterView& cluster, const ConfigChanges& changes) {
  ClusterView changed = cluster;
  if (changes.added_nodes) RETURN_IF_ERROR(AddNodes(changes, changed));
  std::string text = views::ConfigText(changed);
  const auto own_lines = std::ranges::count(text, '\n');
  for (const std::string& line : changes.lines) {
    if (!PartitionChangeOf(line, cluster)) absl::StrAppend(&text, line, "\n");
  }
  absl::StatusOr<ConfigPtr> config = ParseConfig(text, "", TopologyTextOf(changed));
  if (!config.ok()) return changes.lines.empty() ? config : BadSetOption(config.status().message());
  // An experiment with a key that does nothing would mislead.
  for (const ConfigNote& note : (*config)->notes()) {
    if (note.file == "slurm.conf" && note.line > own_lines &&
        note.kind != ConfigNote::Kind::kWarning) {
      return BadSetOption(note.message);
    }
  }
  for (const std::string& line : changes.lines) {
    const std::optional<std::vector<KeyValue>> values = PartitionChangeOf(line, cluster);
    if (!values) continue;
    config = WithChangedPartition(**config, values->front().value, std::span(*values).subspan(1));
    if (!config.ok()) return BadSetOption(config.status().message());
  }
  return config;
}

}  // namespace hpcsched::cli
