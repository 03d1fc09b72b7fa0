#include "sim/replay/workload_replay.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <tuple>
#include <utility>
#include <variant>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "sim/metrics/metrics.h"
#include "sim/replay/copied_jobs.h"
#include "sim/workloads/power_saving.h"

namespace hpcsched::sim {
namespace {

constexpr int64_t kJobsBetweenReports = 256;

absl::Status NoJobRan(const DroppedJobs& dropped) {
  return absl::FailedPreconditionError(
      absl::StrCat("no job ran", dropped.empty() ? "" : "; dropped: ",
                   absl::StrJoin(dropped, ", ", [](std::string* text, const auto& entry) {
                     absl::StrAppend(text, entry.second, " (", entry.first, ")");
                   })));
}

}  // namespace

WorkloadReplay::Script::Script(std::shared_ptr<const Workload> jobs, const WarmUp& warm_up,
                               ConfigPtr machine)
    : workload(std::move(jobs)),
      config(std::move(machine)),
      cpu_numbers(*config),
      order(workload->jobs.size()) {
  std::iota(order.begin(), order.end(), 0);
  const auto submit_of = [&](size_t position) { return workload->jobs[position].submit; };
  if (!std::ranges::is_sorted(order, {}, submit_of)) std::ranges::stable_sort(order, {}, submit_of);
  if (!order.empty()) {
    const auto by_time =
        std::ranges::lower_bound(order, submit_of(order.front()) + warm_up.time, {}, submit_of);
    const int64_t by_share = std::llround(warm_up.share * static_cast<double>(order.size()));
    first_counted = std::max<int64_t>({by_time - order.begin(), warm_up.jobs, by_share});
    if (first_counted < order.size()) end_of_warm_up = submit_of(order[first_counted]);
  }

  // Outages of one node that meet become one.
  std::vector<NodeOutage> outages = workload->outages;
  std::ranges::sort(outages, {}, [](const NodeOutage& o) { return std::pair(o.node, o.start); });
  for (const NodeOutage& outage : outages) {
    const absl::Duration end = outage.start + outage.length;
    if (!node_changes.empty() && node_changes.back().node == outage.node &&
        node_changes.back().time >= outage.start) {
      node_changes.back().time = std::max(node_changes.back().time, end);
    } else {
      node_changes.push_back({outage.start, outage.node, true});
      node_changes.push_back({end, outage.node, false});
    }
  }
  std::ranges::stable_sort(node_changes, {}, &NodeChange::time);
}

absl::Status WorkloadReplay::Check(const Workload& workload, const SimulationOptions& options,
                                   const Config& config) {
  const WarmUp& warm_up = options.warm_up;
  if (warm_up.time < absl::ZeroDuration() || warm_up.jobs < 0 ||
      !(warm_up.share >= 0 && warm_up.share < 1)) {
    return absl::InvalidArgumentError("a warm-up is not negative, and less than all jobs");
  }
  if (options.checkpoint_interval && *options.checkpoint_interval <= absl::ZeroDuration()) {
    return absl::InvalidArgumentError("the time between checkpoints has to be above zero");
  }
  for (const NodeOutage& outage : workload.outages) {
    if (outage.node.value() >= config.node_count() || outage.start < absl::ZeroDuration() ||
        outage.length <= absl::ZeroDuration()) {
      return absl::InvalidArgumentError(
          "an outage needs a node of the machine, a start and a length");
    }
  }
  return CheckBootTime(config, options.boot_time);
}

WorkloadReplay::WorkloadReplay(std::shared_ptr<const Workload> workload,
                               const SimulationOptions& options, ConfigPtr config)
    : script_(std::make_shared<Script>(std::move(workload), options.warm_up, std::move(config))),
      keeps_cpu_ranges_(options.keep_cpu_ranges),
      checkpoint_interval_(options.checkpoint_interval),
      on_progress_(options.on_progress),
      requests_(*script_->config),
      fragmentation_(*script_->config, script_->end_of_warm_up),
      dropped_(script_->workload->dropped) {}

absl::Time WorkloadReplay::NextSubmission() const {
  if (records_.size() == script_->order.size()) return absl::InfiniteFuture();
  // A job without a submit time is dropped at once.
  const absl::Duration submit = JobAt(records_.size()).submit;
  return submit == absl::InfiniteDuration() ? kWorkloadOrigin : kWorkloadOrigin + submit;
}

absl::Time WorkloadReplay::NextNodeChange() const {
  if (node_changes_made_ == script_->node_changes.size()) return absl::InfiniteFuture();
  return kWorkloadOrigin + script_->node_changes[node_changes_made_].time;
}

void WorkloadReplay::MakeNextCall(Driver& driver) {
  if (NextNodeChange() == next_call_) {
    ChangeNode(driver);
  } else {
    Submit(driver);
  }
  next_call_ = std::min(NextSubmission(), NextNodeChange());
}

void WorkloadReplay::ChangeNode(Driver& driver) {
  const NodeChange& change = script_->node_changes[node_changes_made_++];
  UpdateNodesRequest request{.node_list = script_->config->node(change.node).name,
                             .command = change.fails ? NodeCommand::kDown : NodeCommand::kResume};
  if (change.fails) request.reason = "outage";
  driver.Send(RequestId(script_->order.size() + 1),
              std::make_shared<const Identity>(Identity{.user = UserId(0)}), std::move(request));
}

// A submission's request id is its turn, counted from 1.
void WorkloadReplay::Submit(Driver& driver) {
  const WorkloadJob& job = JobAt(records_.size());
  records_.Append(
      {.position = script_->order[records_.size()], .cpus = job.cpus, .gpus = job.gpus});
  SubmitRequest submission;
  const absl::Status filled = requests_.FillIn(job, submission.components.emplace_back());
  if (!filled.ok()) return Drop(filled.message());
  driver.Send(RequestId(records_.size()), requests_.IdentityOf(job.user), std::move(submission));
}

void WorkloadReplay::Answered(RequestId request, const Reply& reply) {
  if (request.value() > script_->order.size()) return;
  if (const auto* accepted = std::get_if<SubmitReply>(&reply)) {
    live_[accepted->job].turn = request.value() - 1;
  } else if (const auto* refusal = std::get_if<Refusal>(&reply)) {
    Drop(ReasonOfRefusal(refusal->status));
  }
}

RunCourse WorkloadReplay::Started(const Job& job) {
  Live& live = live_.at(job.id);
  const WorkloadJob& asked = JobAt(live.turn);
  const Run& run = *RunOf(job);
  SimulatedJob& record = records_.Mutable(live.turn);
  record.start = run.summary.started - kWorkloadOrigin;
  record.backfilled = run.summary.backfilled;
  record.nodes = static_cast<int>(run.allocation->nodes.size());
  if (keeps_cpu_ranges_)
    record.cpu_ranges = FormatCpuRanges(script_->cpu_numbers.Of(*run.allocation));
  // Neither a larger size nor a run after a checkpoint may let it do more than its limit allowed.
  const absl::Duration limit = asked.moldable ? asked.time_limit : run.summary.time_limit;
  live.overruns = asked.run_time > limit;
  live.needed = std::min(asked.run_time, limit) - live.saved;
  if (asked.moldable) {
    record.cpus = asked.cpus / *asked.nodes * record.nodes;
    record.gpus = asked.gpus / *asked.nodes * record.nodes;
    live.needed =
        std::max(absl::Ceil(live.needed * SlowdownOn(asked, record.nodes), absl::Seconds(1)),
                 absl::Seconds(1));
  }
  live.allocation = run.allocation;
  fragmentation_.Change(*live.allocation, 1, record.start);
  const bool is_cut = live.overruns || live.needed > run.summary.time_limit;
  return {.length = std::min(live.needed, run.summary.time_limit),
          .exit = {.code = is_cut ? 1 : 0}};
}

void WorkloadReplay::EndRun(const Finished& finished, Live& live) {
  const WorkloadJob& asked = JobAt(live.turn);
  SimulatedJob& record = records_.Mutable(live.turn);
  record.end = finished.outcome.ended - kWorkloadOrigin;
  record.run_time = record.end - record.start - finished.run->suspended_for;
  record.completed = record.run_time >= live.needed && !live.overruns;
  fragmentation_.Change(*std::exchange(live.allocation, nullptr), -1, record.end);
  const JobState state = finished.outcome.state;
  if (state != JobState::kPreempted && state != JobState::kNodeFail) return;

  ++record.interruptions;
  record.completed = false;
  record.lost = record.run_time;
  if (!finished.requeued) return;
  if (checkpoint_interval_) {
    // A checkpoint at the very end would leave nothing to run.
    const absl::Duration saved = absl::Floor(
        std::min(record.run_time, live.needed - absl::Microseconds(1)), *checkpoint_interval_);
    live.saved += asked.moldable
                      ? absl::Floor(saved / SlowdownOn(asked, record.nodes), absl::Seconds(1))
                      : saved;
    record.lost -= saved;
  }
  earlier_runs_.Append(record);
  record = {.position = record.position,
            .cpus = asked.cpus,
            .gpus = asked.gpus,
            .interruptions = record.interruptions,
            .ran_before = record.ran_before + (record.end - record.start)};
}

void WorkloadReplay::Ended(const Job& job) {
  const auto& finished = std::get<Finished>(job.phase);
  const auto found = live_.find(job.id);
  if (found == live_.end()) return;
  // One that was preempted while its nodes were powering up has not run.
  const bool has_run = finished.run && found->second.allocation != nullptr;
  if (has_run) EndRun(finished, found->second);
  if (finished.requeued) return;
  if (has_run) {
    if (ended_) ended_->push_back(records_[found->second.turn]);
    CountOver();
  } else {
    Drop(kNeverStarted);
  }
  live_.erase(found);
}

std::optional<size_t> WorkloadReplay::PositionOf(JobId job) const {
  const auto found = live_.find(job);
  return found == live_.end() ? std::nullopt : std::optional(script_->order[found->second.turn]);
}

absl::StatusOr<Simulation> WorkloadReplay::Result(Controller& core, const Driver& driver) {
  const Workload& workload = *script_->workload;
  Simulation simulation{.cpus = requests_.capacity().cpus, .dropped = dropped_};
  // One that the configuration holds back would wait under any policy.
  std::vector<SimulatedJob> stranded;
  ForEachJobLeftWaiting(core, driver.now(), [&](const Job& job, Reason reason, absl::string_view) {
    ++simulation.dropped[std::string(kNeverStarted)];
    if (reason == Reason::kNone || reason == Reason::kResources || reason == Reason::kPriority) {
      stranded.push_back(records_[live_.at(job.id).turn]);
    }
  });
  if (on_progress_) on_progress_(std::exchange(unreported_, 0) + std::ssize(live_));

  std::vector<bool> is_counted(workload.jobs.size());
  std::optional<absl::Duration> first_submit;
  simulation.jobs.reserve(records_.size());
  for (size_t turn = 0; turn < records_.size(); ++turn) {
    const SimulatedJob& record = records_[turn];
    is_counted[record.position] = turn >= script_->first_counted;
    // A job that ran has had nodes.
    if (record.nodes == 0) continue;
    simulation.jobs.push_back(record);
    if (!first_submit && is_counted[record.position]) first_submit = JobAt(turn).submit;
  }
  if (simulation.jobs.empty()) return NoJobRan(simulation.dropped);
  if (!first_submit) return absl::InvalidArgumentError("no job ran after the warm-up");
  for (const SimulatedJob& left : stranded) {
    if (is_counted[left.position])
      first_submit = std::min(*first_submit, workload.jobs[left.position].submit);
  }
  simulation.counted_from = *first_submit;
  for (size_t run = 0; run < earlier_runs_.size(); ++run) {
    simulation.earlier_runs.push_back(earlier_runs_[run]);
  }
  Measure(workload, requests_.capacity(), std::move(stranded), is_counted, simulation);
  Metrics& metrics = simulation.metrics;
  metrics.planning_time = driver.planning_time();
  if (driver.power()) {
    const absl::Time begin = kWorkloadOrigin + simulation.counted_from;
    driver.power()->Between(begin, begin + metrics.makespan).AddTo(metrics);
  }
  if (fragmentation_.gpu_seconds() > 0) {
    metrics.gpu_fragmentation = fragmentation_.gpu_seconds() /
                                absl::ToDoubleSeconds(metrics.makespan) /
                                static_cast<double>(requests_.capacity().gpus);
  }
  return simulation;
}

void WorkloadReplay::Drop(absl::string_view reason) {
  ++dropped_[std::string(reason)];
  CountOver();
}

void WorkloadReplay::CountOver() {
  if (++unreported_ >= kJobsBetweenReports && on_progress_)
    on_progress_(std::exchange(unreported_, 0));
}

}  // namespace hpcsched::sim
