// Where and when one way of one component fits into a timeline.
#pragma once

#include <optional>
#include <vector>

#include "sched/state/view.h"
#include "sched/timeline/occupancy.h"
#include "sched/timeline/start_bounds.h"
#include "sched/timeline/sweep.h"
#include "sched/timeline/timeline.h"
#include "select/placement.h"

namespace hpcsched::planning {

// A place in the future: a placement, or nodes from the idle index.
struct FuturePlace {
  Tick start = kNever;
  selection::Placement placement;
  std::optional<IdleIndex::Fit> idle_nodes;
};

// The earlier components of a heterogeneous job, which the plan does not hold yet.
struct Siblings {
  selection::RemainingOffers::Taken taken;
  bool share_nodes = false;
  bool as_planned = false;  // A start takes the nodes that a reservation would.
  Tick boot_time = 0;       // All wait for the last node of any.
};

class NodeSearch {
 public:
  // `standing`, if not null, says for each node when an earlier plan's reservations begin.
  NodeSearch(const SchedView& view, const Occupancy& occupancy, Tick now, const SetAside* inside,
             const std::vector<Tick>* standing);

  Timeline& timeline() { return timeline_; }
  const Timeline& timeline() const { return timeline_; }

  // On what is free now and stays so for `length`.
  std::optional<selection::Placement> PlaceNow(const Way& way, UserId user, Tick length,
                                               const Siblings* siblings = nullptr);
  // Whether PlaceNow has found no room for a demand of the class that is no wider and no longer.
  bool HasRefusedLess(DemandClass demand, Tick length) const {
    return !occupancy_.has_exclusive_users() &&
           now_bounds_.BoundOf(demand, length) > timeline_.now();
  }
  // The same of Earliest, for the starts before `horizon`.
  bool HasRefusedLessBefore(DemandClass demand, Tick length, Tick horizon) const {
    return future_bounds_.BoundOf(demand, length) >= horizon;
  }
  // As PlaceNow, but also on CPUs that other jobs are willing to share.
  std::optional<selection::Placement> PlaceSharing(const Way& way, UserId user, Tick length);

  // These two are for times after now.
  std::optional<FuturePlace> Earliest(const Way& way, Tick length, Window starts);
  std::optional<selection::Placement> PlaceAt(const Way& way, Window window,
                                              const Siblings& siblings);
  // When the plan next changes on a node of `way`.
  Tick NextChange(const Way& way, Tick after);

 private:
  std::optional<selection::Placement> PlaceOnOffers(const Way& way, selection::Offers& offers,
                                                    const Siblings* siblings);
  std::optional<FuturePlace> Search(const Way& way, Tick length, Window starts, bool from_bound);
  const SelectPlugin& PluginForFuture(const Way& way, Tick start) const;

  const SchedView& view_;
  const Occupancy& occupancy_;
  const std::vector<Tick>* standing_;
  bool is_inside_;
  Timeline timeline_;
  SweepMemory sweep_memory_;
  ClassBounds now_bounds_{/*one_start=*/true};
  ClassBounds future_bounds_;
};

}  // namespace hpcsched::planning
