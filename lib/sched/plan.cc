#include "sched/plan.h"

#include <algorithm>

#include "sched/pass/outlook.h"

namespace hpcsched {
namespace {

const Plan::Outlook::Waiting* FindWaiting(const Plan& plan, JobId job) {
  if (plan.outlook == nullptr) return nullptr;
  const auto found = plan.outlook->waiting.find(job);
  return found == plan.outlook->waiting.end() ? nullptr : &found->second;
}

}  // namespace

std::optional<Forecast> Plan::ForecastOf(JobId job) const {
  const Outlook::Waiting* waiting = FindWaiting(*this, job);
  if (waiting == nullptr) return std::nullopt;
  Forecast forecast{.reason = waiting->reason, .start = StartOf(job)};
  if (waiting->slots == nullptr) return forecast;
  for (const planning::Slot slot : *waiting->slots) {
    forecast.nodes.push_back(outlook->inventory->NodeAt(slot));
  }
  std::ranges::sort(forecast.nodes);
  forecast.nodes.erase(std::ranges::unique(forecast.nodes).begin(), forecast.nodes.end());
  return forecast;
}

std::optional<Reason> Plan::ReasonOf(JobId job) const {
  // A listing asks in the order of the ids, and would wait for memory at each.
  constexpr uint32_t kAhead = 8;
  if (outlook != nullptr) outlook->waiting.prefetch(JobId(job.value() + kAhead));
  const Outlook::Waiting* waiting = FindWaiting(*this, job);
  if (waiting == nullptr) return std::nullopt;
  return waiting->reason;
}

const accounting::Breach* Plan::BreachOf(JobId job) const {
  if (outlook == nullptr) return nullptr;
  const auto found = outlook->breaches.find(job);
  return found == outlook->breaches.end() ? nullptr : &found->second;
}

std::optional<absl::Time> Plan::StartOf(JobId job) const {
  const Outlook::Waiting* waiting = FindWaiting(*this, job);
  if (waiting == nullptr || waiting->start >= planning::kNever) return std::nullopt;
  return planning::ToTime(waiting->start);
}

}  // namespace hpcsched
