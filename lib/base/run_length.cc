#include "base/run_length.h"

#include <absl/strings/str_cat.h>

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

}  // namespace hpcsched
