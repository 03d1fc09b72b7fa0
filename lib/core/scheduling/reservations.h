// Makes, changes and ends reservations.
#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "core/state/cluster_state.h"

namespace hpcsched::core {

// Returns the reservation's name.
absl::StatusOr<std::string> EditReservation(ClusterState& state,
                                            const EditReservationRequest& request);
// Moves on or removes those that have ended, and tells the planner of the rest.
void RefreshReservations(ClusterState& state);
// At the end of every call: exchanges nodes that are down, drained or, under REPLACE, busy.
void ExchangeReservedNodes(ClusterState& state);
// Whether the job names one whose users, groups or accounts no longer include it.
bool IsShutOutOfReservation(const ClusterState& state, const Job& job);
// For PURGE_COMP, after any change to a job.
void NoteUseOfReservations(ClusterState& state, const Job& job);

}  // namespace hpcsched::core
