// What AdminLevel and coordinators let a user do. Only root and SlurmUser may act as another user.
#pragma once

#include <absl/status/status.h>

#include "core/state/cluster_state.h"
#include "model/accounts.h"

namespace hpcsched::core {

AdminLevel LevelOf(const ClusterState& state, const Identity& user);
inline bool IsOperator(const ClusterState& state, const Identity& user) {
  return LevelOf(state, user) != AdminLevel::kNone;
}
absl::Status CheckAdministrator(const ClusterState& state, const Identity& caller);
absl::Status CheckOperator(const ClusterState& state, const Identity& caller);

// An operator, or a coordinator of the job's account.
bool Oversees(const ClusterState& state, const Identity& caller, const Job& job);
// Whether PrivateData keeps the job from the caller. The two checks then call it unknown.
bool IsHiddenFrom(const ClusterState& state, const Identity& caller, const Job& job);
// Its owner, root or SlurmUser.
absl::Status CheckOwner(const ClusterState& state, const Identity& caller, const Job& job);
// Whether the caller may cancel, hold or change the job.
absl::Status CheckMayManage(const ClusterState& state, const Identity& caller, const Job& job);

}  // namespace hpcsched::core
