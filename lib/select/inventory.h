// The nodes of one configuration, arranged for selection. Immutable.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>
#include <absl/strings/string_view.h>

#include "hpcsched/allocation.h"
#include "hpcsched/bitstring.h"
#include "hpcsched/config.h"

namespace hpcsched::selection {

// A node's position in the order of preference: by weight, then by index.
using Slot = uint32_t;

// Resources of one node: CPUs, megabytes, then one for each entry of its Node::gres, and then those
// of Shape::gpus.
using Amounts = absl::InlinedVector<int64_t, 4>;
using AmountsView = std::span<const int64_t>;
inline constexpr size_t kCpus = 0;
inline constexpr size_t kMemory = 1;
inline constexpr size_t kFirstGres = 2;

// A name or type of generic resource, as a number.
using GresWord = int;
inline constexpr GresWord kAnyGresType = 0;

// What nodes with the same hardware have in common.
struct Shape {
  struct GresKind {
    GresWord name = 0;
    GresWord type = kAnyGresType;
    bool consumable = true;
    bool is_gpu = false;
    // For a resource that is a part of a GPU: which of each GPU's amounts counts it.
    std::optional<size_t> part;
  };
  // A GPU of a node on which GPUs may be shared. It has `gpu_width` amounts of its own: 1 while no
  // job has it whole, and then its parts of each kind. A job that has it whole takes them all.
  struct Gpu {
    uint32_t index = 0;  // As in GresDevice.
    size_t kind = 0;
    size_t first = 0;  // Of its amounts.
  };

  const Node* model = nullptr;
  Bitstring cpus;  // Those that jobs may have.
  Amounts capacity;
  int cpus_per_core = 1;
  int cpu_unit = 1;  // CPUs are given out in multiples of this.
  std::vector<GresKind> gres;
  std::vector<Gpu> gpus;  // By index. Empty unless they may be shared.
  size_t gpu_width = 1;
};

// Nodes that differ in nothing but their names.
struct Pool {
  uint32_t shape = 0;
  uint32_t weight = 0;
  std::vector<Slot> slots;
};

// Some of the nodes, with what selection needs to know of them at a glance.
struct NodeSet {
  struct ShapeCount {
    uint32_t shape = 0;
    int nodes = 0;
  };

  Bitstring slots;
  int count = 0;
  std::vector<ShapeCount> shapes;
  std::vector<uint32_t> pools;  // Each that has a node in the set.
  bool has_whole_pools = true;
};

class Inventory {
 public:
  explicit Inventory(ConfigPtr config);

  const Config& config() const { return *config_; }
  size_t size() const { return node_at_.size(); }
  bool tracks_memory() const { return tracks_memory_; }

  NodeIndex NodeAt(Slot slot) const { return node_at_[slot]; }
  Slot SlotOf(NodeIndex node) const { return slot_of_[node.value()]; }
  // From a bit for each NodeIndex to a bit for each Slot.
  Bitstring SlotsOf(const Bitstring& nodes) const;
  NodeSet SetOf(Bitstring slots) const;

  const Shape& shape(uint32_t index) const { return shapes_[index]; }
  const Shape& ShapeOf(Slot slot) const { return shapes_[shape_of_[slot]]; }
  std::span<const Pool> pools() const { return pools_; }
  uint32_t PoolOf(Slot slot) const { return pool_of_[slot]; }
  // The nodes of its block or first leaf switch, with itself; without either, just itself.
  std::span<const Slot> NeighboursOf(Slot slot) const;

  // Unset for a name or type that no node has.
  std::optional<GresWord> FindGresWord(absl::string_view word) const;
  // The position in Settings::licenses.
  std::optional<size_t> FindLicense(absl::string_view name) const;
  // What `share` takes away from the others on its node.
  Amounts AmountsOf(const NodeShare& share) const;
  // `given` without what any number of jobs may have at once, such as memory that is not tracked.
  Amounts Consumed(Slot slot, Amounts given) const;
  void KeepConsumed(Slot slot, Amounts& given) const;

 private:
  Shape MakeShape(const Node& node);
  void GroupIntoPools();
  void GroupNeighbours();

  ConfigPtr config_;
  bool tracks_memory_;
  std::vector<NodeIndex> node_at_;
  std::vector<Slot> slot_of_;
  std::vector<Shape> shapes_;
  std::vector<uint32_t> shape_of_;
  std::vector<Pool> pools_;
  std::vector<uint32_t> pool_of_;
  std::vector<std::vector<Slot>> neighbourhoods_;
  std::vector<std::optional<uint32_t>> neighbourhood_of_;  // Empty without a topology.
  absl::flat_hash_map<std::string, GresWord> gres_words_ = {{"", kAnyGresType}};
};

}  // namespace hpcsched::selection
