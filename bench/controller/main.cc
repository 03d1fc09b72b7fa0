#include <cstdint>
#include <string>
#include <vector>

#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>

#include "test_bed.h"

namespace {

int Usage() {
  absl::FPrintF(stderr, R"(Usage: controller soak [JOBS]
       controller scale [NODES [JOBS [KINDS]]]
The defaults are 10,000 nodes, and 1,000,000 jobs of 1,000 kinds. Jobs of one kind have the same
name, options and arguments. The store is in $TMPDIR, and takes up to 5 GB.
)");
  return 2;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  std::vector<int> sizes = {1'000'000};
  if (mode == "scale") sizes = {10'000, 1'000'000, 1000};
  if ((mode != "scale" && mode != "soak") || argc - 2 > std::ssize(sizes)) return Usage();
  for (int word = 2; word < argc; ++word) {
    if (!absl::SimpleAtoi(argv[word], &sizes[word - 2]) || sizes[word - 2] < 1) return Usage();
  }
  const bool held = mode == "soak" ? hpcsched::bench::RunSoak(sizes[0])
                                   : hpcsched::bench::RunScale(sizes[0], sizes[1], sizes[2]);
  absl::PrintF("the target %s\n", held ? "holds" : "is MISSED");
  return held ? 0 : 1;
}
