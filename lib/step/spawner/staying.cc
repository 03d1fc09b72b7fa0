#include "step/spawner/staying.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <variant>

#include "base/status_macros.h"
#include "step/spawner/spawner.h"
#include "wire/codec.h"

namespace hpcsched::step {
namespace {

// Until its exec a task has the supervisor's memory, which the kernel counts towards its peak.
constexpr int64_t kLargestStayingKilobytes = 8 << 10;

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

bool RestoreSupervisor(const os::Cgroup& cgroup) {
  rusage own{};
  getrusage(RUSAGE_SELF, &own);
  umask(kSupervisorUmask);
  return own.ru_maxrss <= kLargestStayingKilobytes && chdir("/") == 0 && cgroup.HoldsOnly(getpid());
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
