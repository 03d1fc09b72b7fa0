#include "core/scheduling/planning.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <absl/container/btree_set.h>

#include "core/accounts/accounts.h"
#include "core/accounts/charges.h"
#include "core/jobs/job_selection.h"
#include "core/jobs/starting.h"
#include "core/jobs/suspension.h"
#include "core/queue/scheduler.h"
#include "core/state/node_power.h"
#include "core/state/records.h"
#include "core/state/scheduler_context.h"
#include "sched/pass/pass.h"
#include "sched/planner.h"

namespace hpcsched::core {
namespace {

constexpr absl::Duration kPriorityPeriod = absl::Minutes(1);

struct CopiedPass final : PlanTask {
  void Run() override {
    policy->Plan(Open());
    Close();
  }
  Pass& Open() override {
    if (!open) open.emplace(*view, now, PlanOptions{.forecast = forecast}, policy->Preempts());
    return *open;
  }
  void Close() {
    if (open) plan = std::move(*open).Finish();
    open.reset();
  }

  std::shared_ptr<const SchedView> view;
  std::shared_ptr<SchedulingPolicy> policy;
  absl::Time now;
  bool forecast = false;
  uint64_t config_generation = 0;
  std::optional<planning::PolicyPass> open;
  Plan plan;
};

bool WantsForecast(const ClusterState& state, Forecasts forecasts) {
  const SchedulerContext& scheduler = *state.scheduler;
  return scheduler.forecast_due && forecasts == Forecasts::kAllowed &&
         (state.options.plans_between_passes || state.power.enabled);
}

// Returns whether the pass is to make a forecast.
bool NotePassBegun(ClusterState& state, Forecasts forecasts) {
  ReviewQueue(state);
  SchedulerContext& scheduler = *state.scheduler;
  scheduler.last_pass_forecast = WantsForecast(state, forecasts);
  scheduler.state.IndexQueue();
  scheduler.pass_due = false;
  state.policy_woken = false;
  if (scheduler.last_pass_forecast) {
    scheduler.forecast_due = false;
    scheduler.state.NoteForecastBegun();
  }
  ++state.passes_begun;
  state.statistics.passes.last_queue_length = scheduler.state.queue_length();
  return scheduler.last_pass_forecast;
}

void SetPolicysTimer(ClusterState& state, const Plan& plan) {
  if (plan.policy_wakes) state.timers.Set({TimerKind::kPolicyWakes}, *plan.policy_wakes);
}

// For sacct's Reason. It is stored with the job's next change, such as its start.
void NoteHindrances(ClusterState& state, const Plan& plan) {
  if (!state.options.keeps_records) return;
  const auto note = [&state](JobId id, const std::string& reason) {
    const Job* job = state.jobs.Find(id);
    if (job != nullptr && std::holds_alternative<Pending>(job->phase) &&
        job->last_block.str() != reason)
      state.jobs.Change(id).last_block = reason;
    state.jobs.DropSuperseded();  // Or a deep queue would be there twice.
  };
  plan.ForEachNewHindrance(state.scheduler->standing.get(), note);
}

// `stale`: the state may have changed since the plan was made.
void ApplyPlan(ClusterState& state, Plan plan, bool stale) {
  SchedulerContext& scheduler = *state.scheduler;
  state.statistics.passes.last_depth = plan.depth;
  SetPolicysTimer(state, plan);
  for (const PredictedEnd& correction : plan.corrections) {
    scheduler.state.Predict(correction.run, correction.end);
  }
  // What the plan itself changes calls for no new pass.
  bool pass_due = scheduler.pass_due;
  bool forecast_due = scheduler.forecast_due;
  for (PlannedStart& start : std::exchange(plan.starts, {})) {
    if ((stale && !(scheduler.state.CanApply(start) && IsWithinLimits(state, start))) ||
        !StartJob(state, std::move(start))) {
      // The later starts may count on this one, as on the victims that it would have suspended.
      stale = pass_due = forecast_due = true;
    }
  }
  for (const Preemption& preemption : plan.preemptions) Preempt(state, preemption);
  scheduler.pass_due = pass_due;
  scheduler.forecast_due = forecast_due;
  // A pass without a forecast may end before it meets the job that a wake-up was set for.
  if (plan.snapshot || !state.options.plans_between_passes ||
      plan.next_pass != absl::InfiniteFuture()) {
    state.timers.Set({TimerKind::kPass}, plan.next_pass);
  }
  NoteHindrances(state, plan);
  if (plan.snapshot) LookAtPowerSoon(state);
  if (plan.snapshot) scheduler.standing = std::make_shared<const Plan>(std::move(plan));
  state.passes_finished = state.passes_begun;
}

// Leaves only those in `jobs` that wait and still age.
void RenewPriorities(ClusterState& state, absl::btree_set<JobId>& jobs) {
  SchedulerContext& scheduler = *state.scheduler;
  for (auto at = jobs.begin(); at != jobs.end();) {
    const Job* job = state.jobs.Find(*at);
    if (job == nullptr || !std::holds_alternative<Pending>(job->phase)) {
      at = jobs.erase(at);
      continue;
    }
    const bool ages = scheduler.priorities.StillAges(
        {.submitted = job->submitted, .eligible = AccrueTimeOf(*job)}, state.now);
    if (const uint32_t priority = PriorityOf(state, *job); priority != job->priority) {
      // Not stored: a restart computes it again.
      state.jobs.Change(*at).priority = priority;
      state.jobs.DropSuperseded();
      scheduler.state.SetPriority(*at, priority);
      RequestPass(state);
    }
    at = ages ? std::next(at) : jobs.erase(at);
  }
  state.priorities_scheduled = false;
}

}  // namespace

bool WantsPass(const ClusterState& state, Forecasts forecasts) {
  const SchedulerContext& scheduler = *state.scheduler;
  if (state.pass_under_way || state.shutting_down || StartsMustWait(state)) return false;
  return state.policy_woken ||
         (scheduler.state.queue_length() > 0 &&
          (WantsForecast(state, forecasts) || (scheduler.pass_due && MightStartAnything(state))));
}

void PassInline(ClusterState& state, Forecasts forecasts) {
  const PlanOptions options{.forecast = NotePassBegun(state, forecasts)};
  const SchedulerContext& scheduler = *state.scheduler;
  ApplyPlan(state, MakePlan(scheduler.state.view(), state.now, *scheduler.policy, options), false);
}

std::unique_ptr<PlanTask> BeginPass(ClusterState& state, Forecasts forecasts) {
  auto pass = std::make_unique<CopiedPass>();
  pass->forecast = NotePassBegun(state, forecasts);
  pass->view = state.scheduler->state.Copy();
  pass->policy = state.scheduler->policy;
  pass->now = state.now;
  pass->config_generation = state.config_generation;
  state.pass_under_way = true;
  return pass;
}

void FinishPass(ClusterState& state, PlanTask& task) {
  auto& pass = static_cast<CopiedPass&>(task);
  pass.Close();
  state.pass_under_way = false;
  for (const EndedJob& job : std::exchange(state.ends_during_pass, {})) {
    state.scheduler->policy->JobEnded(job);
  }
  if (pass.config_generation == state.config_generation) {
    ApplyPlan(state, std::move(pass.plan), true);
  } else {
    SetPolicysTimer(state, pass.plan);
  }
}

void StartAtOnce(ClusterState& state, JobId id) {
  const SchedulerContext& scheduler = *state.scheduler;
  if (!state.options.plans_between_passes || !scheduler.policy->AllowsStartBetweenPasses() ||
      !scheduler.state.IsQueued(id)) {
    return;
  }
  // The pass's starts are checked only against what is free, which says nothing of reserved parts.
  const auto has_parts = [](const Reservation& one) { return !one.parts.empty(); };
  if (state.pass_under_way && std::ranges::any_of(state.cluster.reservations, has_parts)) return;
  for (PlannedStart& start :
       scheduler.state.StartBetweenPasses(id, scheduler.standing.get(), state.now)) {
    StartJob(state, std::move(start));
  }
}

void RefreshPriorities(ClusterState& state) {
  absl::btree_set<JobId> waiting;
  state.jobs.ForEach([&](const Job& job) {
    if (std::holds_alternative<Pending>(job.phase)) waiting.insert(waiting.end(), job.id);
  });
  SchedulerContext& scheduler = *state.scheduler;
  RenewPriorities(state, waiting);
  if (scheduler.priorities.changes_with_time()) scheduler.aging = std::move(waiting);
}

void AgePriorities(ClusterState& state) {
  std::optional<absl::btree_set<JobId>>& aging = state.scheduler->aging;
  if (!aging || state.accounts->priorities_outdated) return RefreshPriorities(state);
  RenewPriorities(state, *aging);
}

void NoteAging(ClusterState& state, const Job& job) {
  std::optional<absl::btree_set<JobId>>& aging = state.scheduler->aging;
  if (!aging) return;
  if (std::holds_alternative<Pending>(job.phase)) {
    aging->insert(job.id);
  } else {
    aging->erase(job.id);
  }
}

void ScheduleRefreshOfPriorities(ClusterState& state) {
  const SchedulerContext& scheduler = *state.scheduler;
  if (state.priorities_scheduled || !scheduler.priorities.changes_with_time() ||
      scheduler.state.queue_length() == 0) {
    return;
  }
  state.priorities_scheduled = true;
  state.timers.Set({TimerKind::kPriorities}, state.now + kPriorityPeriod);
}

}  // namespace hpcsched::core
