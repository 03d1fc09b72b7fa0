// What a running cluster says of its jobs, steps, nodes, partitions and reservations, and of their
// changes. All are plain values, which client.h asks for. A `node_list` is a hostlist.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "hpcsched/allocation.h"
#include "hpcsched/cluster.h"
#include "hpcsched/job.h"
#include "hpcsched/types.h"

namespace hpcsched {

// What tasks used. Sums are over tasks; a peak is that of the largest task.
struct Usage {
  absl::Duration user_cpu;
  absl::Duration system_cpu;
  uint64_t peak_rss_bytes = 0;
  uint64_t total_rss_bytes = 0;  // The sum of the tasks' peaks.
  uint64_t peak_virtual_bytes = 0;
  uint64_t read_bytes = 0;
  uint64_t written_bytes = 0;
  uint64_t page_faults = 0;
  uint32_t peak_rss_task = 0;
  std::string peak_rss_node;
  uint64_t total_virtual_bytes = 0;
  uint64_t peak_read_bytes = 0;
  uint64_t peak_written_bytes = 0;
  uint64_t peak_page_faults = 0;
  absl::Duration peak_cpu;
  std::optional<absl::Duration> least_cpu;
  // The most that all the job's steps together held on one node, while these tasks ran.
  uint64_t job_peak_rss_bytes = 0;
};

struct GresTotal {
  std::string name;
  std::string type;
  int64_t count = 0;

  friend bool operator==(const GresTotal&, const GresTotal&) = default;
};

// What a job or a step holds or asks for, summed over its nodes.
struct TresAmounts {
  std::string node_list;  // In the order of the allocation or layout.
  uint32_t nodes = 0;
  uint32_t cpus = 0;
  uint32_t tasks = 0;
  Megabytes memory;
  std::vector<GresTotal> gres;
  std::optional<int64_t> billing;  // Of a run under TRESBillingWeights. Else its CPUs count.
};

// Of all types together.
int64_t CountGpus(const TresAmounts& amounts);

// first, first + step, ..., last.
struct ArrayRange {
  ArrayIndex first;
  ArrayIndex last;
  uint32_t step = 1;
};

// A job's place in an array. Elements that have never started are one job, which has the array's
// id; each gets an id of its own when it starts or is changed.
struct ArrayPlace {
  JobId array;
  std::optional<ArrayIndex> index;
  std::vector<ArrayRange> waiting;  // Empty if `index` is set.
  std::optional<uint32_t> throttle;
};

struct HetPlace {
  JobId leader;
  uint32_t component = 0;
};

struct StepInfo {
  JobId job;
  std::optional<StepNumber> number;  // Unset for the batch script.
  // Of its job.
  std::optional<ArrayPlace> array;
  std::optional<HetPlace> het;
  UserId user;
  std::string partition;

  std::string name;
  JobState state = JobState::kRunning;
  TresAmounts allocated;
  std::optional<absl::Duration> time_limit;  // Its own.
  absl::Time start;
  // These tell of a step that has ended.
  std::optional<absl::Time> end;
  ExitStatus exit;  // The worst of its tasks'.
  Usage usage;
  std::string failure;  // Why it could not be launched.
};

// One run of a job.
struct JobInfo {
  JobId id;
  uint32_t restarts = 0;
  std::optional<ArrayPlace> array;
  std::optional<HetPlace> het;
  UserId user;
  GroupId group;
  JobRequest request;  // With the changes made since it was submitted.

  JobState state = JobState::kPending;
  Reason reason = Reason::kNone;
  std::string cause;  // More about `reason`, in words.
  std::string limit;  // The one that holds it, such as "AssocMaxJobsLimit".
  bool held = false;
  uint32_t priority = 0;
  std::string partition;  // All that it may use, joined by commas, until it starts.

  absl::Time submitted;
  std::optional<absl::Time> eligible;
  std::optional<absl::Time> planned_start;
  std::optional<absl::Time> start;
  std::optional<absl::Time> end;
  absl::Duration run_time;  // Without suspensions.
  absl::Duration time_limit;

  TresAmounts requested;  // The least that would satisfy it.
  // What it asked for, or else the cluster's default.
  std::optional<Megabytes> memory_per_cpu;
  std::optional<Megabytes> memory_per_node;
  bool requeue = false;
  std::string planned_nodes;
  std::optional<TresAmounts> allocated;
  std::string batch_host;
  // The CPUs and devices on each of allocated->node_list, while it holds them. Null in history.
  std::shared_ptr<const Allocation> allocation;

  std::optional<ExitStatus> exit;
  ExitStatus worst_step_exit;
  std::optional<UserId> cancelled_by;
  Usage usage;                  // Of the steps that have ended.
  std::vector<StepInfo> steps;  // In history only.
  bool stopped = false;         // It runs, but was sent SIGSTOP, and no SIGCONT since.
};

// Why a node is out of service.
struct NodeReason {
  std::string text;
  UserId by;
  absl::Time since;
};

// What a node is once it has returned from a reboot.
enum class AfterReboot { kAsBefore, kResume, kDown };

// As `scontrol update State=`, `reboot` and `cancel_reboot`.
enum class NodeCommand {
  kDrain,
  kDown,
  kResume,
  kUndrain,
  kReboot,
  kCancelReboot,
  kFail,
  kFuture,
  kPowerUp,
  kPowerDown,       // Once it happens to be idle.
  kPowerDownAsap,   // It gets no new jobs meanwhile.
  kPowerDownForce,  // Its jobs are requeued or ended.
};

// Where power saving has a node.
enum class PowerState { kOn, kPoweringDown, kOff, kPoweringUp };

// One kind of generic resource on one node.
struct GresUse {
  std::string name;
  std::string type;
  int64_t count = 0;
  int64_t used = 0;
  std::vector<uint32_t> used_devices;
};

struct NodeInfo {
  std::string name;
  std::string hostname;
  std::string address;
  int port = 0;
  int boards = 1;
  int sockets = 1;
  int cores_per_socket = 1;
  int threads_per_core = 1;
  int cpus = 1;
  int usable_cpus = 1;  // Without those that are kept for the system.
  Megabytes memory;
  Megabytes tmp_disk;
  uint32_t weight = 1;
  std::optional<int64_t> billing;  // As TresAmounts::billing, of all of it.
  std::vector<std::string> features;
  std::vector<GresUse> gres;

  bool responding = false;
  bool down = false;
  bool drain = false;  // It gets no new jobs. It is drained once it is not `running`.
  bool reboot_requested = false;
  bool future = false;
  bool running = false;     // Some job runs here, or is suspended.
  bool completing = false;  // Some job is being cleaned up.
  std::optional<NodeReason> reason;
  std::string comment;
  std::string extra;
  std::string reservation;  // One that is active.
  bool maintenance = false;
  int allocated_cpus = 0;
  Megabytes allocated_memory;

  // As its daemon last said.
  std::string architecture;
  std::string os;
  std::string version;
  std::optional<absl::Time> booted;
  std::optional<double> load;
  std::optional<Megabytes> free_memory;
  std::string cpu_bind;  // As Node::cpu_bind.
  bool blocked = false;  // A job that runs elsewhere in its block has the block to itself.
  NodeOrigin origin = NodeOrigin::kConfigured;
  bool cloud = false;
  PowerState power = PowerState::kOn;
  bool power_down_requested = false;
};

struct PartitionInfo {
  Partition settings;
  TresAmounts total;                             // With its node_list.
  PreemptMode preempt_mode = PreemptMode::kOff;  // Its own, or else the cluster's.
};

enum class Recurrence { kNone, kHourly, kDaily, kWeekday, kWeekend, kWeekly };

// What a reservation of cores or generic resources holds of one of its nodes.
struct ReservedPart {
  std::string node;
  int cores = 0;
  std::vector<GresTotal> gres;

  friend bool operator==(const ReservedPart&, const ReservedPart&) = default;
};

struct ReservationInfo {
  std::string name;
  // Of the present or next occurrence.
  absl::Time start;
  absl::Time end;
  Recurrence recurrence = Recurrence::kNone;
  std::string node_list;
  uint32_t nodes = 0;
  uint32_t cores = 0;
  uint32_t cpus = 0;
  std::string partition;
  // Who may use it. A name that starts with '-' is denied, and then all others are allowed.
  std::vector<std::string> users;
  std::vector<std::string> accounts;
  std::vector<LicenseRequest> licenses;
  bool maintenance = false;
  bool ignore_jobs = false;
  bool overlap = false;
  std::vector<std::string> groups;
  std::string features;
  std::vector<ReservedPart> parts;  // One for each node. Empty if it holds them whole.
  // As in ReservationChange.
  bool magnetic = false;
  bool flexible = false;
  bool replace = false;
  bool replace_down = false;
  bool static_nodes = false;
  bool no_hold_jobs_after = false;
  std::optional<absl::Duration> float_lead;
  std::optional<absl::Duration> purge_after;
};

// A block of topology/block, or several that together make one of a larger BlockSizes.
struct BlockInfo {
  std::string name;  // For a larger one, a hostlist of its parts.
  int level = 0;     // The position of its size in BlockSizes.
  int size = 0;
  std::string node_list;
};

struct LicenseInfo {
  std::string name;
  int64_t total = 0;
  int64_t used = 0;
  int64_t reserved = 0;
};

// An event's place among all of its cluster's. Each has a higher one than the event before it, also
// after a restart or a takeover. EventCursor() comes before the first.
using EventCursor = StrongId<struct EventCursorTag, uint64_t>;

// A job was submitted, changed its state, was held or released, or was updated.
struct JobEvent {
  JobId id;
  uint32_t restarts = 0;
  std::optional<ArrayPlace> array;
  std::optional<HetPlace> het;
  UserId user;
  std::string name;
  std::string account;
  std::string partition;  // As in JobInfo.
  JobState state = JobState::kPending;
  std::optional<JobState> previous;  // Unset for a submission. It may be the same as `state`.
  bool held = false;                 // Only a job that waits is.
  // The event of a requeue is kPending or kSpecialExit, and has these of the run that has ended.
  std::string node_list;  // Empty unless the run has started.
  // From kCompleting on. They are final in the event that follows.
  std::optional<JobState> outcome;
  std::optional<ExitStatus> exit;
  Reason reason = Reason::kNone;
};

// A node was created or deleted, went down or was drained, came back, or got another reason.
// Or it was powered up or down.
struct NodeEvent {
  std::string name;
  bool down = false;
  bool drain = false;
  bool reboot_requested = false;
  std::string reason;
  bool created = false;
  bool deleted = false;
  PowerState power = PowerState::kOn;
};

// At most one of `job` and `node` is set. Later releases may add other kinds.
struct ClusterEvent {
  EventCursor cursor;
  absl::Time time;
  std::optional<JobEvent> job;
  std::optional<NodeEvent> node;
};

struct EventFilter {
  bool jobs = true;
  bool nodes = true;
  // A job's event must pass each list that is not empty. Each takes up to 4,096 entries.
  std::vector<JobId> ids;  // That of an array or of a heterogeneous job stands for all of it.
  std::vector<UserId> users;
  std::vector<JobState> states;         // kRequeued stands for the events of requeues.
  std::vector<std::string> partitions;  // By JobEvent::partition, so a job may leave the filter.
};

}  // namespace hpcsched
