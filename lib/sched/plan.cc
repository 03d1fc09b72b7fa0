#include "sched/plan.h"

#include <algorithm>
#include <iterator>

#include "sched/pass/plan_snapshot.h"

namespace hpcsched {
namespace {

const Plan::PlanSnapshot::Waiting* FindWaiting(const Plan& plan, JobId job) {
  return plan.snapshot == nullptr ? nullptr : plan.snapshot->Find(job);
}

}  // namespace

const Plan::PlanSnapshot::Waiting* Plan::PlanSnapshot::Find(JobId job) const {
  if (waiting.empty() || job < waiting.front().job || job > waiting.back().job) return nullptr;
  // No id is there twice, so the search is only as wide as their gaps.
  const size_t last = waiting.size() - 1;
  const size_t from = last - std::min<size_t>(last, waiting.back().job.value() - job.value());
  const size_t to = std::min<size_t>(last, job.value() - waiting.front().job.value());
  const Waiting* found =
      std::ranges::lower_bound(&waiting[from], &waiting[to], job, {}, &Waiting::job);
  return found->job == job ? found : nullptr;
}

std::optional<Forecast> Plan::ForecastOf(JobId job) const {
  const PlanSnapshot::Waiting* waiting = FindWaiting(*this, job);
  if (waiting == nullptr) return std::nullopt;
  Forecast forecast{.reason = waiting->reason, .start = StartOf(job)};
  for (const planning::Slot slot : waiting->slots) {
    forecast.nodes.push_back(snapshot->inventory->NodeAt(slot));
  }
  std::ranges::sort(forecast.nodes);
  forecast.nodes.erase(std::ranges::unique(forecast.nodes).begin(), forecast.nodes.end());
  return forecast;
}

std::optional<Reason> Plan::ReasonOf(JobId job) const {
  const PlanSnapshot::Waiting* waiting = FindWaiting(*this, job);
  if (waiting == nullptr) return std::nullopt;
  return waiting->reason;
}

const accounting::Breach* Plan::BreachOf(JobId job) const {
  if (snapshot == nullptr) return nullptr;
  const auto found = snapshot->breaches.find(job);
  return found == snapshot->breaches.end() ? nullptr : &found->second;
}

void Plan::ForEachNewHindrance(const Plan* earlier,
                               absl::FunctionRef<void(JobId, const std::string&)> visit) const {
  if (snapshot == nullptr) return;
  const PlanSnapshot* before = earlier != nullptr ? earlier->snapshot.get() : nullptr;
  for (const auto& [reason, jobs] : snapshot->hindered) {
    std::vector<JobId> news;
    if (before != nullptr && before->hindered.contains(reason)) {
      std::ranges::set_difference(jobs, before->hindered.at(reason), std::back_inserter(news));
    } else {
      news = jobs;
    }
    for (const JobId job : news) visit(job, reason);
  }
}

std::optional<absl::Time> Plan::StartOf(JobId job) const {
  const PlanSnapshot::Waiting* waiting = FindWaiting(*this, job);
  if (waiting == nullptr || waiting->start >= planning::kNever) return std::nullopt;
  return planning::ToTime(waiting->start);
}

}  // namespace hpcsched
