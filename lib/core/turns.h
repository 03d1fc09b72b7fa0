// A change to many jobs takes several turns, so that other calls are served between them.
#pragma once

#include "core/state/cluster_state.h"

namespace hpcsched::core {

// What is left to do joins the unfinished calls.
void GiveFirstTurn(ClusterState& state, Call& call);
// To the unfinished call that has waited longest. There must be one.
void GiveNextTurn(ClusterState& state);

}  // namespace hpcsched::core
