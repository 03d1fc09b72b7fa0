// Time inside the planner: microseconds as plain integers, which compare in one instruction.
#pragma once

#include <algorithm>
#include <cstdint>

#include <absl/time/time.h>

#include "select/inventory.h"

namespace hpcsched::planning {

using Tick = int64_t;

// The end of what has no time limit, and the length of it. Twice this still fits.
inline constexpr Tick kNever = Tick{1} << 61;
inline constexpr Tick kMinute = 60'000'000;

inline Tick ToTick(absl::Time time) {
  return std::clamp(absl::ToUnixMicros(time), -kNever, kNever);
}
inline Tick ToTicks(absl::Duration length) {
  return std::clamp<Tick>(absl::ToInt64Microseconds(length), 1, kNever);
}
inline absl::Time ToTime(Tick tick) {
  return tick >= kNever ? absl::InfiniteFuture() : absl::FromUnixMicros(tick);
}
inline absl::Duration ToDuration(Tick length) {
  return length >= kNever ? absl::InfiniteDuration() : absl::Microseconds(length);
}

// A job without a time limit counts as one of a year.
inline double SecondsOfLimit(absl::Duration limit) {
  return absl::ToDoubleSeconds(std::min(limit, absl::Hours(24 * 365)));
}

// From `start` up to, but not including, `end`.
struct Window {
  Tick start = 0;
  Tick end = kNever;

  static constexpr Window Of(Tick start, Tick length) {
    return {start, length >= kNever ? kNever : std::min(start + length, kNever)};
  }
  bool Overlaps(Window other) const { return start < other.end && other.start < end; }

  friend auto operator<=>(const Window&, const Window&) = default;
};

using selection::Amounts;
using selection::AmountsView;
using selection::Inventory;
using selection::kCpus;
using selection::kFirstGres;
using selection::kMemory;
using selection::Slot;

}  // namespace hpcsched::planning
