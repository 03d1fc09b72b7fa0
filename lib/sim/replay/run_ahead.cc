// The live queue, restored into a simulated core as a restart would restore it.
#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "base/status_macros.h"
#include "model/rebinding.h"
#include "sim/replay/copied_jobs.h"
#include "sim/replay/driver.h"

namespace hpcsched::sim {
namespace {

// Whether the job goes on or waits in the simulation.
bool AdaptPhase(const Config& config, Job& job) {
  if (const auto* completing = std::get_if<Completing>(&job.phase)) {
    if (!completing->requeue) return false;
    job.phase = Pending{};
  } else if (AwaitsNodes(job)) {
    job.phase = Pending{};  // Its nodes go on powering up, and the first pass gives them out again.
  } else if (auto* running = std::get_if<Running>(&job.phase)) {
    running->configuring = false;
    const auto allocation = Rebind(job, nullptr, config);
    if (allocation.ok()) {
      running->run->allocation = *allocation;
      // Its other components may have ended.
      job.het.reset();
    } else {
      job.phase = Pending{};
    }
  }
  return !std::holds_alternative<Finished>(job.phase);
}

// A long queue is copied page by page, so a record may not show what a later one does: that an
// element has left its array, that a component has started, or that a job has ended.
void Reconcile(std::vector<Job>& jobs) {
  absl::flat_hash_map<JobId, std::vector<ArrayIndex>> split_off;
  absl::flat_hash_map<JobId, uint32_t> components;
  absl::flat_hash_set<JobId> present;
  for (const Job& job : jobs) {
    if (job.array && job.array->index) split_off[job.array->array].push_back(*job.array->index);
    if (job.het) ++components[job.het->leader];
    present.insert({job.id, job.array ? job.array->array : job.id});
  }
  for (Job& job : jobs) {
    if (job.array && !job.array->index) {
      job.array->elements =
          job.array->elements.Difference(IndexSet::Of(split_off[job.array->array]));
    }
    if (job.het && components[job.het->leader] != job.het->size) job.het.reset();
    TermList::List terms = job.dependencies.terms.ToList();
    for (DependencyTerm& term : terms) {
      if (term.state == DependencyState::kUnfulfilled && term.kind != DependencyKind::kSingleton &&
          !term.last_start && !present.contains(term.job)) {
        term.state = DependencyState::kMet;
      }
    }
    job.dependencies.terms = std::move(terms);
  }
  std::erase_if(jobs, [](const Job& job) { return ElementCount(job) == 0; });
}

std::vector<Job> JobsToRestore(const ClusterCopy& queue, const Config& config) {
  std::vector<Job> jobs;
  for (Job job : queue.jobs) {
    if (!AdaptPhase(config, job)) continue;
    auto request = std::make_shared<JobRequest>(*job.request);
    FitRequestTo(config, *request);
    // Preemption does not requeue what has no script.
    if (!job.batch) request->requeue = false;
    job.request = std::move(request);
    job.attached = false;
    jobs.push_back(std::move(job));
  }
  Reconcile(jobs);
  return jobs;
}

class QueueAhead final : public JobSource {
 public:
  QueueAhead(const ClusterCopy& queue, const SetUp& set_up, const RunTimeGuess& guess)
      : now_(queue.now), guess_(guess), recorder_(queue, set_up) {}

  void TakeOn(const Job& job, Driver& driver) {
    unfinished_ += ElementCount(job);
    if (RunOf(job) != nullptr) driver.Follow(job, Record(job, ScheduledJob::Role::kBackground));
  }

  bool HasWork() const override { return unfinished_ > 0; }
  absl::Time NextCall() const override { return absl::InfiniteFuture(); }
  void MakeNextCall(Driver& /*driver*/) override {}
  void Answered(RequestId /*request*/, const Reply& /*reply*/) override {}
  RunCourse Started(const Job& job) override { return Record(job, ScheduledJob::Role::kCounted); }

  void Ended(const Job& job) override {
    const auto& finished = std::get<Finished>(job.phase);
    if (!recorder_.Ended(job)) {
      recorder_.Drop(NeverStarted(ReasonName(finished.outcome.reason)), ElementCount(job));
    }
    if (!finished.requeued) unfinished_ -= ElementCount(job);
  }

  Schedule Finish(Controller& core, const Driver& driver) && {
    ForEachJobLeftWaiting(core, driver.now(), [&](const Job& job, Reason, absl::string_view words) {
      recorder_.Drop(NeverStarted(words), ElementCount(job));
      recorder_.Waited(DescribeJob(job, now_), driver.last_news(), ElementCount(job));
    });
    return std::move(recorder_).Finish(driver.power());
  }

 private:
  RunCourse Record(const Job& job, ScheduledJob::Role role) {
    ScheduledJob entry = DescribeJob(job, now_);
    entry.role = role;
    if (role == ScheduledJob::Role::kBackground) entry.submit = absl::ZeroDuration();
    recorder_.Started(job, std::move(entry));
    const absl::Duration limit = SummaryOf(job)->time_limit;
    const absl::Duration ran = std::max(RunTime(job, now_), absl::ZeroDuration());
    return {.length =
                ran + (limit == absl::InfiniteDuration() ? guess_.without_limit
                                                         : (limit - ran) * guess_.share_of_limit)};
  }

  absl::Time now_;
  RunTimeGuess guess_;
  RunRecorder recorder_;
  int64_t unfinished_ = 0;
};

}  // namespace

absl::StatusOr<Schedule> RunAhead(const ClusterCopy& queue, const SetUp& set_up,
                                  const RunTimeGuess& guess) {
  const std::vector<Job> jobs = JobsToRestore(queue, *set_up.config);
  StoredState stored{.jobs = {jobs.begin(), jobs.end()}};
  if (!queue.jobs.empty()) stored.cluster.last_job = queue.jobs.back().id;
  for (Reservation reservation : queue.reservations) {
    reservation.node_list = KnownNodesOf(reservation.node_list, *set_up.config);
    stored.cluster.reservations.push_back(std::move(reservation));
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<Controller> core,
                   MakeCore(queue, set_up, std::move(stored), queue.now, {}));
  QueueAhead ahead(queue, set_up, guess);
  Driver driver(*core, ahead, queue.now);
  for (const Job& job : jobs) ahead.TakeOn(job, driver);
  driver.Run();
  return std::move(ahead).Finish(*core, driver);
}

}  // namespace hpcsched::sim
