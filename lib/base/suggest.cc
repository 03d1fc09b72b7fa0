#include "base/suggest.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

namespace hpcsched {
namespace {

// Insertions, deletions, replacements and swaps of neighbours.
size_t EditDistance(absl::string_view a, absl::string_view b) {
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> previous(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, replaced});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::optional<absl::string_view> NearestName(absl::string_view typed,
                                             std::span<const absl::string_view> candidates) {
  const std::string lower = absl::AsciiStrToLower(typed);
  std::optional<absl::string_view> nearest;
  size_t too_far = std::clamp<size_t>(typed.size() / 4, 1, 3) + 1;
  for (const absl::string_view candidate : candidates) {
    if (typed.size() >= candidate.size() + too_far || candidate.size() >= typed.size() + too_far) {
      continue;
    }
    const size_t distance = EditDistance(lower, absl::AsciiStrToLower(candidate));
    if (distance < too_far && distance < typed.size()) {
      nearest = candidate;
      too_far = distance;
    }
  }
  return nearest;
}

std::string DidYouMean(absl::string_view typed, std::span<const absl::string_view> candidates) {
  const std::optional<absl::string_view> nearest = NearestName(typed, candidates);
  return nearest ? absl::StrCat("; did you mean ", *nearest, "?") : "";
}

}  // namespace hpcsched
