#include "core/queue/planner_copy.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "core/accounts/account_checks.h"
#include "core/accounts/accounts.h"
#include "core/accounts/charges.h"
#include "core/queue/admission.h"
#include "core/queue/scheduler.h"
#include "core/state/cluster_state.h"
#include "core/state/records.h"
#include "core/state/scheduler_context.h"

namespace hpcsched::core {
namespace {

// The one with the lowest id.
const Job* FirstWaiting(const ClusterState& state, const JobSelector& selector) {
  std::vector<JobId> ids = {selector.id};
  if (const auto* array = state.index.FindArray(selector.id)) {
    for (const JobId member : array->Members()) ids.push_back(member);
  } else if (const Job* job = state.jobs.Find(selector.id)) {
    for (const JobId component : ComponentsOf(*job)) ids.push_back(component);
  }
  std::ranges::sort(ids);
  for (const JobId id : ids) {
    const Job* job = state.jobs.Find(id);
    if (job != nullptr && std::holds_alternative<Pending>(job->phase) && Matches(selector, *job)) {
      return job;
    }
  }
  return nullptr;
}

std::vector<PlannerCopy::OpenPartition> PartitionsOpenTo(const ClusterState& state,
                                                         const Job& job) {
  const JobRequest& request = *job.request;
  std::vector<PlannerCopy::OpenPartition> open;
  for (const Partition& partition : state.config->partitions()) {
    // A job stays in a partition that has been closed to new ones since.
    const bool is_open = !DenialIn(state, *job.owner, request, partition) &&
                         (std::ranges::count(request.partitions, partition.name) > 0 ||
                          CheckAccess(state, partition, *job.owner, request).ok());
    if (!is_open) continue;
    if (!state.accounts->rules) open.push_back({partition.name, nullptr});
    for (accounting::TermsPtr& terms : TermsOfChoices(state, *job.owner, request, partition)) {
      open.push_back({partition.name, std::move(terms)});
    }
  }
  return open;
}

}  // namespace

std::shared_ptr<const PlannerCopy> CopyPlanner(ClusterState& state,
                                               std::span<const JobSelector> jobs) {
  PlannerCopy copy;
  for (const JobSelector& selector : jobs) {
    const Job* waiting = FirstWaiting(state, selector);
    if (waiting == nullptr) continue;
    for (const JobId id : ComponentsOf(*waiting)) {
      if (const Job* job = state.jobs.Find(id)) copy.partitions[id] = PartitionsOpenTo(state, *job);
    }
  }
  if (copy.partitions.empty()) return nullptr;
  for (const auto& [job, charge] : state.accounts->run_charges) {
    if (!charge.terms->rules.empty()) copy.limited_runs.push_back({job, charge.terms});
  }
  ReviewQueue(state);
  copy.view = state.scheduler->state.Copy();
  return std::make_shared<const PlannerCopy>(std::move(copy));
}

}  // namespace hpcsched::core
