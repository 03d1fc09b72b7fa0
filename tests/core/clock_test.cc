#include <gtest/gtest.h>

#include "core/operator.h"

namespace hpcsched::test {
namespace {

TEST(ClockJump, ARunningJobKeepsTheTimeThatItHadLeft) {
  for (const absl::Duration by : {absl::Hours(48), absl::Hours(-48)}) {
    Operator cluster;
    const JobId id = cluster.Submit(WholeNodes(1, absl::Minutes(10)));
    cluster.Pass(absl::Minutes(4));
    cluster.JumpControllersClock(by);
    cluster.Pass(absl::Minutes(6) - absl::Seconds(1));
    EXPECT_EQ(cluster.State(id), "RUNNING");
    cluster.Pass(absl::Seconds(1));
    EXPECT_EQ(cluster.State(id), "TIMEOUT");
  }
}

TEST(ClockJump, ASilentNodeKeepsItsGrace) {
  Operator cluster("SlurmdTimeout=60");
  cluster.Cut(0);
  cluster.JumpControllersClock(absl::Hours(1));
  cluster.Pass(absl::Seconds(59));
  EXPECT_FALSE(cluster.NodeState(0).down);
  cluster.Pass(absl::Seconds(1));
  EXPECT_TRUE(cluster.NodeState(0).down);
}

TEST(ClockJump, ADateToBeginAtFollowsTheClock) {
  Operator cluster;
  JobRequest request;
  request.begin = cluster.now() + absl::Hours(1);
  const JobId id = cluster.Submit(request);
  cluster.JumpControllersClock(absl::Minutes(50));
  cluster.Pass(absl::Minutes(9));
  EXPECT_NE(cluster.State(id), "RUNNING");
  cluster.Pass(absl::Minutes(1));
  EXPECT_EQ(cluster.State(id), "RUNNING");
}

TEST(ClockJump, ADateToBeginAtMayLieBeforeTheSubmission) {
  Operator cluster;
  JobRequest request;
  request.begin = cluster.now() - absl::Minutes(30);
  request.hold = true;
  const JobId id = cluster.Submit(request);
  cluster.KillController();
  cluster.JumpControllersClock(absl::Hours(-1));
  ASSERT_TRUE(cluster.StartController().ok());
  cluster.Settle();
  ASSERT_TRUE(
      cluster.Do(JobActionRequest{.filter = {.ids = {{.id = id}}}, .action = JobAction::kRelease})
          .ok());
  cluster.Pass(absl::Minutes(29));
  EXPECT_NE(cluster.State(id), "RUNNING");
  cluster.Pass(absl::Minutes(1));
  EXPECT_EQ(cluster.State(id), "RUNNING");
}

}  // namespace
}  // namespace hpcsched::test
