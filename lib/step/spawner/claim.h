// The file by which a supervisor claims a work item and keeps its result. It is not synced: it only
// has to outlive processes, since a reboot ends every work item anyway.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <utility>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "os/fd.h"
#include "protocol/node.h"
#include "protocol/supervisor.h"
#include "wire/frame.h"

namespace hpcsched::step {

class Claim {
 public:
  // Takes the lock. AlreadyExists if another supervisor has begun the work item, now or earlier.
  static absl::StatusOr<Claim> Lock(const std::string& path);

  // From here on the work item counts as carried out, whatever happens next.
  absl::Status Begin(const ClaimHeader& header);
  absl::Status Finish(const StepResult& result, wire::FrameKind kind = wire::kMessageFrame);

 private:
  explicit Claim(os::Fd file) : file_(std::move(file)) {}

  os::Fd file_;
};

struct ClaimState {
  std::optional<pid_t> supervisor;  // Unset if none lives; the rest is then final.
  bool begun = false;
  std::optional<ClaimHeader> header;  // Unset if it is damaged.
  std::optional<StepResult> result;
  bool stayed = false;  // The header's cgroup may hold another step by now.
};

// A missing file is a work item that has not begun. The holder of a claim must not call this on it.
absl::StatusOr<ClaimState> ReadClaim(const std::string& path);

}  // namespace hpcsched::step
