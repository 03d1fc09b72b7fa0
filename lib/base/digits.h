#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/string_view.h>

namespace hpcsched {

// The decimal digits at the start of `text`.
inline absl::string_view LeadingDigits(absl::string_view text) {
  const auto* const end = std::find_if_not(text.begin(), text.end(), absl::ascii_isdigit);
  return text.substr(0, static_cast<size_t>(end - text.begin()));
}

// Digits alone: no sign, no space. Nothing for other text, or a value that does not fit.
inline std::optional<int64_t> ParseDigits(absl::string_view text) {
  int64_t value = 0;
  if (LeadingDigits(text).size() != text.size() || !absl::SimpleAtoi(text, &value)) {
    return std::nullopt;
  }
  return value;
}

}  // namespace hpcsched
