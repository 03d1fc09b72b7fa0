// The cluster-wide keys of slurm.conf, as plain values with their defaults. A field is named after
// its key unless a comment gives the key. An empty string means that a program or file is not set.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "hpcsched/cluster.h"
#include "hpcsched/config.h"
#include "hpcsched/settings.h"
#include "hpcsched/types.h"

namespace hpcsched {

enum class UsageReset { kNever, kAtStart, kDaily, kWeekly, kMonthly, kQuarterly, kYearly };

// The Priority* keys.
struct PrioritySettings {
  bool multifactor = false;  // PriorityType
  uint32_t weight_age = 0;
  uint32_t weight_job_size = 0;
  uint32_t weight_partition = 0;
  uint32_t weight_fair_share = 0;
  uint32_t weight_qos = 0;
  uint32_t weight_assoc = 0;
  std::vector<TresWeight> weight_tres;
  absl::Duration max_age = absl::Hours(7 * 24);
  absl::Duration decay_half_life = absl::Hours(7 * 24);
  UsageReset usage_reset = UsageReset::kNever;  // PriorityUsageResetPeriod
  int fair_share_dampening = 1;
  bool favor_small = false;
  // PriorityFlags.
  bool small_relative_to_time = false;
  bool accrue_always = false;
  bool normalize_partition = true;
  bool normalize_association = true;
  bool normalize_qos = true;
  bool normalize_tres = true;
  bool fair_tree = true;
  bool bill_largest_tres = false;  // MAX_TRES
};

enum class PreemptBy { kNothing, kPartitionTier, kQos };

struct PreemptionSettings {
  PreemptBy by = PreemptBy::kNothing;  // PreemptType
  PreemptMode mode = PreemptMode::kOff;
  absl::Duration exempt_time;
  bool youngest_first = false;    // preempt_youngest_first
  bool send_user_signal = false;  // preempt_send_user_signal
};

// EnforcePartLimits: in how many of its partitions a job has to be within the limits to be taken.
enum class EnforcePartitionLimits { kNo, kAny, kAll };

enum class SubmitPlugin { kLua, kRequireTimeLimit, kAllPartitions };

// The JobSubmit* keys.
struct FilterSettings {
  std::vector<SubmitPlugin> plugins;
  absl::Duration timeout = absl::Seconds(5);
  Megabytes memory{256};
};

struct JobSettings {
  JobId first_job_id{1};
  JobId max_job_id{67'043'328};
  int64_t max_job_count = 1'000'000;
  int64_t max_event_count = 1'000'000;
  // One above the largest array index.
  uint32_t max_array_size = 1001;
  std::optional<int64_t> max_array_tasks;
  int64_t max_step_count = 40'000;
  int max_tasks_per_node = 512;
  int64_t max_script_bytes = int64_t{4} << 20;  // max_script_size
  EnforcePartitionLimits enforce_partition_limits = EnforcePartitionLimits::kNo;
  bool requeue = true;        // JobRequeue
  bool append_files = false;  // JobFileAppend
  std::vector<int> requeue_exit;
  std::vector<int> requeue_exit_hold;
  bool kill_invalid_depend = false;
  bool enable_user_top = false;
  // The default for every partition.
  bool disable_root_jobs = false;
  ResourceDefaults defaults;

  absl::Duration min_job_age = absl::Seconds(300);
  absl::Duration kill_wait = absl::Seconds(30);
  absl::Duration over_time_limit;
  absl::Duration reservation_over_run;  // ResvOverRun
  // How long an allocation outlives its srun or salloc. Unset: the built-in grace period.
  std::optional<absl::Duration> inactive_limit;

  // ScronParameters
  bool scrontab = false;
  bool explicit_cron_cancel = false;
};

struct PortRange {
  int first = 0;
  int last = 0;
};

struct LaunchSettings {
  // "none", "pmi2" or "pmix"; empty when the key is not set.
  std::string mpi_default;
  std::optional<PortRange> mpi_ports;  // MpiParams=ports=
  bool kill_on_bad_exit = false;
  // How long after the first task's end the others are ended. Unset: never.
  std::optional<absl::Duration> wait_time;
  int tree_width = 50;
  // 0, 1 or 2, as in slurm.conf.
  int propagate_prio_process = 0;
  // Upper-case names such as "NOFILE", from PropagateResourceLimits and ...Except.
  std::vector<std::string> propagate_limits = {"AS",      "CORE",   "CPU",   "DATA", "FSIZE",
                                               "MEMLOCK", "NOFILE", "NPROC", "RSS",  "STACK"};
  // TaskPlugin has affinity or cgroup: tasks are bound to their CPUs. False for task/none.
  bool bind_tasks = true;
  bool use_interactive_step = false;  // LaunchParameters
  std::string interactive_step_options = "--interactive --preserve-env --pty $SHELL";
  std::string tmp_fs = "/tmp";
};

// Programs that the site has run around jobs.
struct HookSettings {
  // These two may be patterns, as in /etc/slurm/prolog.d/*.
  std::string prolog;
  std::string epilog;
  std::string controller_prolog;  // PrologSlurmctld
  std::string controller_epilog;  // EpilogSlurmctld
  std::string task_prolog;
  std::string task_epilog;
  std::string srun_prolog;
  std::string srun_epilog;
  absl::Duration timeout = absl::InfiniteDuration();  // PrologEpilogTimeout
  std::string mail_program = "/bin/mail";             // MailProg
  std::string mail_domain;
};

struct NodeSettings {
  // SlurmdTimeout; infinite for 0.
  absl::Duration timeout = absl::Seconds(300);
  // 0, 1 or 2, as in slurm.conf.
  int return_to_service = 0;
  // SlurmdParameters: a node is believed to have what its line says.
  bool config_overrides = false;
  absl::Duration unkillable_step_timeout = absl::Seconds(60);
  std::string unkillable_step_program;
  std::string health_check_program;
  std::optional<absl::Duration> health_check_interval;
  // HealthCheckNodeState.
  bool health_check_when_idle = true;
  bool health_check_when_busy = true;
  std::string reboot_program;
  absl::Duration reboot_timeout = absl::Seconds(60);  // ResumeTimeout
  std::optional<int> max_count;  // MaxNodeCount. Unset leaves no room for dynamic nodes.
};

// SuspendExcNodes, SuspendExcParts and SuspendExcStates, as they are written.
struct SuspendExclusions {
  std::string nodes;
  std::string partitions;
  std::string states;
};

// Power saving. ResumeTimeout is in NodeSettings.
struct PowerSettings {
  std::string resume_program;
  std::string resume_fail_program;
  std::string suspend_program;
  absl::Duration suspend_time = absl::InfiniteDuration();
  absl::Duration suspend_timeout = absl::Seconds(30);
  // Nodes a minute, and 0 for any number.
  int resume_rate = 300;
  int suspend_rate = 60;
  SuspendExclusions exclusions;
  bool keep_exclusions = false;  // ReconfigFlags=KeepPowerSaveSettings
  // SlurmctldParameters.
  bool idle_on_node_suspend = false;
  bool cloud_dns = false;
  bool cloud_reg_addrs = false;
  absl::Duration min_interval = absl::Seconds(1);  // power_save_min_interval
  int max_powered_nodes = 0;                       // 0 for any number.
  // The sorted names of the nodes that idleness powers down by the files alone, on which the
  // controller and every node agree. Null if there are none.
  std::shared_ptr<const std::vector<std::string>> sleepers;

  bool enabled() const { return !resume_program.empty() && !suspend_program.empty(); }
};

// A line of plugstack.conf.
struct SpankPlugin {
  bool required = false;
  std::string path;
  std::vector<std::string> arguments;

  friend bool operator==(const SpankPlugin&, const SpankPlugin&) = default;
};

struct SpankSettings {
  std::string stack_file;  // PlugStackConfig
  std::string folders;     // PluginDir
  std::vector<SpankPlugin> plugins;
};

enum class LogLevel {
  kQuiet,
  kFatal,
  kError,
  kInfo,
  kVerbose,
  kDebug,
  kDebug2,
  kDebug3,
  kDebug4,
  kDebug5
};

struct ControllerHost {
  std::string name;
  std::string address;
};

// Paths are as written: %n and %h are for the node daemon to replace.
struct DaemonSettings {
  // SlurmctldHost, the primary first.
  std::vector<ControllerHost> controllers;
  int controller_port = 6817;
  int node_port = 6818;  // SlurmdPort
  // Administrators beside root.
  std::string slurm_user = "root";
  absl::Duration message_timeout = absl::Seconds(10);
  absl::Duration controller_timeout = absl::Seconds(120);  // SlurmctldTimeout
  std::string state_dir = "/var/spool/hpcsched/state";     // StateSaveLocation
  std::string spool_dir = "/var/spool/hpcsched/node";      // SlurmdSpoolDir
  // Where the daemons' Unix sockets are: the folder "sockets" beside slurm.conf if there is one.
  std::string socket_dir = "/run/hpcsched";
  std::string controller_log_file;
  std::string node_log_file;
  std::string controller_pid_file;
  std::string node_pid_file;
  LogLevel controller_log_level = LogLevel::kInfo;
  LogLevel node_log_level = LogLevel::kInfo;
  std::vector<std::string> debug_flags;
  int metrics_port = 0;                       // None are served while it is 0.
  std::string metrics_address = "127.0.0.1";  // MetricsAddr
  // ReconfigFlags.
  bool keep_partition_info = false;
  bool keep_partition_state = false;
};

// AuthAltParameters.
struct TokenSettings {
  std::string key_file;                        // jwt_key
  bool administrators_only = false;            // disable_token_creation
  std::optional<absl::Duration> max_lifespan;  // max_token_lifespan
  std::string user_claim;                      // userclaimfield
};

struct AccountingSettings {
  bool enabled = false;  // AccountingStorageType is not none.
  absl::Duration purge_jobs_after = absl::InfiniteDuration();
  absl::Duration purge_events_after = absl::InfiniteDuration();
  absl::Duration purge_transactions_after = absl::InfiniteDuration();
  bool keeps_environments = false;  // AccountingStoreFlags=job_env
  // AccountingStorageEnforce.
  bool enforce_associations = false;
  bool enforce_limits = false;
  bool enforce_qos = false;
  bool enforce_safe = false;
  // PrivateData.
  bool private_jobs = false;
  bool private_usage = false;
  bool private_accounts = false;
  bool private_users = false;
  bool private_nodes = false;
  bool private_partitions = false;
  bool private_reservations = false;
  bool private_events = false;
};

// cgroup.conf. These defaults are for a site without that file.
struct CgroupSettings {
  bool enabled = true;  // CgroupPlugin is not "disabled".
  bool constrain_cores = true;
  bool constrain_devices = true;
  bool constrain_ram_space = true;
  bool constrain_swap_space = true;
  // In percent of a job's or step's memory.
  double allowed_ram_space = 100;
  double allowed_swap_space = 0;
  // Of the node's memory.
  double max_ram_percent = 100;
  double max_swap_percent = 100;
  Megabytes min_ram_space{30};
};

// What job_container.conf says for one node.
struct JobContainer {
  std::string base_path;  // Empty for a folder in SlurmdSpoolDir.
  bool auto_base_path = false;
  std::vector<std::string> dirs = {"/tmp", "/dev/shm"};
  std::string init_script;
  std::string clone_script;  // CloneNSScript
  absl::Duration clone_script_wait = absl::Seconds(10);
  std::string clone_epilog;  // CloneNSEpilog
  absl::Duration clone_epilog_wait = absl::Seconds(10);
};

struct JobContainerSettings {
  struct ForNodes {
    std::vector<std::string> nodes;  // Sorted.
    JobContainer container;
  };

  bool enabled = false;  // JobContainerType
  JobContainer others;
  std::vector<ForNodes> lines;
};

struct Settings : ClusterSettings {
  PrioritySettings priority;
  PreemptionSettings preemption;
  JobSettings jobs;
  FilterSettings filters;
  LaunchSettings launch;
  HookSettings hooks;
  NodeSettings nodes;
  PowerSettings power;
  DaemonSettings daemons;
  TokenSettings tokens;
  AccountingSettings accounting;
  CgroupSettings cgroup;
  JobContainerSettings containers;
  SpankSettings spank;
};

// All of them, where Config::settings() is the public part.
inline const Settings& SettingsOf(const Config& config) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-static-cast-downcast): a Config holds no other kind.
  return static_cast<const Settings&>(config.settings());
}

}  // namespace hpcsched
