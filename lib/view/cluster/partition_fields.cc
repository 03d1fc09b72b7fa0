// The partitions' field table.
#include <algorithm>
#include <limits>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include "config/words.h"
#include "hpcsched/hostlist.h"
#include "view/cluster/tables.h"

namespace hpcsched::view {
namespace {

void PrintAvailability(const Partition& partition, Cell& cell) {
  cell.Text(absl::AsciiStrToLower(PartitionStateName(partition.state)));
}

void PrintPartitionTime(std::optional<absl::Duration> time, Cell& cell) {
  if (!time) {
    cell.Text("n/a").SortAs(0);
  } else if (*time == absl::InfiniteDuration()) {
    cell.Text("infinite").SortAs(absl::ToInt64Seconds(*time));
  } else {
    cell.ShortDuration(*time);
  }
}

void PrintJobSize(const Partition& partition, Cell& cell) {
  const int least = std::max(partition.min_nodes, 1);
  const std::optional<int> most = partition.max_nodes;
  cell.Number(least);
  if (most != least) cell.Text("-").NumberOr(most, "infinite");
  cell.SortAs(most.value_or(INT32_MAX));
}

template <auto kList>
std::string Joined(const Partition& partition) {
  return absl::StrJoin(partition.*kList, ",");
}

// scontrol shows who is allowed, unless only some are denied.
template <auto kAllowed, auto kDenied>
std::string AllowedText(const Partition& partition) {
  return (partition.*kAllowed).empty() && (partition.*kDenied).empty()
             ? "ALL"
             : Joined<kAllowed>(partition);
}
template <auto kAllowed, auto kDenied>
std::string DeniedText(const Partition& partition) {
  return (partition.*kAllowed).empty() ? Joined<kDenied>(partition) : "";
}

template <auto kSize>
std::optional<int64_t> MegabytesOf(const ResourceDefaults& defaults) {
  return defaults.*kSize ? std::optional((defaults.*kSize)->value()) : std::nullopt;
}
// Empty if there is one per CPU.
template <auto kPerNode, auto kPerCpu>
std::string PerNodeText(const ResourceDefaults& defaults) {
  if (defaults.*kPerCpu) return "";
  return defaults.*kPerNode ? absl::StrCat((defaults.*kPerNode)->value()) : "UNLIMITED";
}

bool HasPowerTimes(const Partition& partition) {
  return partition.resume_timeout || partition.suspend_timeout || partition.suspend_time;
}

// Empty unless the partition sets any of the three.
template <std::optional<absl::Duration> Partition::* kTime>
std::string PowerTimeText(const Partition& partition) {
  const std::optional<absl::Duration>& time = partition.*kTime;
  if (!time) return HasPowerTimes(partition) ? "GLOBAL" : "";
  return *time == absl::InfiniteDuration() ? "INFINITE" : absl::StrCat(absl::ToInt64Seconds(*time));
}

// JSON has a time in minutes, so one in seconds is given as so many minutes.
template <std::optional<absl::Duration> Partition::* kTime>
std::optional<absl::Duration> SecondsForJson(const Partition& partition) {
  const std::optional<absl::Duration>& time = partition.*kTime;
  return time ? std::optional(*time * 60) : std::nullopt;
}

std::vector<std::string> JobDefaultsOf(const ResourceDefaults& defaults) {
  std::vector<std::string> parts;
  if (defaults.default_cpus_per_gpu) {
    parts.push_back(absl::StrCat("DefCpuPerGPU=", *defaults.default_cpus_per_gpu));
  }
  if (defaults.default_memory_per_gpu) {
    parts.push_back(absl::StrCat("DefMemPerGPU=", defaults.default_memory_per_gpu->value()));
  }
  return parts;
}

std::string OverTimeLimitText(const Partition& partition) {
  const std::optional<absl::Duration> limit = partition.over_time_limit;
  if (!limit) return "NONE";
  return *limit == absl::InfiniteDuration() ? "UNLIMITED"
                                            : absl::StrCat(absl::ToInt64Minutes(*limit));
}

// Slurm's two numbers in one: the highest bit marks that for a CPU.
template <auto kPerNode, auto kPerCpu>
int64_t PackedMemory(const ResourceDefaults& defaults) {
  if (defaults.*kPerCpu) return std::numeric_limits<int64_t>::min() + (defaults.*kPerCpu)->value();
  return (defaults.*kPerNode).value_or(Megabytes()).value();
}

int JobsPerCpu(const Partition& partition) {
  if (partition.oversubscribe == OverSubscribeMode::kExclusive) return 0;
  return partition.oversubscribe == OverSubscribeMode::kNo ? 1 : partition.max_share;
}

int PackedSharing(const Partition& partition) {
  constexpr int kForced = 0x8000;
  return JobsPerCpu(partition) +
         (partition.oversubscribe == OverSubscribeMode::kForce ? kForced : 0);
}

using Defaults = ResourceDefaults;

constexpr Attribute<PartitionLine> kPartitionFields[] = {
    {kOf<&Partition::name>,
     {Sinfo("PartitionName", "PARTITION", 'R'), Scontrol("PartitionName"), Lua("name"),
      Json("name")}},
    {[](const Partition& partition) { return partition.name + (partition.is_default ? "*" : ""); },
     {Sinfo("Partition", "PARTITION", 'P')}},
    {kUnused, {Sinfo("Cluster", "CLUSTER", 'V').Or(kNotApplicable)}},
    {kOf<Joined<&Partition::allow_groups>>,
     {Sinfo("Groups", "GROUPS", 'g').Or("all"), Scontrol("AllowGroups", kNewLine).Or("ALL"),
      Lua("allow_groups"), Json("groups.allowed")}},
    {kOf<AllowedText<&Partition::allow_accounts, &Partition::deny_accounts>>,
     {Scontrol("AllowAccounts", kIfSet)}},
    {kOf<DeniedText<&Partition::allow_accounts, &Partition::deny_accounts>>,
     {Scontrol("DenyAccounts", kIfSet)}},
    {kOf<AllowedText<&Partition::allow_qos, &Partition::deny_qos>>, {Scontrol("AllowQos", kIfSet)}},
    {kOf<DeniedText<&Partition::allow_qos, &Partition::deny_qos>>, {Scontrol("DenyQos", kIfSet)}},
    {kOf<Joined<&Partition::allow_accounts>>, {Lua("allow_accounts"), Json("accounts.allowed")}},
    {kOf<Joined<&Partition::deny_accounts>>, {Lua("deny_accounts"), Json("accounts.deny")}},
    {kOf<Joined<&Partition::allow_qos>>, {Lua("allow_qos"), Json("qos.allowed")}},
    {kOf<Joined<&Partition::deny_qos>>, {Lua("deny_qos"), Json("qos.deny")}},
    {[](const Partition& partition) { return CompressHostlist(partition.submit_hosts); },
     {Sinfo("AllocNodes", "ALLOCNODES", 'S').Or("all"), Scontrol("AllocNodes", kNewLine).Or("ALL"),
      Lua("allow_alloc_nodes"), Json("nodes.allowed_allocation")}},
    {kOf<&Partition::alternate>,
     {Scontrol("Alternate", kIfSet), Lua("alternate"), Json("alternate")}},
    {kOf<&Partition::is_default>, {Lua("flag_default"), Scontrol("Default", kYesNo)}},
    {[](const Partition& partition) { return CpuBindText(partition.cpu_bind); },
     {Scontrol("CpuBind", kIfSet | kPadded)}},
    {[](const Partition& partition) { return CpuBindBit(partition.cpu_bind); },
     {Json("cpus.task_binding")}},
    {kOf<&Partition::qos>, {Scontrol("QoS").Or(kNotApplicable), Lua("qos"), Json("qos.assigned")}},
    {kOf<&Partition::default_time>,
     {Scontrol("DefaultTime", kNewLine).Or("NONE"), Lua("default_time"),
      Json("defaults.time", kWrapped)}},
    {[](const Partition& partition, Cell& cell) {
       PrintPartitionTime(partition.default_time, cell);
     },
     {Sinfo("DefaultTime", "DEFAULTTIME", 'L')}},
    {kOf<&Partition::disable_root_jobs>, {Scontrol("DisableRootJobs", kYesNo)}},
    {kOf<&Partition::exclusive_user>, {Scontrol("ExclusiveUser", kYesNo)}},
    {[](const Partition& partition) { return partition.exclusive_topo ? "YES" : ""; },
     {Scontrol("ExclusiveTopo", kIfSet)}},
    {[](const Partition& partition) { return absl::ToInt64Seconds(partition.grace_time); },
     {Scontrol("GraceTime"), Json("grace_time")}},
    {kOf<&Partition::hidden>, {Scontrol("Hidden", kYesNo)}},
    {kOf<&Partition::max_nodes>,
     {Scontrol("MaxNodes", kNewLine).Or("UNLIMITED"),
      Lua("max_nodes max_nodes_orig").Or("4294967295"),
      Json("maximums.nodes", kWrapped).Or("infinite")}},
    {kOf<&Partition::max_time>,
     {Scontrol("MaxTime"), Lua("max_time"), Json("maximums.time", kWrapped)}},
    {[](const Partition& partition, Cell& cell) { PrintPartitionTime(partition.max_time, cell); },
     {Sinfo("Time", "TIMELIMIT", 'l')}},
    {kOf<&Partition::min_nodes>,
     {Scontrol("MinNodes"), Lua("min_nodes min_nodes_orig"), Json("minimums.nodes")}},
    {kOf<PrintJobSize>, {Sinfo("Size", "JOB_SIZE", 's')}},
    {kOf<&Partition::least_loaded_first>, {Scontrol("LLN", kYesNo)}},
    {kOf<&Partition::max_cpus_per_node>,
     {Sinfo("MaxCPUsPerNode", "MAX_CPUS_PER_NODE", 'B').Or("UNLIMITED"),
      Scontrol("MaxCPUsPerNode").Or("UNLIMITED"), Lua("max_cpus_per_node").Or("4294967295"),
      Json("maximums.cpus_per_node", kWrapped).Or("infinite")}},
    {kOf<&PartitionRow::node_list>,
     {Scontrol("Nodes", kNewLine), Lua("nodes"), Json("nodes.configured")}},
    {kOf<&Partition::priority_job_factor>,
     {Sinfo("PriorityJobFactor", "PRIO_JOB_FACTOR", 'I'), Scontrol("PriorityJobFactor", kNewLine),
      Lua("priority_job_factor"), Json("priority.job_factor")}},
    {kOf<&Partition::priority_tier>,
     {Sinfo("PriorityTier Priority", "PRIO_TIER", 'p'), Scontrol("PriorityTier"),
      Lua("priority_tier priority"), Json("priority.tier")}},
    {kOf<&Partition::root_only>,
     {Sinfo("Root", "ROOT", 'r', kYesNo), Scontrol("RootOnly", kYesNo)}},
    {kOf<&Partition::requires_reservation>, {Scontrol("ReqResv", kYesNo)}},

    {kOf<FormatOverSubscribe>,
     {Sinfo("OverSubscribe", "OVERSUBSCRIBE", 'h'), Scontrol("OverSubscribe")}},
    {kOf<OverTimeLimitText>, {Scontrol("OverTimeLimit", kNewLine)}},
    {kOf<&Partition::over_time_limit>, {Json("maximums.over_time_limit", kWrapped)}},
    {[](const PartitionRow& row) { return PreemptModeName(row.preempt_mode); },
     {Sinfo("PreemptMode", "PREEMPT_MODE", 'M'), Scontrol("PreemptMode")}},
    {[](const Partition& partition) { return PartitionStateName(partition.state); },
     {Scontrol("State", kNewLine), Json("partition.state", kAsList)}},
    {kOf<PrintAvailability>, {Sinfo("Available", "AVAIL", 'a')}},
    {[](const PartitionRow& row) { return row.total.cpus; },
     {Scontrol("TotalCPUs"), Lua("total_cpus"), Json("cpus.total")}},
    {[](const PartitionRow& row) { return row.total.nodes; },
     {Scontrol("TotalNodes"), Lua("total_nodes"), Json("nodes.total")}},
    {kUnused, {Scontrol("SelectTypeParameters").Or("NONE"), Json("select_type", kAsList)}},
    {kOf<JobDefaultsOf>, {Scontrol("JobDefaults", kNewLine)}},
    {kOf<MegabytesOf<&Defaults::default_memory_per_cpu>>,
     {Lua("def_mem_per_cpu").Or("nil"), Scontrol("DefMemPerCPU", kOwnLine),
      Json("defaults.partition_memory_per_cpu", kWrapped)}},
    {kOf<PerNodeText<&Defaults::default_memory_per_node, &Defaults::default_memory_per_cpu>>,
     {Scontrol("DefMemPerNode", kOwnLine)}},
    {kOf<&Defaults::default_memory_per_node>,
     {Json("defaults.partition_memory_per_node", kWrapped)}},
    {kOf<MegabytesOf<&Defaults::max_memory_per_cpu>>,
     {Lua("max_mem_per_cpu").Or("nil"), Scontrol("MaxMemPerCPU", kIfSet),
      Json("maximums.partition_memory_per_cpu", kWrapped)}},
    {kOf<PerNodeText<&Defaults::max_memory_per_node, &Defaults::max_memory_per_cpu>>,
     {Scontrol("MaxMemPerNode", kIfSet)}},
    {kOf<&Defaults::max_memory_per_node>,
     {Json("maximums.partition_memory_per_node", kWrapped).Or("0")}},
    {[](const PartitionRow& row) { return TresOf(row.total, Billing::kByCpus); },
     {Scontrol("TRES", kNewLine), Json("tres.configured")}},
    {kOf<BillingWeightsText>,
     {Scontrol("TRESBillingWeights", kOwnLine), Lua("billing_weights_str"),
      Json("tres.billing_weights")}},
    {kOf<PowerTimeText<&Partition::resume_timeout>>, {Scontrol("ResumeTimeout", kOwnLine)}},
    {kOf<PowerTimeText<&Partition::suspend_timeout>>, {Scontrol("SuspendTimeout", kIfSet)}},
    {kOf<PowerTimeText<&Partition::suspend_time>>, {Scontrol("SuspendTime", kIfSet)}},
    {[](const Partition& partition) { return partition.power_down_on_idle ? "YES" : ""; },
     {Scontrol("PowerDownOnIdle", kIfSet)}},
    {kOf<SecondsForJson<&Partition::resume_timeout>>, {Json("timeouts.resume", kWrapped)}},
    {kOf<SecondsForJson<&Partition::suspend_timeout>>, {Json("timeouts.suspend", kWrapped)}},
    {kOf<SecondsForJson<&Partition::suspend_time>>, {Json("suspend_time", kWrapped)}},
    {[](const ResourceDefaults& defaults) { return absl::StrJoin(JobDefaultsOf(defaults), ","); },
     {Json("defaults.job")}},
    {kOf<PackedMemory<&Defaults::default_memory_per_node, &Defaults::default_memory_per_cpu>>,
     {Json("defaults.memory_per_cpu")}},
    {kOf<PackedMemory<&Defaults::max_memory_per_node, &Defaults::max_memory_per_cpu>>,
     {Json("maximums.memory_per_cpu")}},
    {kOf<PackedSharing>, {Json("maximums.shares")}},
    {kOf<JobsPerCpu>, {Json("maximums.oversubscribe.jobs")}},
    {[](const Partition& partition) {
       return partition.oversubscribe == OverSubscribeMode::kForce ? "force" : "";
     },
     {Json("maximums.oversubscribe.flags", kAsList)}},
    {kUnused,
     {Json("cluster"), Json("node_sets"), Json("topology"),
      Json("maximums.cpus_per_socket", kWrapped).Or("infinite")}},
};

}  // namespace

std::string BillingWeightsText(const Partition& partition) {
  if (!partition.billing_weights_text.empty()) return partition.billing_weights_text;
  // An older controller sends only the numbers.
  constexpr double kMegabytesPerGigabyte = 1024;
  return absl::StrJoin(partition.billing_weights, ",",
                       [](std::string* text, const TresWeight& one) {
                         const bool memory = one.tres == "mem";
                         absl::StrAppend(text, one.tres, "=",
                                         memory ? one.weight * kMegabytesPerGigabyte : one.weight,
                                         memory ? "G" : "");
                       });
}

std::span<const Attribute<PartitionLine>> PartitionFields() { return kPartitionFields; }

}  // namespace hpcsched::view
