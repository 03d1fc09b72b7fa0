#include "sched/timeline/split_node.h"

#include <algorithm>
#include <functional>

namespace hpcsched::planning {

void SplitNode::KeepFor(const SetAside& aside, Tick until) {
  const Tick now = unheld_.StartOf(0);
  Amounts negated = aside.PartOn(slot_)->kept;
  std::ranges::transform(negated, negated.begin(), std::negate());
  Profile profile(now, Amounts(negated.size()), 2 * aside.windows.size());
  for (const Window each : aside.windows) {
    const Window window = aside.At(each, now);
    profile.Subtract({window.start, std::min(window.end, until)}, negated);
  }
  kept_.push_back({&aside, std::move(profile)});
}

void SplitNode::ConfineTo(const SetAside& aside) {
  own_ = Unused{&aside, Profile(unheld_.StartOf(0), aside.PartOn(slot_)->most)};
}

void SplitNode::Attribute(absl::string_view reservation, Window window, AmountsView amounts) {
  if (own_ && own_->aside->name == reservation) own_->profile.Subtract(window, amounts);
  for (Unused& kept : kept_) {
    if (kept.aside->name == reservation) kept.profile.Subtract(window, amounts);
  }
}

void SplitNode::Hold(absl::string_view reservation, Window window, AmountsView amounts) {
  unheld_.Subtract(window, amounts);
  Attribute(reservation, window, amounts);
}

Profile SplitNode::Open() const {
  std::optional<Profile> open;
  Amounts free;
  for (Tick time = unheld_.StartOf(0), next = kNever; time < kNever;
       time = std::exchange(next, kNever)) {
    const auto present = [time, &next](const Profile& profile) {
      const size_t step = profile.StepAt(time);
      next = std::min(next, profile.EndOf(step));
      return profile.AmountsOf(step);
    };
    const AmountsView unheld = present(unheld_);
    free.assign(unheld.begin(), unheld.end());
    for (const Unused& kept : kept_) {
      std::ranges::transform(
          free, present(kept.profile), free.begin(),
          [](int64_t all, int64_t unused) { return all - std::max<int64_t>(unused, 0); });
    }
    if (own_) std::ranges::transform(free, present(own_->profile), free.begin(), std::ranges::min);
    if (!open) {
      open.emplace(time, free, unheld_.size());
    } else if (!std::ranges::equal(open->AmountsOf(open->size() - 1), free)) {
      std::ranges::copy(free, open->LastFrom(time).begin());
    }
  }
  return std::move(open).value_or(unheld_);
}

}  // namespace hpcsched::planning
