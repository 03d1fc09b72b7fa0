#include <csignal>
#include <utility>

#include "base/status_macros.h"
#include "hpcsched/launch.h"
#include "launch/launcher.h"
#include "os/machine.h"

namespace hpcsched {

absl::StatusOr<RunningStep> LaunchStep(std::vector<StepComponent> components,
                                       LaunchOptions options) {
  ASSIGN_OR_RETURN(std::unique_ptr<launch::Launcher> launcher,
                   launch::Launcher::Start(std::move(components), std::move(options), {}));
  return RunningStep(std::move(launcher));
}

RunningStep::RunningStep(std::unique_ptr<launch::Launcher> launcher)
    : launcher_(std::move(launcher)) {}
RunningStep::RunningStep(RunningStep&&) noexcept = default;
RunningStep& RunningStep::operator=(RunningStep&&) noexcept = default;
RunningStep::~RunningStep() = default;

JobId RunningStep::job() const { return launcher_->plan().job; }
StepNumber RunningStep::number() const { return launcher_->plan().step; }
uint32_t RunningStep::tasks() const { return launcher_->plan().tasks; }
absl::string_view RunningStep::NodeOf(uint32_t rank) const {
  return launcher_->tasks().NodeOf(rank);
}

std::optional<StepEvent> RunningStep::Next(absl::Duration patience) {
  const absl::Time deadline = os::SteadyNow() + patience;
  launch::Poller poller;
  for (bool in_time = true; in_time && !launcher_->has_events() && !launcher_->over();
       in_time = os::SteadyNow() < deadline) {
    poller.WakeAt(deadline);
    launcher_->Turn(poller);
  }
  // The resources go back as soon as they can, whether or not Wait is ever called.
  if (launcher_->over()) launcher_->Finish();
  return launcher_->TakeEvent();
}

bool RunningStep::finished() const { return launcher_->over() && !launcher_->has_events(); }

size_t RunningStep::Write(absl::string_view input) { return launcher_->Write(input); }
void RunningStep::CloseInput() { launcher_->CloseInput(); }
void RunningStep::Signal(int signal) { launcher_->Send(SignalTasks{.signal = signal}); }

void RunningStep::Cancel() {
  if (!launcher_->over()) launcher_->Cancel(SIGTERM, "it was cancelled");
}

LaunchResult RunningStep::Wait() {
  if (!launcher_->over()) CloseInput();
  while (!finished()) Next();
  return launcher_->Finish();
}

}  // namespace hpcsched
