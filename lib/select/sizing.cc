#include "select/sizing.h"

#include <algorithm>
#include <optional>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "config/settings.h"
#include "model/resources.h"
#include "select/arithmetic.h"
#include "select/memory_limit.h"
#include "select/refusal.h"

namespace hpcsched::selection {
namespace {

int AsInt(int64_t count) { return static_cast<int>(std::min<int64_t>(count, kUnbounded)); }

std::optional<int> Positive(std::optional<int> count) {
  return count.value_or(0) > 0 ? count : std::nullopt;
}

// The counts that the request states or implies.
struct StatedCounts {
  std::optional<int> min_nodes;
  std::optional<int> max_nodes;
  std::optional<int> tasks;
  std::optional<int> tasks_per_node;
};

struct StatedGres {
  GresNeed need;
  int64_t total = 0;
};

// Merges the requests for each name and type.
absl::StatusOr<std::vector<StatedGres>> CollectGres(const Inventory& inventory,
                                                    const Resources& resources) {
  std::vector<StatedGres> stated;
  for (const GresRequest& gres : GresInEffect(resources)) {
    if (gres.count <= 0) continue;
    const std::optional<GresWord> name = inventory.FindGresWord(gres.name);
    const std::optional<GresWord> type = inventory.FindGresWord(gres.type);
    if (!name || !type) return RefuseUnknownGres(inventory.config(), gres);
    auto entry = std::ranges::find_if(stated, [&](const StatedGres& other) {
      return other.need.name == *name && other.need.type == *type;
    });
    if (entry == stated.end()) {
      const bool is_gpu = absl::EqualsIgnoreCase(gres.name, "gpu");
      entry = stated.insert(entry, {.need = {.name = *name, .type = *type, .is_gpu = is_gpu}});
    }
    const int64_t count = std::min(gres.count, kHugeCount);
    if (gres.scope == GresScope::kJob) {
      entry->total = count;
    } else if (gres.scope == GresScope::kTask) {
      entry->need.per_task = count;
    } else {
      const bool per_socket = gres.scope == GresScope::kSocket;
      const int factor = per_socket ? Positive(resources.sockets_per_node).value_or(1) : 1;
      entry->need.per_node = std::max(entry->need.per_node, CappedProduct(count, factor));
    }
  }
  std::ranges::stable_partition(
      stated, [](const StatedGres& gres) { return gres.need.type != kAnyGresType; });
  return stated;
}

// A total beside a count for each node or task says how many of those there are.
absl::Status ResolveGresTotal(StatedGres& gres, bool is_only_total, StatedCounts& counts) {
  const auto imply = [&gres](int64_t each, std::optional<int>& count, absl::string_view what) {
    if (gres.total % each != 0 || (count && *count != gres.total / each)) {
      return RefuseGres(absl::StrCat("a total of ", gres.total, " does not go with ", each,
                                     " for each ", what,
                                     count ? absl::StrCat(" and ", *count, " ", what, "s") : ""));
    }
    count = AsInt(gres.total / each);
    gres.total = 0;
    return absl::OkStatus();
  };
  if (gres.need.per_task > 0) return imply(gres.need.per_task, counts.tasks, "task");
  if (gres.need.per_node == 0 && !is_only_total) {
    gres.need.per_node = DivideUp(gres.total, counts.min_nodes.value_or(1));
  }
  if (gres.need.per_node > 0) {
    const int nodes = AsInt(gres.total / gres.need.per_node);
    if (counts.min_nodes < nodes && nodes <= counts.max_nodes) counts.min_nodes = nodes;
    RETURN_IF_ERROR(imply(gres.need.per_node, counts.min_nodes, "node"));
    counts.max_nodes = counts.min_nodes;
  } else if (gres.total < counts.min_nodes.value_or(1)) {
    return RefuseGres(absl::StrCat("a total of ", gres.total, " is less than one for each of ",
                                   *counts.min_nodes, " nodes"));
  }
  return absl::OkStatus();
}

// --ntasks-per-gpu: tasks come in groups, each with its GPU.
absl::Status GroupTasksByGpu(const Inventory& inventory, int per_gpu, std::vector<StatedGres>& gres,
                             StatedCounts& counts, NodeNeeds& needs) {
  auto gpus = std::ranges::find_if(gres, [](const StatedGres& each) { return each.need.is_gpu; });
  if (gpus == gres.end()) {
    const std::optional<GresWord> name = inventory.FindGresWord("gpu");
    if (!name) return RefuseUnknownGres(inventory.config(), GresRequest());
    gpus = gres.insert(gpus, {.need = {.name = *name, .is_gpu = true}});
  }
  if (gpus->need.per_node > 0) {
    counts.tasks_per_node = AsInt(CappedProduct(gpus->need.per_node, per_gpu));
    return absl::OkStatus();
  }
  const int tasks =
      gpus->total > 0 ? AsInt(CappedProduct(gpus->total, per_gpu)) : counts.tasks.value_or(per_gpu);
  if (tasks % per_gpu != 0 || counts.tasks.value_or(tasks) != tasks) {
    return RefuseGres(absl::StrCat(counts.tasks.value_or(tasks), " tasks do not go with ", per_gpu,
                                   " for each GPU"));
  }
  counts.tasks = tasks;
  needs.task_step = per_gpu;
  gpus->need.per_task = 1;
  gpus->total = 0;
  return absl::OkStatus();
}

absl::Status ReadGres(const Inventory& inventory, StatedCounts& counts, Demand& demand) {
  const Resources& resources = demand.request->resources;
  if (resources.gres.empty() && !resources.tasks_per_gpu) return absl::OkStatus();
  ASSIGN_OR_RETURN(std::vector<StatedGres> stated, CollectGres(inventory, resources));
  const auto totals =
      std::ranges::count_if(stated, [](const StatedGres& gres) { return gres.total > 0; });
  for (StatedGres& gres : stated) {
    if (gres.total > 0) RETURN_IF_ERROR(ResolveGresTotal(gres, totals == 1, counts));
  }
  if (const std::optional<int> per_gpu = Positive(resources.tasks_per_gpu)) {
    RETURN_IF_ERROR(GroupTasksByGpu(inventory, *per_gpu, stated, counts, demand.needs));
  }
  for (StatedGres& gres : stated) {
    if (gres.need.per_task > 0 && gres.need.per_node >= gres.need.per_task &&
        demand.needs.task_step == 1) {
      const int room = AsInt(gres.need.per_node / gres.need.per_task);
      counts.tasks_per_node = std::min(counts.tasks_per_node.value_or(room), room);
    }
    gres.need.is_shared_out = gres.total > 0;
    demand.shared_gres += gres.total;
    demand.needs.gres.push_back(gres.need);
  }
  return absl::OkStatus();
}

void ReadCpus(const Config& config, const Resources& resources, const ResourceDefaults& defaults,
              Demand& demand) {
  NodeNeeds& needs = demand.needs;
  needs.cpus_per_task = Positive(resources.cpus_per_task).value_or(1);
  needs.min_cpus = Positive(resources.min_cpus_per_node).value_or(1);
  needs.max_cpus = demand.partition->max_cpus_per_node.value_or(kUnbounded);
  if (std::ranges::any_of(needs.gres, &GresNeed::is_gpu)) {
    const int by_default = resources.cpus_per_task ? 0 : defaults.default_cpus_per_gpu.value_or(0);
    needs.cpus_per_gpu = Positive(resources.cpus_per_gpu).value_or(by_default);
  }
  needs.tasks_per_core = Positive(resources.tasks_per_core)
                             .value_or(config.settings().select.one_task_per_core ? 1 : kUnbounded);
  needs.tasks_per_socket = Positive(resources.tasks_per_socket).value_or(kUnbounded);
  needs.threads_per_core = Positive(resources.threads_per_core).value_or(kUnbounded);
  needs.min_sockets = resources.sockets_per_node.value_or(0);
  needs.min_cores_per_socket = resources.cores_per_socket.value_or(0);
  needs.tmp_disk = resources.tmp_disk.value_or(Megabytes()).value();
  needs.overcommit = resources.overcommit;
}

void ChooseMemoryRule(const Resources& resources, const ResourceDefaults& defaults, bool tracked,
                      NodeNeeds& needs) {
  const auto choose = [&needs](MemoryRule rule, const std::optional<Megabytes>& size) {
    if (!size) return false;
    needs.memory = std::clamp<int64_t>(size->value(), 0, kHugeCount);
    needs.memory_rule = needs.memory == 0 ? MemoryRule::kAll : rule;
    return true;
  };
  const bool has_gpus = std::ranges::any_of(needs.gres, &GresNeed::is_gpu);
  const bool chosen =
      choose(MemoryRule::kPerNode, resources.memory_per_node) ||
      choose(MemoryRule::kPerCpu, resources.memory_per_cpu) ||
      (has_gpus && (choose(MemoryRule::kPerGpu, resources.memory_per_gpu) ||
                    choose(MemoryRule::kPerGpu, defaults.default_memory_per_gpu))) ||
      choose(MemoryRule::kPerCpu, defaults.default_memory_per_cpu) ||
      choose(MemoryRule::kPerNode, defaults.default_memory_per_node);
  if (!chosen && tracked) needs.memory_rule = MemoryRule::kProportional;
}

absl::Status ApplyMemoryLimits(const ResourceDefaults& defaults, Demand& demand) {
  NodeNeeds& needs = demand.needs;
  if (const auto most = defaults.max_memory_per_cpu) needs.max_memory_per_cpu = most->value();
  if (const auto most = defaults.max_memory_per_node) needs.max_memory_per_node = most->value();
  if (needs.memory_rule == MemoryRule::kProportional || needs.memory_rule == MemoryRule::kAll)
    return absl::OkStatus();
  const int64_t per_node = needs.max_memory_per_node.value_or(0);
  if (per_node == 0) return absl::OkStatus();
  if (needs.memory > per_node) {
    return RefuseNodes(absl::StrCat("the job asks for ", needs.memory, " MB on a node; partition ",
                                    demand.partition->name, " allows ", per_node, " MB"));
  }
  if (needs.memory_rule == MemoryRule::kPerCpu) {
    needs.max_cpus = std::min(needs.max_cpus, AsInt(per_node / needs.memory));
  }
  return absl::OkStatus();
}

// The planner counts tasks, so CPUs beyond theirs are placed as if more tasks ran.
void CountCpusAsTasks(int cpus, StatedCounts& counts, Demand& demand) {
  const int places = cpus / demand.needs.cpus_per_task;
  if (places <= counts.tasks.value_or(counts.min_nodes.value_or(1))) return;
  demand.running_tasks = counts.tasks.value_or(1);
  if (counts.tasks)
    counts.max_nodes = std::min(counts.max_nodes.value_or(kUnbounded), *counts.tasks);
  counts.tasks = places;
}

int NodesThatRulesNeed(const NodeRules* rules) {
  if (rules == nullptr) return 1;
  int64_t counted = 0;
  for (const FeatureCount& feature : rules->counts) counted += feature.count;
  return std::max({1, AsInt(counted), static_cast<int>(rules->required.size())});
}

absl::Status ReadNodeCounts(StatedCounts counts, Demand& demand) {
  const JobRequest& request = *demand.request;
  const int step = demand.needs.task_step;
  const int named = NodesThatRulesNeed(demand.rules.get());
  const bool is_range = counts.min_nodes && counts.max_nodes > counts.min_nodes;
  if (counts.tasks && counts.tasks_per_node && !counts.min_nodes) {
    counts.min_nodes = counts.max_nodes =
        std::max(named, AsInt(DivideUp(*counts.tasks, *counts.tasks_per_node)));
  }
  if (counts.max_nodes.value_or(named) < named) {
    const std::string cause = absl::StrCat("the job names or counts ", named,
                                           " nodes, but may have only ", *counts.max_nodes);
    return demand.rules && !demand.rules->counts.empty() ? RefuseNodes(cause)
                                                         : RefuseNodeCount(cause);
  }

  demand.min_nodes = std::max(counts.min_nodes.value_or(demand.partition->min_nodes), named);
  const bool grows = counts.tasks || demand.shared_gres > 0;
  demand.max_nodes = counts.max_nodes.value_or(grows ? kUnbounded : demand.min_nodes);
  if (counts.tasks) demand.max_nodes = std::min(demand.max_nodes, *counts.tasks / step);
  if (demand.shared_gres > 0)
    demand.max_nodes = AsInt(std::min<int64_t>(demand.max_nodes, demand.shared_gres));
  // Every node has a task, so as in Slurm fewer tasks mean fewer nodes, unless those are named.
  demand.max_nodes = std::max(demand.max_nodes, named);
  demand.min_nodes = std::min(demand.min_nodes, demand.max_nodes);
  demand.tasks = counts.tasks ? std::max<int64_t>(*counts.tasks, int64_t{named} * step) : 0;
  demand.shared_gres = demand.shared_gres > 0 ? std::max<int64_t>(demand.shared_gres, named) : 0;

  // More nodes would bring no more GPUs to a job that counts those in all or by task.
  const bool counts_gpus = std::ranges::any_of(demand.needs.gres, [](const GresNeed& need) {
    return need.is_gpu && (need.is_shared_out || need.per_task > 0);
  });
  const bool wants_most = request.spread || (is_range && !request.use_min_nodes && !counts_gpus);
  demand.wanted_nodes = wants_most ? demand.max_nodes : demand.min_nodes;
  demand.balance_tasks = request.spread || demand.needs.whole || demand.needs.overcommit;

  NodeNeeds& needs = demand.needs;
  needs.least = {.tasks = counts.tasks ? step : counts.tasks_per_node.value_or(1),
                 .shared_gres = std::min<int64_t>(demand.shared_gres, 1)};
  needs.most = {
      .tasks = counts.tasks ? counts.tasks_per_node.value_or(kUnbounded) : needs.least.tasks,
      .shared_gres = demand.shared_gres};
  return absl::OkStatus();
}

}  // namespace

int CpuSharersOf(const Partition& partition, Sharing sharing) {
  const bool shares =
      partition.oversubscribe == OverSubscribeMode::kForce ||
      (partition.oversubscribe == OverSubscribeMode::kYes && sharing == Sharing::kOversubscribe);
  return shares && sharing != Sharing::kExclusive ? std::max(partition.max_share, 1) : 1;
}

bool IsExclusiveToUser(const Partition& partition, Sharing sharing) {
  return partition.exclusive_user || sharing == Sharing::kExclusiveUser;
}

bool IsExclusiveTopo(const Partition& partition, const JobRequest& request) {
  return partition.exclusive_topo || AsksForExclusiveTopo(request);
}

absl::Status ReadSizes(const Inventory& inventory, bool whole_nodes, std::optional<int> nodes,
                       Demand& demand) {
  const JobRequest& request = *demand.request;
  const Resources& resources = request.resources;
  const Partition& partition = *demand.partition;
  demand.exclusive_topo = IsExclusiveTopo(partition, request);
  demand.needs.whole = whole_nodes || demand.exclusive_topo ||
                       request.sharing == Sharing::kExclusive ||
                       partition.oversubscribe == OverSubscribeMode::kExclusive;
  demand.exclusive_to_user = IsExclusiveToUser(partition, request.sharing);
  demand.cpu_sharers = demand.exclusive_topo ? 1 : CpuSharersOf(partition, request.sharing);
  demand.time_limit =
      request.time_limit.value_or(partition.default_time.value_or(partition.max_time));

  StatedCounts counts{.min_nodes = Positive(resources.min_nodes),
                      .max_nodes = Positive(resources.max_nodes),
                      .tasks = Positive(resources.tasks),
                      .tasks_per_node = Positive(resources.tasks_per_node)};
  if (nodes) counts.min_nodes = counts.max_nodes = nodes;
  if (counts.min_nodes) counts.max_nodes = std::max(counts.max_nodes, counts.min_nodes);
  RETURN_IF_ERROR(ReadGres(inventory, counts, demand));
  const ResourceDefaults defaults = inventory.config().DefaultsOf(partition);
  const std::optional<Resources> limited = WithinMaxMemPerCpu(resources, defaults);
  const Resources& granted = limited ? *limited : resources;
  ReadCpus(inventory.config(), granted, defaults, demand);
  ChooseMemoryRule(granted, defaults, inventory.tracks_memory(), demand.needs);
  RETURN_IF_ERROR(ApplyMemoryLimits(defaults, demand));
  demand.needs.memory_for_whole_node = request.sharing == Sharing::kExclusive &&
                                       (resources.memory_per_cpu || resources.memory_per_gpu);
  const bool cpus_anywhere = request.min_cpus && CpusMayLieAnywhere(granted);
  if (cpus_anywhere) CountCpusAsTasks(request.min_cpus.value_or(1), counts, demand);
  RETURN_IF_ERROR(ReadNodeCounts(counts, demand));
  if (request.min_cpus && !cpus_anywhere)
    demand.needs.min_cpus = std::max(demand.needs.min_cpus, *request.min_cpus / demand.max_nodes);

  NodeLoad& most = demand.needs.most;
  if (demand.tasks > 0) {
    const int64_t on_others = int64_t{demand.min_nodes - 1} * demand.needs.task_step;
    most.tasks = AsInt(std::min<int64_t>(most.tasks, demand.tasks - on_others));
    if (resources.overcommit) {
      most.tasks = std::min(most.tasks, SettingsOf(inventory.config()).jobs.max_tasks_per_node);
    }
  }
  if (demand.shared_gres > 0) most.shared_gres -= demand.min_nodes - 1;
  return absl::OkStatus();
}

bool FitToNodes(const Inventory& inventory, Demand& demand) {
  NodeNeeds& needs = demand.needs;
  NodeLoad roomiest{.tasks = 0};
  int64_t fewest_cpus = kHugeCount;
  for (const NodeSet::ShapeCount& kind : demand.nodes->shapes) {
    const Shape& shape = inventory.shape(kind.shape);
    const std::optional<NodeLoad> room = RoomFor(needs, shape, shape.capacity);
    if (!room) continue;
    roomiest = {.tasks = std::max(roomiest.tasks, room->tasks),
                .shared_gres = std::max(roomiest.shared_gres, room->shared_gres)};
    fewest_cpus = std::min(
        fewest_cpus, needs.whole ? shape.capacity[kCpus] : CpusNeeded(needs, shape, needs.least));
  }
  if (roomiest.tasks == 0) return false;

  needs.most = roomiest;
  int64_t nodes = std::max<int64_t>(demand.min_nodes, DivideUp(demand.tasks, roomiest.tasks));
  if (demand.shared_gres > 0) {
    nodes = std::max(nodes, DivideUp(demand.shared_gres, roomiest.shared_gres));
  }
  demand.min_nodes = AsInt(std::min<int64_t>(nodes, demand.max_nodes));
  demand.wanted_nodes = std::max(demand.wanted_nodes, demand.min_nodes);
  demand.least_cpus =
      std::max(CappedProduct(demand.min_nodes, fewest_cpus),
               needs.overcommit ? 0 : CappedProduct(demand.tasks, needs.cpus_per_task));

  const int others = demand.max_nodes - 1;
  needs.least = {
      .tasks = AsInt(std::max<int64_t>(needs.least.tasks,
                                       demand.tasks - CappedProduct(others, roomiest.tasks))),
      .shared_gres = std::max(needs.least.shared_gres,
                              demand.shared_gres - CappedProduct(others, roomiest.shared_gres))};
  return true;
}

}  // namespace hpcsched::selection
