#include <limits>
#include <utility>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/operator.h"
#include "view/jobs/request_field.h"

namespace hpcsched::test {
namespace {

std::string Said(const absl::Status& status) { return std::string(status.message()); }

JobRequest GpuOn(const std::string& node) {
  return {.resources = {.gres = {{.count = 2}}, .required_nodes = node}};
}

EditReservationRequest ReserveFirstNode(absl::Time start) {
  return {.name = "course",
          .start = start,
          .duration = absl::Hours(1),
          .node_list = "n1",
          .users = std::vector<std::string>{"user1000"}};
}

TEST(Reconfigure, RunningJobsKeepTheirNodesAndGpusWhenIndicesMove) {
  Operator cluster;
  const JobId holder = cluster.Submit(GpuOn("n2"));
  const JobId waiting = cluster.Submit(GpuOn("n2"));
  ASSERT_TRUE(cluster.Reconfigure(Operator::Conf("NodeName=a[1-3] CPUs=8")).ok());
  EXPECT_EQ(cluster.State(holder), "RUNNING");
  EXPECT_EQ(cluster.State(waiting), "PENDING");
  cluster.Restart();
  cluster.Exit(holder);
  EXPECT_EQ(SummaryOf(cluster.job(waiting))->tres.node_list, "n2");
}

TEST(Reconfigure, TakingAwayABusyNodeOrDeviceIsRefusedAndChangesNothing) {
  Operator cluster;
  const JobId holder = cluster.Submit(GpuOn("n2"));
  const std::string rest = "\nGresTypes=gpu\nPartitionName=main Nodes=ALL Default=YES";
  EXPECT_THAT(Said(cluster.Reconfigure("NodeName=n1 CPUs=2" + rest)),
              ::testing::HasSubstr("job 1 is using node n2"));
  EXPECT_THAT(Said(cluster.Reconfigure("NodeName=n[1-2] CPUs=2 Gres=gpu:1" + rest)),
              ::testing::HasSubstr("gpu of node n2"));
  EXPECT_EQ(cluster.controller().config()->node(NodeIndex(1)).CountGres("gpu"), 2);
  EXPECT_EQ(cluster.State(holder), "RUNNING");
}

TEST(Reconfigure, APartitionMadeWithScontrolOutlastsARestartButNotAReconfigure) {
  Operator cluster;
  ASSERT_TRUE(
      cluster.Do(EditPartitionRequest{Edit::kCreate, "extra", {{"Nodes", "n2"}}}, kRoot).ok());
  cluster.Restart();
  EXPECT_NE(cluster.controller().config()->FindPartition("extra"), nullptr);
  ASSERT_TRUE(cluster.Reconfigure(Operator::Conf("")).ok());
  cluster.Restart();
  EXPECT_EQ(cluster.controller().config()->FindPartition("extra"), nullptr);
}

TEST(Reconfigure, KeepPartInfoKeepsWhatScontrolDidToPartitions) {
  Operator cluster("ReconfigFlags=KeepPartInfo");
  ASSERT_TRUE(
      cluster.Do(EditPartitionRequest{Edit::kCreate, "extra", {{"Nodes", "n1"}}}, kRoot).ok());
  ASSERT_TRUE(cluster.Reconfigure(Operator::Conf("ReconfigFlags=KeepPartInfo")).ok());
  cluster.Restart();
  EXPECT_TRUE(cluster.Do(Batch({.partitions = {"extra"}})).ok());
  ASSERT_TRUE(cluster.Reconfigure(Operator::Conf("")).ok());
  EXPECT_FALSE(cluster.Do(Batch({.partitions = {"extra"}})).ok());
}

TEST(Nodes, ResumeAfterOutlastsARestart) {
  Operator cluster;
  const UpdateNodesRequest drain{.node_list = "n[1-2]",
                                 .command = NodeCommand::kDrain,
                                 .reason = "x",
                                 .resume_after = absl::Minutes(10)};
  ASSERT_TRUE(cluster.Do(drain, kRoot).ok());
  const JobId id = cluster.Submit();
  cluster.Pass(absl::Minutes(5));
  cluster.Restart();
  EXPECT_EQ(cluster.State(id), "PENDING");
  cluster.Pass(absl::Minutes(6));
  EXPECT_EQ(cluster.State(id), "RUNNING");
}

TEST(Top, JobsOfEqualPriorityStartInTheOrderThatTheyAreNamed) {
  Operator cluster("PriorityType=priority/multifactor");
  const JobId blocker = cluster.Submit(WholeNodes(2));
  const JobId first = cluster.Submit(WholeNodes(2));
  const JobId second = cluster.Submit(WholeNodes(2));
  const JobId third = cluster.Submit(WholeNodes(2));
  EXPECT_TRUE(absl::IsPermissionDenied(cluster.Act(JobAction::kTop, "4,3")));
  ASSERT_TRUE(cluster.Act(JobAction::kTop, "4,3", kRoot).ok());
  JobId running = blocker;
  for (const JobId next : {third, second, first}) {
    cluster.Exit(std::exchange(running, next));
    ASSERT_EQ(cluster.State(next), "RUNNING");
  }
}

TEST(Top, AUserGainsNothingOverAnotherUser) {
  const std::string allowed = "SchedulerParameters=enable_user_top\n";
  Operator cluster(allowed + "PriorityType=priority/multifactor\nPriorityWeightJobSize=1000");
  cluster.Submit(WholeNodes(2));
  const JobId large = cluster.Submit(WholeNodes(2));
  const JobId small = cluster.Submit(WholeNodes(1));
  ASSERT_TRUE(cluster.Act(JobAction::kTop, small).ok());
  EXPECT_EQ(cluster.job(small).request->nice, 0);
  EXPECT_LT(cluster.job(large).priority, cluster.job(small).priority);

  Operator level(allowed + "PriorityType=priority/multifactor");
  for (int count = 0; count < 3; ++count) level.Submit(WholeNodes(2));
  EXPECT_TRUE(absl::IsPermissionDenied(level.Act(JobAction::kTop, "3")));
}

TEST(Top, AnArrayDoesNotGainWhatOneJobGivesUp) {
  Operator cluster("SchedulerParameters=enable_user_top");
  cluster.Submit(WholeNodes(2));
  const JobId single = cluster.Submit(WholeNodes(2));
  JobRequest elements = WholeNodes(2);
  elements.array = "1-9";
  const JobId array = cluster.Submit(elements);
  const uint32_t before = cluster.job(array).priority;
  ASSERT_TRUE(cluster.Act(JobAction::kTop, array).ok());
  EXPECT_EQ(cluster.job(array).priority, before);
  EXPECT_LT(cluster.job(single).priority, before);
}

TEST(Top, AUserCannotUndoHalfOfASwap) {
  Operator cluster("SchedulerParameters=enable_user_top");
  cluster.Submit(WholeNodes(2));
  const JobId first = cluster.Submit(WholeNodes(2));
  ASSERT_TRUE(cluster.Act(JobAction::kTop, cluster.Submit(WholeNodes(2))).ok());
  EXPECT_EQ(cluster.job(first).request->nice, 1);
  EXPECT_TRUE(absl::IsPermissionDenied(
      cluster.Do(view::Changing<&JobRequest::nice>(0, {.filter = {.ids = {{first}}}}))));
}

TEST(Updates, ASiteFactorFromAnOperatorPutsAJobAhead) {
  Operator cluster("PriorityType=priority/multifactor");
  const JobId blocker = cluster.Submit(WholeNodes(2));
  cluster.Submit(WholeNodes(2));
  const JobId later = cluster.Submit(WholeNodes(2));
  const UpdateJobRequest raise =
      view::Changing<&JobRequest::site_factor>(50, {.filter = {.ids = {{.id = later}}}});
  EXPECT_TRUE(absl::IsPermissionDenied(cluster.Do(raise)));
  EXPECT_TRUE(absl::IsPermissionDenied(cluster.Do(Batch({.site_factor = 50}))));
  EXPECT_TRUE(absl::IsPermissionDenied(cluster.Do(Batch({.admin_comment = "x"}))));
  ASSERT_TRUE(cluster.Do(raise, kRoot).ok());
  cluster.Exit(blocker);
  EXPECT_EQ(cluster.State(later), "RUNNING");
}

TEST(Updates, ResetAccrueTimeTakesAJobsAge) {
  Operator cluster("PriorityType=priority/multifactor\nPriorityWeightAge=1000000");
  const JobId blocker = cluster.Submit(WholeNodes(2));
  const JobId older = cluster.Submit(WholeNodes(2));
  const JobId newer = cluster.Submit(WholeNodes(2));
  cluster.Pass(absl::Minutes(20));
  const JobFilter it{.ids = {{.id = older}}};
  ASSERT_TRUE(
      cluster.Do(view::Changing<&JobRequest::accrue_from>(cluster.now(), {.filter = it})).ok());
  cluster.Exit(blocker);
  EXPECT_EQ(cluster.State(newer), "RUNNING");
}

TEST(Updates, AJobThatHadStoppedAgingAgesAgainAfterAReset) {
  Operator cluster("PriorityType=priority/multifactor\nPriorityWeightAge=1000\nPriorityMaxAge=10");
  cluster.Submit(WholeNodes(2));
  const JobId waiting = cluster.Submit(WholeNodes(2));
  // Priorities that age are not stored.
  const auto priority = [&] {
    return cluster.controller().TakeSnapshot()->jobs.Find(waiting)->priority;
  };
  cluster.Pass(absl::Minutes(20));
  EXPECT_EQ(priority(), 1000U);
  const JobFilter it{.ids = {{.id = waiting}}};
  ASSERT_TRUE(
      cluster.Do(view::Changing<&JobRequest::accrue_from>(cluster.now(), {.filter = it})).ok());
  EXPECT_EQ(priority(), 1U);
  cluster.Pass(absl::Minutes(12));
  EXPECT_EQ(priority(), 1000U);
}

TEST(Reservations, OthersStayOutAndItsOwnJobsEndWithIt) {
  Operator cluster;
  ASSERT_TRUE(cluster.Do(ReserveFirstNode(cluster.now()), kRoot).ok());
  EXPECT_TRUE(absl::IsPermissionDenied(cluster.Do(Batch({.reservation = "course"}), kOtherUser)));
  const JobId outside = cluster.Submit(WholeNodes(2));
  const JobId inside = cluster.Submit({.reservation = "course"});
  EXPECT_EQ(cluster.State(outside), "PENDING");
  EXPECT_EQ(cluster.State(inside), "RUNNING");
  cluster.Pass(absl::Hours(1));
  EXPECT_EQ(cluster.State(inside), "TIMEOUT");
  EXPECT_EQ(cluster.State(outside), "RUNNING");
}

TEST(Reservations, ADailyOneComesBackAndIsNotOverlapped) {
  Operator cluster;
  const absl::Time first = cluster.now();
  EditReservationRequest daily = ReserveFirstNode(first);
  daily.recurrence = Recurrence::kDaily;
  ASSERT_TRUE(cluster.Do(daily, kRoot).ok());
  EditReservationRequest clash = ReserveFirstNode(first + absl::Hours(72));
  clash.name = "clash";
  EXPECT_THAT(Said(cluster.Do(clash, kRoot)), ::testing::HasSubstr("overlaps"));
  cluster.Pass(absl::Hours(2));
  EXPECT_EQ(cluster.controller().TakeSnapshot()->reservations.at(0).start, first + absl::Hours(24));
}

TEST(Updates, AShrunkJobGivesItsNodeToTheNext) {
  Operator cluster;
  const JobId wide = cluster.Submit(WholeNodes(2));
  const JobId next = cluster.Submit(WholeNodes(1));
  ASSERT_TRUE(
      cluster.Do(view::Changing<&Resources::min_nodes>(1, {.filter = {.ids = {{wide}}}})).ok());
  EXPECT_EQ(cluster.State(wide), "RUNNING");
  EXPECT_EQ(SummaryOf(cluster.job(next))->tres.node_list, "n2");
}

TEST(Updates, AChangeThatCannotRunIsRefusedWhole) {
  Operator cluster;
  const JobId id = cluster.Submit({.name = "old", .hold = true});
  EXPECT_FALSE(cluster
                   .Do(view::Changing<&Resources::cpus_per_task>(
                       9, view::Changing<&JobRequest::name>("new", {.filter = {.ids = {{id}}}})))
                   .ok());
  EXPECT_EQ(cluster.job(id).request->name, "old");
}

TEST(Updates, ACountOfCpusBelowOneIsRefused) {
  Operator cluster;
  const JobId id = cluster.Submit({.resources = {.cpus_per_task = 2}, .hold = true});
  for (const int cpus : {0, -1, std::numeric_limits<int>::min()}) {
    EXPECT_TRUE(absl::IsInvalidArgument(
        cluster.Do(UpdateJobRequest{.filter = {.ids = {{id}}}, .cpus = cpus})))
        << cpus;
  }
}

TEST(Rights, NobodyTouchesAnotherUsersJobOrTheCluster) {
  Operator cluster;
  const JobId id = cluster.Submit({.time_limit = absl::Hours(1)});
  const JobFilter it{.ids = {{id}}};
  const Request requests[] = {
      JobActionRequest{.filter = it},
      JobActionRequest{.filter = {.users = {kUser}}},
      JobActionRequest{.filter = it, .action = JobAction::kSignal, .signal = 10},
      JobActionRequest{.filter = it, .action = JobAction::kRequeue},
      view::Changing<&JobRequest::name>("mine", {.filter = it}),
      CreateStepRequest{.job = id, .components = {StepRequest{}}},
      FinishStepRequest{.job = id},
      ReleaseRequest{.job = id},
      WatchRequest{.job = id},
      UpdateNodesRequest{.node_list = "n1", .command = NodeCommand::kDown, .reason = "x"},
      EditPartitionRequest{Edit::kDelete, "main"},
      ReserveFirstNode(cluster.now()),
      ReconfigureRequest{},
      ShutdownRequest{},
      Batch({.nice = -1}),
      Batch({.priority = 5})};
  for (const Request& request : requests) {
    EXPECT_TRUE(absl::IsPermissionDenied(cluster.Do(request, kOtherUser))) << request.index();
  }
  EXPECT_TRUE(absl::IsPermissionDenied(
      cluster.Do(view::Changing<&JobRequest::time_limit>(absl::Hours(2), {.filter = it}), kUser)));
  EXPECT_EQ(cluster.State(id), "RUNNING");
}

TEST(Rights, AnAdministratorsHoldIsNotTheOwnersToRelease) {
  Operator cluster;
  const JobId id = cluster.Submit({.hold = true});
  ASSERT_TRUE(cluster.Act(JobAction::kHold, id, kRoot).ok());
  ASSERT_TRUE(cluster.Act(JobAction::kHold, id, kUser).ok());
  EXPECT_TRUE(absl::IsPermissionDenied(cluster.Act(JobAction::kRelease, id, kUser)));
  EXPECT_EQ(cluster.State(id), "PENDING JobHeldAdmin");
}

TEST(Admission, NonsenseFromAClientIsRefusedAndLeavesNoJob) {
  Operator cluster("MaxJobCount=1");
  for (const JobRequest& request :
       {JobRequest{.resources = {.cpus_per_task = 0}}, JobRequest{.resources = {.tasks = -1}},
        JobRequest{.time_limit = -absl::Minutes(1)}, JobRequest{.array = "0-5000"},
        JobRequest{.name = std::string(5000, 'x')}, JobRequest{.partitions = {"nowhere"}}}) {
    EXPECT_TRUE(absl::IsInvalidArgument(cluster.Do(Batch(request))));
  }
  EXPECT_TRUE(absl::IsInvalidArgument(cluster.Do(SubmitRequest{})));
  EXPECT_TRUE(cluster.stored_jobs().empty());
  cluster.Submit();
  EXPECT_TRUE(absl::IsResourceExhausted(cluster.Do(Batch({}))));
}

TEST(Admission, ComponentsThatCanNeverRunTogetherAreRefused) {
  Operator cluster;
  SubmitRequest request = Batch(WholeNodes(2));
  request.components.push_back(WholeNodes(1));
  EXPECT_THAT(Said(cluster.Do(request)), ::testing::HasSubstr("do not fit together"));
}

TEST(Admission, AJobOverItsPartitionsLimitIsQueuedWithAWarning) {
  Operator cluster("PartitionName=short Nodes=ALL MaxTime=30");
  const Ticket ticket = cluster.Ask(Batch({.partitions = {"short"}, .time_limit = absl::Hours(1)}));
  EXPECT_THAT(std::get<SubmitReply>(*cluster.ReplyTo(ticket)).warnings,
              ::testing::ElementsAre(::testing::HasSubstr("PartitionTimeLimit")));
  EXPECT_EQ(cluster.State(cluster.IdFrom(ticket)), "PENDING");
}

TEST(Submission, ATextThatIsTooLongIsNamedAsItWasTyped) {
  Operator cluster;
  EXPECT_THAT(cluster.Do(Batch({.output = std::string(5000, 'x')})).message(),
              testing::HasSubstr("--output is 5000"));
}

TEST(Update, ChangesOnlyWhatItsMaskNamesAndRefusesAMaskThatItCannotFollow) {
  Operator cluster;
  const JobId id = cluster.Submit({.name = "old", .hold = true});
  UpdateJobRequest update{
      .filter = {.ids = {{id}}}, .values = {.name = "new", .comment = "note"}, .mask = {"Comment"}};
  ASSERT_TRUE(cluster.Do(update).ok());
  EXPECT_EQ(cluster.job(id).request->comment, "note");
  for (const char* other : {"OfALaterRelease", "SubmitLine"}) {
    update.mask = {"Name", other};
    EXPECT_FALSE(cluster.Do(update).ok()) << other;
  }
  EXPECT_EQ(cluster.job(id).request->name, "old");
}

TEST(Licenses, ARunningJobKeepsChangedOnesOverARestartUntilItGivesThemUp) {
  Operator cluster("Licenses=solver:1");
  const std::vector<LicenseRequest> solver = {{.name = "solver", .count = 1}};
  const auto change = [&](JobId id, const std::vector<LicenseRequest>& licenses, UserId user) {
    return cluster.Do(
        view::Changing<&JobRequest::licenses>(licenses, {.filter = {.ids = {{.id = id}}}}), user);
  };
  const JobId holder = cluster.Submit();
  const JobId rival = cluster.Submit();
  ASSERT_TRUE(change(holder, solver, kRoot).ok());
  EXPECT_TRUE(absl::IsFailedPrecondition(change(rival, solver, kRoot)));
  cluster.Restart();
  const JobId waiting = cluster.Submit({.licenses = solver});
  EXPECT_EQ(StateOf(cluster.job(waiting)), JobState::kPending);
  ASSERT_TRUE(change(holder, {}, kUser).ok());
  cluster.Pass(absl::Seconds(1));
  EXPECT_EQ(cluster.State(waiting), "RUNNING");
}

TEST(ResumeAfter, OutlastsARestart) {
  Operator cluster;
  const UpdateNodesRequest drain{.node_list = "n1",
                                 .command = NodeCommand::kDrain,
                                 .reason = "fan",
                                 .resume_after = absl::Seconds(60)};
  ASSERT_TRUE(cluster.Do(drain, kRoot).ok());
  cluster.Restart();
  EXPECT_TRUE(cluster.NodeState(0).drain);
  cluster.Pass(absl::Seconds(61));
  EXPECT_FALSE(cluster.NodeState(0).drain);
}

}  // namespace
}  // namespace hpcsched::test
