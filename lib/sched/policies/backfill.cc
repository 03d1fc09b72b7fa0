#include "sched/policies/backfill.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "hpcsched/backfill.h"
#include "sched/pass/pass.h"
#include "sched/policies/blocked_nodes.h"
#include "sched/policies/copyable.h"
#include "sched/policies/lazy_backfill.h"

namespace hpcsched::planning {
namespace {

class FirstComePolicy final : public CopyablePolicy<FirstComePolicy> {
 public:
  void Plan(Pass& pass) override {
    BlockedNodes blocked(pass.config());
    for (const PendingJob& job : pass.pending()) {
      if (pass.max_startable_cpus() == 0 || pass.ShouldStop()) return;
      if (blocked.IsBehind(job) || !absl::IsResourceExhausted(pass.Start(job))) continue;
      blocked.AddPartitionsOf(job);
      if (blocked.BlocksEveryPartition()) return;
    }
  }
};

// The bf_max_job_* limits. They count only jobs that are behind a waiting one.
class BackfillLimits {
 public:
  explicit BackfillLimits(Pass& pass)
      : pass_(pass), settings_(pass.config().settings().scheduling), blocked_(pass.config()) {}

  static bool AreSet(const SchedulingSettings& settings) {
    return settings.bf_max_job_test || settings.bf_max_job_user || settings.bf_max_job_part ||
           settings.bf_max_job_user_part || settings.bf_max_job_start;
  }

  bool Admit(const PendingJob& job) {
    is_behind_ = blocked_.IsBehind(job);
    if (!is_behind_) return true;
    if (IsSpent()) return false;
    const Counts counts = CountsOf(job);
    if (!Allows(settings_.bf_max_job_user, counts.user) ||
        !Allows(settings_.bf_max_job_part, counts.partition) ||
        !Allows(settings_.bf_max_job_user_part, counts.user_in_partition)) {
      return false;
    }
    Count(counts);
    return true;
  }

  // About the job that was admitted last.
  void NoteWaiting(const PendingJob& job) {
    if (is_behind_) return;
    blocked_.AddPartitionsOf(job);
    Count(CountsOf(job));
  }
  void NoteStarted() {
    // The next pass follows at once, as no timer may delay a start.
    if (is_behind_ && !Allows(settings_.bf_max_job_start, ++started_)) pass_.WakeAt(pass_.now());
  }

  bool AdmitsNoMore() const { return IsSpent() && blocked_.BlocksEveryPartition(); }

 private:
  struct Counts {
    int& user;
    int& partition;
    int& user_in_partition;
  };

  static bool Allows(std::optional<int> limit, int count) {
    return limit.value_or(0) <= 0 || count < *limit;
  }

  bool IsSpent() const {
    return !Allows(settings_.bf_max_job_test, tested_) ||
           !Allows(settings_.bf_max_job_start, started_);
  }
  Counts CountsOf(const PendingJob& job) {
    const Partition* partition = PartitionsOf(pass_.config(), job).front();
    return {by_user_[job.user()], by_partition_[partition], by_both_[{job.user(), partition}]};
  }
  void Count(const Counts& counts) {
    ++tested_;
    ++counts.user;
    ++counts.partition;
    ++counts.user_in_partition;
  }

  Pass& pass_;
  const SchedulingSettings& settings_;
  BlockedNodes blocked_;
  bool is_behind_ = false;
  int tested_ = 0;
  int started_ = 0;
  absl::flat_hash_map<UserId, int> by_user_;
  absl::flat_hash_map<const Partition*, int> by_partition_;
  absl::flat_hash_map<std::pair<UserId, const Partition*>, int> by_both_;
};

constexpr int kEveryJob = std::numeric_limits<int>::max();

void Backfill(Pass& any_pass, int reservations, BackfillLimits* limits) {
  auto& pass = static_cast<PolicyPass&>(any_pass);  // The library has no other.
  if (reservations == kEveryJob && limits == nullptr && pass.MayPutOffReservations())
    return BackfillLazily(pass);
  const JobQueue& queue = pass.queue();
  // Reservations matter only while some job could start; and one that cannot will not be able to
  // once the plan is fuller.
  JobQueue::Position startable;
  const auto look_ahead = [&](JobQueue::Position from) {
    startable = pass.FindStartable(std::max(from, startable));
    return startable != queue.end();
  };
  // On a single node, one reservation costs little more than finding out whether it is needed.
  bool guesses = reservations == 1 && limits == nullptr && pass.config().node_count() == 1 &&
                 pass.MayPutOffReservations();
  const auto is_worth_reserving = [&](JobQueue::Position from) {
    if (!std::exchange(guesses, false)) return look_ahead(from);
    const int64_t most = pass.max_startable_cpus();
    startable = queue.Search(
        from, queue.end(), [most](const LeastJob& least) { return least.cpus <= most; },
        [&](JobQueue::Position at) { return queue.At(at).cpus() <= most; });
    return startable != queue.end();
  };
  for (JobQueue::Position at; at != queue.end() && !pass.ShouldStop(); at = queue.After(at)) {
    if (reservations == 0 && limits == nullptr) {
      if (!look_ahead(at)) return;
      at = startable;
    } else if (pass.wants_forecast()) {
      pass.PrefetchBehind(at);
    }
    const PendingJob& job = queue.At(at);
    if (limits != nullptr && !limits->Admit(job)) {
      if (limits->AdmitsNoMore()) return;
      continue;
    }
    const absl::Status started = pass.Start(job);
    if (limits != nullptr && started.ok()) limits->NoteStarted();
    if (!absl::IsResourceExhausted(started)) continue;
    if (limits != nullptr) limits->NoteWaiting(job);
    if (!pass.wants_forecast() && !is_worth_reserving(queue.After(at))) return;
    if (reservations > 0 && pass.Reserve(job, {})) --reservations;
  }
}

class BackfillPolicy final : public CopyablePolicy<BackfillPolicy> {
 public:
  explicit BackfillPolicy(int reservations) : reservations_(reservations) {}

  void Plan(Pass& pass) override { Backfill(pass, reservations_, nullptr); }
  bool AllowsStartBetweenPasses() const override { return true; }

 private:
  int reservations_;
};

class ConfiguredBackfillPolicy final : public CopyablePolicy<ConfiguredBackfillPolicy> {
 public:
  void Plan(Pass& pass) override {
    const SchedulingSettings& settings = pass.config().settings().scheduling;
    BackfillLimits limits(pass);
    Backfill(pass, settings.bf_reservation_depth.value_or(kEveryJob),
             BackfillLimits::AreSet(settings) ? &limits : nullptr);
  }
  bool AllowsStartBetweenPasses() const override { return true; }
};

}  // namespace

std::shared_ptr<SchedulingPolicy> MakeFirstComePolicy() {
  return std::make_shared<FirstComePolicy>();
}

std::shared_ptr<SchedulingPolicy> MakeConfiguredBackfillPolicy() {
  return std::make_shared<ConfiguredBackfillPolicy>();
}

}  // namespace hpcsched::planning

namespace hpcsched {

std::shared_ptr<SchedulingPolicy> MakeBackfillPolicy(const BackfillOptions& options) {
  return std::make_shared<planning::BackfillPolicy>(
      std::max(options.reservation_depth.value_or(planning::kEveryJob), 0));
}

}  // namespace hpcsched
