// The value of --suspend.
#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/match.h>
#include <absl/time/time.h>

#include "base/duration.h"

namespace hpcsched::cli {

inline absl::StatusOr<absl::Duration> ParseSuspendTime(absl::string_view text) {
  if (absl::EqualsIgnoreCase(text, "never")) return absl::InfiniteDuration();
  return ParseDurationWithUnit(text);
}

}  // namespace hpcsched::cli
