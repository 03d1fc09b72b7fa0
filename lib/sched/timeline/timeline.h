// What is free on each node from now on, as a pass adds its starts and reservations.
// Nothing is worked out for a node until it is asked for, so a short pass costs nothing in the size
// of the cluster or the number of running jobs.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>
#include <absl/strings/string_view.h>

#include "sched/state/view.h"
#include "sched/timeline/hole_index.h"
#include "sched/timeline/idle_index.h"
#include "sched/timeline/profile.h"
#include "sched/timeline/slot_lists.h"
#include "sched/timeline/split_node.h"
#include "select/placement.h"

namespace hpcsched::planning {

enum class HoldKind {
  kStart,        // Of what was free, from now.
  kOverlap,      // From now, of what others may still have: shared or preempted.
  kReservation,  // From a later time.
};

class Timeline {
 public:
  // For the jobs of the reservation `inside`, or if that is null for those of none.
  Timeline(const SchedView& view, Tick now, const SetAside* inside);

  const Inventory& inventory() const { return *view_.inventory; }
  Tick now() const { return now_; }
  const SetAside* inside() const { return inside_; }
  // Whether its jobs may have only a part of the node, which ProfileOf alone knows.
  bool Confines(Slot slot) const {
    return inside_ != nullptr && !inside_->flexible && inside_->parts.contains(slot);
  }
  // The nodes that its jobs may use.
  const Bitstring& allowed() const {
    return inside_ ? inside_slots_ : view_.held_resources.usable();
  }

  // When the first reservation on the node begins, be it a job's or an administrator's.
  Tick FirstReserved(Slot slot) const {
    return first_reserved_.empty() ? kNever : first_reserved_[slot];
  }
  const std::vector<Tick>& first_reserved() const { return first_reserved_; }
  // Until when the node has at least what is free on it at present.
  Tick ClearUntil(Slot slot) const { return overlapped_.Test(slot) ? now_ : FirstReserved(slot); }

  // Valid until the next hold.
  const Profile& ProfileOf(Slot slot) {
    if (!unapplied_.empty()) ApplyHolds();
    return BuiltProfileOf(slot);
  }
  // The whole stretch around `time` for which the node, which is idle then, is idle.
  Window IdleAround(Slot slot, Tick time);
  // With `pools` in it.
  IdleIndex& IdleIndexFor(std::span<const uint32_t> pools);
  // Of the moments after now. Valid until the next hold.
  HoleIndex& HoleIndexOf(uint32_t pool);
  // Says that what the index has at `spot` is too large, or is about to be.
  void Doubt(const HoleIndex::Spot& spot) { doubted_.push_back(spot); }
  // Counts a search of all nodes. The index costs as much as several, so the first few do without.
  bool IsWorthIndexingHoles() { return ++searches_ > kSearchesWithoutIndex; }

  // `consumed` is what the job takes from others, and `of` its reservation.
  void Hold(Window window, const selection::Placement& consumed, HoldKind kind,
            const SetAside* of = nullptr);
  // What HoldIdle has reserved in another timeline. This one must have no idle index.
  void HoldWhole(Window window, SlotList slots);
  // Reserves what IdleIndex::Find has just found, and returns the nodes. They have to last as long
  // as the timeline is used.
  SlotList HoldIdle(const IdleIndex::Fit& fit, Tick length, SlotLists& lists);

 private:
  static constexpr size_t kSearchesWithoutIndex = 4;

  // A placement, or whole nodes.
  struct UnappliedHold {
    Window window;
    size_t placed = 0;  // So many of `unapplied_nodes_`.
    SlotList slots;
    const SetAside* of = nullptr;
  };

  Profile& BuiltProfileOf(Slot slot) {
    return !profile_at_.empty() && profile_at_[slot] != nullptr ? *profile_at_[slot] : Build(slot);
  }
  // By their planned ends. Valid until the next call.
  std::span<const NodeHold> HoldsOn(const NodeUse& use);
  Profile& Build(Slot slot);
  void KeepReserved(Slot slot, std::span<const NodeHold> holds, Profile& profile);
  // False if no reservation splits the node.
  bool HoldOnSplitNode(Slot slot, const UnappliedHold& hold, AmountsView amounts);
  void ApplyHolds();
  void NoteHolesFrom(Slot slot, Tick time);
  void SubtractAllCpus(Slot slot, Profile& profile, Window window) const;
  void NoteReserved(Slot slot, Tick start);
  void IndexPool(uint32_t pool);
  void CarveIdle(const selection::PlacedNode& node, Window window, HoldKind kind);

  const SchedView& view_;
  Tick now_;
  const SetAside* inside_;
  Bitstring inside_slots_;
  std::vector<const SetAside*> closed_;  // The reservations that its jobs have to keep out of.
  std::vector<Tick> first_reserved_;     // Empty until there is one.
  Bitstring overlapped_;
  absl::flat_hash_map<Slot, SplitNode> split_;  // Of the nodes whose profiles are built.
  absl::InlinedVector<UnappliedHold, 2> unapplied_;
  absl::InlinedVector<selection::PlacedNode, 2> unapplied_nodes_;
  std::vector<NodeHold> predicted_holds_;
  std::vector<Profile> profiles_;     // Side by side, with room for all.
  std::vector<Profile*> profile_at_;  // Empty until one is built.
  std::optional<IdleIndex> idle_index_;
  size_t searches_ = 0;
  std::vector<std::unique_ptr<HoleIndex>> hole_indexes_;  // By pool; empty until one is built.
  std::vector<HoleIndex::Spot> doubted_;
};

}  // namespace hpcsched::planning
