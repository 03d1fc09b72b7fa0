#pragma once

#include <functional>

#include <absl/status/statusor.h>

#include "core/state/cluster_state.h"
#include "protocol/accounts.h"

namespace hpcsched::core {

// See Controller::DrafterFor.
std::function<void(Call&)> AccountDrafterFor(const ClusterState& state, const Call& call);

// It takes the call's draft if that is still current, and puts its changes on record itself.
absl::StatusOr<AccountsEdited> EditAccounts(ClusterState& state, const Call& call,
                                            const EditAccountsRequest& request);

}  // namespace hpcsched::core
