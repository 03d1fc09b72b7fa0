#include <string>
#include <vector>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/inquirer.h"

namespace hpcsched::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// Virtual hosts run no program: a test says when they stop and start.
class PoweredCluster : public Inquirer {
 public:
  static std::string Lines(absl::string_view more) {
    return absl::StrCat(
        "ResumeProgram=r\nSuspendProgram=s\nResumeFailProgram=f\nSuspendTime=600\n"
        "SuspendTimeout=30\nResumeTimeout=120\n",
        more);
  }

  explicit PoweredCluster(absl::string_view more = "") : Inquirer(Lines(more)) {}

  // What has been called for within `time`, such as "resume n1".
  std::vector<std::string> CallsWithin(absl::Duration time = absl::Seconds(2)) {
    Pass(time);
    std::vector<std::string> calls;
    for (const PowerCall& call : power_calls()) {
      const char* name = call.program == PowerProgram::kResume    ? "resume "
                         : call.program == PowerProgram::kSuspend ? "suspend "
                                                                  : "fail ";
      calls.push_back(name + call.node_list);
    }
    return calls;
  }
  void RunPrograms(const std::string& but_for = "") {
    Pass(absl::Seconds(2));
    RunPowerPrograms([&](const std::string& host) { return host == but_for; });
    Settle();
  }
  absl::Status Command(const std::string& nodes, NodeCommand command) {
    return Do(UpdateNodesRequest{.node_list = nodes, .command = command}, kRoot);
  }
  void PowerOff(const std::string& nodes) {
    ASSERT_TRUE(Command(nodes, NodeCommand::kPowerDown).ok());
    RunPrograms();
    Pass(absl::Seconds(31));
  }
  PowerState PowerOf(size_t node) { return NodeState(node).power.state; }
  std::string NodesOf(JobId id) const { return SummaryOf(job(id))->tres.node_list; }
};

TEST(Power, AnIdleNodeGoesDownAndComesUpForAJob) {
  PoweredCluster cluster;
  EXPECT_THAT(cluster.CallsWithin(absl::Seconds(599)), IsEmpty());
  EXPECT_THAT(cluster.CallsWithin(), ElementsAre("suspend n[1-2]"));
  cluster.RunPrograms();
  const JobId job = cluster.Submit(WholeNodes(1));
  EXPECT_EQ(cluster.State(job), "PENDING");
  EXPECT_THAT(cluster.CallsWithin(absl::Seconds(20)), IsEmpty());
  EXPECT_THAT(cluster.CallsWithin(absl::Seconds(15)), ElementsAre("resume n1"));
  EXPECT_EQ(cluster.State(job), "CONFIGURING");
  cluster.RunPrograms();
  EXPECT_EQ(cluster.State(job), "RUNNING");
  cluster.Pass(absl::Seconds(400));  // Past SlurmdTimeout.
  EXPECT_FALSE(cluster.NodeState(0).down || cluster.NodeState(1).down);
}

TEST(Power, TheTimeLimitCountsFromWhenTheNodesAreUp) {
  PoweredCluster cluster;
  cluster.PowerOff("n[1-2]");
  const JobId job = cluster.Submit(WholeNodes(2, absl::Minutes(1)));
  cluster.Pass(absl::Seconds(100));
  cluster.RunPrograms();
  cluster.Pass(absl::Seconds(59));
  EXPECT_EQ(cluster.State(job), "RUNNING");
  cluster.Pass(absl::Seconds(2));
  EXPECT_EQ(cluster.State(job), "TIMEOUT");
}

TEST(Power, NodesThatAreUpComeFirst) {
  PoweredCluster cluster;
  cluster.PowerOff("n1");
  EXPECT_EQ(cluster.NodesOf(cluster.Submit(WholeNodes(1))), "n2");
  EXPECT_THAT(cluster.CallsWithin(), IsEmpty());
}

TEST(Power, ANodeThatFailsToComeUpCostsItsJobOnlyTime) {
  PoweredCluster cluster;
  cluster.PowerOff("n[1-2]");
  JobRequest request = WholeNodes(1);
  request.requeue = false;
  const JobId job = cluster.Submit(request);
  cluster.RunPrograms(/*but_for=*/"n1");
  EXPECT_THAT(cluster.CallsWithin(absl::Seconds(122)), ElementsAre("fail n1", "resume n2"));
  EXPECT_EQ(cluster.NodeState(0).reason->text, "ResumeTimeout reached");
  cluster.RunPrograms();
  cluster.Exit(job);
  EXPECT_EQ(cluster.State(job), "COMPLETED");
  EXPECT_EQ(cluster.job(job).run_number, RunNumber());
}

TEST(Power, NodesAreWokenAheadOfAPlannedStart) {
  PoweredCluster cluster;
  cluster.PowerOff("n2");
  const JobId first = cluster.Submit(WholeNodes(1, absl::Hours(1)));
  const JobId wide = cluster.Submit(WholeNodes(2));
  EXPECT_THAT(cluster.CallsWithin(absl::Seconds(3600 - 121)), IsEmpty());
  EXPECT_THAT(cluster.CallsWithin(), ElementsAre("resume n2"));
  cluster.RunPrograms();
  cluster.Exit(first);
  EXPECT_EQ(cluster.State(wide), "RUNNING");
}

TEST(Power, NodesAreWokenAheadOfABeginTime) {
  PoweredCluster cluster;
  cluster.PowerOff("n[1-2]");
  JobRequest request = WholeNodes(1);
  request.begin = cluster.now() + absl::Seconds(1000);
  const JobId job = cluster.Submit(request);
  EXPECT_THAT(cluster.CallsWithin(absl::Seconds(879)), IsEmpty());
  EXPECT_THAT(cluster.CallsWithin(), ElementsAre("resume n1"));
  cluster.RunPrograms();
  EXPECT_THAT(cluster.CallsWithin(absl::Seconds(118)), IsEmpty());
  EXPECT_EQ(cluster.State(job), "RUNNING");
}

TEST(Power, BackfillCountsTheTimeToBoot) {
  PoweredCluster cluster;
  cluster.PowerOff("n2");
  cluster.Submit(WholeNodes(1, absl::Minutes(60)));
  cluster.Submit(WholeNodes(2));
  EXPECT_EQ(cluster.State(cluster.Submit(WholeNodes(1, absl::Minutes(59)))), "PENDING");
  EXPECT_EQ(cluster.State(cluster.Submit(WholeNodes(1, absl::Minutes(57)))), "CONFIGURING");
}

TEST(Power, EachComponentCountsTheBootOfAll) {
  for (const auto& [minutes, state] : {std::pair(59, "PENDING"), {57, "CONFIGURING"}}) {
    PoweredCluster cluster("NodeName=n3 CPUs=2 RealMemory=1000");
    cluster.PowerOff("n3");
    cluster.Queue("nodelist=n1 exclusive time=60");
    cluster.Queue("nodelist=n[1-2] exclusive time=60");
    SubmitRequest pair = Batch(WholeNodes(1, absl::Minutes(minutes)));
    pair.components.push_back(pair.components.front());
    pair.components.front().resources.required_nodes = "n2";
    EXPECT_EQ(cluster.State(cluster.IdFrom(cluster.Ask(pair))), state);
  }
}

TEST(Power, ARestartRepeatsOnlyAProgramThatNeverBegan) {
  PoweredCluster cluster;
  cluster.PowerOff("n[1-2]");
  const JobId job = cluster.Submit(WholeNodes(1));
  cluster.Pass(absl::Seconds(2));
  cluster.Restart();
  EXPECT_THAT(cluster.CallsWithin(), ElementsAre("resume n1"));
  cluster.RunPrograms(/*but_for=*/"n1");
  cluster.Restart();
  EXPECT_THAT(cluster.CallsWithin(), IsEmpty());
  cluster.node(0).StartDaemon(cluster.now());
  cluster.Settle();
  EXPECT_EQ(cluster.State(job), "RUNNING");
  EXPECT_EQ(cluster.PowerOf(1), PowerState::kOff);
}

TEST(Power, SuspendTimeoutCountsFromWhenTheProgramBegins) {
  PoweredCluster cluster;
  ASSERT_TRUE(cluster.Command("n1", NodeCommand::kPowerDown).ok());
  const JobId job = cluster.Submit(WholeNodes(2));
  EXPECT_THAT(cluster.CallsWithin(absl::Minutes(2)), ElementsAre("suspend n1"));
  cluster.RunPrograms();
  EXPECT_THAT(cluster.CallsWithin(absl::Seconds(29)), IsEmpty());
  EXPECT_EQ(cluster.State(job), "PENDING");
  EXPECT_THAT(cluster.CallsWithin(absl::Seconds(6)), ElementsAre("resume n1"));
}

TEST(Power, AProgramThatWasOverdueIsCalledForAgain) {
  PoweredCluster cluster;
  ASSERT_TRUE(cluster.Command("n1", NodeCommand::kPowerDown).ok());
  ASSERT_THAT(cluster.CallsWithin(), ElementsAre("suspend n1"));
  cluster.controller().PowerProgramEnded(cluster.power_calls().front(),
                                         absl::DeadlineExceededError("overdue"), cluster.now());
  EXPECT_THAT(cluster.CallsWithin(), ElementsAre("suspend n1", "suspend n1"));
}

TEST(Power, AnOldConnectionDoesNotProveThatANodeIsUp) {
  PoweredCluster cluster;
  ASSERT_TRUE(cluster.Command("n1", NodeCommand::kPowerDown).ok());
  cluster.RunPrograms(/*but_for=*/"n1");
  cluster.Pass(absl::Seconds(31));
  const JobId job = cluster.Submit(WholeNodes(2));
  cluster.RunPrograms();
  EXPECT_EQ(cluster.State(job), "CONFIGURING");
  cluster.Heal(0);
  cluster.Settle();
  EXPECT_EQ(cluster.State(job), "RUNNING");
}

TEST(Power, TheRatesSpreadTheCalls) {
  PoweredCluster cluster("SuspendRate=1\nResumeRate=1");
  EXPECT_THAT(cluster.CallsWithin(absl::Seconds(659)), ElementsAre("suspend n1"));
  EXPECT_THAT(cluster.CallsWithin(), ElementsAre("suspend n1", "suspend n2"));
  cluster.RunPrograms();
  cluster.Pass(absl::Seconds(31));
  cluster.Submit(WholeNodes(2));
  EXPECT_THAT(cluster.CallsWithin(absl::Seconds(59)), ElementsAre("resume n1"));
  EXPECT_THAT(cluster.CallsWithin(), ElementsAre("resume n1", "resume n2"));
}

TEST(Power, ExclusionsAndPartitionsKeepNodesUp) {
  for (const char* lines : {"SuspendExcNodes=n1", "SuspendExcNodes=n[1-2]:1",
                            "PartitionName=own Nodes=n1\nSuspendExcParts=own",
                            "PartitionName=own Nodes=n1 SuspendTime=INFINITE",
                            "DownNodes=n1 State=DRAIN\nSuspendExcStates=drain"}) {
    EXPECT_THAT(PoweredCluster(lines).CallsWithin(absl::Hours(1)), ElementsAre("suspend n2"))
        << lines;
  }
}

TEST(Power, ChangedExclusionsLastUntilAReconfigure) {
  PoweredCluster cluster;
  const SetSuspendExclusionsRequest keep{
      {{"SuspendExcNodes+", "n[1-2]"}, {"SuspendExcNodes-", "n2"}}};
  EXPECT_TRUE(absl::IsPermissionDenied(cluster.Do(keep)));
  ASSERT_TRUE(cluster.Do(keep, kRoot).ok());
  cluster.Restart();
  EXPECT_THAT(cluster.CallsWithin(absl::Hours(1)), ElementsAre("suspend n2"));
  cluster.RunPrograms();
  const std::string keeping = PoweredCluster::Lines("ReconfigFlags=KeepPowerSaveSettings");
  ASSERT_TRUE(cluster.Reconfigure(Operator::Conf(keeping)).ok());
  EXPECT_THAT(cluster.CallsWithin(), IsEmpty());
  ASSERT_TRUE(cluster.Reconfigure(Operator::Conf(PoweredCluster::Lines(""))).ok());
  EXPECT_THAT(cluster.CallsWithin(), ElementsAre("suspend n1"));
}

TEST(Power, AsapWaitsForJobsAndForceDoesNot) {
  PoweredCluster cluster;
  const JobId first = cluster.Submit(WholeNodes(1));
  const JobId second = cluster.Submit(WholeNodes(1));
  ASSERT_TRUE(cluster.Command("n1", NodeCommand::kPowerDownAsap).ok());
  ASSERT_TRUE(cluster.Command("n2", NodeCommand::kPowerDownForce).ok());
  EXPECT_THAT(cluster.CallsWithin(), ElementsAre("suspend n2"));
  EXPECT_EQ(cluster.State(second), "PENDING");
  cluster.Exit(first);
  EXPECT_THAT(cluster.CallsWithin(), ElementsAre("suspend n2", "suspend n1"));
}

TEST(Power, PowerDownOnIdleGivesEachJobAFreshNode) {
  PoweredCluster cluster("PartitionName=once Nodes=n1 PowerDownOnIdle=YES");
  JobRequest request = WholeNodes(1);
  request.partitions = {"once"};
  const JobId first = cluster.Submit(request);
  const JobId second = cluster.Submit(request);
  cluster.Exit(first);
  EXPECT_THAT(cluster.CallsWithin(), ElementsAre("suspend n1"));
  EXPECT_EQ(cluster.State(second), "PENDING");
}

TEST(Power, IdleOnNodeSuspendEndsADrain) {
  for (const bool idles : {false, true}) {
    PoweredCluster cluster(absl::StrCat("DownNodes=n1 State=DRAIN\n",
                                        idles ? "SlurmctldParameters=idle_on_node_suspend" : ""));
    cluster.Pass(absl::Hours(1));
    cluster.RunPrograms();
    cluster.Pass(absl::Seconds(31));
    EXPECT_EQ(cluster.PowerOf(0), PowerState::kOff);
    EXPECT_EQ(cluster.NodeState(0).drain, !idles);
  }
}

TEST(Power, ACloudNodeKeepsItsAddressUntilItIsOff) {
  const std::string cloud = "NodeName=c1 State=CLOUD RealMemory=1000";
  PoweredCluster cluster(cloud);
  const NodeIndex node = *cluster.controller().config()->FindNode("c1");
  ASSERT_TRUE(
      cluster
          .Do(UpdateNodesRequest{.node_list = "c1", .settings = {{"NodeAddr", "192.0.2.1"}}}, kRoot)
          .ok());
  cluster.Restart();
  ASSERT_TRUE(cluster.Reconfigure(Operator::Conf(PoweredCluster::Lines(cloud))).ok());
  EXPECT_EQ(cluster.controller().AddressOf(node), "192.0.2.1");
  cluster.PowerOff("c1");
  EXPECT_EQ(cluster.controller().AddressOf(node), "c1");
}

TEST(Power, CommandsNeedThePrograms) {
  const UpdateNodesRequest down{.node_list = "n1", .command = NodeCommand::kPowerDown};
  EXPECT_TRUE(absl::IsFailedPrecondition(Operator().Do(down, kRoot)));
}

TEST(Power, ResumingANodeInServiceKeepsTheAddressThatComesWithIt) {
  PoweredCluster cluster("NodeName=c1 State=CLOUD RealMemory=1000");
  EXPECT_FALSE(cluster.Command("c1", NodeCommand::kResume).ok());
  for (const char* name : {"c1", "n1"}) {
    UpdateNodesRequest update{.node_list = name, .command = NodeCommand::kResume};
    update.settings = {{"NodeAddr", "192.0.2.1"}};
    EXPECT_EQ(cluster.Do(update, kRoot), absl::OkStatus());
    EXPECT_EQ(cluster.controller().AddressOf(*cluster.controller().config()->FindNode(name)),
              "192.0.2.1");
  }
}

// Two of four nodes may be powered. A fifth is FUTURE, and does not count.
class CappedCluster : public PoweredCluster {
 public:
  CappedCluster()
      : PoweredCluster(
            "SlurmctldParameters=max_powered_nodes=2\nNodeName=n[3-5] CPUs=2 RealMemory=1000") {
    EXPECT_EQ(Command("n5", NodeCommand::kFuture), absl::OkStatus());
  }
};

TEST(MaxPoweredNodes, JobsTakeTurnsOnThatMany) {
  CappedCluster cluster;
  cluster.PowerOff("n[1-4]");
  const JobId array = cluster.Queue("exclusive time=60 array=1-3");
  EXPECT_THAT(cluster.CallsWithin(), ElementsAre("resume n[1-2]"));
  cluster.RunPrograms();
  cluster.Restart();
  EXPECT_THAT(cluster.CallsWithin(absl::Minutes(30)), IsEmpty());
  EXPECT_THAT(cluster.Summary(array),
              testing::HasSubstr("power_limit: It needs 1 node powered up. Of the 2 "));
  cluster.Exit(cluster.Element(array, 2));
  EXPECT_EQ(cluster.NodesOf(cluster.Element(array, 3)), "n2");
}

TEST(MaxPoweredNodes, AWideJobIsNotPassedAndOneThatIsTooWideHoldsNobodyUp) {
  CappedCluster cluster;
  cluster.PowerOff("n[2-4]");
  const JobId too_wide = cluster.Submit(WholeNodes(3));
  const JobId first = cluster.Submit(WholeNodes(1));
  const JobId wide = cluster.Submit(WholeNodes(2));
  const JobId behind = cluster.Submit(WholeNodes(1, absl::Hours(2)));
  EXPECT_EQ(cluster.State(behind), "PENDING");
  cluster.Exit(first);
  cluster.RunPrograms();
  EXPECT_EQ(cluster.State(wide), "RUNNING");
  EXPECT_EQ(cluster.State(too_wide), "PENDING");
}

TEST(MaxPoweredNodes, AJobWithARangeOfNodesTakesWhatIsAllowed) {
  CappedCluster cluster;
  cluster.PowerOff("n[1-4]");
  JobRequest request = WholeNodes(1);
  request.resources.max_nodes = 4;
  EXPECT_EQ(cluster.NodesOf(cluster.Submit(request)), "n[1-2]");
}

TEST(MaxPoweredNodes, AJobForOtherNodesWaitsUntilSomeAreOff) {
  CappedCluster cluster;
  cluster.PowerOff("n[3-4]");
  const JobId job = cluster.Queue("nodelist=n3 time=10");
  EXPECT_THAT(cluster.CallsWithin(absl::Seconds(580)), ElementsAre("suspend n[1-2]"));
  cluster.RunPrograms();
  EXPECT_EQ(cluster.State(job), "PENDING");
  EXPECT_THAT(cluster.CallsWithin(absl::Seconds(35)), ElementsAre("resume n3"));
}

TEST(MaxPoweredNodes, BindsAdministratorsToo) {
  CappedCluster cluster;
  cluster.PowerOff("n[2-4]");
  EXPECT_THAT(std::string(cluster.Command("n[2-3]", NodeCommand::kPowerUp).message()),
              testing::HasSubstr("max_powered_nodes allows, 1 is left"));
  EXPECT_EQ(cluster.Command("n[1-2]", NodeCommand::kPowerUp), absl::OkStatus());
  EXPECT_FALSE(cluster.Command("n3", NodeCommand::kPowerUp).ok());
  EXPECT_THAT(cluster.CallsWithin(), ElementsAre("resume n2"));
}

}  // namespace
}  // namespace hpcsched::test
