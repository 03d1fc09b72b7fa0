// Reservations of cores and generic resources: what is left for one, and its part of each node.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "core/state/cluster_state.h"
#include "select/inventory.h"

namespace hpcsched::core {

inline bool IsOfParts(const Reservation& reservation) {
  return !reservation.core_counts.empty() || !reservation.gres.empty();
}

// Whether what it asks for makes sense on this cluster.
absl::Status CheckAskedParts(const ClusterState& state, const Reservation& wanted);

// What its rivals, and the jobs that run past its start, leave to a reservation on each node.
class RoomForParts {
 public:
  enum class Jobs : uint8_t { kCounted, kIgnored };

  // It keeps `wanted`.
  RoomForParts(const ClusterState& state, const Reservation& wanted, Jobs jobs);

  // Those that other reservations hold whole.
  const Bitstring& taken() const { return taken_; }
  // Those of `nodes` that could be one of `count` that share it evenly.
  Bitstring WithRoomForOneOf(size_t count, Bitstring nodes) const;
  // One node that has room for all of it, or else the first that have together. `kept` come first.
  std::optional<Bitstring> Gather(const Bitstring& nodes, const Bitstring& kept) const;
  // Each node gets a part. Unless `evenly`, the first get as much as they have room for.
  absl::StatusOr<std::vector<ReservedPart>> Share(std::span<const NodeIndex> nodes,
                                                  bool evenly) const;
  // Whether there is room for the parts that it has.
  absl::Status CheckPresentParts() const;

 private:
  void Subtract(NodeIndex node, const selection::Amounts& amounts);
  const selection::Shape& ShapeOf(NodeIndex node) const;
  int64_t CoresOn(NodeIndex node) const;
  int64_t GresOn(NodeIndex node, const GresTotal& asked, const ReservedPart& beside = {}) const;
  void AddGres(NodeIndex node, GresTotal asked, ReservedPart& part) const;
  int CoresBeside(NodeIndex node, const ReservedPart& part) const;
  absl::Status ShareCores(std::span<const NodeIndex> nodes, bool evenly,
                          std::vector<ReservedPart>& parts) const;

  const selection::Inventory& inventory_;
  const Reservation& wanted_;
  Bitstring taken_;
  std::vector<selection::Amounts> room_;  // By NodeIndex.
};

}  // namespace hpcsched::core
