#pragma once

#include <optional>
#include <span>
#include <string>

#include <absl/strings/string_view.h>

namespace hpcsched {

// The candidate that `typed` is most likely a slip for, ignoring letter case; nothing if none is
// close.
std::optional<absl::string_view> NearestName(absl::string_view typed,
                                             std::span<const absl::string_view> candidates);

// "; did you mean NAME?" to end a message with, or nothing.
std::string DidYouMean(absl::string_view typed, std::span<const absl::string_view> candidates);

}  // namespace hpcsched
