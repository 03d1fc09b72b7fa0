// scontrol update SuspendExcNodes=, SuspendExcParts= and SuspendExcStates=.
#pragma once

#include <absl/status/status.h>

#include "core/state/cluster_state.h"

namespace hpcsched::core {

absl::Status SetSuspendExclusions(ClusterState& state, const SetSuspendExclusionsRequest& request);
// After a reconfigure: the file's are in force again, unless ReconfigFlags keeps the others.
void ResetSuspendExclusions(ClusterState& state);

}  // namespace hpcsched::core
