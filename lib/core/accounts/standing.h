#pragma once

#include <string>

#include "accounting/fair_share.h"
#include "config/settings.h"
#include "model/job.h"
#include "sched/priority.h"

namespace hpcsched::core {

// What the priority formula needs to know of the job in one of its partitions.
PriorityStanding StandingOf(const Job& job, const std::string& partition,
                            const accounting::ShareTable& shares, const PrioritySettings& settings);

}  // namespace hpcsched::core
