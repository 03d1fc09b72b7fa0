// The present during a pass: what the running jobs and the pass's own starts leave free.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_map.h>
#include <absl/functional/function_ref.h>

#include "sched/state/view.h"

namespace hpcsched::planning {

class Occupancy {
 public:
  explicit Occupancy(const SchedView& view)
      : view_(view), free_cpus_(view.held_resources.free_cpus()) {}

  const selection::FreeParts& FreeOn(Slot slot) const;
  // As in HeldResources.
  const Bitstring& open() const {
    EnterLatest();
    return open_ ? *open_ : view_.held_resources.open();
  }
  const Bitstring& idle() const {
    EnterLatest();
    return idle_ ? *idle_ : view_.held_resources.idle();
  }
  int64_t free_cpus() const { return free_cpus_; }
  bool has_exclusive_users() const {
    return started_exclusive_user_ || view_.held_resources.has_exclusive_users();
  }
  bool has_cpu_sharers() const {
    return started_cpu_sharer_ || view_.held_resources.has_cpu_sharers();
  }

  // Whether `tenancy` may be beside the users of the node's jobs, but for the runs in `ignored`.
  bool Admits(Slot slot, const Tenancy& tenancy,
              absl::FunctionRef<bool(RunIndex)> ignored = IgnoreNone) const;
  std::vector<CpuUser> CpuUsersOf(Slot slot,
                                  absl::FunctionRef<bool(RunIndex)> ignored = IgnoreNone) const;

  // `share` must stay where it is until the pass ends.
  void Take(const NodeShare& share, const Tenancy& tenancy, Amounts consumed);
  // For a job with --exclusive=topo that has taken `allocation`.
  void TakeNeighbours(const Allocation& allocation, const Tenancy& tenancy);
  // Whether no job has any of its CPUs.
  bool IsVacant(Slot slot) const {
    return FreeOn(slot).amounts[kCpus] == view_.inventory->ShapeOf(slot).capacity[kCpus];
  }

 private:
  struct Started {
    const NodeShare* share = nullptr;
    Tenancy tenancy;
  };
  struct ChangedNode {
    selection::FreeParts free;
    absl::InlinedVector<Started, 2> started;
  };

  struct Taken {
    Started by;
    Amounts consumed;  // Of its CPUs, only those that were free.
  };

  static bool IgnoreNone(RunIndex) { return false; }
  void EnterLatest() const {
    if (latest_) Enter();
  }
  void Enter() const;
  std::span<const Started> StartedOn(Slot slot) const;

  const SchedView& view_;
  // Most passes end with their only start, so the latest is not entered until somebody asks.
  mutable std::optional<Taken> latest_;
  mutable absl::node_hash_map<Slot, ChangedNode> changed_;
  std::vector<std::unique_ptr<const NodeShare>> neighbour_shares_;
  mutable std::optional<Bitstring> open_;
  mutable std::optional<Bitstring> idle_;
  int64_t free_cpus_;
  bool started_exclusive_user_ = false;
  bool started_cpu_sharer_ = false;
};

}  // namespace hpcsched::planning
