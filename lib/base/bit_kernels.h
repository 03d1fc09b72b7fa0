// The loops behind Bitstring, once for each instruction set.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <absl/strings/string_view.h>

namespace hpcsched {

// Every function works on the first `size` words of its arguments, which need no alignment.
struct BitKernels {
  // Changes `a`.
  using Apply = void (*)(uint64_t* a, const uint64_t* b, size_t size);
  using Scan = size_t (*)(const uint64_t* a, const uint64_t* b, size_t size);

  absl::string_view name;
  Apply apply_and;
  Apply apply_or;
  Apply apply_xor;
  Apply apply_and_not;
  // The number of set bits in a, and in a & b. The first ignores `b`.
  Scan count;
  Scan count_and;
  // The first word that is not zero in a, a & b and a & ~b; else `size`. The first ignores `b`.
  Scan find;
  Scan find_and;
  Scan find_and_not;
};

// Those that this processor can run, from the portable one to the fastest.
std::vector<const BitKernels*> SupportedBitKernels();

inline const BitKernels& FastestBitKernels() {
  static const BitKernels* const kFastest = SupportedBitKernels().back();
  return *kFastest;
}

}  // namespace hpcsched
