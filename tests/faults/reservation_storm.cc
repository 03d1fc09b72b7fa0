#include "faults/reservation_storm.h"

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <variant>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "hpcsched/hostlist.h"

namespace hpcsched::test {
namespace {

absl::Status BrokenReservation(const Reservation& reservation, absl::string_view what) {
  return absl::InternalError(absl::StrCat("reservation ", reservation.name, " ", what));
}

// Its name ends in the number of nodes that it was made with.
absl::Status CheckItsSize(const Reservation& reservation, const std::vector<std::string>& nodes) {
  if (reservation.choice != NodeChoice::kCounted || !reservation.parts.empty() ||
      reservation.name.ends_with(absl::StrCat("x", nodes.size()))) {
    return absl::OkStatus();
  }
  return BrokenReservation(reservation, "has shrunk or grown to " + reservation.node_list);
}

absl::Status CheckItsJobsKeepToItsCores(const Reservation& reservation, const Snapshot& snapshot,
                                        const VirtualCluster& cluster) {
  if (reservation.flexible || reservation.core_counts.empty()) return absl::OkStatus();
  std::map<std::string, int> cores;
  for (const ReservedPart& part : reservation.parts) cores[part.node] = part.cores;
  for (const JobId id : snapshot.active) {
    const Job& job = *snapshot.jobs.Find(id);
    const auto* running = std::get_if<Running>(&job.phase);
    // One that was suspended has lent its cores to others. One that was drawn in may have outlasted
    // a reservation that a retry has made again.
    if (running == nullptr || running->suspension ||
        running->run->summary.suspended_for > absl::ZeroDuration() ||
        !running->run->summary.pauses.empty() || running->run->summary.reservation_lapses ||
        cluster.WasStoredAsSuspended(job.run_id()) ||
        job.request->reservation != reservation.name) {
      continue;
    }
    for (const NodeShare& share : running->run->allocation->nodes) {
      const std::string& node = snapshot.config->node(share.node).name;
      if ((cores[node] -= static_cast<int>(share.cpus.Count())) < 0)
        return BrokenReservation(reservation, absl::StrCat("has given job ", id.value(),
                                                           " more of ", node, " than it has"));
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<Reservation> ReservationStorm::Present() const {
  return cluster_->controller().TakeSnapshot()->reservations;
}

EditReservationRequest ReservationStorm::SomeEdit(Dice below) {
  const std::vector<Reservation> present = Present();
  if (!present.empty() && below(2) == 0) {
    EditReservationRequest edit{.edit = below(3) == 0 ? Edit::kDelete : Edit::kUpdate,
                                .name = present[static_cast<size_t>(below(present.size()))].name};
    edit.magnetic = below(2) == 0;
    if (below(3) == 0) edit.duration = absl::Minutes(1 + below(20));
    return edit;
  }
  const int nodes = 1 + below(2);
  EditReservationRequest request{
      .name = absl::StrCat("r", ++made_, "x", nodes),
      .start = cluster_->controller_now() + absl::Minutes(below(2)) * below(5),
      .duration = absl::Minutes(1 + below(20)),
      .users = std::vector<std::string>{"0"}};
  const int kind = below(7);
  if (kind < 3) request.node_count = nodes;
  if (kind == 1) request.replace = true;
  if (kind == 2) request.replace_down = true;
  if (kind == 3) request.node_list = absl::StrCat("n", 1 + below(4));
  if (kind == 4 || kind == 5) request.core_counts = std::vector{1 + below(3)};
  if (kind >= 5) request.gres = std::vector<GresTotal>{{"gpu", "", 1 + below(2)}};
  request.ignore_jobs = below(2) == 0;
  request.magnetic = below(3) == 0;
  request.flexible = below(4) == 0;
  request.no_hold_jobs_after = below(2) == 0;
  if (below(4) == 0) request.purge_after = absl::Seconds(10 + below(120));
  if (below(6) == 0) {
    request.float_lead = absl::Minutes(below(10));
  } else if (below(6) == 0) {
    request.recurrence = Recurrence::kHourly;
  }
  return request;
}

void ReservationStorm::MaybeName(Dice below, JobRequest& request) const {
  const std::vector<Reservation> present = Present();
  if (!present.empty() && below(3) == 0)
    request.reservation = present[static_cast<size_t>(below(present.size()))].name;
}

std::vector<EditReservationRequest> ReservationStorm::Relief() const {
  std::vector<EditReservationRequest> deletions;
  for (const Reservation& reservation : Present())
    deletions.push_back({.edit = Edit::kDelete, .name = reservation.name});
  return deletions;
}

absl::Status ReservationStorm::CheckAlways() const {
  if (!cluster_->has_controller()) return absl::OkStatus();
  const std::shared_ptr<const Snapshot> snapshot = cluster_->controller().TakeSnapshot();
  const std::vector<Reservation>& all = snapshot->reservations;
  std::multimap<std::string, const Reservation*> holders;
  for (const Reservation& one : all) {
    ASSIGN_OR_RETURN(const std::vector<std::string> nodes, ExpandHostlist(one.node_list));
    RETURN_IF_ERROR(CheckItsSize(one, nodes));
    RETURN_IF_ERROR(CheckItsJobsKeepToItsCores(one, *snapshot, *cluster_));
    for (const std::string& node : one.float_lead ? std::vector<std::string>() : nodes) {
      for (auto [other, end] = holders.equal_range(node); other != end; ++other) {
        const Reservation& rival = *other->second;
        if ((one.parts.empty() || rival.parts.empty()) && one.start < rival.end() &&
            rival.start < one.end())
          return BrokenReservation(one, absl::StrCat("shares ", node, " with ", rival.name));
      }
      holders.emplace(node, &one);
    }
  }
  absl::Status verdict;
  snapshot->jobs.ForEach([&](const Job& job) {
    const std::string& name = job.request.bare().reservation;
    if (std::holds_alternative<Pending>(job.phase) && !name.empty() &&
        std::ranges::count(all, name, &Reservation::name) == 0)
      verdict = absl::InternalError(
          absl::StrCat("job ", job.id.value(), " waits for reservation ", name, ", which is gone"));
  });
  return verdict;
}

}  // namespace hpcsched::test
