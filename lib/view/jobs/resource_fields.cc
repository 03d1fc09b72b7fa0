// The jobs' field table: where it runs, and what it asks for and holds.
#include <algorithm>
#include <limits>

#include <absl/strings/str_join.h>

#include "hpcsched/hostlist.h"
#include "view/jobs/tables.h"

namespace hpcsched::view {
namespace {

std::string CountOrAny(std::optional<int> count) { return count ? absl::StrCat(*count) : "*"; }

std::string NodeCountText(const JobLine& line) {
  const Resources& asked = line;
  if (!IsWaiting(line.job->state) || !asked.min_nodes) return absl::StrCat(line.job->nodes);
  return absl::StrCat(line.job->nodes, "-", asked.max_nodes.value_or(*asked.min_nodes));
}

int64_t MaxNodesOf(const JobLine& line) {
  const Resources& asked = line;
  return std::max<int64_t>(line.job->nodes,
                           IsWaiting(line.job->state) ? asked.max_nodes.value_or(0) : 0);
}

void PrintSocketsCoresThreads(const Resources& asked, Cell& cell) {
  cell.NumberOr(asked.sockets_per_node, "*")
      .Text(":")
      .NumberOr(asked.cores_per_socket, "*")
      .Text(":");
  cell.NumberOr(asked.threads_per_core, "*").SortAs(int64_t{asked.sockets_per_node.value_or(0)});
}

std::vector<Tres> TresWithLicenses(const TresAmounts& amounts, const Job& job) {
  return TresOf(amounts, Billing::kByCpus, job.request->licenses);
}

std::vector<Tres> AllocatedTres(const Job& job) {
  return SummaryOf(job) != nullptr ? TresWithLicenses(SummaryOf(job)->tres, job)
                                   : std::vector<Tres>();
}

std::optional<double> BillingOf(const Job& job) {
  const RunSummary* run = SummaryOf(job);
  if (run == nullptr) return std::nullopt;
  return static_cast<double>(run->tres.billing.value_or(run->tres.cpus));
}

Megabytes MinMemoryOf(const JobDetail& detail) {
  return detail.memory_per_cpu.value_or(detail.memory_per_node.value_or(Megabytes()));
}

int MinCpusPerNode(const Resources& asked) {
  const int64_t for_tasks =
      int64_t{asked.cpus_per_task.value_or(1)} * asked.tasks_per_node.value_or(1);
  return std::max(asked.min_cpus_per_node.value_or(1),
                  static_cast<int>(std::min<int64_t>(for_tasks, std::numeric_limits<int>::max())));
}

// Neighbouring nodes with equal shares have one line.
void ShowShares(const Job& job, Record& record) {
  if (RunOf(job) == nullptr || !RunOf(job)->allocation) return;
  const Run& run = *RunOf(job);
  const std::string total =
      absl::StrJoin(run.summary.tres.gres, ",", [](std::string* text, const GresTotal& gres) {
        *text += GresText(gres.name, gres.type, gres.count);
      });
  record.Line().Add("JOB_GRES", Or(total, kNull));
  const std::vector<NodeShare>& shares = run.allocation->nodes;
  std::vector<std::string> names =
      ExpandHostlist(run.summary.tres.node_list).value_or(std::vector<std::string>());
  names.resize(shares.size());
  for (size_t first = 0, end = 0; first < shares.size(); first = end) {
    const NodeShare& share = shares[first];
    const std::string gres = GresText(share.gres);
    while (end < shares.size() && shares[end].cpus == share.cpus &&
           shares[end].memory == share.memory && GresText(shares[end].gres) == gres) {
      ++end;
    }
    const std::span<const std::string> same = std::span(names).subspan(first, end - first);
    record.Line().Pad().Pad().Add("Nodes", CompressHostlist(same));
    record.Add("CPU_IDs", share.cpus.ToString()).Add("Mem", share.memory.value()).Add("GRES", gres);
  }
}

// It shares the line of the batch features, if there is one.
void ShowBatchHost(const Job& job, Record& record) {
  const RunSummary* run = SummaryOf(job);
  if (run == nullptr || run->batch_host.empty()) return;
  if (job.request->batch_features.empty()) record.Line();
  record.Add("BatchHost", run->batch_host);
}

constexpr JobAttribute kResourceFields[] = {
    {[](const JobLine& line) { return Or(line.partition, line.job->partition); },
     {Squeue("Partition", "PARTITION", 'P', kBrief), Scontrol("Partition", kNewLine),
      Sacct("Partition", 10), Json("partition"), SacctJson("partition"), Lua("partition")},
     {{kAt<&JobRequest::partitions>, "Partition", When::kPending, kMaxNameBytes, "--partition"}}},
    {kOf<&JobRequest::submit_host>,
     {Squeue("AllocNodes", "ALLOC_NODES"), Json("allocating_node"), Lua("alloc_node")},
     {{kAt<&JobRequest::submit_host>, "AllocNode", When::kNever, kMaxNameBytes,
       "the host's name"}}},
    {[](const JobRequest& request) { return absl::StrCat(Or(request.submit_host, kNull), ":0"); },
     {Scontrol("AllocNode:Sid")}},
    {[](const Resources& asked) { return Hosts{asked.required_nodes}; },
     {Squeue("ReqNodes", "REQ_NODES", 'n'), Scontrol("ReqNodeList", kNewLine),
      Json("required_nodes"), Lua("req_nodes")},
     {{kAt<&Resources::required_nodes>, "ReqNodeList", When::kPending, kMaxTextBytes}}},
    {[](const Resources& asked) { return Hosts{asked.excluded_nodes}; },
     {Squeue("ExcNodes", "EXC_NODES", 'x'), Scontrol("ExcNodeList"), Json("excluded_nodes"),
      Lua("exc_nodes")},
     {{kAt<&Resources::excluded_nodes>, "ExcNodeList", When::kPending, kMaxTextBytes}}},
    {[](const JobRow& job) { return Hosts{job.node_list}; },
     {Squeue("NodeList", "NODELIST", 'N', kBrief), Scontrol("NodeList", kNewLine).Or(""),
      Lua("nodes"), Json("nodes")}},
    {[](const JobRow& job) { return Hosts{TresAmountsOf(job).node_list}; },
     {SacctJson("nodes").Or("None assigned")}},
    {[](const JobDetail& detail) { return Hosts{detail.planned_nodes}; },
     {Squeue("SchedNodes", "SCHEDNODES", 'Y').Or(kNull), Scontrol("SchedNodeList", kIfSet),
      Json("scheduled_nodes")}},
    {[](const JobRow& job) { return Hosts{BatchHostOf(job)}; },
     {Lua("batch_host"), Squeue("BatchHost", "EXEC_HOST", 'B').Or("n/a"), Json("batch_host")}},
    {kOf<&JobRequest::batch_features>, {Scontrol("BatchFeatures", kOwnLine)}},
    {kOf<ShowBatchHost>, {Scontrol("BatchHost")}},
    {kOf<&JobRow::nodes>, {Squeue("NumNodes", "NODES", 'D', kBrief), Json("node_count", kWrapped)}},
    {kOf<NodeCountText>,
     {Scontrol("NumNodes", kNewLine)},
     {{kAt<&Resources::min_nodes>, "NumNodes ReqNodes", When::kByRule}}},
    {kOf<MaxNodesOf>, {Squeue("MaxNodes", "MAX_NODES"), Json("max_nodes", kWrapped)}},
    {[](const Job& job) { return SummaryOf(job) != nullptr ? SummaryOf(job)->tres.nodes : 0; },
     {SacctJson("allocation_nodes")}},
    {kOf<&JobRow::cpus>,
     {Squeue("NumCPUs", "CPUS", 'C', kBrief), Squeue("MaxCPUs", "MAX_CPUS"), Scontrol("NumCPUs"),
      Json("cpus", kWrapped), Json("max_cpus", kWrapped)}},
    {[](const JobDetail& detail) { return detail.requested.cpus; }, {SacctJson("required.CPUs")}},
    {[](const JobRow& job) { return TresAmountsOf(job).tasks; },
     {Squeue("NumTasks", "TASKS"), Scontrol("NumTasks"), Json("tasks", kWrapped)},
     {{kAt<&Resources::tasks>, "NumTasks ReqProcs"}}},
    {[](const Resources& asked) { return asked.cpus_per_task.value_or(1); },
     {Squeue("cpus-per-task", "CPUS_PER_TASK"), Scontrol("CPUs/Task"),
      Json("cpus_per_task", kWrapped)}},
    {{}, {Lua("cpus_per_task", 16)}, {{kAt<&Resources::cpus_per_task>, "CPUsPerTask"}}},
    {[](const Resources& asked) {
       return absl::StrCat("0:0:", CountOrAny(asked.cores_per_socket), ":",
                           CountOrAny(asked.threads_per_core));
     },
     {Scontrol("ReqB:S:C:T")}},
    {[](const JobLine& line) { return TresWithLicenses(TresAmountsOf(*line.job), line); },
     {Squeue("tres-alloc tres", "TRES_ALLOC"), Scontrol("TRES", kNewLine)}},
    {[](const JobDetail& detail) { return TresWithLicenses(detail.requested, detail.job); },
     {Sacct("ReqTRES", 10), Lua("tres_fmt_req_str"), Json("tres_req_str"),
      SacctJson("tres.requested")}},
    {kOf<AllocatedTres>,
     {Sacct("AllocTRES", 10), Lua("tres_fmt_alloc_str"), Json("tres_alloc_str"),
      SacctJson("tres.allocated")}},
    {kOf<BillingOf>, {Json("billable_tres", kWrapped)}},
    {kOf<&Resources::sockets_per_node>,
     {Squeue("Sockets", "SOCKETS_PER_NODE", 'H').Or("*"), Scontrol("Socks/Node", kNewLine).Or("*"),
      Json("sockets_per_node", kWrapped), Lua("sockets_per_node", 16)},
     {{kAt<&Resources::sockets_per_node>, "ReqSockets"}}},
    {kOf<&Resources::cores_per_socket>,
     {Squeue("Cores", "CORES_PER_SOCKET", 'I').Or("*"), Json("cores_per_socket", kWrapped),
      Lua("cores_per_socket", 16)},
     {{kAt<&Resources::cores_per_socket>, "ReqCores"}}},
    {kOf<&Resources::threads_per_core>,
     {Squeue("Threads", "THREADS_PER_CORE", 'J').Or("*"), Json("threads_per_core", kWrapped),
      Lua("threads_per_core", 16)},
     {{kAt<&Resources::threads_per_core>, "ReqThreads"}}},
    {kOf<PrintSocketsCoresThreads>, {Squeue("SCT", "S:C:T", 'z')}},
    {kOf<&Resources::tasks_per_node>,
     {Squeue("NTPerNode", "NTASKS_PER_NODE").Or("0"), Json("tasks_per_node", kWrapped).Or("0"),
      Lua("ntasks_per_node", 16)},
     {{kAt<&Resources::tasks_per_node>, "TasksPerNode"}}},
    {kOf<&Resources::tasks_per_socket>,
     {Squeue("NTPerSocket", "NTASKS_PER_SOCKET"),
      Json("tasks_per_socket", kWrapped).Or("infinite")}},
    {kOf<&Resources::tasks_per_core>,
     {Squeue("NTPerCore", "NTASKS_PER_CORE"), Json("tasks_per_core", kWrapped).Or("infinite")}},
    {[](const Resources& asked) {
       return absl::StrCat(asked.tasks_per_node.value_or(0),
                           ":0:", CountOrAny(asked.tasks_per_socket), ":",
                           CountOrAny(asked.tasks_per_core));
     },
     {Scontrol("NtasksPerN:B:S:C")}},
    {kUnused,
     {Squeue("CoreSpec", "CORE_SPEC", 'X').Or(kNotApplicable), Scontrol("CoreSpec").Or("*"),
      Json("core_spec").Or("0"), Json("thread_spec").Or("0")}},
    {kOf<ShowShares>, {Scontrol("JOB_GRES")}},
    {kOf<MinCpusPerNode>,
     {Squeue("MinCpus", "MIN_CPUS", 'c'), Scontrol("MinCPUsNode", kNewLine),
      Json("minimum_cpus_per_node", kWrapped)},
     {{kAt<&Resources::min_cpus_per_node>, "MinCPUsNode"}}},
    {kOf<MinMemoryOf>, {Squeue("MinMemory", "MIN_MEMORY", 'm')}},
    {[](const JobDetail& detail) {
       return detail.memory_per_cpu ? std::nullopt : std::optional(MinMemoryOf(detail));
     },
     {Scontrol("MinMemoryNode", kIfSet)}},
    {kOf<&JobDetail::memory_per_node>,
     {Json("memory_per_node", kWrapped), SacctJson("required.memory_per_node", kWrapped),
      Lua("min_mem_per_node").Or("nil")},
     {{kAt<&Resources::memory_per_node>, "MinMemoryNode"}}},
    {kOf<&JobDetail::memory_per_cpu>,
     {Scontrol("MinMemoryCPU", kIfSet), Json("memory_per_cpu", kWrapped),
      SacctJson("required.memory_per_cpu", kWrapped), Lua("min_mem_per_cpu").Or("nil")},
     {{kAt<&Resources::memory_per_cpu>, "MinMemoryCPU"}}},
    {[](const JobDetail& detail) { return detail.requested.memory; }, {Sacct("ReqMem", 10)}},
    {[](const JobLine& line, Cell& cell) { PrintPeakRss(UsageOf(line), cell); },
     {Sacct("PeakRSS", 10)}},
    {kOf<&Resources::tmp_disk>,
     {Squeue("MinTmpDisk", "MIN_TMP_DISK", 'd').Or("0"), Scontrol("MinTmpDiskNode").Or("0"),
      Json("minimum_tmp_disk_per_node", kWrapped).Or("0"), Lua("pn_min_tmp_disk").Or("0")},
     {{kAt<&Resources::tmp_disk>, "MinTmpDiskNode"}}},
    {kOf<&Resources::constraint>,
     {Squeue("Feature", "FEATURES", 'f'), Scontrol("Features", kNewLine), Sacct("Constraints", 19),
      Json("features"), SacctJson("constraints"), Lua("features")},
     {{kAt<&Resources::constraint>, "Features", When::kPending, kMaxPathBytes}}},
    {kUnused,
     {Squeue("DelayBoot", "DELAY_BOOT").Or("0:00"), Scontrol("DelayBoot").Or("00:00:00"),
      Json("delay_boot", kWrapped).Or("0")}},
    {kOf<&JobRequest::batch_features>,
     {Json("batch_features"), Lua("batch_features")},
     {{kAt<&JobRequest::batch_features>, "BatchFeatures", When::kNever, kMaxPathBytes, "--batch"}}},
    {kOf<&JobRequest::preferred_features>,
     {Squeue("Prefer", "PREFER"), Scontrol("Prefer", kOwnLine), Json("prefer"), Lua("prefer")},
     {{kAt<&JobRequest::preferred_features>, "Prefer", When::kPending, kMaxPathBytes, "--prefer"}}},
    // Boards and the frequencies of CPUs.
    {kUnused,
     {Squeue("BoardsPerNode", "BOARDS_PER_NODE").Or("0"),
      Squeue("NTPerBoard", "NTASKS_PER_BOARD").Or("0"),
      Squeue("SPerBoard", "SOCKETS_PER_BOARD").Or("0"), Json("sockets_per_board").Or("0"),
      Json("tasks_per_board", kWrapped).Or("0"), Json("cpu_frequency_minimum", kWrapped),
      Json("cpu_frequency_maximum", kWrapped), Json("cpu_frequency_governor", kWrapped)}},
    {kUnused,
     {Sacct("ReqCPUFreq", 10).Or(kUnknown), Sacct("ReqCPUFreqGov", 13).Or(kUnknown),
      Sacct("ReqCPUFreqMax", 13).Or(kUnknown), Sacct("ReqCPUFreqMin", 13).Or(kUnknown)}},
    {[](const Resources& asked) { return absl::StrJoin(asked.node_counts, ","); },
     {Json("job_size_str", kAsList)}},
};

}  // namespace

std::span<const JobAttribute> ResourceFields() { return kResourceFields; }

}  // namespace hpcsched::view
