// Nodes, parts of nodes and licences set aside for some users, or for maintenance.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "base/time_zone.h"
#include "hpcsched/job.h"
#include "hpcsched/records.h"
#include "model/ids.h"

namespace hpcsched {

// How a reservation's nodes were chosen. With kAll and kPartition it follows the configuration.
enum class NodeChoice { kNamed, kAll, kPartition, kCounted };

struct Reservation {
  std::string name;
  // The present or next occurrence. The core moves a recurring one on when it ends.
  absl::Time start;
  absl::Duration duration;
  Recurrence recurrence = Recurrence::kNone;
  std::string node_list;
  std::string partition;
  // Who may use it. A name that starts with '-' is denied, and then all others are allowed.
  std::vector<std::string> users;
  std::vector<std::string> accounts;
  std::vector<LicenseRequest> licenses;
  bool maintenance = false;
  bool ignore_jobs = false;  // It may be made over running jobs.
  bool overlap = false;      // It may share nodes with other reservations.
  // How much later than its time of day this occurrence starts, as the clocks skipped that time.
  absl::Duration put_off;
  std::vector<std::string> groups;  // Instead of users.
  std::string features;
  // What was asked for, as in ReservationChange, and what that came to on each node.
  std::vector<int> core_counts;
  std::vector<GresTotal> gres;
  NodeChoice choice = NodeChoice::kNamed;
  std::vector<ReservedPart> parts;  // Empty if it holds its nodes whole.
  // As in ReservationChange.
  bool magnetic = false;
  bool flexible = false;
  bool replace = false;
  bool replace_down = false;
  bool static_nodes = false;
  bool no_hold_jobs_after = false;
  std::optional<absl::Duration> float_lead;  // If set, the times are as of the last FloatTo.
  std::optional<absl::Duration> purge_after;
  std::optional<absl::Time> float_end;   // Of a floating one that was given an end.
  std::optional<absl::Time> idle_since;  // For `purge_after`. Unset while it has jobs.

  absl::Time end() const { return start + duration; }
};

// Moves a floating reservation to where it is at `now`. Does nothing to another.
void FloatTo(absl::Time now, Reservation& reservation);
// The generic resources of its parts, by name and type.
std::vector<GresTotal> GresOfParts(const Reservation& reservation);
// The names of the magnetic ones that `user` may use under `account`.
std::vector<std::string> MagnetsFor(const std::vector<Reservation>& reservations,
                                    const Identity& user, absl::string_view account);

// False if it does not recur.
bool MoveToNextOccurrence(Reservation& reservation, TimeZone zone);
bool MayUse(const Reservation& reservation, const Identity& user, absl::string_view account);

}  // namespace hpcsched
