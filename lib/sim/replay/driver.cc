#include "sim/replay/driver.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "sim/workloads/power_saving.h"

namespace hpcsched::sim {
namespace {

constexpr PeerId kSimulatorPeer(1);
constexpr RequestId kDriversOwnRequest(0);
// A policy may ask to be woken for ever without starting anything.
constexpr int kMostIdleWakeUps = 100'000;
// Reservations recur at least weekly, so after this long they have nothing new to offer.
constexpr absl::Duration kLongestCycle = absl::Hours(15 * 24);

bool MaySuspend(const Config& config) {
  return std::ranges::any_of(config.partitions(), [&](const Partition& partition) {
    return config.PreemptModeOf(partition) == PreemptMode::kSuspend;
  });
}

}  // namespace

ControllerOptions InSimulation(ControllerOptions options) {
  options.has_node_daemons = options.keeps_records = options.has_clients = false;
  options.plans_between_passes = options.follows_site_choices = false;
  options.lists_runs = true;
  return options;
}

Driver::Driver(Controller& core, JobSource& source, absl::Time now)
    : core_(&core),
      source_(&source),
      now_(now),
      last_news_(now),
      may_suspend_(MaySuspend(*core.config())) {
  if (!SavesPower(*core.config())) return;
  const std::shared_ptr<const std::vector<NodeStatus>> nodes = core.TakeSnapshot()->nodes;
  power_.emplace(nodes->size());
  for (uint32_t node = 0; node < nodes->size(); ++node)
    power_->Note(NodeIndex(node), (*nodes)[node].record.power.state, now);
}

Driver::Driver(const Driver& other, Controller& core, JobSource& source) : Driver(other) {
  core_ = &core;
  source_ = &source;
}

void Driver::Follow(const Job& job, RunCourse course) {
  runs_[job.id] = {.number = job.run_number, .course = course, .owner = job.owner};
  const absl::Duration left = std::max(course.length - RunTime(job, now_), absl::ZeroDuration());
  if (left != absl::InfiniteDuration()) ends_.push({.time = now_ + left, .run = job.run_id()});
}

void Driver::Send(RequestId id, std::shared_ptr<const Identity> caller, Request request,
                  std::vector<Job> history) {
  core_->Handle({.peer = kSimulatorPeer,
                 .id = id,
                 .caller = std::move(caller),
                 .request = std::move(request),
                 .history = std::move(history)},
                now_);
}

void Driver::TakeEffects() {
  if (!power_) return core_->TakeRunEffects(effects_);
  Effects all = core_->TakeEffects();
  for (const NodeRecord& record : all.changes.nodes) {
    if (const std::optional<NodeIndex> node = core_->config()->FindNode(record.name))
      power_->Note(*node, record.power.state, now_);
  }
  effects_ = {std::move(all.to_clients), std::move(all.started), std::move(all.ended)};
}

void Driver::Deliver() {
  TakeEffects();
  RunEffects& effects = effects_;
  for (const ClientMessage& message : effects.to_clients) {
    const auto* answer = std::get_if<ReplyTo>(&message);
    if (answer != nullptr && answer->request != kDriversOwnRequest) {
      source_->Answered(answer->request, answer->reply);
    }
  }
  runs_changed_ = runs_changed_ || !effects.started.empty();
  // A job that lost its node may have started again already, so the older ends come first.
  std::vector<const Job*> later;
  for (const std::shared_ptr<const Job>& job : effects.ended) {
    if (StopFollowing(job->run_id())) {
      DeliverEnd(*job);
    } else {
      later.push_back(job.get());
    }
  }
  for (const std::shared_ptr<const Job>& job : effects.started)
    Follow(*job, source_->Started(*job));
  for (const Job* job : later) {
    StopFollowing(job->run_id());
    DeliverEnd(*job);
  }
  effects.to_clients.clear();
  effects.started.clear();
  effects.ended.clear();
}

bool Driver::StopFollowing(RunId run) {
  const auto followed = runs_.find(run.job);
  if (followed == runs_.end() || followed->second.number != run.number) return false;
  runs_.erase(followed);
  return true;
}

void Driver::DeliverEnd(const Job& job) {
  const auto& finished = std::get<Finished>(job.phase);
  runs_changed_ =
      runs_changed_ || finished.requeued || finished.outcome.state == JobState::kPreempted;
  source_->Ended(job);
}

bool Driver::AwaitPass() {
  while (stage_ == Stage::kBeforeInstant || stage_ == Stage::kAfterPass) {
    if (stage_ == Stage::kBeforeInstant) {
      BeginInstant();
      stage_ = core_->WantsPlan() ? Stage::kPassIsDue : Stage::kAfterPass;
      continue;
    }
    Deliver();
    // Another pass follows for the jobs that one made room for, or that waited for its starts.
    if (std::exchange(runs_changed_, false) && core_->WantsPlan()) {
      stage_ = Stage::kPassIsDue;
      continue;
    }
    for (const RunId run : std::exchange(suspended_, {})) EndIfDone(run);
    stage_ = source_->HasWork() && MoveClock() ? Stage::kBeforeInstant : Stage::kOver;
  }
  return stage_ == Stage::kPassIsDue;
}

void Driver::Plan() {
  const auto before = std::chrono::steady_clock::now();
  core_->PlanNow(now_);
  planning_ += std::chrono::steady_clock::now() - before;
  stage_ = Stage::kAfterPass;
}

void Driver::FinishPlan(std::unique_ptr<PlanTask> task) {
  core_->FinishPlan(std::move(task), now_);
  stage_ = Stage::kAfterPass;
}

void Driver::BeginInstant() {
  while (!ends_.empty() && ends_.top().time <= now_) {
    const RunId run = ends_.top().run;
    ends_.pop();
    EndIfDone(run);
  }
  if (core_->NextDeadline() <= now_) core_->Advance(now_);
  while (source_->NextCall() <= now_) source_->MakeNextCall(*this);
}

bool Driver::MoveClock() {
  // A pass may have asked for nodes to be powered up at once.
  repeated_instant_ = !repeated_instant_ && power_ && core_->NextDeadline() <= now_;
  if (repeated_instant_) return true;
  const absl::Time event =
      std::min(ends_.empty() ? absl::InfiniteFuture() : ends_.top().time, source_->NextCall());
  idle_wake_ups_ = event == absl::InfiniteFuture() ? idle_wake_ups_ + 1 : 0;
  if (idle_wake_ups_ <= 1 || !core_->AwaitsOnlyRecurrences()) last_news_ = now_;
  if (now_ - last_news_ > kLongestCycle) return false;
  // A deadline that the core leaves standing must not stop the clock.
  const absl::Time deadline = core_->NextDeadline();
  const absl::Time next = std::min(event, deadline > now_ ? deadline : now_ + absl::Seconds(1));
  if (next == absl::InfiniteFuture() || idle_wake_ups_ > kMostIdleWakeUps) return false;
  now_ = next;
  return true;
}

void Driver::EndIfDone(RunId run) {
  const auto found = runs_.find(run.job);
  if (found == runs_.end() || found->second.number != run.number) return;
  const FollowedRun& followed = found->second;
  if (may_suspend_ && Postpone(run, followed.course.length)) return;
  Send(kDriversOwnRequest, followed.owner,
       ReleaseRequest{.job = run.job, .exit = followed.course.exit});
}

// Whether the run still needs time, because it was or is suspended.
bool Driver::Postpone(RunId run, absl::Duration length) {
  const Job* job = core_->FindJob(run.job);
  if (job == nullptr) return false;
  const absl::Duration left = length - RunTime(*job, now_);
  if (left <= absl::ZeroDuration()) return false;
  if (StateOf(*job) == JobState::kSuspended) {
    suspended_.push_back(run);
  } else {
    ends_.push({.time = now_ + left, .run = run});
  }
  return true;
}

}  // namespace hpcsched::sim
