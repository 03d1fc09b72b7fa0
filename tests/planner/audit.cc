#include "planner/audit.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

namespace hpcsched::test {
namespace {

class Findings {
 public:
  explicit Findings(std::string subject) : subject_(std::move(subject)) {}
  void Expect(bool holds, absl::string_view otherwise) {
    if (!holds) faults_.push_back(absl::StrCat(subject_, ": ", otherwise));
  }
  std::vector<std::string> Take() { return std::move(faults_); }

 private:
  std::string subject_;
  std::vector<std::string> faults_;
};

int64_t GresIn(const NodeShare& share, absl::string_view name, absl::string_view type) {
  int64_t count = 0;
  for (const GresShare& held : share.gres) {
    if (held.name == name && (type.empty() || held.type == type)) count += held.count;
  }
  return count;
}

Bitstring NodesNamed(const Config& config, const std::string& hostlist) {
  return hostlist.empty() ? Bitstring() : config.ParseNodes(hostlist).value();
}

// Knows "a", "a&b", "a|b", "[a|b]", "a*2" and "[a*1&b*2]", and lets anything else pass.
bool MeetsConstraint(const Config& config, const std::string& constraint, const Bitstring& nodes) {
  if (constraint.empty() || constraint.find('(') != std::string::npos) return true;
  const auto having = [&](const std::string& name) {
    return nodes & *config.NodesWithFeature(name);
  };
  const std::vector<std::string> terms =
      absl::StrSplit(constraint, absl::ByAnyChar("[]&|"), absl::SkipEmpty());
  if (constraint.find('|') == std::string::npos) {
    return std::ranges::all_of(terms, [&](const std::string& term) {
      const std::pair<std::string, std::string> counted = absl::StrSplit(term, '*');
      return having(counted.first).Count() >=
             (counted.second.empty() ? nodes.Count() : std::stoul(counted.second));
    });
  }
  Bitstring covered(config.node_count());
  for (const std::string& term : terms) {
    if (having(term) == nodes) return true;
    covered |= having(term);
  }
  return constraint.front() != '[' && covered == nodes;
}

void AuditShare(const Config& config, const AuditedRun& run, const NodeShare& share,
                Findings& findings) {
  const Resources& asked = run.request->resources;
  const Node& node = config.node(share.node);
  const auto cpus = static_cast<int64_t>(share.cpus.Count());
  const int64_t gpus = GresIn(share, "gpu", "");
  const bool whole =
      run.request->sharing == Sharing::kExclusive || config.settings().select.plugin == "linear";
  findings.Expect(share.tasks >= 1, "a node has no task");
  findings.Expect(cpus <= node.cpus && !share.cpus.Overlaps(node.reserved_cpus), "a wrong CPU");
  findings.Expect(!whole || cpus == node.usable_cpus(), "not a whole node");
  findings.Expect(cpus >= share.tasks * asked.cpus_per_task.value_or(1), "too few CPUs for tasks");
  findings.Expect(cpus >= asked.min_cpus_per_node.value_or(1), "too few CPUs on a node");
  findings.Expect(whole || cpus >= gpus * asked.cpus_per_gpu.value_or(0), "too few CPUs for GPUs");
  findings.Expect(share.tasks <= asked.tasks_per_node.value_or(share.tasks), "too many tasks");
  findings.Expect(share.memory >= asked.memory_per_node.value_or(Megabytes()), "too little memory");
  findings.Expect(share.memory >= asked.memory_per_cpu.value_or(Megabytes()) * share.tasks *
                                      asked.cpus_per_task.value_or(1),
                  "too little memory for its CPUs");
  findings.Expect(whole || share.memory >= asked.memory_per_gpu.value_or(Megabytes()) * gpus,
                  "too little memory for its GPUs");
  if (config.settings().select.unit != AllocationUnit::kCpu) {
    for (const size_t cpu : share.cpus) {
      findings.Expect(node.cpus_per_core() != 2 || share.cpus.Test(cpu ^ 1U), "half a core");
    }
  }
  for (const GresRequest& gres : asked.gres) {
    const int64_t units = gres.scope == GresScope::kTask ? share.tasks : 1;
    findings.Expect(
        gres.scope == GresScope::kJob || GresIn(share, gres.name, gres.type) >= gres.count * units,
        "too few generic resources on a node");
  }
  for (const GresShare& held : share.gres) {
    findings.Expect(held.name != "gpu" || std::ssize(held.devices) == held.count, "unnamed GPUs");
    findings.Expect(held.name != "shard" || held.gpu.has_value(), "shards of no GPU");
  }
}

int SharersAllowed(const AuditedRun& run) {
  const OverSubscribeMode mode = run.partition->oversubscribe;
  const Sharing sharing = run.request->sharing;
  const bool shares = mode == OverSubscribeMode::kForce
                          ? sharing != Sharing::kExclusive
                          : mode == OverSubscribeMode::kYes && sharing == Sharing::kOversubscribe;
  return shares ? run.partition->max_share : 1;
}

// How many of `nodes` each block of this size has, of those that have any.
std::vector<int> CountsByBlock(const Config& config, const Bitstring& nodes, int size) {
  std::map<size_t, int> counts;
  for (size_t block = 0; block < config.blocks().size(); ++block) {
    const auto count = static_cast<int>(config.blocks()[block].nodes.CountOverlap(nodes));
    if (count > 0) counts[block * config.block_sizes().front() / size] += count;
  }
  std::vector<int> each;
  for (const auto& [block, count] : counts) each.push_back(count);
  return each;
}

void AuditBlocks(const Config& config, const JobRequest& request, const Bitstring& nodes,
                 Findings& findings) {
  if (config.blocks().empty()) return;
  const std::span<const int> sizes = config.block_sizes();
  const auto count = static_cast<int>(nodes.Count());
  int in_blocks = 0;
  for (const int each : CountsByBlock(config, nodes, sizes.front())) in_blocks += each;
  findings.Expect(in_blocks == 0 || in_blocks == count, "partly outside the blocks");
  const Resources& asked = request.resources;
  if (in_blocks == 0 || asked.min_nodes != count || asked.max_nodes != count) return;
  const int together = std::min(request.segment_size.value_or(count), count);
  const auto holding = std::ranges::lower_bound(sizes, together);
  if (request.segment_size) {
    for (const int each :
         CountsByBlock(config, nodes, holding == sizes.end() ? sizes.back() : *holding))
      findings.Expect(each % together == 0, "a segment is split");
    return;
  }
  findings.Expect(holding == sizes.end() || CountsByBlock(config, nodes, *holding).size() == 1,
                  "not within one block");
  if (holding == sizes.begin()) return;
  const int lower = *std::prev(holding);
  findings.Expect((std::ssize(CountsByBlock(config, nodes, lower)) - 1) * lower < count,
                  "on more blocks than it needs");
}

void AuditExclusiveBlocks(const Config& config, std::span<const AuditedRun* const> runs,
                          Findings& findings) {
  for (const Block& block : config.blocks()) {
    int jobs = 0;
    bool is_exclusive = false;
    for (const AuditedRun* run : runs) {
      const auto is_in_it = [&](const NodeShare& on) { return block.nodes.Test(on.node.value()); };
      if (run->suspended || std::ranges::none_of(run->allocation.nodes, is_in_it)) continue;
      ++jobs;
      is_exclusive = is_exclusive || run->request->exclusive_topo || run->partition->exclusive_topo;
    }
    findings.Expect(!is_exclusive || jobs == 1, "block " + block.name + " is shared");
  }
}

using Tenant = std::pair<const AuditedRun*, const NodeShare*>;

void AuditSharedGpus(const Node& node, std::span<const Tenant> tenants,
                     const std::set<std::pair<std::string, uint32_t>>& devices,
                     Findings& findings) {
  for (const Gres& gres : node.gres) {
    std::map<uint32_t, int64_t> parts;
    for (const auto& [run, share] : tenants) {
      for (const GresShare& held : share->gres) {
        if (held.gpu && held.name == gres.name && held.type == gres.type)
          parts[*held.gpu] += held.count;
      }
    }
    for (const auto& [gpu, count] : parts) {
      findings.Expect(count <= gres.per_gpu.at(gpu), node.name + " lacks parts of a GPU");
      findings.Expect(!devices.contains({"gpu", gpu}), node.name + " shares a whole GPU");
    }
  }
}

void AuditNode(const Config& config, const Node& node, std::span<const Tenant> tenants,
               Findings& findings) {
  Megabytes memory;
  std::map<size_t, int> users_of_cpu;
  std::map<std::pair<std::string, std::string>, int64_t> counts;
  std::set<std::pair<std::string, uint32_t>> devices;
  for (const auto& [run, share] : tenants) {
    memory += share->memory;
    for (const size_t cpu : share->cpus) users_of_cpu[cpu] += run->suspended ? 0 : 1;
    for (const GresShare& held : share->gres) {
      findings.Expect(
          (counts[{held.name, held.type}] += held.count) <= node.CountGres(held.name, held.type),
          node.name + " lacks generic resources");
      for (const uint32_t device : held.devices) {
        findings.Expect(devices.emplace(held.name, device).second, node.name + " shares a device");
      }
    }
  }
  AuditSharedGpus(node, tenants, devices, findings);
  findings.Expect(!config.settings().select.track_memory || memory <= node.usable_memory(),
                  node.name + " lacks memory");
  for (const auto& [run, share] : tenants) {
    if (run->suspended) continue;
    for (const size_t cpu : share->cpus) {
      findings.Expect(users_of_cpu[cpu] <= SharersAllowed(*run), node.name + " shares a CPU");
    }
    for (const Tenant& other : tenants) {
      findings.Expect(run->request->sharing != Sharing::kExclusiveUser || other.first->suspended ||
                          other.first->user == run->user,
                      node.name + " has a second user");
    }
  }
}

}  // namespace

std::vector<std::string> AuditPlacement(const Config& config, const AuditedRun& run) {
  const JobRequest& request = *run.request;
  const Resources& asked = request.resources;
  Findings findings(absl::StrCat("job ", run.job.value()));
  Bitstring nodes(config.node_count());
  int tasks = 0;
  for (const NodeShare& share : run.allocation.nodes) {
    findings.Expect(!nodes.Test(share.node.value()), "a node twice");
    nodes.Set(share.node.value());
    tasks += share.tasks;
    AuditShare(config, run, share, findings);
  }
  const auto count = static_cast<int>(nodes.Count());
  findings.Expect(request.partitions.empty()
                      ? run.partition->is_default
                      : std::ranges::count(request.partitions, run.partition->name) == 1,
                  "another partition");
  findings.Expect(nodes.IsSubsetOf(run.partition->nodes), "outside its partition");
  findings.Expect(count >= asked.min_nodes.value_or(1) && count <= asked.max_nodes.value_or(count),
                  "a wrong number of nodes");
  findings.Expect(tasks == std::max(asked.tasks.value_or(tasks), count), "a wrong number of tasks");
  findings.Expect(NodesNamed(config, asked.required_nodes).IsSubsetOf(nodes), "a node is missing");
  findings.Expect(!NodesNamed(config, asked.excluded_nodes).Overlaps(nodes), "an excluded node");
  findings.Expect(!request.contiguous || nodes.Ranges().size() == 1, "not contiguous");
  findings.Expect(MeetsConstraint(config, asked.constraint, nodes), "wrong features");
  AuditBlocks(config, request, nodes, findings);
  findings.Expect(run.allocation.licenses == request.licenses, "wrong licences");
  for (const GresRequest& gres : asked.gres) {
    int64_t total = 0;
    for (const NodeShare& share : run.allocation.nodes)
      total += GresIn(share, gres.name, gres.type);
    findings.Expect(total >= gres.count, "too few generic resources");
  }
  return findings.Take();
}

std::vector<std::string> AuditTimes(const Config& config, const AuditedRun& run,
                                    std::span<const Reservation> reservations) {
  const JobRequest& request = *run.request;
  const absl::Time end = run.started + run.time_limit;
  Findings findings(absl::StrCat("job ", run.job.value()));
  findings.Expect(run.started >= request.begin.value_or(run.started), "before its begin time");
  findings.Expect(end <= request.deadline.value_or(end), "past its deadline");
  findings.Expect(run.time_limit <= run.partition->max_time, "longer than its partition allows");
  if (request.time_limit) {
    findings.Expect(run.time_limit <= *request.time_limit &&
                        run.time_limit >= request.min_time_limit.value_or(*request.time_limit),
                    "a wrong time limit");
  }
  const auto own = std::ranges::find(reservations, request.reservation, &Reservation::name);
  const bool is_confined = own != reservations.end() && !own->flexible;
  for (Reservation reservation : reservations) {
    if (reservation.float_lead) reservation.start = run.started + *reservation.float_lead;
    const Bitstring reserved = NodesNamed(config, reservation.node_list);
    const auto is_reserved = [&](const NodeShare& on) { return reserved.Test(on.node.value()); };
    while (reservation.end() <= run.started && reservation.recurrence != Recurrence::kNone) {
      MoveToNextOccurrence(reservation, TimeZone());
    }
    if (reservation.name == request.reservation) {
      findings.Expect(
          reservation.flexible ||
              (reservation.start <= run.started && run.started < reservation.end() &&
               (reserved.None() || std::ranges::all_of(run.allocation.nodes, is_reserved))),
          "outside its reservation");
      continue;
    }
    const bool shares_nodes = own != reservations.end() &&
                              NodesNamed(config, own->node_list).Overlaps(reserved) &&
                              reservation.start < own->end() && own->start < reservation.end();
    const bool stays_out =
        reservation.maintenance || request.reservation.empty() ||
        (!shares_nodes && !reservation.float_lead && (run.drawn_in || !is_confined));
    if (stays_out && reservation.parts.empty() && reservation.start < end &&
        run.started < reservation.end()) {
      findings.Expect(std::ranges::none_of(run.allocation.nodes, is_reserved),
                      "in another's reservation");
    }
  }
  return findings.Take();
}

std::vector<std::string> AuditParts(const Config& config, std::span<const AuditedRun* const> runs,
                                    std::span<const Reservation> reservations, absl::Time now) {
  struct Use {
    int64_t cpus = 0;
    int64_t gpus = 0;
  };
  std::map<std::pair<std::string, std::string>, Use> uses;  // By node and reservation.
  for (const AuditedRun* run : runs) {
    for (const NodeShare& share : run->allocation.nodes) {
      Use& use = uses[{config.node(share.node).name, run->request->reservation}];
      use.cpus += run->suspended ? 0 : static_cast<int64_t>(share.cpus.Count());
      use.gpus += GresIn(share, "gpu", "");
    }
  }
  Findings findings("reserved parts");
  for (const Reservation& reservation : reservations) {
    if (reservation.float_lead || now < reservation.start || now >= reservation.end()) continue;
    for (const ReservedPart& part : reservation.parts) {
      const Node& node = config.node(config.FindNode(part.node).value());
      const Use kept{int64_t{part.cores} * node.cpus_per_core(),
                     part.gres.empty() ? 0 : part.gres.front().count};
      const Use own = uses[{part.node, reservation.name}];
      Use& others = uses[{part.node, ""}];
      findings.Expect(
          reservation.flexible || ((reservation.core_counts.empty() || own.cpus <= kept.cpus) &&
                                   (reservation.gres.empty() || own.gpus <= kept.gpus)),
          reservation.name + " has more than its part of " + part.node);
      others = {others.cpus + kept.cpus, others.gpus + kept.gpus};
      findings.Expect(others.cpus <= node.cpus && others.gpus <= node.CountGres("gpu"),
                      reservation.name + " lacks its part of " + part.node);
    }
  }
  return findings.Take();
}

std::vector<std::string> AuditSharing(const Config& config,
                                      std::span<const AuditedRun* const> runs) {
  Findings findings("oversubscribed");
  std::map<NodeIndex, std::vector<Tenant>> tenants;
  std::map<std::string, int64_t> licenses;
  for (const AuditedRun* run : runs) {
    for (const NodeShare& share : run->allocation.nodes)
      tenants[share.node].emplace_back(run, &share);
    for (const LicenseRequest& held : run->allocation.licenses) licenses[held.name] += held.count;
  }
  for (const auto& [node, on_it] : tenants) AuditNode(config, config.node(node), on_it, findings);
  AuditExclusiveBlocks(config, runs, findings);
  for (const License& license : config.settings().licenses) {
    findings.Expect(licenses[license.name] <= license.count, "licence " + license.name);
  }
  return findings.Take();
}

}  // namespace hpcsched::test
