// Words as people type them: in any letter case, and perhaps cut short. `names` holds the spellings
// of one word, separated by spaces.
#pragma once

#include <cstddef>

#include <absl/strings/string_view.h>

namespace hpcsched {

// Whether `typed` is one of `names`.
bool IsNamed(absl::string_view typed, absl::string_view names);

// The same, or at least `least` letters of the beginning of one.
bool Abbreviates(absl::string_view typed, absl::string_view names, size_t least = 1);

}  // namespace hpcsched
