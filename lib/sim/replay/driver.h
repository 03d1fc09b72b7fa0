// Runs the controller's core in virtual time. At each instant the runs that end give back their
// resources, then the source makes its calls, then the policy makes a pass.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <queue>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/time/time.h>

#include "core/controller.h"
#include "sim/metrics/power_log.h"

namespace hpcsched::sim {

// What a run will do, which the core never sees.
struct RunCourse {
  absl::Duration length;  // Without suspensions. May be infinite.
  ExitStatus exit;
};

class Driver;

// `options` for a core that a Driver runs.
ControllerOptions InSimulation(ControllerOptions options);

// The users of a simulated cluster.
class JobSource {
 public:
  // Whether there is a call to make, or a job that has not ended.
  virtual bool HasWork() const = 0;
  // absl::InfiniteFuture() if there is none.
  virtual absl::Time NextCall() const = 0;
  virtual void MakeNextCall(Driver& driver) = 0;
  virtual void Answered(RequestId request, const Reply& reply) = 0;
  virtual RunCourse Started(const Job& job) = 0;
  // For every run, and for a job that ends without one. Its phase is Finished.
  virtual void Ended(const Job& job) = 0;

 protected:
  ~JobSource() = default;
};

class Driver {
 public:
  // `core` must be a simulated one whose time is `now`. Both must outlive the driver.
  Driver(Controller& core, JobSource& source, absl::Time now);
  // Goes on from where `other` is, with copies of its core and source.
  Driver(const Driver& other, Controller& core, JobSource& source);

  absl::Time now() const { return now_; }
  // Earlier than now() if the run ended after only reservations had come and gone for long.
  absl::Time last_news() const { return last_news_; }
  // Unset unless the cluster saves power.
  const std::optional<PowerLog>& power() const { return power_; }
  bool is_over() const { return stage_ == Stage::kOver; }
  absl::Duration planning_time() const { return absl::FromChrono(planning_); }

  // Takes on a job that was running before the core was made.
  void Follow(const Job& job, RunCourse course);
  // `id` must not be zero.
  void Send(RequestId id, std::shared_ptr<const Identity> caller, Request request,
            std::vector<Job> history = {});
  // Tells the source now what it would be told at the end of the instant.
  void Deliver();

  // Goes on until a pass is due. False once the source has no work, or none of it can ever be done.
  bool AwaitPass();
  // The pass that is due is made by one of these.
  void Plan();
  void FinishPlan(std::unique_ptr<PlanTask> task);

  void Run() {
    while (AwaitPass()) Plan();
  }

 private:
  struct FollowedRun {
    RunNumber number;
    RunCourse course;
    std::shared_ptr<const Identity> owner;
  };
  struct RunEnd {
    absl::Time time;
    RunId run;
    friend bool operator>(const RunEnd& a, const RunEnd& b) {
      return a.time != b.time ? a.time > b.time : a.run > b.run;
    }
  };

  enum class Stage { kBeforeInstant, kPassIsDue, kAfterPass, kOver };

  void TakeEffects();
  // False if it was not followed.
  bool StopFollowing(RunId run);
  void DeliverEnd(const Job& job);
  void BeginInstant();
  bool MoveClock();
  void EndIfDone(RunId run);
  bool Postpone(RunId run, absl::Duration length);

  Controller* core_;
  JobSource* source_;
  absl::Time now_;
  absl::Time last_news_;
  bool may_suspend_;
  Stage stage_ = Stage::kBeforeInstant;
  int idle_wake_ups_ = 0;
  bool runs_changed_ = false;  // One has started or was preempted.
  absl::flat_hash_map<JobId, FollowedRun> runs_;
  std::priority_queue<RunEnd, std::vector<RunEnd>, std::greater<>> ends_;
  std::vector<RunId> suspended_;  // Their ends are not known until they resume.
  RunEffects effects_;            // Kept for its memory.
  std::optional<PowerLog> power_;
  bool repeated_instant_ = false;
  std::chrono::nanoseconds planning_{0};
};

}  // namespace hpcsched::sim
