#include "core/admin/suspend_exclusions.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "base/keywords.h"
#include "base/status_macros.h"
#include "config/key_table.h"
#include "config/parts.h"
#include "config/power.h"
#include "core/nodes/power.h"
#include "hpcsched/hostlist.h"

namespace hpcsched::core {
namespace {

constexpr size_t kMaxExclusionBytes = 1 << 20;

std::vector<std::string> Combined(std::vector<std::string> items,
                                  const std::vector<std::string>& others, bool adds) {
  const absl::flat_hash_set<std::string> named(others.begin(), others.end());
  std::erase_if(items, [&](const std::string& item) { return named.contains(item); });
  if (adds) items.insert(items.end(), others.begin(), others.end());
  return items;
}

absl::StatusOr<std::string> CombinedNodes(absl::string_view old, absl::string_view given,
                                          bool adds) {
  if (absl::StrContains(old, ':') || absl::StrContains(given, ':'))
    return absl::InvalidArgumentError("+= and -= do not go with a count in SuspendExcNodes");
  ASSIGN_OR_RETURN(std::vector<std::string> names, ExpandHostlist(old));
  ASSIGN_OR_RETURN(const std::vector<std::string> others, ExpandHostlist(given));
  names = Combined(std::move(names), others, adds);
  std::ranges::sort(names, HostnameLess);
  return CompressHostlist(names);
}

absl::Status ChangeExclusion(const Setting& setting, SuspendExclusions& exclusions) {
  absl::string_view key = setting.key;
  const bool adds = absl::ConsumeSuffix(&key, "+");
  const bool is_relative = adds || absl::ConsumeSuffix(&key, "-");
  config::KeyTable keys;
  config::AddExclusionKeys(keys, exclusions);
  if (config::FindKey(keys, key) == nullptr)
    return absl::InvalidArgumentError(absl::StrCat(key, " is no exclusion from power saving"));
  const bool of_states = IsNamed(key, "SuspendExcStates");
  std::string value = of_states ? absl::AsciiStrToUpper(setting.value) : setting.value;
  if (is_relative && IsNamed(key, "SuspendExcNodes")) {
    ASSIGN_OR_RETURN(value, CombinedNodes(exclusions.nodes, value, adds));
  } else if (is_relative) {
    const std::string old =
        of_states ? absl::AsciiStrToUpper(exclusions.states) : exclusions.partitions;
    value = absl::StrJoin(Combined(config::SplitList(old), config::SplitList(value), adds), ",");
  }
  if (value.size() > kMaxExclusionBytes)
    return absl::InvalidArgumentError(absl::StrCat(key, " may have 1 MiB at most"));
  config::Report report;
  return config::FindKey(keys, key)->read(value, report);
}

}  // namespace

absl::Status SetSuspendExclusions(ClusterState& state, const SetSuspendExclusionsRequest& request) {
  if (!state.settings().power.enabled()) {
    return absl::FailedPreconditionError(
        "Requested operation is presently disabled\npower saving needs ResumeProgram and "
        "SuspendProgram");
  }
  SuspendExclusions exclusions = ExclusionsOf(state);
  for (const Setting& setting : request.settings) {
    RETURN_IF_ERROR(ChangeExclusion(setting, exclusions));
    // Only the names that are given now have to exist.
    SuspendExclusions given;
    if (absl::EndsWith(setting.key, "-") || !ChangeExclusion(setting, given).ok()) continue;
    const std::string unknown =
        config::ResolveExclusions(ConfigAccess::PartsOf(*state.config), given).unknown;
    if (!unknown.empty()) return absl::InvalidArgumentError(absl::StrCat("there is no ", unknown));
  }
  state.cluster.suspend_exclusions = std::move(exclusions);
  state.cluster_unsaved = true;
  FollowExclusions(state);
  return absl::OkStatus();
}

void ResetSuspendExclusions(ClusterState& state) {
  if (state.settings().power.keep_exclusions || !state.cluster.suspend_exclusions) return;
  state.cluster.suspend_exclusions.reset();
  state.cluster_unsaved = true;
  FollowExclusions(state);
}

}  // namespace hpcsched::core
