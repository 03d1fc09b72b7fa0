// The metrics by partition, node, account and type of GPU. Each label has a bound on its values.
#pragma once

#include <array>
#include <cstddef>

#include "core/query/answer.h"
#include "core/query/exposition.h"

namespace hpcsched::query {

// The first in the configuration.
inline constexpr size_t kMostLabelledPartitions = 200;
inline constexpr size_t kMostLabelledNodes = 5'000;
inline constexpr size_t kMostLabelledGpuTypes = 32;
// The busiest.
inline constexpr size_t kMostLabelledAccounts = 500;
// The value under which further accounts and types are summed.
inline constexpr absl::string_view kOtherLabel = "(other)";

inline constexpr auto kNodeConditions = std::to_array<absl::string_view>(
    {"allocated", "completing", "down", "drained", "draining", "idle", "mixed", "not_responding",
     "powered_down", "powering_down", "powering_up", "rebooting"});
// One of those, or empty for a FUTURE node.
absl::string_view NodeCondition(const NodeRow& node);

// `cluster` has every node. What PrivateData keeps from users is left out.
void ExposeByLabel(const Snapshot& snapshot, const ClusterView& cluster, Exposition& out);

}  // namespace hpcsched::query
