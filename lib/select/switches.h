// Placement by topology.conf.
#pragma once

#include "hpcsched/select.h"

namespace hpcsched::selection {

// Takes nodes below the lowest switch that has enough, from as few of its leaves as it can. Of
// equal choices it takes the fullest switch, which keeps the emptier ones for larger jobs.
void TakeFromFewestSwitches(const SelectQuery& query, PlacementBuilder& placement);

}  // namespace hpcsched::selection
