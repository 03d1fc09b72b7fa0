#include "hpcsched/hostlist.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "base/digits.h"
#include "base/status_macros.h"

namespace hpcsched {
namespace {

constexpr size_t kMaxHostnameLength = 1024;
// Any number of this many digits fits an int64_t.
constexpr size_t kMaxHostDigits = 18;

struct HostRange {
  int64_t first = 0;
  int64_t last = 0;
  // Shorter numbers are padded with zeros.
  size_t width = 0;
};

// "a[1-2]b[3]c" is the groups a[1-2] and b[3], and the suffix c.
struct HostPattern {
  struct Group {
    absl::string_view prefix;
    std::vector<HostRange> ranges;
  };
  std::vector<Group> groups;
  absl::string_view suffix;
};

absl::Status BadHostlist(absl::string_view part, absl::string_view fault) {
  constexpr size_t kShown = 80;
  return absl::InvalidArgumentError(absl::StrCat("bad host list '", part.substr(0, kShown),
                                                 part.size() > kShown ? "..." : "", "': ", fault));
}

void AppendPadded(std::string& text, int64_t number, size_t width) {
  const absl::AlphaNum digits(number);
  if (digits.size() < width) text.append(width - digits.size(), '0');
  absl::StrAppend(&text, digits);
}

absl::StatusOr<std::vector<HostRange>> ParseHostRanges(absl::string_view text,
                                                       absl::string_view pattern) {
  std::vector<HostRange> ranges;
  for (absl::string_view range : absl::StrSplit(text, ',')) {
    range = absl::StripAsciiWhitespace(range);
    const size_t dash = range.find('-');
    const absl::string_view low = range.substr(0, dash);
    const absl::string_view high = range.substr(dash + 1);
    const std::optional<int64_t> first = ParseDigits(low);
    const std::optional<int64_t> last = ParseDigits(high);
    if (!first || !last || std::max(low.size(), high.size()) > kMaxHostDigits) {
      return BadHostlist(pattern, "brackets hold numbers and ranges, such as [1-4,7]");
    }
    if (*first > *last) return BadHostlist(pattern, absl::StrCat(range, " runs backwards"));
    ranges.push_back({*first, *last, low.size()});
  }
  return ranges;
}

absl::StatusOr<HostPattern> ParseHostPattern(absl::string_view text) {
  HostPattern pattern;
  absl::string_view rest = text;
  size_t longest = 0;
  for (size_t open = 0; (open = rest.find_first_of("[]")) != absl::string_view::npos;) {
    const size_t close = rest.find(']');
    if (close == open || close == absl::string_view::npos) {
      return BadHostlist(text, "its brackets do not match");
    }
    ASSIGN_OR_RETURN(std::vector<HostRange> ranges,
                     ParseHostRanges(rest.substr(open + 1, close - open - 1), text));
    pattern.groups.push_back({rest.substr(0, open), std::move(ranges)});
    longest += open + kMaxHostDigits;
    rest.remove_prefix(close + 1);
  }
  pattern.suffix = rest;
  if (longest + rest.size() > kMaxHostnameLength) return BadHostlist(text, "the name is too long");
  return pattern;
}

// Splits at commas and white space outside brackets.
std::vector<absl::string_view> SplitHostlist(absl::string_view text) {
  std::vector<absl::string_view> parts;
  size_t begin = 0;
  bool in_brackets = false;
  for (size_t at = 0; at <= text.size(); ++at) {
    if (at < text.size()) {
      if (text[at] == '[' || text[at] == ']') in_brackets = text[at] == '[';
      if (in_brackets || (text[at] != ',' && !absl::ascii_isspace(text[at]))) continue;
    }
    if (at > begin) parts.push_back(text.substr(begin, at - begin));
    begin = at + 1;
  }
  return parts;
}

// A double cannot overflow here, and is exact far beyond any limit.
double CountHostnames(const HostPattern& pattern) {
  double names = 1;
  for (const HostPattern::Group& group : pattern.groups) {
    double choices = 0;
    for (const HostRange& range : group.ranges) {
      choices += static_cast<double>(range.last - range.first + 1);
    }
    names *= choices;
  }
  return names;
}

void AppendHostnames(std::span<const HostPattern::Group> groups, absl::string_view suffix,
                     std::string& stem, std::vector<std::string>& names) {
  if (groups.empty()) {
    names.push_back(absl::StrCat(stem, suffix));
    return;
  }
  const size_t length = stem.size();
  for (const HostRange& range : groups.front().ranges) {
    for (int64_t number = range.first; number <= range.last; ++number) {
      absl::StrAppend(&stem, groups.front().prefix);
      AppendPadded(stem, number, range.width);
      AppendHostnames(groups.subspan(1), suffix, stem, names);
      stem.resize(length);
    }
  }
}

// A name as a prefix and the digits that it ends in, if any.
struct NumberedName {
  absl::string_view prefix;
  absl::string_view digits;
  int64_t number = 0;
};

NumberedName SplitHostname(absl::string_view name) {
  size_t cut = name.size();
  while (cut > 0 && absl::ascii_isdigit(name[cut - 1]) && name.size() - cut < kMaxHostDigits) --cut;
  return {name.substr(0, cut), name.substr(cut), ParseDigits(name.substr(cut)).value_or(0)};
}

// Whether `next` is what a range that starts at `first` gives after `previous`.
bool ContinuesRange(const NumberedName& first, const NumberedName& previous,
                    const NumberedName& next) {
  return next.number == previous.number + 1 &&
         (next.digits.size() == first.digits.size() ||
          (next.digits.size() > first.digits.size() && next.digits.front() != '0'));
}

void AppendHostGroup(std::span<const NumberedName> group, std::string& text) {
  absl::StrAppend(&text, text.empty() ? "" : ",", group.front().prefix);
  if (group.size() == 1) {
    absl::StrAppend(&text, group.front().digits);
    return;
  }
  for (size_t begin = 0, end = 0; begin < group.size(); begin = end) {
    end = begin + 1;
    while (end < group.size() && ContinuesRange(group[begin], group[end - 1], group[end])) ++end;
    absl::StrAppend(&text, begin == 0 ? "[" : ",", group[begin].digits);
    if (end > begin + 1) absl::StrAppend(&text, "-", group[end - 1].digits);
  }
  text += ']';
}

template <typename Name>
std::string CompressHostnames(std::span<const Name> names) {
  std::string text;
  std::vector<NumberedName> group;
  for (const Name& name : names) {
    const NumberedName next = SplitHostname(name);
    if (!group.empty() && (next.digits.empty() || group.back().digits.empty() ||
                           next.prefix != group.back().prefix)) {
      AppendHostGroup(group, text);
      group.clear();
    }
    group.push_back(next);
  }
  if (!group.empty()) AppendHostGroup(group, text);
  return text;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ExpandHostlist(absl::string_view hostlist,
                                                        size_t max_names) {
  std::vector<HostPattern> patterns;
  double count = 0;
  for (const absl::string_view part : SplitHostlist(hostlist)) {
    ASSIGN_OR_RETURN(HostPattern pattern, ParseHostPattern(part));
    count += CountHostnames(pattern);
    if (count > static_cast<double>(max_names)) {
      return absl::ResourceExhaustedError(
          BadHostlist(hostlist, absl::StrCat("it has more than ", max_names, " names")).message());
    }
    patterns.push_back(std::move(pattern));
  }
  std::vector<std::string> names;
  names.reserve(static_cast<size_t>(count));
  std::string stem;
  for (const HostPattern& pattern : patterns) {
    AppendHostnames(pattern.groups, pattern.suffix, stem, names);
  }
  return names;
}

std::string CompressHostlist(std::span<const std::string> names) {
  return CompressHostnames(names);
}

std::string CompressHostlist(std::span<const absl::string_view> names) {
  return CompressHostnames(names);
}

// Compares piece by piece: a run of digits by its length and then its text, so that the names of
// one padded range stay together.
bool HostnameLess(absl::string_view a, absl::string_view b) {
  while (!a.empty() && !b.empty()) {
    const absl::string_view a_digits = LeadingDigits(a);
    const absl::string_view b_digits = LeadingDigits(b);
    const bool numbers = !a_digits.empty() && !b_digits.empty();
    if (numbers && a_digits.size() != b_digits.size()) return a_digits.size() < b_digits.size();
    const size_t length = numbers ? a_digits.size() : 1;
    if (const int order = a.substr(0, length).compare(b.substr(0, length)); order != 0) {
      return order < 0;
    }
    a.remove_prefix(length);
    b.remove_prefix(length);
  }
  return !b.empty();
}

std::string CompressSortedHostlist(std::vector<std::string> names) {
  std::sort(names.begin(), names.end(), HostnameLess);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return CompressHostlist(names);
}

}  // namespace hpcsched
