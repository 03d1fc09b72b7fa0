#include "core/queue/scheduler.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "base/status_macros.h"
#include "config/settings.h"
#include "core/accounts/accounts.h"
#include "core/accounts/charges.h"
#include "core/accounts/standing.h"
#include "core/state/node_power.h"
#include "core/state/records.h"
#include "core/state/scheduler_context.h"
#include "sched/policies/by_name.h"
#include "sched/state/view.h"

namespace hpcsched::core {
namespace {

std::shared_ptr<const Allocation> HeldPart(const Run& run) {
  if (run.held.All()) return run.allocation;
  Allocation held{.licenses = run.allocation->licenses};
  for (const size_t position : run.held) held.nodes.push_back(run.allocation->nodes[position]);
  return std::make_shared<const Allocation>(std::move(held));
}

// The built-in policies and plugins read none of a waiting job's RequestTexts. A site's own may.
bool MayReadTexts(const ControllerOptions& options) {
  const ProgramOptions& program = options.program;
  return options.policy || options.select || program.make_policy || program.select ||
         !program.policies.empty() || !program.select_plugins.empty();
}

absl::Time ExpectedEnd(const ClusterState& state, const Job& job) {
  const absl::Duration kill_wait = state.settings().jobs.kill_wait;
  const auto* running = std::get_if<Running>(&job.phase);
  if (running == nullptr) {
    // Processes that ended by themselves need no time to die.
    const auto& completing = std::get<Completing>(job.phase);
    return state.now + (completing.cause == EndCause::kFinished ? absl::Seconds(1) : kill_wait);
  }
  const absl::Time limit = LimitTime(*running, state.now);
  return running->preempt_at ? std::min(limit, *running->preempt_at) + kill_wait : limit;
}

QueuedJob AsQueued(const ClusterState& state, const Job& leader, uint32_t count) {
  QueuedJob queued{.id = leader.id,
                   .user = leader.owner->user,
                   .submitted = leader.submitted,
                   .priority = leader.priority,
                   .eligible = leader.eligible.value_or(leader.submitted),
                   .count = count};
  for (const JobId id : ComponentsOf(leader)) {
    const Job& component = *state.jobs.Find(id);
    queued.begin = std::max(queued.begin, EarliestStart(component).value_or(queued.begin));
    queued.components.push_back(MayReadTexts(state.options)
                                    ? std::shared_ptr<const JobRequest>(component.request)
                                    : component.request.shared_bare());
    if (state.accounts->rules) queued.terms.push_back(TermsOfWaiting(state, component));
    if (state.scheduler->has_magnets) {
      queued.magnets.push_back(MagnetsFor(state.cluster.reservations, *component.owner,
                                          component.request.bare().account));
    }
  }
  return queued;
}

}  // namespace

absl::StatusOr<std::unique_ptr<SchedulerContext>> MakeSchedulerContext(const ClusterState& state,
                                                                       const ConfigPtr& config) {
  const ControllerOptions& options = state.options;
  std::shared_ptr<const SelectPlugin> select = options.select;
  if (!select) {
    ASSIGN_OR_RETURN(select, SelectPluginOf(options.program, *config));
  }
  const std::string& name = config->settings().scheduling.policy;
  std::shared_ptr<SchedulingPolicy> policy = options.policy;
  if (!policy && state.scheduler != nullptr && name == state.settings().scheduling.policy) {
    policy = state.scheduler->policy;
  }
  if (!policy) {
    ASSIGN_OR_RETURN(policy, MakePolicyOf(options.program, name));
  }
  return std::make_unique<SchedulerContext>(
      SchedulerContext{.select = select,
                       .state = SchedState(config, select, options.zone),
                       .priorities = PriorityFormula(*config),
                       .policy = std::move(policy)});
}

bool HasLookedSince(const ClusterState& state, uint64_t passes_begun) {
  return state.passes_finished > passes_begun || !MightStartAnything(state);
}

Reason ReasonToWait(const ClusterState& state, const Job& job) {
  if (const std::optional<Reason>& blocked = std::get<Pending>(job.phase).blocked) return *blocked;
  const std::shared_ptr<const Plan>& plan = state.scheduler->standing;
  return (plan ? plan->ReasonOf(job.id) : std::nullopt).value_or(Reason::kResources);
}

uint32_t PriorityOf(const ClusterState& state, const Job& job) {
  if (job.hold != Hold::kNone) return 0;

  uint32_t highest = 1;
  for (const std::string& name : job.request.bare().partitions) {
    if (const Partition* partition = state.config->FindPartition(name)) {
      const PriorityStanding standing =
          StandingOf(job, name, *state.accounts->shares, state.settings().priority);
      highest = std::max(highest, state.scheduler->priorities
                                      .Compute(job.request.bare(), *partition, standing, state.now)
                                      .total);
    }
  }
  return highest;
}

void JoinQueue(ClusterState& state, const Job& leader, uint32_t count) {
  SchedState& queue = state.scheduler->state;
  if (queue.IsQueued(leader.id)) {
    const uint64_t openings = queue.view().openings;
    queue.SetCount(leader.id, count);
    // More elements of a throttled array may start.
    if (queue.view().openings != openings) RequestPass(state);
    queue.SetPriority(leader.id, leader.priority);
    return;
  }
  queue.Enqueue(AsQueued(state, leader, count));
  RequestPass(state);
}

void ReviewQueue(ClusterState& state) {
  state.scheduler->state.Review(
      [&state](JobId id) { return AsQueued(state, *state.jobs.Find(id), 1); });
}

void HoldRun(ClusterState& state, const Job& job) {
  const Run& run = *RunOf(job);
  SchedState& sched = state.scheduler->state;
  sched.Hold({.id = job.run_id(),
              .user = job.owner->user,
              .started = run.summary.started,
              .expected_end = ExpectedEnd(state, job),
              .partition = PartitionOfRun(state, job),
              .allocation = HeldPart(run),
              .terms = TermsOfRun(state, job),
              .request = job.request,
              .may_requeue = MayRequeue(state, job)});
  // At once, since the next start of the same plan is checked against the ledger.
  Recharge(state, job);
  const auto* running = std::get_if<Running>(&job.phase);
  if (running == nullptr || running->preempt_at) MarkEnding(state, job);
  if (running != nullptr && running->suspension) {
    sched.Suspend(job.run_id(), running->suspension->preempted ? SuspendCause::kPreempted
                                                               : SuspendCause::kAdministrator);
  }
}

void RetimeRun(ClusterState& state, const Job& job) {
  state.scheduler->state.SetExpectedEnd(job.run_id(), ExpectedEnd(state, job));
  RequestPass(state);
}

void RelabelRun(ClusterState& state, const Job& job) {
  for (const JobId id : ComponentsOf(job)) {
    const Job& part = *state.jobs.Find(id);
    state.scheduler->state.SetRequest(part.run_id(), part.request, MayRequeue(state, part));
  }
  if (state.scheduler->policy->Preempts()) RequestPass(state);
}

void MarkEnding(ClusterState& state, const Job& job) {
  state.scheduler->state.MarkEnding(job.run_id(), ExpectedEnd(state, job));
  if (std::holds_alternative<Running>(job.phase)) state.scheduler->forecast_due = true;
}

void FreeShare(ClusterState& state, const Job& job, uint32_t position) {
  const Run& run = *RunOf(job);
  if (run.held.Count() == 1) {
    FreeRun(state, job);
    return;
  }
  state.scheduler->state.ReleaseNode(job.run_id(), run.allocation->nodes[position].node);
  NoteNodeFreed(state, run.allocation->nodes[position].node);
  if (!state.releases.contains(LeaderOf(job))) RequestPass(state);
}

void FreeRun(ClusterState& state, const Job& job) {
  state.scheduler->state.Release(job.run_id());
  if (state.power.enabled) {
    const Run& run = *RunOf(job);
    for (const size_t position : run.held)
      NoteNodeFreed(state, run.allocation->nodes[position].node);
  }
  if (!state.releases.contains(LeaderOf(job))) RequestPass(state);
}

}  // namespace hpcsched::core
