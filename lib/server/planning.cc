#include "server/planning.h"

#include <algorithm>
#include <ctime>
#include <utility>

#include "os/machine.h"

namespace hpcsched::server {
namespace {

// A pass runs on the loop if the last one was this short, and the queue has not doubled since.
constexpr absl::Duration kShortPass = absl::Microseconds(500);
constexpr size_t kShortQueue = 128;
// Under a stream of events, long passes take at most a quarter of the loop, and half of their
// thread. Forecasts take a tenth of the time.
constexpr int kPausePerLoopCost = 3;
constexpr int kPausePerForecastCost = 9;
// After a restart the nodes return first. A forecast without them would be in vain, and would note
// in each job of a deep queue that its nodes are not available.
constexpr absl::Duration kFirstPausePerJob = absl::Microseconds(5);

// Unlike elapsed time, it does not grow when the machine is busy.
absl::Duration ThreadCpuTime() {
  timespec used = {};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return absl::DurationFromTimespec(used);
}

}  // namespace

Planning::Planning(io::EventLoop& loop, Clock& clock, Controller& core, io::Task on_change)
    : loop_(loop),
      clock_(clock),
      core_(core),
      on_change_(std::move(on_change)),
      next_forecast_(os::SteadyNow() +
                     (kFirstPausePerJob * static_cast<int64_t>(core.QueueLength()))) {}

void Planning::Poll() {
  if (task_ != nullptr || !core_.WantsPlan()) return;
  const absl::Time now = os::SteadyNow();
  const Forecasts forecasts = now >= next_forecast_ ? Forecasts::kAllowed : Forecasts::kPutOff;
  const absl::Time due = core_.WantsPlan(forecasts) ? next_pass_ : next_forecast_;
  if (now < due) return wake_.After(due - now);

  const size_t queue_length = core_.QueueLength();
  const size_t before = std::exchange(last_queue_length_, queue_length);
  if (last_cost_ > kShortPass || queue_length > std::max(kShortQueue, 2 * before))
    return PlanAside(forecasts);
  const absl::Duration start = ThreadCpuTime();
  core_.PlanNow(clock_.Now(), forecasts);
  Pace(ThreadCpuTime() - start, absl::ZeroDuration());
  if (core_.WantsPlan()) on_change_();
}

void Planning::PlanAside(Forecasts forecasts) {
  const absl::Duration start = ThreadCpuTime();
  task_ = core_.BeginPlan(clock_.Now(), forecasts);
  planner_.Run([this, copying = ThreadCpuTime() - start] {
    const absl::Duration pass_start = ThreadCpuTime();
    task_->Run();
    loop_.Post([this, copying, cost = ThreadCpuTime() - pass_start] {
      const absl::Duration finish_start = ThreadCpuTime();
      core_.FinishPlan(std::move(task_), clock_.Now());
      Pace(copying + (ThreadCpuTime() - finish_start), cost);
      on_change_();
    });
  });
}

void Planning::Pace(absl::Duration loop_cost, absl::Duration thread_cost) {
  const absl::Time now = os::SteadyNow();
  last_cost_ = loop_cost + thread_cost;
  if (core_.RecordPassTime(last_cost_)) next_forecast_ = now + (kPausePerForecastCost * last_cost_);
  if (last_cost_ > kShortPass)
    next_pass_ = now + std::max(kPausePerLoopCost * loop_cost, thread_cost);
}

}  // namespace hpcsched::server
