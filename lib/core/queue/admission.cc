#include "core/queue/admission.h"

#include <algorithm>
#include <optional>
#include <utility>

#include <absl/container/inlined_vector.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "base/duration.h"
#include "base/status_macros.h"
#include "config/settings.h"
#include "config/words.h"
#include "core/accounts/account_checks.h"
#include "core/accounts/authority.h"
#include "core/accounts/charges.h"
#include "core/queue/request_checks.h"
#include "core/state/records.h"
#include "core/state/scheduler_context.h"
#include "select/memory_limit.h"

namespace hpcsched::core {
namespace {

bool Lists(const std::vector<std::string>& list, absl::string_view name) {
  return std::ranges::any_of(
      list, [name](const std::string& entry) { return absl::EqualsIgnoreCase(entry, name); });
}

absl::Status NotPermitted(absl::string_view slurm_line, const Partition& partition,
                          absl::string_view rule) {
  return absl::PermissionDeniedError(
      absl::StrCat(slurm_line, "\npartition ", partition.name, " ", rule));
}

absl::StatusOr<const Partition*> ResolvePartition(const Config& config, const std::string& name) {
  const Partition* partition = config.FindPartition(name);
  if (partition == nullptr) {
    std::vector<absl::string_view> known;
    for (const Partition& other : config.partitions()) {
      if (!other.hidden) known.emplace_back(other.name);
    }
    return absl::InvalidArgumentError(
        absl::StrCat("Invalid partition name specified\ninvalid partition specified: ", name,
                     "; there are: ", absl::StrJoin(known, ", ")));
  }
  // Bounded, since alternates may form a ring.
  for (size_t hops = 0; hops < config.partitions().size(); ++hops) {
    const bool closed =
        partition->state == PartitionState::kDrain || partition->state == PartitionState::kInactive;
    const Partition* alternate = closed ? config.FindPartition(partition->alternate) : nullptr;
    if (alternate == nullptr) break;
    partition = alternate;
  }
  return partition;
}

absl::Status CheckReservation(const ClusterState& state, const Identity& owner,
                              JobRequest& request) {
  if (request.reservation.empty()) return absl::OkStatus();
  constexpr size_t kMostReservations = 32;
  const auto names = ReservationChoicesOf(request);
  if (names.size() > kMostReservations) {
    return absl::InvalidArgumentError(absl::StrCat(
        "Requested reservation is invalid\na job may name at most ", kMostReservations));
  }
  std::vector<std::string> partitions;
  for (const absl::string_view name : names) {
    const Reservation* reservation = FindReservation(state, name);
    if (reservation == nullptr) {
      return absl::InvalidArgumentError(
          absl::StrCat("Requested reservation is invalid\nthere is no reservation '", name, "'"));
    }
    if (!MayUse(*reservation, owner, request.account)) {
      return absl::PermissionDeniedError(
          absl::StrCat("Access denied to requested reservation\nreservation ", name,
                       " is for other users or accounts"));
    }
    if (reservation->float_lead) {
      return absl::PermissionDeniedError(
          absl::StrCat("Access denied to requested reservation\nreservation ", name,
                       " has TIME_FLOAT, so no job can run in it"));
    }
    const Partition* usual = state.config->default_partition();
    const std::string& partition =
        reservation->partition.empty() && usual != nullptr ? usual->name : reservation->partition;
    if (!partition.empty() && std::ranges::count(partitions, partition) == 0)
      partitions.push_back(partition);
  }
  if (request.partitions.empty()) request.partitions = std::move(partitions);
  return absl::OkStatus();
}

absl::Status OverPartitionLimit(const Admission& admission, const Partition& partition) {
  absl::string_view line = "Requested partition configuration not available now";
  if (std::cmp_greater(admission.cpus, partition.total_cpus)) {
    line = "More processors requested than permitted";
  } else if (admission.blocked_by == Reason::kPartitionTimeLimit) {
    line = "Requested time limit is invalid (missing or exceeds some limit)";
  } else if (admission.blocked_by == Reason::kPartitionNodeLimit) {
    line = "Node count specification invalid";
  }
  return absl::InvalidArgumentError(absl::StrCat(line, "\n", admission.explanation));
}

absl::Status CheckLeastTime(const ClusterState& state, const JobRequest& request,
                            const Partition& partition) {
  if (!request.min_time_limit) return absl::OkStatus();
  const auto too_long = [](absl::string_view limit, absl::Duration allowed) {
    return absl::InvalidArgumentError(
        absl::StrCat("Invalid time-min specification (exceeds job's time or other limits)\n", limit,
                     " allows only ", FormatLongDuration(allowed)));
  };
  if (*request.min_time_limit > partition.max_time)
    return too_long("partition " + partition.name, partition.max_time);
  const absl::Duration left = request.deadline.value_or(absl::InfiniteFuture()) - state.now;
  if (left > absl::ZeroDuration() && *request.min_time_limit > left)
    return too_long("the deadline", left);
  return absl::OkStatus();
}

absl::Status CheckBatchFeatures(const JobRequest& request) {
  if (request.batch_features.empty()) return absl::OkStatus();
  const std::vector<absl::string_view> allowed =
      absl::StrSplit(request.resources.constraint, absl::ByAnyChar("&|,()[]*"), absl::SkipEmpty());
  for (const absl::string_view feature :
       absl::StrSplit(request.batch_features, absl::ByAnyChar("&|"))) {
    if (std::ranges::count(allowed, feature) > 0) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("Job --batch option is invalid or not a subset of --constraints\n'", feature,
                     "' is no feature of --constraint"));
  }
  return absl::OkStatus();
}

// How a request fares in each of the partitions that it names.
struct PartitionVerdicts {
  absl::InlinedVector<const Partition*, 1> usable;
  std::optional<Admission> best;
  std::vector<absl::Status> refusals;
  absl::Status over_limit;
};

absl::Status TryPartitions(const ClusterState& state, const Identity& owner,
                           const JobRequest& request, PartitionVerdicts& verdicts) {
  for (const std::string& name : request.partitions) {
    ASSIGN_OR_RETURN(const Partition* partition, ResolvePartition(*state.config, name));
    absl::Status access = CheckAccess(state, *partition, owner, request);
    const accounting::TermsPtr terms = TermsIn(state, owner, request, *partition);
    access.Update(CheckLeastTime(state, request, terms ? *terms->partition : *partition));
    absl::StatusOr<Admission> admission =
        access.ok() ? state.scheduler->state.Admit(request, terms ? *terms->partition : *partition)
                    : access;
    if (!admission.ok()) {
      verdicts.refusals.push_back(admission.status());
      continue;
    }
    if (std::ranges::count(verdicts.usable, partition) == 0) verdicts.usable.push_back(partition);
    const Reason blocked = admission->blocked_by;
    if (blocked != Reason::kNone && blocked != Reason::kPartitionDown &&
        blocked != Reason::kReqNodeNotAvail) {
      verdicts.over_limit.Update(OverPartitionLimit(*admission, *partition));
    }
    if (!verdicts.best ||
        (verdicts.best->blocked_by != Reason::kNone && blocked == Reason::kNone)) {
      verdicts.best = *std::move(admission);
    }
  }
  return absl::OkStatus();
}

// As in Slurm, a job that is too long for a deadline still to come is taken, and ends as DEADLINE.
absl::Status CheckDeadline(const ClusterState& state, const JobRequest& request,
                           absl::Duration time_limit, std::vector<std::string>& warnings) {
  if (!request.deadline) return absl::OkStatus();
  absl::Duration needed = request.min_time_limit.value_or(time_limit);
  if (needed == absl::InfiniteDuration()) needed = absl::ZeroDuration();
  const absl::Duration available =
      *request.deadline - std::max(state.now, request.begin.value_or(state.now));
  if (needed <= available) return absl::OkStatus();
  if (available < absl::ZeroDuration()) {
    return absl::InvalidArgumentError(
        "Requested time limit is invalid (missing or exceeds some limit)\nthe deadline is before "
        "the job's earliest start");
  }
  warnings.push_back(absl::StrCat("the job will not run: it needs ", FormatLongDuration(needed),
                                  ", and its deadline leaves ", FormatLongDuration(available)));
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckAccess(const ClusterState& state, const Partition& partition,
                         const Identity& owner, const JobRequest& request) {
  constexpr absl::string_view kDenied = "Access/permission denied";
  const auto is_administrator = [&] { return LevelOf(state, owner) == AdminLevel::kAdministrator; };
  if (partition.state == PartitionState::kDrain || partition.state == PartitionState::kInactive) {
    return absl::FailedPreconditionError(
        absl::StrCat("Required partition not available (inactive or drain)\npartition ",
                     partition.name, " is in state ", PartitionStateName(partition.state)));
  }
  if (partition.disable_root_jobs && owner.user == UserId(0)) {
    return NotPermitted(kDenied, partition, "takes no jobs from root");
  }
  if (partition.root_only && !is_administrator())
    return NotPermitted(kDenied, partition, "is RootOnly");
  if (partition.requires_reservation && request.reservation.empty()) {
    return NotPermitted(kDenied, partition, "takes only jobs that name a reservation");
  }
  if (!partition.submit_hosts.empty() && !Lists(partition.submit_hosts, request.submit_host)) {
    return NotPermitted(kDenied, partition,
                        absl::StrCat("takes no jobs from host ", request.submit_host));
  }
  const auto allowed = [&](const std::string& group) {
    return std::ranges::count(partition.allow_groups, group) > 0;
  };
  if (!partition.allow_groups.empty() && !is_administrator() &&
      std::ranges::none_of(owner.group_names, allowed)) {
    return NotPermitted("User's group not permitted to use this partition", partition,
                        absl::StrCat("takes only ", absl::StrJoin(partition.allow_groups, ",")));
  }
  return CheckEntitledToQueue(state, owner, request, partition);
}

const Reservation* FindReservation(const ClusterState& state, absl::string_view name) {
  const std::vector<Reservation>& all = state.cluster.reservations;
  const auto found = std::ranges::find_if(all, [name](const auto& r) { return r.name == name; });
  return found == all.end() ? nullptr : &*found;
}

void CapSwitchWait(const ClusterState& state, JobRequest& request) {
  if (!request.max_switches) return;
  const absl::Duration most = state.settings().scheduling.max_switch_wait;
  request.max_switch_wait = std::min(request.max_switch_wait.value_or(most), most);
}

absl::StatusOr<Admitted> AdmitRequest(const ClusterState& state, const Identity& owner,
                                      JobRequest& request) {
  // A simulator makes its requests itself, and neither stores nor sends their texts.
  RETURN_IF_ERROR(state.options.has_clients ? CheckJobRequest(request) : CheckJobNumbers(request));
  RETURN_IF_ERROR(CheckBatchFeatures(request));
  CapSwitchWait(state, request);
  FillInAccount(state, owner, request);
  RETURN_IF_ERROR(CheckReservation(state, owner, request));
  if (request.partitions.empty()) {
    const Partition* fallback = state.config->default_partition();
    if (fallback == nullptr) {
      return absl::InvalidArgumentError("No partition specified or system default partition");
    }
    request.partitions = {fallback->name};
  }
  FillInQos(state, owner, request);
  PartitionVerdicts verdicts;
  RETURN_IF_ERROR(TryPartitions(state, owner, request, verdicts));
  const EnforcePartitionLimits enforce = state.settings().jobs.enforce_partition_limits;
  if (!verdicts.best || (enforce == EnforcePartitionLimits::kAll && !verdicts.refusals.empty())) {
    return verdicts.refusals.front();
  }
  const Admission& best = *verdicts.best;
  const bool blocked = best.blocked_by != Reason::kNone;
  if (enforce == EnforcePartitionLimits::kAll ||
      (enforce == EnforcePartitionLimits::kAny && blocked)) {
    RETURN_IF_ERROR(verdicts.over_limit);
  }

  Admitted admitted{.demand = {.nodes = static_cast<uint32_t>(best.nodes),
                               .cpus = static_cast<uint32_t>(best.cpus),
                               .time_limit = best.time_limit}};
  RETURN_IF_ERROR(CheckDeadline(state, request, best.time_limit, admitted.warnings));
  if (blocked) {
    admitted.warnings.push_back(
        absl::StrCat("the job will wait (", ReasonName(best.blocked_by), "): ", best.explanation));
  }
  for (const absl::Status& refusal : verdicts.refusals) {
    const absl::string_view message = refusal.message();
    admitted.warnings.push_back(
        absl::StrCat("a partition is left out: ", message.substr(message.find('\n') + 1)));
  }
  if (request.segment_size && state.config->blocks().empty())
    admitted.warnings.emplace_back("--segment has no effect: the cluster has no topology/block");
  if (!std::ranges::equal(request.partitions, verdicts.usable, {}, {}, &Partition::name)) {
    request.partitions.clear();
    for (const Partition* partition : verdicts.usable)
      request.partitions.push_back(partition->name);
  }
  // With several partitions, the limit that counts is known only at the start.
  if (request.partitions.size() == 1) {
    std::optional<Resources> granted =
        WithinMaxMemPerCpu(request.resources, state.config->DefaultsOf(*verdicts.usable.front()));
    if (granted) request.resources = *std::move(granted);
  }
  RETURN_IF_ERROR(ApplyJobLimits(state, owner, request, admitted));
  return admitted;
}

}  // namespace hpcsched::core
