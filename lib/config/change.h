// The changed copies of a Config that scontrol or a node asks for. Every node keeps its index.
//
// The keys are those of slurm.conf, in any letter case; the keys Nodes+ and Nodes- (from Nodes+=n3)
// add and remove. A key that is unknown, has no effect or has a bad value is InvalidArgument.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "hpcsched/bitstring.h"
#include "hpcsched/config.h"

namespace hpcsched {

// A stored change may name dynamic nodes that have been deleted since.
enum class UnknownNodes { kRefused, kAwaited };

// AlreadyExists or NotFound for the name.
absl::StatusOr<ConfigPtr> WithNewPartition(const Config& old, absl::string_view name,
                                           std::span<const KeyValue> values,
                                           UnknownNodes unknown = UnknownNodes::kRefused);
absl::StatusOr<ConfigPtr> WithChangedPartition(const Config& old, absl::string_view name,
                                               std::span<const KeyValue> values,
                                               UnknownNodes unknown = UnknownNodes::kRefused);
absl::StatusOr<ConfigPtr> WithoutPartition(const Config& old, absl::string_view name);

// Features (or AvailableFeatures), ActiveFeatures, Weight, Gres, CpuBind, NodeAddr, NodeHostname.
// The last two take a name for each node, in the order of `hostlist`, or one for all.
absl::StatusOr<ConfigPtr> WithChangedNodes(const Config& old, const Bitstring& nodes,
                                           std::span<const KeyValue> values,
                                           absl::string_view hostlist = "");

// As they are in `hostlist`, if it has them by name.
std::vector<size_t> NodesInOrder(const Config& config, const Bitstring& nodes,
                                 absl::string_view hostlist);

ConfigPtr WithDampening(const Config& old, int factor);

// Gives each node without RealMemory what `memory_of` says its machine has, or has it await that.
// Returns `config` itself if nothing changes.
ConfigPtr WithMachineMemory(ConfigPtr config,
                            absl::FunctionRef<std::optional<Megabytes>(const Node&)> memory_of);

}  // namespace hpcsched
