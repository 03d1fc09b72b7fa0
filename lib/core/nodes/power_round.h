// Decides which nodes are to be powered up and down now, and when to look again.
#pragma once

#include "core/state/cluster_state.h"

namespace hpcsched::core {

// It looks at every node, so the calls are spaced by the size of the cluster.
void LookAtPower(ClusterState& state);

}  // namespace hpcsched::core
