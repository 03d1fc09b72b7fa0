// A machine with and without power saving.
#pragma once

#include <optional>

#include <absl/status/status.h>
#include <absl/time/time.h>

#include "hpcsched/config.h"

namespace hpcsched::sim {

bool SavesPower(const Config& config);
// With `idle` as the SuspendTime of every node, or without power saving if that is infinite. A
// machine that saved no power gets `boot` as its ResumeTimeout.
ConfigPtr WithSuspendTime(const Config& config, absl::Duration idle,
                          std::optional<absl::Duration> boot = std::nullopt);
// Fails if some node would miss its ResumeTimeout.
absl::Status CheckBootTime(const Config& config, std::optional<absl::Duration> boot);

}  // namespace hpcsched::sim
