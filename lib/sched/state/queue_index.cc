#include "sched/state/queue_index.h"

#include <algorithm>
#include <utility>

namespace hpcsched::planning {
namespace {

// Of more jobs than this, none of which stands for another, only the fewest CPUs are kept.
constexpr size_t kMostLeastJobs = 64;

void AddToLeast(LeastJob job, std::vector<LeastJob>& least) {
  if (std::ranges::any_of(least, [&](const LeastJob& other) { return other.StandsFor(job); }))
    return;
  if (least.size() == kMostLeastJobs)
    job = {.cpus = std::min(job.cpus, std::ranges::min(least, {}, &LeastJob::cpus).cpus)};
  std::erase_if(least, [&](const LeastJob& other) { return job.StandsFor(other); });
  least.push_back(job);
}

std::vector<LeastJob> LeastAmong(QueueIndex::Jobs jobs) {
  std::vector<LeastJob> least;
  least.reserve(jobs.size() / 2);
  for (const PendingJob* job : jobs) AddToLeast(LeastJob::Of(*job), least);
  return least;
}

Extremes ExtremesAmong(QueueIndex::Jobs jobs) {
  Extremes extremes;
  for (const PendingJob* job : jobs) extremes.Add(Extremes::Of(*job));
  return extremes;
}

// Returns whether that changed it.
bool Renew(std::shared_ptr<const std::vector<LeastJob>>& known,
           const std::vector<LeastJob>& least) {
  if (known != nullptr && *known == least) return false;
  known = std::make_shared<const std::vector<LeastJob>>(least);
  return true;
}

}  // namespace

LeastJob LeastJob::Of(const PendingJob& job) {
  const JobDetails& details = DetailsOf(job);
  if (!details.only_class) return {.cpus = job.cpus()};
  return {job.cpus(), details.only_class, details.least_length, &details};
}

bool LeastJob::StandsFor(const LeastJob& other) const {
  if (cpus > other.cpus || !demand_class) return cpus <= other.cpus;
  return length <= other.length && other.demand_class &&
         demand_class->kind == other.demand_class->kind &&
         demand_class->width <= other.demand_class->width &&
         demand_class->memory <= other.demand_class->memory;
}

Extremes Extremes::Of(const PendingJob& job) {
  const double seconds = SecondsOfLimit(job.time_limit());
  return {job.priority_tier(), seconds,
          static_cast<double>(job.cpus()) / (seconds * seconds * seconds), job.eligible()};
}

void Extremes::Add(const Extremes& other) {
  highest_tier = std::max(highest_tier, other.highest_tier);
  least_seconds = std::min(least_seconds, other.least_seconds);
  most_cpus_by_cubed_seconds =
      std::max(most_cpus_by_cubed_seconds, other.most_cpus_by_cubed_seconds);
  first_eligible = std::min(first_eligible, other.first_eligible);
}

size_t QueueIndex::StretchOf(const QueueKey& key) const {
  return std::ranges::lower_bound(ends_, key) - ends_.begin();
}

size_t QueueIndex::Next(size_t from, size_t end,
                        absl::FunctionRef<bool(const LeastJob&)> may_matter) const {
  size_t tier = 0;
  size_t width = 1;  // In stretches, of one in the tier.
  const auto climb = [&] {
    for (; tier + 1 < tiers_.size() && from % (width * kFanOut) == 0; ++tier) width *= kFanOut;
  };
  for (climb(); from < end;) {
    if (std::ranges::none_of(*tiers_[tier][from / width], may_matter)) {
      from += width;
      climb();
    } else if (tier == 0) {
      return from;
    } else {
      --tier;
      width /= kFanOut;
    }
  }
  return end;
}

void QueueIndex::Append(Jobs jobs) {
  changed_.push_back(size());
  touched_.push_back(size());
  extremes_.front().push_back(ExtremesAmong(jobs));
  ends_.push_back(QueueKey::Of(*jobs.back()));
  Renew(tiers_.front().emplace_back(), LeastAmong(jobs));
}

void QueueIndex::Replace(size_t stretch, Jobs jobs) {
  std::vector<Least>& lowest = tiers_.front();
  std::vector<Extremes>& extremes = extremes_.front();
  const size_t first = stretch;
  for (; jobs.size() > 2 * kStretch; jobs = jobs.subspan(kStretch), ++stretch) {
    const auto at = static_cast<std::ptrdiff_t>(stretch);
    ends_.insert(ends_.begin() + at, QueueKey::Of(*jobs[kStretch - 1]));
    Renew(*lowest.emplace(lowest.begin() + at), LeastAmong(jobs.first(kStretch)));
    extremes.insert(extremes.begin() + at, ExtremesAmong(jobs.first(kStretch)));
  }
  if (Renew(lowest[stretch], LeastAmong(jobs))) changed_.push_back(stretch);
  extremes[stretch] = ExtremesAmong(jobs);
  touched_.push_back(first);
  if (stretch == first) return;
  // All the later ones have moved.
  std::erase_if(changed_, [first](size_t other) { return other >= first; });
  for (size_t moved = first; moved < size(); ++moved) {
    changed_.push_back(moved);
    touched_.push_back(moved);
  }
}

void QueueIndex::Summarize() {
  std::vector<LeastJob> least;
  for (size_t tier = 1; !changed_.empty() && tiers_[tier - 1].size() > 1; ++tier) {
    if (tier == tiers_.size()) tiers_.emplace_back();
    const std::vector<Least>& below = tiers_[tier - 1];
    for (size_t& index : changed_) index /= kFanOut;
    while (tiers_[tier].size() * kFanOut < below.size()) {
      changed_.push_back(tiers_[tier].size());
      tiers_[tier].emplace_back();
    }
    std::ranges::sort(changed_);
    changed_.erase(std::ranges::unique(changed_).begin(), changed_.end());
    std::erase_if(changed_, [&](size_t index) {
      least.clear();
      const size_t end = std::min((index + 1) * kFanOut, below.size());
      for (size_t part = index * kFanOut; part < end; ++part) {
        for (const LeastJob& job : *below[part]) AddToLeast(job, least);
      }
      return !Renew(tiers_[tier][index], least);
    });
  }
  changed_.clear();
  SummarizeExtremes();
}

void QueueIndex::SummarizeExtremes() {
  std::ranges::sort(touched_);
  extremes_.resize(tiers_.size());
  for (size_t tier = 1; tier < tiers_.size(); ++tier) {
    const std::span<const Extremes> below = extremes_[tier - 1];
    extremes_[tier].resize(tiers_[tier].size());
    for (size_t& part : touched_) part /= kFanOut;
    touched_.erase(std::ranges::unique(touched_).begin(), touched_.end());
    for (const size_t part : touched_) {
      const size_t first = part * kFanOut;
      Extremes& all = extremes_[tier][part] = {};
      for (const Extremes& some : below.subspan(first, std::min(kFanOut, below.size() - first)))
        all.Add(some);
    }
  }
  touched_.clear();
}

}  // namespace hpcsched::planning
