#include "step/spawner/extern_step.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <optional>
#include <utility>
#include <variant>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "base/overloaded.h"
#include "base/status_macros.h"
#include "base/status_prefix.h"
#include "os/machine.h"
#include "os/spawn.h"
#include "protocol/launch.h"
#include "protocol/sessions.h"
#include "step/spawner/daemon_link.h"
#include "step/spawner/job_namespace.h"
#include "step/task_specs.h"

namespace hpcsched::step {
namespace {

constexpr absl::Duration kSessionGrace = absl::Seconds(2);

class ExternSupervisor {
 public:
  ExternSupervisor(const LaunchSpec& spec, DaemonLink& link, const StepProcesses& processes)
      : spec_(spec), link_(link), processes_(processes) {}

  absl::Status Run() {
    RETURN_IF_ERROR(link_.Open());
    if (spec_.private_folders) {
      absl::StatusOr<JobNamespace> made = JobNamespace::Make(*spec_.private_folders);
      if (!made.ok()) return WithPrefix("no private folders: ", made.status());
      space_ = *std::move(made);
    }
    // Only now, since the site's scripts would inherit it.
    const os::OomShield shield = processes_.cgroup() && processes_.cgroup()->CountsMemory()
                                     ? os::OomShield::Create()
                                     : os::OomShield();
    link_.Report({}, kExternReadyFrame);
    Serve();
    EndSessions();
    if (!space_) return absl::OkStatus();
    shield.Lower().IgnoreError();
    if (const absl::Status removed = space_->Remove(); !removed.ok()) {
      os::WriteAll(STDERR_FILENO,
                   absl::StrCat("hpcsched-step: error: job ", spec_.id.run.job.value(), ": ",
                                removed.message(), "\n"))
          .IgnoreError();
    }
    return absl::OkStatus();
  }

 private:
  void Serve() {
    for (bool steps_ended = false;;) {
      for (Instruction& instruction : link_.Receive()) {
        std::visit(Overloaded{[this](Caller& caller) { Answer(caller.channel); },
                              [](const SignalOrder&) {},
                              [this](const TerminateOrder&) {
                                processes_.Signal(SIGCONT);
                                processes_.Signal(SIGTERM);
                              },
                              [&](const KillOrder&) { steps_ended = true; }},
                   instruction);
      }
      if (steps_ended) return;
      const absl::Duration left =
          link_.deadlines().step.value_or(absl::InfiniteFuture()) - os::SteadyNow();
      if (left <= absl::ZeroDuration()) processes_.Signal(SIGKILL);
      os::AwaitReadable(link_.fd(), left > absl::ZeroDuration() ? left : absl::InfiniteDuration());
      os::ReapChildren();
    }
  }

  // The login moves itself into the cgroup, so no other process can be taken for it.
  void Answer(io::Channel& caller) const {
    if (const absl::Status granted = Grant(caller); !granted.ok())
      caller.Queue(StepRefused{std::string(granted.message())}, kStepRefusedFrame);
    caller.TryFlush().IgnoreError();
  }

  absl::Status Grant(io::Channel& caller) const {
    if (spec_.cgroup.empty())
      return absl::FailedPreconditionError("this node keeps jobs in no cgroup");
    SessionGrant grant = DescribeSession(std::get<Assignment>(spec_.assignment));
    grant.cgroup = spec_.cgroup;
    grant.has_mount_namespace = space_.has_value();
    if (space_) {
      ASSIGN_OR_RETURN(os::Fd space, space_->Share());
      caller.Attach(std::move(space));
    }
    caller.Queue(grant, kSessionFrame);
    return absl::OkStatus();
  }

  // What survives this is the daemon's to kill and report.
  void EndSessions() const {
    AwaitSessions(std::min(link_.deadlines().kill_wait, kSessionGrace));
    processes_.Signal(SIGKILL);
    AwaitSessions(kSessionGrace);
  }

  // They are not this process's children, so no signal says when they end.
  void AwaitSessions(absl::Duration patience) const {
    const absl::Time give_up = os::SteadyNow() + patience;
    for (os::ReapChildren(); !link_.Processes().empty() && os::SteadyNow() < give_up;
         os::ReapChildren()) {
      absl::SleepFor(absl::Milliseconds(10));
    }
  }

  const LaunchSpec& spec_;
  DaemonLink& link_;
  const StepProcesses& processes_;
  std::optional<JobNamespace> space_;
};

}  // namespace

void SuperviseExtern(const LaunchSpec& spec, Claim claim, io::Channel daemon,
                     const os::Fd& lifeline) {
  os::BecomeSubreaper();
  const StepProcesses processes(
      spec.cgroup.empty() ? std::nullopt : std::optional(os::Cgroup(spec.cgroup)),
      StepProcesses::Members::kAdoptedToo);
  const os::OomShield no_shield;
  DaemonLink link(std::move(daemon), lifeline, spec, processes, no_shield);
  StepResult result{.failure =
                        std::string(ExternSupervisor(spec, link, processes).Run().message())};
  result.ended = absl::Now();
  processes.End(absl::Seconds(1));
  claim.Finish(result).IgnoreError();
  link.Report(result);
}

}  // namespace hpcsched::step
