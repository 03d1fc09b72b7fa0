// Whether a job is too long for the time that recurring and floating reservations leave.
#pragma once

#include <vector>

#include "sched/state/view.h"

namespace hpcsched::planning {

// The longest time between two occurrences, or the lead of one that floats.
Tick LongestGapOf(const SetAside& aside);

// The reservations because of which the component would never start, even on an idle cluster.
std::vector<const SetAside*> LeavingNoGap(const SchedView& view, const Component& component,
                                          UserId user, Tick now);

}  // namespace hpcsched::planning
