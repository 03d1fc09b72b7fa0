#include "sched/policies/ranked_queue.h"

#include <algorithm>
#include <cstdint>
#include <functional>

#include "sched/pass/pass.h"

namespace hpcsched::planning {
namespace {

PolicyPass* WithIndexedQueue(Pass& any_pass) {
  auto* const pass = dynamic_cast<PolicyPass*>(&any_pass);
  return pass != nullptr && pass->queue().index() != nullptr ? pass : nullptr;
}

uint64_t FirstPlaceIn(size_t stretch) { return uint64_t{stretch} << 32; }

}  // namespace

RankedQueue::RankedQueue(Pass& pass, JobCost cost)
    : indexed_(WithIndexedQueue(pass)), pass_(pass), cost_(cost), now_(pass.now()) {
  if (indexed_ == nullptr) {
    for (const PendingJob& job : pass.pending()) jobs_.Add(job, cost_.of_job(job, now_));
    return;
  }
  const QueueIndex& index = *indexed_->queue().index();
  const size_t top = index.tier_count() - 1;
  AddParts(top, 0, index.PartsIn(top));
  AddJobsOf(index.size());
}

bool RankedQueue::IsNeedless(Pass& pass) {
  PolicyPass* const indexed = WithIndexedQueue(pass);
  if (indexed == nullptr) return NothingCanStart(pass);
  return !pass.wants_forecast() && indexed->FindStartable({}) == indexed->queue().end();
}

void RankedQueue::AddParts(size_t tier, size_t first, size_t end) {
  const QueueIndex& index = *indexed_->queue().index();
  size_t stretches = 1;  // In each part.
  for (size_t below = 0; below < tier; ++below) stretches *= QueueIndex::kFanOut;
  for (size_t at = first; at < std::min(end, index.PartsIn(tier)); ++at) {
    if (index.LeastOf(tier, at).empty()) continue;
    const Extremes& extremes = index.ExtremesOf(tier, at);
    parts_.push_back({.best = {-extremes.highest_tier, cost_.least_within(extremes, now_),
                               FirstPlaceIn(at * stretches)},
                      .tier = tier,
                      .at = at});
    std::ranges::push_heap(parts_, std::greater(), &Part::best);
  }
}

void RankedQueue::AddJobsOf(size_t stretch) {
  const JobQueue& queue = indexed_->queue();
  const JobQueue::Position end =
      stretch < queue.index()->size() ? queue.StartOfStretch(stretch + 1) : queue.end();
  const int64_t most_cpus = pass_.max_startable_cpus();
  uint64_t place = FirstPlaceIn(stretch);
  for (JobQueue::Position at = queue.StartOfStretch(stretch); at < end; at = queue.After(at)) {
    const PendingJob& job = queue.At(at);
    if (!only_startable_ || job.cpus() <= most_cpus)
      jobs_.Add(job, cost_.of_job(job, now_), place++);
  }
}

const PendingJob* RankedQueue::Next() {
  const auto may_start = [this](const LeastJob& least) { return indexed_->MayYetStart(least); };
  while (!parts_.empty() && (jobs_.empty() || parts_.front().best <= jobs_.NextRank())) {
    std::ranges::pop_heap(parts_, std::greater(), &Part::best);
    const Part part = parts_.back();
    parts_.pop_back();
    if (only_startable_ &&
        std::ranges::none_of(indexed_->queue().index()->LeastOf(part.tier, part.at), may_start)) {
      continue;
    }
    if (part.tier == 0) {
      AddJobsOf(part.at);
    } else {
      AddParts(part.tier - 1, part.at * QueueIndex::kFanOut, (part.at + 1) * QueueIndex::kFanOut);
    }
  }
  return jobs_.Next();
}

void RankedQueue::KeepStartable() {
  only_startable_ = true;
  jobs_.KeepUpTo(pass_.max_startable_cpus());
}

}  // namespace hpcsched::planning
