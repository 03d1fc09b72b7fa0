// What clients ask the controller to change, and what it answers. Reads are in queries.h.
// A refusal is an absl::Status whose first line is Slurm's; later lines give the cause.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <absl/status/status.h>
#include <absl/time/time.h>

#include "hpcsched/job.h"
#include "model/grant.h"
#include "model/job_selector.h"
#include "model/node_status.h"
#include "model/reservation.h"
#include "protocol/accounts.h"
#include "protocol/events.h"
#include "protocol/site_records.h"

namespace hpcsched {

// How long a client repeats a request while the controller is away or silent.
inline constexpr absl::Duration kClientPatience = absl::Seconds(60);

inline constexpr size_t kMaxScriptBytes = 4 << 20;
inline constexpr size_t kMaxEnvironmentBytes = 4 << 20;
inline constexpr size_t kMaxHetComponents = 128;

// Where an srun runs, for `scontrol show step`.
struct ClientProcess {
  std::string host;
  int32_t pid = 0;
};

// The job that a submission runs again. Elements of an array keep its count, bounds and step.
struct RerunOf {
  JobId job;  // As its submitter was given it.
  // The caller's jobs that wait for its success wait for the new job's instead.
  bool dependents_follow = false;
};

// For a job without a script the answer waits for the scheduler's first
// look at it, so it holds the grant whenever the job can start at once.
struct SubmitRequest {
  using Terms = RequestTerms<AdminLevel::kNone, struct SubmitReply>;
  std::vector<JobRequest> components;
  std::shared_ptr<const BatchScript> script;
  // The job ends soon after this connection does, unless WatchRequest attaches another.
  bool attached = false;
  bool watch = false;      // Send notices about it. Implied by `attached`.
  bool immediate = false;  // Refuse it rather than queue it.
  bool test_only = false;
  // Made as the job starts: none, or one for each component.
  std::vector<StepRequest> first_step;
  ClientProcess client;
  bool by_program = false;  // From Client::Allocate.
  std::optional<RerunOf> rerun{};
  std::optional<CronEntry> cron{};  // The job is a draft, for SetCrontabRequest.
};

// Asks for notices about a job, starting with its present state.
struct WatchRequest {
  using Terms = RequestTerms<AdminLevel::kNone, struct DoneReply>;
  JobId job;
  bool attach = false;
  std::optional<StepNumber> step;  // Attaches to this step again; StepEnded says if it is over.
};

// Answered when the step has its resources, which may be much later; until then
// StepWaiting says why. Closing the connection withdraws it. The connection then hears of the
// step's and the job's end, and the step is ended soon after the connection does. A retry with the
// same request id gets the same step, and attaches to it again.
struct CreateStepRequest {
  using Terms = RequestTerms<AdminLevel::kNone, struct StepReply>;
  JobId job;
  std::vector<StepRequest> components;
  bool immediate = false;
  ClientProcess client;
  // For sbcast: the step uses up no step number, is not shown and leaves no history.
  bool unlisted = false;
};

// srun is done with a step; whatever is left of it on any node is ended. The reply need not be
// awaited.
struct FinishStepRequest {
  using Terms = RequestTerms<AdminLevel::kNone, struct DoneReply>;
  JobId job;
  StepNumber step;
  ExitStatus exit;
  bool cancelled = false;  // By Ctrl-C or a signal to srun.
  bool release_job = false;
  bool out_of_memory = false;  // The kernel killed one of its tasks.
};

// Ends an allocation, pending or running, with its command's status.
struct ReleaseRequest {
  using Terms = RequestTerms<AdminLevel::kNone, struct DoneReply>;
  JobId job;
  ExitStatus exit;
  bool by_program = false;  // From Client::Release, which may not end the job of an srun or salloc.
};

// Jobs that pass every part that is set. With no ids, a user's filter reaches their own jobs only.
struct JobFilter {
  std::vector<JobSelector> ids;
  std::vector<UserId> users;
  std::vector<std::string> names;
  std::vector<std::string> partitions;
  std::vector<std::string> accounts;
  std::vector<std::string> qos;
  std::vector<std::string> reservations;
  std::vector<std::string> wckeys;
  std::vector<JobState> states;
  std::string node_list;
};

enum class JobAction {
  kCancel,
  kSignal,
  kHold,
  kUserHold,
  kRelease,
  kRequeue,
  kRequeueHold,
  kSuspend,
  kResume,
  kTop,
  kNotify,
};

struct JobActionRequest {
  using Terms = RequestTerms<AdminLevel::kNone, struct JobsReply>;
  JobFilter filter;
  JobAction action = JobAction::kCancel;
  int signal = 0;
  bool batch_only = false;       // scancel --batch
  bool full = false;             // scancel --full
  bool incomplete_only = false;  // scontrol requeue Incomplete
  std::string message;           // kNotify
  bool special_exit = false;     // scontrol requeuehold State=SpecialExit
  bool cron = false;             // scancel --cron
};

// view/jobs/request_field.h has the functions for its mask.
struct UpdateJobRequest {
  using Terms = RequestTerms<AdminLevel::kNone, struct JobsReply>;
  JobFilter filter;
  JobRequest values;
  std::vector<std::string> mask;  // The members of `values` that count, by scontrol's keys.
  // Changes that are no member of a JobRequest.
  std::optional<absl::Duration> time_limit_change;
  std::optional<absl::Time> end_time;
  std::optional<uint32_t> array_throttle;  // Zero lifts it.
  std::optional<std::string> node_list;    // Shrink a running job to these.
  std::optional<int> cpus;
};

// One Key=Value word in slurm.conf's own terms.
struct Setting {
  std::string key;
  std::string value;
};

struct UpdateNodesRequest {
  using Terms = RequestTerms<AdminLevel::kAdministrator, struct DoneReply>;
  std::string node_list;
  std::optional<NodeCommand> command;
  std::optional<std::string> reason;
  std::optional<std::string> comment;
  std::optional<std::string> extra;
  std::vector<Setting> settings;  // Features, Weight, Gres.
  bool reboot_asap = false;
  AfterReboot after_reboot = AfterReboot::kAsBefore;
  // When a node that is taken out returns by itself. Infinite for never.
  std::optional<absl::Duration> resume_after;
};

enum class Edit { kCreate, kUpdate, kDelete };

// Lasts through restarts, until the next reconfigure.
struct EditPartitionRequest {
  using Terms = RequestTerms<AdminLevel::kAdministrator, struct DoneReply>;
  Edit edit = Edit::kUpdate;
  std::string name;
  std::vector<Setting> settings;
};

// Only what is set changes. The reply has the reservation's name.
struct EditReservationRequest {
  using Terms = RequestTerms<AdminLevel::kOperator, struct DoneReply>;
  Edit edit = Edit::kCreate;
  std::string name;  // Made up, if empty at creation.
  std::optional<absl::Time> start;
  std::optional<absl::Time> end;
  std::optional<absl::Duration> duration;
  std::optional<std::string> node_list;  // May be "ALL".
  std::optional<int> node_count;
  std::optional<std::string> partition;
  std::optional<std::vector<std::string>> users;
  std::optional<std::vector<std::string>> accounts;
  std::optional<std::vector<LicenseRequest>> licenses;
  std::optional<Recurrence> recurrence;
  std::optional<bool> maintenance;
  std::optional<bool> ignore_jobs;
  std::optional<bool> overlap;
  // As in ReservationChange.
  std::optional<std::vector<std::string>> groups;
  std::optional<std::string> features;
  std::optional<std::vector<int>> core_counts;
  std::optional<std::vector<GresTotal>> gres;
  std::optional<bool> magnetic;
  std::optional<bool> flexible;
  std::optional<bool> replace;
  std::optional<bool> replace_down;
  std::optional<bool> static_nodes;
  std::optional<bool> no_hold_jobs_after;
  std::optional<absl::Duration> float_lead;
  std::optional<absl::Duration> purge_after;
};

// In the words of SlurmctldDebug and DebugFlags. Lasts until the next reconfigure or restart.
struct SetLoggingRequest {
  using Terms = RequestTerms<AdminLevel::kAdministrator, struct DoneReply>;
  std::optional<std::string> level;
  std::vector<std::string> flags_on;
  std::vector<std::string> flags_off;
};

// Replaces a user's crontab, and with it the jobs that recur. An administrator may remove
// another's.
struct SetCrontabRequest {
  using Terms = RequestTerms<AdminLevel::kNone, struct DoneReply>;
  UserId user;
  std::optional<std::string> text;  // Unset removes it.
  std::vector<JobId> drafts;        // One for each entry.
};

struct ReconfigureRequest {
  using Terms = RequestTerms<AdminLevel::kAdministrator, struct DoneReply>;
};
struct ResetStatisticsRequest {
  using Terms = RequestTerms<AdminLevel::kAdministrator, struct DoneReply>;
};
struct ShutdownRequest {
  using Terms = RequestTerms<AdminLevel::kAdministrator, struct DoneReply>;
  // The controller first ends or requeues every running job, and stops once their nodes are clean.
  bool end_jobs = false;
};
// The leader gives the store up to a standby, and becomes one.
struct StepDownRequest {
  using Terms = RequestTerms<AdminLevel::kAdministrator, struct DoneReply>;
};
// FairShareDampeningFactor, until the next reconfigure or restart.
struct SetDampeningRequest {
  using Terms = RequestTerms<AdminLevel::kAdministrator, struct DoneReply>;
  int factor = 1;
};

// Dynamic nodes. They last through restarts and reconfigures.
struct CreateNodesRequest {
  using Terms = RequestTerms<AdminLevel::kAdministrator, struct DoneReply>;
  std::string node_list;
  std::vector<Setting> settings;
};
struct DeleteNodesRequest {
  using Terms = RequestTerms<AdminLevel::kAdministrator, struct DoneReply>;
  std::string node_list;
};

enum class JoinAs {
  kKnown,   // It only asks.
  kNew,     // hpcsched-node -Z
  kFuture,  // hpcsched-node -F
};

// A node daemon asks which dynamic nodes it hosts, and may register first. Repeating it does no
// harm.
struct JoinRequest {
  using Terms = RequestTerms<AdminLevel::kAdministrator, struct JoinReply>;
  JoinAs role = JoinAs::kKnown;
  std::string node_list;  // May be "ALL". If empty, the nodes of `host`.
  std::string host;
  std::string address;            // Its end of the connection; empty on one host.
  std::vector<Setting> settings;  // Its machine, as on a node's line.
  std::string feature;            // For kFuture: one that the node must have.
};
// SuspendExcNodes, SuspendExcParts and SuspendExcStates. A key that ends in + or - adds or removes.
// Lasts through restarts, until the next reconfigure.
struct SetSuspendExclusionsRequest {
  using Terms = RequestTerms<AdminLevel::kAdministrator, struct DoneReply>;
  std::vector<Setting> settings;
};

using Request =
    std::variant<SubmitRequest, WatchRequest, CreateStepRequest, FinishStepRequest, ReleaseRequest,
                 JobActionRequest, UpdateJobRequest, UpdateNodesRequest, EditPartitionRequest,
                 EditReservationRequest, ReconfigureRequest, ResetStatisticsRequest,
                 ShutdownRequest, SetLoggingRequest, EditAccountsRequest, PurgeHistoryRequest,
                 EventsRequest, AmendJobsRequest, StepDownRequest, SetDampeningRequest,
                 SetCrontabRequest, ImportJobsRequest, CreateNodesRequest, DeleteNodesRequest,
                 JoinRequest, SetSuspendExclusionsRequest>;

struct Refusal {
  absl::Status status;
};

struct DoneReply {
  std::string name;
  std::vector<std::string> warnings;
};

// Also a notice, for a job that had to wait.
struct JobGranted {
  std::vector<JobGrant> components;
  std::optional<StepGrant> first_step;
  SiteSettings site;
};

struct ExpectedRun {
  absl::Time start;
  std::string partition;
  std::string node_list;
  uint32_t cpus = 0;
};

struct SubmitReply {
  JobId job;
  std::vector<std::string> warnings;
  std::optional<JobGranted> granted;    // Only for a job without a script.
  std::optional<ExpectedRun> will_run;  // test_only
  std::string obstacle;                 // Slurm's line for a job that waits for more than its turn.
  std::vector<std::string> messages{};  // From the site's filters.
  uint32_t followers = 0;               // How many jobs now wait for it, by RerunOf.
};

struct StepReply {
  StepGrant grant;
};

// The codes: NotFound for an unknown id, AlreadyExists for a job that is already over,
// PermissionDenied, and FailedPrecondition or InvalidArgument for the rest.
struct JobFailure {
  std::string job;  // As users write it.
  absl::Status status;
};

struct JobsReply {
  uint32_t affected = 0;
  std::vector<JobFailure> failures;
  std::vector<std::string> messages{};  // From the site's filters.
};

struct JoinReply {
  std::vector<Node> nodes;
};

using Reply = std::variant<Refusal, DoneReply, SubmitReply, StepReply, JobsReply, AccountsEdited,
                           EventPage, JobsImported, JoinReply>;

// An allocation hears this as soon as its run is told to end. The watcher of a batch job hears it
// when the job is over for good: for an array, once, with the worst outcome of its elements.
struct JobEnded {
  JobId job;
  Outcome outcome;
  bool ran = false;
};

struct StepWaiting {
  std::string cause;
};

// The controller is ending the step; nodes that it has lost will never report their tasks. A pool
// that has lost nodes and goes on hears of them with kFinished.
struct StepEnded {
  JobId job;
  StepNumber step;
  EndCause cause = EndCause::kCancelled;
  std::string lost_nodes;
};

struct JobMessage {
  JobId job;
  std::string text;
};

using Notice = std::variant<JobGranted, JobEnded, StepWaiting, StepEnded, JobMessage>;

}  // namespace hpcsched
