#include "select/chosen_nodes.h"

#include <algorithm>
#include <numeric>

#include <absl/container/inlined_vector.h>

#include "select/arithmetic.h"

namespace hpcsched::selection {
namespace {

// One node's part of something that is shared out.
struct Portion {
  int64_t count = 0;
  int64_t limit = 0;
};
using Portions = absl::InlinedVector<Portion, 4>;

// Raises the counts until they make `total`: one after another, or all alike.
void ShareOut(int64_t total, bool evenly, Portions& portions) {
  for (const Portion& portion : portions) total -= portion.count;
  while (total > 0) {
    const int64_t open = std::ranges::count_if(
        portions, [](const Portion& portion) { return portion.count < portion.limit; });
    if (open == 0) return;
    const int64_t each = evenly ? std::max<int64_t>(total / open, 1) : total;
    for (Portion& portion : portions) {
      const int64_t added = std::min({each, portion.limit - portion.count, total});
      portion.count += added;
      total -= added;
    }
  }
}

// The nodes keep their CPUs, and share these tasks.
void KeepTasks(int tasks, Placement& placement) {
  Portions kept;
  for (const PlacedNode& node : placement) kept.push_back({.count = 1, .limit = node.tasks});
  ShareOut(tasks, /*evenly=*/true, kept);
  for (size_t index = 0; index < kept.size(); ++index)
    placement[index].tasks = static_cast<int>(kept[index].count);
}

// As in Slurm, the nodes take the job's CPUs in turn. Each leaves a CPU, or those that go with
// the GPUs, for every node that must follow. The tasks are then dealt over the CPUs that were
// taken.
void DealTasksOverCpus(const Demand& demand, std::span<ChosenNode* const> nodes,
                       const Portions& gres, Portions& tasks) {
  const NodeNeeds& needs = demand.needs;
  const auto cpus_of_gpus = [&](size_t index, bool of_task) {
    int64_t gpus = 0;
    for (const GresNeed& need : needs.gres) {
      if (need.is_gpu && (need.per_task > 0) == of_task)
        gpus += of_task ? need.per_task : GresCount(needs, need, {1, gres[index].count});
    }
    return std::max<int64_t>(CappedProduct(gpus, needs.cpus_per_gpu), 1);
  };
  absl::InlinedVector<size_t, 4> order(nodes.size());
  std::iota(order.begin(), order.end(), size_t{0});
  if (!std::ranges::is_sorted(nodes, {}, &ChosenNode::turn))
    std::ranges::stable_sort(order, {}, [nodes](size_t index) { return nodes[index]->turn; });
  const size_t least_nodes = std::min(order.size(), static_cast<size_t>(demand.min_nodes));
  int64_t kept = 0;
  for (size_t turn = 0; turn < least_nodes; ++turn) kept += cpus_of_gpus(order[turn], false);

  const int64_t each = std::max<int64_t>(needs.cpus_per_task, cpus_of_gpus(0, true));
  int64_t left = CappedProduct(demand.tasks, each);
  Portions dealt = tasks;
  for (size_t turn = 0; turn < order.size(); ++turn) {
    Portion& portion = dealt[order[turn]];
    const int64_t least = cpus_of_gpus(order[turn], false);
    if (turn < least_nodes) kept -= least;
    // A limit that only leaves the other nodes their task says nothing of this node's CPUs.
    const int64_t room = portion.limit > demand.tasks - demand.min_nodes
                             ? nodes[order[turn]]->free[kCpus]
                             : CappedProduct(portion.limit, each);
    const int64_t cpus =
        std::max({std::min(left - kept, room), least, CappedProduct(portion.count, each)});
    portion.limit = std::min(cpus / each, portion.limit);
    left -= cpus;
  }
  ShareOut(demand.tasks, demand.request->resources.distribution.nodes != NodeDistribution::kPlane,
           dealt);
  for (size_t index = 0; index < tasks.size(); ++index) tasks[index].count = dealt[index].count;
}

}  // namespace

Placement ShareOutAmong(const Inventory& inventory, const Demand& demand,
                        std::span<ChosenNode*> nodes) {
  if (!std::ranges::is_sorted(nodes, {}, &ChosenNode::node))
    std::ranges::sort(nodes, {}, &ChosenNode::node);
  const NodeNeeds& needs = demand.needs;
  const int step = needs.task_step;
  Portions groups;
  Portions gres;
  groups.reserve(nodes.size());
  gres.reserve(nodes.size());
  for (const ChosenNode* node : nodes) {
    const int fixed = demand.tasks == 0 ? needs.least.tasks : node->fixed_tasks;
    groups.push_back(fixed > 0 ? Portion{fixed / step, fixed / step}
                               : Portion{1, node->room.tasks / step});
    gres.push_back({std::min<int64_t>(demand.shared_gres, 1), node->room.shared_gres});
  }
  ShareOut(demand.shared_gres, /*evenly=*/false, gres);
  if (nodes.size() > 1 && demand.tasks > 0 && step == 1 && !demand.balance_tasks)
    DealTasksOverCpus(demand, nodes, gres, groups);
  ShareOut(demand.tasks / step, demand.balance_tasks, groups);

  Placement placement;
  placement.reserve(nodes.size());
  for (size_t index = 0; index < nodes.size(); ++index) {
    const ChosenNode& node = *nodes[index];
    const NodeLoad load{static_cast<int>(groups[index].count * step), gres[index].count};
    placement.push_back({.slot = node.slot,
                         .tasks = load.tasks,
                         .amounts = Claim(needs, inventory.ShapeOf(node.slot), load, node.free)});
  }
  if (demand.running_tasks) KeepTasks(*demand.running_tasks, placement);
  return placement;
}

}  // namespace hpcsched::selection
