// The plan while a pass makes it: what fits into it, and the starts and reservations that enter it.
// It knows nothing of the order of jobs.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <absl/container/inlined_vector.h>
#include <absl/functional/function_ref.h>

#include "sched/limits/limit_plan.h"
#include "sched/pass/node_search.h"
#include "sched/pass/power_budget.h"
#include "sched/pass/preemption.h"
#include "sched/plan.h"
#include "sched/timeline/license_plan.h"
#include "sched/timeline/occupancy.h"

namespace hpcsched::planning {

// Where and when a job, or one element of an array, can run.
struct Fit {
  enum class Means { kFreeResources, kSharing, kPreemption };
  struct Part {
    const Way* way = nullptr;
    Tick length = 0;
    selection::Placement placement;
    std::optional<IdleIndex::Fit> idle_nodes;  // Instead of `placement`.
  };

  Tick start = 0;
  absl::InlinedVector<Part, 1> parts;  // One for each component.
  Means means = Means::kFreeResources;
  Eviction eviction;  // For kPreemption. Its placement is a copy of the only part's.
};

class Draft {
 public:
  // With `standing`, jobs keep off the reservations of that earlier plan and take only what is
  // free.
  Draft(const SchedView& view, absl::Time now, const std::vector<Tick>* standing = nullptr);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  Tick now() const { return now_; }
  const Occupancy& occupancy() const { return occupancy_; }
  const Preemptor& preemptor() const { return preemptor_; }
  const LimitPlan& limits() const { return limits_; }
  std::optional<accounting::Breach> ExchangeRefusal(JobId job,
                                                    std::optional<accounting::Breach> refusal) {
    return limits_.ExchangeRefusal(job, std::move(refusal));
  }
  const Timeline& timeline() const { return outside_.timeline(); }

  // The times at which the job's begin time, deadline and reservation allow it to start.
  Window StartsOf(const JobDetails& job) const;
  // The nodes that the way may use, were they idle; null if its reservation is gone.
  const Timeline* TimelineOf(const Way& way);
  bool HasMoreNodesThanMayBePowered(const PendingJob& job) const {
    return power_ && job.nodes() > power_->most_nodes() && !DetailsOf(job).components_share_nodes;
  }
  bool LacksLicenses(const JobDetails& job);

  // A quick test, which is false if it cannot tell.
  bool IsKnownToLackFreeRoom(const JobDetails& job, Tick at_most = kNever) const {
    return job.only_class &&
           outside_.HasRefusedLess(*job.only_class, std::min(job.least_length, at_most));
  }
  bool IsKnownToLackRoomBefore(const JobDetails& job, Tick horizon) const {
    return job.only_class &&
           outside_.HasRefusedLessBefore(*job.only_class, job.least_length, horizon);
  }
  // For a job with a class. They search its nodes, so that those two can tell if there is no room.
  void LookForFreeRoom(const JobDetails& job) {
    outside_.PlaceNow(job.components.front().ways.front(), UserId(), job.least_length);
  }
  void LookForRoomBefore(const JobDetails& job, Tick horizon) {
    outside_.Earliest(job.components.front().ways.front(), job.least_length, {now_, horizon});
  }
  std::optional<Fit> FitNow(const PendingJob& job);
  bool EachComponentFitsAlone(const PendingJob& job);
  // In the place of the first of `victims` that suffice.
  std::optional<Fit> FitInsteadOf(const PendingJob& job, std::span<const RunIndex> victims);
  // At the first of `starts` that is after now.
  std::optional<Fit> FitLater(const PendingJob& job, Window starts);

  // Each takes the fit that was found last. Start adds a start to `plan`, or the preemptions for
  // one.
  void Start(const PendingJob& job, Fit fit, Plan& plan);
  // Returns its nodes, if `lists_nodes`.
  SlotList Reserve(const PendingJob& job, Fit fit, bool lists_nodes);
  // Those lists last as long as what this returns, which has to outlive the draft's use.
  SlotLists TakeSlotLists() { return std::exchange(slot_lists_, {}); }
  // What the job would be given, were its nodes idle.
  std::vector<ComponentStart> Sketch(Fit fit);

 private:
  const SetAside* ReservationOf(const Way& way) const;
  // Those of `starts` at which the way's reservation, if it has one, is open.
  Window StartsOf(const Way& way, Window starts) const;
  bool IsOpenAt(const Way& way, Tick start) const;
  NodeSearch& SearchOf(const Way& way);
  bool HasReservedLicenses(const Way& way) const;
  // `way` is of the job's first component.
  Tick EarliestLicenses(const JobDetails& job, const Way& way, Tick from, Tick length);
  // In any way.
  Tick EarliestLicenses(const JobDetails& job, Tick from, Tick length);

  // `find` keeps to the slots that it is given, unless those are null.
  std::optional<Fit> FitWithinLimits(const PendingJob& job,
                                     absl::FunctionRef<std::optional<Fit>(const Bitstring*)> find);
  // The same for max_powered_nodes, and from `within` on.
  std::optional<Fit> FitWithinPower(absl::FunctionRef<std::optional<Fit>(const Bitstring*)> find,
                                    const Bitstring* within = nullptr);
  std::optional<Fit> FitWayWithin(const Way& way, const Bitstring* within,
                                  absl::FunctionRef<std::optional<Fit>(const Way&)> fit_way) const;
  std::optional<Fit> FitFirstWay(const PendingJob& job,
                                 absl::FunctionRef<std::optional<Fit>(const Way&)> fit_way);
  std::optional<Fit> FitWayNow(const PendingJob& job, const Way& way);
  // With `chosen`, only those runs give way, and else those that the configuration allows.
  std::optional<Fit> FitByForce(const PendingJob& job, const Way& way,
                                std::span<const RunIndex> chosen = {});
  std::optional<Fit> FitWayLater(const JobDetails& job, const Way& way, Window starts);
  // Not before its nodes can be up, and on nodes that need no waking if that is just as soon.
  std::optional<FuturePlace> EarliestWhenUp(const Way& way, Tick length, Window starts);
  std::optional<Fit> FitComponentsAt(const PendingJob& job, Tick start,
                                     const Bitstring* within = nullptr);
  std::optional<Fit> FitComponentsBy(const PendingJob& job, Tick start, const Bitstring* within,
                                     Siblings siblings);
  std::optional<Fit> FitComponentsLater(const PendingJob& job, Window starts);

  // How long it waits for the last of its nodes, if it starts now.
  Tick BootTimeOf(const Fit& fit) const;
  ComponentStart Allocate(const Fit::Part& part, Fit::Means means, UserId user);
  Bitstring BusyCpusFor(const selection::PlacedNode& node, const Way& way, Fit::Means means) const;
  selection::Placement Consumed(Fit::Part& part) const;
  // For a job that is planned outside of the magnetic reservations.
  void KeepDrawnJobsFrom(Slot slot, Window window);
  // The timelines that have to know of what is reserved in `own`, with that one.
  absl::InlinedVector<Timeline*, 1> TimelinesBeside(Timeline& own);

  const SchedView& view_;
  const Inventory& inventory_;
  Tick now_;
  bool takes_only_free_;
  Occupancy occupancy_;
  SlotLists slot_lists_;
  NodeSearch outside_;
  std::vector<std::unique_ptr<NodeSearch>> inside_;  // For each reservation.
  std::vector<Timeline*> flexible_;  // Those of them whose jobs also compete outside.
  std::vector<Tick> drawn_until_;    // For each: by when a job that it draws in has to end.
  bool has_magnets_ = false;
  LicensePlan licenses_;
  Preemptor preemptor_;
  LimitPlan limits_;
  std::optional<PowerBudget> power_;
  int searches_among_awake_ = 0;
};

}  // namespace hpcsched::planning
