// The small text formats of /proc and cgroup files.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>

namespace hpcsched::os {

// Empty if it cannot be read, as when its process or cgroup has just gone.
std::string ReadKernelFile(const std::string& path);

// From a line such as "oom_kill 3" or "VmHWM:  1200 kB", whose first word is `key`.
std::optional<uint64_t> NumberAfterKey(absl::string_view text, absl::string_view key);

// Process ids between white space. The 0 that stands for one in another namespace is left out.
std::vector<pid_t> ParsePids(absl::string_view text);

}  // namespace hpcsched::os
