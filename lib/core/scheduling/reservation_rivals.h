// What stands in the way of a reservation: other reservations, and jobs that run past its start.
#pragma once

#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "core/state/cluster_state.h"

namespace hpcsched::core {

absl::Status BadReservation(absl::string_view cause);
absl::Status NodesAreBusy(absl::string_view cause);

// Commands print and read whole seconds, so finer parts must not decide what overlaps.
absl::Time WholeSecond(absl::Time time);
bool MeetInTime(Reservation a, Reservation b, TimeZone zone);

// Without those that have left the configuration.
Bitstring ReservedNodes(const Config& config, const Reservation& reservation);
// The others with which it may not share anything.
std::vector<const Reservation*> RivalsOf(const ClusterState& state, const Reservation& wanted);
Bitstring NodesOfRivals(const ClusterState& state, const Reservation& wanted);
// FailedPrecondition unless `shared` is empty.
absl::Status CheckNoOverlap(const Config& config, const Bitstring& shared);
// None under IGNORE_JOBS, and never its own.
void ForEachRunAtStart(const ClusterState& state, const Reservation& wanted,
                       absl::FunctionRef<void(const JobRequest&, const Allocation&)> visit);

}  // namespace hpcsched::core
