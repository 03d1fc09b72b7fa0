#include "core/scheduling/reservations.h"

#include <algorithm>
#include <utility>
#include <variant>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "base/status_macros.h"
#include "core/queue/admission.h"
#include "core/queue/scheduler.h"
#include "core/state/node_records.h"
#include "core/state/records.h"
#include "core/state/scheduler_context.h"
#include "core/state/wanted_state.h"

namespace hpcsched::core {
namespace {

constexpr size_t kMaxReservations = 10'000;
// Two recurring reservations that do not meet within five weeks never do.
constexpr absl::Duration kRecurrenceHorizon = absl::Hours(35 * 24);

absl::Status BadReservation(absl::string_view cause) {
  return absl::InvalidArgumentError(absl::StrCat("Requested reservation is invalid\n", cause));
}

// Commands print and read whole seconds, so finer parts must not decide what overlaps.
absl::Time WholeSecond(absl::Time time) {
  return absl::UnixEpoch() + absl::Floor(time - absl::UnixEpoch(), absl::Seconds(1));
}

bool MeetInTime(Reservation a, Reservation b, TimeZone zone) {
  const absl::Time horizon = std::max(a.start, b.start) + kRecurrenceHorizon;
  while (a.end() <= b.start || b.end() <= a.start) {
    Reservation& earlier = a.start < b.start ? a : b;
    if (!MoveToNextOccurrence(earlier, zone) || earlier.start > horizon) return false;
  }
  return true;
}

Bitstring NodesOfOthers(const ClusterState& state, const Reservation& wanted) {
  Bitstring taken(state.config->node_count());
  if (wanted.overlap || wanted.maintenance) return taken;
  for (const Reservation& other : state.cluster.reservations) {
    if (other.name == wanted.name || other.overlap || other.maintenance) continue;
    if (!MeetInTime(wanted, other, state.options.zone)) continue;
    if (const auto nodes = state.config->ParseNodes(other.node_list); nodes.ok()) taken |= *nodes;
  }
  return taken;
}

Bitstring NodesBusyAtStart(const ClusterState& state, const Reservation& wanted) {
  Bitstring busy(state.config->node_count());
  if (wanted.ignore_jobs) return busy;
  for (const JobId id : state.index.active()) {
    const Job& job = *state.jobs.Find(id);
    const auto* running = std::get_if<Running>(&job.phase);
    if (running == nullptr || job.request.bare().reservation == wanted.name) continue;
    if (WholeSecond(LimitTime(*running, state.now)) <= wanted.start) continue;
    for (const NodeShare& share : running->run->allocation->nodes) busy.Set(share.node.value());
  }
  return busy;
}

absl::StatusOr<Bitstring> NodesInScope(const Config& config, const Reservation& wanted) {
  const Partition* partition = wanted.partition.empty() ? config.default_partition()
                                                        : config.FindPartition(wanted.partition);
  if (partition != nullptr) return partition->nodes;
  if (wanted.partition.empty()) return Bitstring::Full(config.node_count());
  return absl::InvalidArgumentError("Invalid partition name specified");
}

absl::StatusOr<Bitstring> PickReservedNodes(const ClusterState& state, const Reservation& wanted,
                                            int count) {
  ASSIGN_OR_RETURN(Bitstring free, NodesInScope(*state.config, wanted));
  free -= NodesOfOthers(state, wanted) | NodesBusyAtStart(state, wanted);
  for (const size_t node : free) {
    if (!wanted.maintenance && !IsUsable(state.nodes[node])) free.Clear(node);
  }
  if (count <= 0) return BadReservation("NodeCnt must be above zero");
  // One that is resized keeps the nodes that it has.
  const Bitstring kept =
      state.config->ParseNodes(wanted.node_list).value_or(Bitstring(free.size())) & free;
  const auto total = static_cast<size_t>(count);
  if (std::optional<Bitstring> fewer = kept.Pick(total)) return *std::move(fewer);
  if (const std::optional<Bitstring> more = (free - kept).Pick(total - kept.Count()))
    return kept | *more;
  return absl::FailedPreconditionError(absl::StrCat(
      "Requested nodes are busy\n", count, " were asked for; ", free.Count(), " are free then"));
}

absl::Status ChooseNodes(const ClusterState& state, const EditReservationRequest& request,
                         Reservation& wanted) {
  const Config& config = *state.config;
  if (request.node_count && !request.node_list) {
    ASSIGN_OR_RETURN(const Bitstring picked, PickReservedNodes(state, wanted, *request.node_count));
    wanted.node_list = config.FormatNodes(picked);
    return absl::OkStatus();
  }
  const std::string& list = request.node_list ? *request.node_list : wanted.node_list;
  ASSIGN_OR_RETURN(const Bitstring scope, NodesInScope(config, wanted));
  Bitstring nodes(config.node_count());
  if (!wanted.partition.empty() && (list == "ALL" || (list.empty() && wanted.licenses.empty()))) {
    nodes = scope;
  } else if (!list.empty()) {
    absl::StatusOr<Bitstring> named = config.ParseNodes(list);
    if (!named.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat("Invalid node name specified\n", named.status().message()));
    }
    nodes = *std::move(named);
  }
  if (nodes.None() && wanted.licenses.empty()) {
    return BadReservation("it needs Nodes, NodeCnt, PartitionName or Licenses");
  }
  if (const Bitstring taken = nodes & NodesOfOthers(state, wanted); taken.Any()) {
    return absl::FailedPreconditionError(
        absl::StrCat("Requested reservation overlaps with another reservation\non ",
                     config.FormatNodes(taken), "; Flags=OVERLAP allows that"));
  }
  // What is already reserved and does not move earlier has been checked before.
  const bool moves = request.node_list || request.start || request.edit == Edit::kCreate;
  if (const Bitstring busy = nodes & NodesBusyAtStart(state, wanted); moves && busy.Any()) {
    return absl::FailedPreconditionError(
        absl::StrCat("Requested nodes are busy\njobs on ", config.FormatNodes(busy),
                     " run past its start; Flags=IGNORE_JOBS allows that"));
  }
  wanted.node_list = config.FormatNodes(nodes);
  return absl::OkStatus();
}

absl::Status CheckReservedLicenses(const ClusterState& state, const Reservation& wanted) {
  for (const LicenseRequest& asked : wanted.licenses) {
    const std::vector<License>& all = state.settings().licenses;
    const auto known = std::ranges::find(all, asked.name, &License::name);
    int64_t free = known == all.end() ? 0 : known->count;
    for (const Reservation& other : state.cluster.reservations) {
      if (other.name == wanted.name || !MeetInTime(wanted, other, state.options.zone)) continue;
      for (const LicenseRequest& held : other.licenses) {
        if (held.name == asked.name) free -= held.count;
      }
    }
    if (asked.count > 0 && asked.count <= free) continue;
    return absl::InvalidArgumentError(absl::StrCat("Invalid license specification\n", asked.count,
                                                   " of ", asked.name, " were asked for; ", free,
                                                   " can be reserved"));
  }
  return absl::OkStatus();
}

absl::Status ApplyReservationEdit(const ClusterState& state, const EditReservationRequest& request,
                                  Reservation& wanted) {
  if (request.start && *request.start != wanted.start) wanted.put_off = absl::ZeroDuration();
  wanted.start = WholeSecond(request.start.value_or(wanted.start));
  wanted.duration = request.end ? WholeSecond(*request.end) - wanted.start
                                : request.duration.value_or(wanted.duration);
  wanted.partition = request.partition.value_or(wanted.partition);
  wanted.users = request.users.value_or(wanted.users);
  wanted.accounts = request.accounts.value_or(wanted.accounts);
  wanted.licenses = request.licenses.value_or(wanted.licenses);
  wanted.recurrence = request.recurrence.value_or(wanted.recurrence);
  wanted.maintenance = request.maintenance.value_or(wanted.maintenance);
  wanted.ignore_jobs = request.ignore_jobs.value_or(wanted.ignore_jobs);
  wanted.overlap = request.overlap.value_or(wanted.overlap);
  if (wanted.duration <= absl::ZeroDuration() || wanted.end() <= state.now) {
    return absl::InvalidArgumentError(
        "Invalid time specified\na reservation needs a Duration or an EndTime that lies ahead");
  }
  if (Reservation next = wanted;
      MoveToNextOccurrence(next, state.options.zone) && next.start < wanted.end()) {
    return BadReservation("it would recur before it has ended");
  }
  if (wanted.users.empty() && wanted.accounts.empty())
    return absl::InvalidArgumentError("Reservation request lacks users, groups or accounts");
  const auto is_denied = [](const std::string& name) { return name.starts_with('-'); };
  if (request.accounts && std::ranges::any_of(wanted.accounts, is_denied) &&
      !std::ranges::all_of(wanted.accounts, is_denied)) {
    return absl::InvalidArgumentError(
        "Invalid account or account/partition combination specified\naccounts are either all "
        "admitted or all denied");
  }
  RETURN_IF_ERROR(CheckReservedLicenses(state, wanted));
  return ChooseNodes(state, request, wanted);
}

std::string InventName(const ClusterState& state, const EditReservationRequest& request) {
  const auto& names =
      request.accounts && !request.accounts->empty() ? request.accounts : request.users;
  const std::string stem = names && !names->empty() ? names->front() : "resv";
  for (int number = 1;; ++number) {
    std::string name = absl::StrCat(stem, "_", number);
    if (FindReservation(state, name) == nullptr) return name;
  }
}

std::vector<JobId> JobsInReservation(const ClusterState& state, const std::string& name) {
  std::vector<JobId> jobs;
  state.jobs.ForEach([&](const Job& job) {
    if (OutcomeOf(job) == nullptr &&
        std::ranges::count(ReservationChoicesOf(job.request.bare()), name) > 0)
      jobs.push_back(job.id);
  });
  return jobs;
}

// Its running jobs get ResvOverRun to finish. If it is gone for good, its waiting jobs are held,
// unless they name another, and are ordinary jobs once released.
void VacateReservation(ClusterState& state, const std::string& name, bool gone) {
  for (const JobId id : JobsInReservation(state, name)) {
    Job& job = Change(state, id);
    if (Run* run = RunOf(job)) {
      const absl::Duration limit =
          RunTime(job, state.now) + state.settings().jobs.reservation_over_run;
      run->summary.time_limit = std::min(run->summary.time_limit, limit);
      RetimeRun(state, job);
      ResendRun(state, job);
    } else if (gone) {
      std::vector<std::string> others = absl::StrSplit(job.request.bare().reservation, ',');
      std::erase(others, name);
      ChangeRequest(state, job,
                    [&](JobRequest& request) { request.reservation = absl::StrJoin(others, ","); });
      if (!others.empty()) continue;
      job.hold = Hold::kUser;
      job.note = absl::StrCat("reservation ", name, " is gone");
    }
  }
}

absl::Status DeleteReservation(ClusterState& state, const std::string& name) {
  for (const JobId id : JobsInReservation(state, name)) {
    if (RunOf(*state.jobs.Find(id)) == nullptr) continue;
    return absl::FailedPreconditionError(
        absl::StrCat("Requested reservation is in use\njob ", id.value(), " runs in it"));
  }
  VacateReservation(state, name, true);
  std::erase_if(state.cluster.reservations, [&](const Reservation& r) { return r.name == name; });
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> EditReservation(ClusterState& state,
                                            const EditReservationRequest& request) {
  std::vector<Reservation>& all = state.cluster.reservations;
  std::string name = request.name.empty() && request.edit == Edit::kCreate
                         ? InventName(state, request)
                         : request.name;
  const auto known = std::ranges::find(all, name, &Reservation::name);
  if (request.edit == Edit::kCreate) {
    if (known != all.end()) return absl::AlreadyExistsError("Duplicate reservation name");
    if (all.size() >= kMaxReservations) {
      return BadReservation(absl::StrCat("there are ", kMaxReservations, " already"));
    }
    Reservation fresh{.name = name, .start = state.now};
    RETURN_IF_ERROR(ApplyReservationEdit(state, request, fresh));
    all.push_back(std::move(fresh));
  } else if (known == all.end()) {
    return BadReservation(absl::StrCat("there is no reservation '", name, "'"));
  } else if (request.edit == Edit::kUpdate) {
    Reservation changed = *known;
    RETURN_IF_ERROR(ApplyReservationEdit(state, request, changed));
    *known = std::move(changed);
  } else {
    RETURN_IF_ERROR(DeleteReservation(state, name));
  }
  state.cluster_unsaved = true;
  RefreshReservations(state);
  return name;
}

void RefreshReservations(ClusterState& state) {
  std::vector<Reservation>& all = state.cluster.reservations;
  for (Reservation& reservation : all) {
    if (reservation.end() > state.now) continue;
    state.cluster_unsaved = true;
    const bool recurs = reservation.recurrence != Recurrence::kNone;
    VacateReservation(state, reservation.name, !recurs);
    while (recurs && reservation.end() <= state.now) {
      MoveToNextOccurrence(reservation, state.options.zone);
    }
  }
  std::erase_if(all, [&](const Reservation& r) { return r.end() <= state.now; });
  absl::Time next = absl::InfiniteFuture();
  for (const Reservation& reservation : all) {
    next = std::min(next, reservation.start > state.now ? reservation.start : reservation.end());
  }
  state.timers.Set({TimerKind::kReservations}, next);
  state.scheduler->state.SetReservations(all);
  RequestPass(state);
}

}  // namespace hpcsched::core
