// Job requests as short text, for tests.
#pragma once

#include <vector>

#include <absl/strings/string_view.h>
#include <absl/time/time.h>

#include "hpcsched/job.h"

namespace hpcsched::test {

// Reads sbatch's long options without their dashes: "nodes=2-4 time=60 exclusive gpus=a100:2".
// Times are minutes, and begin and deadline count from `epoch`. An unknown word aborts.
JobRequest RequestFrom(absl::string_view words, absl::Time epoch);

// The same for each component, with " : " between them.
std::vector<JobRequest> ComponentsFrom(absl::string_view words, absl::Time epoch);

}  // namespace hpcsched::test
