// How many nodes were powered down when, and the figures that follow from that.
#pragma once

#include <cstdint>
#include <vector>

#include <absl/time/time.h>

#include "hpcsched/simulate.h"
#include "model/node_status.h"
#include "sched/state/shared_table.h"

namespace hpcsched::sim {

struct PowerUse {
  double node_hours_saved = 0;
  double powered_down_share = 0;
  int64_t power_ups = 0;

  void AddTo(Metrics& metrics) const;
};

// A copy shares the past.
class PowerLog {
 public:
  // Every node is on until it is noted otherwise.
  explicit PowerLog(size_t nodes) : states_(nodes, PowerState::kOn) {}

  // `now` never goes back. A node saves nothing while it powers down or up.
  void Note(NodeIndex node, PowerState state, absl::Time now);
  PowerUse Between(absl::Time begin, absl::Time end) const;

 private:
  struct Moment {
    absl::Time time;
    int nodes_off = 0;  // From then on.
    int power_ups = 0;
  };

  std::vector<PowerState> states_;
  planning::SharedTable<Moment> moments_;
  int nodes_off_ = 0;
};

}  // namespace hpcsched::sim
