#include "node/supervise/containment.h"

#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "base/path.h"
#include "base/status_macros.h"
#include "os/machine.h"
#include "os/users.h"

namespace hpcsched::node {
namespace {

constexpr absl::string_view kClusterCgroupPrefix = "hpcsched-";
constexpr absl::string_view kEveryLimit = "CPU, memory and device limits";

os::Cgroup DelegatedGroup(const os::CgroupHierarchy& hierarchy, absl::string_view delegated) {
  os::Cgroup group = absl::StartsWith(delegated, "/") ? hierarchy.top : hierarchy.own;
  for (const absl::string_view name : absl::StrSplit(delegated, '/', absl::SkipEmpty())) {
    group = name == ".." ? group.Parent() : group.Child(name);
  }
  return group;
}

absl::StatusOr<os::CgroupHierarchy> HierarchyForJobs(absl::string_view delegated) {
  absl::StatusOr<os::CgroupHierarchy> found = os::FindCgroupHierarchy();
  if (!found.ok() || delegated.empty()) return found;
  const os::Cgroup group = DelegatedGroup(*found, delegated);
  if (!absl::StartsWith(group.path(), found->top.path() + "/")) {
    return absl::InvalidArgumentError(
        absl::StrCat("--cgroup names no cgroup below ", found->top.path()));
  }
  // A group that holds processes cannot give its children controllers.
  const os::Cgroup keeper = group.Child("keeper");
  RETURN_IF_ERROR(keeper.Make());
  const std::string members = group.Get("cgroup.procs");
  for (const absl::string_view member : absl::StrSplit(members, '\n', absl::SkipEmpty())) {
    RETURN_IF_ERROR(keeper.Set("cgroup.procs", member));
  }
  return os::CgroupHierarchy{.top = group, .own = group};
}

}  // namespace

std::string CpusForJobs(absl::string_view delegated) {
  const absl::StatusOr<os::CgroupHierarchy> found = os::FindCgroupHierarchy();
  if (!found.ok() || os::CurrentUser() != UserId(0)) return "";
  const os::Cgroup top = delegated.empty() ? found->top : DelegatedGroup(*found, delegated);
  return std::string(absl::StripAsciiWhitespace(top.Get("cpuset.cpus.effective")));
}

Containment Containment::Open(absl::string_view cluster_id, Tenancy tenancy,
                              absl::string_view delegated) {
  const auto without_cgroup = [](const absl::Status& why) {
    return Containment(absl::StrCat(kEveryLimit, " (", why.message(), ")"));
  };
  const absl::StatusOr<os::CgroupHierarchy> hierarchy = HierarchyForJobs(delegated);
  if (!hierarchy.ok()) return without_cgroup(hierarchy.status());
  const bool whole = tenancy == Tenancy::kWholeMachine;
  // A group that holds processes cannot give its children controllers, and the daemon's holds
  // itself.
  const bool at_top = whole && (os::CurrentUser() == UserId(0) || !delegated.empty());
  const os::Cgroup root = (at_top ? hierarchy->top : hierarchy->own)
                              .Child(absl::StrCat(kClusterCgroupPrefix, cluster_id));
  root.Remove();  // Whatever an earlier daemon made and no process is in.
  if (const absl::Status made = root.Make(); !made.ok()) return without_cgroup(made);
  Containment containment(absl::StrCat(kEveryLimit, whole ? " (not root, and no delegated cgroup)"
                                                          : ", binding (the machine is shared)"));
  containment.root_ = root;
  if (at_top) containment.ProbeLimits(hierarchy->top);
  return containment;
}

void Containment::ProbeLimits(const os::Cgroup& top) {
  const auto enable = [&](absl::string_view change) {
    const auto in = [&](const os::Cgroup& group) {
      return group.Set("cgroup.subtree_control", change).ok();
    };
    return in(*root_) || (in(top) && in(*root_));
  };
  cpus_ = enable("+cpuset");
  memory_ = enable("+memory");
  const os::Cgroup probe = root_->Child("probe");
  devices_ = probe.Make().ok() && probe.DenyDevices(std::array{os::DeviceNumber{}}).ok();
  probe.Remove();
  std::vector<absl::string_view> lacks;
  if (!cpus_) lacks.emplace_back("CPU limits (cgroup v2 offers no cpuset controller)");
  if (!memory_) lacks.emplace_back("memory limits (cgroup v2 offers no memory controller)");
  if (!devices_) {
    lacks.emplace_back(os::CurrentUser() == UserId(0)
                           ? "device limits (no BPF filter can be attached)"
                           : "device limits (not root)");
  }
  not_enforced_ = absl::StrJoin(lacks, ", ");
}

absl::Status Containment::EnableControllers(const os::Cgroup& group) const {
  if (!cpus_ && !memory_) return absl::OkStatus();
  return group.Set("cgroup.subtree_control",
                   absl::StrCat(cpus_ ? "+cpuset " : "", memory_ ? "+memory" : ""));
}

absl::Status Containment::MakeLimitedGroup(const os::Cgroup& group, const Limits& limits) const {
  RETURN_IF_ERROR(group.Make());
  if (cpus_ && !limits.cpus.empty()) RETURN_IF_ERROR(group.Set("cpuset.cpus", limits.cpus));
  if (memory_ && limits.memory) {
    RETURN_IF_ERROR(group.Set("memory.max", absl::StrCat(limits.memory->bytes())));
    // A kernel without swap has no such file.
    if (limits.swap) group.Set("memory.swap.max", absl::StrCat(limits.swap->bytes())).IgnoreError();
  }
  if (devices_ && !limits.denied_devices.empty())
    RETURN_IF_ERROR(group.DenyDevices(limits.denied_devices));
  return absl::OkStatus();
}

absl::StatusOr<std::optional<os::Cgroup>> Containment::MakeStepGroup(const HostedWork& work,
                                                                     const Limits& job,
                                                                     const Limits& step) const {
  if (!root_) return std::nullopt;
  os::Cgroup parent = *root_;
  if (limits_anything()) {
    parent = root_->Child(RunName(work.node, work.id.run));
    if (!PathExists(parent.path())) {
      absl::Status made = MakeLimitedGroup(parent, job);
      if (made.ok()) made = EnableControllers(parent);
      if (!made.ok()) parent.Remove();
      RETURN_IF_ERROR(made);
    }
  }
  os::Cgroup group = parent.Child(WorkName(work));
  const absl::Status made = MakeLimitedGroup(group, step);
  if (!made.ok()) group.Remove();
  RETURN_IF_ERROR(made);
  return group;
}

absl::StatusOr<os::Cgroup> Containment::MakeSupervisorGroup() const {
  if (!root_) return absl::FailedPreconditionError("there is no cgroup");
  os::Cgroup group = root_->Child("supervisor." + os::RandomName());
  RETURN_IF_ERROR(group.Make());
  return group;
}

void Containment::RemoveRunGroup(absl::string_view node, RunId run) const {
  if (limits_anything()) root_->Child(RunName(node, run)).Remove();
}

void TidyFormerRoot(const os::Cgroup& step, const std::optional<os::Cgroup>& present_root) {
  if (present_root && absl::StartsWith(step.path(), present_root->path() + "/")) return;
  for (const os::Cgroup& group : {step.Parent(), step.Parent().Parent()}) {
    if (!absl::StartsWith(BaseName(group.path()), kClusterCgroupPrefix)) continue;
    group.Remove();
    return;
  }
}

}  // namespace hpcsched::node
