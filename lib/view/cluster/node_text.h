// What sinfo and scontrol say alike about nodes and reservations.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>
#include <absl/time/time.h>

#include "protocol/queries.h"

namespace hpcsched::view {

// In the order in which sinfo sorts them.
enum class NodeBase : uint8_t { kUnregistered, kDown, kIdle, kAllocated, kMixed, kFuture };

// Slurm's model of a node's state: one base and any flags.
struct NodeState {
  NodeBase base = NodeBase::kUnregistered;
  bool reserved = false;
  bool drain = false;
  bool fail = false;
  bool completing = false;
  bool silent = false;
  bool maintenance = false;
  bool reboot_requested = false;
  bool reboot_issued = false;
  bool dynamic_future = false;
  bool dynamic_normal = false;
  bool cloud = false;
  PowerState power = PowerState::kOn;
  bool power_down_requested = false;
  bool power_up_requested = false;
  bool blocked = false;

  static NodeState Of(const NodeRow& node);

  bool busy() const {
    return base == NodeBase::kAllocated || base == NodeBase::kMixed || completing;
  }
  bool out_of_service() const { return drain || fail || base == NodeBase::kDown; }
  int64_t order() const;

  absl::string_view BaseName() const;      // "MIXED"
  std::vector<std::string> Names() const;  // "MIXED" and "DRAIN"
  std::string Complete() const;            // "MIXED+DRAIN"
  std::string Long() const;                // "draining"
  std::string Compact() const;             // "drng"
};

// "POWERED_DOWN" and the like; empty for a node that is on.
absl::string_view PowerStateName(PowerState state);
std::string NodeGresText(const NodeRow& node);
std::string NodeGresUsedText(const NodeRow& node);
// For Node::cpu_bind: "cores", and the bit that stands for it in Slurm's API.
std::string CpuBindText(const std::string& unit);
int CpuBindBit(absl::string_view unit);
std::optional<int64_t> LoadInHundredths(const NodeMachine& machine);
std::optional<int64_t> FreeMegabytes(const NodeMachine& machine);
// The names of those of `partitions` that have the node.
std::vector<std::string> PartitionsOf(const NodeRow& node,
                                      std::span<const PartitionRow> partitions);

std::vector<std::string> ReservationFlags(const Reservation& reservation);
absl::string_view ReservationStateText(const Reservation& reservation, absl::Time now);

}  // namespace hpcsched::view
