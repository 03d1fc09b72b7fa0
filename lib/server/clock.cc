#include "server/clock.h"

#include <absl/time/clock.h>

#include "os/machine.h"

namespace hpcsched::server {
namespace {

// Lesser corrections, such as a leap second, are not worth rewriting every job for.
constexpr absl::Duration kSmallestClockJump = absl::Seconds(2);

}  // namespace

absl::Time Clock::Now() {
  while (true) {
    const absl::Time steady = os::SteadyNow();
    const absl::Time now = absl::Now();
    const absl::Duration lead = now - steady;
    if (lead_ && absl::AbsDuration(lead - *lead_) < kSmallestClockJump) return now;
    // A process that was paused between the two readings has seen no jump.
    if (os::SteadyNow() - steady > absl::Milliseconds(1)) continue;
    if (lead_) core_.ClockJumped(lead - *lead_, now);
    lead_ = lead;
    return now;
  }
}

}  // namespace hpcsched::server
