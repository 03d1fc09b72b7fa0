#include "node/supervise/idle_supervisors.h"

#include <utility>

#include <absl/time/clock.h>

#include "os/machine.h"
#include "os/spawn.h"

namespace hpcsched::node {
namespace {

constexpr size_t kMostIdleSupervisors = 1024;
constexpr absl::Duration kIdleSupervisorLife = absl::Seconds(1);
constexpr absl::Duration kTidyIdleEvery = absl::Milliseconds(100);
constexpr absl::Duration kDismissalPatience = absl::Seconds(2);

}  // namespace

void IdleSupervisors::Add(IdleSupervisor supervisor) {
  if (waiting_.size() == kMostIdleSupervisors) DismissOldest();
  waiting_.push_back({std::move(supervisor), os::SteadyNow() + kIdleSupervisorLife});
  if (!std::exchange(tidy_is_due_, true)) timer_.After(kTidyIdleEvery);
}

std::optional<IdleSupervisor> IdleSupervisors::Take() {
  while (!waiting_.empty()) {
    IdleSupervisor last = std::move(waiting_.back().supervisor);
    waiting_.pop_back();
    // It has nothing to say, so input can only be the end of its link.
    if (!os::AwaitReadable(last.link.fd(), absl::ZeroDuration())) return last;
    dismissed_.push_back(std::move(last.cgroup));
  }
  return std::nullopt;
}

void IdleSupervisors::DismissAll() {
  while (!waiting_.empty()) DismissOldest();
  const absl::Time give_up = os::SteadyNow() + kDismissalPatience;
  for (RemoveCgroups(); !dismissed_.empty() && os::SteadyNow() < give_up; RemoveCgroups())
    absl::SleepFor(absl::Milliseconds(1));
}

void IdleSupervisors::Tidy() {
  RemoveCgroups();
  const absl::Time now = os::SteadyNow();
  while (!waiting_.empty() && waiting_.front().until <= now) DismissOldest();
  tidy_is_due_ = !waiting_.empty() || !dismissed_.empty();
  if (tidy_is_due_) timer_.After(kTidyIdleEvery);
}

void IdleSupervisors::DismissOldest() {
  dismissed_.push_back(std::move(waiting_.front().supervisor.cgroup));
  waiting_.pop_front();
}

void IdleSupervisors::RemoveCgroups() {
  std::erase_if(dismissed_, [](const os::Cgroup& cgroup) {
    if (cgroup.Remove()) return true;
    cgroup.Kill();  // Somebody may have stopped the supervisor.
    return false;
  });
}

}  // namespace hpcsched::node
