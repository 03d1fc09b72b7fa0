#include "core/steps/step_maker.h"

#include <algorithm>
#include <limits>
#include <memory>
#include <utility>
#include <variant>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "config/settings.h"
#include "core/state/batch_node.h"
#include "core/state/grants.h"
#include "core/state/records.h"
#include "core/state/wanted_state.h"

namespace hpcsched::core {
namespace {

Step& AddStep(ClusterState& state, Job& job, StepId id, StepRequest request, StepLayout layout) {
  Run& run = *RunOf(job);
  Step step{.record = {.run = job.run_id(),
                       .id = id,
                       .tres = TresAmountsOf(*state.config, *run.allocation, layout),
                       .distribution = layout.distribution,
                       .started = state.now},
            .unfinished = Bitstring::Full(layout.nodes.size())};
  if (request.time_limit && *request.time_limit != absl::InfiniteDuration()) {
    step.deadline = state.now + *request.time_limit;
  }
  step.record.request = std::make_shared<const StepRequest>(std::move(request));
  step.layout = std::make_shared<const StepLayout>(std::move(layout));
  // They are kept by id, and an unlisted step's is beyond all that are yet to come.
  const auto place =
      std::ranges::upper_bound(run.steps, id, {}, [](const Step& s) { return s.record.id; });
  run.steps.insert(place, std::move(step));
  return ChangeStep(state, job, id);
}

Bitstring PortsInUse(const ClusterState& state) {
  Bitstring used(size_t{std::numeric_limits<uint16_t>::max()} + 1);
  for (const JobId id : state.index.active()) {
    for (const Step& step : RunOf(*state.jobs.Find(id))->steps) {
      for (const uint16_t port : step.record.ports) used.Set(port);
    }
  }
  return used;
}

// With no count given, one for each task of the fullest node and one more, as in Slurm.
absl::StatusOr<std::vector<uint16_t>> PickPorts(const Settings& settings, int asked,
                                                const StepLayout& layout, Bitstring& used) {
  const std::optional<PortRange>& range = settings.launch.mpi_ports;
  if (!range) return std::vector<uint16_t>();  // srun warns of it.
  auto count = static_cast<size_t>(asked);
  if (count == 0) {
    for (const StepShare& share : layout.nodes) count = std::max(count, share.ranks.size() + 1);
  }
  const int configured = range->last - range->first + 1;
  if (std::cmp_greater(count, configured)) {
    return absl::InvalidArgumentError(absl::StrCat("Requested ports are invalid\n", count,
                                                   " were asked for; MpiParams has ", configured));
  }
  std::vector<uint16_t> ports;
  for (int port = range->first; port <= range->last && ports.size() < count; ++port) {
    if (!used.Test(port)) ports.push_back(static_cast<uint16_t>(port));
  }
  if (ports.size() < count) {
    return absl::FailedPreconditionError(absl::StrCat(
        "Requested ports are busy\n", count, " were asked for; ", ports.size(), " are free"));
  }
  for (const uint16_t port : ports) used.Set(port);
  return ports;
}

// A component leaves the others as many nodes as it can, and inherits no size from the whole job.
StepRequest AsOneOfSeveral(StepRequest component) {
  Resources& asked = component.resources;
  if (asked.min_nodes || !asked.required_nodes.empty()) return component;
  if (!asked.tasks) asked.tasks = asked.tasks_per_node.value_or(1);
  asked.distribution.pack = asked.distribution.pack.value_or(true);
  return component;
}

uint32_t LastGroupOf(const Job& leader) { return leader.het ? leader.het->size - 1 : 0; }

void AddToLayout(const StepLayout& piece, StepLayout& whole) {
  for (StepShare share : piece.nodes) {
    for (uint32_t& rank : share.ranks) rank += whole.tasks;
    whole.nodes.push_back(std::move(share));
  }
  std::ranges::sort(whole.nodes, {}, &StepShare::job_node);
  whole.tasks += piece.tasks;
  whole.holds_cpus = whole.holds_cpus || piece.holds_cpus;
  whole.holds_memory = whole.holds_memory || piece.holds_memory;
  whole.holds_gres = whole.holds_gres || piece.holds_gres;
}

}  // namespace

JobId StepMaker::ComponentFor(const CreateStepRequest& request, size_t position) const {
  const std::optional<int>& group = request.components[position].het_group;
  if (group) return JobId(leader_.value() + static_cast<uint32_t>(*group));
  return request.components.size() == 1 ? request.job
                                        : JobId(leader_.value() + static_cast<uint32_t>(position));
}

absl::Status StepMaker::CheckComponent(JobId id) const {
  const Job* leader = state_->jobs.Find(leader_);
  if (const uint32_t group = id.value() - leader_.value(); group > LastGroupOf(*leader)) {
    return absl::OutOfRangeError(
        absl::StrCat("Requested het-group offset exceeds highest hetjob index (", group, " > ",
                     LastGroupOf(*leader), ")"));
  }
  const Job* job = state_->jobs.Find(id);
  if (OutcomeOf(*job) != nullptr) return JobAlreadyOver();
  const auto* running = std::get_if<Running>(&job->phase);
  if (running == nullptr) return absl::FailedPreconditionError("Job is pending execution");
  // A first step is made even for a job that was preempted while it was configuring.
  const bool first = job->first_step && running->run->next_step == StepNumber(0);
  if (running->suspension && !first) return absl::UnavailableError("the job is suspended");
  if (running->configuring) {
    return absl::UnavailableError(running->nodes_due ? "its nodes are powering up"
                                                     : "PrologSlurmctld is still running");
  }
  const auto limit = std::min<int64_t>(state_->settings().jobs.max_step_count, kFirstUnlistedStep);
  if (running->run->next_step.value() >= limit) {
    return absl::ResourceExhaustedError(
        absl::StrCat("Step limit reached for this job\nMaxStepCount is ", limit));
  }
  return absl::OkStatus();
}

StepPlacer& StepMaker::PlacerOf(JobId id) {
  if (const auto known = placers_.find(id); known != placers_.end()) return known->second;
  // The request and the allocation are shared by every copy of the record, so they stay put.
  const Job& job = *state_->jobs.Find(id);
  const Run& run = *RunOf(job);
  StepPlacer placer(*state_->config, *job.request, *run.allocation);
  for (const Step& step : run.steps) {
    if (!step.record.id.is_batch()) placer.Hold(*step.layout);
  }
  return placers_.emplace(id, std::move(placer)).first->second;
}

bool StepMaker::CouldFit(const CreateStepRequest& request) {
  const StepRequest& first = request.components.front();
  const JobId id = ComponentFor(request, 0);
  return first.sharing == StepSharing::kOverlap || first.hosts_launcher ||
         !CheckComponent(id).ok() || PlacerOf(id).HasFreeCpus();
}

// A node has one supervisor for a step, so the components get different nodes, as in Slurm.
absl::StatusOr<StepMaker::Part> StepMaker::PlaceSideBySide(const CreateStepRequest& request) {
  StepPlacer placer = PlacerOf(leader_);
  const Allocation& allocation = *RunOf(*state_->jobs.Find(leader_))->allocation;
  Part whole{.job = leader_,
             .layout = {.holds_cpus = false, .holds_memory = false, .holds_gres = false}};
  for (const StepRequest& component : request.components) {
    if (whole.layout.nodes.size() == allocation.nodes.size()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "Requested node configuration is not available\neach component needs nodes of its own, "
          "and none of the job's ",
          allocation.nodes.size(), " is left for component ", whole.pieces.size()));
    }
    ASSIGN_OR_RETURN(StepLayout layout, placer.Place(AsOneOfSeveral(component)));
    for (const StepShare& share : layout.nodes) placer.Exclude(share.job_node);
    AddToLayout(layout, whole.layout);
    std::string node_list = TresAmountsOf(*state_->config, allocation, layout).node_list;
    whole.pieces.push_back({.layout = std::make_shared<const StepLayout>(std::move(layout)),
                            .node_list = std::move(node_list)});
  }
  return whole;
}

absl::StatusOr<std::vector<StepMaker::Part>> StepMaker::Place(const CreateStepRequest& request) {
  std::vector<Part> parts;
  std::optional<Bitstring> used_ports;
  const Job& leader = *state_->jobs.Find(leader_);
  const bool is_het_step = request.components.size() > 1;
  const bool side_by_side = is_het_step && !leader.het;
  for (size_t position = request.components.size(); is_het_step && leader.het && position-- > 0;) {
    const uint32_t group = ComponentFor(request, position).value() - leader_.value();
    if (group <= LastGroupOf(leader)) continue;
    return absl::OutOfRangeError(
        absl::StrCat("Attempt to run a job step with het group value of ", group,
                     ", but the job allocation has maximum value of ", LastGroupOf(leader)));
  }
  for (size_t position = 0; position < (side_by_side ? 1 : request.components.size()); ++position) {
    const StepRequest& component = request.components[position];
    Part part{.job = side_by_side ? leader_ : ComponentFor(request, position)};
    RETURN_IF_ERROR(CheckComponent(part.job));
    if (std::ranges::count(parts, part.job, &Part::job) > 0) {
      return absl::InvalidArgumentError(
          "Invalid --het-group\na step may use each component of its job only once");
    }
    if (side_by_side) {
      ASSIGN_OR_RETURN(part, PlaceSideBySide(request));
    } else {
      ASSIGN_OR_RETURN(part.layout, PlacerOf(part.job).Place(component));
    }

    std::optional<int> ports = component.reserved_ports;
    if (!ports && !request.unlisted) ports = state_->jobs.Find(part.job)->request->reserved_ports;
    if (ports) {
      if (!used_ports) used_ports = PortsInUse(*state_);
      ASSIGN_OR_RETURN(part.ports, PickPorts(state_->settings(), *ports, part.layout, *used_ports));
    }
    parts.push_back(std::move(part));
  }
  return parts;
}

// One counter serves all components, so a number names the same step in each.
StepNumber StepMaker::TakeNumber(const CreateStepRequest& request, RequestId id) {
  std::vector<const Run*> runs;
  for (const JobId component : ComponentsOf(*state_->jobs.Find(leader_))) {
    if (const Run* run = RunOf(*state_->jobs.Find(component))) runs.push_back(run);
  }
  if (request.unlisted) {
    // As random as the request's id, so that no node takes it for a step that it still remembers.
    for (uint64_t draw = id.value();; ++draw) {
      const StepNumber number(kFirstUnlistedStep | static_cast<uint32_t>(draw));
      const auto has_it = [number](const Run* run) {
        return FindStep(*run, StepId::Numbered(number)) != nullptr;
      };
      if (std::ranges::none_of(runs, has_it)) return number;
    }
  }
  StepNumber number;
  for (const Run* run : runs) number = std::max(number, run->next_step);
  RunOf(Change(*state_, leader_))->next_step = number.next();
  return number;
}

absl::StatusOr<StepNumber> StepMaker::Make(const CreateStepRequest& request, RequestId id) {
  ASSIGN_OR_RETURN(std::vector<Part> parts, Place(request));
  const StepNumber number = TakeNumber(request, id);

  for (size_t position = 0; position < parts.size(); ++position) {
    Part& part = parts[position];
    PlacerOf(part.job).Hold(part.layout);
    Job& job = Change(*state_, part.job);
    if (!request.unlisted) RunOf(job)->next_step = number.next();
    Step& step = AddStep(*state_, job, StepId::Numbered(number), request.components[position],
                         std::move(part.layout));
    step.created_by = id;
    step.component = static_cast<uint32_t>(position);
    step.record.ports = std::move(part.ports);
    step.record.client_host = request.client.host;
    step.record.client_pid = request.client.pid;
    step.parts = std::move(part.pieces);
    if (!request.unlisted) state_->effects.changes.steps.push_back(step.record);
    AnnounceStep(*state_, job, step);
  }
  return number;
}

void MakeBatchStep(ClusterState& state, Job& job) {
  const uint32_t position = BatchPositionOf(*state.config, job);
  const NodeShare& share = RunOf(job)->allocation->nodes[position];
  StepLayout layout{.nodes = {{.job_node = position,
                               .ranks = {0},
                               .cpus = share.cpus,
                               .memory = share.memory,
                               .gres = share.gres}},
                    .tasks = 1,
                    .holds_cpus = false,
                    .holds_memory = false,
                    .holds_gres = false};
  const Step& step = AddStep(state, job, StepId::Batch(), {.name = "batch"}, std::move(layout));
  state.effects.changes.steps.push_back(step.record);
  AnnounceStep(state, job, step);
}

}  // namespace hpcsched::core
