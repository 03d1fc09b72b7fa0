// The earliest place for any demand: a sweep through time that follows which nodes have room, and
// asks the plugin only when together they have enough.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "hpcsched/select.h"
#include "sched/timeline/timeline.h"
#include "select/placement.h"

namespace hpcsched::planning {

struct SweepQuestion {
  const selection::Demand* demand = nullptr;
  bool fills_nodes = false;
  Tick length = 0;
  Window starts;  // All after now.
  const SelectPlugin* plugin = nullptr;
  std::optional<int> max_switches;
  // The plugin takes the nodes in the order in which it is offered them.
  bool takes_first_node = false;
  // No node has room between now and the first of `starts`.
  bool nothing_fits_earlier = false;
};

struct SweepAnswer {
  Tick start = 0;
  selection::Placement placement;
};

// What one sweep leaves to the next, so that it need not allocate.
class SweepMemory {
 public:
  struct Buffers;

  SweepMemory();
  ~SweepMemory();
  Buffers& buffers();

 private:
  std::unique_ptr<Buffers> buffers_;  // Null until they are used.
};

std::optional<SweepAnswer> Sweep(Timeline& timeline, SweepMemory& memory,
                                 const SweepQuestion& question);

// What is free throughout a window that begins after now.
class FutureOffers final : public selection::Offers {
 public:
  // `slots` are in their order. If `by_idle_preference`, they are reordered by IdlePreference.
  FutureOffers(Timeline& timeline, Window window, std::vector<Slot> slots, bool by_idle_preference);

  std::optional<Slot> Next() override;
  bool FreeOn(Slot slot, Amounts& free) override;
  bool IsVacant(Slot slot) override;

 private:
  Timeline& timeline_;
  Window window_;
  std::vector<Slot> slots_;
  size_t next_ = 0;
};

}  // namespace hpcsched::planning
