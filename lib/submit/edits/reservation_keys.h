// The keys of `scontrol create`, `update` and `delete` for a reservation.
#pragma once

#include <span>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <absl/time/time.h>

#include "base/time_zone.h"
#include "options/keyed_values.h"
#include "protocol/queries.h"

namespace hpcsched::cli {

struct ReservationContext {
  absl::Time now;
  TimeZone zone;
  // Asked only for a key that starts from the reservation as it is.
  absl::FunctionRef<absl::StatusOr<ClusterView>()> reservations;
  absl::FunctionRef<void(absl::string_view)> warn;
};

absl::StatusOr<EditReservationRequest> ReadReservationEdit(Edit edit,
                                                           std::span<const KeyedValue> assignments,
                                                           const ReservationContext& context);

// InvalidArgument for a mistyped user or group, which would make a reservation that nobody can use.
absl::Status CheckReservationUsers(const EditReservationRequest& request);

}  // namespace hpcsched::cli
