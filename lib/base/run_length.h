// Counts per node as in SLURM_TASKS_PER_NODE: "2(x3),1" is 2, 2, 2, 1.
#pragma once

#include <span>
#include <string>

namespace hpcsched {

std::string FormatRunLengths(std::span<const int> counts);

}  // namespace hpcsched
