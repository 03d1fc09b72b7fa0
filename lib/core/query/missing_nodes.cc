#include "core/query/missing_nodes.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

namespace hpcsched::query {

MissingNodes::Obstacles MissingNodes::ObstaclesFor(const JobRequest& request) const {
  const Snapshot& snapshot = context_.snapshot;
  const Config& config = *snapshot.config;
  const Bitstring none(config.node_count());
  Bitstring usable = none;
  for (const std::string& name : request.partitions) {
    if (const Partition* partition = config.FindPartition(name)) usable |= partition->nodes;
  }
  Bitstring out = none;
  for (const size_t index : usable) {
    const NodeRecord& node = (*snapshot.nodes)[index].record;
    out.Assign(index, node.down || node.drain);
  }
  const std::string& named = request.resources.required_nodes;
  const Bitstring required = out & (named.empty() ? none : config.ParseNodes(named).value_or(none));
  Obstacles obstacles{.out_of_service = config.FormatNodes(required.None() ? out : required),
                      .required = !required.None()};
  for (Reservation reservation : snapshot.reservations) {
    FloatTo(context_.now, reservation);
    if (reservation.maintenance && reservation.end() > context_.now &&
        !(usable & config.ParseNodes(reservation.node_list).value_or(none)).None()) {
      obstacles.maintenance = std::min(obstacles.maintenance, reservation.start);
    }
  }
  return obstacles;
}

std::string MissingNodes::CauseFor(const Job& job) {
  const JobRequest& request = job.request.bare();
  const auto [entry, is_new] =
      known_.try_emplace({request.partitions, request.resources.required_nodes});
  if (is_new) entry->second = ObstaclesFor(request);
  const Obstacles& obstacles = entry->second;
  if (!obstacles.required && obstacles.maintenance < context_.now + job.demand.time_limit)
    return "Reserved for maintenance";
  if (obstacles.out_of_service.empty()) return "May be reserved for other job";
  return absl::StrCat("UnavailableNodes:", obstacles.out_of_service);
}

}  // namespace hpcsched::query
