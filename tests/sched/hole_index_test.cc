// The index of holes against a search of every node, in a plan that is deep enough for many levels.
#include "sched/timeline/hole_index.h"

#include <algorithm>
#include <cstdint>
#include <random>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

namespace hpcsched::planning {
namespace {

using TimeAndSlot = std::pair<Tick, Slot>;

TEST(HoleSize, KeepsTheOrderOfAnyAmountsAndEachInItsField) {
  const auto with = [](int field, int64_t amount, int64_t others) {
    const auto of = [&](int each) { return each == field ? amount : others; };
    return HoleSize(of(0), of(1), of(2), of(3));
  };
  for (int field = 0; field < 4; ++field) {
    for (const int64_t others : {INT64_MIN, int64_t{1}, INT64_MAX}) {
      for (int64_t amount = 1; amount <= kNever; amount *= 2) {
        const HoleSize size = with(field, amount, others);
        EXPECT_TRUE(size.Covers(with(field, amount - 1, others))) << amount;
        EXPECT_TRUE(with(field, INT64_MAX, others).Covers(size)) << amount;
        EXPECT_FALSE(with(field, amount / 2, INT64_MAX).Covers(size)) << amount;
      }
    }
  }
}

class HolesOfAPlan : public testing::TestWithParam<Tick> {
 protected:
  static constexpr Slot kNodes = 24;

  HolesOfAPlan() {
    for (Slot slot = 0; slot < kNodes; ++slot)
      index_.Update({1, slot}, profiles_.emplace_back(0, Amounts{64, 250'000}));
  }

  int64_t UpTo(int64_t most) { return 1 + static_cast<int64_t>(random_() % most); }

  Tick FirstFitOn(Slot slot, Tick from, Tick length, const Amounts& needs) const {
    const auto suffices = [&](AmountsView free) {
      return free[kCpus] >= needs[kCpus] && free[kMemory] >= needs[kMemory];
    };
    return profiles_[slot].Seek(from, length, SIZE_MAX, suffices).start;
  }

  TimeAndSlot ByEveryNode(Tick from, Tick length, const Amounts& needs) const {
    TimeAndSlot first(kNever, 0);
    for (Slot slot = 0; slot < kNodes; ++slot)
      first = std::min(first, {FirstFitOn(slot, from, length, needs), slot});
    return first;
  }

  TimeAndSlot ByTheIndex(Tick from, Tick length, const Amounts& needs) {
    const HoleSize wanted(length, needs[kCpus], needs[kMemory], 0);
    TimeAndSlot first(kNever, 0);
    std::vector<HoleIndex::Spot> spots;
    index_.Across(wanted, Window::Of(from, length), spots);
    for (const HoleIndex::Spot& spot : spots) {
      if (FirstFitOn(spot.moment.slot, from, length, needs) == from)
        first = std::min(first, {from, spot.moment.slot});
    }
    for (HoleIndex::Cursor holes(index_, wanted, {from, kNever}); holes.Advance();) {
      const HoleIndex::Moment moment = holes.spot().moment;
      if (FirstFitOn(moment.slot, moment.time, length, needs) == moment.time) {
        first = std::min(first, {moment.time, moment.slot});
        break;
      }
      ++misled_;
      if (!holes.Correct(profiles_[moment.slot])) spots.push_back(holes.spot());
    }
    for (const HoleIndex::Spot& spot : spots) index_.Correct(spot, profiles_[spot.moment.slot]);
    return first;
  }

  void Hold(Slot slot, Window window, const Amounts& needs) {
    profiles_[slot].Subtract(window, needs);
    index_.Update({window.end, slot}, profiles_[slot]);
  }

  int misled() const { return misled_; }

 private:
  std::mt19937 random_{5};
  std::vector<Profile> profiles_;
  HoleIndex index_{selection::Shape()};
  int misled_ = 0;
};

// The parameter is how many different lengths there are. With few, many holes begin together.
TEST_P(HolesOfAPlan, GiveTheFirstPlaceAndSeldomMislead) {
  constexpr int kJobs = 3000;
  Tick last_start = 1;
  for (int job = 0; job < kJobs; ++job) {
    const Tick length = UpTo(GetParam()) * (kMinute * 1000 / GetParam());
    const Amounts needs = {UpTo(UpTo(32)), UpTo(UpTo(120'000))};
    const Tick from = job % 5 == 0 ? 1 + (last_start * UpTo(11) / 10) : 1;
    const auto [start, slot] = ByEveryNode(from, length, needs);
    ASSERT_EQ(ByTheIndex(from, length, needs), TimeAndSlot(start, slot)) << "job " << job;
    Hold(slot, Window::Of(start, length), needs);
    if (from == 1) last_start = start;
  }
  EXPECT_LT(misled(), 10 * kJobs);
}

INSTANTIATE_TEST_SUITE_P(Lengths, HolesOfAPlan, testing::Values(4, 100'000));

}  // namespace
}  // namespace hpcsched::planning
