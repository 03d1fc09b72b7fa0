// Nodes that are created, register themselves and are deleted while the cluster runs.
#include "config/dynamic_nodes.h"

#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/inquirer.h"
#include "core/state/scheduler_context.h"
#include "protocol/fencing.h"
#include "sched/state/view.h"

namespace hpcsched::test {
namespace {

using ::testing::HasSubstr;

constexpr absl::string_view kRoomForMore =
    "MaxNodeCount=4\nSlurmdTimeout=60\nNodeSet=rented Feature=rented\nPartitionName=cloud "
    "Nodes=rented\n";

JoinRequest Joining(const std::string& host, const std::string& cpus = "2") {
  return {.role = JoinAs::kNew,
          .host = host,
          .settings = {{"CPUs", cpus}, {"RealMemory", "1000"}, {"Feature", "rented"}}};
}

// Its host is the third. Its name comes first, so that every other node gets another index.
void RegisterA1(Operator& cluster) {
  ASSERT_EQ(cluster.Do(Joining("a1"), kRoot), absl::OkStatus());
  cluster.Heal(2);
  cluster.Settle();
}

std::string MembersOf(Operator& cluster, absl::string_view partition) {
  const Config& config = *cluster.controller().config();
  return config.FormatNodes(config.FindPartition(partition)->nodes);
}

TEST(DynamicNodes, AWaitingJobTakesANewNodeWhileTheRunningOnesKeepTheirs) {
  Inquirer cluster(kRoomForMore, {"a1"});
  const JobId running = cluster.Submit(WholeNodes(2));
  const JobId waiting = cluster.Submit(WholeNodes(1));
  const JobId too_wide = cluster.Submit(WholeNodes(3));
  RegisterA1(cluster);
  EXPECT_EQ(SummaryOf(cluster.job(waiting))->tres.node_list, "a1");
  cluster.Exit(running);
  EXPECT_EQ(cluster.State(too_wide), "PENDING");
  cluster.Exit(waiting);
  ASSERT_EQ(cluster.State(too_wide), "RUNNING");
  EXPECT_EQ(SummaryOf(cluster.job(too_wide))->tres.node_list, "a1,n[1-2]");
}

TEST(DynamicNodes, ChangesLeaveTheQueueAloneUntilTheNextPass) {
  Inquirer cluster(kRoomForMore);
  cluster.Submit(WholeNodes(2));
  const JobId waiting = cluster.Submit(WholeNodes(1));
  const SchedState* planner = &cluster.controller().state().scheduler->state;
  const uint64_t queued_so_far = planner->view().revision;
  for (int more = 0; more < 50; ++more) cluster.Submit(WholeNodes(1));
  const uint64_t before = planner->view().revision;
  ASSERT_GE(before, queued_so_far + 50);
  cluster.Send(cluster.NewTicket(), Joining("a1"), kRoot);
  cluster.Send(cluster.NewTicket(),
               EditPartitionRequest{.name = "main", .settings = {{"MaxTime", "120"}}}, kRoot);
  planner = &cluster.controller().state().scheduler->state;
  EXPECT_TRUE(planner->needs_review());
  EXPECT_THAT(cluster.Summary(waiting), testing::StartsWith("Resources"));
  EXPECT_FALSE(planner->needs_review());
  EXPECT_LT(planner->view().revision, before + 10) << "jobs were queued again";
}

TEST(DynamicNodes, APartitionsNewTermsReachItsWaitingJobs) {
  Inquirer cluster(kRoomForMore);
  const JobId first = cluster.Submit(WholeNodes(2));
  const JobId waiting = cluster.Submit({.account = "physics"});
  cluster.EditMain("DenyAccounts", "physics");
  cluster.EditMain("State", "DOWN");
  cluster.Exit(first);
  EXPECT_THAT(cluster.State(waiting), testing::StartsWith("PENDING"));
  cluster.EditMain("DenyAccounts", "");
  cluster.EditMain("State", "UP");
  EXPECT_EQ(cluster.State(waiting), "RUNNING");
}

TEST(DynamicNodes, OutlastARestartAndAReconfigureWithTheirChanges) {
  Operator cluster(kRoomForMore, {"a1"});
  RegisterA1(cluster);
  const JobId job = cluster.Submit({.partitions = {"cloud"}});
  ASSERT_TRUE(
      cluster.Do(UpdateNodesRequest{.node_list = "a1,n1", .settings = {{"NodeAddr", "x,y"}}}, kRoot)
          .ok());
  cluster.Restart();
  EXPECT_EQ(cluster.controller().config()->nodes()[1].address, "y");
  ASSERT_EQ(cluster.Reconfigure(Operator::Conf(kRoomForMore)), absl::OkStatus());
  EXPECT_EQ(cluster.controller().config()->nodes()[0].address, "x");
  EXPECT_EQ(cluster.controller().config()->nodes()[1].address, "n1");
  EXPECT_EQ(MembersOf(cluster, "main"), "a1,n[1-2]");
  EXPECT_EQ(MembersOf(cluster, "cloud"), "a1");
  EXPECT_EQ(cluster.State(job), "RUNNING");
  EXPECT_EQ(cluster.TimesBegun(job), 1);
}

TEST(DynamicNodes, OnlyAnIdleOneIsDeletedAndItStaysSo) {
  Operator cluster(kRoomForMore, {"a1"});
  RegisterA1(cluster);
  ASSERT_TRUE(cluster
                  .Do(
                      EditPartitionRequest{
                          .edit = Edit::kCreate, .name = "p", .settings = {{"Nodes", "a1,n2"}}},
                      kRoot)
                  .ok());
  const JobId job = cluster.Submit({.partitions = {"cloud"}});
  const JobId excluding = cluster.Submit(
      {.resources = {.excluded_nodes = "a1"}, .begin = cluster.now() + absl::Minutes(1)});
  const DeleteNodesRequest deletion{.node_list = "a1"};
  EXPECT_TRUE(absl::IsPermissionDenied(cluster.Do(deletion)));
  EXPECT_THAT(cluster.Do(deletion, kRoot).message(), HasSubstr("is using node a1"));
  EXPECT_THAT(cluster.Do(DeleteNodesRequest{.node_list = "n1"}, kRoot).message(),
              HasSubstr("slurm.conf"));
  cluster.Exit(job);
  ASSERT_EQ(cluster.Do(deletion, kRoot), absl::OkStatus());
  cluster.Pass(absl::Minutes(1));
  EXPECT_EQ(cluster.State(excluding), "RUNNING");
  cluster.Restart();
  EXPECT_EQ(MembersOf(cluster, "main"), "n[1-2]");
  EXPECT_EQ(MembersOf(cluster, "p"), "n2");
}

TEST(DynamicNodes, MaxNodeCountBoundsThem) {
  const CreateNodesRequest three{.node_list = "x[1-3]", .settings = {{"State", "FUTURE"}}};
  EXPECT_THAT(Operator().Do(three, kRoot).message(), HasSubstr("MaxNodeCount is not set"));
  Operator cluster(kRoomForMore);
  EXPECT_THAT(cluster.Do(three, kRoot).message(), HasSubstr("5 nodes, and MaxNodeCount is 4"));
  for (const char* host : {"x1", "x2", "x2"})
    EXPECT_EQ(cluster.Do(Joining(host), kRoot), absl::OkStatus());
  EXPECT_FALSE(cluster.Do(Joining("x3"), kRoot).ok());
}

TEST(DynamicNodes, InALargeClusterRegistrationsShareOneChangeAndFailAlone) {
  Operator cluster(
      "MaxNodeCount=200\nNodeName=n[3-120] RealMemory=1000\nNodeSet=rented Feature=rented\n"
      "PartitionName=cloud Nodes=rented",
      {"a1"});
  const uint64_t before = cluster.controller().state().config_generation;
  const Ticket first = cluster.Ask(Joining("a1"), kRoot);
  cluster.Ask(Joining("a2"), kRoot);
  cluster.Pass(absl::Milliseconds(10));
  EXPECT_EQ(cluster.StatusOf(first), absl::OkStatus());
  EXPECT_EQ(cluster.controller().state().config_generation, before + 1);
  cluster.Heal(120);
  const JobId job = cluster.Submit({.resources = {.cpus_per_task = 2}, .partitions = {"cloud"}});
  ASSERT_EQ(cluster.State(job), "RUNNING");
  const Ticket shrunk = cluster.Ask(Joining("a1", "1"), kRoot);
  const Ticket other = cluster.Ask(Joining("a3"), kRoot);
  cluster.Pass(absl::Milliseconds(10));
  EXPECT_THAT(cluster.StatusOf(shrunk).message(), HasSubstr("is using CPU 1 of node a1"));
  EXPECT_EQ(cluster.StatusOf(other), absl::OkStatus());
  EXPECT_EQ(MembersOf(cluster, "cloud"), "a[1-3]");
}

TEST(DynamicNodes, ALimitOnNodesStillCountsThoseInUse) {
  Inquirer cluster(absl::StrCat(kRoomForMore, "AccountingStorageEnforce=limits"), {"a1"});
  cluster.Manage("add account lab GrpTRES=node=1; add user user1000 Account=lab");
  const JobId first = cluster.Submit();
  RegisterA1(cluster);
  const JobId beside = cluster.Submit();
  const JobId third = cluster.Submit();
  ASSERT_EQ(cluster.State(beside), "RUNNING");
  EXPECT_EQ(SummaryOf(cluster.job(beside))->tres.node_list, "n1");
  EXPECT_EQ(cluster.State(third), "PENDING");
  cluster.Exit(first);
  EXPECT_EQ(cluster.State(third), "RUNNING");
}

TEST(DynamicNodes, ChangeNobodysWitnesses) {
  const ConfigPtr written = ParseConfig("NodeName=n[1-40]").value();
  const ConfigPtr grown =
      WithDynamicNodes(written,
                       DefineNodes(*written, "a[1-9],n7b", {}, NodeOrigin::kCreated)->nodes)
          .value();
  const ConfigPtr own =
      WithDynamicNodes(written, DefineNodes(*written, "n7b", {}, NodeOrigin::kCreated)->nodes)
          .value();
  const auto witnesses = [](const ConfigPtr& config, absl::string_view node) {
    return config->FormatNodes(WitnessesOf(*config, config->FindNode(node).value()));
  };
  EXPECT_EQ(witnesses(grown, "n20"), witnesses(written, "n20"));
  EXPECT_EQ(witnesses(grown, "n7b"), witnesses(own, "n7b"));
}

TEST(DynamicNodes, OneWithoutWitnessesStopsItsJobWhenCutOffButNotInAnOutage) {
  VirtualCluster cluster(
      "MaxNodeCount=2\nSlurmdTimeout=60\nPartitionName=main Nodes=ALL Default=YES", {"a1"});
  cluster.Send(cluster.NewTicket(), Joining("a1"), kRoot);
  cluster.Heal(0);
  cluster.Send(cluster.NewTicket(), Batch({}), kUser);
  cluster.Settle();
  ASSERT_EQ(cluster.node(0).processes().size(), 1);
  cluster.KillController();
  cluster.Pass(absl::Minutes(5));
  EXPECT_EQ(cluster.node(0).steps_fenced(), 0);
  ASSERT_TRUE(cluster.StartController().ok());
  cluster.Settle();
  cluster.Cut(0);
  cluster.Pass(absl::Minutes(2));
  EXPECT_EQ(cluster.node(0).steps_fenced(), 1);
}

TEST(DynamicNodes, ANodeWithoutWitnessesCountsOneOnlyIfItsJobsCouldStartElsewhere) {
  const auto counted = [](absl::string_view lines) {
    const ConfigPtr config = ParseConfig(absl::StrCat("NodeName=n1\n", lines)).value();
    return WitnessesToCount(*config, NodeIndex(0), WitnessesOf(*config, NodeIndex(0)).size());
  };
  EXPECT_EQ(counted(""), 0);
  EXPECT_EQ(counted("NodeName=n2 State=DOWN"), 0);
  EXPECT_EQ(counted("NodeName=n2 State=FUTURE"), 1);
  EXPECT_EQ(counted("MaxNodeCount=2"), 1);
}

TEST(DynamicNodes, TakeTheDevicesOfALaterGresConfUnlessItHasTooFew) {
  const auto with = [](absl::string_view gres_conf) {
    return ParseConfig("NodeName=n1", gres_conf).value();
  };
  const std::vector<KeyValue> keys = {{"Gres", "gpu:2,shard:8,bandwidth:no_consume:4G"}};
  const auto defined = [&](const ConfigPtr& config) {
    return DefineNodes(*config, "a[1-2]", keys, NodeOrigin::kCreated).value().nodes;
  };
  const ConfigPtr first = with("AutoDetect=nvml\nName=gpu Type=big File=/dev/nvidia[0-1]");
  const ConfigPtr later = with("Name=gpu Type=big File=/dev/card[2-3]");
  std::vector<Node> nodes = defined(first);
  for (const ConfigPtr& config : {first, later}) {
    EXPECT_THAT(RenewDevices(*config, nodes), testing::IsEmpty());
    EXPECT_TRUE(nodes == defined(config));
  }
  EXPECT_THAT(RenewDevices(*with("NodeName=a2 Name=gpu File=/dev/card0"), nodes),
              testing::ElementsAre(HasSubstr("node a2 keeps its devices")));
  EXPECT_TRUE(nodes[1] == defined(later)[1]);
}

TEST(DynamicNodes, AreInTheBlockOrSwitchThatListsThemOrThatTheyName) {
  const std::vector<KeyValue> in_second = {{"Topology", "default:two"}};
  for (const std::string plugin : {"block", "tree"}) {
    const std::string key = plugin == "block" ? "BlockName" : "SwitchName";
    ConfigPtr config = ParseConfig("NodeName=n[1-2]\nTopologyPlugin=topology/" + plugin, "",
                                   key + "=one Nodes=n1,a1\n" + key + "=two Nodes=n2")
                           .value();
    config = WithDynamicNodes(config, DefineNodes(*config, "a1", {}, NodeOrigin::kCreated)->nodes)
                 .value();
    config =
        WithDynamicNodes(config, DefineNodes(*config, "a2", in_second, NodeOrigin::kCreated)->nodes)
            .value();
    const auto members = [&](size_t unit) {
      return config->FormatNodes(plugin == "block" ? config->blocks()[unit].nodes
                                                   : config->switches()[unit].nodes);
    };
    EXPECT_EQ(members(0) + " " + members(1), "a1,n1 a2,n2");
  }
  EXPECT_FALSE(DefineNodes(*ParseConfig("").value(), "a", in_second, NodeOrigin::kCreated).ok());
}

}  // namespace
}  // namespace hpcsched::test
