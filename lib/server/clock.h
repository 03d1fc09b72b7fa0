#pragma once

#include <optional>

#include <absl/time/time.h>

#include "core/controller.h"

namespace hpcsched::server {

// The time of day for the core, which first hears of any jump in it.
class Clock {
 public:
  explicit Clock(Controller& core) : core_(core) {}

  absl::Time Now();

 private:
  Controller& core_;
  std::optional<absl::Duration> lead_;  // Of the time of day over the steady clock.
};

}  // namespace hpcsched::server
