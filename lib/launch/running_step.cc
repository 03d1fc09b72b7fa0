#include "launch/running_step.h"

#include <csignal>
#include <utility>

#include "base/status_macros.h"
#include "os/machine.h"

namespace hpcsched {

struct RunningStep::Impl {
  std::unique_ptr<launch::Launcher> launcher;
};

RunningStep RunningStepAccess::Make(std::unique_ptr<launch::Launcher> launcher) {
  return RunningStep(std::make_unique<RunningStep::Impl>(RunningStep::Impl{std::move(launcher)}));
}

absl::StatusOr<RunningStep> LaunchStep(std::vector<StepComponent> components,
                                       LaunchOptions options) {
  ASSIGN_OR_RETURN(std::unique_ptr<launch::Launcher> launcher,
                   launch::Launcher::Start(std::move(components), std::move(options), {}));
  return RunningStepAccess::Make(std::move(launcher));
}

RunningStep::RunningStep(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
RunningStep::RunningStep(RunningStep&&) noexcept = default;
RunningStep& RunningStep::operator=(RunningStep&&) noexcept = default;
RunningStep::~RunningStep() = default;

JobId RunningStep::job() const { return impl_->launcher->plan().job; }
StepNumber RunningStep::number() const { return impl_->launcher->plan().step; }
uint32_t RunningStep::tasks() const { return impl_->launcher->plan().tasks; }
absl::string_view RunningStep::NodeOf(uint32_t rank) const {
  return impl_->launcher->tasks().NodeOf(rank);
}

std::optional<StepEvent> RunningStep::Next(absl::Duration patience) {
  const absl::Time deadline = os::SteadyNow() + patience;
  launch::Poller poller;
  for (bool in_time = true; in_time && !impl_->launcher->has_events() && !impl_->launcher->over();
       in_time = os::SteadyNow() < deadline) {
    poller.WakeAt(deadline);
    impl_->launcher->Turn(poller);
  }
  // The resources go back as soon as they can, whether or not Wait is ever called.
  if (impl_->launcher->over()) impl_->launcher->Finish();
  return impl_->launcher->TakeEvent();
}

bool RunningStep::finished() const {
  return impl_->launcher->over() && !impl_->launcher->has_events();
}

size_t RunningStep::Write(absl::string_view input) { return impl_->launcher->Write(input); }
void RunningStep::CloseInput() { impl_->launcher->CloseInput(); }
void RunningStep::Signal(int signal) { impl_->launcher->Send(SignalTasks{.signal = signal}); }

void RunningStep::Cancel() {
  if (!impl_->launcher->over()) impl_->launcher->Cancel(SIGTERM, "it was cancelled");
}

LaunchResult RunningStep::Wait() {
  if (!impl_->launcher->over()) CloseInput();
  while (!finished()) Next();
  return impl_->launcher->Finish();
}

}  // namespace hpcsched
