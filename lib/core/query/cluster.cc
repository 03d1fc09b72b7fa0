// Answers about nodes, partitions, reservations, licences, switches and the configuration.
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "accounting/usage_pages.h"
#include "base/status_macros.h"
#include "config/settings.h"
#include "core/query/answers.h"
#include "core/query/billing.h"
#include "core/query/gpu_numbers.h"
#include "core/query/selection.h"
#include "hpcsched/hostlist.h"
#include "select/demand.h"

namespace hpcsched::query {
namespace {

// Those of the names that the configuration has.
absl::StatusOr<Bitstring> KnownNodes(absl::string_view hostlist, const Config& config) {
  if (absl::StatusOr<Bitstring> nodes = config.ParseNodes(hostlist); nodes.ok()) return nodes;
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ExpandHostlist(hostlist));
  Bitstring nodes(config.node_count());
  for (const std::string& name : names) {
    if (const std::optional<NodeIndex> index = config.FindNode(name)) nodes.Set(index->value());
  }
  return nodes;
}

Bitstring NodesOf(const Reservation& reservation, const Config& config) {
  return KnownNodes(reservation.node_list, config).value_or(Bitstring());
}

bool IsActive(const Reservation& reservation, absl::Time now) {
  if (reservation.float_lead) return *reservation.float_lead == absl::ZeroDuration();
  return reservation.start <= now && now < reservation.end();
}

std::vector<std::string> SelectFlagsOf(const SelectSettings& select) {
  std::vector<std::string> flags;
  const auto add = [&flags](const char* name, bool set) {
    if (set) flags.emplace_back(name);
  };
  add("CPU", select.unit == AllocationUnit::kCpu);
  add("SOCKET", select.unit == AllocationUnit::kSocket);
  add("CORE", select.unit == AllocationUnit::kCore);
  add("MEMORY", select.track_memory);
  add("ONE_TASK_PER_CORE", select.one_task_per_core);
  add("PACK_NODES", select.pack_nodes);
  add("CORE_DEFAULT_DIST_BLOCK", select.block_across_cores);
  add("LLN", select.least_loaded_first);
  add("LINEAR", select.plugin == "linear");
  return flags;
}

NodeRow IdleRowOf(NodeIndex index, const Snapshot& snapshot) {
  const Node& node = snapshot.config->node(index);
  NodeRow row{.index = index,
              .status = (*snapshot.nodes)[index.value()],
              .hostname = node.hostname,
              .address = node.address,
              .port = node.port,
              .boards = node.boards,
              .sockets = node.sockets,
              .cores_per_socket = node.cores_per_socket,
              .threads_per_core = node.threads_per_core,
              .cpus = node.cpus,
              .usable_cpus = node.usable_cpus(),
              .memory = node.memory,
              .tmp_disk = node.tmp_disk,
              .weight = node.weight,
              .features = absl::StrJoin(node.features, ","),
              .future = node.start_state == NodeStartState::kFuture};
  row.billing = accounting::BillingOfNode(index, *snapshot.config);
  row.reserved_cpus = node.reserved_cpus.ToString();
  row.reserved_memory = node.reserved_memory;
  row.cpu_bind = node.cpu_bind;
  NodeRecord& record = row.status.record;
  record.name = node.name;
  record.definition.reset();
  row.origin = node.origin;
  row.future = row.future || record.future;
  row.cloud = node.cloud;
  if (record.instance && !record.instance->address.empty()) row.address = record.instance->address;
  if (record.instance && !record.instance->hostname.empty())
    row.hostname = record.instance->hostname;
  if (!record.reason) record.reason = record.power.reason;
  if (!node.inactive_features.empty()) {
    std::vector<std::string> active = node.features;
    for (const std::string& feature : node.inactive_features) std::erase(active, feature);
    row.active_features = absl::StrJoin(active, ",");
  }
  if (record.reboot) {
    if (!record.reason) record.reason = record.reboot->reason;
    if (record.reboot->issued) record.reason->text += " : reboot issued";
  }
  for (const Gres& gres : node.gres) row.gres.push_back({gres.name, gres.type, gres.count});
  return row;
}

void AddGresUse(const GresShare& share, NodeRow& row) {
  for (GresUse& use : row.gres) {
    if (use.name != share.name || use.type != share.type) continue;
    use.used += share.count;
    use.used_devices.insert(use.used_devices.end(), share.devices.begin(), share.devices.end());
    std::ranges::sort(use.used_devices);
  }
}

// The nodes that a job with --exclusive=topo keeps idle.
void MarkBlocked(const Config& config, const Allocation& allocation,
                 const std::vector<NodeRow*>& rows) {
  Bitstring own(config.node_count());
  for (const NodeShare& share : allocation.nodes) own.Set(share.node.value());
  Bitstring left = Bitstring::Full(config.node_count());
  const auto mark = [&](const Bitstring& nodes) {
    if (nodes.Overlaps(own) && (nodes & left).Overlaps(own)) {
      for (const size_t node : (nodes & left) - own) {
        if (rows[node] != nullptr) rows[node]->blocked = true;
      }
    }
    left -= nodes;
  };
  for (const Block& block : config.blocks()) mark(block.nodes);
  for (const Switch& each : config.switches()) {
    if (each.level == 0) mark(each.nodes);
  }
}

// `rows` is by NodeIndex, with null for a node that was not asked for.
void AddUse(const QueryContext& context, const std::vector<NodeRow*>& rows) {
  const Snapshot& snapshot = context.snapshot;
  const JobVisibility visibility(context);
  // Jobs may share CPUs, and a CPU counts once.
  std::vector<Bitstring> used_cpus(rows.size());
  for (const JobId id : snapshot.active) {
    const Job& job = *snapshot.jobs.Find(id);
    const Run& run = *RunOf(job);
    const JobState state = StateOf(job);
    const Partition* partition = snapshot.config->FindPartition(run.summary.partition);
    const bool owns_nodes = partition != nullptr &&
                            selection::IsExclusiveToUser(*partition, job.request->sharing) &&
                            visibility.Shows(job);
    if (partition != nullptr && state != JobState::kSuspended &&
        selection::IsExclusiveTopo(*partition, *job.request))
      MarkBlocked(*snapshot.config, *run.allocation, rows);
    for (const size_t position : run.held) {
      const NodeShare& share = run.allocation->nodes[position];
      NodeRow* row = rows[share.node.value()];
      if (row == nullptr) continue;
      (state == JobState::kCompleting ? row->completing : row->running) = true;
      if (owns_nodes) row->owner = job.owner->user;
      row->used_memory += share.memory;
      for (const GresShare& gres : share.gres)
        AddGresUse(WithGpuNumbers(gres, row->status.machine), *row);
      if (state == JobState::kSuspended) continue;
      Bitstring& cpus = used_cpus[share.node.value()];
      cpus.Resize(std::max(cpus.size(), share.cpus.size()));
      cpus |= share.cpus;
      row->used_cpus = static_cast<int>(cpus.Count());
    }
  }
}

// Slurm calls the topology of topology.conf "default".
void AddTopology(const Config& config, const std::vector<NodeRow*>& rows) {
  const auto name = [&rows](const std::string& unit, const Bitstring& nodes) {
    for (const size_t node : nodes) {
      if (rows[node] != nullptr && rows[node]->topology.empty())
        rows[node]->topology = "default:" + unit;
    }
  };
  for (const Block& block : config.blocks()) name(block.name, block.nodes);
  for (const Switch& each : config.switches()) {
    if (each.level == 0) name(each.name, each.nodes);
  }
}

// Leaves the page that begins at `first`, and gives the first node of the next.
std::optional<NodeIndex> CutToPage(NodeIndex first, Bitstring& nodes) {
  constexpr size_t kNodesPerPage = 2'000;
  const Bitstring all = std::exchange(nodes, Bitstring(nodes.size()));
  size_t taken = 0;
  for (const size_t index : all) {
    if (index < first.value()) continue;
    if (taken++ == kNodesPerPage) return NodeIndex(static_cast<uint32_t>(index));
    nodes.Set(index);
  }
  return std::nullopt;
}

absl::Status AddNodeRows(const ClusterQuery& query, const QueryContext& context,
                         ClusterView& view) {
  const Snapshot& snapshot = context.snapshot;
  const Config& config = *snapshot.config;
  Bitstring wanted = Bitstring::Full(config.node_count());
  if (!query.node_list.empty()) {
    ASSIGN_OR_RETURN(wanted, KnownNodes(query.node_list, config));
  }
  if (query.first_node) view.more_nodes = CutToPage(*query.first_node, wanted);
  std::vector<NodeRow>& rows = view.nodes;
  rows.reserve(wanted.Count());
  std::vector<NodeRow*> by_index(config.node_count());
  for (const size_t index : wanted) {
    by_index[index] =
        &rows.emplace_back(IdleRowOf(NodeIndex(static_cast<uint32_t>(index)), snapshot));
  }
  AddUse(context, by_index);
  AddTopology(config, by_index);
  for (const Reservation& reservation : snapshot.reservations) {
    // As in Slurm, a node of which only a part is reserved does not say so.
    if (!IsActive(reservation, context.now) || !reservation.parts.empty()) continue;
    const std::string name = MaySee(reservation, context) ? reservation.name : "(private)";
    for (const size_t index : NodesOf(reservation, config) & wanted) {
      by_index[index]->reservation = name;
      by_index[index]->maintenance |= reservation.maintenance;
    }
  }
  return absl::OkStatus();
}

PartitionRow RowOf(const Partition& partition, const Config& config) {
  PartitionRow row{.partition = partition,
                   .node_list = config.FormatNodes(partition.nodes),
                   .preempt_mode = config.PreemptModeOf(partition)};
  TresAmounts& total = row.total;
  for (const size_t index : partition.nodes) {
    const Node& node = config.nodes()[index];
    ++total.nodes;
    total.cpus += static_cast<uint32_t>(node.cpus);
    total.memory += node.memory;
    for (const Gres& gres : node.gres) {
      auto same = std::ranges::find_if(total.gres, [&](const GresTotal& known) {
        return known.name == gres.name && known.type == gres.type;
      });
      if (same == total.gres.end()) same = total.gres.insert(same, {gres.name, gres.type});
      same->count += gres.count;
    }
  }
  total.billing = BillingIn(config, partition, total);
  return row;
}

ReservationRow RowOf(const Reservation& reservation, const Config& config, absl::Time now) {
  ReservationRow row{.reservation = reservation};
  FloatTo(now, row.reservation);
  for (const ReservedPart& part : reservation.parts) {
    const std::optional<NodeIndex> node = config.FindNode(part.node);
    if (!node) continue;
    ++row.nodes;
    row.cores += static_cast<uint32_t>(part.cores);
    row.cpus += static_cast<uint32_t>(part.cores * config.node(*node).cpus_per_core());
  }
  if (!reservation.parts.empty()) return row;
  for (const size_t index : NodesOf(reservation, config)) {
    ++row.nodes;
    row.cores += static_cast<uint32_t>(config.nodes()[index].cores());
    row.cpus += static_cast<uint32_t>(config.nodes()[index].cpus);
  }
  return row;
}

SwitchRow RowOf(const Switch& hub, const Config& config) {
  std::vector<std::string> children;
  children.reserve(hub.children.size());
  for (const size_t child : hub.children) children.push_back(config.switches()[child].name);
  return {.name = hub.name,
          .level = hub.level,
          .link_speed = hub.link_speed,
          .node_list = config.FormatNodes(hub.nodes),
          .switch_list = CompressHostlist(children)};
}

// Size by size, and within one in the order of topology.conf.
std::vector<BlockInfo> BlocksOf(const Config& config) {
  std::vector<BlockInfo> rows;
  const std::span<const Block> blocks = config.blocks();
  int level = 0;
  for (const int size : config.block_sizes()) {
    const auto parts = static_cast<size_t>(size / config.block_sizes().front());
    for (size_t first = 0; first < blocks.size(); first += parts) {
      std::vector<absl::string_view> names;
      Bitstring nodes(config.node_count());
      for (const Block& part : blocks.subspan(first, std::min(parts, blocks.size() - first))) {
        names.emplace_back(part.name);
        nodes |= part.nodes;
      }
      rows.push_back({.name = level == 0 ? blocks[first].name : CompressHostlist(names),
                      .level = level,
                      .size = size,
                      .node_list = config.FormatNodes(nodes)});
    }
    ++level;
  }
  return rows;
}

int64_t LicensesNamed(const std::string& name, const std::vector<LicenseRequest>& licenses) {
  int64_t count = 0;
  for (const LicenseRequest& license : licenses) count += license.name == name ? license.count : 0;
  return count;
}

LicenseInfo RowOf(const License& license, const QueryContext& context) {
  LicenseInfo row{.name = license.name, .total = license.count};
  for (const JobId id : context.snapshot.active) {
    const Run& run = *RunOf(*context.snapshot.jobs.Find(id));
    row.used += LicensesNamed(license.name, run.allocation->licenses);
  }
  for (const Reservation& reservation : context.snapshot.reservations) {
    if (IsActive(reservation, context.now)) {
      row.reserved += LicensesNamed(license.name, reservation.licenses);
    }
  }
  return row;
}

std::vector<Setting> ConfigLines(const Snapshot& snapshot) {
  std::vector<Setting> lines;
  for (KeyValue& line : snapshot.config->Describe()) {
    if (line.key == "SlurmctldDebug")
      line.value = std::string(LogLevelName(snapshot.logging.level()));
    if (line.key == "DebugFlags") line.value = snapshot.logging.FlagsText();
    lines.push_back({std::move(line.key), std::move(line.value)});
  }
  if (const std::optional<SuspendExclusions>& changed = snapshot.suspend_exclusions) {
    std::erase_if(lines, [](const Setting& line) { return line.key.starts_with("SuspendExc"); });
    const auto shown = [](const std::string& text) { return text.empty() ? "(null)" : text; };
    lines.insert(std::ranges::find(lines, "SuspendProgram", &Setting::key),
                 {{"SuspendExcNodes", shown(changed->nodes)},
                  {"SuspendExcParts", shown(changed->partitions)},
                  {"SuspendExcStates", shown(changed->states)}});
  }
  const JobId first = SettingsOf(*snapshot.config).jobs.first_job_id;
  const JobId next = std::max(first, snapshot.last_job ? snapshot.last_job->next() : first);
  lines.push_back({"NEXT_JOB_ID", absl::StrCat(next.value())});
  return lines;
}

}  // namespace

absl::StatusOr<ClusterView> AnswerTo(const ClusterQuery& query, const QueryContext& context) {
  const Snapshot& snapshot = context.snapshot;
  const Config& config = *snapshot.config;
  const Settings& settings = SettingsOf(config);
  ClusterView view{.now = context.now,
                   .booted = snapshot.booted,
                   .cluster_name = settings.cluster_name,
                   .config_path = config.path()};
  view.select_flags = SelectFlagsOf(settings.select);
  if (!settings.daemons.controllers.empty()) {
    view.controller_host = settings.daemons.controllers.front().name;
  }
  if ((query.nodes && IsPrivate(&AccountingSettings::private_nodes, context)) ||
      (query.partitions && IsPrivate(&AccountingSettings::private_partitions, context))) {
    return absl::PermissionDeniedError(
        "Access/permission denied\nPrivateData keeps that for operators");
  }
  if (query.nodes) RETURN_IF_ERROR(AddNodeRows(query, context, view));
  for (const Partition& partition : config.partitions()) {
    if (query.partitions && (query.hidden || !IsHiddenFromCaller(partition, context))) {
      view.partitions.push_back(RowOf(partition, config));
    }
  }
  if (query.reservations) {
    for (const Reservation& one : snapshot.reservations) {
      if (MaySee(one, context)) view.reservations.push_back(RowOf(one, config, context.now));
    }
  }
  if (query.licenses) {
    for (const License& one : settings.licenses) view.licenses.push_back(RowOf(one, context));
  }
  if (query.switches) {
    for (const Switch& one : config.switches()) view.switches.push_back(RowOf(one, config));
    view.blocks = BlocksOf(config);
  }
  if (query.config) view.config = ConfigLines(snapshot);
  return view;
}

}  // namespace hpcsched::query
