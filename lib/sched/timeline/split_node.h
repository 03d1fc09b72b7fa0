// A node of which reservations hold parts. What is open to a job there is no plain difference: a
// reservation's own jobs use up what it keeps before they take anything from the others.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include <absl/strings/string_view.h>

#include "sched/state/set_aside.h"
#include "sched/timeline/profile.h"

namespace hpcsched::planning {

class SplitNode {
 public:
  // `unheld` is what no job has.
  SplitNode(Slot slot, Profile unheld) : slot_(slot), unheld_(std::move(unheld)) {}

  // Both take a reservation with a part on the node, which outlives this.
  void KeepFor(const SetAside& aside, Tick until);
  void ConfineTo(const SetAside& aside);

  // For a job of `reservation`, which may be empty, that `unheld` lacks already.
  void Attribute(absl::string_view reservation, Window window, AmountsView amounts);
  void Hold(absl::string_view reservation, Window window, AmountsView amounts);

  // What is left for the jobs of the timeline.
  Profile Open() const;

 private:
  // Of its part, by the reservation's own jobs. It is negative where they have more.
  struct Unused {
    const SetAside* aside = nullptr;
    Profile profile;
  };

  Slot slot_;
  Profile unheld_;
  std::vector<Unused> kept_;
  std::optional<Unused> own_;
};

}  // namespace hpcsched::planning
