#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <absl/time/time.h>

namespace hpcsched {

// The value of PurgeJobAfter: "12hours", "90days", "2years", or months, which need no unit. A month
// is 31 days and a year 366, so nothing goes early. NONE is absl::InfiniteDuration().
absl::StatusOr<absl::Duration> ParsePurgeAge(absl::string_view text);

}  // namespace hpcsched
