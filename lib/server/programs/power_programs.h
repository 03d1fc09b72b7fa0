#pragma once

#include <sys/types.h>

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "hpcsched/config.h"
#include "io/loop/event_loop.h"
#include "os/fd.h"
#include "os/users.h"
#include "protocol/effects.h"

namespace hpcsched::server {

// Runs ResumeProgram, SuspendProgram and ResumeFailProgram. As in Slurm, they have no time limit,
// and they outlive the controller: half of a boot is worse than all of it.
class PowerPrograms {
 public:
  using Done = std::function<void(const absl::Status&)>;

  explicit PowerPrograms(io::EventLoop& loop) : loop_(loop) {}

  // Unless it fails, `done` is called on the loop when the program has ended.
  absl::Status Start(const PowerCall& call, const Config& config,
                     const absl::StatusOr<os::Credentials>& credentials, Done done);

 private:
  static constexpr size_t kMostAtOnce = 500;

  struct Child {
    std::string description;
    std::string folder;  // Of its SLURM_RESUME_FILE, if it has one.
    Done done;
    os::Fd process;
    std::optional<io::Watch> watch;
  };

  void Reap(pid_t pid);

  io::EventLoop& loop_;
  std::map<pid_t, Child> children_;
};

}  // namespace hpcsched::server
