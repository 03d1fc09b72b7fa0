// Where a step's tasks go within its job, and what they get there. No I/O and no clock.
#pragma once

#include <cstdint>

#include <absl/status/statusor.h>

#include "hpcsched/allocation.h"
#include "hpcsched/config.h"
#include "hpcsched/job.h"
#include "model/step.h"
#include "select/steps/step_ledger.h"

namespace hpcsched {

// One job's allocation and what its running steps hold. Making one is free, and Hold costs as much
// as the layout is large, so build it once and try every waiting step on it.
class StepPlacer {
 public:
  // The arguments must outlive the placer.
  StepPlacer(const Config& config, const JobRequest& job, const Allocation& allocation)
      : config_(&config), job_(&job), allocation_(&allocation) {}

  // Counts a running step, as far as its `holds_*` flags say.
  void Hold(const StepLayout& layout) { ledger_.Hold(layout); }
  // Keeps steps off a node that the job has lost, by its position in the allocation.
  void Exclude(uint32_t job_node) { ledger_.Exclude(job_node); }
  // False when only a step that overlaps could start.
  bool HasFreeCpus() const;

  // The step's nodes are in the order of the allocation. What `step` leaves unset comes from the
  // job, and gives way where the job's value cannot fit what the step did set.
  //  - Unavailable: it fits once other steps end. The message says what it waits for, with numbers.
  //  - InvalidArgument: it never fits. The first line is Slurm's, and the second gives the cause.
  absl::StatusOr<StepLayout> Place(const StepRequest& step) const;

 private:
  const Config* config_;
  const JobRequest* job_;
  const Allocation* allocation_;
  StepLedger ledger_;
};

}  // namespace hpcsched
