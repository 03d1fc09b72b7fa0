// Refuses requests that make no sense on any cluster. Clients are not trusted to have checked.
#pragma once

#include <span>

#include <absl/status/status.h>

#include "config/settings.h"
#include "hpcsched/job.h"

namespace hpcsched::core {

// Without the lengths of its texts.
absl::Status CheckJobNumbers(const JobRequest& request);
absl::Status CheckJobRequest(const JobRequest& request);
absl::Status CheckScript(const BatchScript& script, const JobSettings& settings);
absl::Status CheckStepRequests(std::span<const StepRequest> components);

}  // namespace hpcsched::core
