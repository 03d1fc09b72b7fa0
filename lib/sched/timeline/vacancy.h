// The earliest place for a job with --exclusive=topo, which needs its nodes' neighbours idle too,
// whether or not it could use them.
#pragma once

#include <optional>

#include "sched/timeline/sweep.h"
#include "sched/timeline/timeline.h"

namespace hpcsched::planning {

// The first time, from `from` on, at which nothing is on the node for `length`.
Tick VacantFrom(Timeline& timeline, Slot slot, Tick from, Tick length);

std::optional<SweepAnswer> SweepVacancies(Timeline& timeline, const SweepQuestion& question);

}  // namespace hpcsched::planning
