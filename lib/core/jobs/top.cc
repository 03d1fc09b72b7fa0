#include "core/jobs/top.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include "base/status_macros.h"
#include "core/accounts/authority.h"
#include "core/jobs/job_selection.h"
#include "core/queue/scheduler.h"
#include "core/state/records.h"

namespace hpcsched::core {
namespace {

absl::Status CheckMovable(const Job& job) {
  if (!std::holds_alternative<Pending>(job.phase))
    return absl::FailedPreconditionError("Job is no longer pending execution");
  if (job.hold == Hold::kNone) return absl::OkStatus();
  return absl::FailedPreconditionError("Job is in held state, pending scheduler release");
}

auto QueueOf(const Job& job) {
  return std::tie(job.owner->user, job.request.bare().partitions, job.request.bare().account,
                  job.request.bare().qos);
}

// Through its nice value, so that its priority goes on changing with age and fair share.
void GivePriority(ClusterState& state, JobId id, int64_t priority) {
  Job probe = *state.jobs.Find(id);
  if (PriorityOf(state, probe) == priority) return;
  // No priority is below 1, which would hide that of a job whose factors add up to 0.
  auto raised = std::make_shared<JobRequest>(*probe.request);
  raised->nice = -1;
  probe.request = std::move(raised);
  constexpr int64_t kNicest = std::numeric_limits<int>::max() - 2;
  const int64_t nice = int64_t{PriorityOf(state, probe)} - 1 - priority;
  ChangeRequest(state, Change(state, id), [&](JobRequest& request) {
    if (request.priority) {
      request.priority = static_cast<uint32_t>(priority);
    } else {
      request.nice = static_cast<int>(std::clamp(nice, -kNicest, kNicest));
    }
  });
}

using Dealt = std::vector<std::pair<JobId, int64_t>>;

// `order` begins as the jobs to move, which are all of one queue. Unless they may `swap`, no job
// gains: the others only step back. A result can be below the lowest priority.
Dealt DealPriorities(const ClusterState& state, std::vector<JobId> order, bool swap) {
  const size_t moved = order.size();
  const absl::flat_hash_set<JobId> named(order.begin(), order.end());
  const Job& first = *state.jobs.Find(order.front());
  std::vector<std::pair<int64_t, JobId>> others;
  state.jobs.ForEach([&](const Job& job) {
    if (QueueOf(job) == QueueOf(first) && CheckMovable(job).ok() && !named.contains(job.id))
      others.emplace_back(-int64_t{PriorityOf(state, job)}, job.id);
  });
  std::ranges::sort(others);
  for (const auto& [rank, id] : others) order.push_back(id);
  std::vector<int64_t> priorities;
  priorities.reserve(order.size());
  for (const JobId id : order) priorities.push_back(PriorityOf(state, *state.jobs.Find(id)));
  if (swap) std::ranges::sort(priorities, std::greater());
  Dealt dealt = {{order.front(), priorities.front()}};
  // Equal priorities would go by id.
  for (size_t at = 1; at < order.size(); ++at) {
    const bool overtakes = at <= moved || order[at] < order[at - 1];
    dealt.emplace_back(order[at],
                       std::min(priorities[at], dealt.back().second - (overtakes ? 1 : 0)));
  }
  return dealt;
}

// All of its elements would gain what one job gives up.
bool RaisesAnArray(const ClusterState& state, const Dealt& dealt) {
  return std::ranges::any_of(dealt, [&](const auto& entry) {
    const Job& job = *state.jobs.Find(entry.first);
    return ElementCount(job) > 1 && entry.second > PriorityOf(state, job);
  });
}

}  // namespace

absl::StatusOr<JobsReply> MoveToTop(ClusterState& state, const Call& call,
                                    const JobFilter& filter) {
  if (!state.settings().jobs.enable_user_top) RETURN_IF_ERROR(CheckOperator(state, *call.caller));
  std::vector<JobId> named;
  JobsReply reply = ApplyToJobs(state, call, filter, [&](const Target& target) {
    if (target.step) return UnknownJob();
    named.push_back(target.job);
    return CheckMovable(*state.jobs.Find(target.job));
  });
  if (!reply.failures.empty()) return JobsReply{.failures = std::move(reply.failures)};
  const bool is_operator = IsOperator(state, *call.caller);
  // With factors, a job that took another's priority would add its own age to it, and keep what
  // the other had for its size after that one is cancelled.
  const bool swap = is_operator || !state.settings().priority.multifactor;
  Dealt all;
  while (!named.empty()) {
    const Job& first = *state.jobs.Find(named.front());
    const auto rest = std::stable_partition(named.begin(), named.end(), [&](JobId id) {
      return QueueOf(*state.jobs.Find(id)) == QueueOf(first);
    });
    Dealt dealt = DealPriorities(state, {named.begin(), rest}, swap);
    if (!is_operator && RaisesAnArray(state, dealt))
      dealt = DealPriorities(state, {named.begin(), rest}, /*swap=*/false);
    const int64_t lift = std::max<int64_t>(0, 1 - dealt.back().second);
    if (lift > 0 && !is_operator) {
      return absl::PermissionDeniedError(
          "Access/permission denied\nthe job's priority is too low for the others to go behind it, "
          "and only an administrator may raise it");
    }
    for (const auto& [id, priority] : dealt) all.emplace_back(id, priority + lift);
    named.erase(named.begin(), rest);
  }
  for (const auto& [id, priority] : all) GivePriority(state, id, priority);
  return reply;
}

}  // namespace hpcsched::core
