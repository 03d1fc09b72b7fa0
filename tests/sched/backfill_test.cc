#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "planner/sim_cluster.h"
#include "sched/planner.h"

namespace hpcsched::test {
namespace {

using testing::ElementsAre;

SimSetup OneCpuNodes(int count, absl::string_view extra_lines = "") {
  return Nodes(count, "CPUs=1", extra_lines);
}

// Submits all at once, and returns the minute at which each starts.
std::vector<double> Starts(const SimSetup& setup, const std::vector<std::string>& jobs) {
  SimCluster cluster(setup);
  for (const std::string& words : jobs) cluster.Submit(words);
  cluster.RunUntilIdle();
  std::vector<double> starts;
  for (uint32_t id = 1; id <= jobs.size(); ++id) starts.push_back(cluster.StartOf(JobId(id)));
  return starts;
}

TEST(Backfill, AShortJobStartsEarlyWithoutDelayingTheBlockedJob) {
  const std::vector<std::string> jobs = {"nodes=3 time=60", "nodes=4 time=60", "time=90",
                                         "time=60"};
  EXPECT_THAT(Starts(OneCpuNodes(4), jobs), ElementsAre(0, 60, 120, 0));
  EXPECT_THAT(Starts(OneCpuNodes(4, "SchedulerType=sched/builtin"), jobs),
              ElementsAre(0, 60, 120, 120));
}

TEST(Backfill, TheDepthSaysHowManyJobsAreProtected) {
  const std::vector<std::string> jobs = {"nodes=3 time=60", "nodes=2 time=60", "nodes=4 time=60",
                                         "time=200"};
  EXPECT_THAT(Starts(OneCpuNodes(4, "SchedulerType=sched/easy"), jobs), ElementsAre(0, 60, 200, 0));
  EXPECT_THAT(Starts(OneCpuNodes(4, "SchedulerParameters=bf_reservation_depth=1"), jobs),
              ElementsAre(0, 60, 200, 0));
  EXPECT_THAT(Starts(OneCpuNodes(4, "SchedulerParameters=bf_reservation_depth=2"), jobs),
              ElementsAre(0, 60, 120, 180));
}

TEST(Backfill, ReservesCpusMemoryAndGpusWithinANode) {
  const SimSetup node = Nodes(1, "CPUs=8 RealMemory=8000 Gres=gpu:2");
  EXPECT_THAT(Starts(node, {"mem=5000 time=60", "mem=6000 time=60", "mem=3000 time=90",
                            "mem=2000 time=90"}),
              ElementsAre(0, 60, 120, 0));
  EXPECT_THAT(Starts(node, {"gpus=1 time=60", "gpus=2 time=60", "gpus=1 time=90", "time=900"}),
              ElementsAre(0, 60, 120, 0));
  EXPECT_THAT(Starts(node, {"ntasks=4 time=60", "ntasks=6 time=60", "ntasks=3 time=90",
                            "ntasks=2 time=90"}),
              ElementsAre(0, 60, 120, 0));
}

TEST(Backfill, ReservesLicences) {
  EXPECT_THAT(Starts(OneCpuNodes(4, "Licenses=solver:2"),
                     {"licenses=solver:1 time=60", "licenses=solver:2 time=60",
                      "licenses=solver:1 time=90", "licenses=solver:1 time=30"}),
              ElementsAre(0, 60, 120, 0));
}

TEST(Backfill, TimeMinIsStretchedToFillTheGap) {
  SimCluster cluster(OneCpuNodes(2));
  cluster.Submit("time=45");
  cluster.Submit("nodes=2 time=60");
  EXPECT_EQ(cluster.Start("time=120 time-min=50"), "");
  EXPECT_EQ(cluster.Start("time=120 time-min=10"), "n2");
  EXPECT_EQ(cluster.RunsOf(cluster.last_job()).front()->time_limit, absl::Minutes(45));
}

TEST(Backfill, NothingIsReservedBeforeABeginTimeOrForAMissedDeadline) {
  EXPECT_THAT(Starts(OneCpuNodes(1), {"begin=30 time=60", "time=40", "time=30"}),
              ElementsAre(40, 0, 100));
  EXPECT_THAT(Starts(OneCpuNodes(1), {"time=60", "time=30 deadline=89", "time=30 deadline=90"}),
              ElementsAre(0, -1, 60));
}

TEST(Backfill, AJobRunsInWhicheverOfItsPartitionsIsFreeFirst) {
  SimCluster cluster(OneCpuNodes(2, "PartitionName=a Nodes=n1\nPartitionName=b Nodes=n2"));
  cluster.Submit("partition=a time=60");
  cluster.Submit("partition=b time=20");
  const JobId either = cluster.Submit("partition=a,b time=10");
  cluster.RunUntilIdle();
  EXPECT_EQ(cluster.StartOf(either), 20);
  EXPECT_EQ(cluster.RunsOf(either).front()->partition->name, "b");
}

TEST(Backfill, AHigherTierGoesBeforeAHigherPriority) {
  EXPECT_THAT(Starts(OneCpuNodes(1, "PartitionName=top Nodes=ALL PriorityTier=2"),
                     {"time=10", "time=10 priority=9", "time=10 partition=top"}),
              ElementsAre(20, 10, 0));
}

TEST(Backfill, FirstComeHoldsUpOnlyThePartitionsThatShareNodes) {
  EXPECT_THAT(Starts(OneCpuNodes(3,
                                 "SchedulerType=sched/builtin\nPartitionName=a Nodes=n[1-2]\n"
                                 "PartitionName=b Nodes=n3"),
                     {"partition=a time=60", "partition=a nodes=2 time=60", "partition=a time=5",
                      "partition=b time=5"}),
              ElementsAre(0, 60, 120, 0));
}

TEST(Backfill, ComponentsAreReservedAndStartedTogether) {
  SimCluster cluster(OneCpuNodes(3));
  cluster.Submit("nodelist=n3 time=60");
  const JobId both = cluster.Submit("nodes=2 time=30 : nodelist=n3 time=30");
  const JobId too_long = cluster.Submit("time=61");
  cluster.RunUntilIdle();
  ASSERT_EQ(cluster.RunsOf(both).size(), 2);
  for (const AuditedRun* run : cluster.RunsOf(both))
    EXPECT_EQ(run->started, kEpoch + absl::Hours(1));
  EXPECT_EQ(cluster.StartOf(too_long), 90);
}

TEST(Backfill, AnArrayStartsWhatFitsAndReservesForTheRest) {
  SimCluster cluster(OneCpuNodes(2));
  const JobId array = cluster.Submit("time=10", {.elements = 5});
  const JobId after = cluster.Submit("nodes=2 time=10");
  cluster.Plan();
  EXPECT_EQ(cluster.RunsOf(array).size(), 2);
  EXPECT_EQ(cluster.PlannedStartOf(after), 30);
}

TEST(Backfill, ANodeInItsEpilogIsPlannedForButNotGiven) {
  SimCluster cluster(OneCpuNodes(2));
  cluster.Start("nodes=2 time=60");
  const RunId run{JobId(1), RunNumber(0)};
  cluster.state().MarkEnding(run, kEpoch + absl::Minutes(2));
  cluster.state().ReleaseNode(run, NodeIndex(0));
  const JobId wide = cluster.Submit("nodes=2 time=10");
  EXPECT_EQ(cluster.Start("time=3"), "");
  EXPECT_EQ(cluster.PlannedStartOf(wide), 2);
}

TEST(Backfill, AJobThatNeedsADownNodeHoldsNobodyUp) {
  SimCluster cluster(OneCpuNodes(2, "SchedulerType=sched/builtin"));
  cluster.SetUsable("n2", false);
  const JobId wide = cluster.Submit("nodes=2 time=10");
  EXPECT_EQ(cluster.Start("time=10"), "n1");
  EXPECT_EQ(cluster.ReasonOf(wide), "ReqNodeNotAvail");
}

TEST(Backfill, JobsWithoutALimitStopPassingOneThatHasWaited) {
  SimCluster cluster(OneCpuNodes(3));
  cluster.Start("");
  cluster.Submit("nodes=3");
  EXPECT_EQ(cluster.Start(""), "n2");
  cluster.RunFor(absl::Minutes(15));
  EXPECT_EQ(cluster.Start(""), "");
  EXPECT_EQ(cluster.Start("time=10"), "n3");
}

TEST(Limits, NothingIsReservedPastTheWindow) {
  const std::vector<std::string> jobs = {"time=120", "nodes=2 time=60", "time=200"};
  EXPECT_THAT(Starts(OneCpuNodes(2, "SchedulerParameters=bf_window=120"), jobs),
              ElementsAre(0, 120, 180));
  EXPECT_THAT(Starts(OneCpuNodes(2, "SchedulerParameters=bf_window=119"), jobs),
              ElementsAre(0, 200, 0));
}

TEST(Limits, JobsPastALimitAreNotTried) {
  for (const char* limit : {"bf_max_job_test", "bf_max_job_user", "bf_max_job_part"}) {
    for (const int count : {2, 3}) {
      SimCluster cluster(OneCpuNodes(2, absl::StrCat("SchedulerParameters=", limit, "=", count)));
      cluster.Submit("time=60");
      cluster.Submit("nodes=2 time=60");
      cluster.Submit("nodes=2 time=60");
      EXPECT_EQ(cluster.Start("time=5"), count == 3 ? "n2" : "") << limit;
    }
  }
}

TEST(Limits, OneUsersLimitLeavesOthersTheirTurn) {
  SimCluster cluster(OneCpuNodes(2, "SchedulerParameters=bf_max_job_user=1"));
  cluster.Submit("time=60");
  cluster.Submit("nodes=2 time=60");
  EXPECT_EQ(cluster.Start("time=5"), "");
  EXPECT_EQ(cluster.Start("time=5", {.user = UserId(7)}), "n2");
}

TEST(Forecast, GivesEachJobItsReasonAndStart) {
  SimCluster cluster(OneCpuNodes(2, "Licenses=solver:1"));
  cluster.Submit("nodes=2 licenses=solver:1 time=60");
  const JobId first = cluster.Submit("nodes=2 time=30");
  const JobId second = cluster.Submit("time=30");
  const JobId licensed = cluster.Submit("licenses=solver:1 time=30");
  const JobId later = cluster.Submit("begin=500 time=30");
  cluster.Plan();
  std::vector<std::string> seen;
  for (const JobId job : {first, second, licensed, later}) {
    seen.push_back(absl::StrCat(cluster.ReasonOf(job), " ", cluster.PlannedStartOf(job)));
  }
  EXPECT_THAT(seen, ElementsAre("Resources 60", "Priority 90", "Licenses 90", "BeginTime 500"));
}

bool StartsAtOnce(SimCluster& cluster, absl::string_view words) {
  const JobId job = cluster.Submit(words);
  const bool starts = !cluster.state().StartBetweenPasses(job, &cluster.plan(), kEpoch).empty();
  cluster.Cancel(job);
  return starts;
}

TEST(BetweenPasses, ANewJobStartsOnlyIfItDelaysNoReservation) {
  SimCluster cluster(OneCpuNodes(2));
  cluster.Start("time=60");
  cluster.Start("nodes=2 time=60");
  EXPECT_TRUE(StartsAtOnce(cluster, "time=60"));
  EXPECT_FALSE(StartsAtOnce(cluster, "time=61"));
  cluster.Submit("time=5");
  EXPECT_FALSE(StartsAtOnce(cluster, "time=5")) << "it would overtake a job that no pass has seen";
}

// A brief job is backfilled and ends. Whether the next one then starts without a pass.
bool StartsAtOnceAfterABriefJob(absl::FunctionRef<void(SimCluster&)> meanwhile) {
  SimCluster cluster(OneCpuNodes(2));
  cluster.Start("time=60");
  cluster.Start("nodes=2 time=60");
  const JobId brief = cluster.Submit("time=5");
  meanwhile(cluster);
  EXPECT_EQ(cluster.NodesOf(brief), "n2");
  cluster.state().Release({brief, RunNumber(1)});
  return StartsAtOnce(cluster, "time=1");
}

TEST(BetweenPasses, AJobThatCameAndWentInAGapLeavesThePlanCurrent) {
  EXPECT_TRUE(StartsAtOnceAfterABriefJob([](SimCluster& cluster) { cluster.Plan(); }));
}

TEST(BetweenPasses, RoomThatOthersWerePlannedAroundIsLeftToAPass) {
  EXPECT_FALSE(StartsAtOnceAfterABriefJob([](SimCluster& cluster) {
    cluster.Plan();
    cluster.Start("time=5");
  })) << "a later pass saw it run";
  EXPECT_FALSE(StartsAtOnceAfterABriefJob([](SimCluster& cluster) { cluster.Start("time=5"); }))
      << "the pass that started it planned a job behind it";
}

TEST(StalePlans, AStartIsRefusedOnceItsNodeOrJobHasChanged) {
  SimCluster cluster(OneCpuNodes(3));
  for (int job = 0; job < 3; ++job) cluster.Submit("time=10");
  const Plan plan = MakePlan(*cluster.state().Copy(), kEpoch, cluster.policy());
  ASSERT_EQ(plan.starts.size(), 3);
  cluster.SetUsable("n1", false);
  cluster.Cancel(JobId(2));
  EXPECT_FALSE(cluster.state().CanApply(plan.starts[0]));
  EXPECT_FALSE(cluster.state().CanApply(plan.starts[1]));
  EXPECT_TRUE(cluster.state().CanApply(plan.starts[2]));
}

Reservation Reserved(absl::string_view nodes, int from_minute, int minutes) {
  return {.name = "r",
          .start = kEpoch + absl::Minutes(from_minute),
          .duration = absl::Minutes(minutes),
          .node_list = std::string(nodes)};
}

TEST(Reservations, OthersRunOnlyIfTheyEndBeforeOneBegins) {
  SimCluster cluster(OneCpuNodes(1));
  cluster.AddReservation(Reserved("n1", 60, 60));
  const JobId too_long = cluster.Submit("time=61");
  const JobId fits = cluster.Submit("time=60");
  const JobId inside = cluster.Submit("time=10 reservation=r");
  cluster.Plan();
  EXPECT_EQ(cluster.ReasonOf(too_long), "ReqNodeNotAvail");
  EXPECT_EQ(cluster.ReasonOf(inside), "Reservation");
  cluster.RunUntilIdle();
  EXPECT_EQ(cluster.StartOf(fits), 0);
  EXPECT_EQ(cluster.StartOf(inside), 60);
  EXPECT_EQ(cluster.StartOf(too_long), 120);
}

TEST(Reservations, ARecurringOneKeepsEveryOccurrenceFree) {
  SimCluster cluster(OneCpuNodes(1));
  Reservation hourly = Reserved("n1", 0, 20);
  hourly.recurrence = Recurrence::kHourly;
  cluster.AddReservation(hourly);
  for (const char* words : {"time=30", "time=30", "time=10"}) cluster.Submit(words);
  cluster.RunUntilIdle();
  EXPECT_EQ(cluster.StartOf(JobId(1)), 20);
  EXPECT_EQ(cluster.StartOf(JobId(2)), 80);
  EXPECT_EQ(cluster.StartOf(JobId(3)), 50);
}

TEST(Reservations, MaintenanceKeepsOutTheJobsOfAnother) {
  SimCluster cluster(OneCpuNodes(1));
  cluster.AddReservation(Reserved("n1", 0, 600));
  Reservation maintenance = Reserved("n1", 30, 60);
  maintenance.name = "maintenance";
  maintenance.maintenance = true;
  cluster.AddReservation(maintenance);
  const JobId job = cluster.Submit("time=45 reservation=r");
  cluster.RunUntilIdle();
  EXPECT_EQ(cluster.StartOf(job), 90);
}

TEST(Reservations, TheirLicencesAreForTheirJobsAlone) {
  SimCluster cluster(OneCpuNodes(3, "Licenses=solver:2"));
  Reservation licenses = Reserved("", 0, 60);
  licenses.licenses = {{"solver", 1}};
  cluster.AddReservation(licenses);
  EXPECT_EQ(cluster.Start("licenses=solver:1 time=10 reservation=r"), "n1");
  EXPECT_EQ(cluster.Start("licenses=solver:1 time=10"), "n2");
  cluster.Cancel(JobId(1));
  EXPECT_EQ(cluster.Start("licenses=solver:1 time=10"), "");
}

}  // namespace
}  // namespace hpcsched::test
