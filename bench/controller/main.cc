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
       controller tls [NODES [JOBS [KINDS]]]
The defaults are 10,000 nodes, and 1,000,000 jobs of 1,000 kinds. Jobs of one kind have the same
name, options and arguments. The store is in $TMPDIR, and takes up to 2 GB. `tls` is `scale` with
nodes that connect over TCP, twice each, as node daemons do.
)");
  return 2;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  std::vector<int> sizes = {1'000'000};
  const bool scale = mode == "scale" || mode == "tls";
  if (scale) sizes = {10'000, 1'000'000, 1000};
  if ((!scale && mode != "soak") || argc - 2 > std::ssize(sizes)) return Usage();
  for (int word = 2; word < argc; ++word) {
    if (!absl::SimpleAtoi(argv[word], &sizes[word - 2]) || sizes[word - 2] < 1) return Usage();
  }
  using hpcsched::bench::Transport;
  const Transport transport = mode == "tls" ? Transport::kTls : Transport::kUnix;
  const bool held = scale ? hpcsched::bench::RunScale(transport, sizes[0], sizes[1], sizes[2])
                          : hpcsched::bench::RunSoak(sizes[0]);
  absl::PrintF("the target %s\n", held ? "holds" : "is MISSED");
  return held ? 0 : 1;
}
