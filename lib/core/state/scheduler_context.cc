#include "core/state/scheduler_context.h"

#include <algorithm>
#include <utility>

#include "core/state/node_power.h"

namespace hpcsched::core {

void RequestPass(ClusterState& state) {
  state.scheduler->pass_due = true;
  state.scheduler->forecast_due = true;
}

bool MightStartAnything(const ClusterState& state) {
  const SchedulerContext& scheduler = *state.scheduler;
  return scheduler.state.MightStartAnything() ||
         (scheduler.state.queue_length() > 0 && scheduler.policy->Preempts());
}

void TellPolicyOfEnd(ClusterState& state, const Job& job, const Finished& end, bool requeued) {
  EndedJob ended{
      .id = job.id,
      .user = job.owner->user,
      .submitted = job.submitted,
      .ended = end.outcome.ended,
      .time_limit = job.demand.time_limit,
      .state = end.outcome.state,
      .requeued = requeued,
      .cpus = job.demand.cpus,
      .nodes = static_cast<int>(job.demand.nodes),
      // One that never ran stays packed: a deep queue may be cancelled at once.
      .request = end.run ? std::shared_ptr<const JobRequest>(job.request) : job.request.Unpacked()};
  if (const Boxed<RunSummary>& run = end.run) {
    ended.started = run->started;
    ended.run_time =
        std::max(ended.ended - run->started - run->suspended_for, absl::ZeroDuration());
    ended.time_limit = run->time_limit;
    ended.cpus = run->tres.cpus;
    ended.nodes = static_cast<int>(run->tres.nodes);
  }
  if (state.pass_under_way) {
    state.ends_during_pass.push_back(std::move(ended));
  } else {
    state.scheduler->policy->JobEnded(ended);
  }
}

void LeaveQueue(ClusterState& state, JobId leader) {
  if (!state.scheduler->state.Dequeue(leader)) return;
  state.scheduler->preempted_in_vain.erase(leader);
  // Its reservation may have been in another job's way, or have kept nodes up.
  RequestPass(state);
  LookAtPowerSoon(state);
}

void SetNodeUsable(ClusterState& state, NodeIndex node, bool usable) {
  state.scheduler->state.SetNodeUsable(node, usable);
  RequestPass(state);
}

}  // namespace hpcsched::core
