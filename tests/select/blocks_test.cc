// Jobs under topology/block, at their start and in the plan.
#include <memory>
#include <string>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "planner/sim_cluster.h"

namespace hpcsched::test {
namespace {

// Four blocks of four nodes, and n17 in none.
SimSetup Racks(absl::string_view sizes = "4,8,16", absl::string_view lines = "") {
  SimSetup setup = Nodes(17, "CPUs=2", absl::StrCat("TopologyPlugin=topology/block\n", lines));
  setup.topology_conf = absl::StrCat(
      "BlockName=a Nodes=n[1-4]\nBlockName=b Nodes=n[5-8]\nBlockName=c Nodes=n[9-12]\n"
      "BlockName=d Nodes=n[13-16]\nBlockSizes=",
      sizes);
  return setup;
}

void Occupy(SimCluster& cluster, absl::string_view nodes, int minutes) {
  ASSERT_EQ(cluster.Start(absl::StrCat("exclusive segment=1 nodelist=", nodes, " time=", minutes)),
            nodes);
}

std::string RefusalInRacks(absl::string_view words) {
  return std::string(SimCluster(Racks()).TrySubmit(words).status().message());
}

TEST(Blocks, AJobTakesTheFullestBlockThatHoldsIt) {
  SimCluster cluster(Racks());
  Occupy(cluster, "n[5-7,9]", 60);
  EXPECT_EQ(cluster.Start("nodes=3 exclusive time=60"), "n[10-12]");
  EXPECT_EQ(cluster.Start("exclusive time=60"), "n8");
  EXPECT_EQ(cluster.Start("ntasks=8 time=60"), "n[1-4]");
}

TEST(Blocks, AJobWaitsForOneBlockAndIsNotDelayedThere) {
  SimCluster cluster(Racks());
  Occupy(cluster, "n[1,9,13]", 90);
  Occupy(cluster, "n5", 30);
  const JobId whole = cluster.Submit("nodes=4 exclusive time=60");
  cluster.Plan();
  EXPECT_EQ(cluster.PlannedStartOf(whole), 30);
  EXPECT_EQ(cluster.Start("nodes=3 exclusive time=60 nodelist=n6"), "");
  EXPECT_EQ(cluster.Start("nodes=3 exclusive time=30 nodelist=n6"), "n[6-8]");
  cluster.RunUntilIdle();
  EXPECT_EQ(cluster.StartOf(whole), 30);
  EXPECT_EQ(cluster.NodesOf(whole), "n[5-8]");
}

TEST(Blocks, ALargerJobKeepsToTheNextSizeIfThatIsEnforced) {
  for (const bool is_enforced : {true, false}) {
    SimCluster cluster(Racks(is_enforced ? "4,8" : "4"));
    Occupy(cluster, "n[1,13]", 60);
    EXPECT_EQ(cluster.Start("nodes=8 exclusive time=60"), is_enforced ? "" : "n[5-12]");
  }
}

TEST(Blocks, ALargerJobUsesNoMoreBlocksThanItNeeds) {
  SimCluster cluster(Racks("4"));
  Occupy(cluster, "n[1-2,5-6,9-10,13-14]", 60);
  EXPECT_EQ(cluster.Start("nodes=5 exclusive time=60"), "");
  EXPECT_EQ(cluster.Start("nodes=2-8 exclusive time=60"), "n[3-4]");
}

TEST(Blocks, SegmentsFillTheGaps) {
  SimCluster cluster(Racks());
  Occupy(cluster, "n[1-3,5,13-14]", 60);
  EXPECT_EQ(cluster.Start("nodes=4 segment=2 exclusive time=60"), "n[6-7,15-16]");
  EXPECT_EQ(cluster.Start("nodes=6 segment=2 exclusive time=60"), "");
  EXPECT_EQ(cluster.Start("nodes=2 segment=1 exclusive time=60"), "n[4,8]");
}

TEST(Blocks, WhatNoBlocksCouldHoldIsRefused) {
  EXPECT_THAT(RefusalInRacks("nodes=5 segment=2"), testing::HasSubstr("whole segments of 2"));
  EXPECT_THAT(RefusalInRacks("nodelist=n[4-5]"), testing::HasSubstr("within one block"));
  EXPECT_THAT(RefusalInRacks("nodes=15 segment=3"), testing::HasSubstr("in segments of 3"));
  EXPECT_THAT(RefusalInRacks("nodelist=n[16-17]"), testing::HasSubstr("n17 is in no block"));
  EXPECT_EQ(SimCluster(Racks()).Start("nodelist=n17 time=1"), "n17");
}

TEST(Blocks, APluginThatKnowsNoneChoosesWithinOne) {
  class LastFirst final : public SelectPlugin {
    void Select(const SelectQuery& query, PlacementBuilder& placement) const override {
      size_t count = 0;
      while (query.candidate(count) != nullptr) ++count;
      while (count > 0 && placement.WantsMore())
        placement.Take(query.candidate(--count)->node).IgnoreError();
    }
  };
  SimSetup setup = Racks();
  setup.select = std::make_shared<const LastFirst>();
  SimCluster cluster(setup);
  Occupy(cluster, "n[5,13-15]", 60);
  EXPECT_EQ(cluster.Start("nodes=2 exclusive time=60"), "n[7-8]");
}

TEST(ExclusiveTopo, NoOtherJobRunsInTheBlock) {
  SimCluster cluster(Racks());
  cluster.Start("nodelist=n2 time=20");
  const JobId alone = cluster.Submit("nodelist=n1 exclusive=topo time=30");
  const JobId behind = cluster.Submit("nodelist=n3 time=25");
  cluster.Plan();
  EXPECT_EQ(cluster.PlannedStartOf(alone), 20);
  EXPECT_EQ(cluster.PlannedStartOf(behind), 50);
  cluster.RunUntilIdle();
  EXPECT_EQ(cluster.StartOf(alone), 20);
  EXPECT_EQ(cluster.NodesOf(alone), "n1");
  EXPECT_EQ(cluster.StartOf(behind), 50);
}

TEST(ExclusiveTopo, ANeighbourMayBeDownButNotInUseByAnotherPartition) {
  SimCluster cluster(Racks("4", "PartitionName=own Nodes=n[1-2] ExclusiveTopo=YES"));
  cluster.Start("nodelist=n4 time=20");
  cluster.SetUsable("n[3-4]", false);
  const JobId first = cluster.Submit("partition=own time=10");
  const JobId second = cluster.Submit("partition=own time=10");
  cluster.RunUntilIdle();
  EXPECT_EQ(cluster.StartOf(first), 20);
  EXPECT_EQ(cluster.StartOf(second), 30);
}

TEST(ExclusiveTopo, ItPreemptsTheJobsOnItsNeighbours) {
  SimCluster cluster(Racks("4",
                           "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n"
                           "PartitionName=urgent Nodes=n1 PriorityTier=2"));
  const JobId neighbour = cluster.Submit("nodelist=n4 time=60");
  cluster.Start("nodelist=n5 time=60");
  const JobId urgent = cluster.Submit("partition=urgent exclusive=topo time=10");
  cluster.RunUntilIdle();
  EXPECT_THAT(cluster.preempted(), testing::ElementsAre(neighbour));
  EXPECT_EQ(cluster.StartOf(urgent), 0.5);
}

TEST(ExclusiveTopo, UnderATreeItKeepsTheLeafSwitch) {
  SimSetup setup = Nodes(4, "CPUs=1", "TopologyPlugin=topology/tree");
  setup.topology_conf =
      "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-4]\nSwitchName=top Switches=a,b";
  SimCluster cluster(setup);
  EXPECT_EQ(cluster.Start("exclusive=topo time=60"), "n1");
  EXPECT_EQ(cluster.Start("time=60"), "n3");
}

}  // namespace
}  // namespace hpcsched::test
