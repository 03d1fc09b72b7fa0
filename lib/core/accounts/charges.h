// Keeps the ledger of limits and the record of usage in step with the job records.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <absl/container/inlined_vector.h>
#include <absl/status/status.h>

#include "accounting/terms.h"
#include "core/state/cluster_state.h"
#include "sched/plan.h"

namespace hpcsched::core {

// Each is null or empty while accounts are not in use. Of several QOS, TermsIn takes the first,
// and TermsOfChoices each that the request may use in the partition.
absl::InlinedVector<accounting::TermsPtr, 1> TermsOfChoices(const ClusterState& state,
                                                            const Identity& owner,
                                                            const JobRequest& request,
                                                            const Partition& partition);
accounting::TermsPtr TermsIn(const ClusterState& state, const Identity& owner,
                             const JobRequest& request, const Partition& partition);
accounting::TermsPtr TermsOfRun(const ClusterState& state, const Job& job);
// For each of a waiting job's partitions that its account and QOS may use.
std::vector<accounting::TermsPtr> TermsOfWaiting(const ClusterState& state, const Job& job);
// The same for a forecast, which cannot know when a limit will let the job pass.
std::vector<accounting::TermsPtr> TermsWithoutLimits(const ClusterState& state, const Job& job);
// As it is for the run's QOS. Null if it is gone.
const Partition* PartitionOfRun(const ClusterState& state, const Job& job);

// Unset without TRESBillingWeights.
std::optional<int64_t> BillingOf(const ClusterState& state, const Partition& partition,
                                 const Allocation& allocation);

// Makes the job count for what it is now. It may be called at any time, and more than once.
void Recharge(ClusterState& state, const Job& job);
// Takes every run out of the ledger as of now, for Recharge to enter it on new terms and nodes.
void DischargeRuns(ClusterState& state);
// For a run that is cleaning up and has turned out to have lasted other than `charged`.
void CorrectCharge(ClusterState& state, const Job& job, absl::Duration charged);
// Whether Recharge has nothing to do. For the invariants.
bool IsChargedRightly(const ClusterState& state, const Job& job);

// The one of the job's QOS with which the planner starts it.
std::string QosOfStart(const Job& job, const ComponentStart& start);
// Whether a start that was planned on an older copy of the ledger is still within the limits.
bool IsWithinLimits(const ClusterState& state, const PlannedStart& start);
// For new jobs, or for a changed copy of a waiting one.
absl::Status CheckSubmitLimits(const ClusterState& state, std::span<const Job> jobs);

}  // namespace hpcsched::core
