#include "config/partitions.h"

#include <algorithm>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "base/size.h"
#include "base/status_macros.h"
#include "config/nodes.h"
#include "config/power.h"
#include "config/settings_keys.h"
#include "hpcsched/hostlist.h"

namespace hpcsched::config {
namespace {

constexpr size_t kMaxPartitions = 10'000;

absl::Status ReadOverSubscribe(absl::string_view text, Partition& partition) {
  using enum OverSubscribeMode;
  constexpr absl::string_view kWords[] = {"NO", "EXCLUSIVE", "YES", "FORCE"};
  constexpr OverSubscribeMode kModes[] = {kNo, kExclusive, kYes, kForce};
  const size_t colon = text.find(':');
  ASSIGN_OR_RETURN(const size_t word, FindWord(text.substr(0, colon), kWords));
  partition.oversubscribe = kModes[word];
  partition.max_share = 1;
  if (partition.oversubscribe == kNo || partition.oversubscribe == kExclusive) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(
      const int64_t share,
      ParseInteger(colon == absl::string_view::npos ? "4" : text.substr(colon + 1), 0, INT16_MAX));
  partition.max_share = std::max(1, static_cast<int>(share));
  return absl::OkStatus();
}

// "n[1-4]" replaces the nodes; "+n5,-n1" changes them.
absl::Status ReadPartitionNodes(absl::string_view text, const NodeTable& table,
                                Partition& partition, Report& report) {
  Bitstring& nodes = partition.nodes;
  if (!absl::StartsWith(text, "+") && !absl::StartsWith(text, "-")) {
    ASSIGN_OR_RETURN(nodes, table.ParseMembers(text, report));
    partition.node_terms = {std::string(text)};
    return absl::OkStatus();
  }
  partition.node_terms.emplace_back(text);
  while (!text.empty()) {
    const size_t end = std::min({text.find(",+"), text.find(",-"), text.size()});
    ASSIGN_OR_RETURN(const Bitstring named, table.ParseMembers(text.substr(1, end - 1), report));
    nodes = text.front() == '+' ? nodes | named : nodes - named;
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return absl::OkStatus();
}

void CountPartitionCpus(const NodeTable& table, Partition& partition) {
  partition.total_cpus = 0;
  for (const size_t node : partition.nodes) partition.total_cpus += table.nodes[node].cpus;
}

void AddPartitionLimitKeys(KeyTable& table, Partition& partition) {
  table.insert(
      table.end(),
      {Minutes("MaxTime", partition.max_time), Minutes("DefaultTime", partition.default_time),
       Minutes("OverTimeLimit", partition.over_time_limit), Number("MinNodes", partition.min_nodes),
       Custom("MaxNodes",
              [&partition](absl::string_view text, Report& report) {
                // Unlike other limits, 0 admits no job.
                absl::Status status = Limit("", partition.max_nodes).read(text, report);
                if (text == "0") partition.max_nodes = 0;
                return status;
              }),
       Limit("MaxCPUsPerNode", partition.max_cpus_per_node),
       AllowList("AllowGroups", partition.allow_groups),
       AllowList("AllowAccounts", partition.allow_accounts),
       AllowList("DenyAccounts", partition.deny_accounts),
       AllowList("AllowQos", partition.allow_qos), AllowList("DenyQos", partition.deny_qos),
       Text("QOS", partition.qos), BillingWeightsKey(partition),
       Custom("AllocNodes",
              [&partition](absl::string_view text, Report&) -> absl::Status {
                ASSIGN_OR_RETURN(partition.submit_hosts,
                                 ExpandHostlist(absl::EqualsIgnoreCase(text, "ALL") ? "" : text));
                return absl::OkStatus();
              }),
       Flag("RootOnly", partition.root_only), Flag("DisableRootJobs", partition.disable_root_jobs),
       Flag("ReqResv", partition.requires_reservation)});
  AddResourceDefaultKeys(table, partition.defaults);
}

absl::Status CheckPartitionName(absl::string_view name) {
  const auto unfit = [](unsigned char letter) { return letter <= ' ' || letter == ','; };
  if (!name.empty() && name.size() <= 256 && std::ranges::none_of(name, unfit)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError("a partition's name is one word, without a comma");
}

}  // namespace

KeyTable PartitionKeys(Partition& partition, const NodeTable& nodes) {
  KeyTable table = {
      Custom("Nodes",
             [&partition, &nodes](absl::string_view text, Report& report) {
               return ReadPartitionNodes(text, nodes, partition, report);
             }),
      Choice("State", partition.state,
             {{"UP", PartitionState::kUp},
              {"DOWN", PartitionState::kDown},
              {"DRAIN", PartitionState::kDrain},
              {"INACTIVE", PartitionState::kInactive}}),
      Flag("Default", partition.is_default),
      Flag("Hidden", partition.hidden),
      Custom("Alternate",
             [&partition](absl::string_view text, Report&) {
               partition.alternate = absl::EqualsIgnoreCase(text, "NONE") ? "" : std::string(text);
               return absl::OkStatus();
             }),
      Custom("OverSubscribe", [&partition](absl::string_view text,
                                           Report&) { return ReadOverSubscribe(text, partition); })
          .Aliases("Shared"),
      Flag("ExclusiveUser", partition.exclusive_user),
      Flag("ExclusiveTopo", partition.exclusive_topo),
      Flag("LLN", partition.least_loaded_first),
      CpuBindKey(partition.cpu_bind),
      Number("PriorityTier", partition.priority_tier, 0, UINT16_MAX),
      Number("PriorityJobFactor", partition.priority_job_factor, 0, UINT16_MAX),
      Custom("Priority",
             [&partition](absl::string_view text, Report&) -> absl::Status {
               ASSIGN_OR_RETURN(const int64_t value, ParseInteger(text, 0, UINT16_MAX));
               partition.priority_tier = partition.priority_job_factor = static_cast<int>(value);
               return absl::OkStatus();
             })
          .Remark("sets both PriorityTier and PriorityJobFactor"),
      Options("PreemptMode",
              PreemptModeOptions([&partition](PreemptMode mode) { partition.preempt_mode = mode; }))
          .Rule(),
      Seconds("GraceTime", partition.grace_time)};
  AddPartitionLimitKeys(table, partition);

  AddPowerKeys(table, partition);
  AddWithoutEffect(table, "it is not implemented", "SelectTypeParameters; Topology");
  AddUnenforcedRules(table, "it is not implemented", "MaxCPUsPerSocket");
  return table;
}

absl::Status SetPartition(absl::string_view name, std::span<const KeyValue> entries,
                          ConfigParts& parts, Report& report) {
  RETURN_IF_ERROR(report.Locate(CheckPartitionName(name)));
  const auto found = std::ranges::find(parts.partitions, name, &Partition::name);
  const bool is_new = found == parts.partitions.end();
  if (is_new && parts.partitions.size() >= kMaxPartitions) {
    return report.Error(absl::StrCat("there may be ", kMaxPartitions, " partitions at most"));
  }
  Partition& partition = is_new ? parts.partitions.emplace_back(parts.partition_template) : *found;
  partition.name = std::string(name);
  RETURN_IF_ERROR(ApplyEntries(PartitionKeys(partition, *parts.node_table), entries, report));
  CountPartitionCpus(*parts.node_table, partition);
  // No job could run for no time, so these stand for no limit and for no default.
  if (partition.max_time == absl::ZeroDuration()) partition.max_time = absl::InfiniteDuration();
  if (partition.default_time == absl::ZeroDuration()) partition.default_time.reset();
  for (Partition& other : parts.partitions) {
    if (partition.is_default && &other != &partition) other.is_default = false;
  }
  return absl::OkStatus();
}

absl::Status FindPartitionNodesAgain(const NodeTable& table, Partition& partition) {
  Report ignored;
  partition.nodes = Bitstring(table.nodes.size());
  for (const std::string& term : std::exchange(partition.node_terms, {}))
    RETURN_IF_ERROR(ReadPartitionNodes(term, table, partition, ignored));
  CountPartitionCpus(table, partition);
  return absl::OkStatus();
}

absl::Status ReadPartitions(const std::vector<const Line*>& lines, ConfigParts& parts,
                            Report& report) {
  parts.partition_template.nodes = Bitstring(parts.node_table->nodes.size());
  parts.partition_template.disable_root_jobs = parts.written.settings.jobs.disable_root_jobs;
  for (const Line* line : lines) {
    report.MoveTo(line->place);
    const std::string& name = line->entries.front().value;
    const std::span<const KeyValue> entries = std::span(line->entries).subspan(1);
    if (absl::EqualsIgnoreCase(name, "DEFAULT")) {
      RETURN_IF_ERROR(ApplyEntries(PartitionKeys(parts.partition_template, *parts.node_table),
                                   entries, report));
      continue;
    }
    if (std::ranges::count(parts.partitions, name, &Partition::name) > 0) {
      report.Warn(absl::StrCat("partition ", name, " is defined again; this line changes it"));
    }
    RETURN_IF_ERROR(SetPartition(name, entries, parts, report));
    const Partition& partition = *std::ranges::find(parts.partitions, name, &Partition::name);
    if (partition.default_time > partition.max_time) {
      report.Warn(absl::StrCat("the DefaultTime of partition ", name, " is above its MaxTime"));
    }
  }
  if (!lines.empty() && parts.partitions.empty()) {
    report.Warn("there is no partition: DEFAULT is no name, and only sets values for later lines");
  }
  return absl::OkStatus();
}

}  // namespace hpcsched::config
