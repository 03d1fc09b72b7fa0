#include "cli/submit/sbatch/script.h"

#include <algorithm>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "base/text_file.h"

namespace hpcsched::cli {

absl::StatusOr<Script> CleanScript(absl::string_view name, std::string contents) {
  Script script{.name = std::string(name), .text = NormalizeText(std::move(contents))};
  std::string& text = script.text;
  if (text.empty()) return absl::InvalidArgumentError("Batch script is empty!");
  const size_t start = text.find_first_not_of(" \t\n\r\f\v");
  if (start == std::string::npos) {
    return absl::InvalidArgumentError("Batch script contains only whitespace!");
  }
  script.first_line +=
      static_cast<int>(std::ranges::count(absl::string_view(text).substr(0, start), '\n'));
  text.erase(0, start);
  if (!absl::StartsWith(text, "#!")) {
    return absl::InvalidArgumentError(
        "This does not look like a batch script.  The first\n"
        "line must start with #! followed by the path to an interpreter.\n"
        "For instance: #!/bin/sh");
  }
  if (absl::StrContains(text, '\0')) {
    return absl::InvalidArgumentError(
        "The Slurm controller does not allow scripts that\ncontain a NULL character '\\0'.");
  }
  return script;
}

Script WrapCommand(absl::string_view command) {
  return {.name = "wrap",
          .text = absl::StrCat("#!/bin/sh\n# This script was created by sbatch --wrap.\n\n",
                               command, "\n")};
}

}  // namespace hpcsched::cli
