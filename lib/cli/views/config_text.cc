#include "cli/views/config_text.h"

#include <algorithm>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "base/duration.h"
#include "config/cgroup.h"
#include "config/words.h"
#include "hpcsched/hostlist.h"
#include "view/cluster/node_text.h"
#include "view/cluster/tables.h"

namespace hpcsched::cli::views {
namespace {

void AddKey(absl::string_view key, const absl::AlphaNum& value, std::string& line) {
  if (value.Piece().empty()) return;
  const absl::string_view quote = absl::StrContains(value.Piece(), ' ') ? "\"" : "";
  absl::StrAppend(&line, line.empty() ? "" : " ", key, "=", quote, value, quote);
}

// What `show config` prints as a line of slurm.conf; empty for what is no setting of that file.
std::string SettingLine(absl::string_view key, absl::string_view value) {
  if (std::ranges::none_of(key, absl::ascii_islower) || config::IsCgroupKey(key)) return "";
  if (value == "N/A" || absl::StartsWith(value, "(null") || value == "Unknown") return "";
  for (const char* unit : {" sec", " min", " usec", " nodes/min", " percent"}) {
    absl::ConsumeSuffix(&value, unit);
  }
  if (absl::EndsWith(key, "User")) value = value.substr(0, value.find('('));
  std::string line;
  AddKey(key.substr(0, key.find('[')), value, line);
  return line;
}

std::string NodeKeys(const NodeRow& node) {
  const std::string& name = node.status.record.name;
  std::string keys;
  if (node.hostname != name) AddKey("NodeHostname", node.hostname, keys);
  if (node.address != node.hostname) AddKey("NodeAddr", node.address, keys);
  AddKey("CPUs", node.cpus, keys);
  AddKey("Boards", node.boards, keys);
  AddKey("SocketsPerBoard", node.sockets / std::max(node.boards, 1), keys);
  AddKey("CoresPerSocket", node.cores_per_socket, keys);
  AddKey("ThreadsPerCore", node.threads_per_core, keys);
  if (const int kept = node.cpus - node.usable_cpus; kept > 0) {
    AddKey("CoreSpecCount", kept * node.sockets * node.cores_per_socket / node.cpus, keys);
  }
  AddKey("RealMemory", node.memory.value(), keys);
  AddKey("TmpDisk", node.tmp_disk.value(), keys);
  AddKey("Weight", node.weight, keys);
  AddKey("Features", node.features, keys);
  AddKey("Gres", view::NodeGresText(node), keys);
  if (node.future) AddKey("State", "FUTURE", keys);
  if (node.cloud && !node.future) AddKey("State", "CLOUD", keys);
  return keys;
}

// Neighbours that are alike have one line, unless they name a host.
void AddNodeLines(const std::vector<NodeRow>& nodes, std::string& text) {
  for (size_t next = 0; next < nodes.size();) {
    const std::string keys = NodeKeys(nodes[next]);
    std::vector<std::string> names = {nodes[next++].status.record.name};
    while (!keys.starts_with("Node") && next < nodes.size() && NodeKeys(nodes[next]) == keys) {
      names.push_back(nodes[next++].status.record.name);
    }
    absl::StrAppend(&text, "NodeName=", CompressHostlist(names), " ", keys, "\n");
  }
}

void AddPartitionLimits(const Partition& partition, std::string& line) {
  const auto size = [&line](absl::string_view key, std::optional<Megabytes> value) {
    if (value) AddKey(key, value->value(), line);
  };
  AddKey("MaxTime", FormatLongDuration(partition.max_time), line);
  if (partition.default_time)
    AddKey("DefaultTime", FormatLongDuration(*partition.default_time), line);
  if (const std::optional<absl::Duration> over = partition.over_time_limit) {
    AddKey(
        "OverTimeLimit",
        *over == absl::InfiniteDuration() ? "UNLIMITED" : absl::StrCat(absl::ToInt64Minutes(*over)),
        line);
  }
  AddKey("MinNodes", partition.min_nodes, line);
  if (partition.max_nodes) AddKey("MaxNodes", *partition.max_nodes, line);
  if (partition.max_cpus_per_node) AddKey("MaxCPUsPerNode", *partition.max_cpus_per_node, line);
  const ResourceDefaults& defaults = partition.defaults;
  size("DefMemPerCPU", defaults.default_memory_per_cpu);
  size("DefMemPerNode", defaults.default_memory_per_node);
  size("DefMemPerGPU", defaults.default_memory_per_gpu);
  size("MaxMemPerCPU", defaults.max_memory_per_cpu);
  size("MaxMemPerNode", defaults.max_memory_per_node);
  if (defaults.default_cpus_per_gpu) AddKey("DefCpuPerGPU", *defaults.default_cpus_per_gpu, line);
}

std::string PartitionLine(const PartitionRow& row) {
  const Partition& partition = row.partition;
  std::string line;
  const auto flag = [&line](absl::string_view key, bool set) {
    AddKey(key, set ? "YES" : "", line);
  };
  AddKey("PartitionName", partition.name, line);
  AddKey("Nodes", row.node_list, line);
  AddKey("State", PartitionStateName(partition.state), line);
  flag("Default", partition.is_default);
  flag("Hidden", partition.hidden);
  flag("RootOnly", partition.root_only);
  flag("DisableRootJobs", partition.disable_root_jobs);
  flag("ReqResv", partition.requires_reservation);
  flag("ExclusiveUser", partition.exclusive_user);
  flag("ExclusiveTopo", partition.exclusive_topo);
  flag("LLN", partition.least_loaded_first);
  AddPartitionLimits(partition, line);
  flag("PowerDownOnIdle", partition.power_down_on_idle);
  const auto seconds = [&line](absl::string_view key, std::optional<absl::Duration> time) {
    if (time)
      AddKey(key,
             *time == absl::InfiniteDuration() ? "INFINITE"
                                               : absl::StrCat(absl::ToInt64Seconds(*time)),
             line);
  };
  seconds("ResumeTimeout", partition.resume_timeout);
  seconds("SuspendTimeout", partition.suspend_timeout);
  seconds("SuspendTime", partition.suspend_time);
  AddKey("OverSubscribe", FormatOverSubscribe(partition), line);
  AddKey("PriorityTier", partition.priority_tier, line);
  AddKey("PriorityJobFactor", partition.priority_job_factor, line);
  if (partition.preempt_mode) AddKey("PreemptMode", PreemptModeName(*partition.preempt_mode), line);
  AddKey("GraceTime", absl::ToInt64Seconds(partition.grace_time), line);
  AddKey("Alternate", partition.alternate, line);
  AddKey("CpuBind", partition.cpu_bind, line);
  AddKey("AllocNodes", CompressHostlist(partition.submit_hosts), line);
  AddKey("AllowGroups", absl::StrJoin(partition.allow_groups, ","), line);
  AddKey("AllowAccounts", absl::StrJoin(partition.allow_accounts, ","), line);
  AddKey("DenyAccounts", absl::StrJoin(partition.deny_accounts, ","), line);
  AddKey("AllowQos", absl::StrJoin(partition.allow_qos, ","), line);
  AddKey("DenyQos", absl::StrJoin(partition.deny_qos, ","), line);
  AddKey("QOS", partition.qos, line);
  AddKey("TRESBillingWeights", view::BillingWeightsText(partition), line);
  return line;
}

}  // namespace

std::string ConfigText(const ClusterView& cluster) {
  std::string text;
  for (const auto& [key, value] : cluster.config) {
    if (const std::string line = SettingLine(key, value); !line.empty()) {
      absl::StrAppend(&text, line, "\n");
    }
  }
  AddNodeLines(cluster.nodes, text);
  for (const PartitionRow& row : cluster.partitions)
    absl::StrAppend(&text, PartitionLine(row), "\n");
  return text;
}

}  // namespace hpcsched::cli::views
