// Arithmetic on counts that users choose, which therefore may be absurd. None is negative.
#pragma once

#include <algorithm>
#include <cstdint>

namespace hpcsched::selection {

// More than any cluster has, and small enough to be added to its like many times.
inline constexpr int64_t kHugeCount = int64_t{1} << 56;

constexpr int64_t DivideUp(int64_t count, int64_t divisor) {
  return (count + divisor - 1) / divisor;
}

constexpr int64_t CappedProduct(int64_t a, int64_t b) {
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? kHugeCount : std::min(product, kHugeCount);
}

}  // namespace hpcsched::selection
