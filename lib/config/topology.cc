#include "config/topology.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "hpcsched/hostlist.h"

namespace hpcsched::config {
namespace {

constexpr int kMaxSwitchLevel = 64;

absl::Status AddLeafNodes(const SwitchLine& line, const NodeTable& table, Switch& leaf,
                          Report& report) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ExpandHostlist(line.nodes));
  for (const std::string& name : names) {
    if (const auto node = table.by_name.find(name); node != table.by_name.end()) {
      leaf.nodes.Set(node->second.value());
    } else {
      report.Warn(absl::StrCat("switch ", leaf.name, " has nodes that are not in slurm.conf"));
    }
  }
  return absl::OkStatus();
}

// Raises each switch above its children until nothing moves; a loop would rise for ever.
absl::Status WorkOutLevels(const std::vector<Line>& lines, std::vector<Switch>& switches,
                           Report& report) {
  for (bool moved = true; moved;) {
    moved = false;
    for (size_t index = 0; index < switches.size(); ++index) {
      Switch& parent = switches[index];
      for (const size_t child : parent.children) {
        if (switches[child].level < parent.level) continue;
        parent.level = switches[child].level + 1;
        moved = true;
      }
      if (parent.level <= kMaxSwitchLevel) continue;
      report.MoveTo(lines[index].place);
      return report.Error(absl::StrCat("the switches below ", parent.name, " form a loop"));
    }
  }
  for (int level = 1; level <= kMaxSwitchLevel; ++level) {
    for (Switch& parent : switches) {
      if (parent.level != level) continue;
      for (const size_t child : parent.children) parent.nodes |= switches[child].nodes;
    }
  }
  return absl::OkStatus();
}

}  // namespace

KeyTable SwitchKeys(SwitchLine& line) {
  return {Text("SwitchName", line.name), Text("Nodes", line.nodes), Text("Switches", line.switches),
          Number("LinkSpeed", line.link_speed).Remark("only shown, as in Slurm")};
}

absl::StatusOr<std::vector<Switch>> ReadSwitches(const std::vector<Line>& lines,
                                                 const NodeTable& table, Report& report) {
  std::vector<SwitchLine> parsed(lines.size());
  std::vector<Switch> switches;
  absl::flat_hash_map<std::string, size_t> by_name;
  for (size_t index = 0; index < lines.size(); ++index) {
    report.MoveTo(lines[index].place);
    SwitchLine& line = parsed[index];
    RETURN_IF_ERROR(ApplyEntries(SwitchKeys(line), lines[index].entries, report));
    if (line.name.empty()) return report.Error("the line has no SwitchName");
    if (!by_name.emplace(line.name, index).second) {
      return report.Error(absl::StrCat("switch ", line.name, " is defined twice"));
    }
    switches.push_back(
        {.name = line.name, .nodes = Bitstring(table.nodes.size()), .link_speed = line.link_speed});
    RETURN_IF_ERROR(report.Locate(AddLeafNodes(line, table, switches.back(), report)));
  }
  for (size_t index = 0; index < lines.size(); ++index) {
    report.MoveTo(lines[index].place);
    const absl::StatusOr<std::vector<std::string>> names = ExpandHostlist(parsed[index].switches);
    if (!names.ok()) return report.Locate(names.status());
    for (const std::string& name : *names) {
      const auto child = by_name.find(name);
      if (child == by_name.end()) return report.Error(absl::StrCat("there is no switch ", name));
      switches[index].children.push_back(child->second);
    }
  }
  for (size_t node = 0; node < table.nodes.size(); ++node) {
    const auto leaf = by_name.find(table.nodes[node].topology_unit);
    if (leaf != by_name.end() && switches[leaf->second].children.empty())
      switches[leaf->second].nodes.Set(node);
  }
  RETURN_IF_ERROR(WorkOutLevels(lines, switches, report));
  return switches;
}

}  // namespace hpcsched::config
