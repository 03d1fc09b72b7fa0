// The least that the jobs in each stretch of a long queue ask for. When a pass has found no room
// for that, it passes over the whole stretch, and so costs little more for a longer queue.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <absl/functional/function_ref.h>

#include "hpcsched/policy.h"
#include "sched/state/job_details.h"

namespace hpcsched::planning {

// Lower goes first.
struct QueueKey {
  int64_t negated_tier = 0;
  int64_t negated_priority = 0;
  JobId id;

  static QueueKey Of(const PendingJob& job) {
    return {-int64_t{job.priority_tier()}, -int64_t{job.priority()}, job.id()};
  }
  friend auto operator<=>(const QueueKey&, const QueueKey&) = default;
};

// What decides whether there is room for a job. Without a class, only its CPUs are known.
struct LeastJob {
  int64_t cpus = 0;
  std::optional<DemandClass> demand_class;
  Tick length = 0;
  const JobDetails* details = nullptr;  // Set with the class.

  static LeastJob Of(const PendingJob& job);
  // Whether `other` has no room where this has none.
  bool StandsFor(const LeastJob& other) const;

  friend bool operator==(const LeastJob&, const LeastJob&) = default;
};

// Of some jobs, for the policies that rank them: none of them is more urgent than this says.
struct Extremes {
  int highest_tier = std::numeric_limits<int>::min();
  double least_seconds = std::numeric_limits<double>::infinity();  // By SecondsOfLimit.
  double most_cpus_by_cubed_seconds = 0;
  absl::Time first_eligible = absl::InfiniteFuture();

  static Extremes Of(const PendingJob& job);
  void Add(const Extremes& other);
};

// A tree over stretches of keys. The keys after the last stretch are not in it.
class QueueIndex {
 public:
  using Jobs = std::span<const PendingJob* const>;

  // How many jobs a stretch gets. One that has grown to more than twice that is cut up.
  static constexpr size_t kStretch = 32;
  static constexpr size_t kFanOut = 8;

  size_t size() const { return ends_.size(); }
  const QueueKey& LastKeyOf(size_t stretch) const { return ends_[stretch]; }
  // size() if there is none.
  size_t StretchOf(const QueueKey& key) const;
  // The first from `from` on for which `may_matter` holds of a least job, or else `end`, which is
  // at most size().
  size_t Next(size_t from, size_t end, absl::FunctionRef<bool(const LeastJob&)> may_matter) const;

  // The tree: the lowest tier has a part for each stretch, and each other one for kFanOut parts.
  size_t tier_count() const { return tiers_.size(); }
  size_t PartsIn(size_t tier) const { return tiers_[tier].size(); }
  std::span<const LeastJob> LeastOf(size_t tier, size_t part) const { return *tiers_[tier][part]; }
  const Extremes& ExtremesOf(size_t tier, size_t part) const { return extremes_[tier][part]; }

  // These two are followed by Summarize. Replace may renumber the later stretches.
  void Append(Jobs jobs);
  void Replace(size_t stretch, Jobs jobs);
  void Summarize();

 private:
  // For each job, one of these stands for it.
  using Least = std::shared_ptr<const std::vector<LeastJob>>;

  // They change far more often than the least jobs, and cost far less.
  void SummarizeExtremes();

  std::vector<QueueKey> ends_;
  std::vector<std::vector<Least>> tiers_ = std::vector<std::vector<Least>>(1);
  std::vector<size_t> changed_;  // Stretches, since Summarize.
  std::vector<std::vector<Extremes>> extremes_ = std::vector<std::vector<Extremes>>(1);
  std::vector<size_t> touched_;  // As `changed_`, but even if their least jobs are the same.
};

}  // namespace hpcsched::planning
