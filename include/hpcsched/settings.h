// The cluster-wide keys of slurm.conf that policies and select plugins act on; Config::Describe has
// the others. Plain values, owned by a Config. A field is named after its key or option.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "hpcsched/cluster.h"

namespace hpcsched {

// SchedulerType and SchedulerParameters. An unset limit does not limit.
struct SchedulingSettings {
  // NAME of SchedulerType=sched/NAME: "backfill", "builtin", or any other policy's, with its
  // parameters if it has any. Empty when the key is not set, which means the program's own policy
  // if it has one, and else "backfill".
  std::string policy;
  std::optional<absl::Duration> bf_window;
  std::optional<int> bf_max_job_test;
  std::optional<int> bf_max_job_user;
  std::optional<int> bf_max_job_part;
  std::optional<int> bf_max_job_user_part;
  std::optional<int> bf_max_job_start;
  // How many waiting jobs get a reservation: 1 is EASY.
  std::optional<int> bf_reservation_depth;

  // The most that --switches may make a job wait.
  absl::Duration max_switch_wait = absl::Seconds(300);
  bool nohold_on_prolog_fail = false;
};

// The least that a job gets of a node.
enum class AllocationUnit { kCpu, kCore, kSocket };

// SelectType, SelectTypeParameters and TopologyPlugin.
struct SelectSettings {
  // NAME of select/NAME: "cons_tres" (also for cons_res), "linear", or any other plugin's.
  std::string plugin = "cons_tres";
  AllocationUnit unit = AllocationUnit::kCore;
  // Whether jobs on a node have to fit into its memory together: CR_*_Memory.
  bool track_memory = true;
  bool one_task_per_core = false;
  bool block_across_cores = false;  // CR_CORE_DEFAULT_DIST_BLOCK
  bool least_loaded_first = false;  // CR_LLN
  bool pack_nodes = false;
  // topology/tree: place jobs by Config::switches().
  bool use_topology = false;
  // topology/block: keep jobs within Config::blocks().
  bool use_blocks = false;
};

struct ClusterSettings {
  std::string cluster_name = "cluster";
  SchedulingSettings scheduling;
  SelectSettings select;
  std::vector<License> licenses;
  // GresTypes, and every other name that a node has, in lower case.
  std::vector<std::string> gres_types;
};

}  // namespace hpcsched
