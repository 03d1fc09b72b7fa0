#include "core/state/events.h"

#include <tuple>
#include <utility>

#include <absl/strings/str_join.h>

namespace hpcsched::core {
namespace {

ToldOfJob NewsOf(const Job& job) {
  const JobState state = StateOf(job);
  return {.state = state, .held = IsWaiting(state) && job.hold != Hold::kNone};
}

void AddRun(const Job& job, JobEvent& event) {
  if (const RunSummary* run = SummaryOf(job)) event.node_list = run->tres.node_list;
  if (const Outcome* outcome = OutcomeOf(job)) {
    event.outcome = outcome->state;
    event.exit = outcome->exit;
    event.reason = outcome->reason;
  }
}

void Tell(ClusterState& state, const Job& job, std::optional<JobState> previous) {
  const ToldOfJob news = state.told[job.id] = NewsOf(job);
  ClusterEvent& event = state.effects.events.emplace_back(ClusterEvent{.time = state.now});
  JobEvent& told = event.job.emplace(JobEvent{.id = job.id,
                                              .restarts = job.run_number.value(),
                                              .array = PlaceOf(job.array ? &*job.array : nullptr),
                                              .het = PlaceOf(job.het),
                                              .user = job.owner->user,
                                              .name = std::string(job.request.name()),
                                              .account = job.request.bare().account,
                                              .state = news.state,
                                              .previous = previous,
                                              .held = news.held});
  const RunSummary* run = SummaryOf(job);
  told.partition =
      run != nullptr ? run->partition : absl::StrJoin(job.request.bare().partitions, ",");
  AddRun(job, told);
}

NodeEvent EventOf(const NodeRecord& node) {
  return {.name = node.name,
          .down = node.down,
          .drain = node.drain,
          .reboot_requested = node.reboot.has_value(),
          .reason = node.reason ? node.reason->text : "",
          .power = node.power.state};
}

}  // namespace

void TellOfSubmission(ClusterState& state, const Job& job) {
  if (state.options.keeps_records) Tell(state, job, std::nullopt);
}

void TellOfChange(ClusterState& state, const Job& job) {
  if (!state.options.keeps_records) return;
  const ToldOfJob news = NewsOf(job);
  const ToldOfJob told = state.told.try_emplace(job.id, news).first->second;
  if (told != news) Tell(state, job, told.state);
}

void TellOfUpdate(ClusterState& state, const Job& job) {
  if (!state.options.keeps_records) return;
  Tell(state, job, state.told.try_emplace(job.id, NewsOf(job)).first->second.state);
}

void TellOfEndedRun(ClusterState& state, const Job& earlier) {
  if (state.effects.events.empty()) return;
  std::optional<JobEvent>& requeue = state.effects.events.back().job;
  if (requeue && requeue->id == earlier.id) AddRun(earlier, *requeue);
}

void TellOfRest(ClusterState& state) {
  // Each job is in the map already, so this changes none of its keys.
  for (const auto& [id, told] : state.told) TellOfChange(state, *state.jobs.Find(id));
  state.told.clear();
}

void TellOfNewNode(ClusterState& state, const NodeRecord& node) {
  NodeEvent event = EventOf(node);
  event.created = true;
  if (state.options.keeps_records)
    state.effects.events.push_back({.time = state.now, .node = std::move(event)});
}

void TellOfDeletedNode(ClusterState& state, const std::string& name) {
  if (state.options.keeps_records)
    state.effects.events.push_back(
        {.time = state.now, .node = NodeEvent{.name = name, .deleted = true}});
}

void TellOfNode(ClusterState& state, const NodeRecord& before, const NodeRecord& now) {
  const auto facts = [](const NodeEvent& node) {
    return std::tie(node.down, node.drain, node.reboot_requested, node.reason, node.power);
  };
  NodeEvent event = EventOf(now);
  if (state.options.keeps_records && facts(event) != facts(EventOf(before)))
    state.effects.events.push_back({.time = state.now, .node = std::move(event)});
}

}  // namespace hpcsched::core
