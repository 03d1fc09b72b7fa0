#include "cli/options/values.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

namespace hpcsched::cli {

absl::StatusOr<std::vector<std::string>> ParseList(absl::string_view text) {
  std::vector<std::string> items = absl::StrSplit(text, ',', absl::SkipEmpty());
  return items;
}

absl::StatusOr<int64_t> ParseBetween(absl::string_view text, int64_t min, int64_t max) {
  int64_t number = 0;
  if (absl::SimpleAtoi(text, &number) && number >= min && number <= max) return number;
  const std::string range =
      max >= INT32_MAX && number <= max ? absl::StrCat(min, " up") : absl::StrCat(min, " to ", max);
  return absl::InvalidArgumentError(
      absl::StrCat("\"", text, "\" is not a whole number from ", range));
}

}  // namespace hpcsched::cli
