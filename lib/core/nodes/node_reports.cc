#include "core/nodes/node_reports.h"

#include <algorithm>
#include <variant>

#include <absl/strings/str_cat.h>

#include "core/jobs/ending.h"
#include "core/jobs/starting.h"
#include "core/nodes/fencing.h"
#include "core/nodes/node_health.h"
#include "core/nodes/power.h"
#include "core/nodes/reboots.h"
#include "core/state/node_records.h"
#include "core/state/wanted_state.h"
#include "core/steps/steps.h"

namespace hpcsched::core {
namespace {

// The node cleaned up a run that the controller believed to be running.
void RunEndedUnasked(ClusterState& state, NodeIndex node, JobId id, bool timed_out) {
  const auto* running = std::get_if<Running>(&state.jobs.Find(id)->phase);
  if (running == nullptr) return;
  if (timed_out || KillTime(state, *running) <= state.now) {
    EndJob(state, id, TimeLimitEnding());
  } else {
    FailRunOn(state, node, id, "lost the job");
  }
}

// Whether the node has stopped a step because its lease ran out, and not because it was told to.
bool WasFenced(const Job& job, const RunReport& report) {
  return std::ranges::any_of(report.steps, [&](const StepResult& result) {
    const Step* step = result.fenced ? FindStep(*RunOf(job), result.id) : nullptr;
    return step != nullptr && !step->ending;
  });
}

void TakeRunReport(ClusterState& state, NodeIndex node, const RunReport& report) {
  const auto is_wanted = [&] { return state.links[node.value()].runs.contains(report.id); };
  const JobId id = report.id.job;
  if (is_wanted() && report.prolog_failure) {
    DrainNode(state, node, absl::StrCat("Prolog error: ", *report.prolog_failure));
    PrologFailed(state, id,
                 absl::StrCat("the prolog failed on ", state.config->node(node).name, ": ",
                              *report.prolog_failure));
  }
  if (is_wanted()) {
    uint32_t& delivered = state.links[node.value()].runs.at(report.id).signals_delivered;
    delivered = std::max(delivered, report.signals_delivered);
  }
  if (is_wanted() && WasFenced(*state.jobs.Find(id), report)) {
    FailRunOn(state, node, id, "was cut off from the controller");
  }
  bool timed_out = false;
  for (const StepResult& result : report.steps) {
    if (!is_wanted()) break;
    timed_out = timed_out || (result.timed_out && report.clean);
    const std::optional<StepRecord> record = TakeStepResult(state, id, node, result);
    if (record && record->id.is_batch()) BatchScriptEnded(state, id, result, *record);
  }
  // What it said of a run that is long settled must not drain a node that was resumed since.
  const bool is_news = is_wanted() || state.links[node.value()].stale.contains(report.id);
  if (is_news && report.epilog_failure) {
    DrainNode(state, node, absl::StrCat("Epilog error: ", *report.epilog_failure));
  }
  if (is_news && report.survivors && !report.clean) {
    DrainNode(state, node, absl::StrCat("Kill task failed: ", *report.survivors));
  }
  if (!report.clean && !report.survivors) return;

  if (is_wanted()) RunEndedUnasked(state, node, id, timed_out);
  if (is_wanted()) {
    if (!report.clean) AbandonRunOn(state, node, report.id);
    ReleaseNode(state, id, node);
  }
  if (report.clean) {
    StaleRunIsClean(state, node, report.id);
    TellToForget(state, node, report.id);
  }
}

}  // namespace

void TakeNodeReport(ClusterState& state, NodeIndex node, const NodeReport& report) {
  if (report.ping) TakePing(state, node, *report.ping);
  if (report.machine) TakeMachine(state, node, *report.machine);
  if (report.drain) DrainNode(state, node, *report.drain);
  for (const RunReport& run : report.runs) TakeRunReport(state, node, run);
  RebootIfIdle(state, node);
  DaemonHasReported(state, node);
}

}  // namespace hpcsched::core
