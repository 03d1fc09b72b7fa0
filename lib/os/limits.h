// This process's resource limits.
#pragma once

#include <cstdint>

#include <absl/status/status.h>

namespace hpcsched::os {

// Each raises the soft limit to the hard one, and that to `needed` where it is lower and this
// process may. ResourceExhausted names the limit and both numbers.
absl::Status RaiseOpenFileLimit(uint64_t needed);
absl::Status RaiseProcessLimit(uint64_t needed);

uint64_t OpenFileLimit();

}  // namespace hpcsched::os
