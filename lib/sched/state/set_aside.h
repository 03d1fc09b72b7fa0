// A Reservation, for the planner.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "base/time_zone.h"
#include "model/reservation.h"
#include "sched/state/job_details.h"
#include "sched/ticks.h"

namespace hpcsched::planning {

struct SetAside {
  // Counts, not particular cores and devices.
  struct Part {
    Amounts kept;  // From others, less what its own jobs have.
    Amounts most;  // For its own jobs together. Huge for what it does not limit.
  };

  std::string name;
  Bitstring slots;
  absl::flat_hash_map<Slot, Part> parts;  // Of those slots that it does not hold whole.
  LicenseCounts licenses;
  // The present or next occurrence first. The last of a recurring one stands for all later ones.
  std::vector<Window> windows;
  std::optional<Tick> lead;  // Set if it floats: its one window begins this long after now.
  bool maintenance = false;
  bool overlap = false;
  bool flexible = false;
  bool magnetic = false;

  // One of `windows`, as it lies at `now`. It may be empty.
  Window At(Window window, Tick now) const {
    return lead ? Window{now + *lead, window.end} : window;
  }
  // The first occurrence that is not over at `now`.
  std::optional<Window> NextAt(Tick now) const;
  // Null if it holds the node whole, or not at all.
  const Part* PartOn(Slot slot) const;
  // False if it keeps the jobs of `inside` from nothing. Null stands for the jobs of none.
  bool MayHinder(const SetAside* inside) const;
  // Until when it keeps what it has of one of its slots from those jobs; -kNever for not at all.
  Tick KeepsUntil(Slot slot, const SetAside* inside) const;
};

SetAside ToSetAside(const Inventory& inventory, const Reservation& reservation, TimeZone zone);
// Its cores and generic resources, and as large a share of the memory as of the CPUs.
Amounts AmountsOfPart(const Inventory& inventory, Slot slot, const ReservedPart& part);

}  // namespace hpcsched::planning
