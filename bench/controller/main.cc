#include <climits>
#include <string>
#include <vector>

#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>

#include "test_bed.h"

namespace hpcsched::bench {
namespace {

int Usage() {
  absl::FPrintF(stderr, R"(Usage: controller soak [JOBS]
       controller scale [NODES [JOBS [KINDS]]]
       controller wide [NODES]
       controller hosts [NODES]
soak   1,000,000 jobs pass through.
scale  100,000 jobs wait behind those of 1,000 nodes, and the controller is restarted. Jobs of one
       kind have the same name, options, arguments and environment of 16 kB. Without KINDS all
       differ, and the store in $TMPDIR takes 17 kB for each.
wide   What a job on all of 10,000 nodes, and on all of a tenth as many, costs for each node.
hosts  What each of 9,800 hosts costs that connects over TLS, as a node daemon does.
)");
  return 2;
}

std::vector<int> DefaultSizesOf(const std::string& mode) {
  if (mode == "soak") return {1'000'000};
  if (mode == "scale") return {1000, 100'000, INT_MAX};
  if (mode == "wide") return {10'000};
  if (mode == "hosts") return {9800};
  return {};
}

int Run(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  std::vector<int> sizes = DefaultSizesOf(mode);
  if (sizes.empty() || argc - 2 > std::ssize(sizes)) return Usage();
  for (int word = 2; word < argc; ++word) {
    if (!absl::SimpleAtoi(argv[word], &sizes[word - 2]) || sizes[word - 2] < 1) return Usage();
  }
  if (mode == "wide" || mode == "hosts") {
    (mode == "wide" ? RunWide : RunHosts)(sizes[0]);
    return 0;
  }
  const bool held = mode == "scale" ? RunScale(sizes[0], sizes[1], sizes[2]) : RunSoak(sizes[0]);
  if (held && mode == "scale" && sizes[1] < 1'000'000) {
    absl::PrintF("the target is for a million jobs: controller scale 1000 1000000\n");
    return 0;
  }
  absl::PrintF("the target %s\n", held ? "holds" : "is MISSED");
  return held ? 0 : 1;
}

}  // namespace
}  // namespace hpcsched::bench

int main(int argc, char** argv) { return hpcsched::bench::Run(argc, argv); }
