// Waiting jobs in a policy's own order.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "hpcsched/policy.h"
#include "sched/ticks.h"

namespace hpcsched::planning {

// Higher tiers go first, then lower costs, then what was added first. A pass mostly needs only the
// first few, so they are kept as a heap.
class Ranking {
 public:
  struct Rank {
    int negated_tier = 0;
    double cost = 0;
    uint64_t place = 0;

    friend auto operator<=>(const Rank&, const Rank&) = default;
  };

  // Not after Next, until Clear.
  void Add(const PendingJob& job, double cost) { Add(job, cost, jobs_.size()); }
  // At any time. Among equal costs, lower places go first.
  void Add(const PendingJob& job, double cost, uint64_t place) {
    jobs_.push_back({{-job.priority_tier(), cost, place}, &job});
    if (is_heap_) std::ranges::push_heap(jobs_, std::greater(), &Entry::rank);
  }
  // It must not be empty.
  const Rank& NextRank() {
    if (!std::exchange(is_heap_, true)) std::ranges::make_heap(jobs_, std::greater(), &Entry::rank);
    return jobs_.front().rank;
  }
  // Null after the last.
  const PendingJob* Next() {
    if (jobs_.empty()) return nullptr;
    NextRank();
    std::ranges::pop_heap(jobs_, std::greater(), &Entry::rank);
    const PendingJob* job = jobs_.back().job;
    jobs_.pop_back();
    return job;
  }
  // Leaves out those with more CPUs.
  void KeepUpTo(int64_t cpus) {
    std::erase_if(jobs_, [cpus](const Entry& entry) { return entry.job->cpus() > cpus; });
    is_heap_ = false;
  }
  bool empty() const { return jobs_.empty(); }
  void Clear() { KeepUpTo(-1); }

 private:
  struct Entry {
    Rank rank;
    const PendingJob* job = nullptr;
  };

  std::vector<Entry> jobs_;
  bool is_heap_ = false;
};

// Whether a pass that nobody will see can end at once.
inline bool NothingCanStart(const Pass& pass) {
  const int64_t most = pass.max_startable_cpus();
  return !pass.wants_forecast() &&
         std::ranges::none_of(pass.pending(),
                              [most](const PendingJob& job) { return job.cpus() <= most; });
}

// Behind jobs without a time limit nothing can be reserved, and trying all would be slow.
inline constexpr int kMostFailedReservations = 16;

}  // namespace hpcsched::planning
