#include "base/keywords.h"

#include <algorithm>

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

namespace hpcsched {

bool IsNamed(absl::string_view typed, absl::string_view names) {
  return Abbreviates(typed, names, absl::string_view::npos);
}

bool Abbreviates(absl::string_view typed, absl::string_view names, size_t least) {
  return absl::c_any_of(absl::StrSplit(names, ' ', absl::SkipEmpty()), [&](absl::string_view name) {
    return typed.size() >= std::min(least, name.size()) && absl::StartsWithIgnoreCase(name, typed);
  });
}

}  // namespace hpcsched
