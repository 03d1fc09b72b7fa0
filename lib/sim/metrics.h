#pragma once

#include <span>

#include "hpcsched/simulate.h"
#include "sim/machine.h"

namespace hpcsched::sim {

double BoundedSlowdown(const WorkloadJob& job, const SimulatedJob& ran);

// All but the planning time. `ran` must not be empty.
Metrics Measure(const Workload& workload, std::span<const SimulatedJob> ran, Capacity capacity);

// Sets `mean` and `margin` from `runs`, which must not be empty.
void Summarise(PolicyResult& result);

}  // namespace hpcsched::sim
