// What one scheduling pass decided.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/time/time.h>

#include "accounting/terms.h"
#include "hpcsched/allocation.h"
#include "hpcsched/backfill.h"
#include "hpcsched/cluster.h"
#include "model/ids.h"

namespace hpcsched {

namespace accounting {
struct Breach;
}  // namespace accounting

struct ComponentStart {
  const Partition* partition = nullptr;  // Of the state's configuration.
  absl::Duration time_limit;             // As granted: after defaults, and cut by --time-min.
  Allocation allocation;
  accounting::TermsPtr terms;  // Null without accounts.
  std::string reservation;     // Set if the job named several, or none and is drawn in.
};

// An array has one for each element that starts.
struct PlannedStart {
  JobId job;
  std::vector<ComponentStart> components;
  bool backfilled = false;
  // The runs whose CPUs it takes: call SchedState::Suspend on each, as kPreempted, before it
  // starts.
  std::vector<RunId> suspends;
  uint64_t revision = 0;  // Of the state that it was planned on.
  std::optional<absl::Duration> predicted_run_time;
};

// The victim is to end after its partition's grace time; a later pass starts the preemptor.
struct Preemption {
  RunId victim;
  JobId preemptor;
  PreemptMode mode = PreemptMode::kCancel;  // kCancel or kRequeue.
};

struct PredictedEnd {
  RunId run;
  absl::Time end;
};

// Once the starts have been taken out it is never changed, and any thread may read it.
class Plan {
 public:
  struct PlanSnapshot;

  std::vector<PlannedStart> starts;
  std::vector<Preemption> preemptions;
  std::vector<PredictedEnd> corrections;  // For SchedState::Predict.
  // When a pass is needed even if the state does not change.
  absl::Time next_pass = absl::InfiniteFuture();
  std::optional<absl::Time> policy_wakes;  // What the policy asked for. next_pass is no later.
  // Null unless the pass was asked for a forecast.
  std::shared_ptr<const PlanSnapshot> snapshot;
  size_t depth = 0;  // How many jobs it started or planned, for sdiag.
  // By NodeIndex, the first planned start on each node. Only a forecast under power saving has it.
  std::vector<absl::Time> needed_at;

  // Unset for a job that the pass did not see or started, and without a snapshot.
  std::optional<Forecast> ForecastOf(JobId job) const;
  // The same without the cost of the node list.
  std::optional<Reason> ReasonOf(JobId job) const;
  std::optional<absl::Time> StartOf(JobId job) const;
  // Null unless a limit of its account or QOS holds the job. It lives as long as the plan.
  const accounting::Breach* BreachOf(JobId job) const;
  // Each job that waits for more than resources, its turn or its begin time, with Slurm's name for
  // that, unless `earlier` said the same of it. `earlier` may be null.
  void ForEachNewHindrance(const Plan* earlier,
                           absl::FunctionRef<void(JobId, const std::string&)> visit) const;
};

}  // namespace hpcsched
