#include "core/state/timer_queue.h"

#include <algorithm>
#include <map>
#include <random>

#include <gtest/gtest.h>

namespace hpcsched::core {
namespace {

TEST(TimerQueue, GivesOnlyEachTimersLatestTimeAndTheEarliestFirst) {
  std::mt19937 random(7);
  TimerQueue queue;
  std::map<TimerKey, absl::Time> set;
  for (int step = 0; step < 4000; ++step) {
    const TimerKey timer{random() % 8 == 0 ? TimerKind::kReboot : TimerKind::kJob,
                         static_cast<uint32_t>(random() % 20)};
    // The first timer stays ahead for long, so that outdated ones pile up behind it.
    if (step % 1000 == 0)
      queue.Set({TimerKind::kPass}, set[{TimerKind::kPass}] = absl::UnixEpoch());
    if (random() % 3 == 0) {
      queue.Clear(timer);
      set.erase(timer);
    } else {
      queue.Set(timer, set[timer] = absl::FromUnixSeconds(1 + (random() % 10)));
    }
    ASSERT_EQ(queue.size(), set.size());
    if (set.empty()) continue;
    const auto [first, due] =
        *std::ranges::min_element(set, {}, [](const auto& entry) { return entry.second; });
    ASSERT_EQ(queue.Next(), due);
    ASSERT_EQ(queue.PopDue(due - absl::Seconds(1)), std::nullopt);
    if (step % 1000 < 500 || random() % 4 > 0) continue;
    ASSERT_EQ(queue.PopDue(due), first);
    set.erase(first);
  }
}

}  // namespace
}  // namespace hpcsched::core
