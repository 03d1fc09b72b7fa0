#include "sim/replay/administration.h"

#include <algorithm>
#include <string>
#include <vector>

#include <absl/strings/str_join.h>

#include "sim/replay/copied_jobs.h"

namespace hpcsched::sim {
namespace {

// No record says when a reservation was made, but it was after every start that it would have
// prevented, and before any job named it.
absl::Time EarliestMaking(const Reservation& reservation, const ClusterCopy& history,
                          const Config& config) {
  const auto nodes_of = [&config](const std::string& node_list) {
    return config.ParseNodes(KnownNodesOf(node_list, config)).value_or(Bitstring());
  };
  const Bitstring reserved = nodes_of(reservation.node_list);
  absl::Time made = history.begin - absl::Seconds(1);
  absl::Time named = absl::InfiniteFuture();
  for (const Job& job : history.jobs) {
    const RunSummary* run = SummaryOf(job);
    if (std::ranges::count(ReservationChoicesOf(*job.request), reservation.name) > 0) {
      named = std::min(named, job.submitted);
    } else if (run != nullptr &&
               run->started + run->time_limit > (reservation.float_lead
                                                     ? run->started + *reservation.float_lead
                                                     : reservation.start) &&
               nodes_of(run->tres.node_list).Overlaps(reserved)) {
      made = std::max({made, history.begin, run->started + absl::Microseconds(1)});
    }
  }
  return std::min(made, std::max(named, history.begin - absl::Seconds(1)));
}

// The same parts of those of its nodes that are left.
void AskForSameParts(const Reservation& reservation, const Config& config,
                     EditReservationRequest& request) {
  Reservation left = reservation;
  std::erase_if(left.parts,
                [&config](const ReservedPart& part) { return !config.FindNode(part.node); });
  request.node_list = absl::StrJoin(
      left.parts, ",", [](std::string* text, const ReservedPart& part) { *text += part.node; });
  request.gres = GresOfParts(left);
  if (reservation.core_counts.empty()) return;
  request.core_counts.emplace();
  for (const ReservedPart& part : left.parts) request.core_counts->push_back(part.cores);
}

EditReservationRequest RequestFor(const Reservation& reservation, const Config& config) {
  EditReservationRequest request{.name = reservation.name,
                                 .start = reservation.start,
                                 .duration = reservation.duration,
                                 .node_list = KnownNodesOf(reservation.node_list, config),
                                 .partition = config.FindPartition(reservation.partition) != nullptr
                                                  ? reservation.partition
                                                  : "",
                                 .users = reservation.users,
                                 .accounts = reservation.accounts,
                                 .licenses = reservation.licenses,
                                 .recurrence = reservation.recurrence,
                                 .maintenance = reservation.maintenance,
                                 .ignore_jobs = true,
                                 .overlap = true,
                                 .groups = reservation.groups,
                                 .magnetic = reservation.magnetic,
                                 .flexible = reservation.flexible,
                                 .no_hold_jobs_after = reservation.no_hold_jobs_after,
                                 .float_lead = reservation.float_lead};
  request.end = reservation.float_end;
  if (!reservation.parts.empty()) AskForSameParts(reservation, config, request);
  const absl::StatusOr<Bitstring> nodes = config.ParseNodes(request.node_list.value_or(""));
  if ((reservation.replace || reservation.replace_down) && nodes.ok() && nodes->Any()) {
    request.node_count = static_cast<int>(nodes->Count());
    request.features = reservation.features;
    request.replace = reservation.replace;
    request.replace_down = reservation.replace_down;
  }
  return request;
}

}  // namespace

std::vector<AdministrativeCall> AdministrationOf(const ClusterCopy& history, const SetUp& set_up) {
  const Config& config = *set_up.config;
  std::vector<AdministrativeCall> calls;
  for (const Outage& outage : set_up.outages) {
    if (outage.since <= history.begin) continue;
    calls.push_back(
        {.time = outage.since,
         .request = UpdateNodesRequest{
             .node_list = outage.node, .command = NodeCommand::kDrain, .reason = "outage"}});
  }
  for (const Reservation& reservation : history.reservations) {
    const absl::Time made = EarliestMaking(reservation, history, config);
    calls.push_back({.time = made, .request = RequestFor(reservation, config)});
    if (!reservation.purge_after) continue;
    // It is there now, so no earlier pause between its jobs has ended it.
    calls.push_back({.time = std::max(made, reservation.idle_since.value_or(history.now)),
                     .request = EditReservationRequest{.edit = Edit::kUpdate,
                                                       .name = reservation.name,
                                                       .purge_after = reservation.purge_after}});
  }
  return calls;
}

}  // namespace hpcsched::sim
