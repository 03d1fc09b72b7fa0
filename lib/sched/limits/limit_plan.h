// The limits of accounts and QOS during one pass, as its starts and reservations use them up.
// A job without limits costs a test of a pointer.
#pragma once

#include <optional>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/time/time.h>

#include "accounting/ledger.h"
#include "sched/state/view.h"

namespace hpcsched::planning {

struct Fit;

// Those that the job can least do without come first: what it names, and then where it has most
// tasks.
std::vector<Slot> SlotsByNeed(const Fit& fit);

struct LeastMemory {
  Megabytes per_node;
  Megabytes total;
};
// By the smallest of the demand's nodes.
LeastMemory LeastMemoryOf(const Inventory& inventory, const selection::Demand& demand);
// No placement of the demand takes less.
accounting::JobSize LeastSizeOf(const Inventory& inventory, const selection::Demand& demand);

// Has a job that could take more or fewer nodes take no more than it may. Returns whether that
// changed the demand.
bool KeepWithinNodeLimit(const accounting::Terms& terms, selection::Demand& demand);

class LimitPlan {
 public:
  LimitPlan(const SchedView& view, absl::Time now);
  LimitPlan(const LimitPlan&) = delete;
  LimitPlan& operator=(const LimitPlan&) = delete;

  // Whether it is worth looking for nodes.
  bool MightStart(const Way& way) const {
    return !way.is_limited() || !Check(started_, way, accounting::NodeGuess::kNodesInUse);
  }
  // With all that the fit would take. A refusal is remembered for BreachOf.
  bool MayStart(const PendingJob& job, const Fit& fit) {
    return !DetailsOf(job).is_limited || CheckFit(job, fit);
  }
  // If MayStart has just refused `fit` for a limit on a group's nodes, the slots to try instead:
  // the group's own, and as many of the fit's others as it may add. At least one of those is left
  // out.
  std::optional<Bitstring> SlotsWithinLimit(const PendingJob& job, const Fit& fit) const;
  // Nothing is reserved for a job that a limit holds, nor for more jobs than a limit lets run.
  bool MayReserve(const PendingJob& job) const {
    return !DetailsOf(job).is_limited || (!refused_.contains(job.id()) && !BreachIn(planned_, job));
  }
  bool MayReserve(const PendingJob& job, const Way& way) const {
    if (way.terms == nullptr) return true;
    return !way.terms->no_reserve && job.priority() >= way.terms->least_priority_to_reserve &&
           (!way.is_limited() || !Check(planned_, way, accounting::NodeGuess::kNewNodes));
  }
  // What keeps the job from starting, if that is a limit.
  std::optional<accounting::Breach> BreachOf(const PendingJob& job) const {
    if (!DetailsOf(job).is_limited) return std::nullopt;
    const auto refused = refused_.find(job.id());
    return refused != refused_.end() ? refused->second : BreachIn(started_, job);
  }

  // Replaces what MayStart has remembered, and returns that.
  std::optional<accounting::Breach> ExchangeRefusal(JobId job,
                                                    std::optional<accounting::Breach> refusal);

  void NoteStart(const Fit& fit);
  void NoteReservation(const Fit& fit);

 private:
  std::optional<accounting::Breach> Check(const accounting::Ledger& ledger, const Way& way,
                                          accounting::NodeGuess guess) const;
  std::optional<accounting::Breach> BreachIn(const accounting::Ledger& ledger,
                                             const PendingJob& job) const;
  bool CheckFit(const PendingJob& job, const Fit& fit);
  void Enter(const Fit& fit, accounting::Ledger& ledger) const;

  const Inventory& inventory_;
  absl::Time now_;
  accounting::Ledger started_;
  accounting::Ledger planned_;  // With the reservations too.
  absl::flat_hash_map<JobId, accounting::Breach> refused_;
};

}  // namespace hpcsched::planning
