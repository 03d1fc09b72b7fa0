// Every target as one libFuzzer program, which skips options that start with two dashes:
//
//   fuzzer --target=NAME [LIBFUZZER OPTION]... [FOLDER OR FILE]...
//   fuzzer --target=NAME --write-seeds=FOLDER
//   fuzzer --list
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <random>
#include <span>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/strip.h>

#include "base/check.h"
#include "base/text_file.h"
#include "fuzz/targets/targets.h"

namespace {

// libFuzzer's entry points share nothing else.
const hpcsched::fuzz::Target* chosen_target = nullptr;

void WriteSeeds(absl::string_view folder) {
  int number = 0;
  for (const std::string& seed : SeedsOf(*chosen_target)) {
    const absl::Status written = hpcsched::WriteFile(absl::StrCat(folder, "/seed", ++number), seed);
    HPCSCHED_CHECK(written.ok(), written.message());
  }
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  for (absl::string_view word : std::span(*argv, *argc)) {
    if (absl::ConsumePrefix(&word, "--target=")) {
      for (const auto& target : hpcsched::fuzz::kTargets) {
        if (target.name == word) chosen_target = &target;
      }
    } else if (absl::ConsumePrefix(&word, "--write-seeds=") && chosen_target != nullptr) {
      WriteSeeds(word);
      std::exit(0);
    } else if (word == "--list") {
      for (const auto& target : hpcsched::fuzz::kTargets) absl::PrintF("%s\n", target.name);
      std::exit(0);
    }
  }
  if (chosen_target != nullptr) return 0;
  absl::FPrintF(stderr, "fuzzer: give --target=NAME, with one of the names that --list prints\n");
  std::exit(2);
}

extern "C" size_t LLVMFuzzerMutate(uint8_t* bytes, size_t size, size_t max_size);

// Most of libFuzzer's mutations move bytes, which spoils a frame. So for the targets whose seeds
// are messages, every other one sets a single aligned number to a value at the edge of its range.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* bytes, size_t size, size_t max_size,
                                          unsigned seed) {
  constexpr std::array<int64_t, 10> kEdges = {0,       1,         2,         -1,        4096,
                                              1 << 20, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};
  std::minstd_rand random(seed);
  const size_t width = random() % 3 == 0 ? sizeof(int64_t) : sizeof(int32_t);
  if (chosen_target->make_seeds == nullptr || size < width || random() % 2 == 0) {
    return LLVMFuzzerMutate(bytes, size, max_size);
  }
  std::memcpy(bytes + (random() % (size / width) * width), &kEdges[random() % kEdges.size()],
              width);
  return size;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  chosen_target->run({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
