#include "core/admin/clock_jump.h"

#include <optional>
#include <variant>
#include <vector>

#include <absl/strings/str_cat.h>

#include "config/settings.h"
#include "core/admin/upkeep.h"
#include "core/nodes/power.h"
#include "core/queue/scheduler.h"
#include "core/scheduling/reservations.h"
#include "core/state/node_records.h"
#include "core/state/records.h"
#include "core/state/scheduler_context.h"

namespace hpcsched::core {
namespace {

template <typename OptionalTime>
void Shift(OptionalTime& time, absl::Duration by) {
  if (time) *time += by;
}

void ShiftRun(ClusterState& state, Job& job, absl::Duration by) {
  RunSummary& summary = RunOf(job)->summary;
  summary.started += by;
  for (EarlierSize& size : summary.earlier_sizes) size.until += by;
  for (Pause& pause : summary.pauses) pause = {pause.from + by, pause.until + by};
  for (Step& step : ChangeSteps(state, job)) {
    step.record.started += by;
    Shift(step.record.ended, by);
    Shift(step.deadline, by);
  }
  if (auto* running = std::get_if<Running>(&job.phase)) {
    if (running->suspension) running->suspension->since += by;
    Shift(running->preempt_at, by);
    Shift(running->nodes_due, by);
  } else {
    std::get<Completing>(job.phase).outcome.ended += by;
  }
}

void ShiftJob(ClusterState& state, JobId id, absl::Duration by) {
  Job& job = Change(state, id);
  job.submitted += by;
  Shift(job.restart_after, by);
  Shift(job.accrues_since, by);
  if (RunOf(job) != nullptr) {
    Shift(job.eligible, by);
    ShiftRun(state, job, by);
    RetimeRun(state, job);
    return;
  }
  // Settling works out from --begin when it is eligible, and queues it again.
  if (job.request.bare().begin) job.eligible.reset();
  Shift(job.eligible, by);
  LeaveQueue(state, LeaderOf(job));
}

void ShiftWaits(ClusterState& state, absl::Duration by) {
  state.booted += by;
  state.statistics.since += by;
  state.timers.Shift(by);
  for (NodeLink& link : state.links) {
    Shift(link.silent_since, by);
    link.pings.last += by;
    link.pings.in_touch_from += by;
    link.pings.in_touch_until += by;
  }
  for (auto& [ended, run] : state.finished) ended += by;
  for (auto& [id, release] : state.releases) release.began += by;
  for (auto& [id, clients] : state.clients) {
    Shift(clients.abandoned_at, by);
    for (auto& [step, when] : clients.steps_abandoned_at) when += by;
  }
}

}  // namespace

void FollowClockJump(ClusterState& state, absl::Duration by) {
  Log(state, LogLevel::kInfo, [&] {
    return absl::StrCat("the clock was set by ",
                        absl::FormatDuration(absl::Trunc(by, absl::Seconds(1))),
                        "; running jobs keep the time that they had left");
  });
  ShiftWaits(state, by);
  ShiftPower(state, by);
  for (uint32_t node = 0; node < state.nodes.size(); ++node) {
    if (!state.nodes[node].record.resume_at) continue;
    EditNodeRecord(state, NodeIndex(node),
                   [by](NodeRecord& record) { Shift(record.resume_at, by); });
  }
  std::vector<JobId> unfinished;
  state.jobs.ForEach([&](const Job& job) {
    if (!std::holds_alternative<Finished>(job.phase)) unfinished.push_back(job.id);
  });
  for (const JobId id : unfinished) ShiftJob(state, id, by);
  for (Reservation& reservation : state.cluster.reservations) Shift(reservation.idle_since, by);
  RefreshReservations(state);
  ShiftAccounts(state, by);
}

}  // namespace hpcsched::core
