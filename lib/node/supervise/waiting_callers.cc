#include "node/supervise/waiting_callers.h"

#include <iterator>
#include <utility>

namespace hpcsched::node {

void WaitingCallers::Add(Caller caller) {
  std::map<CallerId, StepHello>& callers = by_step_[WorkOf(caller.hello)];
  callers.emplace(caller.id, std::move(caller.hello));
}

void WaitingCallers::Remove(CallerId id, const StepHello& hello) {
  const auto step = by_step_.find(WorkOf(hello));
  if (step == by_step_.end()) return;
  step->second.erase(id);
  if (step->second.empty()) by_step_.erase(step);
}

std::optional<WaitingCallers::Caller> WaitingCallers::TakeNext() {
  if (by_step_.empty()) return std::nullopt;
  auto step = by_step_.upper_bound(last_served_);
  if (step == by_step_.end()) step = by_step_.begin();
  last_served_ = step->first;
  auto latest = step->second.extract(std::prev(step->second.end()));
  if (step->second.empty()) by_step_.erase(step);
  return Caller{latest.key(), std::move(latest.mapped())};
}

}  // namespace hpcsched::node
