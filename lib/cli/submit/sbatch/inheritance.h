// What a batch script inherits from the caller of sbatch.
#pragma once

#include <cstdint>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "cli/options/console.h"
#include "cli/submit/job_options.h"
#include "hpcsched/job.h"
#include "model/environment.h"

namespace hpcsched::cli {

// By --export, --export-file and --get-user-env. A job that does not get all of the caller's
// variables starts from those of a login shell.
absl::StatusOr<Environment> InheritVariables(const JobOptions& options, const Environment& caller,
                                             const Console& console);

// This process's soft limits that `names` lists, as --propagate does. All of them if it is empty.
absl::StatusOr<std::vector<ProcessLimit>> InheritLimits(absl::string_view names);

uint32_t InheritUmask(const Environment& caller);

}  // namespace hpcsched::cli
