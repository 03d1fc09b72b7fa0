// What a cluster is made of, as configured. These are plain values, owned by a Config and as
// immutable; what is running, drained or free is not here.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>
#include <absl/time/time.h>

#include "hpcsched/bitstring.h"
#include "hpcsched/types.h"

namespace hpcsched {

struct GresDevice {
  // Among the node's devices of this name, whatever their type; counted from 0.
  int index = 0;
  // Empty if gres.conf names none.
  std::string file;
  // The node's CPUs that are close to it (from Cores=); none set if all are equally close.
  Bitstring near_cpus;
  // The rest of MultipleFiles, such as those that open one MIG instance of the GPU in `file`.
  std::vector<std::string> more_files;
  // Only the node's daemon knows these two. A GPU's place on the PCI bus, counted from 0.
  std::optional<int> number;
  // What CUDA is to call a GPU that no number names, such as a MIG instance.
  std::string uuid;

  friend bool operator==(const GresDevice&, const GresDevice&) = default;
};

// The variables that tell a task which GPUs it has: those of Flags= in gres.conf, or else those of
// the GPUs' vendor, or else all.
struct GpuVariables {
  bool cuda = true;    // CUDA_VISIBLE_DEVICES
  bool rocr = true;    // ROCR_VISIBLE_DEVICES
  bool opencl = true;  // GPU_DEVICE_ORDINAL
  bool oneapi = true;  // ZE_AFFINITY_MASK

  friend bool operator==(const GpuVariables&, const GpuVariables&) = default;
};

// One kind of generic resource on a node. A node has each pair of name and type once.
struct Gres {
  std::string name;  // In lower case.
  std::string type;  // May be empty.
  int64_t count = 0;
  bool consumable = true;
  // `count` of them by ascending index, for every "gpu" and for whatever else has a file for each
  // unit. Empty for a resource that is only counted.
  std::vector<GresDevice> devices;
  GpuVariables variables;
  // Flags= chose `variables`, so they hold whatever vendor is detected.
  bool has_variable_flags = false;
  // For "shard" and "mps": how many of `count` each GPU has, by GresDevice::index. A GPU is used
  // either whole or through these. Empty for any other resource.
  std::vector<int64_t> per_gpu;
  // With `per_gpu`: only one GPU at a time is used through this resource.
  bool one_sharing = false;

  friend bool operator==(const Gres&, const Gres&) = default;
};

// State= on a node's line.
enum class NodeStartState { kUp, kDown, kDrain, kFail, kFuture };

// Where a node's definition comes from.
enum class NodeOrigin {
  kConfigured,   // slurm.conf
  kCreated,      // scontrol create
  kRegistered,   // hpcsched-node -Z
  kFutureTaken,  // slurm.conf has it as FUTURE, and hpcsched-node -F has given it a host.
};

// CPUs are numbered from 0, core by core and socket by socket: CPU c is on core
// c / cpus_per_core() and on socket c / cpus_per_socket().
struct Node {
  std::string name;
  std::string hostname;
  std::string address;
  int port = 6818;

  int boards = 1;
  int sockets = 1;  // On all boards together.
  int cores_per_socket = 1;
  int threads_per_core = 1;
  // cores() * threads_per_core, or cores() at a site that counts cores.
  int cpus = 1;
  Megabytes memory{1};
  Megabytes tmp_disk;
  // Kept from jobs: CoreSpecCount or CpuSpecList, and MemSpecLimit.
  Bitstring reserved_cpus;
  Megabytes reserved_memory;

  // Lighter nodes are chosen first.
  uint32_t weight = 1;
  std::vector<std::string> features;
  std::vector<Gres> gres;
  // AutoDetect in gres.conf: the node daemon finds the files of GPUs that have none.
  bool detect_gpus = false;
  // CpuBind: "none", "socket", "ldom", "core", "thread", or empty.
  std::string cpu_bind;

  NodeStartState start_state = NodeStartState::kUp;
  std::string start_reason;

  // Its line has no RealMemory, so a controller puts what the machine has into `memory`.
  bool detect_memory = false;
  // The controller has yet to hear how much that is. The node gets no job meanwhile.
  bool awaits_memory = false;
  // Those of `features` that ActiveFeatures leaves out.
  std::vector<std::string> inactive_features;
  NodeOrigin origin = NodeOrigin::kConfigured;
  // Topology: the block or leaf switch that it is in, beside those that topology.conf lists there.
  std::string topology_unit;
  // State=CLOUD: it begins powered down, and may have another address each time that it is up.
  bool cloud = false;

  int cores() const { return sockets * cores_per_socket; }
  int cpus_per_core() const { return cpus / cores(); }
  int cpus_per_socket() const { return cpus / sockets; }
  int usable_cpus() const { return cpus - static_cast<int>(reserved_cpus.Count()); }
  Megabytes usable_memory() const { return std::max(memory - reserved_memory, Megabytes()); }
  bool HasFeature(absl::string_view feature) const;
  // Of any type, if `type` is empty.
  int64_t CountGres(absl::string_view gres_name, absl::string_view type = {}) const;

  friend bool operator==(const Node&, const Node&) = default;
};

enum class PartitionState {
  kUp,
  kDown,      // Takes jobs, but starts none.
  kDrain,     // Takes no jobs, but starts those it has.
  kInactive,  // Neither.
};

enum class OverSubscribeMode { kNo, kExclusive, kYes, kForce };
enum class PreemptMode { kOff, kCancel, kRequeue, kSuspend };

// What a job gets if it does not ask, and the most it may have. At most one of each per-CPU and
// per-node pair is set.
struct ResourceDefaults {
  std::optional<Megabytes> default_memory_per_cpu;
  std::optional<Megabytes> default_memory_per_node;
  std::optional<Megabytes> max_memory_per_cpu;
  std::optional<Megabytes> max_memory_per_node;
  std::optional<Megabytes> default_memory_per_gpu;
  std::optional<int> default_cpus_per_gpu;

  friend bool operator==(const ResourceDefaults&, const ResourceDefaults&) = default;
};

// What one unit of a resource adds to a job's billing. Memory is in megabytes.
struct TresWeight {
  std::string tres;  // In lower case: "cpu", "mem", "node", "gres/gpu", "license/matlab".
  double weight = 0;

  friend bool operator==(const TresWeight&, const TresWeight&) = default;
};

struct Partition {
  std::string name;
  // A bit for each node of the configuration, by NodeIndex.
  Bitstring nodes;
  int64_t total_cpus = 0;
  PartitionState state = PartitionState::kUp;
  bool is_default = false;
  bool hidden = false;
  // Takes the jobs submitted to this partition while it is drained or inactive.
  std::string alternate;

  absl::Duration max_time = absl::InfiniteDuration();
  std::optional<absl::Duration> default_time;
  // Unset: the cluster's.
  std::optional<absl::Duration> over_time_limit;
  int min_nodes = 0;
  std::optional<int> max_nodes;
  std::optional<int> max_cpus_per_node;
  // Its own only; Config::DefaultsOf adds the cluster's.
  ResourceDefaults defaults;

  OverSubscribeMode oversubscribe = OverSubscribeMode::kNo;
  // How many jobs may hold one CPU under kYes and kForce.
  int max_share = 1;
  bool exclusive_user = false;
  bool least_loaded_first = false;  // LLN
  std::string cpu_bind;             // As Node::cpu_bind, which overrides it.

  int priority_tier = 1;
  int priority_job_factor = 1;
  // What happens to its jobs when they are preempted. Unset: the cluster's.
  std::optional<PreemptMode> preempt_mode;
  absl::Duration grace_time;

  // An empty list of those allowed admits everyone.
  std::vector<std::string> allow_groups;
  std::vector<std::string> allow_accounts;
  std::vector<std::string> deny_accounts;
  std::vector<std::string> allow_qos;
  std::vector<std::string> deny_qos;
  std::vector<std::string> submit_hosts;  // AllocNodes, expanded.
  std::string qos;
  std::vector<TresWeight> billing_weights;
  bool root_only = false;
  bool disable_root_jobs = false;
  bool requires_reservation = false;
  std::string billing_weights_text;  // As it was written.
  bool exclusive_topo = false;       // Each job is as with JobRequest::exclusive_topo.
  // Nodes= as it was written, and then each change with + or -. They decide on nodes that come
  // later.
  std::vector<std::string> node_terms;

  // Power saving. A node has the longest that any of its partitions sets, or else the cluster's.
  std::optional<absl::Duration> suspend_time{};
  std::optional<absl::Duration> suspend_timeout{};
  std::optional<absl::Duration> resume_timeout{};
  bool power_down_on_idle = false;

  friend bool operator==(const Partition&, const Partition&) = default;
};

struct Switch {
  std::string name;
  // 0 for a leaf, else one more than its highest child.
  int level = 0;
  // Positions in Config::switches().
  std::vector<size_t> children;
  // Every node below it, by NodeIndex.
  Bitstring nodes;
  int64_t link_speed = 1;
};

// A BlockName line of topology.conf, such as a rack with its own GPU fabric.
struct Block {
  std::string name;
  Bitstring nodes;  // By NodeIndex. No node is in two blocks.
};

struct License {
  std::string name;
  int64_t count = 1;
};

}  // namespace hpcsched
