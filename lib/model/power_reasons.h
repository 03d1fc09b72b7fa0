// The reasons that power saving gives, in Slurm's words.
#pragma once

#include <absl/strings/string_view.h>

namespace hpcsched {

inline constexpr absl::string_view kResumeTimeoutReason = "ResumeTimeout reached";
inline constexpr absl::string_view kPoweredDownReason = "Powered down";

}  // namespace hpcsched
