#include "cli/views/sinfo/fields.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <string>

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "cli/views/node_text.h"
#include "config/words.h"
#include "hpcsched/hostlist.h"

namespace hpcsched::cli::views {
namespace {

const Partition& Queue(const NodeGroup& group) { return group.partition->partition; }

const NodeRow& FirstNode(const NodeGroup& group) {
  static const NodeRow none;
  return group.nodes.empty() ? none : *group.nodes.front();
}

const std::optional<NodeReason>& ReasonOn(const NodeGroup& group) {
  return FirstNode(group).status.record.reason;
}

void PrintAvailability(const NodeGroup& group, Cell& cell) {
  const PartitionState state = Queue(group).state;
  cell.Text(state == PartitionState::kInactive ? "inact"
                                               : absl::AsciiStrToLower(PartitionStateName(state)));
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

void PrintJobSize(const NodeGroup& group, Cell& cell) {
  const int least = std::max(Queue(group).min_nodes, 1);
  const std::optional<int> most = Queue(group).max_nodes;
  cell.Number(least);
  if (most != least) cell.Text("-").NumberOr(most, "infinite");
  cell.SortAs(most.value_or(INT32_MAX));
}

template <std::string (NodeState::*kWords)() const>
void PrintState(const NodeGroup& group, Cell& cell) {
  if (group.nodes.empty()) {
    cell.Text("n/a").SortAs(0);
    return;
  }
  const NodeState state = NodeState::Of(FirstNode(group));
  cell.Text(absl::AsciiStrToLower((state.*kWords)())).SortAs(state.order());
}

void PrintUserWithId(const NodeGroup& group, Cell& cell) {
  const std::optional<NodeReason>& reason = ReasonOn(group);
  cell.Text(reason ? absl::StrFormat("%s(%d)", cell.display().User(reason->by), reason->by.value())
                   : std::string(kUnknown));
}

// "250+" if some node has more.
template <typename Measure>
void PrintLeast(const NodeGroup& group, Measure measure, Cell& cell) {
  if (group.nodes.empty()) {
    cell.Number(0);
    return;
  }
  const auto [least, most] = std::ranges::minmax(group.nodes, {}, measure);
  cell.Number(std::invoke(measure, least));
  if (std::invoke(measure, most) != std::invoke(measure, least)) cell.Text("+");
}

void PrintShape(const NodeGroup& group, Cell& cell) {
  PrintLeast(group, &NodeRow::sockets, cell);
  const int64_t sockets = cell.traits().order.value_or(0);
  PrintLeast(group, &NodeRow::cores_per_socket, cell.Text(":"));
  PrintLeast(group, &NodeRow::threads_per_core, cell.Text(":"));
  cell.SortAs(sockets);
}

// "0.10-3.50", over the nodes that have reported.
void PrintSpread(const std::vector<double>& values, int decimals, Cell& cell) {
  if (values.empty()) {
    cell.NumberOr({}, kNotApplicable);
    return;
  }
  const auto [least, most] = std::ranges::minmax(values);
  cell.Text(absl::StrFormat("%.*f", decimals, least)).SortAs(std::llround(least * 100));
  if (most > least) cell.Text(absl::StrFormat("-%.*f", decimals, most));
}

void PrintLoad(const NodeGroup& group, Cell& cell) {
  std::vector<double> loads;
  for (const NodeRow* node : group.nodes) {
    if (node->status.machine.load) loads.push_back(*node->status.machine.load);
  }
  PrintSpread(loads, 2, cell);
}

void PrintFreeMemory(const NodeGroup& group, Cell& cell) {
  std::vector<double> sizes;
  for (const NodeRow* node : group.nodes) {
    const std::optional<Megabytes>& unused = node->status.machine.free_memory;
    if (unused) sizes.push_back(static_cast<double>(unused->value()));
  }
  PrintSpread(sizes, 0, cell);
}

void PrintNodeList(const NodeGroup& group, Cell& cell) {
  std::vector<absl::string_view> names;
  names.reserve(group.nodes.size());
  for (const NodeRow* node : group.nodes) names.emplace_back(node->status.record.name);
  cell.Hosts(CompressHostlist(names));
}

struct Tally {
  int64_t allocated = 0;
  int64_t idle = 0;
  int64_t other = 0;
};

bool CanTakeWork(const NodeState& state) {
  return !state.out_of_service() && state.base != NodeBase::kUnknown &&
         state.base != NodeBase::kFuture;
}

Tally NodeTally(const NodeGroup& group) {
  Tally tally;
  for (const NodeRow* node : group.nodes) {
    const NodeState state = NodeState::Of(*node);
    if (state.busy()) {
      ++tally.allocated;
    } else {
      ++(CanTakeWork(state) ? tally.idle : tally.other);
    }
  }
  return tally;
}

Tally CpuTally(const NodeGroup& group) {
  Tally tally;
  for (const NodeRow* node : group.nodes) {
    const int idle =
        CanTakeWork(NodeState::Of(*node)) ? std::max(node->usable_cpus - node->used_cpus, 0) : 0;
    tally.allocated += node->used_cpus;
    tally.idle += idle;
    tally.other += node->cpus - node->used_cpus - idle;
  }
  return tally;
}

void PrintTally(const Tally& tally, Cell& cell) {
  cell.Number(tally.allocated).Text("/").Number(tally.idle).Text("/").Number(tally.other).Text("/");
  cell.Number(tally.allocated + tally.idle + tally.other).SortAs(tally.allocated);
}

constexpr Field<NodeGroup> kSplittingFields[] = {
    {{.names = "Partition", .letter = 'P', .title = "PARTITION"},
     [](const NodeGroup& group, Cell& cell) {
       cell.Text(Queue(group).name).Text(Queue(group).is_default ? "*" : "");
     }},
    {{.names = "PartitionName", .letter = 'R', .title = "PARTITION"},
     [](const NodeGroup& group, Cell& cell) { cell.Text(Queue(group).name); }},
    {{.names = "PartitionOrder", .title = "ORDER"},
     [](const NodeGroup& group, Cell& cell) { cell.Number(group.partition_order); }},
    {{.names = "Available", .letter = 'a', .title = "AVAIL"}, PrintAvailability},
    {{.names = "Time", .letter = 'l', .title = "TIMELIMIT"},
     [](const NodeGroup& group, Cell& cell) { PrintPartitionTime(Queue(group).max_time, cell); }},
    {{.names = "DefaultTime", .letter = 'L', .title = "DEFAULTTIME"},
     [](const NodeGroup& group, Cell& cell) {
       PrintPartitionTime(Queue(group).default_time, cell);
     }},
    {{.names = "Size", .letter = 's', .title = "JOB_SIZE"}, PrintJobSize},
    {{.names = "Root", .letter = 'r', .title = "ROOT"},
     [](const NodeGroup& group, Cell& cell) { cell.Text(Queue(group).root_only ? "yes" : "no"); }},
    {{.names = "OverSubscribe", .letter = 'h', .title = "OVERSUBSCRIBE"},
     [](const NodeGroup& group, Cell& cell) { cell.Text(FormatOverSubscribe(Queue(group))); }},
    {{.names = "Groups", .letter = 'g', .title = "GROUPS"},
     [](const NodeGroup& group, Cell& cell) {
       cell.TextOr(absl::StrJoin(Queue(group).allow_groups, ","), "all");
     }},
    {{.names = "AllocNodes", .letter = 'S', .title = "ALLOCNODES"},
     [](const NodeGroup& group, Cell& cell) {
       cell.TextOr(CompressHostlist(Queue(group).submit_hosts), "all");
     }},
    {{.names = "MaxCPUsPerNode", .letter = 'B', .title = "MAX_CPUS_PER_NODE"},
     [](const NodeGroup& group, Cell& cell) {
       cell.NumberOr(Queue(group).max_cpus_per_node, "UNLIMITED");
     }},
    {{.names = "PreemptMode", .letter = 'M', .title = "PREEMPT_MODE"},
     [](const NodeGroup& group, Cell& cell) {
       cell.Text(PreemptModeName(group.partition->preempt_mode));
     }},
    {{.names = "PriorityJobFactor", .letter = 'I', .title = "PRIO_JOB_FACTOR"},
     [](const NodeGroup& group, Cell& cell) { cell.Number(Queue(group).priority_job_factor); }},
    {{.names = "PriorityTier Priority", .letter = 'p', .title = "PRIO_TIER"},
     [](const NodeGroup& group, Cell& cell) { cell.Number(Queue(group).priority_tier); }},
    {{.names = "Cluster", .letter = 'V', .title = "CLUSTER"}, PrintFixed<kNotApplicable>},
    {{.names = "StateCompact", .letter = 't', .title = "STATE"}, PrintState<&NodeState::Compact>},
    {{.names = "StateLong", .letter = 'T', .title = "STATE"}, PrintState<&NodeState::Long>},
    {{.names = "StateComplete", .title = "STATECOMPLETE"}, PrintState<&NodeState::Complete>},
    {{.names = "Reason", .letter = 'E', .title = "REASON"},
     [](const NodeGroup& group, Cell& cell) {
       cell.Text(ReasonOn(group) ? ReasonOn(group)->text.c_str() : "none");
     }},
    {{.names = "TimeStamp", .letter = 'H', .title = "TIMESTAMP"},
     [](const NodeGroup& group, Cell& cell) {
       cell.Moment(ReasonOn(group) ? std::optional(ReasonOn(group)->since) : std::nullopt,
                   kUnknown);
     }},
    {{.names = "User", .letter = 'u', .title = "USER"},
     [](const NodeGroup& group, Cell& cell) {
       cell.Text(ReasonOn(group) ? absl::string_view(cell.display().User(ReasonOn(group)->by))
                                 : kUnknown);
     }},
    {{.names = "UserLong", .letter = 'U', .title = "USER"}, PrintUserWithId},
    {{.names = "Comment", .title = "COMMENT"},
     [](const NodeGroup& group, Cell& cell) {
       cell.TextOr(FirstNode(group).status.record.comment, kNull);
     }},
    {{.names = "Extra", .title = "EXTRA"},
     [](const NodeGroup& group, Cell& cell) {
       cell.TextOr(FirstNode(group).status.record.extra, kNull);
     }},
    {{.names = "Features", .letter = 'f', .title = "AVAIL_FEATURES"},
     [](const NodeGroup& group, Cell& cell) { cell.TextOr(FirstNode(group).features, kNull); }},
    {{.names = "features_act", .letter = 'b', .title = "ACTIVE_FEATURES"},
     [](const NodeGroup& group, Cell& cell) { cell.TextOr(FirstNode(group).features, kNull); }},
    {{.names = "Gres", .letter = 'G', .title = "GRES"},
     [](const NodeGroup& group, Cell& cell) {
       cell.TextOr(NodeGresText(FirstNode(group)), kNull);
     }},
    {{.names = "GresUsed", .title = "GRES_USED"},
     [](const NodeGroup& group, Cell& cell) {
       cell.TextOr(NodeGresUsedText(FirstNode(group)), kNull);
     }},
    {{.names = "AllocMem", .title = "ALLOCMEM"},
     [](const NodeGroup& group, Cell& cell) { cell.Number(FirstNode(group).used_memory.value()); }},
    {{.names = "NodeHost", .letter = 'n', .title = "HOSTNAMES"},
     [](const NodeGroup& group, Cell& cell) { cell.Hosts(FirstNode(group).hostname); }},
    {{.names = "NodeAddr", .letter = 'o', .title = "NODE_ADDR"},
     [](const NodeGroup& group, Cell& cell) { cell.Hosts(FirstNode(group).address); }},
    {{.names = "Reservation", .letter = 'i', .title = "RESERVATION"},
     [](const NodeGroup& group, Cell& cell) { cell.Text(FirstNode(group).reservation); }},
    {{.names = "Port", .title = "PORT"},
     [](const NodeGroup& group, Cell& cell) { cell.Number(FirstNode(group).port); }},
    {{.names = "Version", .letter = 'v', .title = "VERSION"},
     [](const NodeGroup& group, Cell& cell) {
       cell.TextOr(FirstNode(group).status.machine.version, kNotApplicable);
     }},
};

constexpr Field<NodeGroup> kRangeFields[] = {
    {{.names = "CPUs", .letter = 'c', .title = "CPUS"},
     [](const NodeGroup& group, Cell& cell) { PrintLeast(group, &NodeRow::cpus, cell); }},
    {{.names = "Sockets", .letter = 'X', .title = "SOCKETS"},
     [](const NodeGroup& group, Cell& cell) { PrintLeast(group, &NodeRow::sockets, cell); }},
    {{.names = "Cores", .letter = 'Y', .title = "CORES"},
     [](const NodeGroup& group, Cell& cell) {
       PrintLeast(group, &NodeRow::cores_per_socket, cell);
     }},
    {{.names = "Threads", .letter = 'Z', .title = "THREADS"},
     [](const NodeGroup& group, Cell& cell) {
       PrintLeast(group, &NodeRow::threads_per_core, cell);
     }},
    {{.names = "SocketCoreThread", .letter = 'z', .title = "S:C:T"}, PrintShape},
    {{.names = "Memory", .letter = 'm', .title = "MEMORY"},
     [](const NodeGroup& group, Cell& cell) {
       PrintLeast(group, [](const NodeRow* node) { return node->memory.value(); }, cell);
     }},
    {{.names = "Disk", .letter = 'd', .title = "TMP_DISK"},
     [](const NodeGroup& group, Cell& cell) {
       PrintLeast(group, [](const NodeRow* node) { return node->tmp_disk.value(); }, cell);
     }},
    {{.names = "Weight", .letter = 'w', .title = "WEIGHT"},
     [](const NodeGroup& group, Cell& cell) { PrintLeast(group, &NodeRow::weight, cell); }},
    {{.names = "CPUsLoad", .letter = 'O', .title = "CPU_LOAD"}, PrintLoad},
    {{.names = "FreeMem", .letter = 'e', .title = "FREE_MEM"}, PrintFreeMemory},
};

constexpr Field<NodeGroup> kSummingFields[] = {
    {{.names = "NodeList", .letter = 'N', .title = "NODELIST"}, PrintNodeList},
    {{.names = "Nodes", .letter = 'D', .title = "NODES"},
     [](const NodeGroup& group, Cell& cell) { cell.Number(std::ssize(group.nodes)); }},
    {{.names = "NodeAI", .letter = 'A', .title = "NODES(A/I)"},
     [](const NodeGroup& group, Cell& cell) {
       const Tally tally = NodeTally(group);
       cell.Number(tally.allocated).Text("/").Number(tally.idle).SortAs(tally.allocated);
     }},
    {{.names = "NodeAIOT", .letter = 'F', .title = "NODES(A/I/O/T)"},
     [](const NodeGroup& group, Cell& cell) { PrintTally(NodeTally(group), cell); }},
    {{.names = "CPUsState", .letter = 'C', .title = "CPUS(A/I/O/T)"},
     [](const NodeGroup& group, Cell& cell) { PrintTally(CpuTally(group), cell); }},
};

}  // namespace

std::span<const Field<NodeGroup>> SplittingFields() { return kSplittingFields; }
std::span<const Field<NodeGroup>> RangeFields() { return kRangeFields; }
std::span<const Field<NodeGroup>> SummingFields() { return kSummingFields; }

}  // namespace hpcsched::cli::views
