#include "submit/options/components.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "base/duration.h"
#include "base/status_macros.h"
#include "base/status_prefix.h"
#include "hpcsched/hostlist.h"
#include "protocol/requests.h"
#include "submit/options/defined_options.h"
#include "submit/options/gpu_options.h"
#include "submit/options/job_values.h"

namespace hpcsched::cli {
namespace {

absl::Status Contradiction(absl::string_view message) { return absl::OutOfRangeError(message); }

// A component's size and shape are its own; the rest is as in the one before, as in Slurm.
JobOptions StartNextComponent(const JobOptions& previous) {
  JobOptions next = previous;
  const Resources& before = previous.job.resources;
  next.job.resources = {.memory_per_node = before.memory_per_node,
                        .excluded_nodes = before.excluded_nodes};
  if (before.distribution.nodes != NodeDistribution::kArbitrary) {
    next.job.resources.distribution = before.distribution;
  }
  next.job.sharing = Sharing::kDefault;
  next.job.exclusive_topo = false;
  next.job.segment_size.reset();
  next.job.contiguous = next.job.spread = next.job.use_min_nodes = false;
  next.job.preferred_features.clear();
  next.job.max_switches.reset();
  next.job.max_switch_wait.reset();
  next.job.licenses.clear();
  next.job.gpu_frequency.clear();
  next.job.partitions.clear();
  next.job.mail_types.clear();
  next.gres = {};
  next.shape_is_size = false;
  next.tasks.request = {};
  next.tasks.multi_program = false;
  next.tasks.cpu_bind = next.tasks.memory_bind = next.tasks.gpu_bind = next.tasks.hint = "";
  return next;
}

// Options that exclude each other do so within one source; a stronger source replaces the choice.
absl::Status ApplySource(const OptionParser& parser, std::span<const Setting> settings,
                         JobOptions& options, CommonOptions& common, const Console& console) {
  const auto given = [&](absl::string_view name) { return FindSetting(settings, name) ? 1 : 0; };
  Resources& resources = options.job.resources;
  const int ways_of_memory = given("mem") + given("mem-per-cpu") + given("mem-per-gpu");
  if (ways_of_memory > 1) {
    const bool from_variables =
        absl::StartsWith(settings.front().origin, parser.command().env_prefix);
    return Contradiction(
        from_variables ? "fatal: SLURM_MEM_PER_CPU, SLURM_MEM_PER_GPU, and SLURM_MEM_PER_NODE are "
                         "mutually exclusive."
                       : "fatal: --mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive.");
  }
  if (ways_of_memory == 1) {
    resources.memory_per_node = resources.memory_per_cpu = resources.memory_per_gpu = std::nullopt;
  }
  if (given("core-spec") + given("thread-spec") > 1) {
    // The misspelling is Slurm's, and scripts match its line.
    return Contradiction("fatal: -S/--core-spec and --thred-spec options are mutually exclusive");
  }
  const int ways_of_cpus = given("cpus-per-task") + given("cpus-per-gpu");
  if (ways_of_cpus > 1) {
    return Contradiction("--cpus-per-gpu is mutually exclusive with --cpus-per-task");
  }
  if (ways_of_cpus == 1) resources.cpus_per_task = resources.cpus_per_gpu = std::nullopt;
  for (size_t i = 0; i < settings.size(); ++i) {
    RETURN_IF_ERROR(parser.Apply(settings.subspan(i, 1), options, common, console));
    const std::string& origin = settings[i].origin;
    for (const std::string& warning : std::exchange(options.warnings, {})) {
      console.Warning(absl::StrCat(origin, origin.empty() ? "" : ": ", warning));
    }
  }
  return absl::OkStatus();
}

// Sorted and without repeats. Nothing for a list that cannot be read, for which the controller has
// Slurm's words.
std::optional<std::vector<std::string>> DistinctNodes(absl::string_view hostlist) {
  absl::StatusOr<std::vector<std::string>> names = ExpandHostlist(hostlist);
  if (!names.ok()) return std::nullopt;
  std::ranges::sort(*names, HostnameLess);
  names->erase(std::ranges::unique(*names).begin(), names->end());
  return *std::move(names);
}

void WarnOfFewTasks(int tasks, size_t nodes, const Console& console) {
  console.Info(absl::StrCat("Warning: can't run ", tasks, " processes on ", nodes,
                            " nodes, setting nnodes to ", tasks));
}

// The list has an entry for each task, in the order of the ranks.
absl::Status FitArbitraryLayout(Resources& resources) {
  if (resources.required_nodes.empty()) {
    return Contradiction(
        "With Arbitrary distribution you need to specify a nodelist or hostfile with the -w "
        "option");
  }
  absl::StatusOr<std::vector<std::string>> names = ExpandHostlist(resources.required_nodes);
  if (!names.ok()) return absl::OkStatus();
  if (!resources.tasks) resources.tasks = static_cast<int>(names->size());
  names->resize(std::min(names->size(), static_cast<size_t>(*resources.tasks)));
  resources.required_nodes = CompressHostlist(*names);
  return absl::OkStatus();
}

absl::Status FitNodeLists(Resources& resources, const Console& console) {
  if (const auto excluded = DistinctNodes(resources.excluded_nodes)) {
    resources.excluded_nodes = CompressHostlist(*excluded);
  }
  const bool arbitrary = resources.distribution.nodes == NodeDistribution::kArbitrary;
  if (arbitrary) RETURN_IF_ERROR(FitArbitraryLayout(resources));
  std::optional<std::vector<std::string>> names = DistinctNodes(resources.required_nodes);
  if (!names) return absl::OkStatus();
  if (resources.max_nodes && std::cmp_greater(names->size(), *resources.max_nodes)) {
    return Contradiction(absl::StrCat("invalid number of nodes (-N ", names->size(), "-",
                                      *resources.max_nodes, ")\n--nodelist names ", names->size(),
                                      " nodes, and --nodes allows ", *resources.max_nodes));
  }
  if (resources.tasks && std::cmp_less(*resources.tasks, names->size())) {
    WarnOfFewTasks(*resources.tasks, names->size(), console);
    names->resize(static_cast<size_t>(*resources.tasks));
    resources.min_nodes = resources.max_nodes = resources.tasks;
  }
  if (!arbitrary) resources.required_nodes = CompressHostlist(*names);
  return absl::OkStatus();
}

void CountTasksByShape(Resources& resources) {
  if (resources.tasks || resources.tasks_per_node) return;
  int64_t tasks = resources.min_nodes.value_or(1);
  for (const std::optional<int> level :
       {resources.sockets_per_node, resources.cores_per_socket, resources.threads_per_core}) {
    tasks = std::min<int64_t>(tasks * level.value_or(1), INT32_MAX);
  }
  resources.tasks = static_cast<int>(tasks);
}

absl::Status UseHostFile(const Environment& environment, Resources& resources) {
  const absl::string_view path = environment.Get("SLURM_HOSTFILE").value_or("");
  if (path.empty() || !resources.required_nodes.empty()) return absl::OkStatus();
  const absl::StatusOr<std::string> nodes = ReadNodeFile(path);
  if (!nodes.ok()) return Contradiction(absl::StrCat("SLURM_HOSTFILE: ", nodes.status().message()));
  resources.required_nodes = *nodes;
  resources.distribution.nodes = NodeDistribution::kArbitrary;
  return absl::OkStatus();
}

void FitNodesToTasks(Resources& resources, bool nodes_were_typed, const Console& console) {
  if (!resources.tasks || !resources.min_nodes) return;
  if (*resources.tasks < *resources.min_nodes) {
    if (nodes_were_typed)
      WarnOfFewTasks(*resources.tasks, static_cast<size_t>(*resources.min_nodes), console);
    resources.min_nodes = resources.tasks;
  }
  resources.max_nodes = std::min(resources.max_nodes, resources.tasks);
}

// The wait for switches has a variable, but no option of its own.
absl::Status ReadSwitchWait(const CommandSpec& command, const Environment& environment,
                            JobRequest& job) {
  if (!job.max_switches || job.max_switch_wait) return absl::OkStatus();
  const std::string name = absl::StrCat(command.env_prefix, "WAIT4SWITCH");
  const absl::string_view text = environment.Get(name).value_or("");
  if (text.empty()) return absl::OkStatus();
  return WithPrefix(name + ": ", Assign<&JobRequest::max_switch_wait, ParseDuration>(job, text));
}

// A plane that is given no size takes it from a variable.
std::vector<Setting> WithPlaneSize(std::span<const Setting> source,
                                   const Environment& environment) {
  constexpr absl::string_view kPlaneWord = "plane";
  std::vector<Setting> settings(source.begin(), source.end());
  for (Setting& setting : settings) {
    if (setting.option->info.name != "distribution" ||
        setting.value.substr(0, setting.value.find_first_of(":,")) != kPlaneWord) {
      continue;
    }
    if (const std::optional<absl::string_view> size = environment.Get("SLURM_DIST_PLANESIZE"))
      setting.value.insert(kPlaneWord.size(), absl::StrCat("=", *size));
  }
  return settings;
}

absl::Status CheckTimes(const CommandSpec& command, const JobRequest& job) {
  if (command.bit != kSbatch && job.warning_signal && job.warning_signal->batch_only)
    return InvalidSpecification("signal", "B: is for a batch script, and this job has none");
  if (job.deadline && job.begin > job.deadline)
    return Contradiction("Incompatible begin and deadline time specification");
  return absl::OkStatus();
}

absl::Status CompleteComponent(JobOptions& options, const Environment& environment,
                               bool nodes_were_typed, const Console& console) {
  Resources& resources = options.job.resources;
  if (options.shape_is_size) CountTasksByShape(resources);
  const std::string& hint = options.tasks.hint;
  if (!hint.empty() && hint != "multithread" && !resources.threads_per_core &&
      !resources.tasks_per_core) {
    resources.threads_per_core = 1;
  }
  RETURN_IF_ERROR(UseHostFile(environment, resources));
  RETURN_IF_ERROR(FitNodeLists(resources, console));
  FitNodesToTasks(resources, nodes_were_typed, console);
  return CombineGpuOptions(options, console);
}

std::string GpuListText(const std::vector<GresRequest>& gpus) {
  return absl::StrJoin(gpus, ",", [](std::string* text, const GresRequest& gpu) {
    absl::StrAppend(text, gpu.type, gpu.type.empty() ? "" : ":", gpu.count);
  });
}

}  // namespace

absl::StatusOr<std::vector<ScannedWords>> ScanComponents(const OptionParser& parser,
                                                         std::vector<std::string> words,
                                                         bool command_per_component) {
  std::vector<ScannedWords> components;
  while (true) {
    ASSIGN_OR_RETURN(components.emplace_back(), parser.Scan(words));
    std::vector<std::string>& operands = components.back().operands;
    const auto colon = std::ranges::find(operands, ":");
    if (colon == operands.end() || (colon != operands.begin() && !command_per_component)) {
      return components;
    }
    words.assign(std::make_move_iterator(colon + 1), std::make_move_iterator(operands.end()));
    operands.erase(colon, operands.end());
  }
}

std::vector<Setting> ScanVariables(const OptionParser& parser, const Environment& environment) {
  return parser.ScanEnvironment(environment.entries());
}

const Setting* FindSetting(std::span<const Setting> settings, absl::string_view name) {
  const auto found = std::find_if(settings.rbegin(), settings.rend(), [name](const Setting& each) {
    return each.option->info.name == name;
  });
  return found == settings.rend() ? nullptr : &*found;
}

absl::StatusOr<JobDescription> DescribeJob(const OptionParser& parser, const OptionSources& sources,
                                           const Environment& environment, Console& console) {
  const size_t count =
      std::max({size_t{1}, sources.directives.size(), sources.command_line.size()});
  if (count > kMaxHetComponents) {
    return Contradiction(absl::StrCat("A heterogeneous job has at most ", kMaxHetComponents,
                                      " components, and this one has ", count));
  }
  JobDescription job;
  for (size_t i = 0; i < count; ++i) {
    JobOptions options = i < sources.earlier.size() ? sources.earlier[i]
                         : i == 0                   ? JobOptions()
                                                    : StartNextComponent(job.components.back());
    std::span<const Setting> directives;
    std::span<const Setting> typed;
    if (i < sources.directives.size()) directives = sources.directives[i];
    if (i < sources.command_line.size()) typed = sources.command_line[i].settings;
    // What was typed for an earlier component carries over, and no variable may undo it.
    std::vector<Setting> variables = sources.variables;
    std::erase_if(variables, [&](const Setting& variable) {
      const absl::string_view name = variable.option->info.name;
      const bool carries_over = variable.option->table != &kResourceOptions && name != "partition";
      return FindSetting(typed, name) != nullptr || (i > 0 && carries_over);
    });
    for (const std::span<const Setting> source :
         {directives, std::span<const Setting>(variables), typed}) {
      RETURN_IF_ERROR(
          ApplySource(parser, WithPlaneSize(source, environment), options, job.common, console));
    }
    if (options.quiet && job.common.verbosity > 0) {
      return Contradiction("don't specify both --verbose (-v) and --quiet (-Q)");
    }
    console.set_verbosity(options.quiet ? -1 : job.common.verbosity);
    RETURN_IF_ERROR(ReadSwitchWait(parser.command(), environment, options.job));
    if (console.verbosity() > 0) {
      variables.insert(variables.begin(), directives.begin(), directives.end());
      variables.insert(variables.end(), typed.begin(), typed.end());
      ListDefinedOptions(parser.command(), variables, options, console);
    }
    RETURN_IF_ERROR(CheckTimes(parser.command(), options.job));
    const bool nodes_were_typed = FindSetting(directives, "nodes") || FindSetting(typed, "nodes");
    RETURN_IF_ERROR(CompleteComponent(options, environment, nodes_were_typed, console));
    job.components.push_back(std::move(options));
  }
  return job;
}

void SetBatchFiles(const JobOptions& options, JobRequest& job) {
  const auto file = [](const std::string& pattern) {
    return absl::EqualsIgnoreCase(pattern, "none") ? "/dev/null" : pattern;
  };
  job.input = file(options.tasks.input);
  job.output = file(options.tasks.output);
  job.error = file(options.tasks.error);
}

void PassOptionsToSteps(const JobDescription& job, const CommandSpec& command,
                        Environment& job_environment) {
  const auto pass = [&](absl::string_view name, absl::string_view value) {
    if (!value.empty()) job_environment.Set(name, value);
  };
  const JobOptions& first = job.components.front();
  pass("SLURM_HINT", first.tasks.hint);
  pass("SLURM_MEM_BIND", first.tasks.memory_bind);
  pass("SLURM_GPU_BIND", first.tasks.gpu_bind);
  if (const std::optional<bool> append = job.whole().job.append_output) {
    pass("SLURM_OPEN_MODE", *append ? "a" : "t");
  }
  if (command.bit == kSrun) return;
  pass("SLURM_GPUS_PER_NODE", GpuListText(first.gres.per_node));
  pass("SLURM_GPU_FREQ", first.job.gpu_frequency);
  pass("SLURM_CPU_FREQ_REQ", first.idle.cpu_frequency);
  pass("SLURM_PROFILE", first.idle.profile);
  pass("SLURM_ACCTG_FREQ", first.idle.sampling);
}

}  // namespace hpcsched::cli
