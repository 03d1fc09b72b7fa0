#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "planner/sim_cluster.h"

namespace hpcsched::test {
namespace {

// Partitions "main", "middle" and "urgent" are in rising tiers.
SimSetup Tiers(int nodes, absl::string_view mode, absl::string_view extra_lines = "") {
  return Nodes(nodes, "CPUs=4 RealMemory=4000",
               absl::StrCat("PreemptType=preempt/partition_prio\nPreemptMode=", mode,
                            "\nPartitionName=middle Nodes=ALL PriorityTier=2"
                            "\nPartitionName=urgent Nodes=ALL PriorityTier=3 PreemptMode=OFF\n",
                            extra_lines));
}

std::vector<uint32_t> Victims(const SimCluster& cluster) {
  std::vector<uint32_t> ids;
  for (const JobId job : cluster.preempted()) ids.push_back(job.value());
  std::ranges::sort(ids);
  return ids;
}

TEST(Preemption, NobodyGivesWayWhileThereIsRoom) {
  SimCluster cluster(Tiers(2, "CANCEL"));
  cluster.Start("exclusive time=60");
  EXPECT_EQ(cluster.Start("exclusive time=60 partition=urgent"), "n2");
  EXPECT_THAT(Victims(cluster), testing::IsEmpty());
}

TEST(Preemption, OneLargeVictimIsBetterThanManySmallOnes) {
  SimCluster cluster(Tiers(2, "CANCEL"));
  cluster.Start("exclusive time=60");
  for (int job = 0; job < 4; ++job) cluster.Start("time=60");
  const JobId urgent = cluster.Submit("exclusive time=10 partition=urgent");
  cluster.RunUntilIdle();
  EXPECT_THAT(Victims(cluster), testing::ElementsAre(1));
  EXPECT_EQ(cluster.StartOf(urgent), 0.5);
}

TEST(Preemption, TheSmallestVictimThatIsEnoughGoes) {
  SimCluster cluster(Tiers(1, "CANCEL"));
  cluster.Start("ntasks=3 time=60");
  cluster.Start("ntasks=1 time=60");
  cluster.Start("ntasks=1 time=10 partition=urgent");
  EXPECT_THAT(Victims(cluster), testing::ElementsAre(2));
}

TEST(Preemption, VictimsAreAllOnTheNodeThatIsTaken) {
  SimCluster cluster(Tiers(3, "CANCEL"));
  for (int job = 0; job < 6; ++job) cluster.Start("ntasks=2 time=60");
  const JobId urgent = cluster.Submit("exclusive time=10 partition=urgent");
  cluster.RunUntilIdle();
  ASSERT_EQ(cluster.preempted().size(), 2);
  for (const JobId job : cluster.preempted())
    EXPECT_EQ(cluster.NodesOf(job), cluster.NodesOf(urgent));
}

TEST(Preemption, TheLowestTierGoesFirstAndAnEqualTierNever) {
  SimCluster cluster(Tiers(2, "CANCEL"));
  cluster.Start("exclusive time=60");
  cluster.Start("exclusive time=60 partition=middle");
  cluster.Start("nodes=2 exclusive time=10 partition=middle");
  EXPECT_THAT(Victims(cluster), testing::IsEmpty());
  cluster.Start("exclusive time=10 partition=urgent");
  EXPECT_THAT(Victims(cluster), testing::ElementsAre(1));
}

TEST(Preemption, APreemptorWaitsForItsVictimAndChoosesNoOther) {
  SimCluster cluster(Tiers(2, "REQUEUE"));
  cluster.Start("exclusive time=60");
  cluster.Start("exclusive time=60");
  const JobId urgent = cluster.Submit("exclusive time=10 partition=urgent");
  cluster.RunFor(absl::Seconds(10));
  cluster.RunUntilIdle();
  ASSERT_EQ(cluster.preempted().size(), 1);
  EXPECT_EQ(cluster.StartOf(urgent), 0.5);
  EXPECT_EQ(cluster.RunsOf(cluster.preempted().front()).size(), 2) << "the victim runs again";
}

TEST(Preemption, AJobIsSparedForItsExemptTime) {
  SimCluster cluster(Tiers(1, "CANCEL", "PreemptExemptTime=00:20:00"));
  cluster.Start("exclusive time=60");
  const JobId urgent = cluster.Submit("exclusive time=10 partition=urgent");
  cluster.RunUntilIdle();
  EXPECT_EQ(cluster.StartOf(urgent), 20.5);
}

TEST(Preemption, ASuspendedJobResumesBeforeAnyOtherOfItsTier) {
  SimCluster cluster(Tiers(1, "SUSPEND,GANG"));
  cluster.Start("ntasks=4 mem=1000 time=60");
  const JobId next = cluster.Submit("ntasks=1 mem=1000 time=5");
  EXPECT_EQ(cluster.Start("ntasks=2 mem=1000 time=10 partition=urgent"), "n1");
  cluster.RunUntilIdle();
  EXPECT_EQ(cluster.StartOf(next), 70);
}

TEST(Preemption, SuspensionFreesNoMemory) {
  SimCluster cluster(Tiers(1, "SUSPEND,GANG"));
  cluster.Start("ntasks=4 mem=3000 time=60");
  EXPECT_EQ(cluster.Start("mem=2000 time=10 partition=urgent"), "");
  EXPECT_THAT(Victims(cluster), testing::IsEmpty());
}

TEST(Preemption, ComponentsDoNotGoAheadOfAJobThatCanPreemptOneOfThem) {
  SimCluster cluster(Tiers(2, "REQUEUE"));
  const JobId components = cluster.Submit("partition=urgent exclusive time=5 : exclusive time=5");
  const JobId plain = cluster.Submit("partition=urgent exclusive time=10");
  cluster.RunUntilIdle();
  EXPECT_EQ(cluster.StartOf(plain), 0);
  EXPECT_EQ(cluster.StartOf(components), 10);
  EXPECT_THAT(Victims(cluster), testing::IsEmpty());
}

TEST(Preemption, ASuspendedJobStaysSoBesideAnExclusiveUser) {
  SimCluster cluster(Tiers(1, "SUSPEND,GANG"));
  cluster.Start("mem=10 time=5", {.user = UserId(1)});
  EXPECT_EQ(cluster.Start("exclusive=user mem=10 time=10 partition=urgent", {.user = UserId(2)}),
            "n1");
  cluster.RunFor(absl::Minutes(9));
  EXPECT_TRUE(cluster.RunsOf(JobId(1)).front()->suspended);
}

TEST(Preemption, AHeterogeneousJobPreemptsNobody) {
  SimCluster cluster(Tiers(2, "CANCEL"));
  cluster.Start("nodes=2 exclusive time=60");
  cluster.Start("partition=urgent time=5 : partition=urgent time=5");
  EXPECT_THAT(Victims(cluster), testing::IsEmpty());
}

}  // namespace
}  // namespace hpcsched::test
