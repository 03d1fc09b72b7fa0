#include "os/kernel_text.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "base/text_file.h"

namespace hpcsched::os {

std::string ReadKernelFile(const std::string& path) {
  constexpr size_t kLargestKernelFile = size_t{64} << 20;
  return ReadFile(path, kLargestKernelFile).value_or("");
}

std::optional<uint64_t> NumberAfterKey(absl::string_view text, absl::string_view key) {
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    const std::vector<absl::string_view> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
    uint64_t value = 0;
    if (words.size() >= 2 && words[0] == key && absl::SimpleAtoi(words[1], &value)) return value;
  }
  return std::nullopt;
}

std::vector<pid_t> ParsePids(absl::string_view text) {
  std::vector<pid_t> pids;
  for (const absl::string_view word :
       absl::StrSplit(text, absl::ByAnyChar(" \n"), absl::SkipEmpty())) {
    if (pid_t pid = 0; absl::SimpleAtoi(word, &pid) && pid > 0) pids.push_back(pid);
  }
  return pids;
}

}  // namespace hpcsched::os
