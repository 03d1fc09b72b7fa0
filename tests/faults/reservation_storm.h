// Reservations in a storm: their edits, their jobs, and what must hold of them.
#pragma once

#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "support/virtual_cluster.h"

namespace hpcsched::test {

class ReservationStorm {
 public:
  // Gives a number below its argument.
  using Dice = absl::FunctionRef<int(size_t)>;

  explicit ReservationStorm(VirtualCluster& cluster) : cluster_(&cluster) {}

  // Both need a controller.
  EditReservationRequest SomeEdit(Dice below);
  void MaybeName(Dice below, JobRequest& request) const;
  // Jobs may be too large for theirs, or too long for what a reservation leaves.
  std::vector<EditReservationRequest> Relief() const;

  absl::Status CheckAlways() const;

 private:
  std::vector<Reservation> Present() const;

  VirtualCluster* cluster_;
  int made_ = 0;
};

}  // namespace hpcsched::test
