#include "node/supervise/waiting_callers.h"

#include <vector>

#include <gmock/gmock.h>

namespace hpcsched::node {
namespace {

TEST(WaitingCallers, StepsTakeTurnsAndEachServesItsLatestCallerThatIsStillThere) {
  const auto hello = [](uint32_t job) { return StepHello{.run = {JobId(job)}}; };
  WaitingCallers waiting;
  for (const uint64_t id : {1U, 2U, 3U, 4U}) waiting.Add({CallerId(id), hello(7)});
  for (const uint64_t id : {5U, 6U}) waiting.Add({CallerId(id), hello(8)});
  waiting.Add({CallerId(7), hello(9)});
  waiting.Remove(CallerId(3), hello(7));
  waiting.Remove(CallerId(7), hello(9));
  waiting.Remove(CallerId(8), hello(10));

  std::vector<uint64_t> served;
  while (const auto next = waiting.TakeNext()) served.push_back(next->id.value());

  EXPECT_THAT(served, testing::ElementsAre(4, 6, 2, 5, 1));
  EXPECT_TRUE(waiting.empty());
}

}  // namespace
}  // namespace hpcsched::node
