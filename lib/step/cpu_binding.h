// Which of a step's CPUs on one node each of its tasks runs on. Pure computation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "hpcsched/bitstring.h"
#include "hpcsched/job.h"
#include "protocol/launch.h"
#include "protocol/supervisor.h"

namespace hpcsched::step {

struct CpuBindingQuery {
  std::span<const CpuPlace> places;  // By the node's CPU number.
  Bitstring cpus;                    // The step's.
  size_t tasks = 1;
  int cpus_per_task = 1;
  Distribution distribution;
  CpuBinding binding;
  // For each task, the CPUs near its GPUs, which it gets first. May be empty, as may each entry.
  std::vector<Bitstring> near_gpus;
};

struct TaskCpus {
  Bitstring cpus;                    // By the node's CPU number.
  std::vector<uint32_t> os_indices;  // Ascending.
};

// InvalidArgument for a list that names CPUs or domains outside the step.
absl::StatusOr<std::vector<TaskCpus>> BindCpus(const CpuBindingQuery& query);

// The NUMA nodes of the `task`th task on this node. Empty if its memory is not bound.
std::vector<uint32_t> BindMemory(const MemoryBinding& binding, std::span<const CpuPlace> places,
                                 size_t task, const Bitstring& task_cpus);

}  // namespace hpcsched::step
