// The built-in policies that follow the order of the queue.
#pragma once

#include <memory>

#include "hpcsched/policy.h"

namespace hpcsched::planning {

// No job passes one that waits for the same partition's nodes.
std::shared_ptr<SchedulingPolicy> MakeFirstComePolicy();
// Backfill within the bf_* limits of the configuration of each pass.
std::shared_ptr<SchedulingPolicy> MakeConfiguredBackfillPolicy();

}  // namespace hpcsched::planning
