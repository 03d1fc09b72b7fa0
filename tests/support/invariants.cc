#include "support/invariants.h"

#include <algorithm>
#include <variant>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "core/accounts/charges.h"
#include "core/state/node_power.h"
#include "core/state/scheduler_context.h"

namespace hpcsched::core {
namespace {

absl::Status Require(bool holds, JobId job, absl::string_view what) {
  if (holds) return absl::OkStatus();
  return absl::InternalError(absl::StrCat("job ", job.value(), ": ", what));
}

absl::Status CheckRunIsWanted(const ClusterState& state, const Job& job, const Run& run) {
  RETURN_IF_ERROR(Require(run.held.Any(), job.id, "is active, but holds no node"));
  const auto* running = std::get_if<Running>(&job.phase);
  if ((running != nullptr && running->configuring) || !state.options.has_node_daemons)
    return absl::OkStatus();
  size_t wanted_steps = 0;
  for (const size_t position : run.held) {
    const auto& runs = state.links[run.allocation->nodes[position].node.value()].runs;
    const auto presence = runs.find(job.run_id());
    RETURN_IF_ERROR(Require(presence != runs.end() && presence->second.position == position, job.id,
                            "holds a node on which it is not wanted"));
    wanted_steps += presence->second.steps.size();
  }
  size_t unfinished = 0;
  for (const Step& step : run.steps) {
    RETURN_IF_ERROR(Require(step.unfinished.Any(), job.id, "keeps a step that is over"));
    unfinished += step.unfinished.Count();
  }
  return Require(unfinished == wanted_steps, job.id, "waits for steps that no node is to run");
}

absl::Status CheckPowerOfRun(const ClusterState& state, const Job& job, const Run& run) {
  for (const size_t position : run.held) {
    const NodeIndex node = run.allocation->nodes[position].node;
    const NodeRecord& record = state.nodes[node.value()].record;
    RETURN_IF_ERROR(
        Require(std::ranges::count(JobsAwaiting(state, node), job.id) == (AwaitsNodes(job) ? 1 : 0),
                job.id, "is wrong in the index of jobs that await nodes"));
    RETURN_IF_ERROR(
        Require(AwaitsNodes(job) || record.power.is_on(), job.id, "runs on a node that is not on"));
    RETURN_IF_ERROR(
        Require(!AwaitsNodes(job) || !record.down, job.id, "awaits a node that is down"));
  }
  return absl::OkStatus();
}

absl::Status CheckJob(const ClusterState& state, const Job& job) {
  const Run* run = RunOf(job);
  RETURN_IF_ERROR(Require(state.index.active().contains(job.id) == (run != nullptr), job.id,
                          "is wrong in the index of active jobs"));
  const auto* pending = std::get_if<Pending>(&job.phase);
  const bool schedulable = pending != nullptr && !pending->blocked && LeaderOf(job) == job.id;
  RETURN_IF_ERROR(Require(state.scheduler->state.IsQueued(job.id) == schedulable, job.id,
                          schedulable ? "is missing from the queue" : "should not be queued"));
  if (std::holds_alternative<Running>(job.phase)) {
    RETURN_IF_ERROR(Require(std::holds_alternative<Running>(state.jobs.Find(LeaderOf(job))->phase),
                            job.id, "runs without its leader"));
  }
  if (run != nullptr) RETURN_IF_ERROR(CheckPowerOfRun(state, job, *run));
  return run != nullptr ? CheckRunIsWanted(state, job, *run) : absl::OkStatus();
}

}  // namespace

absl::Status CheckInvariants(const ClusterState& state) {
  absl::Status status;
  size_t unfinished = 0;
  state.jobs.ForEach([&](const Job& job) {
    status.Update(CheckJob(state, job));
    status.Update(
        Require(IsChargedRightly(state, job), job.id, "counts wrongly against its limits"));
    if (!std::holds_alternative<Finished>(job.phase)) ++unfinished;
  });
  RETURN_IF_ERROR(status);
  if (unfinished != state.index.unfinished()) return absl::InternalError("jobs are miscounted");
  for (const auto& [node, jobs] : state.power.awaiting) {
    for (const JobId id : jobs) {
      const Job* job = state.jobs.Find(id);
      RETURN_IF_ERROR(
          Require(job != nullptr && AwaitsNodes(*job), id, "no longer awaits its nodes"));
    }
  }
  for (const NodeLink& link : state.links) {
    for (const auto& [id, presence] : link.runs) {
      const Job* job = state.jobs.Find(id.job);
      RETURN_IF_ERROR(Require(job != nullptr && job->run_id() == id && RunOf(*job) != nullptr &&
                                  RunOf(*job)->held.Test(presence.position),
                              id.job, "is wanted on a node that it does not hold"));
    }
  }
  return absl::OkStatus();
}

}  // namespace hpcsched::core
