// Backfill that lets small, short jobs go first for as long as nobody else has waited long.
// It goes by time limits alone.
//
// Within each priority tier, a pass:
//  1. starts the quick jobs that fit, unless the first overdue job has given way to them enough;
//  2. starts overdue jobs in the order of the queue, and reserves for the first that does not fit;
//  3. if that made no reservation, does the same with the others, least CPU time first;
//  4. backfills: overdue jobs first, then the others, short and narrow before long and wide.
// Nothing else delays the first overdue job, so every job starts in the end.
#pragma once

#include <memory>

#include "hpcsched/policy.h"

namespace hpcsched {

std::shared_ptr<SchedulingPolicy> MakeAdaptivePolicy();

}  // namespace hpcsched
