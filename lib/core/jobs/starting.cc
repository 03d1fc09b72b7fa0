#include "core/jobs/starting.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <variant>

#include <absl/strings/str_cat.h>

#include "config/settings.h"
#include "core/accounts/charges.h"
#include "core/jobs/clients.h"
#include "core/jobs/dependencies.h"
#include "core/jobs/ending.h"
#include "core/jobs/mail.h"
#include "core/jobs/suspension.h"
#include "core/queue/scheduler.h"
#include "core/queue/throttle.h"
#include "core/state/batch_node.h"
#include "core/state/grants.h"
#include "core/state/node_power.h"
#include "core/state/records.h"
#include "core/state/wanted_state.h"
#include "core/steps/steps.h"
#include "select/memory_limit.h"

namespace hpcsched::core {
namespace {

// The record, the variables and the steps then all tell of what the job has.
void FollowMemoryLimit(ClusterState& state, Job& job, const Partition& partition) {
  const ResourceDefaults defaults = state.config->DefaultsOf(partition);
  if (const std::optional<Resources> granted =
          WithinMaxMemPerCpu(job.request->resources, defaults)) {
    ChangeRequest(state, job, [&](JobRequest& request) { request.resources = *granted; });
  }
  if (!job.first_step || !job.first_step->resources.memory_per_cpu) return;
  if (std::optional<Resources> granted = WithinMaxMemPerCpu(job.first_step->resources, defaults)) {
    auto step = std::make_shared<StepRequest>(*job.first_step);
    step->resources = *std::move(granted);
    job.first_step = std::move(step);
  }
}

bool HasControllerProlog(const ClusterState& state) {
  return !state.settings().hooks.controller_prolog.empty() && state.options.has_node_daemons;
}

void BeginRun(ClusterState& state, Job& job, ComponentStart&& start, bool backfilled,
              std::optional<absl::Time> nodes_due) {
  const Allocation& allocation = start.allocation;
  Running running{.configuring = nodes_due || HasControllerProlog(state), .nodes_due = nodes_due};
  Run& run = *running.run;
  run.summary.partition = start.partition->name;
  run.summary.tres = TresAmountsOf(*state.config, allocation);
  run.summary.tres.billing = BillingOf(state, *start.partition, allocation);
  run.summary.batch_host =
      state.config->node(ChooseBatchNode(*state.config, *job.request, allocation)).name;
  run.summary.started = state.now;
  run.summary.time_limit = start.time_limit;
  run.summary.backfilled = backfilled;
  run.held = Bitstring::Full(allocation.nodes.size());
  run.allocation = std::make_shared<const Allocation>(std::move(start.allocation));
  job.restart_after.reset();
  job.note.clear();
  FollowMemoryLimit(state, job, *start.partition);
  if (QosChoicesOf(*job.request).size() > 1) {
    run.summary.listed_qos = job.request->qos;
    const std::string chosen = QosOfStart(job, start);
    ChangeRequest(state, job, [&](JobRequest& request) { request.qos = chosen; });
  }
  if (!start.reservation.empty()) {
    run.summary.listed_reservations = job.request->reservation;
    run.summary.reservation_lapses = run.summary.listed_reservations.empty();
    ChangeRequest(state, job,
                  [&](JobRequest& request) { request.reservation = start.reservation; });
  }
  SetPhase(state, job, std::move(running));
  HoldRun(state, job);
}

void NoteBegun(ClusterState& state, const Job& job) {
  MailBegun(state, job);
  NoteNodesUsed(state, job);
  ++state.statistics.started;
  if (SummaryOf(job)->backfilled) ++state.statistics.backfilled;
  if (state.options.lists_runs) state.effects.started.push_back(state.jobs.Share(job.id));
  Log(state, LogLevel::kInfo, [&] {
    return absl::StrCat("job ", DisplayId(job), " started on ", SummaryOf(job)->tres.node_list);
  });
}

void LaunchJob(ClusterState& state, JobId leader) {
  if (!state.options.has_node_daemons) return;
  const auto components = ComponentsOf(*state.jobs.Find(leader));
  for (const JobId id : components) {
    if (auto* running = std::get_if<Running>(&Change(state, id).phase)) {
      running->configuring = false;
      AnnounceRun(state, *state.jobs.Find(id));
    }
  }
  if (const absl::Status made = CreateFirstSteps(state, leader); !made.ok()) {
    EndJob(state, leader,
           {.outcome = {.state = JobState::kFailed,
                        .exit = {.code = 1},
                        .reason = Reason::kJobLaunchFailure,
                        .detail = std::string(made.message())}});
    return;
  }
  AnnounceGrant(state, *state.jobs.Find(leader));
  if (state.clients.contains(leader)) state.steps_freed.Add(leader);
}

// Once it has its nodes, and they are up.
void BeginJob(ClusterState& state, JobId leader) {
  const auto components = ComponentsOf(*state.jobs.Find(leader));
  for (const JobId id : components) NoteBegun(state, *state.jobs.Find(id));
  for (const JobId id : components) TellDependents(state, *state.jobs.Find(id));
  if (HasControllerProlog(state)) {
    RunControllerProlog(state, *state.jobs.Find(leader));
  } else {
    LaunchJob(state, leader);
  }
}

void StartTheClock(ClusterState& state, Job& job) {
  UnlistAsAwaiting(state, job);
  auto& running = std::get<Running>(job.phase);
  running.nodes_due.reset();
  running.configuring = HasControllerProlog(state);
  if (running.suspension) running.suspension->since = state.now;
  RunSummary& summary = RunOf(job)->summary;
  summary.started = state.now;
  summary.suspended_for = absl::ZeroDuration();
  summary.pauses.clear();
  RetimeRun(state, job);
}

}  // namespace

bool StartJob(ClusterState& state, PlannedStart start) {
  const Job* queued = state.jobs.Find(start.job);
  if (state.shutting_down || queued == nullptr || !std::holds_alternative<Pending>(queued->phase) ||
      StartableCount(state, *queued) == 0) {
    return false;
  }
  state.scheduler->preempted_in_vain.erase(start.job);
  for (const RunId victim : start.suspends) SuspendForPreemptor(state, victim);
  const JobId leader = SplitFirstElement(state, start.job).id;
  std::optional<absl::Time> nodes_due;
  for (const ComponentStart& part : start.components)
    nodes_due = std::max(nodes_due, UpTimeOf(state, part.allocation));
  const auto components = ComponentsOf(*state.jobs.Find(leader));
  for (size_t i = 0; i < components.size(); ++i) {
    BeginRun(state, Change(state, components[i]), std::move(start.components[i]), start.backfilled,
             nodes_due);
    if (nodes_due) ListAsAwaiting(state, *state.jobs.Find(components[i]));
    if (start.predicted_run_time) {
      state.scheduler->state.Predict(state.jobs.Find(components[i])->run_id(),
                                     nodes_due.value_or(state.now) + *start.predicted_run_time);
    }
  }
  if (!nodes_due) BeginJob(state, leader);
  return true;
}

void BeginIfNodesAreUp(ClusterState& state, JobId id) {
  if (!AwaitsNodes(*state.jobs.Find(id))) return;
  const auto components = ComponentsOf(*state.jobs.Find(id));
  for (const JobId component : components) {
    for (const NodeShare& share : RunOf(*state.jobs.Find(component))->allocation->nodes) {
      const NodeStatus& node = state.nodes[share.node.value()];
      if (node.record.drain)
        return TakeNodesBack(state, id, absl::StrCat("node ", node.record.name, " was drained"));
      if (!node.record.power.is_on() || !node.responding || node.cleaning) return;
    }
  }
  for (const JobId component : components) StartTheClock(state, Change(state, component));
  BeginJob(state, components.front());
}

void ExpectNodesLater(ClusterState& state, JobId id, absl::Time due) {
  if (std::get<Running>(state.jobs.Find(id)->phase).nodes_due >= due) return;
  for (const JobId component : ComponentsOf(*state.jobs.Find(id))) {
    Job& job = Change(state, component);
    std::get<Running>(job.phase).nodes_due = due;
    RetimeRun(state, job);
  }
}

void RunControllerProlog(ClusterState& state, const Job& job) {
  if (AwaitsNodes(job)) return;  // After a restart: its turn is still to come.
  state.effects.hooks.push_back({.kind = HookKind::kProlog, .facts = FactsOf(state, job)});
}

void ControllerPrologFinished(ClusterState& state, RunId run, const absl::Status& result) {
  const Job* job = state.jobs.Find(run.job);
  if (job == nullptr || job->run_id() != run) return;
  const auto* running = std::get_if<Running>(&job->phase);
  if (running == nullptr || !running->configuring) return;
  if (result.ok()) {
    LaunchJob(state, run.job);
  } else {
    PrologFailed(state, run.job, absl::StrCat("PrologSlurmctld failed: ", result.message()));
  }
}

void PrologFailed(ClusterState& state, JobId id, std::string detail) {
  const Job& job = *state.jobs.Find(id);
  if (!std::holds_alternative<Running>(job.phase)) return;
  const JobId leader = LeaderOf(job);
  const bool requeue = MayRequeue(state, job);
  if (requeue) {
    Job& changed = Change(state, leader);
    changed.note = detail;
    if (!state.settings().scheduling.nohold_on_prolog_fail) changed.hold = Hold::kUser;
  }
  EndJob(state, leader,
         {.outcome = {.state = JobState::kFailed,
                      .exit = {.code = 1},
                      .reason = Reason::kJobLaunchFailure,
                      .detail = std::move(detail)},
          .cause = requeue ? EndCause::kRequeued : EndCause::kCancelled,
          .requeue = requeue});
}

}  // namespace hpcsched::core
