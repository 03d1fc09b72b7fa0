// A program's access to a running cluster: what sbatch, squeue, sinfo, scontrol, scancel and sacct
// do with jobs, steps, nodes, partitions, reservations and history, and events as they happen.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <absl/time/time.h>

#include "hpcsched/explanation.h"
#include "hpcsched/job.h"
#include "hpcsched/records.h"
#include "hpcsched/types.h"
#include "hpcsched/usage.h"

namespace hpcsched {

struct ClientOptions {
  // The controller's socket, or a cluster's folder of sockets. If empty, the cluster is found as
  // the commands find it.
  std::string socket;
  // How long a call waits for a controller that is away or silent. Unset: a minute, as the
  // commands.
  std::optional<absl::Duration> patience;
  // Gets each line that the site's submit filter has for the user about an accepted request.
  std::function<void(absl::string_view)> on_message{};
  // Act for this token's user, and not for this process's. It is not enough to launch steps.
  std::optional<std::string> token{};
  // With a token of root or SlurmUser: act for this user instead.
  std::optional<std::string> token_user{};
};

// Nodes that were granted to this client.
struct GrantedJob {
  JobId id;
  std::vector<std::string> node_lists;  // A hostlist for each component.
};

struct JobResult {
  JobState state = JobState::kCompleted;
  ExitStatus exit;
};

// Jobs that pass every part that is not empty.
struct JobListOptions {
  std::vector<JobId> ids;
  std::vector<UserId> users;
  // If empty, every job that has not ended.
  std::vector<JobState> states;
};

struct JobListing {
  JobId id;
  std::string name;
  UserId user;
  JobState state = JobState::kPending;
  Reason reason = Reason::kNone;
  std::string partition;
  std::string node_list;            // Empty until it starts.
  std::optional<absl::Time> start;  // Actual or planned.
};

struct NodeListing {
  std::string name;
  // It responds, and is neither down nor drained.
  bool available = false;
  int cpus = 0;
  int allocated_cpus = 0;
  Megabytes memory;
  Megabytes allocated_memory;
};

// A job or a part of one. The id of an array or of a heterogeneous job alone names all of it.
struct JobRef {
  JobId id;
  std::vector<ArrayIndex> elements;
  std::optional<uint32_t> component;  // Of a heterogeneous job.
  std::optional<StepNumber> step;
  bool batch_step = false;
};

// As users write it: "12", "12_3", "12_[4-9]", "12+1", "12.0" or "12.batch".
absl::StatusOr<JobRef> ParseJobRef(absl::string_view text);

// The jobs that pass every part that is not empty.
struct JobSelection {
  std::vector<JobRef> ids;
  std::vector<UserId> users;
  std::vector<JobState> states;
  std::vector<std::string> names;
  std::vector<std::string> partitions;
  std::vector<std::string> accounts;
  std::vector<std::string> qos;
  std::vector<std::string> reservations;
  std::vector<std::string> wckeys;
  std::string node_list;  // Those that have any of these nodes.

  static JobSelection Of(JobId job);
};

// The runs that waited or ran between `from` and `to`; with jobs.states, that were in one of those.
struct HistorySelection {
  JobSelection jobs;
  std::vector<GroupId> groups;
  absl::Time from = absl::InfinitePast();
  absl::Time to = absl::InfiniteFuture();
  bool steps = true;
  bool earlier_runs = false;  // Also the runs before a requeue.
  bool earlier_sizes =
      false;  // Also a kResizing item for each size that a run had before it shrank.
};

// Where a long answer goes on. It belongs to the call that gave it.
class PageMark {
 private:
  friend class PageMarkAccess;

  explicit PageMark(uint32_t position) : position_(position) {}

  uint32_t position_;
};

// A few thousand items at most, but for the steps of one job. Each page is of its own moment.
template <typename Item>
struct Page {
  std::vector<Item> items;
  std::optional<PageMark> next;  // Unset on the last page.
};

// What `scontrol update JobId=` changes.
//   JobUpdate().Set(&JobRequest::time_limit, absl::Hours(2)).Set(&Resources::min_nodes, 4)
class JobUpdate {
 public:
  // Client::Update refuses a member that scontrol cannot change either.
  template <typename Member, typename Value>
  JobUpdate& Set(Member JobRequest::* member, Value&& value) {
    static_assert(!std::is_same_v<Member, Resources>, "set the members of Resources one by one");
    return Note(values_.*member = std::forward<Value>(value));
  }
  template <typename Member, typename Value>
  JobUpdate& Set(Member Resources::* member, Value&& value) {
    return Note(values_.resources.*member = std::forward<Value>(value));
  }
  // `by` may be below zero.
  JobUpdate& ExtendTimeLimit(absl::Duration by);
  JobUpdate& SetEndTime(absl::Time end);
  // Zero lifts it.
  JobUpdate& SetArrayThrottle(uint32_t most_running);
  // NumCPUs, of a job that waits.
  JobUpdate& SetCpus(int cpus);
  // A running job gives up its other nodes.
  JobUpdate& KeepNodes(std::string node_list);

 private:
  friend class JobUpdateAccess;

  template <typename Member>
  JobUpdate& Note(const Member& member) {
    return NoteAddress(&member);
  }
  JobUpdate& NoteAddress(const void* member);

  JobRequest values_;
  std::vector<ptrdiff_t> offsets_;  // Of the members that were set, within values_.
  std::optional<absl::Duration> time_limit_change_;
  std::optional<absl::Time> end_time_;
  std::optional<uint32_t> array_throttle_;
  std::optional<int> cpus_;
  std::optional<std::string> node_list_;
};

struct ActionFailure {
  std::string job;  // As users write it, such as "12_3".
  // NotFound for an unknown id, AlreadyExists for a job that is over, PermissionDenied, or another.
  absl::Status status;
};

// What became of a change to some jobs. It is made to every one that allows it.
struct [[nodiscard]] ActionResult {
  // Why it was refused as a whole, or else the first failure.
  absl::Status status;
  size_t affected =
      0;  // An array's waiting elements count as one. It may be none, with no failure.
  std::vector<ActionFailure> failures;

  bool ok() const { return status.ok(); }
};

struct HoldOptions {
  bool by_user = false;  // As `scontrol uhold`: the owner may release it, whoever held it.
};

struct RequeueOptions {
  bool hold = false;
  bool special_exit = false;     // Held, in the state kSpecialExit.
  bool incomplete_only = false;  // Leave alone what has completed.
};

// Whom a signal for a whole job reaches, as for scancel, `scancel --batch` and `scancel --full`.
enum class SignalScope { kSteps, kBatchShell, kAll };

// In each of these, only what is set changes.
struct NodeChange {
  std::optional<NodeCommand> command;
  std::optional<std::string> reason;  // kDrain and kDown need one.
  std::optional<std::string> comment;
  std::optional<std::string> extra;
  std::optional<std::vector<std::string>> features;
  std::optional<uint32_t> weight;
  std::optional<std::string> gres;  // As in slurm.conf.
  // For kReboot.
  bool reboot_asap = false;
  AfterReboot after_reboot = AfterReboot::kAsBefore;
  // NodeAddr and NodeHostname: a name for each node, or one for all. A cloud node keeps them until
  // it is powered down.
  std::optional<std::string> address{};
  std::optional<std::string> hostname{};
};

// What is never powered down for being idle, in the words of slurm.conf. It lasts through restarts,
// until the next reconfigure.
struct SuspendExclusionChange {
  std::optional<std::string> nodes;       // SuspendExcNodes
  std::optional<std::string> partitions;  // SuspendExcParts
  std::optional<std::string> states;      // SuspendExcStates
};

// It lasts through restarts, until the next reconfigure.
struct PartitionChange {
  std::optional<std::string> node_list;
  std::optional<PartitionState> state;
  std::optional<bool> is_default;
  std::optional<bool> hidden;
  std::optional<absl::Duration> max_time;
  std::optional<absl::Duration> default_time;
  std::optional<int> min_nodes;
  std::optional<int> max_nodes;
  std::optional<int> priority_tier;
  // Any other key of a partition's line in slurm.conf, with its value.
  std::vector<std::pair<std::string, std::string>> settings;
};

struct ReservationChange {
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
  std::optional<std::vector<std::string>> groups;  // Instead of users.
  std::optional<std::string> features;             // As in --constraint.
  // One total, or one count for each node. Empty, and without `gres`, it holds whole nodes.
  std::optional<std::vector<int>> core_counts;
  std::optional<std::vector<GresTotal>> gres;  // In all. An empty type is any.
  std::optional<bool> magnetic;                // Jobs may run in it without naming it.
  std::optional<bool> flexible;                // Its jobs may also use other nodes and times.
  std::optional<bool> replace;                 // Nodes that get a job are exchanged for idle ones.
  std::optional<bool> replace_down;            // Likewise those that are down or drained.
  std::optional<bool> static_nodes;            // No node is exchanged.
  std::optional<bool> no_hold_jobs_after;      // Its waiting jobs run elsewhere once it is gone.
  // TIME_FLOAT: instead of `start`, it always begins this far ahead.
  std::optional<absl::Duration> float_lead;
  // PURGE_COMP: it ends once it has had no job for this long. Infinite for never.
  std::optional<absl::Duration> purge_after;
};

// What sbatch would submit. Give the first two to Client::Submit.
struct BatchJob {
  std::vector<JobRequest> components;
  BatchScript script;
  std::vector<std::string> warnings;
};

// Reads `words` as sbatch reads its own, such as {"-N2", "--time=10", "job.sh", "input"}, with the
// script's directives and this process's variables. With `script`, that is the script's text, and
// the first operand, if any, only names it. InvalidArgument has sbatch's message, and is also the
// answer to --wait, --test-only, --uid, --gid and --help.
absl::StatusOr<BatchJob> ParseBatchJob(std::vector<std::string> words,
                                       std::optional<std::string> script = std::nullopt);

// What `hpcsched rerun` takes.
struct RerunOptions {
  bool failed_only = false;  // Of an array, the elements that ended without success.
  // This user's jobs that wait for the old job's success wait for the new one's instead.
  bool dependents_follow = false;
  std::vector<std::string> changes;  // Options of sbatch, such as {"--mem=4G"}.
};

struct InstalledCrontab {
  std::vector<JobId> jobs;  // One for each entry.
  std::vector<std::string> warnings;
};

// With neither `after` nor `from_oldest`, the first event is the next to happen.
struct SubscribeOptions {
  EventFilter filter;
  std::optional<EventCursor> after;  // One that this cluster gave.
  bool from_oldest = false;          // Of those that are kept.
};

// Made by Client::Subscribe, with a connection of its own. It gives each event that passes its
// filter once, in order and only when it is committed, and waits through restarts and takeovers.
// One thread at a time may use it.
class Subscription {
 public:
  Subscription(Subscription&&) noexcept;
  Subscription& operator=(Subscription&&) noexcept;
  ~Subscription();

  // The next event, or nothing if `patience` runs out. It waits through any absence of the
  // controller. OutOfRange if it has fallen so far behind that events are gone, and Unavailable if
  // the cluster has been shut down. After an error fd() stays quiet until this is called again.
  absl::StatusOr<std::optional<ClusterEvent>> Next(
      absl::Duration patience = absl::InfiniteDuration());
  // For poll or epoll. When it is readable, call Next(absl::ZeroDuration()) until that gives
  // nothing. It stays the same, and belongs to the subscription.
  absl::StatusOr<int> fd();
  // Subscribing after this goes on where Next has got to.
  EventCursor cursor() const;

 private:
  friend class Client;
  class Impl;

  explicit Subscription(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

// Calls block, act as this process's user, and last through a restart of the controller without
// doing anything twice. Unavailable means that the controller stayed away; any other error is its
// refusal, in Slurm's words and then with the cause. A Client owns its connection, and starts no
// thread. One thread at a time may use it; different ones share nothing.
class Client {
 public:
  // Connects on first use.
  explicit Client(ClientOptions options = {});
  Client(Client&&) noexcept;
  Client& operator=(Client&&) noexcept;
  ~Client();

  // Queues a batch job; several components make a heterogeneous one. The id is returned once the
  // job is stored. A job without a working directory gets this process's.
  absl::StatusOr<JobId> Submit(std::vector<JobRequest> components, BatchScript script);

  // Submits a batch job of this user's again, or some elements of an array, with its script,
  // arguments, variables and options. InvalidArgument has the message of `hpcsched rerun`.
  absl::StatusOr<JobId> Rerun(const JobRef& job, const RerunOptions& options = {});

  // As scrontab does. A crontab replaces this user's earlier one whole, or else not at all.
  absl::StatusOr<InstalledCrontab> InstallCrontab(const std::string& text);
  // This user's, by default. Nothing if there is none.
  absl::StatusOr<std::optional<std::string>> ReadCrontab(std::optional<UserId> user = std::nullopt);
  absl::Status RemoveCrontab(std::optional<UserId> user = std::nullopt);

  // Waits for nodes to launch steps on. They are held until Release, or until shortly after this
  // Client is destroyed. After `patience` the job is withdrawn, with DeadlineExceeded; Aborted if
  // it is cancelled while it waits.
  absl::StatusOr<GrantedJob> Allocate(std::vector<JobRequest> components,
                                      absl::Duration patience = absl::InfiniteDuration());
  // Ends a job from Allocate, with `exit` as its result. FailedPrecondition for any other job.
  absl::Status Release(JobId job, ExitStatus exit = {});

  // Waits for a job's end; for an array, the worst of its elements'. DeadlineExceeded leaves the
  // job alone.
  absl::StatusOr<JobResult> Wait(JobId job, absl::Duration patience = absl::InfiniteDuration());

  // NotFound for an unknown job. One that has already ended is no error.
  absl::Status Cancel(JobId job);

  absl::StatusOr<std::vector<JobListing>> ListJobs(const JobListOptions& options = {});
  absl::StatusOr<std::vector<NodeListing>> ListNodes();

  // The jobs that the controller remembers, which is for MinJobAge after their end, by id. For the
  // next page, give the same selection and the mark. An unknown id selects nothing.
  absl::StatusOr<Page<JobInfo>> Jobs(const JobSelection& selection = {},
                                     std::optional<PageMark> from = std::nullopt);
  // The steps of those jobs that have not ended.
  absl::StatusOr<Page<StepInfo>> Steps(const JobSelection& selection = {},
                                       std::optional<PageMark> from = std::nullopt);
  // Jobs past and present, as sacct has them.
  absl::StatusOr<Page<JobInfo>> History(const HistorySelection& selection = {},
                                        std::optional<PageMark> from = std::nullopt);
  // Why a job waits or ended. The ends of its files are read with this process's rights.
  absl::StatusOr<Explanation> Explain(const JobRef& job);
  // The text of a batch job's script, for its owner and administrators. Empty if none is kept.
  absl::StatusOr<std::string> Script(JobId job);
  // Its variables, as `sacct --env-vars` prints them.
  absl::StatusOr<std::string> Variables(JobId job);
  // What sreport shows, exact to the second and up to now.
  absl::StatusOr<UsageReport> ReportUsage(const UsageSelection& selection);
  // All of them if `node_list` is empty. An unknown name selects nothing.
  absl::StatusOr<Page<NodeInfo>> Nodes(const std::string& node_list = "",
                                       std::optional<PageMark> from = std::nullopt);
  absl::StatusOr<std::vector<PartitionInfo>> Partitions();
  absl::StatusOr<std::vector<ReservationInfo>> Reservations();
  absl::StatusOr<std::vector<LicenseInfo>> Licenses();
  // In the order of `scontrol show topology`. Empty without topology/block.
  absl::StatusOr<std::vector<BlockInfo>> Blocks();

  // A selection with no part set is refused. But an empty list beside another part narrows nothing,
  // so check a list that you have computed. Without ids, a user's selection reaches only their own.
  ActionResult CancelJobs(const JobSelection& jobs);
  ActionResult Signal(const JobSelection& jobs, int signal,
                      SignalScope scope = SignalScope::kSteps);
  ActionResult Hold(const JobSelection& jobs, HoldOptions options = {});
  ActionResult ReleaseHold(const JobSelection& jobs);
  ActionResult Requeue(const JobSelection& jobs, RequeueOptions options = {});
  ActionResult Suspend(const JobSelection& jobs);
  ActionResult Resume(const JobSelection& jobs);
  // Ahead of their owner's other jobs.
  ActionResult MoveToTop(const JobSelection& jobs);
  // To their srun or salloc.
  ActionResult Notify(const JobSelection& jobs, const std::string& message);
  ActionResult Update(const JobSelection& jobs, const JobUpdate& update);

  absl::Status ChangeNodes(const std::string& node_list, const NodeChange& change);
  absl::Status Drain(const std::string& node_list, const std::string& reason);
  absl::Status ChangeSuspendExclusions(const SuspendExclusionChange& change);
  // `settings` are the keys of a node's line in slurm.conf, with State=FUTURE or State=CLOUD. There
  // must be room below MaxNodeCount. The nodes outlast restarts and reconfigures.
  absl::Status CreateNodes(const std::string& node_list,
                           const std::vector<std::pair<std::string, std::string>>& settings);
  // All or none. They must not be of slurm.conf, nor have a job or a reservation.
  absl::Status DeleteNodes(const std::string& node_list);
  absl::Status CreatePartition(const std::string& name, const PartitionChange& settings);
  absl::Status ChangePartition(const std::string& name, const PartitionChange& change);
  absl::Status DeletePartition(const std::string& name);
  // Gives its name, which is made up if `name` is empty.
  absl::StatusOr<std::string> CreateReservation(const std::string& name,
                                                const ReservationChange& settings);
  absl::Status ChangeReservation(const std::string& name, const ReservationChange& change);
  absl::Status DeleteReservation(const std::string& name);

  // As far as PrivateData lets this user see the events. OutOfRange if `after` is too old, or
  // beyond the latest event.
  absl::StatusOr<Subscription> Subscribe(SubscribeOptions options = {});

  // As `scontrol token`: by default for this user, and for half an hour. Only root and SlurmUser
  // get one for another user.
  absl::StatusOr<std::string> CreateToken(std::optional<std::string> user = std::nullopt,
                                          std::optional<absl::Duration> lifespan = std::nullopt);

 private:
  struct Impl;

  std::unique_ptr<Impl> impl_;
};

}  // namespace hpcsched
