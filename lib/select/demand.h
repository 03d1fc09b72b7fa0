// A request as selection sees it: in one partition, on one set of nodes, with the defaults applied.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include <absl/time/time.h>

#include "hpcsched/job.h"
#include "select/features.h"
#include "select/inventory.h"
#include "select/node_needs.h"

namespace hpcsched::selection {

// What few jobs have: conditions on which nodes go together.
struct NodeRules {
  struct Required {
    Slot slot = 0;
    int tasks = 0;  // With -m arbitrary; else 0, for any number.
  };

  std::vector<Required> required;
  std::vector<FeatureCount> counts;
  bool contiguous = false;
};

// Under topology/block, for a job that may have several nodes. select/blocks.h has what it means.
struct BlockRule {
  std::optional<int> segment;
  // It may spread as a job of this many nodes may, even if it gets fewer. Above 1 only for a job of
  // no fixed size that would otherwise not fit an idle cluster.
  int spread_nodes = 1;
};

struct Demand {
  const JobRequest* request = nullptr;  // Outlives the demand.
  const Partition* partition = nullptr;
  std::shared_ptr<const NodeSet> nodes;
  std::shared_ptr<const NodeRules> rules;  // Null if there are none.
  NodeNeeds needs;

  int min_nodes = 1;
  int max_nodes = 1;
  int wanted_nodes = 1;  // It takes this many if it can, though fewer would do.
  // Totals over its nodes. No tasks means needs.least.tasks on each node.
  int64_t tasks = 0;
  // Set if `tasks` only counts out the CPUs of JobRequest::min_cpus: the tasks that will run,
  // though each node has at least one.
  std::optional<int> running_tasks;
  int64_t shared_gres = 0;
  int64_t least_cpus = 1;
  // Tasks are dealt out evenly, rather than fill one node after another.
  bool balance_tasks = false;
  // No other user's job may be on its nodes.
  bool exclusive_to_user = false;
  // No other job may be on its nodes' neighbours. It then has whole nodes.
  bool exclusive_topo = false;
  std::optional<BlockRule> blocks;
  // It may use CPUs that other such jobs use, up to this many jobs on each.
  int cpu_sharers = 1;
  absl::Duration time_limit;
};

// How many jobs may use each CPU of a job that is in `partition` and asked for `sharing`.
int CpuSharersOf(const Partition& partition, Sharing sharing);
bool IsExclusiveToUser(const Partition& partition, Sharing sharing);
inline bool AsksForExclusiveTopo(const JobRequest& request) {
  return request.exclusive_topo &&
         (request.sharing == Sharing::kDefault || request.sharing == Sharing::kExclusive);
}
bool IsExclusiveTopo(const Partition& partition, const JobRequest& request);

}  // namespace hpcsched::selection
