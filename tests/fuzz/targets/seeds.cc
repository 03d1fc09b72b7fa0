#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include "base/path.h"
#include "base/text_file.h"
#include "fuzz/targets/targets.h"
#include "os/file.h"

namespace hpcsched::fuzz {

std::vector<std::string> SeedsOf(const Target& target) {
  constexpr size_t kLargestSeed = 1 << 20;
  std::vector<std::string> seeds;
  if (target.make_seeds != nullptr) seeds = target.make_seeds();
  const std::string folder = JoinPath(HPCSCHED_FUZZ_SEEDS, target.name);
  if (!PathExists(folder)) return seeds;
  const std::vector<std::string> names = os::ListDirectory(folder).value();
  for (const std::string& name : names) {
    const std::string bytes = ReadFile(JoinPath(folder, name), kLargestSeed).value();
    if (!absl::EndsWith(name, ".lines")) {
      seeds.push_back(bytes);
      continue;
    }
    for (const absl::string_view line : absl::StrSplit(bytes, '\n', absl::SkipEmpty())) {
      seeds.emplace_back(line);
    }
  }
  return seeds;
}

}  // namespace hpcsched::fuzz
