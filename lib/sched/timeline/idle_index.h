// When nodes are wholly idle in a plan, arranged so that a job for whole nodes finds its place
// without looking at them one by one. Nodes of one pool that are idle over the same stretch of time
// form one gap.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <absl/container/btree_map.h>
#include <absl/container/inlined_vector.h>

#include "sched/ticks.h"

namespace hpcsched::planning {

// Of nodes that are all idle when a job needs them, which it takes first: the lightest, then those
// that came free last, then those that are needed again first. That leaves the least time unused.
struct IdlePreference {
  uint32_t weight = 0;
  Tick negated_start = 0;
  Tick end = 0;
  uint32_t pool = 0;

  static IdlePreference Of(const Inventory& inventory, uint32_t pool, Window idle) {
    return {inventory.pools()[pool].weight, -idle.start, idle.end, pool};
  }
  friend auto operator<=>(const IdlePreference&, const IdlePreference&) = default;
};

class IdleIndex {
 public:
  // The lowest `count` nodes of a gap.
  struct Pick {
    IdlePreference gap;
    size_t count = 0;
  };
  struct Fit {
    Tick start = 0;
    size_t count = 0;
    std::vector<Pick> picks;
  };

  explicit IdleIndex(const Inventory& inventory)
      : inventory_(inventory), pools_(inventory.pools().size()) {}

  // A pool is in the index from the first call of Open for it.
  bool Has(uint32_t pool) const { return pools_[pool] != nullptr; }
  void Open(uint32_t pool) { pools_[pool] = std::make_unique<PoolGaps>(); }
  void Add(uint32_t pool, Window idle, std::span<const Slot> slots);
  // `slot`, which is idle for just `idle`, becomes busy during `busy`.
  void Carve(uint32_t pool, Window idle, Slot slot, Window busy);

  // The first start within `starts` at which `count` nodes of `pools` are idle for `length`.
  std::optional<Fit> Find(std::span<const uint32_t> pools, size_t count, Tick length,
                          Window starts);
  // Makes the nodes of `fit` busy and sets `taken`, which has room for just those, to them. Nothing
  // may have changed since it was found.
  void Take(const Fit& fit, Tick length, std::span<Slot> taken);

 private:
  struct Gap {
    absl::InlinedVector<Slot, 4> slots;
    bool sorted = true;  // Highest first, so that the lowest are cheap to remove.

    void Sort();
  };
  using Gaps = absl::btree_map<Window, Gap>;
  // By the number of bits in their length, so that a search passes over those that are too short.
  struct PoolGaps {
    std::array<Gaps, 64> by_length;
    uint64_t used = 0;
  };
  struct Met {
    Window idle;
    size_t count = 0;
    uint32_t pool = 0;
  };
  struct Cursor {
    Tick due = 0;  // No gap that it has yet to pass begins earlier and is long enough.

    Gaps::const_iterator next;
    Gaps::const_iterator end;
    uint32_t pool = 0;
  };

  Gaps& GapsOf(uint32_t pool, Window idle);
  void AddRemainders(uint32_t pool, Window idle, Window busy, std::span<const Slot> slots);
  void OpenCursors(std::span<const uint32_t> pools, Tick length, Tick from);
  // Meets the gaps that begin by `until` and are long enough, and returns how many nodes they have.
  size_t Advance(Cursor& cursor, Tick until, Tick least_end, Tick length);
  // kNever if there is none.
  Tick FirstStartAmongMet(Tick from, Tick length, size_t count);
  Fit Choose(Window needed, size_t count) const;

  const Inventory& inventory_;
  std::vector<std::unique_ptr<PoolGaps>> pools_;
  // Of one search; kept for their memory.
  std::vector<Cursor> cursors_;

  std::vector<Met> met_;
  std::vector<std::pair<Tick, int64_t>> changes_;  // In the number of nodes that would do.
};

}  // namespace hpcsched::planning
