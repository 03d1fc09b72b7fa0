// Counts per node as in SLURM_TASKS_PER_NODE: "2(x3),1" is 2, 2, 2, 1.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

namespace hpcsched {

std::string FormatRunLengths(std::span<const int> counts);

// Refuses more values than a hostlist may have names.
absl::StatusOr<std::vector<int>> ParseRunLengths(absl::string_view text);

}  // namespace hpcsched
