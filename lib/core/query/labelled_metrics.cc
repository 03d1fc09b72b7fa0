#include "core/query/labelled_metrics.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "accounting/book.h"
#include "config/settings.h"

namespace hpcsched::query {
namespace {

std::string WithLabel(absl::string_view labels, absl::string_view name, absl::string_view value) {
  return absl::StrCat(labels, labels.empty() ? "" : ",", MetricLabel(name, value));
}

class GpuTypeLabels {
 public:
  explicit GpuTypeLabels(const Config& config) {
    for (const Node& node : config.nodes()) {
      for (const Gres& gres : node.gres) {
        if (gres.name != "gpu" || named_.contains(gres.type)) continue;
        (named_.size() < kMostLabelledGpuTypes ? named_ : others_).insert(gres.type);
      }
    }
  }

  absl::string_view Of(absl::string_view type) const {
    const auto found = named_.find(type);
    return found != named_.end() ? *found : kOtherLabel;
  }
  size_t omitted() const { return others_.size(); }

 private:
  std::set<absl::string_view> named_;
  std::set<absl::string_view> others_;
};

// What some nodes have, or what some jobs hold.
struct ResourceSum {
  int64_t cpus = 0;
  Megabytes memory;
  std::map<absl::string_view, int64_t> gpus;  // By label.

  void Add(const ResourceSum& more) {
    cpus += more.cpus;
    memory += more.memory;
    for (const auto& [type, count] : more.gpus) gpus[type] += count;
  }
};

struct ResourceSamples {
  Samples resources;
  Samples gpus;

  void Add(absl::string_view labels, const ResourceSum& sum) {
    resources[WithLabel(labels, "resource", "cpu")] = static_cast<double>(sum.cpus);
    resources[WithLabel(labels, "resource", "memory_bytes")] =
        static_cast<double>(sum.memory.bytes());
    for (const auto& [type, count] : sum.gpus)
      gpus[WithLabel(labels, "type", type)] = static_cast<double>(count);
  }
};

struct NodeSums {
  ResourceSum total;
  ResourceSum used;

  void Add(const NodeRow& node, const GpuTypeLabels& types) {
    total.Add({node.usable_cpus, node.memory});
    used.Add({node.used_cpus, node.used_memory});
    for (const GresUse& gres : node.gres) {
      if (gres.name != "gpu") continue;
      total.gpus[types.Of(gres.type)] += gres.count;
      used.gpus[types.Of(gres.type)] += gres.used;
    }
  }
};

// The four metrics of nodes' resources, for each value of one label.
class NodeResourceMetrics {
 public:
  void Add(absl::string_view labels, const NodeSums& sums) {
    total_.Add(labels, sums.total);
    used_.Add(labels, sums.used);
  }
  void Write(absl::string_view label, Exposition& out) const {
    const auto gauge = [&](absl::string_view name, absl::string_view help, const Samples& samples) {
      out.Gauge(absl::StrCat(label, "_", name), help, samples);
    };
    gauge("resources", "What it has.", total_.resources);
    gauge("resources_allocated", "What jobs hold of that.", used_.resources);
    gauge("gpus", "The GPUs that it has.", total_.gpus);
    gauge("gpus_allocated", "The GPUs that jobs hold of those.", used_.gpus);
  }

 private:
  ResourceSamples total_;
  ResourceSamples used_;
};

void ExposeGpuTypes(std::span<const NodeRow> nodes, const GpuTypeLabels& types, Exposition& out) {
  NodeSums sums;
  for (const NodeRow& node : nodes) {
    if (!NodeCondition(node).empty()) sums.Add(node, types);
  }
  ResourceSamples total;
  ResourceSamples used;
  total.Add("", sums.total);
  used.Add("", sums.used);
  out.Gauge("gpus", "The cluster's GPUs.", total.gpus);
  out.Gauge("gpus_allocated", "The GPUs that jobs hold.", used.gpus);
}

void ExposePartitions(std::span<const Partition> partitions, std::span<const NodeRow> nodes,
                      const GpuTypeLabels& types, Exposition& out) {
  Samples states;
  NodeResourceMetrics resources;
  for (const Partition& partition : partitions) {
    std::map<absl::string_view, int> counts;
    NodeSums sums;
    for (const size_t index : partition.nodes) {
      const absl::string_view condition = NodeCondition(nodes[index]);
      if (condition.empty()) continue;
      ++counts[condition];
      sums.Add(nodes[index], types);
    }
    const std::string label = MetricLabel("partition", partition.name);
    for (const absl::string_view state : kNodeConditions)
      states[WithLabel(label, "state", state)] = counts[state];
    resources.Add(label, sums);
  }
  out.Gauge("partition_nodes", "A partition's nodes, each in one state.", states);
  resources.Write("partition", out);
}

void ExposeNodes(std::span<const NodeRow> nodes, const GpuTypeLabels& types, Exposition& out) {
  Samples states;
  NodeResourceMetrics resources;
  for (const NodeRow& node : nodes) {
    if (NodeCondition(node).empty()) continue;
    const std::string label = MetricLabel("node", node.status.record.name);
    states[WithLabel(label, "state", NodeCondition(node))] = 1;
    NodeSums sums;
    sums.Add(node, types);
    resources.Add(label, sums);
  }
  out.Gauge("node_state", "1 for the state that a node is in.", states);
  resources.Write("node", out);
}

struct AccountActivity {
  int64_t pending = 0;
  int64_t running = 0;
  ResourceSum held;
};
using Activities = std::vector<std::pair<absl::string_view, AccountActivity>>;

// Busiest first.
Activities ActivityByAccount(const Snapshot& snapshot, const GpuTypeLabels& types) {
  absl::flat_hash_map<absl::string_view, AccountActivity> accounts;
  snapshot.jobs.ForEach([&](const Job& job) {
    if (std::holds_alternative<Pending>(job.phase))
      accounts[job.request.bare().account].pending += ElementCount(job);
    const auto* running = std::get_if<Running>(&job.phase);
    if (running == nullptr) return;
    AccountActivity& account = accounts[job.request.bare().account];
    const TresAmounts& tres = running->run->summary.tres;
    ++account.running;
    account.held.Add({running->suspension ? 0 : tres.cpus, tres.memory});
    for (const GresTotal& gres : tres.gres) {
      if (gres.name == "gpu") account.held.gpus[types.Of(gres.type)] += gres.count;
    }
  });
  Activities ranked(accounts.begin(), accounts.end());
  std::ranges::sort(ranked, {}, [](const auto& one) {
    return std::tuple(-one.second.held.cpus, -one.second.pending, one.first);
  });
  return ranked;
}

// Unless accounts are enforced, a user may give any bytes for one, and Prometheus takes only UTF-8.
bool IsFitForLabel(absl::string_view account, const Snapshot& snapshot) {
  constexpr size_t kLongest = 64;
  if (account == kOtherLabel) return false;
  return (account.size() <= kLongest && std::ranges::all_of(account, absl::ascii_isprint)) ||
         snapshot.accounts->accounts.contains(std::string(account));
}

// Returns how many accounts have no label of their own.
size_t ExposeAccounts(const Snapshot& snapshot, const GpuTypeLabels& types, Exposition& out) {
  Activities shown;
  AccountActivity rest;
  size_t omitted = 0;
  for (const auto& [name, account] : ActivityByAccount(snapshot, types)) {
    if (shown.size() < kMostLabelledAccounts && IsFitForLabel(name, snapshot)) {
      shown.emplace_back(name, account);
      continue;
    }
    ++omitted;
    rest.pending += account.pending;
    rest.running += account.running;
    rest.held.Add(account.held);
  }
  if (omitted > 0) shown.emplace_back(kOtherLabel, rest);
  Samples jobs;
  ResourceSamples held;
  for (const auto& [name, account] : shown) {
    const std::string label = MetricLabel("account", name);
    jobs[WithLabel(label, "state", "pending")] = static_cast<double>(account.pending);
    jobs[WithLabel(label, "state", "running")] = static_cast<double>(account.running);
    held.Add(label, account.held);
  }
  out.Gauge("account_jobs", "An account's jobs and array elements.", jobs);
  out.Gauge("account_resources_allocated", "What its running jobs hold.", held.resources);
  out.Gauge("account_gpus_allocated", "The GPUs that they hold.", held.gpus);
  return omitted;
}

}  // namespace

absl::string_view NodeCondition(const NodeRow& node) {
  const NodeRecord& record = node.status.record;
  if (node.future && (record.future || !node.status.responding)) return "";
  if (record.reboot && record.reboot->issued) return "rebooting";
  if (record.down) return "down";
  if (record.power.state == PowerState::kOff) return "powered_down";
  if (record.power.state == PowerState::kPoweringDown) return "powering_down";
  if (record.power.state == PowerState::kPoweringUp) return "powering_up";
  if (!node.status.responding) return "not_responding";
  if (record.drain || (record.reboot && record.reboot->asap)) {
    return node.running || node.completing ? "draining" : "drained";
  }
  if (!node.running) return node.completing ? "completing" : "idle";
  return node.used_cpus >= node.usable_cpus ? "allocated" : "mixed";
}

void ExposeByLabel(const Snapshot& snapshot, const ClusterView& cluster, Exposition& out) {
  const AccountingSettings& privacy = SettingsOf(*snapshot.config).accounting;
  const GpuTypeLabels types(*snapshot.config);
  Samples omitted;
  const auto omit = [&omitted](absl::string_view label, size_t count) {
    omitted[MetricLabel("label", label)] = static_cast<double>(count);
  };
  const auto bounded = [&omit](absl::string_view label, auto all, size_t most) {
    omit(label, all.size() - std::min(all.size(), most));
    return all.first(std::min(all.size(), most));
  };
  ExposeGpuTypes(cluster.nodes, types, out);
  omit("type", types.omitted());
  if (!privacy.private_partitions) {
    ExposePartitions(bounded("partition", snapshot.config->partitions(), kMostLabelledPartitions),
                     cluster.nodes, types, out);
  }
  if (!privacy.private_nodes)
    ExposeNodes(bounded("node", std::span(cluster.nodes), kMostLabelledNodes), types, out);
  if (!privacy.private_accounts && !privacy.private_usage && !privacy.private_jobs)
    omit("account", ExposeAccounts(snapshot, types, out));
  out.Gauge("label_values_omitted", "Values of a label that are beyond its bound.", omitted);
}

}  // namespace hpcsched::query
