// A job as the controller records it. Copies are cheap: what is large is shared and immutable.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <absl/container/inlined_vector.h>
#include <absl/time/time.h>

#include "base/boxed.h"
#include "base/index_set.h"
#include "base/rare_text.h"
#include "hpcsched/allocation.h"
#include "hpcsched/job.h"
#include "model/crontab.h"
#include "model/dependency.h"
#include "model/ids.h"
#include "model/shared_request.h"
#include "model/step.h"

namespace hpcsched {

// A record's place in a job array. It stands for one element or for a set that has never started.
// The record whose id is the array's keeps the waiting elements, and ends up as the last of them.
struct ArrayPart {
  JobId array;
  std::optional<ArrayIndex> index;
  IndexSet elements;  // Empty if `index` is set.
  std::optional<uint32_t> throttle;
  // Of the array as it was submitted.
  uint32_t count = 0;
  ArrayIndex min;
  ArrayIndex max;
  uint32_t stride = 1;
};

// The components of a heterogeneous job have consecutive ids, from the leader's.
struct HetPart {
  JobId leader;
  uint32_t offset = 0;
  uint32_t size = 0;
};

// Signals are numbered so that a node delivers each once, however often it is told.
struct NumberedSignal {
  uint32_t sequence = 0;  // From 1, within the run.
  int signal = 0;
  bool to_batch = false;  // The batch shell.
  bool to_batch_children = false;
  bool to_steps = false;
  std::optional<StepId> only_step;
  std::string message;  // In place of a signal: a line for the script's error file.
};

// What a run held until it gave nodes back.
struct EarlierSize {
  TresAmounts tres;
  std::shared_ptr<const JobRequest> request;
  absl::Time until;
  absl::Duration suspended_for;  // From the run's start until then.
};

// A suspension that is over.
struct Pause {
  absl::Time from;
  absl::Time until;
};

// What is known of a run even after it has given back its nodes.
struct RunSummary {
  std::string partition;
  TresAmounts tres;
  std::string batch_host;
  absl::Time started;
  absl::Duration time_limit;     // As granted or changed since; infinite for none.
  absl::Duration suspended_for;  // Not counting a suspension that still lasts.
  bool backfilled = false;
  ExitStatus worst_step_exit;
  std::shared_ptr<const Usage> usage;      // Of its finished steps.
  std::vector<EarlierSize> earlier_sizes;  // Oldest first.
  std::string listed_qos;  // If the job named several: all of them. Its request has the one chosen.
  std::string listed_reservations;  // Likewise.
  // The next run does not ask for its reservation: a magnetic one drew it in, or it has gone with
  // NO_HOLD_JOBS_AFTER.
  bool reservation_lapses = false;
  std::vector<Pause> pauses;  // The first thousand. Imports and release 0.1.0 have only their sum.
};

// One run of a job, for as long as it holds any node.
struct Run {
  RunSummary summary;
  // Its node indices belong to the present configuration; summary.tres names the nodes.
  std::shared_ptr<const Allocation> allocation;
  Bitstring held;  // By position in the allocation: the nodes that it has not given back.
  std::vector<Step> steps;
  StepNumber next_step;
  std::vector<NumberedSignal> signals;  // The latest few, and all that a node may still lack.
  bool warned = false;                  // The --signal warning has been sent.
  uint32_t mailed_percent = 0;          // Of its time limit: the last that mail has told of.
};

struct Outcome {
  JobState state = JobState::kCompleted;
  ExitStatus exit;
  Reason reason = Reason::kNone;
  RareText detail;  // The cause in words, such as the output file that could not be opened.
  std::optional<UserId> cancelled_by;
  absl::Time ended;
  RareText failed_node;  // The node whose failure ended it.
};

struct Suspension {
  absl::Time since;
  bool preempted = false;  // So it resumes by itself, once its CPUs are free.
};

struct Pending {
  // Set while the core keeps it from the scheduler. Otherwise the plan gives the reason.
  std::optional<Reason> blocked;
  RareText detail;
};
// A run lies apart from its job, since a million waiting jobs would each have room for one.
struct Running {
  Indirect<Run> run;
  bool configuring = false;  // It awaits its nodes or PrologSlurmctld. No node knows of it yet.
  bool stopped = false;      // It was sent SIGSTOP, and no SIGCONT since. It keeps its CPUs.
  Boxed<Suspension> suspension;
  std::optional<absl::Time> preempt_at;  // The end of its grace time.
  // Set while some of its nodes are powering up: by when they should be. Its time counts from then.
  std::optional<absl::Time> nodes_due{};
};
// Its nodes are still cleaning up.
struct Completing {
  Indirect<Run> run;
  Outcome outcome;
  EndCause cause = EndCause::kFinished;
  bool requeue = false;
};
struct Finished {
  Outcome outcome;
  Boxed<RunSummary> run;  // Unset if it never started.
  bool requeued = false;  // In history: a later run has followed.
};
using JobPhase = std::variant<Pending, Running, Completing, Finished>;

// What a job would get on an idle cluster, with the defaults applied. For showing it while it
// waits.
struct ExpectedSize {
  uint32_t nodes = 1;
  uint32_t cpus = 1;
  absl::Duration time_limit;
};

// kSpecialExit is a user's hold that shows as a state of its own.
enum class Hold { kNone, kUser, kAdmin, kSpecialExit };

// Text that the site's filters put into a batch job's script, or into one of its variables.
struct FilterInsertion {
  std::string variable;  // Empty for the script.
  uint32_t offset = 0;   // In the script, or in NAME=VALUE.
  uint32_t size = 0;
};

// What the site's filters changed in a submission, so that a rerun does not get it twice.
struct FilterEdits {
  std::vector<std::string> keys;             // As in an update's mask.
  std::shared_ptr<const JobRequest> before;  // Only those members. Null if all were unset.
  std::vector<FilterInsertion> insertions;   // Of each text, the last comes first.
};

// A million may wait, so what few of them have lies apart.
struct Job {
  JobId id;
  RunNumber run_number;  // Also the number of restarts.
  std::shared_ptr<const Identity> owner;
  SharedRequest request;                          // Its partitions are never empty.
  bool batch = false;                             // Its script is in the store alone.
  bool attached = false;                          // It ends when its srun or salloc is gone.
  std::shared_ptr<const StepRequest> first_step;  // Of an srun that made the allocation.
  Boxed<ArrayPart> array;
  std::optional<HetPart> het;
  ExpectedSize demand;
  Dependencies dependencies;
  absl::Time submitted;
  std::optional<absl::Time> eligible;
  uint32_t priority = 0;
  Hold hold = Hold::kNone;
  RareText note;  // Why the controller held or requeued it; shown while it waits.
  RequestId created_by;
  RequestId last_changed_by;
  JobPhase phase;
  bool allocated_by_program = false;  // Made by Client::Allocate.
  bool awaits_accrual = false;        // A limit such as MaxJobsAccrue keeps it from aging.
  uint32_t quick_requeues = 0;        // How many short runs in a row ended in a requeue.
  // Its next run waits until then: to back off, or for a silent node to stop the last one.
  Boxed<absl::Time> restart_after;
  // It gains priority with age from `eligible` on, or from this time if that is later.
  Boxed<absl::Time> accrues_since;
  // Slurm's reason for what last kept it waiting, other than resources and its priority.
  RareText last_block;
  std::shared_ptr<const CronEntry> cron;        // Null unless it comes from scrontab.
  std::shared_ptr<const FilterEdits> filtered;  // Null if no filter changed anything.

  RunId run_id() const { return {id, run_number}; }
};

// The part of a stored job that seldom changes, and that jobs submitted alike have in common.
struct Submission {
  std::shared_ptr<const Identity> owner;
  std::shared_ptr<const JobRequest> request;
  std::shared_ptr<const BatchScript> script;  // Only its arguments. Null if there are none.
};

// The later components of a heterogeneous batch job have none.
inline bool HasScript(const Job& job) { return job.batch && (!job.het || job.het->offset == 0); }
inline bool Recurs(const Job& job) { return job.cron && job.cron->state == CronState::kRecurring; }
inline bool AwaitsNodes(const Job& job) {
  const auto* running = std::get_if<Running>(&job.phase);
  return running != nullptr && running->nodes_due;
}
JobState StateOf(const Job& job);
constexpr bool IsWaiting(JobState state) {
  return state == JobState::kPending || state == JobState::kSpecialExit;
}
// Each is null in the phases that have none.
const Run* RunOf(const Job& job);
Run* RunOf(Job& job);
const RunSummary* SummaryOf(const Job& job);
const Outcome* OutcomeOf(const Job& job);
const Step* FindStep(const Run& run, StepId id);

// The components of a heterogeneous job, or just the job.
absl::InlinedVector<JobId, 1> ComponentsOf(const Job& job);
JobId LeaderOf(const Job& job);
// The id that its submitter was given.
JobId SubmissionOf(const Job& job);

// All zero until a step has finished.
const Usage& UsageOf(const Job& job);
// Time spent running, without suspensions.
absl::Duration RunTime(const Job& job, absl::Time now);
// Adds a suspension that ends to the run's sum and to its list.
void AddPause(RunSummary& run, Pause pause);
// When a running job reaches its limit, if it is not suspended from `now` on.
absl::Time LimitTime(const Running& running, absl::Time now);
// The later of --begin and `restart_after`, if it has either.
std::optional<absl::Time> EarliestStart(const Job& job);
// Those that it may start with. A request that names none has one, which is empty.
absl::InlinedVector<absl::string_view, 1> QosChoicesOf(const JobRequest& request);
absl::InlinedVector<absl::string_view, 1> ReservationChoicesOf(const JobRequest& request);
// Since when it gains priority with age, if it does.
std::optional<absl::Time> AccrueTimeOf(const Job& job);
// The run as one record for each size that it had, oldest first. Each starts where the last ended.
std::vector<Job> SplitAtResizes(const Job& job);
IndexSet ElementsOf(const ArrayPart& part);
// How many jobs the record stands for.
uint32_t ElementCount(const Job& job);
// As the public records have them.
std::optional<ArrayPlace> PlaceOf(const ArrayPart* part);
std::optional<HetPlace> PlaceOf(const std::optional<HetPart>& part);
// "12", "12_3", "12_[4-9%2]" or "12+1".
std::string DisplayId(const Job& job);

}  // namespace hpcsched
