#include "cli/simulate/experiment.h"

#include <unistd.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "base/text_file.h"
#include "sim/workloads/bounds.h"
#include "sim/workloads/job_log.h"
#include "sim/workloads/machine.h"
#include "sim/workloads/power_saving.h"

namespace hpcsched::cli {
namespace {

using WorkloadPtr = std::shared_ptr<const Workload>;
// Gives a workload that is to be changed, at its load if it can be made so.
using WorkloadSource = std::function<absl::StatusOr<Workload>(std::optional<double>, uint64_t)>;

bool IsSeeded(const SimulateOptions& options) {
  return options.trace.empty() || options.moldable_share || options.time_between_failures ||
         (options.estimates && options.estimates->model != Estimates::Model::kTimes);
}

absl::Status CheckExperimentOptions(const SimulateOptions& options) {
  if (options.trace.empty() == options.workload.empty()) {
    return absl::InvalidArgumentError(
        "give either --trace FILE or --workload lublin|gpu-training|high-throughput");
  }
  if (!IsSeeded(options) && (options.seed || options.seeds)) {
    return absl::InvalidArgumentError(
        "a trace has no seed: --seed and --seeds are for --workload, --failures, --moldable and "
        "random estimates");
  }
  if (options.trace.empty() && (!options.columns.empty() || options.flops)) {
    return absl::InvalidArgumentError("--columns and --flops are for --trace");
  }
  if (!options.trace.empty() && options.realistic_users) {
    return absl::InvalidArgumentError("--users is for --workload: a trace has its own");
  }
  if (options.repair && !options.time_between_failures) {
    return absl::InvalidArgumentError("--repair is for --failures");
  }
  if (!options.config.empty() && options.sizes_machine()) {
    return absl::InvalidArgumentError(
        "--config describes the machine, so leave out --nodes, --cpus, --gpus and --mem");
  }
  return absl::OkStatus();
}

// A pool of processors says nothing of the size of a node, so --nodes alone means single CPUs. A
// GPU is of no use without a CPU, so --gpus means at least as many.
Machine Resized(Machine machine, const SimulateOptions& options) {
  if (machine.nodes == 1 && options.nodes) machine = {};
  machine.nodes = options.nodes.value_or(machine.nodes);
  machine.cpus_per_node =
      options.cpus.value_or(std::max(machine.cpus_per_node, options.gpus.value_or(0)));
  machine.gpus_per_node = options.gpus.value_or(machine.gpus_per_node);
  if (options.memory) machine.memory_per_node = options.memory;
  return machine;
}

absl::StatusOr<Workload> ReadTraceOption(const SimulateOptions& options) {
  const TraceOptions format{.columns = options.columns, .flops = options.flops};
  if (options.trace != "-") return ReadTrace(options.trace, format);
  constexpr absl::string_view kName = "standard input";
  ASSIGN_OR_RETURN(std::string bytes, ReadDescriptor(STDIN_FILENO, kName, sim::kMaxTraceBytes));
  return ParseTrace(std::move(bytes), kName, format);
}

// Sets `config`, unless it is given.
absl::StatusOr<WorkloadPtr> TraceOf(const SimulateOptions& options, ConfigPtr& config) {
  ASSIGN_OR_RETURN(Workload workload, ReadTraceOption(options));
  if (options.jobs && *options.jobs < std::ssize(workload.jobs)) {
    if (const auto note = sim::NoteOfAssumedLimits(workload)) std::erase(workload.notes, *note);
    std::ranges::stable_sort(workload.jobs, {}, &WorkloadJob::submit);
    workload.jobs.resize(static_cast<size_t>(*options.jobs));
    if (const auto note = sim::NoteOfAssumedLimits(workload)) workload.notes.push_back(*note);
    // The reader does not keep their places.
    for (const auto& [reason, count] : std::exchange(workload.dropped, {})) {
      workload.dropped[absl::StrCat(reason, " (in the whole trace)")] = count;
    }
  }
  if (config == nullptr) {
    if (!workload.machine && !options.nodes && !options.cpus) {
      return absl::InvalidArgumentError(
          absl::StrCat(options.trace,
                       ": no MaxProcs comment, nb_res or column of starts tells the machine's "
                       "size; give --nodes "
                       "and --cpus, or --config"));
    }
    ASSIGN_OR_RETURN(config, MakeConfig(Resized(workload.machine.value_or(Machine()), options)));
  }
  return std::make_shared<const Workload>(std::move(workload));
}

// Sets `config`, unless it is given.
absl::StatusOr<WorkloadSource> GeneratorOf(const SimulateOptions& options, ConfigPtr& config) {
  WorkloadOptions wanted{.model = options.workload,
                         .realistic_users = options.realistic_users.value_or(false)};
  wanted.jobs = options.jobs.value_or(wanted.jobs);
  ASSIGN_OR_RETURN(const Machine usual, MachineOfModel(options.workload));
  if (config != nullptr) {
    ASSIGN_OR_RETURN(wanted.machine, sim::TypicalMachine(*config, usual.gpus_per_node > 0));
  } else {
    wanted.machine = Resized(usual, options);
    ASSIGN_OR_RETURN(config, MakeConfig(*wanted.machine));
  }
  return [wanted](std::optional<double> load, uint64_t seed) {
    WorkloadOptions these = wanted;
    these.load = load.value_or(these.load);
    these.seed = seed;
    return GenerateWorkload(these);
  };
}

absl::StatusOr<WorkloadPtr> Varied(Workload workload, const SimulateOptions& options,
                                   const Config& config, std::optional<double> load,
                                   uint64_t seed) {
  if (options.estimates) RETURN_IF_ERROR(SetEstimates(workload, *options.estimates, seed));
  if (options.moldable_share) {
    RETURN_IF_ERROR(MakeMoldable(workload, config, *options.moldable_share, seed));
  }
  if (load && !options.trace.empty()) RETURN_IF_ERROR(ScaleLoad(workload, config, *load));
  if (options.time_between_failures) {
    NodeFailures failures{.mean_time_between = *options.time_between_failures};
    failures.repair = options.repair.value_or(failures.repair);
    RETURN_IF_ERROR(AddNodeFailures(workload, config, failures, seed));
  }
  return std::make_shared<const Workload>(std::move(workload));
}

}  // namespace

absl::StatusOr<Experiment> PrepareExperiment(const SimulateOptions& options) {
  RETURN_IF_ERROR(CheckExperimentOptions(options));
  Experiment experiment{.study = {.loads = options.loads}, .is_seeded = IsSeeded(options)};
  Study& study = experiment.study;
  std::ranges::sort(study.loads);
  study.loads.erase(std::ranges::unique(study.loads).begin(), study.loads.end());
  study.seeds.resize(options.seeds.value_or(1));
  std::iota(study.seeds.begin(), study.seeds.end(),
            static_cast<uint64_t>(options.seed.value_or(1)));
  if (!options.config.empty()) {
    ASSIGN_OR_RETURN(experiment.config, LoadConfig(options.config));
  }

  WorkloadSource source;
  if (options.trace.empty()) {
    ASSIGN_OR_RETURN(source, GeneratorOf(options, experiment.config));
  } else {
    ASSIGN_OR_RETURN(const WorkloadPtr trace, TraceOf(options, experiment.config));
    source = [trace](std::optional<double>, uint64_t) { return *trace; };
    if (!experiment.is_seeded && !options.estimates && options.loads.empty())
      experiment.sample = trace;
  }
  if (options.suspend_time)
    experiment.config =
        sim::WithSuspendTime(*experiment.config, *options.suspend_time, options.boot_time);
  if (options.boot_time && !sim::SavesPower(*experiment.config))
    return absl::InvalidArgumentError("--boot is for --suspend, or a --config that saves power");
  const auto make = [&options, source, config = experiment.config](
                        std::optional<double> load, uint64_t seed) -> absl::StatusOr<WorkloadPtr> {
    ASSIGN_OR_RETURN(Workload workload, source(load, seed));
    return Varied(std::move(workload), options, *config, load, seed);
  };
  const std::pair sampled(study.loads.empty() ? std::nullopt : std::optional(study.loads.back()),
                          study.seeds.front());
  if (experiment.sample == nullptr) {
    ASSIGN_OR_RETURN(experiment.sample, make(sampled.first, sampled.second));
  }
  study.make_workload = [make, sampled, sample = experiment.sample](std::optional<double> load,
                                                                    uint64_t seed) {
    return std::pair(load, seed) == sampled ? sample : make(load, seed);
  };
  return experiment;
}

}  // namespace hpcsched::cli
