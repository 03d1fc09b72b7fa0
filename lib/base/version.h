#pragma once

#include <absl/strings/string_view.h>

namespace hpcsched {

// The Slurm release whose commands are matched. Tools parse it from `-V` and `show config`.
inline constexpr absl::string_view kSlurmVersion = "22.05.8";

absl::string_view Version();

}  // namespace hpcsched
