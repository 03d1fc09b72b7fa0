#include "model/job_environment.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "hpcsched/hostlist.h"

namespace hpcsched {
namespace {

// After "SLURM_". A name that ends in `*` stands for all that begin so.
constexpr absl::string_view kNamesOfAJob[] = {
    "ACCTG_FREQ",     "ARRAY_*",        "CLUSTER_NAME",
    "CPUS_*",         "CPU_BIND*",      "CPU_FREQ_REQ",
    "DISTRIBUTION",   "DIST_PLANESIZE", "EXPORT_ENV",
    "GET_USER_ENV",   "GPU*",           "GTIDS",
    "HET_*",          "HINT",           "JOBID",
    "JOB_*",          "LABELIO",        "LAUNCH_NODE_IPADDR",
    "LOCALID",        "MEM_BIND*",      "MEM_PER_*",
    "NNODES",         "NODEID",         "NODELIST",
    "NODE_ALIASES",   "NPROCS",         "SHARDS_ON_NODE",
    "NTASKS*",        "OPEN_MODE",      "OVERCOMMIT",
    "PACK_*",         "PRIO_PROCESS",   "PROCID",
    "PROFILE",        "PTY_*",          "RESTART_COUNT",
    "SRUN_COMM_*",    "STEP*",          "SUBMIT_*",
    "TASKS_PER_NODE", "TASK_PID",       "THREADS_PER_CORE",
    "TOPOLOGY_*",     "TRES_PER_TASK",  "UMASK"};

// Set for a job's programs by the supervisor, or by the user for the steps of that job alone.
constexpr absl::string_view kOtherNamesOfAJob[] = {"HPCSCHED_JOB_REQUEST",
                                                   "SLURMD_NODENAME",
                                                   "SRUN_CPUS_PER_TASK",
                                                   "CUDA_VISIBLE_DEVICES",
                                                   "ROCR_VISIBLE_DEVICES",
                                                   "GPU_DEVICE_ORDINAL",
                                                   "ZE_AFFINITY_MASK",
                                                   "PMI_*",
                                                   "PMIX_*"};

// Holds those of these variables that a job started with, as NAME=VALUE words.
constexpr absl::string_view kRequestRecord = "HPCSCHED_JOB_REQUEST";
constexpr absl::string_view kNamesOfARequest[] = {"NNODES",           "JOB_NUM_NODES",
                                                  "NTASKS",           "NPROCS",
                                                  "NTASKS_PER_NODE",  "NTASKS_PER_SOCKET",
                                                  "NTASKS_PER_CORE",  "NTASKS_PER_GPU",
                                                  "THREADS_PER_CORE", "CPUS_PER_GPU",
                                                  "MEM_PER_NODE",     "MEM_PER_CPU",
                                                  "MEM_PER_GPU",      "GPUS",
                                                  "GPUS_PER_NODE",    "GPUS_PER_SOCKET",
                                                  "GPUS_PER_TASK",    "OVERCOMMIT",
                                                  "DISTRIBUTION",     "TRES_PER_TASK",
                                                  "ACCTG_FREQ",       "CPU_FREQ_REQ",
                                                  "GPU_FREQ",         "PROFILE"};

void RecordRequest(Environment& environment) {
  std::string record;
  for (const absl::string_view name : kNamesOfARequest) {
    if (const auto value = environment.Get(absl::StrCat("SLURM_", name))) {
      absl::StrAppend(&record, record.empty() ? "" : " ", name, "=", *value);
    }
  }
  environment.Set(kRequestRecord, record);
}

bool IsListedName(std::span<const absl::string_view> list, absl::string_view name) {
  return std::ranges::any_of(list, [name](absl::string_view listed) {
    return absl::ConsumeSuffix(&listed, "*") ? absl::StartsWith(name, listed) : name == listed;
  });
}

// Writes SLURM_NAME, or SLURM_NAME_HET_GROUP_1.
class SlurmVariables {
 public:
  explicit SlurmVariables(Environment& environment, std::string suffix = "")
      : environment_(environment), suffix_(std::move(suffix)) {}

  // An empty value removes the variable.
  void Set(absl::string_view name, const absl::AlphaNum& value) {
    const std::string whole_name = absl::StrCat("SLURM_", name, suffix_);
    if (value.size() == 0) {
      environment_.Unset(whole_name);
    } else {
      environment_.Set(whole_name, value.Piece());
    }
  }
  void SetIfGiven(absl::string_view name, const std::optional<int>& value) {
    if (value) Set(name, *value);
  }
  // For values that have an older name too.
  void SetBoth(absl::string_view name, absl::string_view old_name, const absl::AlphaNum& value) {
    Set(name, value);
    Set(old_name, value);
  }

 private:
  Environment& environment_;
  std::string suffix_;
};

bool AsksForTasks(const Resources& asked) {
  return asked.tasks || asked.tasks_per_node || asked.tasks_per_gpu ||
         (asked.tasks_per_socket && asked.sockets_per_node) ||
         std::ranges::count(asked.gres, GresScope::kTask, &GresRequest::scope) > 0;
}

// mpirun starts this many ranks, so a job that named no tasks offers as many as its CPUs can hold.
std::vector<uint32_t> TaskSlots(const JobGrant& job) {
  const Resources& asked = job.facts.request->resources;
  if (AsksForTasks(asked)) return job.tasks_per_node;
  std::vector<uint32_t> slots = job.cpus_per_node;
  const auto cpus_per_task = static_cast<uint32_t>(std::max(1, asked.cpus_per_task.value_or(1)));
  for (uint32_t& count : slots) count = std::max(1U, count / cpus_per_task);
  return slots;
}

std::string GpusAskedPer(const Resources& asked, GresScope scope) {
  std::vector<std::string> parts;
  for (const GresRequest& gres : asked.gres) {
    if (gres.name != "gpu" || gres.scope != scope) continue;
    parts.push_back(absl::StrCat(gres.type, gres.type.empty() ? "" : ":", gres.count));
  }
  return absl::StrJoin(parts, ",");
}

// As --tres-per-task is written: "cpu=4,gres/gpu:a100=1".
std::string TresPerTaskText(const Resources& asked) {
  std::vector<std::string> parts;
  if (asked.cpus_per_task) parts.push_back(absl::StrCat("cpu=", *asked.cpus_per_task));
  for (const GresRequest& gres : asked.gres) {
    if (gres.scope != GresScope::kTask) continue;
    parts.push_back(
        absl::StrCat("gres/", gres.name, gres.type.empty() ? "" : ":", gres.type, "=", gres.count));
  }
  return absl::StrJoin(parts, ",");
}

void EchoMemory(const Resources& asked, SlurmVariables& variables) {
  if (!asked.memory_per_node && !asked.memory_per_cpu && !asked.memory_per_gpu) return;
  const auto text = [](const std::optional<Megabytes>& size) {
    return size > Megabytes() ? absl::StrCat(size->value()) : "";
  };
  variables.Set("MEM_PER_NODE", text(asked.memory_per_node));
  variables.Set("MEM_PER_CPU", text(asked.memory_per_cpu));
  variables.Set("MEM_PER_GPU", text(asked.memory_per_gpu));
}

// As in Slurm, a step leaves these as its job has them.
void EchoJobOptions(const Resources& asked, SlurmVariables variables) {
  variables.SetIfGiven("CPUS_PER_GPU", asked.cpus_per_gpu);
  variables.SetIfGiven("NTASKS_PER_GPU", asked.tasks_per_gpu);
  EchoMemory(asked, variables);
  if (asked.gres.empty()) return;
  variables.Set("GPUS", GpusAskedPer(asked, GresScope::kJob));
  variables.Set("GPUS_PER_SOCKET", GpusAskedPer(asked, GresScope::kSocket));
  variables.Set("GPUS_PER_TASK", GpusAskedPer(asked, GresScope::kTask));
}

// These exist only where their option was given.
void EchoOptions(const Resources& asked, SlurmVariables variables) {
  variables.SetIfGiven("CPUS_PER_TASK", asked.cpus_per_task);
  variables.SetIfGiven("NTASKS_PER_NODE", asked.tasks_per_node);
  variables.SetIfGiven("NTASKS_PER_SOCKET", asked.tasks_per_socket);
  variables.SetIfGiven("NTASKS_PER_CORE", asked.tasks_per_core);
  variables.SetIfGiven("THREADS_PER_CORE", asked.threads_per_core);
  if (const std::string tres = TresPerTaskText(asked); !tres.empty())
    variables.Set("TRES_PER_TASK", tres);
  if (asked.overcommit) variables.Set("OVERCOMMIT", 1);
  if (asked.distribution != Distribution{}) {
    variables.Set("DISTRIBUTION", FormatDistribution(asked.distribution));
  }
  if (asked.distribution.nodes == NodeDistribution::kPlane) {
    variables.Set("DIST_PLANESIZE", asked.distribution.plane_size);
  }
}

void DescribeAllocation(const JobGrant& job, SlurmVariables variables) {
  const RunFacts& facts = job.facts;
  variables.SetBoth("JOB_ID", "JOBID", facts.id.job.value());
  variables.Set("JOB_NAME", facts.request->name);
  variables.Set("JOB_PARTITION", facts.partition);
  variables.Set("JOB_ACCOUNT", facts.request->account);
  variables.Set("JOB_QOS", facts.request->qos);
  variables.Set("JOB_RESERVATION", facts.request->reservation);
  variables.Set("JOB_EXTRA", facts.request->extra);
  const std::optional<int> segment = facts.request->segment_size;
  variables.Set("JOB_SEGMENT_SIZE", segment ? absl::StrCat(*segment) : "");
  variables.SetBoth("JOB_NODELIST", "NODELIST", facts.tres.node_list);
  variables.Set("JOB_NUM_NODES", facts.tres.nodes);
  variables.Set("JOB_CPUS_PER_NODE", FormatRunLengths(job.cpus_per_node));
}

void DescribeTasks(const JobGrant& job, SlurmVariables variables) {
  const std::vector<uint32_t> slots = TaskSlots(job);
  variables.Set("NNODES", job.facts.tres.nodes);
  variables.Set("TASKS_PER_NODE", FormatRunLengths(slots));
  const bool counted = AsksForTasks(job.facts.request->resources);
  variables.SetBoth("NTASKS", "NPROCS",
                    counted ? absl::StrCat(std::reduce(slots.begin(), slots.end())) : "");
}

void DescribeOrigin(const RunFacts& facts, SlurmVariables variables) {
  variables.Set("CLUSTER_NAME", facts.cluster_name);
  variables.Set("SUBMIT_DIR", facts.request->submit_directory);
  variables.Set("SUBMIT_HOST", facts.request->submit_host);
  variables.Set("JOB_UID", facts.owner->user.value());
  variables.Set("JOB_GID", facts.owner->group.value());
  variables.Set("JOB_USER", facts.owner->name);
  variables.Set("JOB_DEPENDENCY", facts.request->dependency);
  variables.Set("JOB_START_TIME", absl::ToUnixSeconds(facts.started));
  // For a job without a limit Slurm gives a year.
  const bool unlimited = facts.time_limit == absl::InfiniteDuration();
  variables.Set(
      "JOB_END_TIME",
      absl::ToUnixSeconds(facts.started + (unlimited ? absl::Hours(365 * 24) : facts.time_limit)));
  if (facts.id.number != RunNumber()) variables.Set("RESTART_COUNT", facts.id.number.value());
  if (facts.het) variables.SetBoth("HET_SIZE", "PACK_SIZE", facts.het->size);
  if (!facts.array || !facts.array->index) return;
  variables.Set("ARRAY_JOB_ID", facts.array->array.value());
  variables.Set("ARRAY_TASK_ID", facts.array->index->value());
  variables.Set("ARRAY_TASK_COUNT", facts.array->count);
  variables.Set("ARRAY_TASK_MIN", facts.array->min.value());
  variables.Set("ARRAY_TASK_MAX", facts.array->max.value());
  variables.Set("ARRAY_TASK_STEP", facts.array->stride);
}

void DescribeComponent(const JobGrant& job, const SlurmVariables& variables) {
  DescribeAllocation(job, variables);
  DescribeTasks(job, variables);
  EchoOptions(job.facts.request->resources, variables);
  EchoJobOptions(job.facts.request->resources, variables);
}

void DescribeHetGroup(const JobGrant& job, Environment& environment) {
  if (!job.facts.het) return;
  for (const char* word : {"_HET_GROUP_", "_PACK_GROUP_"}) {
    DescribeComponent(job, SlurmVariables(environment, absl::StrCat(word, job.facts.het->offset)));
  }
}

// Several host lists as one, in their order.
std::string JoinNodeLists(const std::vector<absl::string_view>& lists) {
  std::string joined = absl::StrJoin(lists, ",");
  if (lists.size() == 1) return joined;
  const absl::StatusOr<std::vector<std::string>> names = ExpandHostlist(joined);
  return names.ok() ? CompressHostlist(*names) : joined;
}

// To its tasks, a step over several components of a job looks like one job with the leader's id.
void DescribeJobOfStep(const StepGrant& step, Environment& environment) {
  std::vector<absl::string_view> node_lists;
  std::vector<uint32_t> cpus_per_node;
  std::vector<JobId> seen;
  for (const StepComponentGrant& part : step.components) {
    if (std::ranges::find(seen, part.job.facts.id.job) != seen.end()) continue;
    seen.push_back(part.job.facts.id.job);
    node_lists.push_back(part.job.facts.tres.node_list);
    cpus_per_node.insert(cpus_per_node.end(), part.job.cpus_per_node.begin(),
                         part.job.cpus_per_node.end());
    DescribeHetGroup(part.job, environment);
  }
  if (seen.size() == 1) return;
  SlurmVariables variables(environment);
  variables.SetBoth("JOB_ID", "JOBID", seen.front().value());
  variables.SetBoth("JOB_NODELIST", "NODELIST", JoinNodeLists(node_lists));
  variables.Set("JOB_NUM_NODES", cpus_per_node.size());
  variables.Set("JOB_CPUS_PER_NODE", FormatRunLengths(cpus_per_node));
}

absl::string_view CpuDistributionName(CpuDistribution distribution) {
  switch (distribution) {
    case CpuDistribution::kBlock:
      return "block";
    case CpuDistribution::kCyclic:
      return "cyclic";
    case CpuDistribution::kFullCyclic:
      return "fcyclic";
    case CpuDistribution::kDefault:
      break;
  }
  return "*";
}

absl::string_view NodeDistributionName(NodeDistribution distribution) {
  switch (distribution) {
    case NodeDistribution::kBlock:
      return "block";
    case NodeDistribution::kCyclic:
      return "cyclic";
    case NodeDistribution::kPlane:
      return "plane";
    case NodeDistribution::kArbitrary:
      return "arbitrary";
    case NodeDistribution::kDefault:
      break;
  }
  return "*";
}

}  // namespace

std::string FormatRunLengths(std::span<const uint32_t> counts) {
  std::string text;
  for (size_t begin = 0, end = 0; begin < counts.size(); begin = end) {
    while (end < counts.size() && counts[end] == counts[begin]) ++end;
    absl::StrAppend(&text, begin == 0 ? "" : ",", counts[begin]);
    if (end - begin > 1) absl::StrAppend(&text, "(x", end - begin, ")");
  }
  return text;
}

std::string CpusPerNodeText(const Allocation& allocation) {
  std::vector<uint32_t> cpus;
  for (const NodeShare& share : allocation.nodes)
    cpus.push_back(static_cast<uint32_t>(share.cpus.Count()));
  return FormatRunLengths(cpus);
}

void ForgetEnclosingJob(Environment& environment) {
  if (!environment.Get("SLURM_JOB_ID") && !environment.Get("SLURM_JOBID")) return;
  environment.UnsetIf([](absl::string_view name) {
    if (!absl::ConsumePrefix(&name, "SLURM_")) return IsListedName(kOtherNamesOfAJob, name);
    return IsListedName(kNamesOfAJob, name) || absl::StrContains(name, "_HET_GROUP_") ||
           absl::StrContains(name, "_PACK_GROUP_");
  });
}

void ForgetUnchangedRequest(Environment& environment) {
  const std::string record(environment.Get(kRequestRecord).value_or(""));
  for (const absl::string_view word : absl::StrSplit(record, ' ', absl::SkipEmpty())) {
    const size_t equals = word.find('=');
    const std::string name = absl::StrCat("SLURM_", word.substr(0, equals));
    if (environment.Get(name) == word.substr(equals + 1)) environment.Unset(name);
  }
}

void SetAllocationVariables(std::span<const JobGrant> components, Environment& environment) {
  SlurmVariables variables(environment);
  DescribeComponent(components.front(), variables);
  DescribeOrigin(components.front().facts, variables);
  variables.Set("NODE_ALIASES", "(null)");
  for (const JobGrant& component : components) DescribeHetGroup(component, environment);
  if (const std::optional<absl::string_view> binding = environment.Get("SLURM_MEM_BIND")) {
    const std::string words = absl::StrCat(",", *binding, ",");
    const bool verbose = absl::StrContains(words, ",v,") || absl::StrContains(words, ",verbose,");
    variables.Set("MEM_BIND_VERBOSE", verbose ? "verbose" : "quiet");
  }
  RecordRequest(environment);
}

void SetBatchVariables(std::span<const JobGrant> components, absl::string_view node_name,
                       Environment& environment) {
  SetAllocationVariables(components, environment);
  const JobGrant& job = components.front();
  environment.Set("ENVIRONMENT", "BATCH");
  environment.Set("HOSTNAME", node_name);
  environment.Set("SLURMD_NODENAME", node_name);
  if (!environment.Get("TMPDIR")) environment.Set("TMPDIR", "/tmp");

  SlurmVariables variables(environment);
  for (const char* name : {"PROCID", "LOCALID", "NODEID", "GTIDS"}) variables.Set(name, 0);
  variables.Set("TOPOLOGY_ADDR", node_name);
  variables.Set("TOPOLOGY_ADDR_PATTERN", "node");
  if (job.batch_position < job.cpus_per_node.size())
    variables.Set("CPUS_ON_NODE", job.cpus_per_node[job.batch_position]);
  int64_t gpu_count = 0;
  std::vector<uint32_t> gpus;
  for (const GresShare& share : job.first_node_gres) {
    if (share.name != "gpu") continue;
    gpu_count += share.count;
    gpus.insert(gpus.end(), share.devices.begin(), share.devices.end());
  }
  std::ranges::sort(gpus);
  variables.Set("GPUS_ON_NODE", gpu_count > 0 ? absl::StrCat(gpu_count) : "");
  variables.Set("JOB_GPUS", absl::StrJoin(gpus, ","));
}

void SetStepVariables(const StepGrant& step, size_t component, bool preserve_size,
                      Environment& environment) {
  SlurmVariables variables(environment);
  const StepComponentGrant& own = step.components[component];
  DescribeAllocation(own.job, variables);
  DescribeOrigin(own.job.facts, variables);
  DescribeJobOfStep(step, environment);

  std::vector<absl::string_view> node_lists;
  std::vector<uint32_t> tasks_per_node;
  for (const StepComponentGrant& part : step.components) {
    node_lists.push_back(part.node_list);
    for (const StepShare& node : part.layout->nodes) {
      tasks_per_node.push_back(static_cast<uint32_t>(node.ranks.size()));
    }
  }
  const uint32_t tasks = std::reduce(tasks_per_node.begin(), tasks_per_node.end());
  variables.SetBoth("STEP_ID", "STEPID", step.number.value());
  variables.Set("STEP_NODELIST", JoinNodeLists(node_lists));
  variables.Set("STEP_NUM_NODES", tasks_per_node.size());
  variables.Set("STEP_NUM_TASKS", tasks);
  variables.Set("STEP_TASKS_PER_NODE", FormatRunLengths(tasks_per_node));
  variables.SetIfGiven("NTASKS_PER_TRES", own.job.facts.request->resources.tasks_per_gpu);
  if (!own.ports.empty()) {
    variables.Set("STEP_RESV_PORTS", absl::StrCat(own.ports.front(), "-", own.ports.back()));
  }
  if (preserve_size) return;
  variables.SetBoth("NTASKS", "NPROCS", tasks);
  variables.Set("NNODES", tasks_per_node.size());
  variables.Set("TASKS_PER_NODE", FormatRunLengths(tasks_per_node));
}

void EchoResourceOptions(const Resources& asked, Environment& environment) {
  EchoOptions(asked, SlurmVariables(environment));
  SlurmVariables(environment).SetIfGiven("NTASKS_PER_TRES", asked.tasks_per_gpu);
  // An srun that a task starts must not take this step's size for an option of its own.
  if (const std::string tres = TresPerTaskText(asked); !tres.empty()) {
    environment.Set(kRequestRecord, absl::StrCat(environment.Get(kRequestRecord).value_or(""),
                                                 " TRES_PER_TASK=", tres));
  }
}

std::string FormatDistribution(const Distribution& distribution) {
  const absl::string_view packing = distribution.pack.value_or(false) ? "pack" : "nopack";
  if (distribution.pack && distribution == Distribution{.pack = distribution.pack})
    return std::string(packing);
  std::string text(NodeDistributionName(distribution.nodes));
  const bool has_cores = distribution.cores != CpuDistribution::kDefault;
  if (has_cores || distribution.sockets != CpuDistribution::kDefault) {
    absl::StrAppend(&text, ":", CpuDistributionName(distribution.sockets));
  }
  if (has_cores) absl::StrAppend(&text, ":", CpuDistributionName(distribution.cores));
  if (distribution.pack) absl::StrAppend(&text, ",", packing);
  return text;
}

}  // namespace hpcsched
