#include "step/spawner/staying.h"

#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <variant>

#include "base/status_macros.h"
#include "os/fd.h"
#include "os/file.h"
#include "step/spawner/spawner.h"
#include "wire/codec.h"

namespace hpcsched::step {
namespace {

// Until its exec a task has the supervisor's memory, which the kernel counts towards its peak.
constexpr int64_t kLargestStayingKilobytes = 8 << 10;
constexpr int64_t kShrinkAboveKilobytes = 4 << 10;
constexpr size_t kAffinityWords = 128;   // The kernel knows at most 8,192 CPUs.
constexpr int kIoPriorityOfProcess = 1;  // Older kernels have no header for it.

int64_t OwnPeakKilobytes() {
  rusage own{};
  getrusage(RUSAGE_SELF, &own);
  return own.ru_maxrss;
}

// Gives back what the step's buffers took, and has the kernel forget the peak.
void ShrinkSupervisor() {
  malloc_trim(0);
  const absl::StatusOr<os::Fd> control = os::Open("/proc/self/clear_refs", O_WRONLY);
  if (control.ok()) os::WriteAll(control->get(), "5").IgnoreError();
}

}  // namespace

EarlierSteps CountEarlierSteps(const os::Cgroup& cgroup) {
  return {.of_cgroup = cgroup.UsedCpuTimes(), .of_children = UsageOfReapedChildren()};
}

Usage UsageOfReapedChildren() {
  rusage children{};
  getrusage(RUSAGE_CHILDREN, &children);
  return {.user_cpu = absl::DurationFromTimeval(children.ru_utime),
          .system_cpu = absl::DurationFromTimeval(children.ru_stime),
          .peak_rss_bytes = static_cast<uint64_t>(children.ru_maxrss) * 1024};
}

InheritedSettings ReadInheritedSettings() {
  InheritedSettings settings(kAffinityWords);
  syscall(SYS_sched_getaffinity, 0, settings.size() * sizeof(uint64_t), settings.data());
  settings.push_back(static_cast<uint64_t>(getpriority(PRIO_PROCESS, 0)));
  settings.push_back(static_cast<uint64_t>(sched_getscheduler(0)));
  settings.push_back(static_cast<uint64_t>(syscall(SYS_ioprio_get, kIoPriorityOfProcess, 0)));
  for (int resource = 0; resource < RLIM_NLIMITS; ++resource) {
    rlimit limit{};
    getrlimit(resource, &limit);
    settings.insert(settings.end(), {limit.rlim_cur, limit.rlim_max});
  }
  return settings;
}

bool RestoreSupervisor(const os::Cgroup& cgroup, const InheritedSettings& at_birth) {
  umask(kSupervisorUmask);
  if (OwnPeakKilobytes() > kShrinkAboveKilobytes) ShrinkSupervisor();
  return OwnPeakKilobytes() <= kLargestStayingKilobytes && ReadInheritedSettings() == at_birth &&
         chdir("/") == 0 && cgroup.HoldsOnly(getpid());
}

absl::StatusOr<LaunchSpec> AwaitNextSpec(io::Channel& daemon) {
  while (true) {
    ASSIGN_OR_RETURN(const wire::Frame frame, daemon.ReceiveFrame());
    if (frame.kind == kNextSpecFrame) return wire::Decode<LaunchSpec>(frame.payload);
    ASSIGN_OR_RETURN(const Order late, wire::Decode<Order>(frame.payload));
    // This closes a caller of the last step, who must not be taken for one of the next.
    if (std::holds_alternative<ConnectionOrder>(late.what))
      RETURN_IF_ERROR(daemon.TakeDescriptor().status());
  }
}

}  // namespace hpcsched::step
