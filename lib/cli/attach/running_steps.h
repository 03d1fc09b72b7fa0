#pragma once

#include <vector>

#include <absl/status/statusor.h>

#include "client/session.h"
#include "model/job_selector.h"
#include "protocol/queries.h"

namespace hpcsched::cli {

// The step that `selector` names, with its layout: one row for each component, in order. Never
// empty.
absl::StatusOr<std::vector<StepRow>> FindRunningSteps(client::Session& session,
                                                      const JobSelector& selector);

}  // namespace hpcsched::cli
