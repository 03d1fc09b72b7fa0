// The public Scheduler: a SchedState and a policy, with nothing around them.
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "hpcsched/backfill.h"
#include "sched/planner.h"
#include "sched/sched_state.h"

namespace hpcsched {

struct Scheduler::Impl {
  struct Known {
    UserId user;
    Sharing sharing = Sharing::kDefault;
  };

  // OK if some partition of the request can run it.
  absl::Status Admit(const JobRequest& request) const {
    std::vector<const Partition*> partitions;
    for (const std::string& name : request.partitions)
      partitions.push_back(config->FindPartition(name));
    if (partitions.empty()) partitions.push_back(config->default_partition());
    absl::Status refusal;
    for (const Partition* partition : partitions) {
      if (partition == nullptr)
        return absl::InvalidArgumentError("Invalid partition name specified");
      const absl::StatusOr<Admission> admission = state.Admit(request, *partition);
      if (admission.ok() && admission->blocked_by == Reason::kNone) return absl::OkStatus();
      refusal =
          admission.ok() ? absl::InvalidArgumentError(admission->explanation) : admission.status();
    }
    return refusal;
  }

  ConfigPtr config;
  std::shared_ptr<SchedulingPolicy> policy;
  SchedState state;
  absl::flat_hash_map<JobId, Known> jobs;
  hpcsched::Plan last_plan;
};

Scheduler::Scheduler(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Scheduler::Scheduler(Scheduler&&) noexcept = default;
Scheduler& Scheduler::operator=(Scheduler&&) noexcept = default;
Scheduler::~Scheduler() = default;

absl::StatusOr<Scheduler> Scheduler::Create(ConfigPtr config, SchedulerOptions options) {
  if (config == nullptr) return absl::InvalidArgumentError("there is no configuration");
  if (options.policy == nullptr) {
    ASSIGN_OR_RETURN(options.policy, MakePolicy(config->settings().scheduling.policy));
  }
  if (options.select == nullptr) {
    ASSIGN_OR_RETURN(options.select, MakeSelectPlugin(config->settings().select.plugin));
  }
  SchedState state(config, std::move(options.select));
  return Scheduler(std::make_unique<Impl>(Impl{.config = std::move(config),
                                               .policy = std::move(options.policy),
                                               .state = std::move(state)}));
}

absl::Status Scheduler::Submit(JobId job, JobRequest request, absl::Time now, UserId user) {
  if (impl_->jobs.contains(job)) {
    return absl::AlreadyExistsError(absl::StrCat("there is a job ", job.value(), " already"));
  }
  if (!request.array.empty() || !request.dependency.empty() || request.hold ||
      !request.reservation.empty()) {
    return absl::InvalidArgumentError(
        "arrays, dependencies, holds and reservations need the controller");
  }
  RETURN_IF_ERROR(impl_->Admit(request));
  impl_->jobs[job] = {.user = user, .sharing = request.sharing};
  QueuedJob queued{.id = job,
                   .user = user,
                   .submitted = now,
                   .priority = request.priority.value_or(1),
                   .begin = request.begin.value_or(absl::InfinitePast())};
  queued.components.push_back(std::make_shared<const JobRequest>(std::move(request)));
  impl_->state.Enqueue(std::move(queued));
  return absl::OkStatus();
}

absl::Status Scheduler::Finish(JobId job) {
  if (impl_->jobs.erase(job) == 0) {
    return absl::NotFoundError(absl::StrCat("there is no job ", job.value()));
  }
  impl_->state.Dequeue(job);
  impl_->state.Release({.job = job});
  return absl::OkStatus();
}

absl::Status Scheduler::SetNodeUsable(NodeIndex node, bool usable) {
  if (node.value() >= impl_->config->node_count()) {
    return absl::OutOfRangeError(absl::StrCat("there is no node ", node.value()));
  }
  impl_->state.SetNodeUsable(node, usable);
  return absl::OkStatus();
}

Schedule Scheduler::Plan(absl::Time now) {
  SchedState& state = impl_->state;
  hpcsched::Plan& plan = impl_->last_plan =
      MakePlan(state.view(), now, *impl_->policy, {.forecast = true});
  Schedule schedule{.next_pass = plan.next_pass};
  const auto preempt = [&](RunId victim) {
    state.MarkEnding(victim, now);
    schedule.preempted.push_back(victim.job);
  };
  for (const Preemption& preemption : plan.preemptions) preempt(preemption.victim);
  for (PlannedStart& start : plan.starts) {
    // Nothing is suspended here: the victims end, and a later pass starts the job.
    for (const RunId victim : start.suspends) preempt(victim);
    if (!start.suspends.empty() || !state.CanApply(start)) continue;
    ComponentStart& only = start.components.front();
    const Impl::Known& known = impl_->jobs.at(start.job);
    state.Dequeue(start.job);
    state.Hold({.id = {.job = start.job},
                .user = known.user,
                .started = now,
                .expected_end = now + only.time_limit,
                .partition = only.partition,
                .sharing = known.sharing,
                .allocation = std::make_shared<const Allocation>(only.allocation)});
    schedule.starts.push_back({.job = start.job,
                               .allocation = std::move(only.allocation),
                               .time_limit = only.time_limit,
                               .backfilled = start.backfilled});
  }
  return schedule;
}

std::optional<Forecast> Scheduler::ForecastOf(JobId job) const {
  if (!impl_->state.IsQueued(job)) return std::nullopt;
  return impl_->last_plan.ForecastOf(job);
}

}  // namespace hpcsched
