// The rules by which a job never runs on a silent node and on another at once.
//
// A node pings the controller, and each answer gives it a lease. The controller gives a node up no
// sooner than SlurmdTimeout after it last heard from it. The lease lasts a little longer than that,
// and when it ends the node stops its requeueable runs. Their next runs wait until that is over.
//
// A node without answers asks its witnesses, which are nodes on other hosts. If more than half of
// them miss the controller too, it is an outage, and the lease is renewed. The controller in turn
// gives up a node's jobs only while it hears at least half of that node's witnesses. The two cannot
// both hold.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include <absl/time/time.h>

#include "hpcsched/config.h"

namespace hpcsched {

// How long a supervisor has to end by itself once it should.
inline constexpr absl::Duration kSupervisorGrace = absl::Seconds(2);

// All are infinite if SlurmdTimeout is.
struct FencingTimes {
  absl::Duration timeout;  // SlurmdTimeout.

  absl::Duration ping_interval() const { return timeout / 10; }
  // A node misses the controller once it has had no answer for this long.
  absl::Duration missed_after() const { return timeout * 0.4; }
  // How much longer than `timeout` a lease lasts. So the controller has usually failed a job for
  // its lost node before the script can fail for its lost tasks.
  absl::Duration lease_margin() const { return std::max(timeout * 0.3, absl::Seconds(2)); }
};

// Up to seven nodes of slurm.conf, spread over the cluster, each with another address than `node`
// and the rest. They are on the controllers' hosts only if there are no others.
// The same goes for nodes that idleness powers down. No cloud node is one.
std::vector<NodeIndex> WitnessesOf(const Config& config, NodeIndex node);
// How many of them a node counts in its poll. One that has none, though its jobs could start again
// on another host, counts one that never answers: the controller needs no witness to give it up.
size_t WitnessesToCount(const Config& config, NodeIndex node, size_t witnesses);

constexpr size_t WitnessesForOutage(size_t witnesses) {
  return witnesses == 0 ? 0 : (witnesses / 2) + 1;
}
constexpr size_t WitnessesForGivingUp(size_t witnesses) { return (witnesses + 1) / 2; }

}  // namespace hpcsched
