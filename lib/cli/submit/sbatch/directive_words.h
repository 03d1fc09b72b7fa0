// The words of one directive line, as people type and paste them.
#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

namespace hpcsched::cli {

struct DirectiveWords {
  std::vector<std::string> words;
  // What a word processor put in place of plain characters, and how it was read.
  std::vector<std::string> repairs;
};

// Quotes and backslashes work as in a shell, and an unquoted # starts a comment. Nothing is
// expanded. Spaces beside the = of a long option are dropped.
absl::StatusOr<DirectiveWords> SplitDirective(absl::string_view text);

}  // namespace hpcsched::cli
