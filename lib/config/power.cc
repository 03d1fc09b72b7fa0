#include "config/power.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "base/keywords.h"
#include "base/size.h"
#include "base/status_macros.h"
#include "hpcsched/hostlist.h"

namespace hpcsched::config {
namespace {

constexpr auto kExcludableStates = std::to_array<absl::string_view>(
    {"CLOUD", "DOWN", "DRAIN", "DYNAMIC_FUTURE", "DYNAMIC_NORM", "FAIL", "INVALID_REG",
     "MAINTENANCE", "NOT_RESPONDING", "PERFCTRS", "PLANNED", "RESERVED"});

// Unlike other times of a partition, it may be 0.
Key PowerTimeKey(absl::string_view name, std::optional<absl::Duration>& field) {
  return Custom(name, [&field, name](absl::string_view text, Report& report) {
    field.reset();
    if (IsNamed(text, "GLOBAL")) return absl::OkStatus();
    return Seconds(name, field.emplace())
        .read(IsNamed(text, "NONE -1") ? "INFINITE" : text, report);
  });
}

Key SuspendTimeKey(absl::Duration& field) {
  return Custom("SuspendTime",
                [&field](absl::string_view text, Report& report) {
                  return Seconds("", field).read(IsNamed(text, "NONE -1") ? "INFINITE" : text,
                                                 report);
                })
      .Show([&field] {
        return field == absl::InfiniteDuration() ? "INFINITE" : Seconds("", field).show();
      });
}

Key RateKey(absl::string_view name, int& field) {
  return Number(name, field).Show([&field] { return absl::StrCat(field, " nodes/min"); });
}

Key ExclusionKey(absl::string_view name, std::string& field,
                 absl::Status (*check)(absl::string_view)) {
  return Custom(name, [&field, check](absl::string_view text, Report&) {
    field = std::string(text);
    return check(text);
  });
}

absl::Status CheckExcludedStates(absl::string_view text) {
  for (const std::string& state : SplitList(text))
    RETURN_IF_ERROR(FindWord(state, kExcludableStates).status());
  return absl::OkStatus();
}

void KeepLongest(std::optional<absl::Duration> Partition::* own, absl::Duration PowerTimes::* time,
                 const ConfigParts& parts, std::vector<PowerTimes>& times) {
  Bitstring seen(times.size());
  for (const Partition& partition : parts.partitions) {
    const std::optional<absl::Duration>& set = partition.*own;
    if (!set) continue;
    for (const size_t node : partition.nodes) {
      times[node].*time = seen.Test(node) ? std::max(times[node].*time, *set) : *set;
      seen.Set(node);
    }
  }
}

Bitstring KnownOf(const NodeTable& table, absl::string_view hostlist, std::string& unknown) {
  if (absl::StatusOr<Bitstring> all = table.Parse(hostlist); all.ok()) return *std::move(all);
  Bitstring nodes(table.nodes.size());
  for (const std::string& name : ExpandHostlist(hostlist).value_or(std::vector<std::string>())) {
    if (const auto node = table.by_name.find(name); node != table.by_name.end()) {
      nodes.Set(node->second.value());
    } else if (const auto set = table.node_sets.find(name); set != table.node_sets.end()) {
      nodes |= set->second;
    } else if (unknown.empty()) {
      unknown = absl::StrCat("node ", name);
    }
  }
  return nodes;
}

void WarnOfIdleSettings(const ConfigParts& parts, Report& report) {
  const PowerSettings& power = parts.written.settings.power;
  const auto is_finite = [](std::optional<absl::Duration> time) {
    return time.value_or(absl::InfiniteDuration()) != absl::InfiniteDuration();
  };
  const auto note = [&report](absl::string_view key, bool set) {
    if (set) report.NoEffect(key, "power saving needs both ResumeProgram and SuspendProgram");
  };
  note("SuspendTime",
       is_finite(power.suspend_time) ||
           std::ranges::any_of(parts.partitions, is_finite, &Partition::suspend_time));
  note("ResumeProgram", !power.resume_program.empty());
  note("SuspendProgram", !power.suspend_program.empty());
  note("max_powered_nodes", power.max_powered_nodes > 0);
  note("PowerDownOnIdle", std::ranges::any_of(parts.partitions, &Partition::power_down_on_idle));
}

}  // namespace

std::vector<PowerTimes> PowerTimesOf(const ConfigParts& parts) {
  const Settings& settings = parts.written.settings;
  std::vector<PowerTimes> times(
      parts.node_table->nodes.size(),
      {settings.power.suspend_time, settings.power.suspend_timeout, settings.nodes.reboot_timeout});
  KeepLongest(&Partition::suspend_time, &PowerTimes::suspend_time, parts, times);
  KeepLongest(&Partition::suspend_timeout, &PowerTimes::suspend_timeout, parts, times);
  KeepLongest(&Partition::resume_timeout, &PowerTimes::resume_timeout, parts, times);
  return times;
}

// A count is for all the names since the count before it.
absl::StatusOr<std::vector<KeptNodes>> ParseKeptNodes(absl::string_view text) {
  std::vector<KeptNodes> items;
  while (!text.empty()) {
    const std::pair<absl::string_view, absl::string_view> parts =
        absl::StrSplit(text, absl::MaxSplits(':', 1));
    RETURN_IF_ERROR(ExpandHostlist(parts.first).status());
    KeptNodes& item = items.emplace_back(KeptNodes{.hostlist = std::string(parts.first)});
    if (!absl::StrContains(text, ':')) break;
    const std::pair<absl::string_view, absl::string_view> rest =
        absl::StrSplit(parts.second, absl::MaxSplits(',', 1));
    ASSIGN_OR_RETURN(const int64_t count, ParseInteger(rest.first, 0, INT32_MAX));
    item.count = static_cast<int>(count);
    text = rest.second;
  }
  return items;
}

ExcludedNodes ResolveExclusions(const ConfigParts& parts, const SuspendExclusions& exclusions) {
  ExcludedNodes excluded{.always = Bitstring(parts.node_table->nodes.size()),
                         .states = SplitList(absl::AsciiStrToUpper(exclusions.states))};
  for (const KeptNodes& item :
       ParseKeptNodes(exclusions.nodes).value_or(std::vector<KeptNodes>())) {
    Bitstring nodes = KnownOf(*parts.node_table, item.hostlist, excluded.unknown);
    if (item.count) {
      excluded.spares.push_back({std::move(nodes), *item.count});
    } else {
      excluded.always |= nodes;
    }
  }
  for (const std::string& name : SplitList(exclusions.partitions)) {
    const auto partition = std::ranges::find(parts.partitions, name, &Partition::name);
    if (partition != parts.partitions.end()) {
      excluded.always |= partition->nodes;
    } else if (excluded.unknown.empty()) {
      excluded.unknown = absl::StrCat("partition ", name);
    }
  }
  return excluded;
}

void AddExclusionKeys(KeyTable& table, SuspendExclusions& exclusions) {
  table.insert(table.end(),
               {ExclusionKey("SuspendExcNodes", exclusions.nodes,
                             [](absl::string_view text) { return ParseKeptNodes(text).status(); }),
                Text("SuspendExcParts", exclusions.partitions),
                ExclusionKey("SuspendExcStates", exclusions.states, CheckExcludedStates)
                    .Unset(std::nullopt)});
}

void AddPowerKeys(KeyTable& table, PowerSettings& power) {
  table.insert(
      table.end(),
      {Text("ResumeProgram", power.resume_program),
       Text("ResumeFailProgram", power.resume_fail_program),
       Text("SuspendProgram", power.suspend_program), SuspendTimeKey(power.suspend_time),
       Seconds("SuspendTimeout", power.suspend_timeout), RateKey("ResumeRate", power.resume_rate),
       RateKey("SuspendRate", power.suspend_rate)});
  AddExclusionKeys(table, power.exclusions);
}

void AddPowerKeys(KeyTable& table, Partition& partition) {
  table.insert(table.end(), {PowerTimeKey("SuspendTime", partition.suspend_time),
                             PowerTimeKey("SuspendTimeout", partition.suspend_timeout),
                             PowerTimeKey("ResumeTimeout", partition.resume_timeout),
                             Flag("PowerDownOnIdle", partition.power_down_on_idle)});
}

void AddPowerParameters(KeyTable& table, PowerSettings& power) {
  table.insert(
      table.end(),
      {Flag("cloud_dns", power.cloud_dns),
       Flag("cloud_reg_addrs", power.cloud_reg_addrs)
           .Remark("it sets NodeAddr, and not NodeHostname"),
       Flag("idle_on_node_suspend", power.idle_on_node_suspend),
       Number("max_powered_nodes", power.max_powered_nodes),
       Seconds("power_save_min_interval", power.min_interval).Remark("it is 1 by default")});
  AddWithoutEffect(table, "nodes are powered up and down when that is due", "power_save_interval");
}

void WorkOutPower(const std::string& name, ConfigParts& parts, Report& report) {
  report.MoveTo({.file = name});
  PowerSettings& power = parts.written.settings.power;
  if (!power.enabled()) return WarnOfIdleSettings(parts, report);
  const ExcludedNodes excluded = ResolveExclusions(parts, power.exclusions);
  if (!excluded.unknown.empty())
    report.Warn(
        absl::StrCat(excluded.unknown, " is excluded from power saving, but is not defined"));
  const std::vector<Node>& nodes = parts.node_table->nodes;
  const auto vague = std::ranges::find_if(
      nodes, [](const Node& node) { return node.cloud && node.detect_memory; });
  if (vague != nodes.end()) {
    report.Warn(absl::StrCat("cloud node ", vague->name,
                             " has no RealMemory, so it has 1 MB until it has been up once"));
  }
  const std::vector<PowerTimes> times = PowerTimesOf(parts);
  std::vector<std::string> sleepers;
  for (size_t node = 0; node < nodes.size(); ++node) {
    if (times[node].suspend_time != absl::InfiniteDuration() && !excluded.always.Test(node))
      sleepers.push_back(nodes[node].name);
  }
  std::ranges::sort(sleepers);
  if (!sleepers.empty())
    power.sleepers = std::make_shared<const std::vector<std::string>>(std::move(sleepers));
}

}  // namespace hpcsched::config
