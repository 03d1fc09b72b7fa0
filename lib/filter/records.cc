#include "filter/records.h"

#include <array>
#include <initializer_list>
#include <optional>
#include <utility>

#include "filter/job_description.h"
#include "filter/named_rows.h"
#include "view/cluster/tables.h"

namespace hpcsched::filter {
namespace {

template <typename Row, typename Line>
std::optional<LuaValue> ReadRow(const NamedRows<Row>& rows, const Line& line,
                                absl::string_view field, view::Display& display) {
  const auto entry = rows.Find(field);
  std::optional<LuaValue> read;
  if (entry.first == nullptr || entry.first->get.read == nullptr) return read;
  entry.first->get.read(line, display,
                        [&](const view::Value& value) { read = FromView(value, *entry.second); });
  return read;
}

// The numbers below are those of slurm.h.

int64_t BitsOf(std::initializer_list<std::pair<int, bool>> flags) {
  int64_t bits = 0;
  for (const auto& [bit, set] : flags) bits |= int64_t{set} << bit;
  return bits;
}

// The base state, with a bit for a passing one.
int64_t StateNumber(const JobRow& row) {
  using enum JobState;
  constexpr std::array kBaseStates = {kPending,   kRunning,  kSuspended, kCompleted,
                                      kCancelled, kFailed,   kTimeout,   kNodeFail,
                                      kPreempted, kRequeued, kDeadline,  kOutOfMemory};
  const Outcome* outcome = OutcomeOf(row.detail->job);
  JobState base = row.state == kCompleting && outcome != nullptr ? outcome->state : row.state;
  if (base == kConfiguring) base = kRunning;
  if (base == kSpecialExit || base == kRequeued) base = kPending;
  return (std::ranges::find(kBaseStates, base) - kBaseStates.begin()) |
         BitsOf({{12, row.state == kSpecialExit},
                 {14, row.state == kConfiguring},
                 {15, row.state == kCompleting}});
}

std::optional<LuaValue> ReadJobNumber(const JobRow& row, absl::string_view field) {
  const JobDetail& detail = *row.detail;
  const Resources& asked = detail.job.request->resources;
  const RunSummary* run = SummaryOf(detail.job);
  if (field == "mail_user") return TextValue(detail.job.request->mail_user);
  if (field == "job_state") return StateNumber(row);
  if (field == "pn_min_memory") return PackedMemory(detail.memory_per_node, detail.memory_per_cpu);
  if (field == "min_cpus") return NumberValue(detail.requested.cpus);
  if (field == "min_nodes") return NumberValue(asked.min_nodes.value_or(detail.requested.nodes));
  if (field == "max_nodes") return NumberValue(asked.max_nodes.value_or(0));
  if (field == "total_cpus") return NumberValue(run != nullptr ? run->tres.cpus : 0);
  if (field == "total_nodes") return NumberValue(run != nullptr ? run->tres.nodes : 0);
  if (field == "direct_set_prio") return NumberValue(detail.job.request->priority.has_value());
  if (field == "array_task_cnt" && row.array && !row.array->index)
    return NumberValue(ElementCount(detail.job));
  return std::nullopt;
}

int64_t PartitionBits(const Partition& partition) {
  return BitsOf({{0, partition.is_default},
                 {1, partition.hidden},
                 {2, partition.disable_root_jobs},
                 {3, partition.root_only},
                 {4, partition.requires_reservation},
                 {5, partition.least_loaded_first},
                 {6, partition.exclusive_user}});
}

// An amount per node is 0 where none is set, and nil beside one per CPU.
LuaValue MemoryPerNode(std::optional<Megabytes> per_node, std::optional<Megabytes> per_cpu) {
  return per_cpu ? LuaValue() : LuaValue(per_node.value_or(Megabytes()).value());
}

}  // namespace

LuaValue ReadRecord(const JobRow& job, absl::string_view field, view::Display& display) {
  if (std::optional<LuaValue> number = ReadJobNumber(job, field)) return *std::move(number);
  const view::Listing listing;
  const view::JobLine line = {.listing = &listing, .job = &job};
  if (std::optional<LuaValue> read = ReadRow(JobRows(), line, field, display))
    return *std::move(read);
  const Job& record = job.detail->job;
  return ReadDescription({.job = *record.request, .user = *record.owner, .batch = record.batch},
                         field);
}

LuaValue ReadRecord(const PartitionRow& row, absl::string_view field, view::Display& display) {
  static const NamedRows rows(view::PartitionFields());
  const Partition& partition = row.partition;
  const ResourceDefaults& memory = partition.defaults;
  if (field == "flags") return PartitionBits(partition);
  if (field == "def_mem_per_node")
    return MemoryPerNode(memory.default_memory_per_node, memory.default_memory_per_cpu);
  if (field == "max_mem_per_node")
    return MemoryPerNode(memory.max_memory_per_node, memory.max_memory_per_cpu);
  if (field == "state_up") {
    const bool up = partition.state == PartitionState::kUp;
    return BitsOf({{0, up || partition.state == PartitionState::kDown},
                   {1, up || partition.state == PartitionState::kDrain}});
  }
  if (field == "max_share" || field == "max_oversubscribe") {
    if (partition.oversubscribe == OverSubscribeMode::kExclusive) return int64_t{0};
    return partition.max_share |
           BitsOf({{15, partition.oversubscribe == OverSubscribeMode::kForce}});
  }
  return ReadRow(rows, view::PartitionLine{row}, field, display).value_or(LuaValue());
}

LuaValue ReadRecord(const ReservationRow& row, absl::string_view field, view::Display& display) {
  static const NamedRows rows(view::ReservationFields());
  const Reservation& reservation = row.reservation;
  if (field == "full_nodes") return !reservation.node_list.empty() && reservation.parts.empty();
  return ReadRow(rows, view::ReservationLine{row}, field, display).value_or(LuaValue());
}

int64_t ReservationBits(const ReservationRow& row, size_t nodes_in_cluster) {
  const Reservation& reservation = row.reservation;
  return BitsOf({{0, reservation.maintenance},
                 {2, reservation.recurrence == Recurrence::kDaily},
                 {4, reservation.recurrence == Recurrence::kWeekly},
                 {6, reservation.ignore_jobs},
                 {8, row.nodes == 0},
                 {10, reservation.static_nodes},
                 {12, reservation.choice == NodeChoice::kPartition},
                 {14, reservation.overlap},
                 {15, row.nodes > 0 && reservation.choice != NodeChoice::kCounted},
                 {17, reservation.float_lead.has_value()},
                 {18, reservation.replace},
                 {19, row.nodes == nodes_in_cluster},
                 {20, reservation.purge_after.has_value()},
                 {21, reservation.recurrence == Recurrence::kWeekday},
                 {23, reservation.recurrence == Recurrence::kWeekend},
                 {25, reservation.flexible},
                 {29, reservation.no_hold_jobs_after},
                 {30, reservation.replace_down},
                 {32, reservation.magnetic},
                 {35, reservation.recurrence == Recurrence::kHourly}});
}

}  // namespace hpcsched::filter
