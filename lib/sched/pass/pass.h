// The Pass that a policy is handed.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>
#include <absl/functional/function_ref.h>

#include "hpcsched/policy.h"
#include "sched/pass/availability.h"
#include "sched/pass/draft.h"
#include "sched/pass/plan_snapshot.h"
#include "sched/pass/proposal.h"
#include "sched/planner.h"

namespace hpcsched::planning {

class PolicyPass final : public Pass {
 public:
  // What the pass has done for one job.
  struct Progress {
    int64_t started = 0;
    int64_t awaiting_victims = 0;
    int64_t reserved = 0;
    Tick start = kNever;  // Of its first reservation.
    SlotList slots;
  };

  PolicyPass(const SchedView& view, absl::Time now, PlanOptions options,
             bool policy_preempts = false);

  absl::Time now() const override { return now_; }
  const Config& config() const override { return view_.inventory->config(); }
  PendingJobs pending() const override { return view_.queue.jobs(); }
  std::vector<RunningJob> running() const override;
  int64_t free_cpus() const override { return sheet_->draft.occupancy().free_cpus(); }
  ResourceAmounts FreeOn(NodeIndex node) const override;
  ResourceAmounts Free() const override;
  ResourceAmounts Total() const override;
  int64_t max_startable_cpus() const override;
  bool CanStart(const PendingJob& job) override;
  bool CanStart(const PendingJob& job, const SlotOptions& options) override;
  std::optional<absl::Time> Earliest(const PendingJob& job, const SlotOptions& options) override;
  absl::Status Start(const PendingJob& job) override;
  absl::Status Start(const PendingJob& job, const SlotOptions& options) override;
  std::optional<absl::Time> Reserve(const PendingJob& job, const SlotOptions& options) override;
  absl::Status ExpectEnd(JobId job, absl::Time end) override;
  PlanMark Mark() const override {
    return decisions_.empty() ? PlanMark() : decisions_.back().mark;
  }
  absl::Status GoBackTo(PlanMark mark) override;
  bool wants_forecast() const override { return options_.forecast; }
  void WakeAt(absl::Time time) override;
  bool ShouldStop() override;

  Draft& draft() { return sheet_->draft; }
  const Progress& ProgressOf(const PendingJob& job) const;
  Plan Finish() &&;

  // For the built-in policies, which need not look at each job of a long queue.
  const JobQueue& queue() const { return view_.queue; }
  // For a walk that looks at every job: has the next few fetched from memory meanwhile.
  void PrefetchBehind(JobQueue::Position at) const;
  // False only if the job cannot start, however much more is planned.
  bool MayYetStart(const PendingJob& job);
  // False only if none of the jobs that `least` stands for can.
  bool MayYetStart(const LeastJob& least);
  // The first from `from` on for which that holds, or the end.
  JobQueue::Position FindStartable(JobQueue::Position from);
  // Whether a reservation may be made after that of a later job that ends before it begins. That
  // gives each the same time and place, but that jobs for whole nodes choose among equally idle
  // ones by what is planned around them. So on several nodes it takes a long queue.
  bool MayPutOffReservations() const;
  // Calls `visit` on the jobs that wait for room and may have some before `horizon`, until it
  // returns false. Returns that job's position, or else `until`.
  JobQueue::Position ForEachWaitingBefore(Tick horizon, JobQueue::Position from,
                                          JobQueue::Position until,
                                          absl::FunctionRef<bool(JobQueue::Position)> visit);
  // Reserve in two parts, for one element of a job of queue(): where it would be, if that is before
  // `horizon`; and entering what was just found.
  std::optional<Fit> NextPlaceOf(const PendingJob& job, Tick horizon);
  void ReserveElement(const PendingJob& job, Fit fit);

 private:
  // All that the decisions change. Going back to a mark begins a new one.
  struct Sheet {
    Sheet(const SchedView& view, absl::Time now) : draft(view, now), availability(view, draft) {}

    Draft draft;
    Availability availability;
    Plan plan;
    absl::InlinedVector<QueueKey, 2> start_keys;  // For each of the plan's starts.
    absl::flat_hash_map<JobId, Progress> progress;
    // What CanStart found last, until the plan changes.
    const JobDetails* fitted_job = nullptr;
    std::optional<Fit> fitted;
    Bitstring closed_to_endless_jobs;
    bool was_searched = false;
    bool reserves_licenses = false;
    bool awaits_victims = false;
  };

  // A call that changed the plan.
  struct Decision {
    enum class Kind { kStart, kReserve, kReserveElement };

    PlanMark mark;
    const PendingJob* job = nullptr;             // In the queue.
    std::unique_ptr<const SlotOptions> options;  // Null for the usual ones.
    Kind kind = Kind::kStart;
  };

  // The queue's own entry, or null.
  const PendingJob* Find(const PendingJob& job) const;
  std::optional<RunIndex> FindRun(JobId job);
  absl::StatusOr<std::vector<RunIndex>> VictimsIn(const SlotOptions& options);
  const SchedView& predicted_view() const { return corrected_ ? *corrected_ : view_; }

  int64_t ElementsLeft(const PendingJob& job) const;
  int64_t ElementsToReserve(const PendingJob& job) const;
  bool IsKnownNotToFit(const PendingJob& job, const SlotOptions& options) const;
  std::optional<Fit> FitNow(const PendingJob& job, std::span<const RunIndex> victims = {});
  // Sets `planned` to the form of the job that fits.
  std::optional<Fit> FitLater(const Proposal& proposal, Window starts, const PendingJob*& planned);
  absl::Status StartAs(const PendingJob& queued, const PendingJob& planned,
                       const SlotOptions& options, std::span<const RunIndex> victims);
  absl::Status WhyNotStarted(const PendingJob& job);
  bool KeepEndlessJobsAway(const PendingJob& job);
  void Record(const PendingJob& queued, const SlotOptions& options, Decision::Kind kind);
  // The end of the times for which anything is reserved.
  Tick EndOfWindow() const;
  void EnterReservation(const PendingJob& planned, Fit fit);

  void MarkBackfilled();
  void NoteWakeTimes();
  void NoteNeeded(std::span<const Slot> slots, Tick start);
  void PlanJobsThatBeginLater();
  Reason ReasonOf(const PendingJob& job, std::vector<const Partition*>& partitions_with_head);
  std::shared_ptr<const Plan::PlanSnapshot> MakePlanSnapshot();

  const SchedView& view_;
  absl::Time now_;
  PlanOptions options_;
  bool policy_preempts_;
  bool may_take_busy_cpus_;
  std::unique_ptr<SchedView> corrected_;  // With `corrections_`, if there are any.
  std::vector<PredictedEnd> corrections_;
  std::optional<Sheet> sheet_;  // Always set.
  absl::InlinedVector<Decision, 4> decisions_;
  mutable JobQueue::Position near_;  // Of the job that was last asked about.
  PlanMark last_mark_;
  absl::flat_hash_map<JobId, RunIndex> runs_;  // Empty until one is looked for.
  std::optional<absl::Time> wake_;
  bool stopped_ = false;
};

// Starts `job`, or as many of its elements as fit, on what is free and not reserved by `standing`,
// which may be null.
std::vector<PlannedStart> StartAlone(const SchedView& view, const PendingJob& job,
                                     const Plan::PlanSnapshot* standing, absl::Time now);

}  // namespace hpcsched::planning
