// Chooses a reservation's nodes, and keeps them right as the cluster changes.
#pragma once

#include <absl/status/status.h>

#include "core/state/cluster_state.h"
#include "sched/state/set_aside.h"

namespace hpcsched::core {

// `wanted` has all else of the request already.
absl::Status ChooseReservedNodes(const ClusterState& state, const EditReservationRequest& request,
                                 Reservation& wanted);

// Whether it takes all nodes of the cluster or of its partition, whichever those are.
bool FollowsConfiguration(const Reservation& reservation);
// Whether it gives up nodes that are down or drained, or under REPLACE busy, for others.
bool ExchangesNodes(const Reservation& reservation);

// Both return the nodes that it should have now, if those are others. `aside` is its own.
std::optional<Bitstring> NodesToFollow(const ClusterState& state, const Reservation& reservation);
std::optional<Bitstring> NodesAfterExchange(const ClusterState& state,
                                            const Reservation& reservation,
                                            const planning::SetAside& aside);

}  // namespace hpcsched::core
