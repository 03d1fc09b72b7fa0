#include "config/nodes.h"

#include <algorithm>
#include <utility>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "base/size.h"
#include "base/status_macros.h"
#include "config/gres.h"
#include "config/parts.h"
#include "hpcsched/hostlist.h"

namespace hpcsched::config {
namespace {

constexpr int kMaxNodeCpus = 1 << 24;

Key StartStateKey(NodeStartState& field) {
  using enum NodeStartState;
  return Choice("State", field,
                {{"UNKNOWN", kUp},
                 {"IDLE", kUp},
                 {"ALLOCATED", kUp},
                 {"MIXED", kUp},
                 {"UP", kUp},
                 {"DOWN", kDown},
                 {"DRAIN", kDrain},
                 {"DRAINED", kDrain},
                 {"DRAINING", kDrain},
                 {"FAIL", kFail},
                 {"FAILING", kFail},
                 {"FUTURE", kFuture},
                 {"CLOUD", kUp},
                 {"RESUME", kUp},
                 {"POWER_SAVE", kUp},
                 {"ERROR", kDown},
                 {"MAINT", kDrain},
                 {"EXTERNAL", kFuture}});
}

Key NodeStateKey(Node& node) {
  return Custom("State", [&node](absl::string_view text, Report& report) {
    node.cloud = absl::EqualsIgnoreCase(text, "CLOUD");
    return StartStateKey(node.start_state).read(text, report);
  });
}

Key FeaturesKey(Node& node) {
  return Custom("Features",
                [&node](absl::string_view text, Report&) {
                  std::vector<std::string>& field = node.features;
                  field.clear();
                  node.inactive_features.clear();
                  for (std::string& feature : SplitList(text)) {
                    if (std::ranges::count(field, feature) == 0)
                      field.push_back(std::move(feature));
                  }
                  return absl::OkStatus();
                })
      .Aliases("Feature AvailableFeatures ActiveFeatures");
}

Key RealMemoryKey(Node& node) {
  return Custom("RealMemory",
                [&node](absl::string_view text, Report&) -> absl::Status {
                  ASSIGN_OR_RETURN(node.memory, ParseMegabytes(text));
                  node.detect_memory = false;
                  return absl::OkStatus();
                })
      .Remark("without it a node has what its machine has");
}

// Slurm writes TOPOLOGY:UNIT. Here a cluster has one topology.
Key TopologyKey(Node& node) {
  return Custom("Topology",
                [&node](absl::string_view text, Report&) {
                  if (absl::StrContains(text, ','))
                    return absl::InvalidArgumentError("a cluster has one topology");
                  node.topology_unit = std::string(text.substr(text.rfind(':') + 1));
                  return absl::OkStatus();
                })
      .Remark("its last part names a block or a leaf switch of topology.conf");
}

absl::Status WorkOutCpus(NodeLine& line, Report& report) {
  Node& node = line.node;
  const int64_t per_socket = int64_t{node.cores_per_socket} * node.threads_per_core;
  int64_t sockets = node.boards;
  if (line.sockets_per_board) {
    sockets = int64_t{node.boards} * *line.sockets_per_board;
  } else if (line.sockets) {
    sockets = *line.sockets;
  } else if (line.cpus && *line.cpus >= per_socket) {
    sockets = *line.cpus / per_socket;
  }
  if (sockets > kMaxNodeCpus / per_socket) {
    return report.Error(absl::StrCat("a node may have ", kMaxNodeCpus, " CPUs at most"));
  }
  node.sockets = static_cast<int>(sockets);
  node.boards = std::min(node.boards, node.sockets);
  const int threads = node.cores() * node.threads_per_core;
  node.cpus = line.cpus.value_or(threads);
  if (node.cpus == threads || node.cpus == node.cores()) return absl::OkStatus();
  if (node.cpus == node.sockets) {
    node.cores_per_socket = 1;
    return absl::OkStatus();
  }
  report.Warn(absl::StrCat("CPUs=", node.cpus, " matches neither the ", node.cores(),
                           " cores nor the ", threads, " threads; using ", threads));
  node.cpus = threads;
  return absl::OkStatus();
}

// As in Slurm, a reservation that cannot be made is dropped.
void WorkOutReserved(NodeLine& line, Report& report) {
  Node& node = line.node;
  const auto cpus = static_cast<size_t>(node.cpus);
  const auto per_core = static_cast<size_t>(node.cpus_per_core());
  node.reserved_cpus = Bitstring(cpus);
  if (!line.reserved_cpus.empty()) {
    const absl::StatusOr<Bitstring> listed = Bitstring::Parse(line.reserved_cpus, cpus);
    if (!listed.ok())
      report.Warn(absl::StrCat("CpuSpecList is ignored: ", listed.status().message()));
    // A job cannot be given part of a core.
    for (const size_t cpu : listed.value_or(Bitstring())) {
      node.reserved_cpus.SetRange(cpu / per_core * per_core, ((cpu / per_core) + 1) * per_core);
    }
  } else {
    // The last core of each socket in turn, from the last socket.
    for (int taken = 0; taken < std::min(line.reserved_cores.value_or(0), node.cores()); ++taken) {
      const int socket = node.sockets - 1 - (taken % node.sockets);
      const auto core =
          static_cast<size_t>(((socket + 1) * node.cores_per_socket) - 1 - (taken / node.sockets));
      node.reserved_cpus.SetRange(core * per_core, (core + 1) * per_core);
    }
  }
  if (node.usable_cpus() == 0) {
    report.Warn("no CPU is reserved, as none would be left for jobs");
    node.reserved_cpus = Bitstring(cpus);
  }
  if (!node.detect_memory && node.reserved_memory > node.memory) {
    report.Warn("MemSpecLimit is ignored, as it exceeds RealMemory");
    node.reserved_memory = Megabytes();
  }
}

// One value for each of `count` nodes, or one for all, or none.
absl::StatusOr<std::vector<std::string>> ExpandBeside(absl::string_view key, absl::string_view text,
                                                      size_t count) {
  ASSIGN_OR_RETURN(std::vector<std::string> values, ExpandHostlist(text));
  if (values.size() > 1 && values.size() < count) {
    return absl::InvalidArgumentError(
        absl::StrCat(key, " has ", values.size(), " names for ", count, " nodes"));
  }
  return values;
}

// One port, or one for each node, as in 7001-7004 or [7001-7004].
absl::StatusOr<std::vector<int>> ExpandPorts(absl::string_view text, size_t count) {
  const bool bare = !text.empty() && !absl::StrContains(text, '[');
  ASSIGN_OR_RETURN(
      const std::vector<std::string> words,
      ExpandBeside("Port", bare ? absl::StrCat("[", text, "]") : std::string(text), count));
  std::vector<int> ports;
  for (const std::string& word : words) {
    ASSIGN_OR_RETURN(const int64_t port, ParseInteger(word, 1, UINT16_MAX));
    ports.push_back(static_cast<int>(port));
  }
  return ports;
}

// One short line can describe a cluster that no memory holds. `units` counts the CPUs so far, with
// a device or a feature as many.
absl::Status CheckClusterSize(const Node& node, size_t copies, int64_t& units) {
  constexpr int64_t kMaxUnits = int64_t{1} << 32;
  constexpr size_t kUnitsPerItem = 256;
  size_t items = node.features.size() + node.gres.size();
  for (const Gres& gres : node.gres) items += gres.devices.size() + gres.per_gpu.size();
  units += static_cast<int64_t>(copies) * (node.cpus + static_cast<int64_t>(items * kUnitsPerItem));
  if (units <= kMaxUnits) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("a cluster may have ", kMaxUnits, " CPUs, or ",
                                                 kMaxUnits / kUnitsPerItem,
                                                 " devices and features, at most"));
}

absl::Status AddNodes(absl::string_view hostlist, const NodeLine& line,
                      absl::flat_hash_set<std::string>& seen, int64_t& units,
                      std::vector<Node>& nodes) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names,
                   ExpandHostlist(hostlist, kMaxHostlistNames - nodes.size()));
  if (names.empty()) return absl::InvalidArgumentError("NodeName names no node");
  ASSIGN_OR_RETURN(const std::vector<std::string> hostnames,
                   ExpandBeside("NodeHostname", line.hostnames, names.size()));
  ASSIGN_OR_RETURN(const std::vector<std::string> addresses,
                   ExpandBeside("NodeAddr", line.addresses, names.size()));
  ASSIGN_OR_RETURN(const std::vector<int> ports, ExpandPorts(line.ports, names.size()));
  RETURN_IF_ERROR(CheckClusterSize(line.node, names.size(), units));
  for (size_t i = 0; i < names.size(); ++i) {
    // A name becomes part of spool and cgroup paths. An = comes from a quote round the whole line.
    if (names[i].find_first_of("/=") != std::string::npos || absl::StartsWith(names[i], ".") ||
        names[i] == "ALL") {
      return absl::InvalidArgumentError(absl::StrCat("a node cannot be called ", names[i]));
    }
    if (!seen.insert(names[i]).second) {
      return absl::InvalidArgumentError(absl::StrCat("node ", names[i], " is defined twice"));
    }
    Node& node = nodes.emplace_back(line.node);
    node.name = names[i];
    node.hostname = hostnames.empty() ? node.name : hostnames[i % hostnames.size()];
    node.address = addresses.empty() ? node.hostname : addresses[i % addresses.size()];
    if (!ports.empty()) node.port = ports[i % ports.size()];
  }
  return absl::OkStatus();
}

absl::Status ApplyDownNodes(const Line& line, std::vector<Node>& nodes, Report& report) {
  report.MoveTo(line.place);
  std::string hostlist;
  std::string reason = "Set in slurm.conf";
  NodeStartState state = NodeStartState::kDown;
  RETURN_IF_ERROR(
      ApplyEntries({Text("DownNodes", hostlist), Text("Reason", reason), StartStateKey(state)},
                   line.entries, report));
  const auto mark = [&](Node& node) {
    node.start_state = state;
    node.start_reason = reason;
  };
  if (absl::EqualsIgnoreCase(hostlist, "ALL")) {
    std::ranges::for_each(nodes, mark);
    return absl::OkStatus();
  }
  const absl::StatusOr<std::vector<std::string>> names = ExpandHostlist(hostlist);
  if (!names.ok()) return report.Locate(names.status());
  for (const std::string& name : *names) {
    if (const std::optional<size_t> found = FindSortedNode(nodes, name)) {
      mark(nodes[*found]);
    } else {
      report.Warn(absl::StrCat("some of ", hostlist, " are not nodes of slurm.conf"));
    }
  }
  return absl::OkStatus();
}

}  // namespace

Key CpuBindKey(std::string& field) {
  const auto unit = [&field](absl::string_view name, absl::string_view plural) {
    return Action(name, [&field, name] { field = std::string(name); }).Aliases(plural);
  };
  KeyTable options = {unit("none", ""),          unit("socket", "sockets"),
                      unit("ldom", "ldoms"),     unit("core", "cores"),
                      unit("thread", "threads"), Action("off", [&field] { field.clear(); })};
  AddWithoutEffect(options, "it is not implemented", "board; verbose");
  return Options("CpuBind", std::move(options));
}

KeyTable ChangeableNodeKeys(Node& node) {
  return {FeaturesKey(node), Number("Weight", node.weight), CpuBindKey(node.cpu_bind),
          Custom("Gres", [&node](absl::string_view text, Report&) -> absl::Status {
            ASSIGN_OR_RETURN(std::vector<Gres> gres, ParseNodeGres(text));
            KeepDevices(node.gres, gres);
            node.gres = std::move(gres);
            return absl::OkStatus();
          })};
}

KeyTable NodeKeys(NodeLine& line) {
  Node& node = line.node;
  KeyTable table = ChangeableNodeKeys(node);
  table.insert(
      table.end(),
      {Limit("CPUs", line.cpus).Aliases("Procs"), Number("Boards", node.boards, 1, UINT16_MAX),
       Limit("Sockets", line.sockets), Limit("SocketsPerBoard", line.sockets_per_board),
       Number("CoresPerSocket", node.cores_per_socket, 1, kMaxNodeCpus),
       Number("ThreadsPerCore", node.threads_per_core, 1, UINT16_MAX), RealMemoryKey(node),
       Size("TmpDisk", node.tmp_disk), Limit("CoreSpecCount", line.reserved_cores),
       Text("CpuSpecList", line.reserved_cpus), Size("MemSpecLimit", node.reserved_memory),
       Text("NodeHostname", line.hostnames), Text("NodeAddr", line.addresses), NodeStateKey(node),
       Text("Reason", node.start_reason), Text("Port", line.ports), TopologyKey(node)});
  AddWithoutEffect(table, "sbcast uses NodeAddr", "BcastAddr");
  AddWithoutEffect(table, "it is not implemented", "Parameters; TRESWeights");
  AddUnenforcedRules(table, "it is not implemented", "RestrictedCoresPerGPU");
  return table;
}

std::optional<size_t> FindSortedNode(const std::vector<Node>& nodes, absl::string_view name) {
  const auto found = std::ranges::lower_bound(nodes, name, HostnameLess, &Node::name);
  if (found == nodes.end() || found->name != name) return std::nullopt;
  return static_cast<size_t>(found - nodes.begin());
}

absl::StatusOr<std::vector<Node>> ReadNodes(const std::vector<const Line*>& node_lines,
                                            const std::vector<const Line*>& down_lines,
                                            int default_port, Report& report) {
  std::vector<Node> nodes;
  absl::flat_hash_set<std::string> seen;
  int64_t units = 0;
  NodeLine defaults;
  defaults.node.port = default_port;
  defaults.node.detect_memory = true;
  NodeLine current;
  const KeyTable keys = NodeKeys(current);
  for (const Line* line : node_lines) {
    report.MoveTo(line->place);
    current = defaults;
    current.sockets.reset();
    RETURN_IF_ERROR(ApplyEntries(keys, std::span(line->entries).subspan(1), report));
    // The line's own Sockets overrides a SocketsPerBoard that it only inherits.
    if (current.sockets && current.sockets_per_board == defaults.sockets_per_board) {
      current.sockets_per_board.reset();
    }
    if (!current.sockets) current.sockets = defaults.sockets;
    const std::string& hostlist = line->entries.front().value;
    if (absl::EqualsIgnoreCase(hostlist, "DEFAULT")) {
      defaults = current;
      continue;
    }
    RETURN_IF_ERROR(WorkOutCpus(current, report));
    WorkOutReserved(current, report);
    RETURN_IF_ERROR(report.Locate(AddNodes(hostlist, current, seen, units, nodes)));
  }
  if (!std::ranges::is_sorted(nodes, HostnameLess, &Node::name)) {
    std::ranges::sort(nodes, HostnameLess, &Node::name);
  }
  for (const Line* line : down_lines) RETURN_IF_ERROR(ApplyDownNodes(*line, nodes, report));
  return nodes;
}

absl::Status ReadNodeSets(const std::vector<const Line*>& lines, NodeTable& table, Report& report) {
  for (const Line* line : lines) {
    report.MoveTo(line->place);
    std::string name;
    std::string hostlist;
    std::string feature;
    RETURN_IF_ERROR(
        ApplyEntries({Text("NodeSet", name), Text("Nodes", hostlist), Text("Feature", feature)},
                     line->entries, report));
    if (table.by_name.contains(name)) {
      return report.Error(absl::StrCat("NodeSet ", name, " has the name of a node"));
    }
    absl::StatusOr<Bitstring> members = table.ParseMembers(hostlist, report);
    if (!members.ok()) return report.Locate(members.status());
    if (const auto found = table.by_feature.find(feature); found != table.by_feature.end()) {
      *members |= found->second;
    }
    table.node_sets[name] = *members | table.node_sets[name];
  }
  return absl::OkStatus();
}

}  // namespace hpcsched::config
