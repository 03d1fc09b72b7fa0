// What identifies this machine and this boot of it.
#pragma once

#include <string>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

namespace hpcsched::os {

// Up to the first dot.
std::string ShortHostName();

// Changes with every boot.
absl::StatusOr<std::string> BootId();

// Sixteen random hexadecimal digits.
std::string RandomName();

// Time on a clock that never jumps. Its origin is the boot, so it is no date.
absl::Time SteadyNow();

}  // namespace hpcsched::os
