// Hands each kind of request to the code that carries it out, and puts it on record.
#pragma once

#include <absl/status/status.h>

#include "core/state/cluster_state.h"

namespace hpcsched::core {

// Sees to the reply, unless it returns an error or the call has paused.
absl::Status CarryOut(ClusterState& state, Call& call);

}  // namespace hpcsched::core
