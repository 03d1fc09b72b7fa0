#include "view/cluster/node_text.h"

#include <array>
#include <cmath>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "model/power_reasons.h"
#include "view/fields/tres.h"

namespace hpcsched::view {
namespace {

struct NodeWords {
  absl::string_view full;
  absl::string_view compact;
};

// The one word that says most.
NodeWords WordsFor(const NodeState& state) {
  const bool in_use = state.base == NodeBase::kAllocated || state.base == NodeBase::kMixed;
  if (state.maintenance && !in_use && !state.out_of_service()) return {"maint", "maint"};
  if (state.reboot_issued || (state.reboot_requested && !state.busy())) return {"reboot", "boot"};
  if (state.drain)
    return state.busy() ? NodeWords{"draining", "drng"} : NodeWords{"drained", "drain"};
  if (state.fail) return state.busy() ? NodeWords{"failing", "failg"} : NodeWords{"fail", "fail"};
  if (state.base == NodeBase::kDown) return {"down", "down"};
  if (state.base == NodeBase::kAllocated) return {"allocated", "alloc"};
  if (state.completing) return {"completing", "comp"};
  if (state.base == NodeBase::kMixed) return {"mixed", "mix"};
  if (state.base == NodeBase::kFuture) return {"future", "futr"};
  if (state.base == NodeBase::kUnregistered) return {"unknown", "unk"};
  if (state.blocked) return {"blocked", "block"};
  return state.reserved ? NodeWords{"reserved", "resv"} : NodeWords{"idle", "idle"};
}

absl::string_view SuffixFor(const NodeState& state) {
  const absl::string_view word = WordsFor(state).compact;
  if (state.maintenance && word != "maint") return "$";
  if (state.reboot_issued) return "^";
  if (state.reboot_requested && word != "boot") return "@";
  if (state.power == PowerState::kPoweringUp) return "#";
  if (state.power == PowerState::kPoweringDown) return "%";
  if (state.power == PowerState::kOff) return "~";
  if (state.power_down_requested) return "!";
  if (state.silent) return "*";
  return state.completing && word == "alloc" ? "+" : "";
}

NodeBase BaseOf(const NodeRow& node) {
  const NodeStatus& status = node.status;
  if (status.record.future) return NodeBase::kFuture;
  if (status.record.down || (status.record.reboot && status.record.reboot->issued))
    return NodeBase::kDown;
  if (node.used_cpus >= node.usable_cpus && node.running) return NodeBase::kAllocated;
  if (node.running) return NodeBase::kMixed;
  if (status.responding) return NodeBase::kIdle;
  if (node.future) return NodeBase::kFuture;
  return status.record.boot_id.empty() && status.record.power.is_on() ? NodeBase::kUnregistered
                                                                      : NodeBase::kIdle;
}

}  // namespace

NodeState NodeState::Of(const NodeRow& node) {
  const NodeBase base = BaseOf(node);
  const NodeRecord& record = node.status.record;
  const std::optional<NodeReboot>& reboot = record.reboot;
  const NodePower& power = record.power;
  // Cloud stacks know a failed boot by DOWN+POWERED_DOWN+NOT_RESPONDING.
  const bool failed_to_boot = power.state == PowerState::kOff && record.down && record.reason &&
                              record.reason->text == kResumeTimeoutReason;
  const bool should_answer =
      power.is_on() || power.state == PowerState::kPoweringUp || failed_to_boot;
  return {.base = base,
          .reserved = !node.reservation.empty(),
          .drain = (record.drain && !record.fail) || (reboot && reboot->asap) ||
                   power.request == PowerRequest::kDownAsap,
          .fail = record.fail,
          .completing = node.completing || node.status.cleaning,
          .silent = !node.status.responding && should_answer && base != NodeBase::kFuture,
          .maintenance = node.maintenance,
          .reboot_requested = reboot && !reboot->issued,
          .reboot_issued = reboot && reboot->issued,
          .dynamic_future = node.origin == NodeOrigin::kFutureTaken,
          .dynamic_normal =
              node.origin == NodeOrigin::kCreated || node.origin == NodeOrigin::kRegistered,
          .cloud = node.cloud,
          .power = power.state,
          .power_down_requested = power.wants_down(),
          .power_up_requested = power.request == PowerRequest::kUp,
          .blocked = node.blocked};
}

int64_t NodeState::order() const {
  auto order = static_cast<int64_t>(power);
  for (const bool flag : {blocked, power_down_requested, reboot_issued, reboot_requested,
                          maintenance, fail, silent, completing, drain, reserved}) {
    order = (2 * order) + (flag ? 1 : 0);
  }
  return (8 * order) + static_cast<int64_t>(base);
}

absl::string_view NodeState::BaseName() const {
  constexpr auto kNames =
      std::to_array<absl::string_view>({"UNKNOWN", "DOWN", "IDLE", "ALLOCATED", "MIXED", "FUTURE"});
  return kNames.at(static_cast<size_t>(base));
}

std::vector<std::string> NodeState::Names() const {
  std::vector<std::string> names = {std::string(BaseName())};
  if (blocked) names.emplace_back("BLOCKED");
  if (cloud) names.emplace_back("CLOUD");
  if (completing) names.emplace_back("COMPLETING");
  if (drain) names.emplace_back("DRAIN");
  if (dynamic_future) names.emplace_back("DYNAMIC_FUTURE");
  if (dynamic_normal) names.emplace_back("DYNAMIC_NORM");
  if (fail) names.emplace_back("FAIL");
  if (maintenance) names.emplace_back("MAINTENANCE");
  if (power_down_requested) names.emplace_back("POWER_DOWN");
  if (power_up_requested) names.emplace_back("POWER_UP");
  if (power == PowerState::kOff) names.emplace_back(PowerStateName(power));
  if (reboot_requested) names.emplace_back("REBOOT_REQUESTED");
  if (reboot_issued) names.emplace_back("REBOOT_ISSUED");
  if (reserved) names.emplace_back("RESERVED");
  if (silent) names.emplace_back("NOT_RESPONDING");
  if (power == PowerState::kPoweringUp || power == PowerState::kPoweringDown)
    names.emplace_back(PowerStateName(power));
  return names;
}

std::string NodeState::Complete() const { return absl::StrJoin(Names(), "+"); }

std::string NodeState::Long() const { return absl::StrCat(WordsFor(*this).full, SuffixFor(*this)); }

std::string NodeState::Compact() const {
  return absl::StrCat(WordsFor(*this).compact, SuffixFor(*this));
}

absl::string_view PowerStateName(PowerState state) {
  return std::array{"", "POWERING_DOWN", "POWERED_DOWN", "POWERING_UP"}.at(
      static_cast<size_t>(state));
}

std::string NodeGresText(const NodeRow& node) {
  return absl::StrJoin(node.gres, ",", [](std::string* text, const GresUse& gres) {
    *text += GresText(gres.name, gres.type, gres.count);
  });
}

std::string CpuBindText(const std::string& unit) {
  return unit.empty() || unit == "none" ? unit : unit + "s";
}

int CpuBindBit(absl::string_view unit) {
  constexpr auto kBits = std::to_array<std::pair<absl::string_view, int>>(
      {{"thread", 0x2}, {"core", 0x4}, {"socket", 0x8}, {"ldom", 0x10}, {"none", 0x20}});
  for (const auto& [name, bit] : kBits) {
    if (name == unit) return bit;
  }
  return 0;
}

std::string NodeGresUsedText(const NodeRow& node) {
  return absl::StrJoin(node.gres, ",", [](std::string* text, const GresUse& gres) {
    // Slurm lists the devices of a resource that has a type, and only then.
    if (gres.type.empty()) {
      *text += GresText(gres.name, gres.type, gres.used);
    } else {
      absl::StrAppend(text, GresText(gres.name, gres.type, gres.used, gres.used_devices),
                      gres.used == 0 ? "(IDX:N/A)" : "");
    }
  });
}

std::optional<int64_t> LoadInHundredths(const NodeMachine& machine) {
  return machine.load ? std::optional(std::llround(*machine.load * 100)) : std::nullopt;
}

std::optional<int64_t> FreeMegabytes(const NodeMachine& machine) {
  return machine.free_memory ? std::optional(machine.free_memory->value()) : std::nullopt;
}

std::vector<std::string> PartitionsOf(const NodeRow& node,
                                      std::span<const PartitionRow> partitions) {
  std::vector<std::string> names;
  for (const PartitionRow& row : partitions) {
    if (row.partition.nodes.Test(node.index.value())) names.push_back(row.partition.name);
  }
  return names;
}

std::vector<std::string> ReservationFlags(const Reservation& reservation) {
  constexpr auto kRecurrences =
      std::to_array<absl::string_view>({"", "HOURLY", "DAILY", "WEEKDAY", "WEEKEND", "WEEKLY"});
  std::vector<std::string> flags;
  const auto add = [&flags](absl::string_view name, bool set) {
    if (set) flags.emplace_back(name);
  };
  add("MAINT", reservation.maintenance);
  add("FLEX", reservation.flexible);
  add("OVERLAP", reservation.overlap);
  add("IGNORE_JOBS", reservation.ignore_jobs);
  add(kRecurrences.at(static_cast<size_t>(reservation.recurrence)),
      reservation.recurrence != Recurrence::kNone);
  add("SPEC_NODES", !reservation.node_list.empty() && reservation.choice != NodeChoice::kCounted);
  add("ALL_NODES", reservation.choice == NodeChoice::kAll);
  add("ANY_NODES", reservation.node_list.empty());
  add("STATIC", reservation.static_nodes);
  add("PART_NODES", reservation.choice == NodeChoice::kPartition);
  add("TIME_FLOAT", reservation.float_lead.has_value());
  add("REPLACE", reservation.replace);
  add("REPLACE_DOWN", reservation.replace_down);
  add("PURGE_COMP", reservation.purge_after.has_value());
  add("NO_HOLD_JOBS_AFTER_END", reservation.no_hold_jobs_after);
  add("MAGNETIC", reservation.magnetic);
  return flags;
}

absl::string_view ReservationStateText(const Reservation& reservation, absl::Time now) {
  return reservation.start <= now && now < reservation.end() ? "ACTIVE" : "INACTIVE";
}

}  // namespace hpcsched::view
