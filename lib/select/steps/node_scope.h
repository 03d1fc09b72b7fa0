// Which of a job's nodes a step may and must use: -w, -x, -r and -C.
#pragma once

#include <cstdint>
#include <vector>

#include <absl/status/statusor.h>

#include "hpcsched/allocation.h"
#include "hpcsched/bitstring.h"
#include "hpcsched/config.h"
#include "hpcsched/job.h"
#include "select/steps/step_ledger.h"

namespace hpcsched::steps {

// A step's request beside its job. The referents outlive it.
struct StepInJob {
  const Config* config = nullptr;
  const JobRequest* job = nullptr;
  const Allocation* allocation = nullptr;
  const StepRequest* step = nullptr;
};

// Nodes are positions in the allocation.
struct NodeScope {
  Bitstring allowed;
  Bitstring required;             // A subset of `allowed`.
  std::vector<uint32_t> by_rank;  // The node of each rank, under -m arbitrary.
};

absl::StatusOr<NodeScope> ScopeOf(const StepInJob& context, const StepLedger& ledger);

}  // namespace hpcsched::steps
