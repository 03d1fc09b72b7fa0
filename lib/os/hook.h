// Running a site's programs, such as Prolog and Epilog.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/time/time.h>

namespace hpcsched::os {

// Runs every program that the glob `pattern` matches, in reverse alphabetical order as Slurm does,
// until one fails. Each has only `environment`, no input, and this process's standard error for its
// output; what it leaves in its process group is killed. Waits, for at most `time_limit` in all.
// The error reads like "/etc/prolog ended with exit code 1". Once `abort_fd` is readable or
// closed, the program is killed and the error is Cancelled. Unless a file has its whole name,
// `pattern` may go on with arguments, as in "/sbin/shutdown -r now"; `arguments` follow those.
absl::Status RunHook(const std::string& pattern, const std::vector<std::string>& environment,
                     absl::Duration time_limit, std::optional<int> abort_fd = std::nullopt,
                     const std::vector<std::string>& arguments = {});

}  // namespace hpcsched::os
