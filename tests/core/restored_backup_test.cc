#include <functional>

#include <gmock/gmock.h>

#include "core/operator.h"

namespace hpcsched::test {
namespace {

using ::testing::HasSubstr;

void Restore(Operator& cluster, const std::function<void()>& backup) {
  cluster.KillController();
  backup();
  ASSERT_TRUE(cluster.StartController().ok());
  cluster.Settle();
}

TEST(RestoredBackup, WaitingJobsAreHeldUntilTheirOwnerReleasesThem) {
  Operator cluster;
  const JobId array = cluster.Submit({.begin = cluster.now() + absl::Minutes(1), .array = "1-2"});
  const auto backup = cluster.BackUp();
  ASSERT_TRUE(cluster.Act(JobAction::kCancel, array).ok());
  const JobId later = cluster.Submit({.hold = true});
  cluster.Pass(absl::Minutes(2));
  Restore(cluster, backup);
  EXPECT_EQ(cluster.State(array), "PENDING JobHeldUser");
  EXPECT_THAT(cluster.job(array).note.str(), HasSubstr("restore from a backup"));
  EXPECT_GT(cluster.Submit({.hold = true}), later);

  ASSERT_TRUE(cluster.Act(JobAction::kRelease, array).ok());
  for (const uint32_t index : {1, 2})
    EXPECT_EQ(cluster.State(cluster.Element(array, index)), "RUNNING");
}

TEST(RestoredBackup, OnlyTheFirstStartHoldsAndSkipsIds) {
  Operator cluster;
  Restore(cluster, cluster.BackUp());
  const JobId id = cluster.Submit({.begin = cluster.now() + absl::Minutes(1)});
  cluster.Restart();
  EXPECT_EQ(cluster.job(id).hold, Hold::kNone);
  EXPECT_EQ(cluster.Submit(), id.next());
}

TEST(RestoredBackup, ASecondRestoreOfItGivesOutOtherIdsAgain) {
  Operator cluster;
  const auto backup = cluster.BackUp();
  Restore(cluster, backup);
  const JobId first = cluster.Submit({.hold = true});
  cluster.Pass(absl::Seconds(1));
  Restore(cluster, backup);
  EXPECT_GT(cluster.Submit(), first);
}

TEST(RestoredBackup, ARunThatGoesOnIsLeftAloneAndOneThatHasEndedIsNotLaunchedAgain) {
  Operator cluster;
  const JobId alive = cluster.Submit();
  const JobId ended = cluster.Submit({.time_limit = absl::Minutes(1)});
  const JobId once = cluster.Submit({.requeue = false});
  const auto backup = cluster.BackUp();
  cluster.Exit(ended);
  cluster.Exit(once);
  cluster.Pass(absl::Minutes(5));
  Restore(cluster, backup);

  EXPECT_EQ(cluster.State(alive), "RUNNING");
  EXPECT_EQ(cluster.job(alive).hold, Hold::kNone);
  EXPECT_EQ(cluster.State(ended), "PENDING JobHeldUser");
  EXPECT_EQ(cluster.State(once), "NODE_FAIL");
  EXPECT_THAT(OutcomeOf(cluster.job(once))->detail.str(), HasSubstr("after the backup"));
  for (const JobId id : {alive, ended, once}) EXPECT_EQ(cluster.TimesBegun(id), 1);
}

TEST(RestoredBackup, ANodeThatComesLateOrNeverRunsNothingAgain) {
  Operator cluster;
  const JobId late = cluster.Submit({.resources = {.required_nodes = "n1"}});
  const JobId never = cluster.Submit({.resources = {.required_nodes = "n2"}});
  const auto backup = cluster.BackUp();
  cluster.Exit(late);
  cluster.Exit(never);
  cluster.Cut(0);
  cluster.Cut(1);
  Restore(cluster, backup);
  cluster.Restart();
  cluster.Heal(0);
  cluster.Pass(absl::Hours(1));
  for (const JobId id : {late, never}) {
    EXPECT_EQ(cluster.State(id), "PENDING JobHeldUser");
    EXPECT_EQ(cluster.TimesBegun(id), 1);
  }
}

TEST(RestoredBackup, AJobInItsControllerPrologIsHeldToo) {
  Operator cluster("PrologSlurmctld=/bin/true");
  const JobId id = cluster.Submit();
  Restore(cluster, cluster.BackUp());
  EXPECT_EQ(cluster.State(id), "PENDING JobHeldUser");
  EXPECT_TRUE(cluster.hooks().empty());
}

}  // namespace
}  // namespace hpcsched::test
