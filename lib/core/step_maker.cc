#include "core/step_maker.h"

#include <algorithm>
#include <limits>
#include <memory>
#include <utility>
#include <variant>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "core/grants.h"
#include "core/records.h"
#include "core/wanted_state.h"

namespace hpcsched::core {
namespace {

Step& AddStep(ClusterState& state, Job& job, StepId id, StepRequest request, StepLayout layout) {
  Run& run = *RunOf(job);
  Step step{.record = {.run = job.run_id(),
                       .id = id,
                       .holdings = HoldingsOf(*state.config, *run.allocation, layout),
                       .distribution = layout.distribution,
                       .started = state.now},
            .unfinished = Bitstring::Full(layout.nodes.size())};
  if (request.time_limit && *request.time_limit != absl::InfiniteDuration()) {
    step.deadline = state.now + *request.time_limit;
  }
  step.record.request = std::make_shared<const StepRequest>(std::move(request));
  step.layout = std::make_shared<const StepLayout>(std::move(layout));
  return run.steps.emplace_back(std::move(step));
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
  if (!range) {
    return absl::InvalidArgumentError(
        "Requested ports are invalid\nslurm.conf has no MpiParams=ports=FIRST-LAST");
  }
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

}  // namespace

JobId StepMaker::ComponentFor(const CreateStepRequest& request, size_t position) const {
  const std::optional<int>& group = request.components[position].het_group;
  if (group) return JobId(leader_.value() + static_cast<uint32_t>(*group));
  return request.components.size() == 1 ? request.job
                                        : JobId(leader_.value() + static_cast<uint32_t>(position));
}

absl::Status StepMaker::CheckComponent(JobId id) const {
  const Job* leader = state_->jobs.Find(leader_);
  const uint32_t components = leader->het ? leader->het->size : 1;
  if (const uint32_t group = id.value() - leader_.value(); group >= components) {
    return absl::InvalidArgumentError(absl::StrCat("Invalid --het-group\ncomponent ", group,
                                                   " was asked for; job ", leader_.value(), " has ",
                                                   components));
  }
  const Job* job = state_->jobs.Find(id);
  if (OutcomeOf(*job) != nullptr) return JobAlreadyOver();
  const auto* running = std::get_if<Running>(&job->phase);
  if (running == nullptr) return absl::FailedPreconditionError("Job is pending execution");
  // A first step is made even for a job that was preempted while it was configuring.
  const bool first = job->first_step && running->run.next_step == StepNumber(0);
  if (running->suspension && !first) return absl::UnavailableError("the job is suspended");
  if (running->configuring) return absl::UnavailableError("PrologSlurmctld is still running");
  const int64_t limit = state_->settings().jobs.max_step_count;
  if (running->run.next_step.value() >= limit) {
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

absl::StatusOr<std::vector<StepMaker::Part>> StepMaker::Place(const CreateStepRequest& request) {
  std::vector<Part> parts;
  std::optional<Bitstring> used_ports;
  for (size_t position = 0; position < request.components.size(); ++position) {
    const StepRequest& component = request.components[position];
    Part part{.job = ComponentFor(request, position)};
    RETURN_IF_ERROR(CheckComponent(part.job));
    if (std::ranges::count(parts, part.job, &Part::job) > 0) {
      return absl::InvalidArgumentError(
          "Invalid --het-group\na step may use each component of its job only once");
    }
    ASSIGN_OR_RETURN(part.layout, PlacerOf(part.job).Place(component));
    if (component.reserved_ports) {
      if (!used_ports) used_ports = PortsInUse(*state_);
      ASSIGN_OR_RETURN(part.ports, PickPorts(state_->settings(), *component.reserved_ports,
                                             part.layout, *used_ports));
    }
    parts.push_back(std::move(part));
  }
  return parts;
}

absl::StatusOr<StepNumber> StepMaker::Make(const CreateStepRequest& request, RequestId id) {
  ASSIGN_OR_RETURN(std::vector<Part> parts, Place(request));
  // One counter serves all components, so a number names the same step in each.
  StepNumber number;
  for (const JobId component : ComponentsOf(*state_->jobs.Find(leader_))) {
    const Run* run = RunOf(*state_->jobs.Find(component));
    if (run != nullptr) number = std::max(number, run->next_step);
  }
  RunOf(Change(*state_, leader_))->next_step = number.next();
  for (size_t position = 0; position < parts.size(); ++position) {
    Part& part = parts[position];
    PlacerOf(part.job).Hold(part.layout);
    Job& job = Change(*state_, part.job);
    RunOf(job)->next_step = number.next();
    Step& step = AddStep(*state_, job, StepId::Numbered(number), request.components[position],
                         std::move(part.layout));
    step.created_by = id;
    step.component = static_cast<uint32_t>(position);
    step.record.ports = std::move(part.ports);
    step.record.client_host = request.client.host;
    step.record.client_pid = request.client.pid;
    state_->effects.changes.steps.push_back(step.record);
    AnnounceStep(*state_, job, step);
  }
  return number;
}

void MakeBatchStep(ClusterState& state, Job& job) {
  const NodeShare& share = RunOf(job)->allocation->nodes.front();
  StepLayout layout{
      .nodes = {{.ranks = {0}, .cpus = share.cpus, .memory = share.memory, .gres = share.gres}},
      .tasks = 1,
      .holds_cpus = false,
      .holds_memory = false,
      .holds_gres = false};
  const Step& step = AddStep(state, job, StepId::Batch(), {.name = "batch"}, std::move(layout));
  state.effects.changes.steps.push_back(step.record);
  AnnounceStep(state, job, step);
}

}  // namespace hpcsched::core
