// What the planner knows of a cluster, kept up to date by its owner one change at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "accounting/ledger.h"
#include "base/time_zone.h"
#include "hpcsched/allocation.h"
#include "hpcsched/config.h"
#include "hpcsched/job.h"
#include "hpcsched/select.h"
#include "model/ids.h"
#include "model/reservation.h"
#include "sched/plan.h"

namespace hpcsched {

// The part of the state that a pass reads.
struct SchedView;

struct QueuedJob {
  JobId id;  // Of the array, or of the first component.
  UserId user;
  absl::Time submitted;
  uint32_t priority = 1;
  absl::Time begin = absl::InfinitePast();     // JobRequest::begin is not read.
  absl::Time eligible = absl::InfinitePast();  // If a hold or a dependency made it later.
  // One, or each component of a heterogeneous job. No partition means the default one.
  std::vector<std::shared_ptr<const JobRequest>> components;
  int64_t count = 1;  // How many elements of an array may start now.
  // Empty without accounts. Else for each component, one for each partition that it may use.
  std::vector<std::vector<accounting::TermsPtr>> terms;
  // For each component, or for none: the reservations that it may run in without naming them.
  std::vector<std::vector<std::string>> magnets;
};

struct HeldRun {
  RunId id;
  UserId user;
  absl::Time started;
  absl::Time expected_end = absl::InfiniteFuture();
  const Partition* partition = nullptr;  // Of this state's configuration; null if it is gone.
  std::shared_ptr<const Allocation> allocation;
  accounting::TermsPtr terms;  // Null without accounts. Else `partition` is theirs.
  std::shared_ptr<const JobRequest> request;
  bool may_requeue = false;
};

enum class SuspendCause {
  kAdministrator,  // Its CPUs are free for anyone.
  kPreempted,      // Its CPUs are kept from all but higher tiers.
};

// What power saving has made of a usable node.
struct NodeSleep {
  // In the order in which jobs prefer them. The last kind takes no job before `until`.
  enum class Depth : uint8_t { kAwake, kWaking, kAsleep, kFallingAsleep };

  Depth depth = Depth::kAwake;
  absl::Time until;          // When it should be up, or down.
  absl::Duration boot_time;  // How long it takes to wake.
  bool is_absent = false;    // It has no machine yet, so max_powered_nodes does not count it.
};

// A request that can run in a partition, at least once its limits allow it.
struct Admission {
  // What holds it back: kNone, kPartitionTimeLimit, kPartitionNodeLimit, kPartitionConfig,
  // kPartitionDown, kPartitionInactive or kReqNodeNotAvail. `explanation` says so with the numbers.
  Reason blocked_by = Reason::kNone;
  std::string explanation;
  // With the defaults applied, as it would run on an idle cluster. For showing a pending job.
  absl::Duration time_limit;
  int nodes = 1;
  int64_t cpus = 1;
};

// Belongs to one configuration: for another, make a new one, and fill it again or TakeQueueOf the
// old one. Not thread-safe. Naming a job or run that is not there is a bug and aborts, except where
// a comment allows it.
class SchedState {
 public:
  // Every node starts as usable, unless it awaits its memory. `zone` is for recurring reservations.
  SchedState(ConfigPtr config, std::shared_ptr<const SelectPlugin> select,
             TimeZone zone = TimeZone());
  // The two share what neither changes, and may then be used on different threads.
  SchedState(const SchedState& other);
  SchedState(SchedState&&) noexcept;
  SchedState& operator=(SchedState&&) noexcept;
  ~SchedState();

  // For a pass on this thread. It follows the state.
  const SchedView& view() const;
  // For a pass on any thread. It shares unchanged chunks with the state.
  std::shared_ptr<const SchedView> Copy();
  // Before a pass, which is right without it too, but then has to walk a long queue.
  void IndexQueue();
  // Whether a waiting job has a begin time after `now`, or waits for switches until then.
  bool HasWakeTimeAfter(absl::Time now) const;
  // Before each pass with a forecast. From the first call on, the end of a run that the latest
  // forecast planned nothing around leaves that forecast current.
  void NoteForecastBegun();

  // Whether `request` could ever run in `partition`, whatever is busy or down now. InvalidArgument
  // if not: Slurm's line, a newline, and the cause with numbers.
  absl::StatusOr<Admission> Admit(const JobRequest& request, const Partition& partition) const;

  // The least that it would take, if it is admitted. The result points into the request.
  std::optional<accounting::JobSize> LeastSize(const JobRequest& request,
                                               const Partition& partition) const;

  // Adds a job, or replaces the one with its id. One that cannot run waits, with a reason.
  void Enqueue(QueuedJob job);
  // These three do nothing for a job that is not queued, which Dequeue tells. A count of 0
  // dequeues.
  bool Dequeue(JobId job);
  void SetPriority(JobId job, uint32_t priority);
  void SetCount(JobId job, int64_t count);
  bool IsQueued(JobId job) const;
  size_t queue_length() const;

  // Takes over the waiting jobs and the ledger in constant time. It comes before any other change.
  void TakeQueueOf(SchedState&& earlier);
  // From then on, until Review, the jobs still refer to the earlier nodes and partitions, and no
  // view or copy may be planned on.
  bool needs_review() const;
  // Works out each different request again. Jobs keep their counts, and their places unless
  // their tier changes.
  void Review(absl::FunctionRef<QueuedJob(JobId)> as_it_is_now);

  // Does not dequeue. Each component and array element is a run of its own.
  void Hold(HeldRun run);
  void SetExpectedEnd(RunId run, absl::Time end);
  void SetRequest(RunId run, std::shared_ptr<const JobRequest> request, bool may_requeue);
  // What its policy expects. It does nothing for a run that is gone.
  void Predict(RunId run, absl::Time end);
  // It is being killed, is in its grace time or is in its epilog, and should be gone by `end`. It
  // is no longer chosen as a victim, and a preemptor waits for it rather than choose another.
  void MarkEnding(RunId run, absl::Time end);
  // A suspended run keeps its memory, devices and licences.
  void Suspend(RunId run, SuspendCause cause);
  void Resume(RunId run, absl::Time expected_end);
  // The runs that were suspended as kPreempted and whose CPUs no other run uses any more.
  std::vector<RunId> Resumable() const;
  // Both do nothing for what is released already. Release frees the licences and remaining nodes,
  // and must be called in the end even if every node was released.
  void ReleaseNode(RunId run, NodeIndex node);
  void Release(RunId run);

  // What counts against the limits of accounts and QOS. The owner keeps it up to date, and calls
  // NoteLimitsEased after a change that may let a job start.
  accounting::Ledger& ledger();
  void NoteLimitsEased();

  void SetNodeUsable(NodeIndex node, bool usable);
  // Every node is then awake. Only with `saves_power` do forecasts say when nodes are needed.
  void ResetSleep(bool saves_power);
  // A job that is given a node which is not awake holds all its nodes while that boots.
  void SetNodeSleep(NodeIndex node, const NodeSleep& sleep);
  bool HasRuns(NodeIndex node) const;
  // Whether it keeps its GPUs and other devices from new jobs. Returns whether that is a change.
  bool WithholdDevices(NodeIndex node, bool withhold);
  // Who may use one is not checked here: a job that names a reservation runs inside it.
  void SetReservations(std::span<const Reservation> reservations);

  // Whether a start that was planned on an older copy of this state may still be made: its job is
  // queued and unchanged, and all that it takes is usable and free.
  bool CanApply(const PlannedStart& start) const;
  // False if a pass certainly could not start or preempt anything. Takes constant time.
  bool MightStartAnything() const;
  // The starts that a job which was just queued can make without a pass, if the policy allows that:
  // it is first in the queue, or `standing` (may be null) has a snapshot that is still current, saw
  // every job ahead of it, and has no reservation in its way. Empty says nothing about a pass.
  std::vector<PlannedStart> StartBetweenPasses(JobId job, const Plan* standing,
                                               absl::Time now) const;

 private:
  struct Impl;

  std::unique_ptr<Impl> impl_;
};

}  // namespace hpcsched
