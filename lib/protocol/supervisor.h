// Between a node daemon and the supervisors that its spawner forks. Supervisors outlive the daemon,
// so a newer daemon must go on understanding what an older supervisor says and writes.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <absl/time/time.h>

#include "config/settings.h"
#include "hpcsched/cluster.h"
#include "model/ids.h"
#include "protocol/node.h"

namespace hpcsched {

// Where one of a node's CPUs is on the real machine.
struct CpuPlace {
  uint32_t os_index = 0;  // As sched_setaffinity counts.
  uint32_t core = 0;      // Across the machine, from 0.
  uint32_t socket = 0;
  uint32_t numa_node = 0;  // As set_mempolicy counts.
  // The core's other hardware threads, at a site that counts cores as CPUs.
  std::vector<uint32_t> other_threads;
};

// SLURM_TOPOLOGY_ADDR and its pattern, such as "top.leaf3.n17" and "switch.switch.node".
struct TopologyAddress {
  std::string address;
  std::string pattern;
};

// All that a step's supervisor knows before its caller speaks.
struct Assignment {
  // As configured, with the files of detected GPUs filled in.
  Node node;
  // By the node's CPU number. Empty on a node that shares its machine or claims more CPUs than the
  // machine has, where no task may be bound.
  std::vector<CpuPlace> cpu_places;
  RunSetup run;  // With `batch` only for the batch step.
  StepId step;
  StepShare share;
  // For the batch step: the script as a file that only the job's user can read and execute.
  std::string script_file;
  // Does not exist yet. The supervisor may make it, and it is removed after the step.
  std::string scratch_dir;
  // Other steps' devices cannot be opened, so a GPU library numbers only this step's, from 0.
  bool devices_constrained = false;
  // Where a node daemon on this machine takes connections for steps.
  std::string node_socket;
  LaunchSettings launch;
  std::string task_prolog;
  std::string task_epilog;
  bool append_files = false;  // JobFileAppend
  TopologyAddress topology;
};

// Prolog or Epilog: programs run one after another as the daemon's user, until one fails.
struct HookAssignment {
  std::string pattern;
  std::vector<std::string> environment;
  absl::Duration time_limit;
  // In place of any program: hold the plugins in spank(7)'s slurmd context until the link closes.
  bool holds_plugins = false;
};

// The folders that a run has to itself on one node, and what its extern supervisor needs to make
// them.
struct PrivateFolders {
  JobContainer container;
  std::string folder;  // Holds their files. It lies in the container's base path.
  // The cluster's own folders, which stay in view even if they lie in a private one.
  std::vector<std::string> kept;
  std::vector<std::string> environment;  // For the site's scripts.
};

// The first three are in the order in which they come. kExtern lasts from the prolog to the epilog,
// and holds the run's private folders and ssh sessions. Only a run that has either gets one.
enum class WorkKind { kProlog, kStep, kEpilog, kExtern };

// What one supervisor does on one node. No work item is ever carried out twice.
struct WorkId {
  RunId run;
  WorkKind kind = WorkKind::kStep;
  StepId step;  // For kStep.

  friend auto operator<=>(const WorkId&, const WorkId&) = default;
};

// When a step must end, on the machine's steady clock. Its supervisor keeps them for the next
// daemon.
struct StepDeadlines {
  std::optional<absl::Time> run;
  std::optional<absl::Time> step;
  // The end of the node's lease. The supervisor enforces this one too, as its daemon may be dead.
  std::optional<absl::Time> lease;
  absl::Duration kill_wait;

  friend bool operator==(const StepDeadlines&, const StepDeadlines&) = default;
};

// The first message on a new supervisor's link.
struct LaunchSpec {
  std::string node;
  WorkId id;
  std::string
      claim_file;  // Empty for a site's program that concerns no run, such as a health check.
  std::string boot_id;
  std::string cgroup;  // The folder of the cgroup that it was born in, if any.
  std::string node_socket;
  uint32_t signals_before = 0;  // The run's signals up to this one are not for it.
  std::variant<Assignment, HookAssignment> assignment;
  StepDeadlines deadlines;
  std::optional<PrivateFolders> private_folders;  // For kExtern.
  std::string extern_claim_file;  // For a step, if its run has an extern supervisor.
  std::vector<SpankPlugin> plugins;
  int plugin_verbosity = 0;  // 0 at SlurmdDebug=info, and one more for each level.
  // Its cgroup is not named after the step and sets no limit, and it keeps the daemon's user.
  bool may_stay = false;
};

// The kind of a LaunchSpec for a supervisor that has stayed. Orders before it were for the last
// step.
inline constexpr uint16_t kNextSpecFrame = 0x21;

// A caller's socket comes with this one. Its StepHello has been read, and its user checked.
struct ConnectionOrder {
  // Over TCP: the caller's first bytes of TLS, which are not answered yet, and the key they prove.
  std::string opening;
  std::string secret;
};
struct SignalOrder {
  uint32_t sequence = 0;
  int signal = 0;
  bool shell_only = false;  // For the batch shell, and not for what it started.
  std::string message;      // As in NumberedSignal.
};
// Say why in the step's output, and send SIGCONT and SIGTERM.
struct TerminateOrder {
  EndCause cause = EndCause::kCancelled;
};
// KillWait is over: send SIGKILL and return at once. A supervisor that lingers is killed.
struct KillOrder {};
struct SuspendOrder {
  bool suspended = false;
};
// Only ever the answer to a MemoryReport. The supervisor keeps it, since it outlives the daemon.
struct JobPeakOrder {
  uint64_t rss_bytes = 0;
};

// Every later message on the link. Orders are repeated after a reattach.
struct Order {
  std::variant<ConnectionOrder, SignalOrder, TerminateOrder, KillOrder, SuspendOrder, JobPeakOrder>
      what;
  std::optional<StepDeadlines> deadlines;  // If they have changed.
};

// A supervisor's last frame is a StepResult. This kind says that it could not even
// begin, through a fault of the node that `failure` names.
inline constexpr uint16_t kNotBegunFrame = 1;
// This kind, on the link and in the claim, says that nothing of the step is left. The supervisor
// waits for another on the same link, so neither it nor its cgroup is the step's any more.
inline constexpr uint16_t kStaysFrame = 0x22;

// From a supervisor, whenever its tasks' memory has changed.
inline constexpr uint16_t kMemoryReportFrame = 2;
struct MemoryReport {
  uint64_t rss_bytes = 0;  // Of all its processes, now.
  Usage peaks;             // Only those of resident memory.
};

// An empty frame from an extern supervisor: steps and sessions can join it now.
inline constexpr uint16_t kExternReadyFrame = 0x20;

// A claim file is a ClaimHeader frame and, once the work item is done, a StepResult frame. Its
// supervisor holds a lock on it until it ends or stays. An empty one means that nothing began.
struct ClaimHeader {
  std::string boot_id;
  std::string cgroup;
  std::string scratch_dir;
  UserId owner;
  std::string private_folder;  // PrivateFolders::folder
  // What the cgroup had counted for the supervisor's earlier steps.
  absl::Duration earlier_user_cpu;
  absl::Duration earlier_system_cpu;
};

// The kinds of the first frame on the node daemon's socket, other than a StepHello.
inline constexpr uint16_t kReattachFrame = 0x100;
inline constexpr uint16_t kInspectFrame = 0x101;

// What a supervisor was last told.
struct StandingOrders {
  StepDeadlines deadlines;
  bool suspended = false;
  std::optional<EndCause> ending;
};

// From a supervisor that has lost its daemon. It is believed if it holds that work item's lock.
struct Reattach {
  std::string node;
  WorkId work;
  std::optional<StandingOrders> orders;
};

// For sstat and scontrol listpids: the running steps, on every node that the daemon hosts, that
// pass each part that is set. Only root sees other users'. One InspectReply comes back.
struct InspectRequest {
  std::optional<JobId> job;
  std::optional<StepId> step;
  std::optional<int32_t> pid;
  bool daemon = false;  // Also describe the daemon.
};
struct InspectedStep {
  std::string node;
  RunId run;
  StepId step;
  Usage usage;  // So far. But for resident memory, peaks are those of the tasks that still run.
  std::vector<int32_t> pids;
};
// For scontrol show slurmd. The sizes are the machine's, whatever slurm.conf says.
struct InspectedDaemon {
  std::string host;
  int32_t pid = 0;
  absl::Time started;
  std::optional<absl::Time> last_heard;  // From the controller.
  int boards = 1;
  int sockets = 1;
  int cores_per_socket = 1;
  int threads_per_core = 1;
  Megabytes memory;
  Megabytes tmp_disk;
  int log_level = 0;
  std::string log_file;
};
struct InspectReply {
  std::vector<InspectedStep> steps;
  std::optional<InspectedDaemon> daemon;
};

}  // namespace hpcsched
