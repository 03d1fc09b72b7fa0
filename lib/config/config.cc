#include "hpcsched/config.h"

#include <algorithm>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "base/version.h"
#include "config/cgroup.h"
#include "config/parts.h"
#include "config/settings.h"
#include "hpcsched/hostlist.h"

namespace hpcsched {

NodeTable::NodeTable(std::vector<Node> sorted) : nodes(std::move(sorted)) {
  by_name.reserve(nodes.size());
  for (uint32_t index = 0; index < nodes.size(); ++index) {
    by_name.emplace(nodes[index].name, NodeIndex(index));
    for (const std::string& feature : nodes[index].features) {
      // A feature that is active nowhere is still a valid name.
      by_feature.try_emplace(feature, nodes.size())
          .first->second.Assign(index,
                                std::ranges::count(nodes[index].inactive_features, feature) == 0);
    }
  }
}

namespace {

// Without a report, an unknown name is an error.
absl::StatusOr<Bitstring> NodesNamedIn(const NodeTable& table, absl::string_view hostlist,
                                       config::Report* report) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ExpandHostlist(hostlist));
  Bitstring named(table.nodes.size());
  bool has_unknown = false;
  for (const std::string& name : names) {
    if (const auto node = table.by_name.find(name); node != table.by_name.end()) {
      named.Set(node->second.value());
    } else if (const auto set = table.node_sets.find(name); set != table.node_sets.end()) {
      named |= set->second;
    } else if (absl::EqualsIgnoreCase(name, "ALL")) {
      named.SetAll();
    } else if (report == nullptr) {
      return absl::InvalidArgumentError(absl::StrCat("there is no node ", name));
    } else if (!std::exchange(has_unknown, true)) {
      report->Warn(absl::StrCat("there is no node ", name, " unless it is created"));
    }
  }
  return named;
}

}  // namespace

absl::StatusOr<Bitstring> NodeTable::Parse(absl::string_view hostlist) const {
  return NodesNamedIn(*this, hostlist, nullptr);
}

absl::StatusOr<Bitstring> NodeTable::ParseMembers(absl::string_view hostlist,
                                                  config::Report& report) const {
  return NodesNamedIn(*this, hostlist, may_grow ? &report : nullptr);
}

void Config::Parts::SetNodes(std::shared_ptr<const NodeTable> table) {
  node_table = std::move(table);
  std::vector<std::string>& names = written.settings.gres_types;
  for (const Node& node : node_table->nodes) {
    for (const Gres& gres : node.gres) {
      if (std::ranges::count(names, gres.name) == 0) names.push_back(gres.name);
    }
  }
}

namespace {

ConfigParts WithBlocksBound(ConfigParts parts) {
  parts.blocks.Bind(*parts.node_table);
  return parts;
}

}  // namespace

Config::Config(Parts parts)
    : parts_(std::make_unique<const Parts>(WithBlocksBound(std::move(parts)))),
      settings_(&parts_->written.settings),
      nodes_(parts_->node_table->nodes),
      partitions_(parts_->partitions),
      switches_(parts_->switches) {}

Config::~Config() = default;

std::optional<NodeIndex> Config::FindNode(absl::string_view name) const {
  const auto found = parts_->node_table->by_name.find(name);
  if (found == parts_->node_table->by_name.end()) return std::nullopt;
  return found->second;
}

absl::StatusOr<Bitstring> Config::ParseNodes(absl::string_view hostlist) const {
  return parts_->node_table->Parse(hostlist);
}

std::string Config::FormatNodes(const Bitstring& nodes) const {
  std::vector<absl::string_view> names;
  for (const size_t index : nodes) {
    if (index < nodes_.size()) names.emplace_back(nodes_[index].name);
  }
  return CompressHostlist(names);
}

std::string Config::FormatNodes(std::span<const NodeIndex> nodes) const {
  if (nodes.size() == 1) return node(nodes.front()).name;
  std::vector<absl::string_view> names;
  names.reserve(nodes.size());
  for (const NodeIndex index : nodes) names.emplace_back(node(index).name);
  return CompressHostlist(names);
}

const Bitstring* Config::NodesWithFeature(absl::string_view feature) const {
  const auto found = parts_->node_table->by_feature.find(feature);
  return found == parts_->node_table->by_feature.end() ? nullptr : &found->second;
}

const Partition* Config::FindPartition(absl::string_view name) const {
  const auto found = std::ranges::find(partitions_, name, &Partition::name);
  return found == partitions_.end() ? nullptr : &*found;
}

const Partition* Config::default_partition() const {
  const auto found = std::ranges::find_if(partitions_, &Partition::is_default);
  return found == partitions_.end() ? nullptr : &*found;
}

ResourceDefaults Config::DefaultsOf(const Partition& partition) const {
  const ResourceDefaults& cluster = SettingsOf(*this).jobs.defaults;
  ResourceDefaults own = partition.defaults;
  if (!own.default_memory_per_cpu && !own.default_memory_per_node) {
    own.default_memory_per_cpu = cluster.default_memory_per_cpu;
    own.default_memory_per_node = cluster.default_memory_per_node;
  }
  if (!own.max_memory_per_cpu && !own.max_memory_per_node) {
    own.max_memory_per_cpu = cluster.max_memory_per_cpu;
    own.max_memory_per_node = cluster.max_memory_per_node;
  }
  if (!own.default_memory_per_gpu) own.default_memory_per_gpu = cluster.default_memory_per_gpu;
  if (!own.default_cpus_per_gpu) own.default_cpus_per_gpu = cluster.default_cpus_per_gpu;
  return own;
}

PreemptMode Config::PreemptModeOf(const Partition& partition) const {
  return partition.preempt_mode.value_or(SettingsOf(*this).preemption.mode);
}

std::span<const Block> Config::blocks() const { return parts_->blocks.blocks; }
std::span<const int> Config::block_sizes() const { return parts_->blocks.sizes; }

std::optional<size_t> Config::BlockOf(NodeIndex node) const {
  const auto& block_of = parts_->blocks.block_of;
  return node.value() < block_of.size() ? block_of[node.value()] : std::nullopt;
}

const std::string& Config::path() const { return parts_->path; }

std::span<const ConfigNote> Config::notes() const { return parts_->notes; }

std::vector<KeyValue> Config::Describe() const {
  std::vector<KeyValue> lines = config::DescribeSettings(parts_->written);
  if (parts_->files != nullptr && parts_->files->cgroup) {
    for (KeyValue& line : config::DescribeCgroups(parts_->written.settings.cgroup))
      lines.push_back(std::move(line));
  }
  lines.push_back({"HPCSCHED_VERSION", std::string(Version())});
  lines.push_back({"SLURM_CONF", path().empty() ? "(null)" : path()});
  lines.push_back({"SLURM_VERSION", std::string(kSlurmVersion)});
  std::ranges::sort(lines, {},
                    [](const KeyValue& line) { return absl::AsciiStrToUpper(line.key); });
  return lines;
}

}  // namespace hpcsched
