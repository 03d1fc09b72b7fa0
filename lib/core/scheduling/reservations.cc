#include "core/scheduling/reservations.h"

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "base/status_macros.h"
#include "core/queue/admission.h"
#include "core/queue/scheduler.h"
#include "core/scheduling/reservation_nodes.h"
#include "core/scheduling/reservation_rivals.h"
#include "core/state/records.h"
#include "core/state/scheduler_context.h"
#include "core/state/wanted_state.h"
#include "sched/state/view.h"

namespace hpcsched::core {
namespace {

constexpr size_t kMaxReservations = 10'000;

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

absl::Status NotForThisReservation(absl::string_view cause) {
  return absl::InvalidArgumentError(
      absl::StrCat("Requested operation not supported on this system\n", cause));
}

absl::Status ApplyReservedTimes(const ClusterState& state, const EditReservationRequest& request,
                                Reservation& wanted) {
  if (request.start && *request.start != wanted.start) wanted.put_off = absl::ZeroDuration();
  wanted.start = WholeSecond(request.start.value_or(wanted.start));
  wanted.recurrence = request.recurrence.value_or(wanted.recurrence);
  if (request.float_lead && !wanted.float_lead && request.edit != Edit::kCreate)
    return NotForThisReservation("TIME_FLOAT cannot be added to a reservation");
  if (request.float_lead || wanted.float_lead) {
    constexpr absl::Duration kLongestLead = absl::Hours(100 * 365 * 24);
    if (wanted.recurrence != Recurrence::kNone)
      return NotForThisReservation("one with TIME_FLOAT cannot recur");
    const absl::Duration lead = request.float_lead.value_or(wanted.start - WholeSecond(state.now));
    if (request.float_lead || request.start)
      wanted.float_lead =
          absl::Ceil(std::clamp(lead, absl::ZeroDuration(), kLongestLead), absl::Seconds(1));
    if (request.duration) wanted.float_end.reset();
    if (request.end) wanted.float_end = WholeSecond(*request.end);
    FloatTo(state.now, wanted);
  }
  wanted.duration = request.end ? WholeSecond(*request.end) - wanted.start
                                : request.duration.value_or(wanted.duration);
  if (wanted.duration <= absl::ZeroDuration() || wanted.end() <= state.now) {
    return absl::InvalidArgumentError(
        "Invalid time specified\na reservation needs a Duration or an EndTime that lies ahead");
  }
  if (Reservation next = wanted;
      MoveToNextOccurrence(next, state.options.zone) && next.start < wanted.end()) {
    return BadReservation("it would recur before it has ended");
  }
  if (!request.purge_after) return absl::OkStatus();
  if (*request.purge_after < absl::Seconds(1))
    return absl::InvalidArgumentError("Invalid time specified\nPURGE_COMP needs at least a second");
  if (!wanted.purge_after) wanted.idle_since.reset();
  wanted.purge_after =
      *request.purge_after == absl::InfiniteDuration() ? std::nullopt : request.purge_after;
  return absl::OkStatus();
}

absl::Status ApplyReservedAccess(const EditReservationRequest& request, Reservation& wanted) {
  wanted.users = request.users.value_or(wanted.users);
  wanted.groups = request.groups.value_or(wanted.groups);
  wanted.accounts = request.accounts.value_or(wanted.accounts);
  if (wanted.users.empty() && wanted.groups.empty() && wanted.accounts.empty())
    return absl::InvalidArgumentError("Reservation request lacks users, groups or accounts");
  if (!wanted.users.empty() && !wanted.groups.empty()) {
    return absl::InvalidArgumentError(
        "Reservations can't have users and groups specified, only one or the other");
  }
  const auto is_denied = [](const std::string& name) { return name.starts_with('-'); };
  if (std::ranges::any_of(wanted.groups, is_denied))
    return absl::InvalidArgumentError("Invalid group id\ngroups can only be admitted, not denied");
  if (request.accounts && std::ranges::any_of(wanted.accounts, is_denied) &&
      !std::ranges::all_of(wanted.accounts, is_denied)) {
    return absl::InvalidArgumentError(
        "Invalid account or account/partition combination specified\naccounts are either all "
        "admitted or all denied");
  }
  return absl::OkStatus();
}

absl::Status ApplyReservationEdit(const ClusterState& state, const EditReservationRequest& request,
                                  Reservation& wanted) {
  wanted.partition = request.partition.value_or(wanted.partition);
  wanted.licenses = request.licenses.value_or(wanted.licenses);
  wanted.features = request.features.value_or(wanted.features);
  wanted.core_counts = request.core_counts.value_or(wanted.core_counts);
  wanted.gres = request.gres.value_or(wanted.gres);
  wanted.maintenance = request.maintenance.value_or(wanted.maintenance);
  wanted.ignore_jobs = request.ignore_jobs.value_or(wanted.ignore_jobs);
  wanted.overlap = request.overlap.value_or(wanted.overlap);
  wanted.magnetic = request.magnetic.value_or(wanted.magnetic);
  wanted.flexible = request.flexible.value_or(wanted.flexible);
  wanted.replace = request.replace.value_or(wanted.replace);
  wanted.replace_down = request.replace_down.value_or(wanted.replace_down);
  wanted.static_nodes = request.static_nodes.value_or(wanted.static_nodes);
  wanted.no_hold_jobs_after = request.no_hold_jobs_after.value_or(wanted.no_hold_jobs_after);
  if (wanted.static_nodes && (wanted.replace || wanted.replace_down))
    return NotForThisReservation(
        "STATIC_ALLOC keeps the nodes that REPLACE and REPLACE_DOWN exchange");
  RETURN_IF_ERROR(ApplyReservedTimes(state, request, wanted));
  RETURN_IF_ERROR(ApplyReservedAccess(request, wanted));
  RETURN_IF_ERROR(CheckReservedLicenses(state, wanted));
  return ChooseReservedNodes(state, request, wanted);
}

std::string InventName(const ClusterState& state, const EditReservationRequest& request) {
  std::string stem = "resv";
  for (const auto* names : {&request.groups, &request.users, &request.accounts}) {
    if (*names && !(*names)->empty()) stem = (*names)->front();
  }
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

// The planner knows of each waiting job which magnetic reservations it may use.
void QueueAgainForMagnets(ClusterState& state) {
  state.jobs.ForEach([&](const Job& job) {
    if (!state.scheduler->state.IsQueued(job.id)) return;
    LeaveQueue(state, job.id);
    Unsettle(state, job.id);
  });
}

void FollowChangeOfAccess(ClusterState& state, const Reservation& old, const Reservation& changed) {
  const auto access = [](const Reservation& r) { return std::tie(r.users, r.groups, r.accounts); };
  const bool admits_others = access(old) != access(changed);
  if (old.magnetic != changed.magnetic || (old.magnetic && admits_others))
    QueueAgainForMagnets(state);
  if (!admits_others) return;
  for (const JobId id : JobsInReservation(state, old.name)) Unsettle(state, id);
}

// Its running jobs get ResvOverRun to finish, unless it is flexible or drew them in. If it is gone
// for good, its waiting jobs are held, unless they name another, and are ordinary jobs once
// released.
void VacateReservation(ClusterState& state, const Reservation& reservation, bool gone) {
  const std::string& name = reservation.name;
  for (const JobId id : JobsInReservation(state, name)) {
    Job& job = Change(state, id);
    if (Run* run = RunOf(job)) {
      const bool may_stay = reservation.flexible || run->summary.reservation_lapses;
      run->summary.reservation_lapses |= gone && reservation.no_hold_jobs_after;
      if (may_stay) continue;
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
      if (!others.empty() || reservation.no_hold_jobs_after) continue;
      job.hold = Hold::kUser;
      job.note = absl::StrCat("reservation ", name, " is gone");
    }
  }
  if (gone && reservation.magnetic) QueueAgainForMagnets(state);
}

absl::Status CheckNoJobRunsIn(const ClusterState& state, const std::string& name) {
  for (const JobId id : JobsInReservation(state, name)) {
    if (RunOf(*state.jobs.Find(id)) == nullptr) continue;
    return absl::FailedPreconditionError(
        absl::StrCat("Requested reservation is in use\njob ", id.value(), " runs in it"));
  }
  return absl::OkStatus();
}

using ReservationNames = absl::flat_hash_set<std::string>;

// Those that an unfinished job names. Only PURGE_COMP asks.
ReservationNames ReservationsInUse(const ClusterState& state) {
  ReservationNames names;
  const auto purges = [](const Reservation& one) { return one.purge_after.has_value(); };
  if (std::ranges::none_of(state.cluster.reservations, purges)) return names;
  state.jobs.ForEach([&names](const Job& job) {
    if (OutcomeOf(job) != nullptr || job.request.bare().reservation.empty()) return;
    for (const absl::string_view name : ReservationChoicesOf(job.request.bare()))
      names.emplace(name);
  });
  return names;
}

// Unless a job comes. While it has some, that is when to look again: one may leave by an update.
absl::Time TimeToPurgeReservation(const ClusterState& state, bool in_use,
                                  Reservation& reservation) {
  if (!reservation.purge_after || reservation.start > state.now) return absl::InfiniteFuture();
  if (!in_use) {
    const absl::Time since = reservation.idle_since.value_or(state.now);
    reservation.idle_since = reservation.float_lead ? since : std::max(since, reservation.start);
  } else {
    reservation.idle_since.reset();
  }
  return reservation.idle_since.value_or(state.now) + *reservation.purge_after;
}

// Returns when it next has to be looked at; unset if it is gone.
std::optional<absl::Time> MoveReservationOn(ClusterState& state, bool in_use,
                                            Reservation& reservation) {
  const std::optional<absl::Time> idle_since = reservation.idle_since;
  absl::Time purge = TimeToPurgeReservation(state, in_use, reservation);
  state.cluster_unsaved = state.cluster_unsaved || reservation.idle_since != idle_since;
  if (std::min(reservation.end(), purge) <= state.now) {
    state.cluster_unsaved = true;
    const bool recurs = reservation.recurrence != Recurrence::kNone;
    VacateReservation(state, reservation, !recurs);
    if (!recurs) return std::nullopt;
    do {
      MoveToNextOccurrence(reservation, state.options.zone);
    } while (reservation.end() <= state.now);
    reservation.idle_since.reset();
    purge = TimeToPurgeReservation(state, in_use, reservation);
  }
  if (reservation.float_lead)
    return std::min(purge, reservation.float_end.value_or(absl::InfiniteFuture()));
  return std::min(purge, reservation.start > state.now ? reservation.start : reservation.end());
}

void SetReservedNodes(ClusterState& state, Reservation& reservation, const Bitstring& nodes) {
  reservation.node_list = state.config->FormatNodes(nodes);
  state.cluster_unsaved = true;
  Log(state, LogLevel::kInfo, [&] {
    return absl::StrCat("reservation ", reservation.name, " now has ",
                        nodes.None() ? "no node" : reservation.node_list);
  });
}

void TellPlannerOfReservations(ClusterState& state) {
  const std::vector<Reservation>& all = state.cluster.reservations;
  SchedulerContext& scheduler = *state.scheduler;
  scheduler.has_magnets = std::ranges::any_of(all, &Reservation::magnetic);
  scheduler.exchanging.clear();
  for (size_t position = 0; position < all.size(); ++position) {
    if (ExchangesNodes(all[position])) scheduler.exchanging.push_back(position);
  }
  scheduler.state.SetReservations(all);
  RequestPass(state);
}

}  // namespace

absl::StatusOr<std::string> EditReservation(ClusterState& state,
                                            const EditReservationRequest& request) {
  std::vector<Reservation>& all = state.cluster.reservations;
  for (Reservation& reservation : all) FloatTo(state.now, reservation);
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
    if (fresh.magnetic) QueueAgainForMagnets(state);
    all.push_back(std::move(fresh));
  } else if (known == all.end()) {
    return BadReservation(absl::StrCat("there is no reservation '", name, "'"));
  } else if (request.edit == Edit::kUpdate) {
    Reservation changed = *known;
    RETURN_IF_ERROR(ApplyReservationEdit(state, request, changed));
    FollowChangeOfAccess(state, *known, changed);
    *known = std::move(changed);
  } else {
    RETURN_IF_ERROR(CheckNoJobRunsIn(state, name));
    VacateReservation(state, *known, true);
    all.erase(known);
  }
  state.cluster_unsaved = true;
  RefreshReservations(state);
  return name;
}

void RefreshReservations(ClusterState& state) {
  std::vector<Reservation>& all = state.cluster.reservations;
  absl::Time next = absl::InfiniteFuture();
  const ReservationNames used = ReservationsInUse(state);
  ReservationNames gone;
  for (Reservation& reservation : all) {
    FloatTo(state.now, reservation);
    const std::optional<absl::Time> due =
        MoveReservationOn(state, used.contains(reservation.name), reservation);
    if (!due) gone.insert(reservation.name);
    next = std::min(next, due.value_or(next));
  }
  std::erase_if(all, [&gone](const Reservation& one) { return gone.contains(one.name); });
  for (Reservation& reservation : all) {
    if (const std::optional<Bitstring> nodes = NodesToFollow(state, reservation))
      SetReservedNodes(state, reservation, *nodes);
  }
  state.timers.Set({TimerKind::kReservations}, next);
  TellPlannerOfReservations(state);
}

void ExchangeReservedNodes(ClusterState& state) {
  SchedulerContext& scheduler = *state.scheduler;
  if (scheduler.exchanging.empty()) return;
  const SchedView& view = scheduler.state.view();
  const std::pair<uint64_t, uint64_t> progress(view.openings, state.statistics.started);
  if (std::exchange(scheduler.exchanged_at, progress) == progress &&
      state.effects.changes.nodes.empty())
    return;
  bool changed = false;
  for (const size_t position : scheduler.exchanging) {
    Reservation& reservation = state.cluster.reservations[position];
    FloatTo(state.now, reservation);
    const std::optional<Bitstring> nodes =
        NodesAfterExchange(state, reservation, (*view.reservations)[position]);
    if (nodes) SetReservedNodes(state, reservation, *nodes);
    changed = changed || nodes;
  }
  if (changed) TellPlannerOfReservations(state);
}

bool IsShutOutOfReservation(const ClusterState& state, const Job& job) {
  const JobRequest& request = job.request.bare();
  return !request.reservation.empty() &&
         std::ranges::any_of(ReservationChoicesOf(request), [&](absl::string_view name) {
           const Reservation* reservation = FindReservation(state, name);
           return reservation != nullptr && !MayUse(*reservation, *job.owner, request.account);
         });
}

// The timer stays as it is, since the time to purge only ever moves later.
void NoteUseOfReservations(ClusterState& state, const Job& job) {
  if (job.request.bare().reservation.empty()) return;
  const auto names = ReservationChoicesOf(job.request.bare());
  const Outcome* outcome = OutcomeOf(job);
  for (Reservation& reservation : state.cluster.reservations) {
    if (!reservation.purge_after || std::ranges::count(names, reservation.name) == 0) continue;
    std::optional<absl::Time> since;
    if (outcome != nullptr)
      since = std::max(outcome->ended, reservation.idle_since.value_or(outcome->ended));
    state.cluster_unsaved =
        std::exchange(reservation.idle_since, since) != since || state.cluster_unsaved;
  }
}

}  // namespace hpcsched::core
