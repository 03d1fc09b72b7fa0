// The NodeName, DownNodes and NodeSet lines of slurm.conf.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "config/key_table.h"
#include "config/lines.h"
#include "config/parts.h"
#include "config/report.h"
#include "hpcsched/cluster.h"
#include "hpcsched/config.h"

namespace hpcsched::config {

// A NodeName line as written, before what it leaves out is worked out.
struct NodeLine {
  Node node;
  std::optional<int> cpus;
  std::optional<int> sockets;
  std::optional<int> sockets_per_board;
  std::optional<int> reserved_cores;
  std::string reserved_cpus;
  std::string hostnames;
  std::string addresses;
  std::string ports;
};

KeyTable NodeKeys(NodeLine& line);
// The keys of a node that may change while the cluster runs.
KeyTable ChangeableNodeKeys(Node& node);
Key CpuBindKey(std::string& field);

// The nodes of the NodeName lines in HostnameLess order, with the DownNodes lines applied.
absl::StatusOr<std::vector<Node>> ReadNodes(const std::vector<const Line*>& node_lines,
                                            const std::vector<const Line*>& down_lines,
                                            int default_port, Report& report);

absl::Status ReadNodeSets(const std::vector<const Line*>& lines, NodeTable& table, Report& report);

// The position of the node of that name in a sorted list.
std::optional<size_t> FindSortedNode(const std::vector<Node>& nodes, absl::string_view name);

}  // namespace hpcsched::config
