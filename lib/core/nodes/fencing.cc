#include "core/nodes/fencing.h"

#include <algorithm>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>

#include "core/state/records.h"

namespace hpcsched::core {
namespace {

// An open connection proves nothing: it may have been cut a moment ago. But the answer to a ping
// comes after all that the node was told before.
bool MayNotHaveHeard(const ClusterState& state, const NodeLink& link, const Job& job) {
  if (!state.options.over_tcp || link.pings.last == absl::InfinitePast()) return false;
  const absl::Time answered = link.pings.in_touch_until - FencingTimesOf(state).missed_after();
  const Outcome* outcome = OutcomeOf(job);
  return outcome == nullptr || answered <= outcome->ended;
}

}  // namespace

FencingTimes FencingTimesOf(const ClusterState& state) {
  return {.timeout = state.settings().nodes.timeout};
}

// A ping shows that the one before it was answered, which cannot have been before that one came.
void TakePing(ClusterState& state, NodeIndex node, absl::Time ping) {
  Pings& pings = state.links[node.value()].pings;
  if (state.now > pings.in_touch_until) pings.in_touch_from = state.now;
  if (const absl::Time before = std::exchange(pings.last, state.now);
      before != absl::InfinitePast()) {
    pings.in_touch_until = before + FencingTimesOf(state).missed_after();
  }
  pings.unanswered = ping;
  state.unsent.Add(node);
}

bool MayGiveUpRunsOn(const ClusterState& state, NodeIndex node) {
  if (!state.options.over_tcp) return true;
  const std::vector<NodeIndex> witnesses = WitnessesOf(*state.config, node);
  const auto in_touch = std::ranges::count_if(witnesses, [&](NodeIndex witness) {
    const Pings& pings = state.links[witness.value()].pings;
    return pings.in_touch_from + FencingTimesOf(state).timeout <= state.now &&
           state.now <= pings.in_touch_until;
  });
  return std::cmp_greater_equal(in_touch, WitnessesForGivingUp(witnesses.size()));
}

void DelayRestart(ClusterState& state, JobId id, NodeIndex node) {
  const Job& job = *state.jobs.Find(id);
  const NodeLink& link = state.links[node.value()];
  const FencingTimes times = FencingTimesOf(state);
  if (!MayRequeue(state, job) || link.runs.at(job.run_id()).steps.empty()) return;
  absl::Time told_to_stop = state.now;
  // Without SlurmdTimeout there are no leases, and only an administrator gives a node up.
  if (times.timeout != absl::InfiniteDuration() &&
      (link.silent_since || MayNotHaveHeard(state, link, job))) {
    const absl::Time last_heard = link.silent_since.value_or(state.now);
    told_to_stop = std::max(state.now, last_heard + times.timeout) + times.lease_margin();
  }
  Job& delayed = Change(state, id);
  const absl::Time stopped = told_to_stop + state.settings().jobs.kill_wait + kSupervisorGrace;
  delayed.restart_after = std::max(delayed.restart_after.unboxed().value_or(stopped), stopped);
  delayed.note = absl::StrCat("it waits until node ", state.config->node(node).name,
                              " has surely stopped its last run");
}

}  // namespace hpcsched::core
