// What a job or a step asks for, and the words that describe its state.
// Everything here is a plain value. Fields follow the options of sbatch and srun; one that is left
// unset takes the partition's or the cluster's default.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/string_view.h>
#include <absl/time/time.h>

#include "hpcsched/types.h"

namespace hpcsched {

// What a count of generic resources applies to.
enum class GresScope { kNode, kJob, kTask, kSocket };

// GPUs or another generic resource: --gres, --gpus and --gpus-per-*.
struct GresRequest {
  std::string name = "gpu";
  std::string type;  // Any type, if empty.
  int64_t count = 1;
  GresScope scope = GresScope::kNode;

  friend bool operator==(const GresRequest&, const GresRequest&) = default;
};

struct LicenseRequest {
  std::string name;
  int64_t count = 1;

  friend bool operator==(const LicenseRequest&, const LicenseRequest&) = default;
};

// How consecutive ranks are spread over nodes, and over sockets and cores within one (-m).
enum class NodeDistribution { kDefault, kBlock, kCyclic, kPlane, kArbitrary };
enum class CpuDistribution { kDefault, kBlock, kCyclic, kFullCyclic };
struct Distribution {
  NodeDistribution nodes = NodeDistribution::kDefault;
  int plane_size = 1;
  CpuDistribution sockets = CpuDistribution::kDefault;
  CpuDistribution cores = CpuDistribution::kDefault;
  std::optional<bool> pack;

  friend bool operator==(const Distribution&, const Distribution&) = default;
};

// The size and shape of a job or a step.
struct Resources {
  std::optional<int> min_nodes;
  std::optional<int> max_nodes;  // min_nodes, if unset.
  std::optional<int> tasks;
  std::optional<int> cpus_per_task;
  std::optional<int> tasks_per_node;
  std::optional<int> tasks_per_socket;
  std::optional<int> tasks_per_core;
  std::optional<int> tasks_per_gpu;
  std::optional<int> cpus_per_gpu;
  std::optional<int> min_cpus_per_node;
  std::optional<int> sockets_per_node;
  std::optional<int> cores_per_socket;
  std::optional<int> threads_per_core;
  // At most one of these three. Zero per node means all of a node's memory, as in Slurm.
  std::optional<Megabytes> memory_per_node;
  std::optional<Megabytes> memory_per_cpu;
  std::optional<Megabytes> memory_per_gpu;
  std::optional<Megabytes> tmp_disk;
  std::vector<GresRequest> gres;
  std::string required_nodes;  // Host lists, such as "n[1-4]".
  std::string excluded_nodes;
  std::string constraint;  // A feature expression, such as "ib&(old|new)".
  Distribution distribution;
  bool overcommit = false;
  // If not empty, the only numbers of nodes that will do, ascending, as in -N 1,2,4.
  std::vector<int> node_counts;

  friend bool operator==(const Resources&, const Resources&) = default;
};

// Who else may use the job's nodes (--exclusive) or its CPUs (--oversubscribe).
enum class Sharing { kDefault, kExclusive, kExclusiveUser, kOversubscribe };

// --signal: a warning some time before the time limit.
struct WarningSignal {
  int signal = 0;
  absl::Duration before = absl::Seconds(60);
  bool batch_only = false;

  friend bool operator==(const WarningSignal&, const WarningSignal&) = default;
};

// One job, or one component of a heterogeneous job.
struct JobRequest {
  std::string name;
  Resources resources;
  Sharing sharing = Sharing::kDefault;
  bool contiguous = false;
  bool spread = false;
  bool use_min_nodes = false;
  std::string preferred_features;
  std::optional<int> max_switches;
  std::optional<absl::Duration> max_switch_wait;
  std::vector<LicenseRequest> licenses;

  std::vector<std::string> partitions;  // Whichever can start the job first.
  std::string reservation;
  std::string account;
  std::string qos;
  std::optional<absl::Duration> time_limit;
  std::optional<absl::Duration> min_time_limit;
  std::optional<absl::Time> begin;
  std::optional<absl::Time> deadline;
  std::optional<WarningSignal> warning_signal;
  int nice = 0;
  std::optional<uint32_t> priority;  // Administrators only.
  bool hold = false;
  std::string dependency;  // Such as "afterok:12:13,singleton".
  std::optional<bool> kill_on_invalid_dependency;
  std::optional<bool> requeue;
  bool survive_node_failure = false;  // --no-kill
  std::string array;                  // Such as "0-9:2,15%4". Batch jobs only.

  std::string working_directory;
  // File name patterns of a batch job, relative to the working directory. With no output, the
  // default name is used; with no error file, errors go to the output.
  std::string input;
  std::string output;
  std::string error;
  std::optional<bool> append_output;

  std::string comment;
  std::string wckey;
  std::string mail_user;
  std::vector<std::string> mail_types;  // Such as "END".
  std::string command;                  // For display: the script's path and arguments.
  std::string submit_line;
  std::string submit_host;
  std::string submit_directory;

  std::string extra;           // Any text, for the job itself and the site's programs.
  std::string batch_features;  // --batch: the script runs on a node with these, if the job has one.
  // For each step that does not ask for ports itself. Zero is one more than its most tasks on a
  // node.
  std::optional<int> reserved_ports;
  std::string gpu_bind;  // For display, as are the frequencies.
  std::string gpu_frequency;
  // These three are for operators to set.
  std::string admin_comment;
  int site_factor = 0;                    // Added to its priority under priority/multifactor.
  std::optional<absl::Time> accrue_from;  // Its age counts from then at the earliest.
  // CPUs in all, where that is more than its tasks need: `scontrol update NumCPUs=`.
  std::optional<int> min_cpus;
  // NAME=VALUE entries that prologs and epilogs get as SPANK_NAME: spank(7)'s job control
  // environment.
  std::vector<std::string> control_environment;
  // --segment: under topology/block its nodes come in groups of this many, each within one block.
  std::optional<int> segment_size;
  // --exclusive=topo: it gets whole nodes, and no other job runs in their blocks or under their
  // leaf switches. It lapses if `sharing` is kExclusiveUser or kOversubscribe.
  bool exclusive_topo = false;

  friend bool operator==(const JobRequest&, const JobRequest&) = default;
};

// A soft resource limit that tasks inherit from the caller.
struct ProcessLimit {
  int resource = 0;  // RLIMIT_*
  uint64_t soft = 0;

  friend bool operator==(const ProcessLimit&, const ProcessLimit&) = default;
};

// A list that never changes, and that its copies share. It converts from and to a vector.
class SharedStrings {
 public:
  using List = std::vector<std::string>;
  using value_type = std::string;
  using const_iterator = List::const_iterator;

  SharedStrings() = default;
  // NOLINTBEGIN(google-explicit-constructor): it stands in for a vector.
  SharedStrings(List list) : list_(std::make_shared<const List>(std::move(list))) {}
  SharedStrings(std::initializer_list<std::string> list) : SharedStrings(List(list)) {}
  operator const List&() const { return list(); }
  // NOLINTEND(google-explicit-constructor)

  const List& list() const {
    static const List none;
    return list_ ? *list_ : none;
  }
  const_iterator begin() const { return list().begin(); }
  const_iterator end() const { return list().end(); }
  size_t size() const { return list().size(); }
  bool empty() const { return list().empty(); }
  void clear() { list_.reset(); }

  friend bool operator==(const SharedStrings& a, const SharedStrings& b) {
    return a.list_ == b.list_ || a.list() == b.list();
  }

 private:
  std::shared_ptr<const List> list_;
};

// --get-user-env: the owner's login shell runs on the node before the script, which gets the
// variables that it sets and that the job does not have.
struct LoginShell {
  absl::Duration patience = absl::Seconds(8);
  // Those of the job's variables that the shell starts with, and may replace.
  std::vector<std::string> replaceable;
  // Goes first in the shell's PATH, unless that finds the same srun.
  std::string commands_folder;

  friend bool operator==(const LoginShell&, const LoginShell&) = default;
};

// What a batch job runs on its first node.
struct BatchScript {
  std::string text;  // Starts with "#!".
  std::vector<std::string> arguments;
  SharedStrings environment;  // NAME=VALUE
  std::vector<ProcessLimit> limits;
  uint32_t umask = 022;
  std::optional<LoginShell> login;

  friend bool operator==(const BatchScript&, const BatchScript&) = default;
};

// How a step relates to the others in its job.
enum class StepSharing {
  kDefault,  // Takes all that the job has on the step's nodes.
  kExact,    // Takes only what it asks for (--exact, --exclusive).
  kOverlap,  // Takes nothing, and may use everything (--overlap).
};

// The resources of one step, or of one component of a heterogeneous step. What is unset comes from
// the job.
struct StepRequest {
  std::string name;
  Resources resources;
  StepSharing sharing = StepSharing::kDefault;
  bool no_gres = false;              // --gres=none
  bool hosts_launcher = false;       // Its tasks are another launcher's daemons, as for mpirun.
  std::optional<int> relative_node;  // -r
  std::optional<int> het_group;      // The component of the job; the first, if unset.
  std::optional<int> reserved_ports;
  std::optional<absl::Duration> time_limit;
  std::string submit_line;
  // Set by OpenTaskPool: the step takes all that the job has on its nodes, and outlives a node.
  bool hosts_pool = false;
  std::string gpu_bind;  // For display, as are the frequencies.
  std::string gpu_frequency;
};

enum class JobState {
  kPending,
  kRunning,
  kSuspended,
  kCompleting,
  kConfiguring,
  kCompleted,
  kCancelled,
  kFailed,
  kTimeout,
  kNodeFail,
  kOutOfMemory,
  kPreempted,
  kDeadline,
  kRequeued,     // An earlier run of a job, in history.
  kSpecialExit,  // Pending, and held since its last run by RequeueExitHold or on request.
  kResizing,     // In history: a run until it gave nodes back.
};

// Why a job waits, or why it ended.
enum class Reason {
  kNone,
  kResources,
  kPriority,
  kDependency,
  kDependencyNeverSatisfied,
  kBeginTime,
  kJobHeldUser,
  kJobHeldAdmin,
  kJobArrayTaskLimit,
  kLicenses,
  kReservation,
  kReqNodeNotAvail,
  kPartitionDown,
  kPartitionInactive,
  kPartitionTimeLimit,
  kPartitionNodeLimit,
  kPartitionConfig,
  kBadConstraints,
  kNonZeroExitCode,
  kJobLaunchFailure,
  kTimeLimit,
  kNodeDown,
  kOutOfMemory,
  kDeadline,
  kPreempted,
  kInvalidAccount,
  kInvalidQos,
  kAccountNotAllowed,
  kQosNotAllowed,
  // The commands show the name of the very limit, such as AssocMaxJobsLimit.
  kAssociationLimit,
  kQosLimit,
};

// Slurm's words: "PENDING", "PD" and "Resources".
absl::string_view StateName(JobState state);
absl::string_view StateCode(JobState state);
absl::string_view ReasonName(Reason reason);

// How a process ended: with an exit code, or by a signal.
struct ExitStatus {
  int code = 0;
  int signal = 0;

  bool ok() const { return code == 0 && signal == 0; }
  // As a shell reports it.
  int shell_status() const { return signal != 0 ? 128 + signal : code; }

  friend bool operator==(const ExitStatus&, const ExitStatus&) = default;
};

}  // namespace hpcsched
