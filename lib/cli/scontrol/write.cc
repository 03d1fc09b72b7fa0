// `scontrol write batch_script` and `scontrol write config`.
#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "base/duration.h"
#include "base/moment.h"
#include "base/text_file.h"
#include "cli/scontrol/control.h"
#include "cli/views/node_text.h"
#include "hpcsched/hostlist.h"

namespace hpcsched::cli::views {
namespace {

// In place rather than by renaming, since users name /dev/stdout and links.
absl::Status OverwriteFile(const std::string& path, absl::string_view text) {
  std::FILE* file = std::fopen(path.c_str(), "we");
  if (file == nullptr) return ErrnoError(errno, path);
  const bool whole = std::fwrite(text.data(), 1, text.size(), file) == text.size();
  return std::fclose(file) == 0 && whole ? absl::OkStatus() : ErrnoError(errno, path);
}

int WriteBatchScript(Control& control, Words words) {
  View& view = control.view;
  if (words.empty()) return view.Complain("too few arguments for keyword:write");
  constexpr absl::string_view kFailure = "job script retrieval failed";
  const absl::StatusOr<JobSelector> job = ParseJobSelector(words.front());
  if (!job.ok()) return control.Complain(kFailure, job.status());
  const absl::StatusOr<ScriptText> script = view.Ask<ScriptText>(ScriptQuery{.job = *job});
  if (!script.ok()) return control.Complain(kFailure, script.status());
  if (script->text.empty())
    return view.Complain(absl::StrCat(kFailure, ": Job script not specified"));

  const std::string file =
      words.size() > 1 ? words[1] : absl::StrCat("slurm-", job->id.value(), ".sh");
  if (file == "-") {
    view.out.Write(script->text);
    return 0;
  }
  if (const absl::Status written = OverwriteFile(file, script->text); !written.ok()) {
    return view.Fail(written);
  }
  view.out.Line(absl::StrCat("batch script for job ", job->id.value(), " written to ", file));
  return 0;
}

void AddKey(absl::string_view key, const absl::AlphaNum& value, std::string& line) {
  if (value.Piece().empty()) return;
  const absl::string_view quote = absl::StrContains(value.Piece(), ' ') ? "\"" : "";
  absl::StrAppend(&line, line.empty() ? "" : " ", key, "=", quote, value, quote);
}

// What `show config` prints as a line of slurm.conf; empty for a fact that is no setting.
std::string SettingLine(absl::string_view key, absl::string_view value) {
  if (std::ranges::none_of(key, absl::ascii_islower)) return "";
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
  AddKey("RealMemory", node.memory.value(), keys);
  AddKey("TmpDisk", node.tmp_disk.value(), keys);
  AddKey("Weight", node.weight, keys);
  AddKey("Features", node.features, keys);
  AddKey("Gres", NodeGresText(node), keys);
  if (node.future) AddKey("State", "FUTURE", keys);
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
  flag("LLN", partition.least_loaded_first);
  AddPartitionLimits(partition, line);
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
  return line;
}

int WriteConfig(Control& control, Words words) {
  View& view = control.view;
  const absl::StatusOr<ClusterView> cluster =
      view.Ask<ClusterView>(ClusterQuery{.nodes = true, .partitions = true, .config = true});
  if (!cluster.ok()) return control.Complain("slurm_load_ctl_conf error", cluster.status());
  const std::string when = FormatMoment(cluster->now, view.display.zone());
  std::string text = absl::StrCat("# The configuration in use at ", when, "\n");
  for (const auto& [key, value] : cluster->config) {
    if (const std::string line = SettingLine(key, value); !line.empty()) {
      absl::StrAppend(&text, line, "\n");
    }
  }
  AddNodeLines(cluster->nodes, text);
  for (const PartitionRow& row : cluster->partitions)
    absl::StrAppend(&text, PartitionLine(row), "\n");

  const char* folder = std::getenv("SLURM_CONF_OUT");
  const std::string stem =
      folder != nullptr ? absl::StrCat(folder, "/slurm.conf") : cluster->config_path;
  const std::string file = words.empty() ? absl::StrCat(stem, ".", when) : words.front();
  if (const absl::Status written = OverwriteFile(file, text); !written.ok())
    return view.Fail(written);
  view.out.Line(absl::StrCat("Slurm config saved to ", file));
  return 0;
}

}  // namespace

int Write(Control& control, Words words) {
  if (Abbreviates(words.front(), "batch_script", 5))
    return WriteBatchScript(control, words.subspan(1));
  if (Abbreviates(words.front(), "config", 6)) return WriteConfig(control, words.subspan(1));
  return control.view.Complain(absl::StrCat("invalid write argument:", words.front()));
}

}  // namespace hpcsched::cli::views
