#include <memory>
#include <utility>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "base/path.h"
#include "base/status_macros.h"
#include "base/suggest.h"
#include "config/cgroup.h"
#include "config/dynamic_nodes.h"
#include "config/gres.h"
#include "config/job_container.h"
#include "config/lines.h"
#include "config/locate.h"
#include "config/nodes.h"
#include "config/partitions.h"
#include "config/parts.h"
#include "config/plugstack.h"
#include "config/power.h"
#include "config/refusals.h"
#include "config/settings_keys.h"
#include "config/topology.h"
#include "hpcsched/config.h"

namespace hpcsched {
namespace config {
namespace {

// The lines of gres.conf or topology.conf; none if there is no such file.
using CompanionReader = absl::FunctionRef<absl::StatusOr<std::vector<Line>>(const char* name)>;

// Each kind of line refers only to the kinds before it, wherever they are in the file.
struct SortedLines {
  std::vector<const Line*> settings;
  std::vector<const Line*> nodes;
  std::vector<const Line*> down_nodes;
  std::vector<const Line*> node_sets;
  std::vector<const Line*> partitions;
};

// The keys of nodes and partitions alone. A line that begins with one is the rest of the line above
// it, whose closing backslash is missing.
class MidLineKeys {
 public:
  bool Begin(const Line& line) const {
    const std::string& key = line.entries.front().key;
    return (FindKey(node_keys_, key) != nullptr || FindKey(partition_keys_, key) != nullptr) &&
           FindKey(settings_keys_, key) == nullptr;
  }

  // "; did you mean NodeName?" for a line that would be one of those but for a slip.
  std::string SuggestKind(const Line& line) const {
    constexpr absl::string_view kKinds[] = {"NodeName", "DownNodes", "NodeSet", "PartitionName"};
    const std::string& key = line.entries.front().key;
    return FindKey(settings_keys_, key) == nullptr ? DidYouMean(key, kKinds) : "";
  }

 private:
  Settings settings_;
  NodeLine node_;
  Partition partition_;
  NodeTable no_nodes_{std::vector<Node>()};
  KeyTable settings_keys_ = SettingsKeys(settings_);
  KeyTable node_keys_ = NodeKeys(node_);
  KeyTable partition_keys_ = PartitionKeys(partition_, no_nodes_);
};

SortedLines SortLines(const std::vector<Line>& lines, Report& report) {
  SortedLines sorted;
  MidLineKeys mid_line_keys;
  for (const Line& line : lines) {
    if (line.StartsWith("NodeName")) {
      sorted.nodes.push_back(&line);
    } else if (line.StartsWith("DownNodes")) {
      sorted.down_nodes.push_back(&line);
    } else if (line.StartsWith("NodeSet")) {
      sorted.node_sets.push_back(&line);
    } else if (line.StartsWith("PartitionName")) {
      sorted.partitions.push_back(&line);
    } else if (line.StartsWith("FrontendName")) {
      report.MoveTo(line.place);
      report.NoEffect("FrontendName", "every node runs its own jobs");
    } else if (mid_line_keys.Begin(line)) {
      report.MoveTo(line.place);
      report.Refuse(
          ConfigNote::Kind::kUnknownKey,
          absl::StrCat(line.entries.front().key,
                       " belongs to a node or partition; to continue a line, end it with \\"),
          "this line");
    } else if (const std::string hint = mid_line_keys.SuggestKind(line); !hint.empty()) {
      report.MoveTo(line.place);
      report.Refuse(ConfigNote::Kind::kUnknownKey,
                    absl::StrCat("unknown key ", line.entries.front().key, hint), "this line");
    } else {
      sorted.settings.push_back(&line);
    }
  }
  return sorted;
}

std::string Flatten(const std::vector<Line>& lines) {
  std::string text;
  for (const Line& line : lines) {
    for (const KeyValue& entry : line.entries) {
      absl::StrAppend(&text, entry.key, "=\"", entry.value, "\" ");
    }
    text.back() = '\n';
  }
  return text;
}

absl::Status AddBlocks(const std::string& name, CompanionReader read, ConfigParts& parts,
                       Report& report) {
  bool& use_blocks = parts.written.settings.select.use_blocks;
  if (!use_blocks) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<Line> lines, read("topology.conf"));
  ASSIGN_OR_RETURN(parts.blocks, ReadBlocks(lines, *parts.node_table, report));
  if (parts.blocks.blocks.empty()) {
    report.MoveTo({.file = name});
    report.Warn("topology/block is not used, as there is no topology.conf with a block");
    use_blocks = false;
  }
  return absl::OkStatus();
}

absl::Status AddTopology(const std::string& name, CompanionReader read, ConfigParts& parts,
                         std::vector<Line>& lines, Report& report) {
  bool& use_topology = parts.written.settings.select.use_topology;
  if (!use_topology) return absl::OkStatus();
  ASSIGN_OR_RETURN(lines, read("topology.conf"));
  ASSIGN_OR_RETURN(parts.switches, ReadSwitches(lines, *parts.node_table, report));
  if (parts.switches.empty()) {
    report.MoveTo({.file = name});
    report.Warn("topology/tree is not used, as there is no topology.conf with a switch");
    use_topology = false;
  }
  return absl::OkStatus();
}

absl::StatusOr<ConfigParts> Assemble(const std::string& name, const std::vector<Line>& lines,
                                     CompanionReader read, Report& report) {
  const SortedLines sorted = SortLines(lines, report);
  ConfigParts parts;
  ASSIGN_OR_RETURN(parts.written, ReadSettings(sorted.settings, report));
  ASSIGN_OR_RETURN(
      std::vector<Node> nodes,
      ReadNodes(sorted.nodes, sorted.down_nodes, parts.written.settings.daemons.node_port, report));
  ASSIGN_OR_RETURN(const std::vector<Line> gres_lines, read("gres.conf"));
  RETURN_IF_ERROR(ApplyGresConf(gres_lines, nodes, report));
  const auto table = std::make_shared<NodeTable>(std::move(nodes));
  table->may_grow = parts.written.settings.nodes.max_count.has_value();
  RETURN_IF_ERROR(ReadNodeSets(sorted.node_sets, *table, report));
  parts.SetNodes(table);
  parts.written_nodes = table;
  const auto sources = std::make_shared<NodeSources>(NodeSources{.gres = gres_lines});
  for (const Line* line : sorted.nodes) {
    if (absl::EqualsIgnoreCase(line->entries.front().value, "DEFAULT"))
      sources->defaults.push_back(*line);
  }
  for (const Line* line : sorted.node_sets) sources->node_sets.push_back(*line);
  parts.sources = sources;
  RETURN_IF_ERROR(ReadPartitions(sorted.partitions, parts, report));
  WorkOutPower(name, parts, report);
  RETURN_IF_ERROR(AddTopology(name, read, parts, sources->switches, report));
  RETURN_IF_ERROR(AddBlocks(name, read, parts, report));
  report.MoveTo({.file = name});
  for (const Node& node : table->nodes) {
    if (const absl::Status known = CheckTopologyUnit(parts, node); !known.ok())
      report.Warn(std::string(known.message()));
  }
  return parts;
}

}  // namespace
}  // namespace config

absl::StatusOr<ConfigPtr> LoadConfig(const std::string& path) {
  config::Report report;
  ASSIGN_OR_RETURN(const std::vector<config::Line> lines, config::ReadLines(path, report));
  config::FlatFiles files{.slurm = config::Flatten(lines)};
  const auto read = [&](absl::string_view name) -> absl::StatusOr<std::vector<config::Line>> {
    const std::string beside = JoinPath(DirName(path), name);
    if (!PathExists(beside)) return std::vector<config::Line>();
    ASSIGN_OR_RETURN(std::vector<config::Line> companion, config::ReadLines(beside, report));
    (name == "gres.conf" ? files.gres : files.topology) = config::Flatten(companion);
    return companion;
  };
  ASSIGN_OR_RETURN(ConfigParts parts, config::Assemble(path, lines, read, report));
  if (const std::string beside = JoinPath(DirName(path), "cgroup.conf"); PathExists(beside)) {
    ASSIGN_OR_RETURN(const std::vector<config::Line> cgroup, config::ReadLines(beside, report));
    ASSIGN_OR_RETURN(parts.written.settings.cgroup, config::ReadCgroupConf(cgroup, report));
    files.cgroup = config::Flatten(cgroup);
  }
  if (const std::string beside = JoinPath(DirName(path), "topology.yaml"); PathExists(beside)) {
    report.MoveTo({.file = beside});
    report.Warn("this file is not read; give TopologyPlugin, and its lines in topology.conf");
  }
  JobContainerSettings& containers = parts.written.settings.containers;
  if (const std::string beside = JoinPath(DirName(path), "job_container.conf");
      containers.enabled && PathExists(beside)) {
    ASSIGN_OR_RETURN(const std::vector<config::Line> own, config::ReadLines(beside, report));
    RETURN_IF_ERROR(config::ReadJobContainerConf(own, containers, report));
    files.job_container = config::Flatten(own);
  }
  config::ReadPlugstack(path, parts.written.settings.spank, report);
  files.plugstack = config::FormatPlugstack(parts.written.settings.spank.plugins);
  config::NoteRulesInOtherFiles(path, parts.written, report);
  parts.notes = report.TakeNotes();
  parts.path = AbsolutePath(path);
  parts.files = std::make_shared<const config::FlatFiles>(std::move(files));
  PlaceDaemonFiles(parts.path, parts.written.settings.daemons);
  return ConfigAccess::Make(std::move(parts));
}

absl::StatusOr<ConfigPtr> ParseConfig(absl::string_view slurm_conf, absl::string_view gres_conf,
                                      absl::string_view topology_conf) {
  config::Report report;
  ASSIGN_OR_RETURN(const std::vector<config::Line> lines,
                   config::SplitLines(slurm_conf, "slurm.conf", report));
  const auto read = [&](const std::string& name) {
    return config::SplitLines(name == "gres.conf" ? gres_conf : topology_conf, name, report);
  };
  ASSIGN_OR_RETURN(ConfigParts parts, config::Assemble("slurm.conf", lines, read, report));
  parts.notes = report.TakeNotes();
  return ConfigAccess::Make(std::move(parts));
}

}  // namespace hpcsched
