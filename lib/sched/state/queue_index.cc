#include "sched/state/queue_index.h"

#include <algorithm>
#include <utility>

namespace hpcsched::planning {
namespace {

constexpr size_t kIndexFanOut = 8;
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

size_t QueueIndex::StretchOf(const QueueKey& key) const {
  return std::ranges::lower_bound(ends_, key) - ends_.begin();
}

size_t QueueIndex::Next(size_t from, size_t end,
                        absl::FunctionRef<bool(const LeastJob&)> may_matter) const {
  size_t tier = 0;
  size_t width = 1;  // In stretches, of one in the tier.
  const auto climb = [&] {
    for (; tier + 1 < tiers_.size() && from % (width * kIndexFanOut) == 0; ++tier)
      width *= kIndexFanOut;
  };
  for (climb(); from < end;) {
    if (std::ranges::none_of(*tiers_[tier][from / width], may_matter)) {
      from += width;
      climb();
    } else if (tier == 0) {
      return from;
    } else {
      --tier;
      width /= kIndexFanOut;
    }
  }
  return end;
}

void QueueIndex::Append(Jobs jobs) {
  changed_.push_back(size());
  ends_.push_back(QueueKey::Of(*jobs.back()));
  Renew(tiers_.front().emplace_back(), LeastAmong(jobs));
}

void QueueIndex::Replace(size_t stretch, Jobs jobs) {
  std::vector<Least>& lowest = tiers_.front();
  const size_t first = stretch;
  for (; jobs.size() > 2 * kStretch; jobs = jobs.subspan(kStretch), ++stretch) {
    const auto at = static_cast<std::ptrdiff_t>(stretch);
    ends_.insert(ends_.begin() + at, QueueKey::Of(*jobs[kStretch - 1]));
    Renew(*lowest.emplace(lowest.begin() + at), LeastAmong(jobs.first(kStretch)));
  }
  if (Renew(lowest[stretch], LeastAmong(jobs))) changed_.push_back(stretch);
  if (stretch == first) return;
  // All the later ones have moved.
  std::erase_if(changed_, [first](size_t other) { return other >= first; });
  for (size_t moved = first; moved < size(); ++moved) changed_.push_back(moved);
}

void QueueIndex::Summarize() {
  std::vector<LeastJob> least;
  for (size_t tier = 1; !changed_.empty() && tiers_[tier - 1].size() > 1; ++tier) {
    if (tier == tiers_.size()) tiers_.emplace_back();
    const std::vector<Least>& below = tiers_[tier - 1];
    for (size_t& index : changed_) index /= kIndexFanOut;
    while (tiers_[tier].size() * kIndexFanOut < below.size()) {
      changed_.push_back(tiers_[tier].size());
      tiers_[tier].emplace_back();
    }
    std::ranges::sort(changed_);
    changed_.erase(std::ranges::unique(changed_).begin(), changed_.end());
    std::erase_if(changed_, [&](size_t index) {
      least.clear();
      const size_t end = std::min((index + 1) * kIndexFanOut, below.size());
      for (size_t part = index * kIndexFanOut; part < end; ++part) {
        for (const LeastJob& job : *below[part]) AddToLeast(job, least);
      }
      return !Renew(tiers_[tier][index], least);
    });
  }
  changed_.clear();
}

}  // namespace hpcsched::planning
