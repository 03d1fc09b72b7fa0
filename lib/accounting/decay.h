#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include <absl/time/time.h>

namespace hpcsched::accounting {

// What `value` has become after `elapsed`, while `rate` was added in each second. A half-life of
// zero means no decay. The result is exact, so it does not depend on how often it is worked out.
inline double AfterDecay(double value, double rate, absl::Duration elapsed,
                         absl::Duration half_life) {
  const double seconds = std::max(absl::ToDoubleSeconds(elapsed), 0.0);
  if (half_life == absl::ZeroDuration() || half_life == absl::InfiniteDuration()) {
    return value + (rate * seconds);
  }
  const double lifetime = absl::ToDoubleSeconds(half_life) / std::numbers::ln2;
  const double lost = -std::expm1(-seconds / lifetime);
  return (value * (1 - lost)) + (rate * lifetime * lost);
}

// A sum of rates, without the crumbs that rounding leaves when all have been taken out again.
inline double SumOfRates(double rate, double change) {
  constexpr double kCrumb = 1e-6;
  return rate + change < kCrumb ? 0 : rate + change;
}

}  // namespace hpcsched::accounting
