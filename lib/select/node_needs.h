// What a job takes on one node, given how many of its tasks go there.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "select/inventory.h"

namespace hpcsched::selection {

inline constexpr int kUnbounded = std::numeric_limits<int>::max();

// The largest of the ways to count applies.
struct GresNeed {
  GresWord name = 0;
  GresWord type = kAnyGresType;
  bool is_gpu = false;
  int64_t per_node = 0;
  int64_t per_task = 0;        // For each NodeNeeds::task_step tasks.
  bool is_shared_out = false;  // A total for the job: the node has NodeLoad::shared_gres of it.

  friend bool operator==(const GresNeed&, const GresNeed&) = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const GresNeed& need) {
    return Hash::combine(std::move(hash), need.name, need.type, need.per_node, need.per_task);
  }
};

// kProportional is for a job that named no memory where there is no default: it is planned with the
// part of the node's memory that its CPUs are of the node's.
enum class MemoryRule { kPerNode, kPerCpu, kPerGpu, kAll, kProportional };

// How much of a job is on one node.
struct NodeLoad {
  int tasks = 1;
  int64_t shared_gres = 0;

  friend bool operator==(const NodeLoad&, const NodeLoad&) = default;
};

struct NodeNeeds {
  int cpus_per_task = 1;
  int min_cpus = 1;
  int max_cpus = kUnbounded;
  int cpus_per_gpu = 0;
  // A node that cannot take `least` is of no use to the job, and none takes more than `most`.
  NodeLoad least;
  NodeLoad most;
  int task_step = 1;  // Tasks come in groups of this size (--ntasks-per-gpu).
  int tasks_per_core = kUnbounded;
  int tasks_per_socket = kUnbounded;
  int threads_per_core = kUnbounded;
  int min_sockets = 0;
  int min_cores_per_socket = 0;
  int64_t tmp_disk = 0;
  MemoryRule memory_rule = MemoryRule::kPerNode;
  int64_t memory = 0;
  // The site's, and at most one of them.
  std::optional<int64_t> max_memory_per_cpu;
  std::optional<int64_t> max_memory_per_node;
  bool overcommit = false;
  bool whole = false;
  // A size for each CPU or GPU must be there for all of the node's. Else it is cut to what is free.
  bool memory_for_whole_node = false;
  std::vector<GresNeed> gres;  // Those of a named type first.

  friend bool operator==(const NodeNeeds&, const NodeNeeds&) = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const NodeNeeds& needs) {
    return Hash::combine(std::move(hash), needs.cpus_per_task, needs.least.tasks, needs.memory,
                         needs.whole, needs.gres);
  }
};

int64_t GresCount(const NodeNeeds& needs, const GresNeed& need, NodeLoad load);
// How much of one entry of Node::gres a job could be given out of `amounts`.
int64_t KindAmong(const Shape& shape, size_t kind, AmountsView amounts);
// How much of `amounts`, which are a node's of this shape, could serve `need`.
int64_t GresAmong(const Shape& shape, const GresNeed& need, AmountsView amounts);
// The CPUs and megabytes that `load` cannot do without. A whole node may be given more.
int64_t CpusNeeded(const NodeNeeds& needs, const Shape& shape, NodeLoad load);
// On no node does the job need fewer.
inline int64_t FewestCpusOnANode(const NodeNeeds& needs) {
  const int64_t tasks = needs.overcommit ? 1 : needs.least.tasks;
  return std::max<int64_t>(tasks * needs.cpus_per_task, needs.min_cpus);
}
int64_t MemoryNeeded(const NodeNeeds& needs, const Shape& shape, NodeLoad load);
// The most that the site lets a job with `cpus` use, which named no size.
std::optional<int64_t> MostMemory(const NodeNeeds& needs, int64_t cpus);
// By MaxMemPerNode.
int64_t MemoryAllowedOnNode(const NodeNeeds& needs);

// Whether the sockets, cores, threads and disk are as asked.
bool IsSuitable(const NodeNeeds& needs, const Shape& shape);
bool Fits(const NodeNeeds& needs, const Shape& shape, NodeLoad load, AmountsView free);
// The most tasks, and apart from that the most shared-out GRES. Unset if `least` does not fit.
std::optional<NodeLoad> RoomFor(const NodeNeeds& needs, const Shape& shape, AmountsView free);
// What `load`, which fits, is given out of `free`.
Amounts Claim(const NodeNeeds& needs, const Shape& shape, NodeLoad load, AmountsView free);

}  // namespace hpcsched::selection
