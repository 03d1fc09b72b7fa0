#include "base/run_length.h"

#include <cstdint>
#include <optional>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "base/digits.h"
#include "hpcsched/hostlist.h"

namespace hpcsched {

std::string FormatRunLengths(std::span<const int> counts) {
  std::string text;
  for (size_t begin = 0, end = 0; begin < counts.size(); begin = end) {
    while (end < counts.size() && counts[end] == counts[begin]) ++end;
    absl::StrAppend(&text, begin == 0 ? "" : ",", counts[begin]);
    if (end - begin > 1) absl::StrAppend(&text, "(x", end - begin, ")");
  }
  return text;
}

absl::StatusOr<std::vector<int>> ParseRunLengths(absl::string_view text) {
  std::vector<int> counts;
  if (text.empty()) return counts;
  for (const absl::string_view part : absl::StrSplit(text, ',')) {
    const absl::string_view digits = LeadingDigits(part);
    const std::optional<int64_t> count = ParseDigits(digits);
    std::optional<int64_t> repeats;
    if (absl::string_view rest = part.substr(digits.size()); rest.empty()) {
      repeats = 1;
    } else if (absl::ConsumePrefix(&rest, "(x") && absl::ConsumeSuffix(&rest, ")")) {
      repeats = ParseDigits(rest);
    }
    if (!count || !repeats || *count > INT32_MAX) {
      return absl::InvalidArgumentError(
          absl::StrCat("'", part, "' is not a count such as 4 or 4(x2)"));
    }
    if (static_cast<size_t>(*repeats) > kMaxHostlistNames - counts.size()) {
      return absl::ResourceExhaustedError(
          absl::StrCat("a list of counts may have ", kMaxHostlistNames, " at most"));
    }
    counts.insert(counts.end(), static_cast<size_t>(*repeats), static_cast<int>(*count));
  }
  return counts;
}

}  // namespace hpcsched
