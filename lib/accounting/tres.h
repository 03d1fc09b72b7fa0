// Trackable resources: what limits and usage are counted in. They are named as in Slurm: "cpu",
// "mem", "node", "billing", "gres/gpu", "gres/gpu:a40" and "license/matlab".
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <absl/container/inlined_vector.h>
#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <absl/time/time.h>

#include "hpcsched/allocation.h"
#include "hpcsched/config.h"

namespace hpcsched::accounting {

inline constexpr absl::string_view kCpuTres = "cpu";
inline constexpr absl::string_view kMemoryTres = "mem";
inline constexpr absl::string_view kNodeTres = "node";
inline constexpr absl::string_view kBillingTres = "billing";

// Amounts of resources. It points into what it was made from.
struct Footprint {
  struct GresCount {
    absl::string_view name;
    absl::string_view type;
    int64_t count = 0;
  };

  int64_t nodes = 0;
  int64_t cpus = 0;
  Megabytes memory;
  absl::InlinedVector<GresCount, 1> gres;
  std::span<const LicenseRequest> licenses;

  // The entry for that name and type, which is added if it is missing.
  int64_t& CountOfGres(absl::string_view name, absl::string_view type);
};

// What a job takes, or the least that it would.
struct JobSize {
  Footprint total;
  Footprint per_node;  // The most of each on any one node.
  absl::Duration time_limit;
  std::vector<NodeIndex> nodes;  // Empty until they are chosen.

  void AddNode(NodeIndex node, const Footprint& part);
};

JobSize SizeOf(const Allocation& allocation, absl::Duration time_limit);

// A partition's TRESBillingWeights. Without any, a job is billed for its CPUs.
struct Billing {
  std::span<const TresWeight> weights;
  bool largest_only = false;  // PriorityFlags=MAX_TRES
};

// The empty name counts the job itself, and gives 1. Only billing has a fraction.
double AmountOf(absl::string_view tres, const Footprint& footprint, const Billing& billing);
// Every name under which `footprint` has something, the empty one first.
std::vector<std::string> TresNamesOf(const Footprint& footprint);

// Those that the cluster has, in the order in which they are shown.
std::vector<std::string> TresNamesOf(const Config& config);
bool IsShownBefore(absl::string_view tres, absl::string_view other);

// A count, or for memory a size such as "4G".
absl::StatusOr<int64_t> ParseTresAmount(absl::string_view tres, absl::string_view text);
std::string FormatTresAmount(absl::string_view tres, int64_t amount);

}  // namespace hpcsched::accounting
