#include "core/jobs/job_update.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "base/status_macros.h"
#include "core/accounts/authority.h"
#include "core/accounts/charges.h"
#include "core/jobs/cpu_count.h"
#include "core/jobs/dependencies.h"
#include "core/jobs/ending.h"
#include "core/jobs/job_actions.h"
#include "core/jobs/job_selection.h"
#include "core/jobs/mail.h"
#include "core/jobs/running_licenses.h"
#include "core/queue/admission.h"
#include "core/queue/request_checks.h"
#include "core/queue/scheduler.h"
#include "core/state/batch_node.h"
#include "core/state/events.h"
#include "core/state/records.h"
#include "core/state/scheduler_context.h"
#include "core/state/wanted_state.h"
#include "protocol/filter.h"
#include "view/jobs/filter_edits.h"
#include "view/jobs/request_field.h"

namespace hpcsched::core {
namespace {

using view::Sets;
using view::ValueIn;
using view::When;

absl::Status NoLongerPending() {
  return absl::FailedPreconditionError("Job is no longer pending execution");
}

bool SetsAny(const UpdateJobRequest& update, When when) {
  return std::ranges::any_of(view::RequestFields(), [&](const view::RequestField& field) {
    return field.when == when && Sets(update, field);
  });
}

void CopyFields(const UpdateJobRequest& update, When when, JobRequest& request) {
  for (const view::RequestField& field : view::RequestFields()) {
    if (field.when != when || !Sets(update, field)) continue;
    std::visit([&](auto member) { member(request) = member.of(update.values); }, field.member);
  }
}

// What may change at any time.
void CopyLabels(const UpdateJobRequest& update, JobRequest& request) {
  CopyFields(update, When::kAnyTime, request);
  CopyFields(update, When::kAnyTimeByOperator, request);
  if (ValueIn<&JobRequest::priority>(update) > 0U) {
    request.priority = update.values.priority;
    request.nice = 0;
  }
}

// What may change only before the job starts.
bool SetsPlacement(const UpdateJobRequest& update) {
  return update.cpus || SetsAny(update, When::kPending) || SetsAny(update, When::kPendingByOwner);
}

// Gres= is --gres, so --gpus and --gpus-per-task stay, unless the update has such a count too.
std::vector<GresRequest> GresKeptBy(const UpdateJobRequest& update, const Resources& resources) {
  if (!Sets<&Resources::gres>(update)) return {};
  std::vector<GresRequest> kept = resources.gres;
  std::erase_if(kept, [&](const GresRequest& gres) {
    return gres.scope == GresScope::kNode ||
           std::ranges::count(update.values.resources.gres, gres.scope, &GresRequest::scope) > 0;
  });
  return kept;
}

void CopyPlacement(const UpdateJobRequest& update, JobRequest& request) {
  Resources& resources = request.resources;
  if (Sets<&Resources::memory_per_node>(update) || Sets<&Resources::memory_per_cpu>(update)) {
    resources.memory_per_node = resources.memory_per_cpu = resources.memory_per_gpu = std::nullopt;
  }
  const std::vector<GresRequest> kept_gres = GresKeptBy(update, resources);
  CopyFields(update, When::kPending, request);
  resources.gres.insert(resources.gres.end(), kept_gres.begin(), kept_gres.end());
  CopyFields(update, When::kPendingByOwner, request);
  if (Sets<&JobRequest::licenses>(update)) request.licenses = update.values.licenses;
}

bool SetsNodes(const UpdateJobRequest& update) {
  return update.node_list || Sets<&Resources::min_nodes>(update);
}

// For a job that waits.
void CopyNodeCounts(const UpdateJobRequest& update, JobRequest& request) {
  if (!SetsNodes(update)) return;
  Resources& resources = request.resources;
  if (Sets<&Resources::min_nodes>(update)) {
    resources.min_nodes = update.values.resources.min_nodes;
    resources.max_nodes = update.values.resources.max_nodes;
    resources.node_counts = update.values.resources.node_counts;
  }
  if (update.node_list) resources.required_nodes = *update.node_list;
  if (resources.tasks && resources.tasks < resources.min_nodes)
    resources.tasks = resources.min_nodes;
}

void CopyTimeLimit(std::optional<absl::Duration> limit, JobRequest& request) {
  if (!limit) return;
  request.time_limit = limit;
  if (request.min_time_limit > limit) request.min_time_limit = limit;
}

// Whether the job might as well be submitted again with that limit.
bool CouldAskFor(const ClusterState& state, const Job& job, absl::Duration limit) {
  return std::holds_alternative<Pending>(job.phase) &&
         std::ranges::all_of(job.request.bare().partitions, [&](const std::string& name) {
           const Partition* partition = state.config->FindPartition(name);
           return partition != nullptr && limit <= partition->max_time;
         });
}

absl::StatusOr<std::optional<absl::Duration>> NewTimeLimit(const ClusterState& state,
                                                           const Identity& caller, const Job& job,
                                                           const UpdateJobRequest& update) {
  const auto* running = std::get_if<Running>(&job.phase);
  const absl::Duration old = running ? running->run->summary.time_limit : job.demand.time_limit;
  std::optional<absl::Duration> limit = ValueIn<&JobRequest::time_limit>(update);
  if (update.time_limit_change) limit = old + *update.time_limit_change;
  if (update.time_limit_change && -*update.time_limit_change > old) {
    return absl::InvalidArgumentError(absl::StrCat(
        "TimeLimit decrement larger than current time limit (",
        absl::ToInt64Minutes(-*update.time_limit_change), " > ", absl::ToInt64Minutes(old), ")"));
  }
  if (update.end_time) {
    if (running == nullptr) return absl::FailedPreconditionError("Job is not running");
    if (*update.end_time < state.now)
      return absl::InvalidArgumentError("Invalid time specified\nthat time has passed");
    limit = RunTime(job, state.now) + (*update.end_time - state.now);
  }
  if (limit && *limit > old && !IsOperator(state, caller) && !CouldAskFor(state, job, *limit)) {
    return absl::PermissionDeniedError(
        "Access/permission denied\nonly an administrator may raise a time limit once the job has "
        "started, or beyond its partition's");
  }
  return limit;
}

// The positions of the nodes that a running job is to give up.
absl::StatusOr<Bitstring> NodesToDrop(const ClusterState& state, const Job& job,
                                      const UpdateJobRequest& update) {
  const std::vector<NodeShare>& shares = RunOf(job)->allocation->nodes;
  Bitstring dropped(shares.size());
  size_t wanted = shares.size();
  if (update.node_list) {
    ASSIGN_OR_RETURN(const Bitstring kept, state.config->ParseNodes(*update.node_list));
    wanted = kept.Count();
    for (size_t i = 0; i < shares.size(); ++i)
      dropped.Assign(i, !kept.Test(shares[i].node.value()));
  } else if (const std::optional<int> count = ValueIn<&Resources::min_nodes>(update)) {
    wanted = static_cast<size_t>(std::max(0, *count));
    dropped.SetRange(std::min(wanted, shares.size()), shares.size());
    // With --batch the script may run on a later node, which then stays in place of the last.
    if (const uint32_t batch = BatchPositionOf(*state.config, job); wanted > 0 && batch >= wanted) {
      dropped.Assign(batch, false);
      dropped.Assign(wanted - 1, true);
    }
  }
  constexpr absl::string_view kLine = "Requested operation not supported on this system\n";
  if (wanted == 0 || shares.size() - dropped.Count() != wanted) {
    return absl::InvalidArgumentError(
        absl::StrCat(kLine, "a running job can only keep one or more of the nodes that it has"));
  }
  if (dropped.Any() && (StateOf(job) != JobState::kRunning ||
                        (HasScript(job) && dropped.Test(BatchPositionOf(*state.config, job))))) {
    return absl::InvalidArgumentError(
        absl::StrCat(kLine, "the job must be running, and keep the node of its batch script"));
  }
  return dropped;
}

absl::Status UpdateStep(ClusterState& state, const Identity& caller, const Target& target,
                        const UpdateJobRequest& update) {
  const Run* run = RunOf(*state.jobs.Find(target.job));
  if (run == nullptr || target.step->is_batch() || FindStep(*run, *target.step) == nullptr) {
    return UnknownJob();
  }
  Job& job = Change(state, target.job);
  Step& step = ChangeStep(state, job, *target.step);
  const absl::Time old = step.deadline.value_or(absl::InfiniteFuture());
  const std::optional<absl::Duration> limit = ValueIn<&JobRequest::time_limit>(update);
  const absl::Time deadline = limit ? step.record.started + *limit
                                    : old + update.time_limit_change.value_or(absl::ZeroDuration());
  if (deadline > old) RETURN_IF_ERROR(CheckOperator(state, caller));
  step.deadline = deadline == absl::InfiniteFuture() ? std::nullopt : std::optional(deadline);
  auto request = std::make_shared<StepRequest>(*step.record.request);
  request->time_limit = deadline - step.record.started;
  step.record.request = std::move(request);
  ResendStep(state, job, step);
  return absl::OkStatus();
}

void ReplaceRequest(ClusterState& state, JobId id, JobRequest request) {
  Job& job = Change(state, id);
  if (request.name != job.request.name()) WakeNamesake(state, job);
  ChangeRequest(state, job, [&](JobRequest& stored) { stored = std::move(request); });
}

absl::Status UpdatePending(ClusterState& state, const Call& call, JobId id,
                           const UpdateJobRequest& update, JobRequest request) {
  const Job& job = *state.jobs.Find(id);
  if (ValueIn<&JobRequest::deadline>(update).value_or(state.now) < state.now)
    return absl::InvalidArgumentError("Invalid time specified\nthe deadline has passed");
  CopyPlacement(update, request);
  CopyNodeCounts(update, request);
  // A count that was set earlier has to hold beside whatever changes now.
  if (update.cpus || (request.min_cpus && (SetsPlacement(update) || SetsNodes(update)))) {
    RETURN_IF_ERROR(AskForCpus(state, *job.owner,
                               update.cpus.value_or(request.min_cpus.value_or(1)),
                               update.cpus && !Sets<&Resources::tasks>(update), request));
  }
  if (Sets<&JobRequest::accrue_from>(update)) request.accrue_from = state.now;
  ExpectedSize demand = job.demand;
  if (SetsPlacement(update) || SetsNodes(update) || Sets<&JobRequest::licenses>(update) ||
      request.time_limit != job.request.bare().time_limit) {
    ASSIGN_OR_RETURN(const Admitted admitted, AdmitRequest(state, *job.owner, request));
    demand = admitted.demand;
    Job moved = job;
    moved.request = std::make_shared<const JobRequest>(request);
    RETURN_IF_ERROR(CheckSubmitLimits(state, {&moved, 1}));
  }
  ASSIGN_OR_RETURN(
      Dependencies dependencies,
      CheckDependencies(state, ValueIn<&JobRequest::dependency>(update), call.history, id));
  ReplaceRequest(state, id, std::move(request));
  Job& changed = Change(state, id);
  changed.demand = demand;
  if (Sets<&JobRequest::begin>(update)) changed.eligible = changed.restart_after = std::nullopt;
  if (Sets<&JobRequest::dependency>(update))
    SetDependencies(state, id, std::move(dependencies), call.history);
  return absl::OkStatus();
}

absl::Status UpdateStarted(ClusterState& state, const Identity& caller, JobId id,
                           const UpdateJobRequest& update, JobRequest request,
                           std::optional<absl::Duration> limit) {
  if (SetsPlacement(update) || Sets<&JobRequest::accrue_from>(update)) return NoLongerPending();
  const Job& job = *state.jobs.Find(id);
  const bool sets_licenses = Sets<&JobRequest::licenses>(update);
  if (sets_licenses) {
    request.licenses = update.values.licenses;
    RETURN_IF_ERROR(CheckJobRequest(request));
    RETURN_IF_ERROR(CheckLicensesOfRun(state, caller, job, request.licenses));
  }
  if (!std::holds_alternative<Running>(job.phase)) {
    if (limit || SetsNodes(update)) return JobAlreadyOver();
    ReplaceRequest(state, id, std::move(request));
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const Bitstring dropped, NodesToDrop(state, job, update));
  if (dropped.Any() && std::get<Running>(job.phase).configuring) {
    return absl::FailedPreconditionError(
        "Job is no longer pending nor running\nit cannot shrink while it is CONFIGURING");
  }
  ReplaceRequest(state, id, std::move(request));
  if (sets_licenses) FollowLicenses(state, id);
  RelabelRun(state, *state.jobs.Find(id));
  if (const uint32_t priority = ValueIn<&JobRequest::priority>(update).value_or(0); priority > 0)
    Change(state, id).priority = priority;
  if (limit) {
    Job& changed = Change(state, id);
    Run& run = *RunOf(changed);
    if (*limit > run.summary.time_limit) run.warned = false;
    run.summary.time_limit = changed.demand.time_limit = *limit;
    RetimeRun(state, changed);
  }
  if (limit || Sets<&JobRequest::requeue>(update)) {
    for (const JobId part : ComponentsOf(*state.jobs.Find(id))) {
      if (RunOf(*state.jobs.Find(part)) != nullptr) ResendRun(state, *state.jobs.Find(part));
    }
  }
  if (dropped.Any()) ShrinkRun(state, id, dropped);
  return absl::OkStatus();
}

void SetThrottle(ClusterState& state, const Job& job, uint32_t throttle) {
  const std::optional<uint32_t> wanted = throttle > 0 ? std::optional(throttle) : std::nullopt;
  if (job.array->throttle == wanted) return;
  for (const JobId member : state.index.FindArray(job.array->array)->Members()) {
    Change(state, member).array->throttle = wanted;
  }
  RequestPass(state);
}

// Where users may swap their jobs' priorities, undoing one half of a swap would be a gain.
bool RaisesPriority(const ClusterState& state, const Job& job, const UpdateJobRequest& update) {
  const bool users_swap =
      state.settings().jobs.enable_user_top && !state.settings().priority.multifactor;
  const int least = users_swap ? std::max(0, job.request.bare().nice) : 0;
  return ValueIn<&JobRequest::priority>(update) > 0U ||
         (Sets<&JobRequest::nice>(update) && update.values.nice < least);
}

// What the site's filters have made of the request for this job. Without any, it is `sent`.
absl::StatusOr<const UpdateJobRequest*> FilteredUpdate(const ClusterState& state, const Call& call,
                                                       const Target& target,
                                                       const UpdateJobRequest& sent) {
  const Job& job = *state.jobs.Find(target.job);
  if (!call.filtered || target.step || std::holds_alternative<Finished>(job.phase)) return &sent;
  // An element may have been split off since they saw its array.
  for (const JobId id : {target.selected, job.array ? job.array->array : job.id}) {
    const auto verdict = call.filtered->updates.find(id);
    if (verdict == call.filtered->updates.end()) continue;
    RETURN_IF_ERROR(verdict->second.status());
    return &*verdict->second;
  }
  return absl::FailedPreconditionError(
      "Resource temporarily unavailable\nthe site's submit filter has not seen this job; try "
      "again");
}

// `sent` is what the caller needs the rights for. A filter may add what only operators can set.
absl::Status UpdateTarget(ClusterState& state, const Call& call, const Target& target,
                          const UpdateJobRequest& update, const UpdateJobRequest& sent) {
  const Identity& caller = *call.caller;
  if (target.step) return UpdateStep(state, caller, target, update);
  const Job& job = *state.jobs.Find(target.job);
  if (std::holds_alternative<Finished>(job.phase)) {
    return absl::AlreadyExistsError("Job has already finished");
  }
  if (SetsAny(sent, When::kPendingByOwner)) RETURN_IF_ERROR(CheckOwner(state, caller, job));
  if (SetsAny(sent, When::kAnyTimeByOperator)) RETURN_IF_ERROR(CheckOperator(state, caller));
  if (update.array_throttle && !job.array) {
    return absl::InvalidArgumentError("Invalid job array specification\nthe job is not an array");
  }
  const std::optional<uint32_t> priority = ValueIn<&JobRequest::priority>(update);
  if (RaisesPriority(state, job, sent)) RETURN_IF_ERROR(CheckOperator(state, caller));
  ASSIGN_OR_RETURN(const std::optional<absl::Duration> limit,
                   NewTimeLimit(state, caller, job, update));
  JobRequest request = *job.request.Unpacked();
  CopyLabels(update, request);
  CopyTimeLimit(limit, request);
  AddressMail(state, *job.owner, request);
  CapSwitchWait(state, request);
  RETURN_IF_ERROR(CheckJobRequest(request));
  if (update.array_throttle) SetThrottle(state, job, *update.array_throttle);
  RETURN_IF_ERROR(
      std::holds_alternative<Pending>(state.jobs.Find(target.job)->phase)
          ? UpdatePending(state, call, target.job, update, std::move(request))
          : UpdateStarted(state, caller, target.job, update, std::move(request), limit));
  if (const auto edits = state.jobs.Find(target.job)->filtered)
    Change(state, target.job).filtered = view::WithoutUpdated(*edits, sent);
  absl::Status held;
  if (priority) {
    held = *priority == 0 ? HoldJob(state, caller, target.job, false)
                          : ReleaseHold(state, caller, target.job);
  }
  TellOfUpdate(state, *state.jobs.Find(target.job));
  return held;
}

}  // namespace

JobRequest UpdatedRequest(JobRequest request, const UpdateJobRequest& update) {
  CopyLabels(update, request);
  CopyTimeLimit(ValueIn<&JobRequest::time_limit>(update), request);
  CopyPlacement(update, request);
  CopyNodeCounts(update, request);
  return request;
}

absl::StatusOr<JobsReply> UpdateJobs(ClusterState& state, const Call& call,
                                     const UpdateJobRequest& update) {
  const auto understood =
      std::ranges::count_if(view::RequestFields(), [&](const view::RequestField& field) {
        return field.when != When::kNever && Sets(update, field);
      });
  if (understood != std::ssize(update.mask)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "Requested operation not supported on this system\nthis controller cannot change all of ",
        absl::StrJoin(update.mask, ", ")));
  }
  return ApplyToJobs(state, call, update.filter, [&](const Target& target) -> absl::Status {
    ASSIGN_OR_RETURN(const UpdateJobRequest* filtered, FilteredUpdate(state, call, target, update));
    return UpdateTarget(state, call, target, *filtered, update);
  });
}

absl::StatusOr<std::optional<UpdateJobRequest>> FilteredFollowing(const ClusterState& state,
                                                                  const Call& call, JobId job) {
  const UpdateJobRequest shown =
      view::Changing<&JobRequest::dependency>(state.jobs.Find(job)->request->dependency);
  ASSIGN_OR_RETURN(const UpdateJobRequest* filtered,
                   FilteredUpdate(state, call, {.job = job, .selected = job}, shown));
  if (!Sets<&JobRequest::dependency>(*filtered)) return std::optional<UpdateJobRequest>();
  if (filtered->values.dependency != shown.values.dependency) {
    return absl::FailedPreconditionError(
        "Job dependency problem\nthe site's submit filter wants another dependency for it");
  }
  UpdateJobRequest added = *filtered;
  std::erase(added.mask, shown.mask.front());
  return std::optional(std::move(added));
}

absl::Status ApplyFiltersAdditions(ClusterState& state, const Call& call, JobId job,
                                   const UpdateJobRequest& added) {
  if (added.mask.empty() && !added.cpus) return absl::OkStatus();
  return UpdateTarget(state, call, {.job = job, .selected = job}, added, {});
}

JobsReply HoldOrReleaseFiltered(ClusterState& state, const Call& call,
                                const JobActionRequest& request) {
  const std::optional<uint32_t> priority = PriorityStandingFor(request.action);
  const UpdateJobRequest shown = view::Changing<&JobRequest::priority>(priority);
  return ApplyToJobs(state, call, request.filter, [&](const Target& named) -> absl::Status {
    const Target target = {.job = named.job, .selected = named.selected};
    ASSIGN_OR_RETURN(const UpdateJobRequest* filtered, FilteredUpdate(state, call, target, shown));
    // Another priority from a filter takes the action's place.
    if (ValueIn<&JobRequest::priority>(*filtered) != priority)
      return UpdateTarget(state, call, target, *filtered, {});
    RETURN_IF_ERROR(
        request.action == JobAction::kRelease
            ? ReleaseJob(state, *call.caller, target.job)
            : HoldJob(state, *call.caller, target.job, request.action == JobAction::kUserHold));
    UpdateJobRequest added = *filtered;
    std::erase(added.mask, shown.mask.front());
    return ApplyFiltersAdditions(state, call, target.job, added);
  });
}

}  // namespace hpcsched::core
