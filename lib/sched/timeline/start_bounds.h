// What a pass has learnt about when jobs cannot start. A plan only fills up, so none of it goes
// stale, and later searches begin where earlier ones ended.
#pragma once

#include <cstdint>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include "sched/state/job_details.h"
#include "sched/ticks.h"

namespace hpcsched::planning {

// No job starts before one of its kind that is no wider and no longer.
class ClassBounds {
 public:
  // -kNever if nothing is known.
  Tick BoundOf(DemandClass job, Tick length) const;
  // `start` must be later than BoundOf.
  void Learn(DemandClass job, Tick length, Tick start);

 private:
  struct Fact {
    int64_t width = 0;
    Tick length = 0;
    Tick start = 0;
  };

  // For each kind the facts that no other implies, by start.
  absl::flat_hash_map<uint64_t, std::vector<Fact>> facts_;
};

// What one node has to offer for how long, in a form that can be compared.
struct Footprint {
  const selection::NodeSet* nodes = nullptr;
  absl::InlinedVector<int, 4> gres_kinds;
  // The length, the count of each generic resource, then CPUs and memory for each shape.
  absl::InlinedVector<int64_t, 8> sizes;

  static Footprint Of(const Inventory& inventory, const selection::Demand& demand, Tick length);
  bool IsWithin(const Footprint& other) const;
};

// No node of a block has room for a footprint before it has room for a smaller one.
class BlockBounds {
 public:
  explicit BlockBounds(size_t node_count);

  size_t block_size() const { return block_size_; }
  // A time for each block, for the caller to raise. Valid until the next call.
  std::vector<Tick>& For(Footprint footprint);

 private:
  struct Table {
    Footprint footprint;
    std::vector<Tick> bounds;
    uint64_t last_used = 0;
    Tick least = -kNever;
  };

  size_t block_size_;
  size_t block_count_;
  std::vector<Table> tables_;
  size_t lent_ = 0;  // The table that For returned last.
  uint64_t uses_ = 0;
};

}  // namespace hpcsched::planning
