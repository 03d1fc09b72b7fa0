// Scheduling passes. They read a view of the state and change nothing.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include <absl/time/time.h>

#include "hpcsched/policy.h"
#include "sched/plan.h"
#include "sched/sched_state.h"

namespace hpcsched {

struct PlanOptions {
  // Plan the whole queue, and keep each waiting job's reason and reservation. Without it the same
  // jobs start, but the pass ends as soon as no more can: on a full cluster, at once.
  // PolicyPass::MayPutOffReservations has the one exception.
  bool forecast = false;
  // Polled between jobs, if set.
  std::function<bool()> should_stop;
};

Plan MakePlan(const SchedView& view, absl::Time now, SchedulingPolicy& policy,
              const PlanOptions& options = {});

struct ExpectedStart {
  absl::Time time;
  std::vector<ComponentStart>
      components;  // Which CPUs and devices is a guess; their number is not.
};

// When and where `job`, which is not queued, would start behind the jobs that are ahead of it.
// Unset if no time can be foreseen. It costs as much as a forecast.
std::optional<ExpectedStart> WillRun(const SchedView& view, const QueuedJob& job, absl::Time now);

}  // namespace hpcsched
