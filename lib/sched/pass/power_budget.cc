#include "sched/pass/power_budget.h"

#include <algorithm>
#include <cstddef>

#include "config/settings.h"
#include "sched/pass/draft.h"

namespace hpcsched::planning {

std::optional<PowerBudget> PowerBudget::Of(const SchedView& view) {
  if (!view.sleepers->saves_power()) return std::nullopt;
  const int64_t limit = SettingsOf(view.inventory->config()).power.max_powered_nodes;
  if (limit == 0) return std::nullopt;
  PowerBudget budget;
  budget.powered_ = view.sleepers->powered();
  Bitstring off = Bitstring::Full(view.inventory->size()) - budget.powered_;
  // This is worked out for each start. Only a suspended run leaves all of a node's CPUs free.
  if (!view.held_resources.has_suspended_runs()) off -= view.held_resources.idle();
  for (const size_t slot : off) {
    if (view.HasRunsOn(slot)) budget.powered_.Set(slot);
  }
  budget.spare_ = std::max<int64_t>(limit - static_cast<int64_t>(budget.powered_.Count()), 0);
  return budget;
}

bool PowerBudget::Take(Slot slot) {
  if (powered_.Test(slot)) return true;
  if (spare_ == 0) return false;
  --spare_;
  powered_.Set(slot);
  return true;
}

void PowerBudget::Take(const Fit& fit) {
  for (const Slot slot : SlotsByNeed(fit)) Take(slot);
}

bool PowerBudget::Allows(const Fit& fit) const {
  PowerBudget left = *this;
  return std::ranges::all_of(fit.parts, [&left](const Fit::Part& part) {
    return std::ranges::all_of(part.placement, [&left](const selection::PlacedNode& node) {
      return left.Take(node.slot);
    });
  });
}

Bitstring PowerBudget::SlotsInsteadOf(const Fit& fit) const {
  PowerBudget left = *this;
  left.Take(fit);
  return left.powered_;
}

}  // namespace hpcsched::planning
