// Backfill that lets small, short jobs go first for as long as nobody else has waited long.
// It goes by time limits alone, and keeps nothing between passes.
//
// Within each priority tier, a pass:
//  1. starts the quick jobs that fit, unless the first job in the queue is starving;
//  2. starts overdue jobs in the order of the queue, and reserves for the first that does not fit;
//  3. if that made no reservation, does the same with the others, least CPU time first;
//  4. backfills: overdue jobs first, then the others, short and narrow before long and wide.
// Behind a starving job it is EASY, so every job starts in the end.
#pragma once

#include <memory>

#include "hpcsched/policy.h"

namespace hpcsched {

std::shared_ptr<SchedulingPolicy> MakeAdaptivePolicy();

}  // namespace hpcsched
