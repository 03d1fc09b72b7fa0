#pragma once

#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

namespace hpcsched {

// "USR1", "sigusr1" or "10", as a signal number from 0 to 64.
absl::StatusOr<int> ParseSignal(absl::string_view text);

// "USR1", without the SIG; the number itself for a signal that has no name.
std::string SignalName(int signal);

}  // namespace hpcsched
