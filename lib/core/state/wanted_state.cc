#include "core/state/wanted_state.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <variant>

#include "core/state/grants.h"
#include "core/state/records.h"
#include "model/derived_exit.h"

namespace hpcsched::core {
namespace {

RunPresence* MarkPresence(ClusterState& state, NodeIndex node, RunId run) {
  NodeLink& link = state.links[node.value()];
  const auto presence = link.runs.find(run);
  if (presence == link.runs.end()) return nullptr;
  presence->second.changed = true;
  state.unsent.Add(node);
  return &presence->second;
}

NodeIndex NodeOfStepShare(const Run& run, const Step& step, size_t position) {
  return run.allocation->nodes[step.layout->nodes[position].job_node].node;
}

// A script's variables tell of the site's default as if the job had asked for it.
void ShowDefaultMemory(const Config& config, RunFacts& facts) {
  const Resources& asked = facts.request->resources;
  const Partition* partition = config.FindPartition(facts.partition);
  if (partition == nullptr || asked.memory_per_node || asked.memory_per_cpu || asked.memory_per_gpu)
    return;
  const ResourceDefaults defaults = config.DefaultsOf(*partition);
  if (defaults.default_memory_per_gpu &&
      std::ranges::count(asked.gres, "gpu", &GresRequest::name) > 0)
    return;
  auto request = std::make_shared<JobRequest>(*facts.request);
  request->resources.memory_per_cpu = defaults.default_memory_per_cpu;
  request->resources.memory_per_node = defaults.default_memory_per_node;
  facts.request = std::move(request);
}

// A run's facts are made once for all of its nodes.
using FactsCache = absl::flat_hash_map<JobId, std::shared_ptr<const RunFacts>>;

RunSetup SetupOf(const ClusterState& state, const Job& job, const RunPresence& presence,
                 FactsCache& cache) {
  std::shared_ptr<const RunFacts>& facts = cache[job.id];
  if (!facts) facts = std::make_shared<const RunFacts>(FactsOf(state, job));
  RunSetup setup{.facts = facts,
                 .position = presence.position,
                 .share = RunOf(job)->allocation->nodes[presence.position]};
  if (!presence.steps.empty() && presence.steps.front().step.is_batch()) {
    setup.batch = BatchLaunch{.components = GrantsOf(state, job)};
    ShowDefaultMemory(*state.config, setup.batch->components.front().facts);
  }
  return setup;
}

ExitStatus WorstExitSoFar(const Run& run) {
  ExitStatus worst = run.summary.worst_step_exit;
  for (const Step& step : run.steps) {
    if (!step.record.id.is_batch() && !IsUnlisted(step.record.id))
      worst = WorseStepExit(worst, step.sruns_exit);
  }
  return worst;
}

WantedRun WantedOf(const ClusterState& state, const Job& job, const RunPresence& presence,
                   FactsCache& cache) {
  const Run& run = *RunOf(job);
  WantedRun wanted{
      .id = job.run_id(), .signals = run.signals, .requeueable = MayRequeue(state, job)};
  if (!presence.setup_sent) wanted.setup = SetupOf(state, job, presence, cache);
  for (const StepPresence& here : presence.steps) {
    const Step& step = *FindStep(run, here.step);
    wanted.steps.push_back({.id = here.step,
                            .share = step.layout->nodes[here.position],
                            .ending = step.ending,
                            .deadline = step.deadline});
  }
  if (const auto* completing = std::get_if<Completing>(&job.phase)) {
    wanted.ending = completing->cause;
    wanted.outcome = completing->outcome;
    if (!state.settings().hooks.epilog.empty()) wanted.worst_step_exit = WorstExitSoFar(run);
    return wanted;
  }
  const auto& running = std::get<Running>(job.phase);
  // A node daemon that has restarted knows nothing of the steps that are over.
  wanted.worst_step_exit = run.summary.worst_step_exit;
  wanted.suspended = running.suspension.has_value();
  const absl::Time deadline = KillTime(state, running);
  if (deadline != absl::InfiniteFuture()) wanted.deadline = deadline;
  return wanted;
}

}  // namespace

void AnnounceRun(ClusterState& state, const Job& job) {
  if (!state.options.has_node_daemons) return;
  const Run& run = *RunOf(job);
  for (const size_t position : run.held) {
    const NodeIndex node = run.allocation->nodes[position].node;
    RunPresence& presence = state.links[node.value()].runs[job.run_id()];
    presence.position = static_cast<uint32_t>(position);
    presence.steps.clear();
    presence.changed = true;
    state.unsent.Add(node);
  }
  for (const Step& step : run.steps) AnnounceStep(state, job, step);
}

void AnnounceStep(ClusterState& state, const Job& job, const Step& step) {
  for (const size_t position : step.unfinished) {
    const NodeIndex node = NodeOfStepShare(*RunOf(job), step, position);
    if (RunPresence* presence = MarkPresence(state, node, job.run_id())) {
      presence->steps.push_back({step.record.id, static_cast<uint32_t>(position)});
    }
  }
}

void ResendRun(ClusterState& state, const Job& job) {
  if (!state.options.has_node_daemons) return;
  const Run& run = *RunOf(job);
  for (const size_t position : run.held) {
    MarkPresence(state, run.allocation->nodes[position].node, job.run_id());
  }
}

void ResendStep(ClusterState& state, const Job& job, const Step& step) {
  for (const size_t position : step.unfinished) {
    MarkPresence(state, NodeOfStepShare(*RunOf(job), step, position), job.run_id());
  }
}

std::optional<uint32_t> WithdrawStep(ClusterState& state, NodeIndex node, RunId run, StepId step) {
  RunPresence* presence = MarkPresence(state, node, run);
  if (presence == nullptr) return std::nullopt;
  const auto here = std::ranges::find(presence->steps, step, &StepPresence::step);
  if (here == presence->steps.end()) return std::nullopt;
  const uint32_t position = here->position;
  presence->steps.erase(here);
  return position;
}

void TellToForget(ClusterState& state, NodeIndex node, RunId run) {
  state.links[node.value()].forget.push_back(run);
  state.unsent.Add(node);
}

void ResendEverything(ClusterState& state, NodeIndex node) {
  NodeLink& link = state.links[node.value()];
  link.send_all = true;
  for (auto& [run, presence] : link.runs) {
    presence.setup_sent = false;
    presence.changed = true;
  }
  state.unsent.Add(node);
}

absl::Time KillTime(const ClusterState& state, const Running& running) {
  if (running.suspension) return absl::InfiniteFuture();
  absl::Duration grace = state.settings().jobs.over_time_limit;
  if (const Partition* partition = state.config->FindPartition(running.run->summary.partition)) {
    grace = partition->over_time_limit.value_or(grace);
  }
  return LimitTime(running, state.now) + grace;
}

void FlushWantedState(ClusterState& state) {
  FactsCache cache;
  while (!state.unsent.empty()) {
    const NodeIndex node = state.unsent.Pop();
    NodeLink& link = state.links[node.value()];
    const std::optional<NodeReboot>& reboot = state.nodes[node.value()].record.reboot;
    NodeUpdate update{.complete = std::exchange(link.send_all, false),
                      .config_generation = state.file_generation,
                      .forget = std::exchange(link.forget, {}),
                      .sent = state.now,
                      .reboot = reboot ? reboot->issued : std::nullopt,
                      .pong = std::exchange(link.pings.unanswered, std::nullopt),
                      .dynamic_nodes_changed = std::exchange(link.dynamic_nodes_changed, false)};
    const bool config_changed = std::exchange(link.config_changed, false);
    // A node that is away gets everything when it returns, and repeats what it has to report.
    if (!link.peer) continue;
    for (auto& [id, presence] : link.runs) {
      if (!std::exchange(presence.changed, false)) continue;
      update.runs.push_back(WantedOf(state, *state.jobs.Find(id.job), presence, cache));
      presence.setup_sent = presence.known = true;
    }
    if (update.complete || config_changed || update.dynamic_nodes_changed || update.reboot ||
        update.pong || !update.runs.empty() || !update.forget.empty()) {
      state.effects.to_nodes.push_back({*link.peer, std::move(update)});
    }
  }
}

}  // namespace hpcsched::core
