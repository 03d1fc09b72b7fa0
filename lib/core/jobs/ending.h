// How jobs end: told to, cleaned up node by node, and then finished or queued again.
#pragma once

#include <absl/status/status.h>
#include <absl/strings/string_view.h>

#include "core/state/cluster_state.h"

namespace hpcsched::core {

struct Ending {
  Outcome outcome;  // Its time is filled in.
  EndCause cause = EndCause::kFinished;
  bool requeue = false;
  std::optional<absl::Time> at;  // If it was not just now.
};

Outcome OutcomeOfExit(ExitStatus exit);
Ending TimeLimitEnding();

// Ends a job in any phase. The leader of a heterogeneous job takes the other components with it,
// and so does any component that is pending or is requeued. For a job that is already cleaning up,
// this only decides whether it runs again.
void EndJob(ClusterState& state, JobId id, const Ending& ending);
// For a job that awaits its nodes. No node has heard of it, so it waits again as if it had never
// been given any: under the same run number, with its age, and whether or not it may be requeued.
void TakeNodesBack(ClusterState& state, JobId id, absl::string_view why);
// What the end of the batch script means for its job.
void BatchScriptEnded(ClusterState& state, JobId id, const StepResult& result,
                      const StepRecord& record);

// The run has no more to do with the node. Steps that the node has not reported count as killed.
void ReleaseNode(ClusterState& state, JobId id, NodeIndex node);
// Takes nodes, by position, from a job that goes on running on the others.
void ShrinkRun(ClusterState& state, JobId id, const Bitstring& dropped);

absl::Status Release(ClusterState& state, const Call& call, const ReleaseRequest& request);
absl::Status FinishStep(ClusterState& state, const Call& call, const FinishStepRequest& request);

}  // namespace hpcsched::core
