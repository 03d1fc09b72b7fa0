#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "base/status_macros.h"
#include "submit/options/job_options.h"
#include "submit/options/job_values.h"

namespace hpcsched::cli {
namespace {

// An option's name as a template argument, for the messages that quote it.
template <size_t kSize>
struct OptionName {
  // NOLINTNEXTLINE(google-explicit-constructor, modernize-avoid-c-arrays): stands for a literal.
  constexpr OptionName(const char (&literal)[kSize]) { std::copy_n(literal, kSize, text.begin()); }
  std::array<char, kSize> text{};
};

template <auto kMember, OptionName kName>
absl::Status SetCount(JobOptions& options, absl::string_view value) {
  ASSIGN_OR_RETURN(options.job.resources.*kMember, ParsePositive(kName.text.data(), value));
  return absl::OkStatus();
}

template <auto kMember, OptionName kName>
absl::Status SetSize(JobOptions& options, absl::string_view value) {
  ASSIGN_OR_RETURN(options.job.resources.*kMember, ParseSizeOption(kName.text.data(), value));
  return absl::OkStatus();
}

template <auto kMember, auto kParse>
absl::Status SetResource(JobOptions& options, absl::string_view value) {
  return Assign<kMember, kParse>(options.job.resources, value);
}

template <auto kMember, GresScope kScope>
absl::Status SetGpus(JobOptions& options, absl::string_view value) {
  ASSIGN_OR_RETURN(options.gres.*kMember, ParseGpus(value, kScope));
  // Asking for none keeps a step from its job's.
  if ((options.gres.*kMember).empty() && !options.gres.generic) options.gres.generic.emplace();
  return absl::OkStatus();
}

absl::Status SetNodeRange(JobOptions& options, absl::string_view value) {
  if (!options.step.launch.job && value == "0")
    return RefusedJob("Node count specification invalid\n--nodes counts from 1");
  if (value == "0") {  // To a step, as many as its job has.
    options.job.resources.min_nodes = options.job.resources.max_nodes = std::nullopt;
    options.job.resources.node_counts.clear();
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const NodeRange range, ParseNodeRange(value));
  options.job.resources.min_nodes = range.min;
  options.job.resources.max_nodes = range.max;
  options.job.resources.node_counts = range.counts;
  return absl::OkStatus();
}

absl::StatusOr<std::string> ParseNodeFileOption(absl::string_view path) {
  absl::StatusOr<std::string> nodes = ReadNodeFile(path);
  if (nodes.ok()) return nodes;
  return Verbatim(absl::StrCat(nodes.status().message(), "\nerror: Invalid --nodefile node file"));
}

absl::Status SetGenericResources(JobOptions& options, absl::string_view value) {
  if (value == "help" || value == "list") {
    options.explain = "gres";
    return absl::OkStatus();
  }
  return Assign<&GresOptions::generic, ParseGres>(options.gres, value);
}

absl::Status SetResourcesPerTask(JobOptions& options, absl::string_view value) {
  options.gres.per_task.clear();
  for (absl::string_view item : absl::StrSplit(value, ',', absl::SkipEmpty())) {
    if (absl::ConsumePrefix(&item, "cpu=") || absl::ConsumePrefix(&item, "cpu:")) {
      ASSIGN_OR_RETURN(options.job.resources.cpus_per_task, ParsePositive("tres-per-task", item));
      continue;
    }
    ASSIGN_OR_RETURN(std::vector<GresRequest> list, ParseGres(item));
    for (GresRequest& gres : list) {
      gres.scope = GresScope::kTask;
      options.gres.per_task.push_back(std::move(gres));
    }
  }
  return absl::OkStatus();
}

absl::Status SetNodeShape(JobOptions& options, absl::string_view value) {
  Resources& resources = options.job.resources;
  const std::array<std::optional<int>*, 3> levels = {
      &resources.sockets_per_node, &resources.cores_per_socket, &resources.threads_per_core};
  constexpr std::array kOrdinals = {"first", "second", "third"};
  options.shape_is_size = true;
  size_t level = 0;
  for (const absl::string_view field : absl::StrSplit(value, absl::MaxSplits(':', 2))) {
    const std::string subject = absl::StrCat(kOrdinals.at(level), " arg of -B");
    std::optional<int>& least = *levels.at(level++);
    if (field.empty() || field == "*") continue;
    ASSIGN_OR_RETURN(least, ParseNumberFor(subject, field.substr(0, field.find('-')), 1));
  }
  return absl::OkStatus();
}

absl::Status SetHint(JobOptions& options, absl::string_view value) {
  for (const absl::string_view hint : absl::StrSplit(value, ',')) {
    if (hint == "help") {
      options.explain = "hint";
    } else if (hint != "compute_bound" && hint != "memory_bound" && hint != "multithread" &&
               hint != "nomultithread") {
      return absl::OutOfRangeError(
          absl::StrCat("unrecognized --hint argument \"", hint, "\", see --hint=help"));
    }
  }
  options.tasks.hint = std::string(value);
  return absl::OkStatus();
}

absl::Status SetExclusive(JobOptions& options, absl::string_view value) {
  options.job.exclusive_topo = value == "topo";
  if (value == "user") {
    options.job.sharing = Sharing::kExclusiveUser;
  } else if (value == "oversubscribe") {
    options.job.sharing = Sharing::kOversubscribe;
  } else if (value.empty() || value == "exclusive" || value == "1" || value == "topo") {
    options.job.sharing = Sharing::kExclusive;
  } else if (value == "mcs") {
    options.job.sharing = Sharing::kExclusive;
    options.warnings.push_back(
        absl::StrCat("--exclusive=", value, " is read as plain --exclusive"));
  } else {
    return InvalidSpecification("exclusive", R"(It takes no value, "user" or "topo")");
  }
  return absl::OkStatus();
}

absl::Status SetGresFlags(JobOptions& options, absl::string_view value) {
  constexpr std::pair<absl::string_view, absl::string_view> kIdleFlags[] = {
      {"enforce-binding", "CPUs near a GPU are always preferred and never required"},
      {"allow-task-sharing",
       "a task's GPUs are hidden from the step's other tasks by variables alone"},
      {"multiple-tasks-per-sharing", "tasks may always have shards of the same GPU"},
      {"one-task-per-sharing", "tasks may always have shards of the same GPU"}};
  for (const absl::string_view flag : absl::StrSplit(value, ',')) {
    if (absl::EqualsIgnoreCase(flag, "disable-binding")) continue;
    const auto* idle = std::ranges::find_if(kIdleFlags, [flag](const auto& known) {
      return absl::EqualsIgnoreCase(flag, known.first);
    });
    if (idle == std::end(kIdleFlags))
      return InvalidSpecification("gres-flags", "It takes disable-binding or enforce-binding");
    options.warnings.push_back(
        absl::StrCat("--gres-flags=", flag, " has no effect: ", idle->second));
  }
  return absl::OkStatus();
}

constexpr Option<JobOptions> kResourceRows[] = {
    {.name = "nodes",
     .letter = 'N',
     .argument = Required("MIN[-MAX]"),
     .env = "srun:SLURM_NNODES srun:SLURM_JOB_NUM_NODES",
     .help = "use this many nodes, or one of the counts in a list such as 1,2,4 or 2-8:2",
     .apply = SetNodeRange},
    {.name = "ntasks",
     .letter = 'n',
     .argument = Required("N"),
     .env = "srun:SLURM_NTASKS srun:SLURM_NPROCS",
     .help = "run N tasks",
     .apply = SetCount<&Resources::tasks, "ntasks">},
    {.name = "cpus-per-task",
     .letter = 'c',
     .argument = Required("N"),
     .env = "srun:SRUN_CPUS_PER_TASK",
     .help = "give each task N CPUs",
     .apply = SetCount<&Resources::cpus_per_task, "cpus-per-task">},
    {.name = "ntasks-per-node",
     .aliases = "tasks-per-node",
     .argument = Required("N"),
     .env = "srun:SLURM_NTASKS_PER_NODE",
     .help = "run N tasks on each node, or at most N with --ntasks",
     .apply = SetCount<&Resources::tasks_per_node, "ntasks-per-node">},
    {.name = "ntasks-per-socket",
     .argument = Required("N"),
     .env = "srun:SLURM_NTASKS_PER_SOCKET",
     .help = "run at most N tasks on each socket",
     .apply = SetCount<&Resources::tasks_per_socket, "ntasks-per-socket">},
    {.name = "ntasks-per-core",
     .argument = Required("N"),
     .env = "srun:SLURM_NTASKS_PER_CORE",
     .help = "run at most N tasks on each core",
     .apply = SetCount<&Resources::tasks_per_core, "ntasks-per-core">},
    {.name = "ntasks-per-gpu",
     .aliases = "ntasks-per-tres",
     .argument = Required("N"),
     .env = "srun:SLURM_NTASKS_PER_GPU",
     .help = "run N tasks for each GPU",
     .apply = SetCount<&Resources::tasks_per_gpu, "ntasks-per-gpu">},
    {.name = "mincpus",
     .argument = Required("N"),
     .help = "take at least N CPUs of each node",
     .apply = SetCount<&Resources::min_cpus_per_node, "mincpus">},
    {.name = "overcommit",
     .letter = 'O',
     .env = "*OVERCOMMIT",
     .help = "run several tasks on one CPU",
     .apply =
         [](JobOptions& options, absl::string_view value) {
           return Enable<&Resources::overcommit>(options.job.resources, value);
         }},
    {.name = "distribution",
     .letter = 'm',
     .argument = Required("HOW"),
     .env = "*DISTRIBUTION",
     .help = "lay ranks out by block, cyclic, plane=SIZE or arbitrary over nodes, then by block, "
             "cyclic or fcyclic over sockets and cores, as in block:cyclic,Pack",
     .apply = SetResource<&Resources::distribution, ParseDistribution>},
    {.name = "mem",
     .argument = Required("SIZE"),
     .env = "*MEM_PER_NODE",
     .help = "take SIZE of memory on each node, such as 500M or 4G; 0 is all of it",
     .apply = SetSize<&Resources::memory_per_node, "mem">},
    {.name = "mem-per-cpu",
     .argument = Required("SIZE"),
     .env = "*MEM_PER_CPU",
     .help = "take SIZE of memory for each CPU",
     .apply = SetSize<&Resources::memory_per_cpu, "mem-per-cpu">},
    {.name = "mem-per-gpu",
     .argument = Required("SIZE"),
     .env = "*MEM_PER_GPU",
     .help = "take SIZE of memory for each GPU",
     .apply = SetSize<&Resources::memory_per_gpu, "mem-per-gpu">},
    {.name = "tmp",
     .argument = Required("SIZE"),
     .help = "use nodes with at least SIZE of temporary disk",
     .apply = SetSize<&Resources::tmp_disk, "tmp">},
    {.name = "gres",
     .argument = Required("LIST"),
     .env = "srun:SLURM_STEP_GRES *GRES",
     .help = "take NAME[:TYPE][:COUNT] of a generic resource on each node, or none",
     .apply = SetGenericResources},
    {.name = "gpus",
     .letter = 'G',
     .argument = Required("[TYPE:]N"),
     .env = "*GPUS",
     .help = "take N GPUs in all",
     .apply = SetGpus<&GresOptions::per_job, GresScope::kJob>},
    {.name = "gpus-per-node",
     .argument = Required("[TYPE:]N"),
     .env = "*GPUS_PER_NODE",
     .help = "take N GPUs on each node",
     .apply = SetGpus<&GresOptions::per_node, GresScope::kNode>},
    {.name = "gpus-per-socket",
     .argument = Required("[TYPE:]N"),
     .env = "*GPUS_PER_SOCKET",
     .help = "take N GPUs for each socket",
     .apply = SetGpus<&GresOptions::per_socket, GresScope::kSocket>},
    {.name = "gpus-per-task",
     .argument = Required("[TYPE:]N"),
     .env = "*GPUS_PER_TASK",
     .help = "give each task N GPUs of its own",
     .apply = SetGpus<&GresOptions::per_task, GresScope::kTask>},
    {.name = "cpus-per-gpu",
     .argument = Required("N"),
     .env = "*CPUS_PER_GPU",
     .help = "take N CPUs for each GPU",
     .apply = SetCount<&Resources::cpus_per_gpu, "cpus-per-gpu">},
    {.name = "gres-flags",
     .argument = Required("FLAG"),
     .env = "*GRES_FLAGS",
     .help = "disable-binding: take CPUs far from the GPUs if no others are free, as by default",
     .apply = SetGresFlags},
    {.name = "tres-per-task",
     .argument = Required("LIST"),
     .env = "*TRES_PER_TASK",
     .help = "give each task these resources, as in cpu=4,gres/gpu=1",
     .apply = SetResourcesPerTask},
    {.name = "nodelist",
     .letter = 'w',
     .argument = Required("NODES"),
     .help = "use these nodes; a value with a slash is a file that lists them",
     .apply = SetResource<&Resources::required_nodes, ParseNodeList>},
    {.name = "nodefile",
     .letter = 'F',
     .argument = Required("FILE"),
     .help = "use the nodes that FILE lists",
     .apply = SetResource<&Resources::required_nodes, ParseNodeFileOption>},
    {.name = "exclude",
     .letter = 'x',
     .argument = Required("NODES"),
     .help = "keep off these nodes",
     .apply = SetResource<&Resources::excluded_nodes, ParseNodeList>},
    {.name = "constraint",
     .letter = 'C',
     .argument = Required("FEATURES"),
     .env = "*CONSTRAINT",
     .help = "use nodes with these features, as in ib&(old|new)",
     .apply =
         [](JobOptions& options, absl::string_view value) {
           return AssignText<&Resources::constraint>(options.job.resources, value);
         }},
    {.name = "exclusive",
     .argument = Optional("user|topo"),
     .env = "*EXCLUSIVE",
     .help = "share no node with other jobs, none with other users, or no block; for a step, the "
             "same as --exact",
     .apply = SetExclusive},
    {.name = "oversubscribe",
     .aliases = "share",
     .letter = 's',
     .help = "share CPUs with other jobs, where the partition allows it",
     .apply = EnableIn<&JobOptions::job, &JobRequest::sharing, Sharing::kOversubscribe>},
    {.name = "extra-node-info",
     .letter = 'B',
     .argument = Required("S[:C[:T]]"),
     .help = "use nodes with at least S sockets, C cores in each and T threads in each core",
     .apply = SetNodeShape},
    {.name = "sockets-per-node",
     .argument = Required("N"),
     .help = "use nodes with at least N sockets",
     .apply = SetCount<&Resources::sockets_per_node, "sockets-per-node">},
    {.name = "cores-per-socket",
     .argument = Required("N"),
     .help = "use nodes with at least N cores in each socket",
     .apply = SetCount<&Resources::cores_per_socket, "cores-per-socket">},
    {.name = "threads-per-core",
     .argument = Required("N"),
     .env = "*THREADS_PER_CORE",
     .help = "use N threads of each core",
     .apply = SetCount<&Resources::threads_per_core, "threads-per-core">},
    {.name = "hint",
     .argument = Required("HINT"),
     .env = "*HINT SLURM_HINT",
     .help = "compute_bound, memory_bound, multithread or nomultithread",
     .apply = SetHint},
};

}  // namespace

constinit const OptionTable kResourceOptions = kResourceRows;

}  // namespace hpcsched::cli
