#include "config/purge_age.h"

#include <array>
#include <cstdint>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

namespace hpcsched {

absl::StatusOr<absl::Duration> ParsePurgeAge(absl::string_view text) {
  constexpr std::array<std::pair<absl::string_view, absl::Duration>, 4> kUnits = {
      {{"months", absl::Hours(31 * 24)},
       {"hours", absl::Hours(1)},
       {"days", absl::Hours(24)},
       {"years", absl::Hours(366 * 24)}}};
  if (absl::EqualsIgnoreCase(text, "NONE")) return absl::InfiniteDuration();
  const absl::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  const absl::string_view unit = absl::StripAsciiWhitespace(text.substr(digits.size()));
  // A lone "m" could mean minutes.
  if (uint32_t count = 0; absl::SimpleAtoi(digits, &count) && !absl::EqualsIgnoreCase(unit, "m")) {
    for (const auto& [name, length] : kUnits) {
      if (absl::StartsWithIgnoreCase(name, unit)) return length * int64_t{count};
    }
  }
  return absl::InvalidArgumentError(
      absl::StrCat("'", text, "' is not an age such as 12hours, 90days or 24months"));
}

}  // namespace hpcsched
