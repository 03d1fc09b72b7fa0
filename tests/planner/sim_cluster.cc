#include "planner/sim_cluster.h"

#include <algorithm>
#include <utility>

#include <absl/strings/str_cat.h>
#include <gtest/gtest.h>

#include "base/check.h"
#include "base/status_macros.h"
#include "planner/request_words.h"
#include "sched/planner.h"

namespace hpcsched::test {
namespace {

ConfigPtr ConfigOf(const SimSetup& setup) {
  absl::StatusOr<ConfigPtr> config =
      ParseConfig(setup.slurm_conf, setup.gres_conf, setup.topology_conf);
  HPCSCHED_CHECK(config.ok(), config.status().message());
  return *std::move(config);
}

absl::Status CanEverRun(const SchedState& state, const Config& config, const JobRequest& request) {
  const Partition* partition = request.partitions.empty()
                                   ? config.default_partition()
                                   : config.FindPartition(request.partitions.front());
  ASSIGN_OR_RETURN(const Admission admission, state.Admit(request, *partition));
  if (admission.blocked_by == Reason::kNone) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat(ReasonName(admission.blocked_by), ": ", admission.explanation));
}

}  // namespace

SimSetup Nodes(int count, absl::string_view hardware, absl::string_view extra_lines) {
  return {.slurm_conf = absl::StrCat("GresTypes=gpu\nNodeName=n[1-", count, "] ", hardware,
                                     "\nPartitionName=main Nodes=ALL Default=YES\n", extra_lines)};
}

SimCluster::SimCluster(const SimSetup& setup)
    : config_(ConfigOf(setup)),
      policy_(setup.policy ? setup.policy : *MakePolicy(config_->settings().scheduling.policy)),
      state_(config_,
             setup.select ? setup.select : *MakeSelectPlugin(config_->settings().select.plugin)),
      down_(config_->node_count()) {}

absl::StatusOr<JobId> SimCluster::TrySubmit(absl::string_view words, SimJob job) {
  QueuedJob queued{
      .id = last_job_.next(), .user = job.user, .submitted = now_, .count = job.elements};
  for (JobRequest& request : ComponentsFrom(words, kEpoch)) {
    RETURN_IF_ERROR(CanEverRun(state_, *config_, request));
    queued.priority = request.priority.value_or(queued.priority);
    queued.begin = std::max(queued.begin, request.begin.value_or(queued.begin));
    queued.magnets.push_back(MagnetsFor(reservations_, {.user = job.user}, ""));
    queued.components.push_back(std::make_shared<const JobRequest>(std::move(request)));
  }
  last_job_ = queued.id;
  jobs_[last_job_] = {.queued = queued, .run_time = job.run_time, .waiting = job.elements};
  state_.Enqueue(std::move(queued));
  return last_job_;
}

std::string SimCluster::Start(absl::string_view words, SimJob job) {
  const JobId id = Submit(words, job);
  Plan();
  return NodesOf(id);
}

void SimCluster::Cancel(JobId job) {
  state_.Dequeue(job);
  for (auto& [id, active] : active_) {
    if (id.job == job) active.end = now_;
  }
}

void SimCluster::SetUsable(absl::string_view nodes, bool usable) {
  const Bitstring named = config_->ParseNodes(nodes).value();
  for (const size_t node : named) {
    state_.SetNodeUsable(NodeIndex(node), usable);
    down_.Assign(node, !usable);
  }
}

void SimCluster::AddReservation(Reservation reservation) {
  reservations_.push_back(std::move(reservation));
  state_.SetReservations(reservations_);
}

void SimCluster::RunFor(absl::Duration duration) {
  const absl::Time until = now_ + duration;
  while (true) {
    EndDueRuns();
    RefreshReservations();
    MakePass();
    absl::Time next = state_.queue_length() > 0 ? plan_.next_pass : absl::InfiniteFuture();
    for (const auto& [id, active] : active_) next = std::min(next, active.end);
    if (next > until) break;
    now_ = std::max(now_, next);
  }
  now_ = until;
}

void SimCluster::MakePass() {
  state_.NoteForecastBegun();
  plan_ = MakePlan(state_.view(), now_, *policy_, {.forecast = true});
  if (on_plan) on_plan(plan_);
  for (const PredictedEnd& correction : plan_.corrections)
    state_.Predict(correction.run, correction.end);
  for (const PlannedStart& start : plan_.starts) Begin(start);
  for (const Preemption& preemption : plan_.preemptions) Preempt(preemption);
  std::vector<const AuditedRun*> holding;
  for (const auto& [id, active] : active_) holding.push_back(active.run);
  Note(AuditSharing(*config_, holding));
  Note(AuditParts(*config_, holding, reservations_, now_));
}

void SimCluster::Begin(const PlannedStart& start) {
  if (!state_.CanApply(start)) Note({absl::StrCat("job ", start.job.value(), " cannot start")});
  for (const RunId victim : start.suspends) {
    Active& active = active_.at(victim);
    active.run->suspended = true;
    active.suspended_at = now_;
    active.left = std::exchange(active.end, absl::InfiniteFuture()) - now_;
    state_.Suspend(victim, SuspendCause::kPreempted);
    preempted_.push_back(victim.job);
  }
  Submitted& job = jobs_.at(start.job);
  state_.SetCount(start.job, --job.waiting);
  for (size_t index = 0; index < start.components.size(); ++index) {
    const ComponentStart& component = start.components[index];
    const RunId id{start.job, RunNumber(runs_.size())};
    auto request = std::make_shared<JobRequest>(*job.queued.components[index]);
    const bool drawn_in = request->reservation.empty() && !component.reservation.empty();
    if (!component.reservation.empty()) request->reservation = component.reservation;
    started_requests_.push_back(request);
    AuditedRun& run = runs_.emplace_back(AuditedRun{.job = start.job,
                                                    .user = job.queued.user,
                                                    .request = request.get(),
                                                    .partition = component.partition,
                                                    .allocation = component.allocation,
                                                    .started = now_,
                                                    .time_limit = component.time_limit,
                                                    .drawn_in = drawn_in});
    Note(AuditPlacement(*config_, run));
    Note(AuditTimes(*config_, run, reservations_));
    for (const NodeShare& share : run.allocation.nodes) {
      if (down_.Test(share.node.value())) Note({"a job started on a node that is down"});
    }
    const absl::Time limit = now_ + run.time_limit;
    active_[id] = {.run = &run,
                   .end = job.run_time ? std::min(limit, now_ + *job.run_time) : limit,
                   .limit = limit};
    state_.Hold({.id = id,
                 .user = run.user,
                 .started = now_,
                 .expected_end = limit,
                 .partition = run.partition,
                 .allocation = std::make_shared<const Allocation>(run.allocation),
                 .request = request,
                 .may_requeue = run.request->requeue.value_or(true)});
    if (start.predicted_run_time) state_.Predict(id, now_ + *start.predicted_run_time);
  }
}

void SimCluster::Preempt(const Preemption& preemption) {
  Active& active = active_.at(preemption.victim);
  active.end = now_ + kCleanup;
  active.requeue = preemption.mode == PreemptMode::kRequeue;
  state_.MarkEnding(preemption.victim, active.end);
  preempted_.push_back(preemption.victim.job);
}

void SimCluster::EndDueRuns() {
  std::erase_if(active_, [this](const auto& entry) {
    if (entry.second.end > now_) return false;
    state_.Release(entry.first);
    if (entry.second.requeue) {
      Submitted& job = jobs_.at(entry.first.job);
      job.queued.count = ++job.waiting;
      state_.Enqueue(job.queued);
    }
    return true;
  });
  for (std::vector<RunId> runs = state_.Resumable(); !runs.empty(); runs = state_.Resumable()) {
    Active& active = active_.at(runs.front());
    active.run->suspended = false;
    active.end = now_ + active.left;
    active.limit += now_ - active.suspended_at;
    state_.Resume(runs.front(), active.limit);
  }
}

void SimCluster::RefreshReservations() {
  const auto is_over = [this](const Reservation& each) { return each.end() <= now_; };
  if (std::ranges::none_of(reservations_, is_over)) return;
  for (Reservation& each : reservations_) {
    while (is_over(each) && each.recurrence != Recurrence::kNone) {
      MoveToNextOccurrence(each, TimeZone());
    }
  }
  std::erase_if(reservations_, is_over);
  state_.SetReservations(reservations_);
}

void SimCluster::Note(const std::vector<std::string>& faults) const {
  for (const std::string& fault : faults) {
    ADD_FAILURE() << "at " << now_ - kEpoch << ", " << fault;
  }
}

std::vector<const AuditedRun*> SimCluster::RunsOf(JobId job) const {
  std::vector<const AuditedRun*> runs;
  for (const AuditedRun& run : runs_) {
    if (run.job == job) runs.push_back(&run);
  }
  return runs;
}

std::string SimCluster::NodesOf(JobId job) const {
  const std::vector<const AuditedRun*> runs = RunsOf(job);
  if (runs.empty()) return "";
  std::vector<NodeIndex> nodes;
  for (const NodeShare& share : runs.front()->allocation.nodes) nodes.push_back(share.node);
  return config_->FormatNodes(nodes);
}

const NodeShare& SimCluster::ShareOf(JobId job, size_t position) const {
  return RunsOf(job).at(0)->allocation.nodes.at(position);
}

double SimCluster::StartOf(JobId job) const {
  const std::vector<const AuditedRun*> runs = RunsOf(job);
  return runs.empty() ? -1 : absl::ToDoubleMinutes(runs.front()->started - kEpoch);
}

double SimCluster::PlannedStartOf(JobId job) const {
  const std::optional<absl::Time> start = plan_.StartOf(job);
  return start ? absl::ToDoubleMinutes(*start - kEpoch) : -1;
}

std::string SimCluster::ReasonOf(JobId job) const {
  return std::string(ReasonName(plan_.ReasonOf(job).value_or(Reason::kNone)));
}

}  // namespace hpcsched::test
