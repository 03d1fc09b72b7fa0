#include "core/state/timer_queue.h"

#include <algorithm>

namespace hpcsched::core {
namespace {

constexpr auto kIsDueLater = [](const auto& a, const auto& b) {
  return a.time != b.time ? a.time > b.time : a.timer > b.timer;
};

}  // namespace

void TimerQueue::Set(TimerKey timer, absl::Time when) {
  const bool clears = when == absl::InfiniteFuture();
  size_t& count = counts_[static_cast<size_t>(timer.kind)];
  if (clears) {
    if (count == 0 || times_.erase(timer) == 0) return;
    --count;
  } else {
    const auto [entry, added] = times_.try_emplace(timer, when);
    if (!added && std::exchange(entry->second, when) == when) return;
    count += added ? 1 : 0;
    by_time_.push_back({when, timer});
    std::ranges::push_heap(by_time_, kIsDueLater);
  }
  constexpr size_t kLeastToMakeAnew = 64;
  if (by_time_.size() > kLeastToMakeAnew + (2 * times_.size())) {
    MakeHeap();
  } else if (by_time_.front().timer == timer) {
    DropOutdated();
  }
}

void TimerQueue::DropOutdated() {
  while (!by_time_.empty()) {
    const auto current = times_.find(by_time_.front().timer);
    if (current != times_.end() && current->second == by_time_.front().time) return;
    std::ranges::pop_heap(by_time_, kIsDueLater);
    by_time_.pop_back();
  }
}

void TimerQueue::MakeHeap() {
  by_time_.clear();
  for (const auto& [timer, when] : times_) by_time_.push_back({when, timer});
  std::ranges::make_heap(by_time_, kIsDueLater);
}

void TimerQueue::Shift(absl::Duration by) {
  for (auto& [timer, when] : times_) when += by;
  MakeHeap();
}

absl::Time TimerQueue::Next() const {
  return by_time_.empty() ? absl::InfiniteFuture() : by_time_.front().time;
}

std::optional<TimerKey> TimerQueue::PopDue(absl::Time now) {
  if (by_time_.empty() || by_time_.front().time > now) return std::nullopt;
  const TimerKey timer = by_time_.front().timer;
  Clear(timer);
  return timer;
}

}  // namespace hpcsched::core
