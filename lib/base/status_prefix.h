#pragma once

#include <absl/status/status.h>
#include <absl/strings/string_view.h>

namespace hpcsched {

// `status` with `prefix` before its message.
absl::Status WithPrefix(absl::string_view prefix, const absl::Status& status);

}  // namespace hpcsched
