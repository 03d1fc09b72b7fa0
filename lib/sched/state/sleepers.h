// Which nodes power saving has down, and when each of them can be up.
#pragma once

#include <cstddef>
#include <vector>

#include <absl/container/btree_map.h>

#include "hpcsched/bitstring.h"
#include "sched/sched_state.h"
#include "sched/ticks.h"
#include "select/placement.h"

namespace hpcsched::planning {

class Sleepers {
 public:
  using Depth = NodeSleep::Depth;
  // By when some nodes are up: those that are waking, and with them those that are woken now.
  struct UpTimes {
    Tick waking = 0;
    Tick all = 0;
  };

  // Of no nodes, for a cluster that does not save power.
  explicit Sleepers(size_t nodes = 0)
      : nodes_(nodes), awake_(Bitstring::Full(nodes)), up_or_waking_(awake_), powered_(awake_) {}

  void Set(Slot slot, const NodeSleep& sleep);

  bool saves_power() const { return !nodes_.empty(); }
  // Whether a job could be given a node now that it would have to wait for.
  bool any() const { return waking_ + asleep_ > 0; }
  bool Has(Depth depth) const;
  Depth DepthOf(Slot slot) const { return nodes_[slot].depth; }
  const Bitstring& awake() const { return awake_; }
  const Bitstring& up_or_waking() const { return up_or_waking_; }
  const Bitstring& powered() const { return powered_; }
  // Those that are falling asleep, and until when.
  const absl::btree_map<Slot, Tick>& falling() const { return falling_; }
  // How long a job that is given these nodes now waits for the last of them.
  Tick BootTimeOf(const selection::Placement& placement, Tick now) const;
  UpTimes UpTimesOf(const Bitstring& slots, Tick now) const;

 private:
  void Count(Depth depth, int sign);

  std::vector<NodeSleep> nodes_;
  Bitstring awake_;
  Bitstring up_or_waking_;
  Bitstring powered_;
  absl::btree_map<Slot, Tick> falling_;
  int waking_ = 0;
  int asleep_ = 0;
};

}  // namespace hpcsched::planning
