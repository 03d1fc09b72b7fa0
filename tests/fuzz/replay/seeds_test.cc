#include <algorithm>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "fuzz/targets/targets.h"

namespace hpcsched::fuzz {
namespace {

class FuzzSeeds : public testing::TestWithParam<Target> {};

// A seed that is refused at its first byte would lead the fuzzer nowhere.
TEST_P(FuzzSeeds, BreakNothingAndMostAreAccepted) {
  const std::vector<std::string> seeds = SeedsOf(GetParam());
  const auto accepted = static_cast<size_t>(std::ranges::count_if(seeds, GetParam().run));
  EXPECT_GT(accepted, seeds.size() / 2) << "of " << seeds.size();
}

INSTANTIATE_TEST_SUITE_P(Targets, FuzzSeeds, testing::ValuesIn(kTargets),
                         [](const auto& target) { return std::string(target.param.name); });

}  // namespace
}  // namespace hpcsched::fuzz
