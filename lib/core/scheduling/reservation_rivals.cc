#include "core/scheduling/reservation_rivals.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include <absl/strings/str_cat.h>

#include "hpcsched/hostlist.h"

namespace hpcsched::core {

absl::Status BadReservation(absl::string_view cause) {
  return absl::InvalidArgumentError(absl::StrCat("Requested reservation is invalid\n", cause));
}

absl::Status NodesAreBusy(absl::string_view cause) {
  return absl::FailedPreconditionError(absl::StrCat("Requested nodes are busy\n", cause));
}

absl::Time WholeSecond(absl::Time time) {
  return absl::UnixEpoch() + absl::Floor(time - absl::UnixEpoch(), absl::Seconds(1));
}

bool MeetInTime(Reservation a, Reservation b, TimeZone zone) {
  // Two recurring reservations that do not meet within five weeks never do.
  const absl::Time horizon = std::max(a.start, b.start) + absl::Hours(35 * 24);
  while (a.end() <= b.start || b.end() <= a.start) {
    Reservation& earlier = a.start < b.start ? a : b;
    if (!MoveToNextOccurrence(earlier, zone) || earlier.start > horizon) return false;
  }
  return true;
}

Bitstring ReservedNodes(const Config& config, const Reservation& reservation) {
  Bitstring nodes(config.node_count());
  for (const std::string& name :
       ExpandHostlist(reservation.node_list).value_or(std::vector<std::string>())) {
    if (const std::optional<NodeIndex> node = config.FindNode(name)) nodes.Set(node->value());
  }
  return nodes;
}

std::vector<const Reservation*> RivalsOf(const ClusterState& state, const Reservation& wanted) {
  std::vector<const Reservation*> rivals;
  if (wanted.overlap || wanted.maintenance) return rivals;
  for (const Reservation& other : state.cluster.reservations) {
    if (other.name == wanted.name || other.overlap || other.maintenance) continue;
    Reservation present = other;
    FloatTo(state.now, present);
    if (MeetInTime(wanted, std::move(present), state.options.zone)) rivals.push_back(&other);
  }
  return rivals;
}

Bitstring NodesOfRivals(const ClusterState& state, const Reservation& wanted) {
  Bitstring taken(state.config->node_count());
  for (const Reservation* rival : RivalsOf(state, wanted))
    taken |= ReservedNodes(*state.config, *rival);
  return taken;
}

absl::Status CheckNoOverlap(const Config& config, const Bitstring& shared) {
  if (shared.None()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("Requested reservation overlaps with another reservation\non ",
                   config.FormatNodes(shared), "; Flags=OVERLAP allows that"));
}

void ForEachRunAtStart(const ClusterState& state, const Reservation& wanted,
                       absl::FunctionRef<void(const JobRequest&, const Allocation&)> visit) {
  if (wanted.ignore_jobs) return;
  for (const JobId id : state.index.active()) {
    const Job& job = *state.jobs.Find(id);
    const auto* running = std::get_if<Running>(&job.phase);
    if (running == nullptr || job.request.bare().reservation == wanted.name) continue;
    if (WholeSecond(LimitTime(*running, state.now)) > wanted.start)
      visit(job.request.bare(), *running->run->allocation);
  }
}

}  // namespace hpcsched::core
