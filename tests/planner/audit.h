// Checks what the planner hands out against the configuration and the request alone, with none of
// the planner's code.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "hpcsched/allocation.h"
#include "hpcsched/config.h"
#include "model/reservation.h"

namespace hpcsched::test {

struct AuditedRun {
  JobId job;
  UserId user;
  const JobRequest* request = nullptr;
  const Partition* partition = nullptr;
  Allocation allocation;
  absl::Time started;
  absl::Duration time_limit;
  bool suspended = false;
  bool drawn_in = false;  // It did not name the reservation of its request.
};

// Each returns the faults that it finds, in words.
std::vector<std::string> AuditPlacement(const Config& config, const AuditedRun& run);
std::vector<std::string> AuditTimes(const Config& config, const AuditedRun& run,
                                    std::span<const Reservation> reservations);
// What jobs have of the nodes of which reservations hold parts at `now`.
std::vector<std::string> AuditParts(const Config& config, std::span<const AuditedRun* const> runs,
                                    std::span<const Reservation> reservations, absl::Time now);
// Of all that hold resources at one moment.
std::vector<std::string> AuditSharing(const Config& config,
                                      std::span<const AuditedRun* const> runs);

}  // namespace hpcsched::test
