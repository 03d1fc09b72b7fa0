// The cgroups in which steps are born, and how limits are put on them.
#pragma once

#include <optional>
#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "node/supervise/limits.h"
#include "node/supervise/spool.h"
#include "os/cgroup.h"

namespace hpcsched::node {

// The CPUs that the cgroups of a whole machine's jobs can be given, as cpuset.cpus lists them; the
// daemon itself may be confined to fewer. Empty if they can have only the daemon's. `delegated` is
// as for Containment::Open.
std::string CpusForJobs(absl::string_view delegated = {});

enum class Tenancy { kWholeMachine, kSharedMachine };

// A node that has its machine to itself gets TOP/hpcsched-ID/RUN/STEP, with limits on both levels.
// Nodes that share one only track and kill, so they get OWN/hpcsched-ID/STEP, below the daemon's
// own cgroup and within its limits, or a group that is named after no step. Where no cgroup can be
// made, supervisors rely on being subreapers.
class Containment {
 public:
  // Finds out what can be done here, by trying it.
  // `delegated` stands in for both TOP and OWN; it is relative to OWN unless it begins with a
  // slash.
  static Containment Open(absl::string_view cluster_id, Tenancy tenancy,
                          absl::string_view delegated = {});
  // One that makes no cgroup.
  explicit Containment(std::string not_enforced) : not_enforced_(std::move(not_enforced)) {}

  const std::optional<os::Cgroup>& root() const { return root_; }
  bool limits_anything() const { return cpus_ || memory_ || devices_; }
  bool limits_devices() const { return devices_; }
  // Such as "memory, devices (not root)"; empty if all is enforced.
  const std::string& not_enforced() const { return not_enforced_; }

  absl::StatusOr<std::optional<os::Cgroup>> MakeStepGroup(const HostedWork& work, const Limits& job,
                                                          const Limits& step) const;
  // Whether a step's group sets no limit, and so would do for any other step.
  bool only_tracks() const { return root_ && !limits_anything(); }
  // Such a group, for a supervisor that may stay.
  absl::StatusOr<os::Cgroup> MakeSupervisorGroup() const;
  void RemoveRunGroup(absl::string_view node, RunId run) const;

 private:
  void ProbeLimits(const os::Cgroup& top);
  absl::Status EnableControllers(const os::Cgroup& group) const;
  absl::Status MakeLimitedGroup(const os::Cgroup& group, const Limits& limits) const;

  std::optional<os::Cgroup> root_;
  bool cpus_ = false;
  bool memory_ = false;
  bool devices_ = false;
  std::string not_enforced_;
};

// Removes what is empty of a cluster's cgroup that a step lay in, as when the daemon that made it
// ran in another cgroup than this one does.
void TidyFormerRoot(const os::Cgroup& step, const std::optional<os::Cgroup>& present_root);

}  // namespace hpcsched::node
