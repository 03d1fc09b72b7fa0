// What clients ask the controller to show, and what it answers. Changes are in requests.h.
// Any query may be answered by a Refusal.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <absl/strings/string_view.h>
#include <absl/time/time.h>

#include "hpcsched/cluster.h"
#include "hpcsched/job.h"
#include "model/job.h"
#include "model/node_status.h"
#include "model/reservation.h"
#include "protocol/requests.h"
#include "protocol/why.h"

namespace hpcsched {

// What history calls the QOS of a job that named none.
inline constexpr absl::string_view kDefaultQos = "normal";

enum class JobDetailLevel {
  kRow,         // JobRow alone.
  kRecord,      // With its JobDetail.
  kAllocation,  // With the run's Allocation too.
};

// An empty filter selects every user's jobs in every state. A filter that is
// one id, of a job that the controller does not remember, is refused with NotFound.
struct JobsQuery {
  using Answer = struct JobList;
  JobFilter filter;
  std::vector<std::string> licenses;  // Jobs that ask for any of these.
  JobDetailLevel detail = JobDetailLevel::kRow;
  bool hidden = true;          // Also those in partitions that are hidden from the caller.
  std::optional<JobId> after;  // JobList::more of the page before.
  bool alike = false;          // At kRow, plain jobs that wait may come as AlikeJobs.
};

struct JobDetail {
  // What core/query/job_rows.cc lists: no steps, and the Allocation only if that was asked for.
  Job job;
  TresAmounts requested;  // The least that would satisfy it.
  // What it asked for, or else the default. At most one is set.
  std::optional<Megabytes> memory_per_cpu;
  std::optional<Megabytes> memory_per_node;
  bool requeue = false;
  std::string planned_nodes;
  // At kAllocation, what its steps hold: nothing, or an entry for each node of the allocation.
  std::vector<StepShare> in_use;
};

// What the common listings show. A deep queue has many of these, so the rest is in JobDetail.
struct JobRow {
  JobId id;
  UserId user;
  JobState state = JobState::kPending;
  Reason reason = Reason::kNone;
  uint32_t priority = 0;  // Zero while it is held.
  uint32_t nodes = 0;     // Held, or else asked for.
  uint32_t cpus = 0;
  absl::Duration run_time;
  absl::Duration time_limit;
  std::optional<absl::Time> start;  // Actual or planned.
  std::string name;
  std::string partition;  // All that it may use, joined by commas, until it starts.
  std::string node_list;  // While it is completing, only those that are not clean yet.
  std::string cause;      // More about `reason`, in words.
  std::string limit;      // Slurm's reason for the limit that holds it, such as AssocMaxJobsLimit.
  std::shared_ptr<const ArrayPart> array;  // Its elements are those that the filter names.
  std::shared_ptr<const HetPart> het;
  std::shared_ptr<const JobDetail> detail;
  bool stopped = false;  // It runs, but was sent SIGSTOP. The commands show that as its state.
};

// A deep queue is mostly jobs that differ in no more than this, which is a sixth of a JobRow.
struct AlikeJob {
  JobId id;
  uint32_t model = 0;  // The position of the row that has the rest.
  uint32_t priority = 0;
  uint32_t name_begin = 0;  // In `names`.
  uint32_t name_size = 0;
  absl::Time start;  // The infinite future if none is planned.
};

struct AlikeJobs {
  std::vector<JobRow> models;
  std::vector<AlikeJob> jobs;  // By id.
  std::string names;
};

struct JobList {
  absl::Time now;
  std::string cluster_name;
  std::vector<JobRow> jobs;   // By id.
  std::optional<JobId> more;  // Set if this is not the last page.
  AlikeJobs alike;            // These are not among `jobs`.
};

// The steps that have not ended. An unknown id is treated as in JobsQuery.
struct StepsQuery {
  using Answer = struct StepList;
  JobFilter filter;
  bool with_layout = false;
  bool paged = false;
  std::optional<JobId> after;  // StepList::more of the page before.
};

struct StepRow {
  StepRecord record;
  JobState state = JobState::kRunning;  // Follows its job's suspension and end.
  UserId user;
  std::string partition;
  std::shared_ptr<const ArrayPart> array;
  std::shared_ptr<const HetPart> het;
  std::shared_ptr<const StepLayout> layout;  // Its nodes are those of record.tres, in order.
};

struct StepList {
  absl::Time now;
  std::string cluster_name;
  std::vector<StepRow> steps;
  std::optional<JobId> more;
};

// The answer has the parts that are asked for. With none, it is a ping.
struct ClusterQuery {
  using Answer = struct ClusterView;
  bool nodes = false;
  std::string node_list;  // Only these nodes, if set. Unknown names are left out.
  bool partitions = false;
  bool hidden = true;  // Also the partitions that are hidden from the caller.
  bool reservations = false;
  bool licenses = false;
  bool switches = false;
  bool config = false;
  // Asks for a page of the nodes, from this one on: the first, or ClusterView::more_nodes.
  std::optional<NodeIndex> first_node;
};

struct NodeRow {
  NodeIndex index;  // Its bit in Partition::nodes.
  NodeStatus status;
  std::string hostname;
  std::string address;
  int port = 0;
  int boards = 1;
  int sockets = 1;
  int cores_per_socket = 1;
  int threads_per_core = 1;
  int cpus = 1;
  int usable_cpus = 1;
  Megabytes memory;
  Megabytes tmp_disk;
  uint32_t weight = 1;
  std::string features;  // Joined by commas.
  std::vector<GresUse> gres;
  std::optional<int64_t> billing;  // As TresAmounts::billing, of all of it.

  int used_cpus = 0;
  Megabytes used_memory;
  bool running = false;     // Some job runs here, or is suspended.
  bool completing = false;  // Some job is being cleaned up.
  bool future = false;
  bool maintenance = false;
  std::string reservation;                     // One that is active.
  std::optional<std::string> active_features;  // Unset if all are.
  std::string reserved_cpus;                   // Those that are kept from jobs, as "0-1,8".
  Megabytes reserved_memory;
  std::string cpu_bind;         // As Node::cpu_bind.
  std::optional<UserId> owner;  // Whose job keeps other users off it.
  bool blocked = false;         // As in NodeInfo.
  NodeOrigin origin = NodeOrigin::kConfigured;
  bool cloud = false;
  std::string topology;  // Its block or leaf switch, as "default:NAME".
};

struct PartitionRow {
  Partition partition;
  std::string node_list;
  TresAmounts total;
  PreemptMode preempt_mode = PreemptMode::kOff;  // Its own, or else the cluster's.
};

struct ReservationRow {
  Reservation reservation;
  uint32_t nodes = 0;
  uint32_t cores = 0;
  uint32_t cpus = 0;
};

struct SwitchRow {
  std::string name;
  int level = 0;
  int64_t link_speed = 1;
  std::string node_list;
  std::string switch_list;
};

struct ClusterView {
  absl::Time now;
  absl::Time booted;
  std::string cluster_name;
  std::string controller_host;  // Empty if the configuration names none.
  std::string config_path;
  std::vector<NodeRow> nodes;
  std::vector<PartitionRow> partitions;
  std::vector<ReservationRow> reservations;
  std::vector<LicenseInfo> licenses;
  std::vector<SwitchRow> switches;
  std::vector<Setting> config;
  std::optional<NodeIndex> more_nodes;
  std::vector<std::string> select_flags;  // SelectTypeParameters, as "CORE" and "MEMORY".
  std::vector<BlockInfo> blocks;          // They come with the switches.
};

// For the job's owner and administrators only.
struct ScriptQuery {
  using Answer = struct ScriptText;
  JobSelector job;
  bool environment = false;  // Instead of the script.
};

struct ScriptText {
  std::string text;  // Empty for a job that has no script.
};

// For that user and operators only.
struct CrontabQuery {
  using Answer = struct CrontabText;
  UserId user;
};

struct CrontabText {
  std::optional<std::string> text;  // Unset if the user has none.
  bool enabled = false;             // By ScronParameters.
};

// Jobs past and present, from the store.
struct HistoryQuery {
  using Answer = struct HistoryPage;
  JobFilter filter;  // With states: the jobs that were in one of them between `from` and `to`.
  absl::Time from = absl::InfinitePast();
  absl::Time to = absl::InfiniteFuture();
  std::vector<GroupId> groups;
  bool steps = true;
  bool earlier_runs = false;   // Also the runs before a requeue.
  std::optional<JobId> after;  // HistoryPage::more of the page before.
  bool each_size = false;      // A run that shrank has a RESIZING row for each earlier size.
};

struct HistoryRow {
  JobRow job;  // With its JobDetail.
  std::vector<StepRecord> steps;
};

struct HistoryPage {
  absl::Time now;
  std::string cluster_name;
  std::vector<HistoryRow> runs;  // By id and run number.
  std::optional<JobId> more;
  // If set, no later page has a job, or an element of an array, with a lower id than this.
  std::optional<JobId> earliest_to_come{};
};

// The parts of pending jobs' priorities.
struct PriorityQuery {
  using Answer = struct PriorityList;
  JobFilter filter;
  bool weights_only = false;
};

// Factors from 0 to 1, or their weights.
struct PriorityShares {
  double age = 0;
  double association = 0;
  double fair_share = 0;
  double size = 0;
  double partition = 0;
  double qos = 0;
  std::vector<TresWeight> tres;
};

struct PriorityRow {
  JobId id;
  UserId user;
  std::string partition;
  std::string account;
  std::string qos;
  uint32_t priority = 0;
  int nice = 0;
  PriorityShares factors;
  int site = 0;
};

struct PriorityList {
  std::string cluster_name;
  bool multifactor = false;  // If not, there are no rows.
  PriorityShares weights;
  std::vector<PriorityRow> jobs;  // One for each job and partition.
};

struct StatisticsQuery {
  using Answer = struct StatisticsReport;
};

struct RequestTally {
  std::string name;  // Of the kind of request; empty in a tally by user.
  uint32_t id = 0;   // The kind's number, or the uid.
  uint64_t count = 0;
  absl::Duration time;  // Spent on them in all.
};

// What only the daemon around the core knows.
struct DaemonStatistics {
  uint32_t threads = 0;
  uint32_t connections = 0;
  uint64_t waiting_for_commit = 0;
  uint64_t commits = 0;  // Since the controller started.
  absl::Duration commit_time;
  uint64_t waiting_mail = 0;
  std::vector<RequestTally> by_type;
  std::vector<RequestTally> by_user;
};

// Scheduling passes. A pass's depth is the number of jobs that it started or planned.
struct PassStatistics {
  uint64_t count = 0;
  std::optional<absl::Time> last_at;
  absl::Duration last;
  absl::Duration longest;
  absl::Duration total;
  uint64_t last_queue_length = 0;
  uint64_t total_queue_length = 0;
  uint64_t last_depth = 0;
  uint64_t total_depth = 0;
};

// What the core has counted since it started, or since `sdiag --reset`.
struct Statistics {
  absl::Time since;
  uint64_t submitted = 0;
  uint64_t started = 0;
  uint64_t backfilled = 0;
  uint64_t backfilled_before = 0;  // Between the start and `since`.
  uint64_t completed = 0;
  uint64_t cancelled = 0;
  uint64_t failed = 0;
  PassStatistics passes;
  PassStatistics forecasts;  // Those of the passes that planned the whole queue.
};

struct StatisticsReport {
  absl::Time now;
  Statistics counts;
  uint64_t pending = 0;
  uint64_t running = 0;
  DaemonStatistics daemon;
};

using Query = std::variant<JobsQuery, StepsQuery, ClusterQuery, ScriptQuery, HistoryQuery,
                           PriorityQuery, StatisticsQuery, AccountsQuery, SharesQuery, WhyQuery,
                           CrontabQuery, KeptJobQuery, TransactionsQuery, PeriodsQuery, UsageQuery>;

using QueryReply =
    std::variant<Refusal, JobList, StepList, ClusterView, ScriptText, HistoryPage, PriorityList,
                 StatisticsReport, AccountsView, ShareList, Explanation, CrontabText, KeptJob,
                 TransactionPage, PeriodPage, UsageReport>;

}  // namespace hpcsched
