// slurm.conf, gres.conf, cgroup.conf and topology.conf as one immutable value.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "hpcsched/bitstring.h"
#include "hpcsched/cluster.h"
#include "hpcsched/settings.h"
#include "hpcsched/types.h"

namespace hpcsched {

class Config;
using ConfigPtr = std::shared_ptr<const Config>;

struct KeyValue {
  std::string key;
  std::string value;
};

// Something in the files that did not stop them from loading.
struct ConfigNote {
  enum class Kind {
    kNoEffect,    // A key or value of Slurm's that changes nothing here.
    kWarning,     // A likely mistake.
    kUnknownKey,  // A likely typo. The key was skipped.
  };
  Kind kind = Kind::kWarning;
  std::string file;
  int line = 0;
  std::string message;
  // A site's rule may be lost with it, so a controller does not serve this configuration.
  bool refused = false;

  // "FILE:LINE: MESSAGE"
  std::string ToString() const;
};

// Made by LoadConfig or ParseConfig, and shared through ConfigPtr. Any number of threads may use
// one. What it returns by reference, pointer or span lives as long as it does.
class Config {
 public:
  Config(const Config&) = delete;
  Config& operator=(const Config&) = delete;
  ~Config();

  const ClusterSettings& settings() const { return *settings_; }

  // By NodeIndex, which follows HostnameLess of the names.
  std::span<const Node> nodes() const { return nodes_; }
  size_t node_count() const { return nodes_.size(); }
  // `index` must be below node_count().
  const Node& node(NodeIndex index) const { return nodes_[index.value()]; }
  std::optional<NodeIndex> FindNode(absl::string_view name) const;
  // A hostlist of nodes and NodeSet names, or ALL. InvalidArgument names the first unknown node.
  absl::StatusOr<Bitstring> ParseNodes(absl::string_view hostlist) const;
  // A compressed hostlist.
  std::string FormatNodes(const Bitstring& nodes) const;
  std::string FormatNodes(std::span<const NodeIndex> nodes) const;
  // Null if no node has it.
  const Bitstring* NodesWithFeature(absl::string_view feature) const;

  // In the order of the file.
  std::span<const Partition> partitions() const { return partitions_; }
  // Null if there is none.
  const Partition* FindPartition(absl::string_view name) const;
  const Partition* default_partition() const;
  // The partition's own values, and the cluster's where it has none.
  ResourceDefaults DefaultsOf(const Partition& partition) const;
  PreemptMode PreemptModeOf(const Partition& partition) const;

  // In the order of topology.conf; empty unless settings().select.use_topology.
  std::span<const Switch> switches() const { return switches_; }
  // The same for settings().select.use_blocks.
  std::span<const Block> blocks() const;
  // BlockSizes, ascending; empty without blocks. For each size after the first, every
  // size / block_sizes()[0] consecutive blocks make one larger block.
  std::span<const int> block_sizes() const;
  // A position in blocks(). Unset for a node that is in none.
  std::optional<size_t> BlockOf(NodeIndex node) const;

  // The absolute path of slurm.conf; empty after ParseConfig.
  const std::string& path() const;
  std::span<const ConfigNote> notes() const;
  // The lines of `scontrol show config`, in order: every key, set or not.
  std::vector<KeyValue> Describe() const;

 private:
  friend class ConfigAccess;
  struct Parts;

  explicit Config(Parts parts);

  std::unique_ptr<const Parts> parts_;
  // Views of `parts_`, so that the accessors above are inline.
  const ClusterSettings* settings_;
  std::span<const Node> nodes_;
  std::span<const Partition> partitions_;
  std::span<const Switch> switches_;
};

// Reads `path`, what it includes, and gres.conf, cgroup.conf and topology.conf beside it. An error
// is one line that begins "FILE:LINE: " where there is a line to blame.
absl::StatusOr<ConfigPtr> LoadConfig(const std::string& path);

// The same from text, with no I/O; Include is an error. Every key is optional, so
// "NodeName=n[1-4] CPUs=8\nPartitionName=main Nodes=ALL Default=YES" is a whole configuration.
absl::StatusOr<ConfigPtr> ParseConfig(absl::string_view slurm_conf,
                                      absl::string_view gres_conf = {},
                                      absl::string_view topology_conf = {});

}  // namespace hpcsched
