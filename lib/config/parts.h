// What a Config holds. Changed copies share the parts that stay the same.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "config/blocks.h"
#include "config/lines.h"
#include "config/report.h"
#include "config/settings_keys.h"
#include "hpcsched/bitstring.h"
#include "hpcsched/config.h"

namespace hpcsched {

struct NodeTable {
  // `sorted` is in HostnameLess order.
  explicit NodeTable(std::vector<Node> sorted);
  NodeTable(const NodeTable&) = delete;
  NodeTable& operator=(const NodeTable&) = delete;

  // As Config::ParseNodes.
  absl::StatusOr<Bitstring> Parse(absl::string_view hostlist) const;
  // The same for a partition or a NodeSet. With `may_grow`, an unknown name is only a warning.
  absl::StatusOr<Bitstring> ParseMembers(absl::string_view hostlist, config::Report& report) const;

  const std::vector<Node> nodes;
  // The keys are views of `nodes`.
  absl::flat_hash_map<absl::string_view, NodeIndex> by_name;
  absl::flat_hash_map<absl::string_view, Bitstring> by_feature;
  absl::flat_hash_map<std::string, Bitstring> node_sets;
  bool may_grow = false;
};

namespace config {

// The files as other hosts get them: with what they include, and without comments.
struct FlatFiles {
  std::string slurm;
  std::string gres;
  std::string topology;
  std::optional<std::string> cgroup;
  std::string job_container;
  std::string plugstack;
};

// The lines that also bear on nodes that come later.
struct NodeSources {
  std::vector<Line> defaults;  // NodeName=DEFAULT
  std::vector<Line> node_sets;
  std::vector<Line> gres;
  std::vector<Line> switches;
};

}  // namespace config

struct Config::Parts {
  // Also adds what the nodes have to the known GRES names.
  void SetNodes(std::shared_ptr<const NodeTable> table);

  std::string path;
  // Null after ParseConfig. Each LoadConfig makes a new one.
  std::shared_ptr<const config::FlatFiles> files;
  config::WrittenSettings written;
  std::shared_ptr<const NodeTable> node_table;
  std::shared_ptr<const NodeTable> written_nodes;  // Those of the file, before any change.
  std::shared_ptr<const config::NodeSources> sources;
  std::vector<Partition> partitions;
  // What a new partition starts from: the PartitionName=DEFAULT lines.
  Partition partition_template;
  std::vector<Switch> switches;
  config::BlockTopology blocks;
  std::vector<ConfigNote> notes;
};

class ConfigAccess {
 public:
  using Parts = Config::Parts;

  static ConfigPtr Make(Parts parts) { return ConfigPtr(new Config(std::move(parts))); }
  static const Parts& PartsOf(const Config& config) { return *config.parts_; }
};

using ConfigParts = ConfigAccess::Parts;

}  // namespace hpcsched
