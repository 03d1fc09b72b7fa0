#include "select/node_needs.h"

#include <algorithm>

#include "select/arithmetic.h"
#include "select/shared_gpus.h"

namespace hpcsched::selection {
namespace {

bool Serves(const Shape::GresKind& kind, const GresNeed& need) {
  return kind.name == need.name && (need.type == kAnyGresType || kind.type == need.type);
}

int64_t GpusOf(const NodeNeeds& needs, NodeLoad load) {
  int64_t gpus = 0;
  for (const GresNeed& need : needs.gres) {
    if (need.is_gpu) gpus += GresCount(needs, need, load);
  }
  return gpus;
}

int64_t GpusOf(const Shape& shape) {
  int64_t gpus = 0;
  for (size_t kind = 0; kind < shape.gres.size(); ++kind) {
    if (shape.gres[kind].is_gpu) gpus += shape.capacity[kFirstGres + kind];
  }
  return gpus;
}

// The memory that goes with `cpus` of the node's CPUs.
int64_t MemoryWith(const NodeNeeds& needs, const Shape& shape, NodeLoad load, int64_t cpus) {
  switch (needs.memory_rule) {
    case MemoryRule::kPerNode:
      return needs.memory;
    case MemoryRule::kPerCpu:
      if (needs.memory_for_whole_node) cpus = shape.capacity[kCpus];
      // Threads that the job leaves idle bring no memory.
      if (needs.threads_per_core < shape.cpus_per_core) {
        cpus = DivideUp(cpus, shape.cpus_per_core) * needs.threads_per_core;
      }
      return CappedProduct(needs.memory, cpus);
    case MemoryRule::kPerGpu:
      return CappedProduct(needs.memory,
                           needs.memory_for_whole_node ? GpusOf(shape) : GpusOf(needs, load));
    case MemoryRule::kAll:
      return std::min(shape.capacity[kMemory], MostMemory(needs, cpus).value_or(kHugeCount));
    case MemoryRule::kProportional:
      return std::min(CappedProduct(shape.capacity[kMemory], cpus) /
                          std::max<int64_t>(shape.capacity[kCpus], 1),
                      MostMemory(needs, cpus).value_or(kHugeCount));
  }
  return 0;
}

void MoveKind(const Shape& shape, size_t kind, int64_t count, Amounts& left, Amounts& taken) {
  if (count == 0) return;
  if (shape.gres[kind].part) {
    MoveParts(shape, kind, count, left, taken);
  } else if (shape.gres[kind].is_gpu && !shape.gpus.empty()) {
    MoveWholeGpus(shape, kind, count, left, taken);
  }
  left[kFirstGres + kind] -= count;
  taken[kFirstGres + kind] += count;
}

// Moves the job's generic resources from `left` to `taken`. False if some are lacking.
bool MoveGres(const NodeNeeds& needs, const Shape& shape, NodeLoad load, Amounts& left,
              Amounts& taken) {
  for (const GresNeed& need : needs.gres) {
    int64_t wanted = GresCount(needs, need, load);
    for (size_t kind = 0; kind < shape.gres.size(); ++kind) {
      if (!Serves(shape.gres[kind], need)) continue;
      const int64_t count = std::min(KindAmong(shape, kind, left), wanted);
      // A job's parts of one kind are all of one GPU.
      if (shape.gres[kind].part && (count < wanted || taken[kFirstGres + kind] > 0)) continue;
      MoveKind(shape, kind, count, left, taken);
      wanted -= count;
    }
    if (wanted > 0) return false;
  }
  return true;
}

bool GresFit(const NodeNeeds& needs, const Shape& shape, NodeLoad load, AmountsView free) {
  if (needs.gres.size() <= 1) {
    return needs.gres.empty() ||
           GresAmong(shape, needs.gres[0], free) >= GresCount(needs, needs.gres[0], load);
  }
  Amounts left(free.begin(), free.end());
  Amounts taken(free.size());
  return MoveGres(needs, shape, load, left, taken);
}

// No more fit, and mostly just these do.
int64_t MostTasksIn(const NodeNeeds& needs, const Shape& shape, AmountsView free) {
  if (needs.overcommit) return kUnbounded;
  int64_t cpus = free[kCpus];
  if (needs.memory_rule == MemoryRule::kPerCpu && needs.threads_per_core >= shape.cpus_per_core &&
      CappedProduct(needs.memory, cpus) > free[kMemory]) {
    cpus = free[kMemory] / needs.memory;
  }
  return needs.cpus_per_task == 1 ? cpus : cpus / needs.cpus_per_task;
}

// The largest number from `low`, which fits, to `high` that fits.
template <typename FitsWith>
int64_t LargestThatFits(int64_t low, int64_t high, FitsWith fits) {
  if (high <= low) return low;
  if (fits(high)) return high;
  while (high - low > 1) {
    const int64_t middle = low + ((high - low) / 2);
    (fits(middle) ? low : high) = middle;
  }
  return low;
}

}  // namespace

int64_t GresCount(const NodeNeeds& needs, const GresNeed& need, NodeLoad load) {
  if (need.is_shared_out) return load.shared_gres;
  if (need.per_task == 0) return need.per_node;
  return std::max(need.per_node,
                  CappedProduct(need.per_task, DivideUp(load.tasks, needs.task_step)));
}

int64_t KindAmong(const Shape& shape, size_t kind, AmountsView amounts) {
  if (shape.gres[kind].part) return PartsAmong(shape, kind, amounts);
  if (shape.gres[kind].is_gpu && !shape.gpus.empty()) return WholeGpusAmong(shape, kind, amounts);
  return std::max<int64_t>(amounts[kFirstGres + kind], 0);
}

int64_t GresAmong(const Shape& shape, const GresNeed& need, AmountsView amounts) {
  int64_t count = 0;
  for (size_t kind = 0; kind < shape.gres.size(); ++kind) {
    if (!Serves(shape.gres[kind], need)) continue;
    const int64_t more = KindAmong(shape, kind, amounts);
    count = shape.gres[kind].part ? std::max(count, more) : count + more;
  }
  return count;
}

int64_t CpusNeeded(const NodeNeeds& needs, const Shape& shape, NodeLoad load) {
  const int64_t tasks = needs.overcommit ? 1 : load.tasks;
  int64_t cpus = std::max<int64_t>(tasks * needs.cpus_per_task, needs.min_cpus);
  if (needs.cpus_per_gpu > 0) {
    cpus = std::max(cpus, CappedProduct(GpusOf(needs, load), needs.cpus_per_gpu));
  }
  // WithinMaxMemPerCpu sees to the other sizes, whose CPUs do not depend on the node's GPUs.
  if (needs.memory_rule == MemoryRule::kPerGpu && needs.max_memory_per_cpu > 0) {
    cpus = std::max(
        cpus, DivideUp(MemoryWith(needs, shape, load, cpus), needs.max_memory_per_cpu.value_or(1)));
  }
  if (needs.threads_per_core < shape.cpus_per_core) {
    cpus = CappedProduct(DivideUp(cpus, needs.threads_per_core), shape.cpus_per_core);
  }
  if (needs.tasks_per_core < shape.cpus_per_core) {
    cpus = std::max(cpus, DivideUp(tasks, needs.tasks_per_core) * shape.cpus_per_core);
  }
  if (shape.cpu_unit == 1 || cpus > shape.capacity[kCpus]) return cpus;
  return std::min(DivideUp(cpus, shape.cpu_unit) * shape.cpu_unit, shape.capacity[kCpus]);
}

int64_t MemoryNeeded(const NodeNeeds& needs, const Shape& shape, NodeLoad load) {
  return MemoryWith(needs, shape, load, CpusNeeded(needs, shape, load));
}

std::optional<int64_t> MostMemory(const NodeNeeds& needs, int64_t cpus) {
  if (needs.max_memory_per_cpu) return CappedProduct(*needs.max_memory_per_cpu, cpus);
  return needs.max_memory_per_node;
}

int64_t MemoryAllowedOnNode(const NodeNeeds& needs) {
  const int64_t most = needs.max_memory_per_node.value_or(0);
  return most > 0 ? most : kHugeCount;
}

bool IsSuitable(const NodeNeeds& needs, const Shape& shape) {
  const Node& node = *shape.model;
  return node.sockets >= needs.min_sockets && node.cores_per_socket >= needs.min_cores_per_socket &&
         (needs.threads_per_core == kUnbounded ||
          node.threads_per_core >= needs.threads_per_core) &&
         node.tmp_disk.value() >= needs.tmp_disk;
}

bool Fits(const NodeNeeds& needs, const Shape& shape, NodeLoad load, AmountsView free) {
  if (needs.whole && free[kCpus] < shape.capacity[kCpus]) return false;
  const int64_t cpus = CpusNeeded(needs, shape, load);
  return cpus <= free[kCpus] && cpus <= needs.max_cpus &&
         MemoryWith(needs, shape, load, cpus) <=
             std::min(free[kMemory], MemoryAllowedOnNode(needs)) &&
         load.tasks <= int64_t{needs.tasks_per_socket} * shape.model->sockets &&
         GresFit(needs, shape, load, free);
}

std::optional<NodeLoad> RoomFor(const NodeNeeds& needs, const Shape& shape, AmountsView free) {
  const NodeLoad least = needs.least;
  if (!Fits(needs, shape, least, free) || !IsSuitable(needs, shape)) return std::nullopt;
  if (least == needs.most) return least;

  const int step = needs.task_step;
  const int64_t most_tasks = std::min<int64_t>(needs.most.tasks, MostTasksIn(needs, shape, free));
  const int64_t groups = LargestThatFits(least.tasks / step, most_tasks / step, [&](int64_t count) {
    return Fits(needs, shape, {static_cast<int>(count * step), least.shared_gres}, free);
  });
  const int64_t gres = LargestThatFits(
      least.shared_gres, needs.most.shared_gres,
      [&](int64_t count) { return Fits(needs, shape, {least.tasks, count}, free); });
  return NodeLoad{.tasks = static_cast<int>(groups * step), .shared_gres = gres};
}

Amounts Claim(const NodeNeeds& needs, const Shape& shape, NodeLoad load, AmountsView free) {
  Amounts taken(free.size());
  taken[kCpus] = needs.whole ? free[kCpus] : CpusNeeded(needs, shape, load);
  taken[kMemory] = MemoryWith(needs, shape, load, taken[kCpus]);
  if (!needs.whole && needs.gres.empty()) return taken;
  Amounts left(free.begin(), free.end());
  MoveGres(needs, shape, load, left, taken);
  if (!needs.whole) return taken;
  taken[kMemory] = std::min({taken[kMemory], free[kMemory], MemoryAllowedOnNode(needs)});
  // With a whole node go its GPUs, and so no parts of them but those that were asked for.
  for (size_t kind = 0; kind < shape.gres.size(); ++kind) {
    if (!shape.gres[kind].part) MoveKind(shape, kind, KindAmong(shape, kind, left), left, taken);
  }
  return taken;
}

}  // namespace hpcsched::selection
