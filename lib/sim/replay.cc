// The driver that runs the controller's core in virtual time.
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <queue>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "base/status_macros.h"
#include "core/controller.h"
#include "hpcsched/simulate.h"
#include "sim/metrics.h"
#include "sim/requests.h"

namespace hpcsched {
namespace {

constexpr absl::Time kWorkloadOrigin = absl::UnixEpoch();
constexpr PeerId kSimulatorPeer(1);
// A policy may ask to be woken for ever without starting anything.
constexpr int kMostIdleWakeUps = 100'000;
constexpr int64_t kJobsBetweenReports = 256;

bool MaySuspend(const Config& config) {
  return std::ranges::any_of(config.partitions(), [&](const Partition& partition) {
    return config.PreemptModeOf(partition) == PreemptMode::kSuspend;
  });
}

class Replay {
 public:
  Replay(const Workload& workload, const SimulationOptions& options, Controller& core)
      : workload_(&workload),
        options_(&options),
        core_(&core),
        requests_(*core.config()),
        may_suspend_(MaySuspend(*core.config())),
        records_(workload.jobs.size()),
        dropped_(workload.dropped) {
    std::vector<size_t> order(workload.jobs.size());
    std::iota(order.begin(), order.end(), 0);
    const auto submit_of = [&](size_t position) { return workload.jobs[position].submit; };
    if (!std::ranges::is_sorted(order, {}, submit_of)) {
      std::ranges::stable_sort(order, {}, submit_of);
    }
    for (size_t turn = 0; turn < order.size(); ++turn) records_[turn].position = order[turn];
    int64_t cpus = 0;
    for (const Node& node : core.config()->nodes()) {
      first_cpu_.push_back(std::exchange(cpus, cpus + node.cpus));
    }
  }

  absl::StatusOr<Simulation> Run() && {
    int idle_wake_ups = 0;
    while (arrived_ < records_.size() || !live_.empty()) {
      const absl::Time event = NextEvent();
      idle_wake_ups = event == absl::InfiniteFuture() ? idle_wake_ups + 1 : 0;
      // A deadline that the core leaves standing must not stop the clock.
      const absl::Time deadline = core_->NextDeadline();
      now_ = std::min(event, deadline > now_ ? deadline : now_ + absl::Seconds(1));
      if (now_ == absl::InfiniteFuture() || idle_wake_ups > kMostIdleWakeUps) break;
      PlayInstant();
    }
    for (size_t left = live_.size(); left > 0; --left) Drop("never started");
    if (options_->progress) options_->progress(unreported_);
    return Result();
  }

 private:
  // A job that the core has taken.
  struct Live {
    size_t turn = 0;  // Its place in `records_`.
    std::optional<RunNumber> run;
    absl::Duration length;  // How long that run needs.
  };
  struct RunEnd {
    absl::Time time;
    RunId run;
    friend bool operator>(const RunEnd& a, const RunEnd& b) {
      return a.time != b.time ? a.time > b.time : a.run > b.run;
    }
  };

  const WorkloadJob& JobAt(size_t turn) const { return workload_->jobs[records_[turn].position]; }
  absl::Time ArrivalAt(size_t turn) const {
    const absl::Duration submit = JobAt(turn).submit;
    return submit == absl::InfiniteDuration() ? now_ : kWorkloadOrigin + submit;
  }

  absl::Time NextEvent() const {
    const absl::Time end = ends_.empty() ? absl::InfiniteFuture() : ends_.top().time;
    return arrived_ < records_.size() ? std::min(end, std::max(ArrivalAt(arrived_), now_)) : end;
  }

  void PlayInstant() {
    while (!ends_.empty() && ends_.top().time <= now_) {
      const RunId run = ends_.top().run;
      ends_.pop();
      EndIfDone(run);
    }
    if (core_->NextDeadline() <= now_) core_->Advance(now_);
    while (arrived_ < records_.size() && ArrivalAt(arrived_) <= now_) Submit(arrived_++);
    // Only a pass that preempts is followed by another, for the jobs that it made room for.
    do {
      if (core_->WantsPlan()) Plan();
    } while (TakeEffects() && core_->WantsPlan());
    for (const RunId run : std::exchange(suspended_, {})) EndIfDone(run);
  }

  void Plan() {
    const auto before = std::chrono::steady_clock::now();
    core_->PlanNow(now_);
    planning_ += std::chrono::steady_clock::now() - before;
  }

  void Send(RequestId id, UserId user, Request request) {
    core_->Handle({.peer = kSimulatorPeer,
                   .id = id,
                   .caller = requests_.IdentityOf(user),
                   .request = std::move(request)},
                  now_);
  }

  // A submission's request id is its turn, counted from 1; those of releases come after them all.
  void Submit(size_t turn) {
    const WorkloadJob& job = JobAt(turn);
    absl::StatusOr<JobRequest> request = requests_.RequestOf(job);
    if (!request.ok()) {
      Drop(request.status().message());
      return;
    }
    SubmitRequest submission;
    submission.components.push_back(*std::move(request));
    Send(RequestId(turn + 1), job.user, std::move(submission));
  }

  void EndIfDone(RunId run) {
    const auto found = live_.find(run.job);
    if (found == live_.end() || found->second.run != run.number) return;
    const Live& live = found->second;
    if (may_suspend_ && Postpone(run, live)) return;
    Send(RequestId(records_.size() + live.turn + 1), JobAt(live.turn).user,
         ReleaseRequest{.job = run.job});
  }

  // Whether the run still needs time, because it was or is suspended.
  bool Postpone(RunId run, const Live& live) {
    const std::shared_ptr<const Snapshot> snapshot = core_->TakeSnapshot();
    const Job* job = snapshot->jobs.Find(run.job);
    if (job == nullptr) return false;
    const absl::Duration left = live.length - RunTime(*job, now_);
    if (left <= absl::ZeroDuration()) return false;
    if (StateOf(*job) == JobState::kSuspended) {
      suspended_.push_back(run);
    } else {
      ends_.push({now_ + left, run});
    }
    return true;
  }

  // Returns whether a job was preempted.
  bool TakeEffects() {
    const Effects effects = core_->TakeEffects();
    for (const ClientMessage& message : effects.to_clients) {
      const auto* answer = std::get_if<ReplyTo>(&message);
      if (answer == nullptr || answer->request.value() > records_.size()) continue;
      if (const auto* accepted = std::get_if<SubmitReply>(&answer->reply)) {
        live_[accepted->job].turn = answer->request.value() - 1;
      } else if (const auto* refusal = std::get_if<Refusal>(&answer->reply)) {
        const absl::string_view words = refusal->status.message();
        Drop(words.substr(0, words.find('\n')));
      }
    }
    for (const Job& job : effects.started) Started(job);
    bool preempted = false;
    for (const Job& job : effects.ended) preempted = Ended(job) || preempted;
    return preempted;
  }

  void Started(const Job& job) {
    Live& live = live_.at(job.id);
    const hpcsched::Run& run = *RunOf(job);
    live.run = job.run_number;
    live.length = std::min(JobAt(live.turn).run_time, run.summary.time_limit);
    ends_.push({now_ + live.length, job.run_id()});
    SimulatedJob& record = records_[live.turn];
    record.start = now_ - kWorkloadOrigin;
    record.backfilled = run.summary.backfilled;
    if (options_->keep_cpus) record.cpus = FormatCpus(*run.allocation);
  }

  // Returns whether it was preempted.
  bool Ended(const Job& job) {
    const auto found = live_.find(job.id);
    if (found == live_.end()) return false;
    const auto& finished = std::get<Finished>(job.phase);
    if (finished.requeued) {
      if (found->second.run == job.run_number) found->second.run.reset();
      return true;
    }
    if (finished.run) {
      SimulatedJob& record = records_[found->second.turn];
      record.end = now_ - kWorkloadOrigin;
      record.run_time = record.end - record.start - finished.run->suspended_for;
      record.completed = record.run_time >= JobAt(found->second.turn).run_time;
      CountOver();
    } else {
      Drop("never started");
    }
    live_.erase(found);
    return finished.outcome.state == JobState::kPreempted;
  }

  std::string FormatCpus(const Allocation& allocation) const {
    std::vector<Bitstring::Range> ranges;
    for (const NodeShare& share : allocation.nodes) {
      const auto first = static_cast<size_t>(first_cpu_[share.node.value()]);
      for (const Bitstring::Range range : share.cpus.Ranges()) {
        if (ranges.empty() || ranges.back().end != first + range.begin) {
          ranges.push_back({.begin = first + range.begin});
        }
        ranges.back().end = first + range.end;
      }
    }
    return absl::StrJoin(ranges, " ", [](std::string* text, Bitstring::Range range) {
      absl::StrAppend(text, range.begin);
      if (range.end > range.begin + 1) absl::StrAppend(text, "-", range.end - 1);
    });
  }

  void Drop(absl::string_view reason) {
    ++dropped_[std::string(reason)];
    CountOver();
  }

  void CountOver() {
    if (++unreported_ >= kJobsBetweenReports && options_->progress) {
      options_->progress(std::exchange(unreported_, 0));
    }
  }

  absl::StatusOr<Simulation> Result() {
    // A job that ran ended after the origin.
    std::erase_if(records_,
                  [](const SimulatedJob& job) { return job.end == absl::ZeroDuration(); });
    if (records_.empty()) {
      return absl::FailedPreconditionError(
          absl::StrCat("no job ran", dropped_.empty() ? "" : "; dropped: ",
                       absl::StrJoin(dropped_, ", ", [](std::string* text, const auto& entry) {
                         absl::StrAppend(text, entry.second, " (", entry.first, ")");
                       })));
    }
    Simulation simulation{.processors = requests_.capacity().cpus,
                          .metrics = sim::Measure(*workload_, records_, requests_.capacity()),
                          .jobs = std::move(records_),
                          .dropped = std::move(dropped_)};
    simulation.metrics.planning_time = absl::FromChrono(planning_);
    return simulation;
  }

  const Workload* workload_;
  const SimulationOptions* options_;
  Controller* core_;
  sim::RequestMaker requests_;
  bool may_suspend_;
  std::vector<int64_t> first_cpu_;  // By node.

  absl::Time now_ = kWorkloadOrigin - absl::Seconds(1);
  std::vector<SimulatedJob> records_;  // In the order of the queue.
  size_t arrived_ = 0;
  absl::flat_hash_map<JobId, Live> live_;
  std::priority_queue<RunEnd, std::vector<RunEnd>, std::greater<>> ends_;
  std::vector<RunId> suspended_;  // Their ends are not known until they resume.

  DroppedJobs dropped_;
  int64_t unreported_ = 0;
  std::chrono::nanoseconds planning_{0};
};

}  // namespace

absl::StatusOr<Simulation> Simulate(const Workload& workload, ConfigPtr config,
                                    const SimulationOptions& options) {
  if (config == nullptr) return absl::InvalidArgumentError("a simulation needs a configuration");
  ASSIGN_OR_RETURN(
      const std::unique_ptr<Controller> core,
      Controller::Create(std::move(config),
                         {.policy = options.policy, .select = options.select, .simulated = true},
                         {}, kWorkloadOrigin - absl::Seconds(1)));
  return Replay(workload, options, *core).Run();
}

}  // namespace hpcsched
