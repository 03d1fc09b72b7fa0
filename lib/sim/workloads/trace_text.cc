#include "sim/workloads/trace_text.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include "sim/workloads/bounds.h"

namespace hpcsched::sim {

std::optional<absl::string_view> TraceLines::Next() {
  while (!rest_.empty()) {
    const size_t end = std::min(rest_.find('\n'), rest_.size());
    const absl::string_view line = rest_.substr(0, end);
    rest_.remove_prefix(std::min(end + 1, rest_.size()));
    ++number_;
    if (!absl::StripAsciiWhitespace(line).empty()) return line;
  }
  return std::nullopt;
}

size_t TraceLines::CountAtLeast(size_t bytes) const {
  size_t count = 0;
  for (size_t begin = 0, end = 0; begin < rest_.size(); begin = end + 1) {
    end = std::min(rest_.find('\n', begin), rest_.size());
    count += end - begin >= bytes ? 1 : 0;
  }
  return count;
}

absl::Status TraceLines::Damaged(absl::string_view cause) const {
  return absl::InvalidArgumentError(absl::StrCat(name_, ":", number_, ": ", cause));
}

std::string Excerpt(absl::string_view text) {
  constexpr size_t kLength = 40;
  return absl::StrCat("'", absl::CHexEscape(text.substr(0, kLength)),
                      text.size() > kLength ? "...'" : "'");
}

std::optional<double> ParseTraceNumber(absl::string_view text) {
  // Nearly every field is a whole number, which is read several times as fast.
  int64_t whole = 0;
  const char* const end = text.data() + text.size();
  if (const auto [stop, error] = std::from_chars(text.data(), end, whole);
      error == std::errc() && stop == end) {
    return static_cast<double>(whole);
  }
  double number = 0;
  if (!absl::SimpleAtod(text, &number) || !std::isfinite(number)) return std::nullopt;
  return number;
}

std::optional<absl::Duration> ParseTraceDate(absl::string_view text) {
  absl::ConsumeSuffix(&text, "UTC");
  std::string iso = absl::StrReplaceAll(text, {{"/", "-"}});
  if (const size_t space = iso.find(' '); space < iso.find('T')) iso[space] = 'T';
  for (const char* format : {"%Y-%m-%dT%H:%M:%E*S", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%E*S %Ez",
                             "%Y-%m-%dT%H:%M %Ez", "%Y-%m-%d"}) {
    absl::Time time;
    if (absl::ParseTime(format, iso, &time, nullptr) && time >= absl::UnixEpoch() &&
        absl::ToUnixSeconds(time) < kMaxTraceSeconds) {
      return time - absl::UnixEpoch();
    }
  }
  return std::nullopt;
}

bool IsUnsetCell(absl::string_view cell) {
  return std::ranges::any_of(
      std::initializer_list<absl::string_view>{"", "None", "Unknown", "null", "NaN", "NaT", "NA",
                                               "N/A"},
      [cell](absl::string_view word) { return absl::EqualsIgnoreCase(cell, word); });
}

}  // namespace hpcsched::sim
