#include <csignal>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/operator.h"

namespace hpcsched::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

TEST(Lifecycle, AJobEndsAsItsScriptDidAndLeavesNothingOnItsNodes) {
  Operator cluster;
  const JobId good = cluster.Submit(WholeNodes(2));
  const JobId bad = cluster.Submit(WholeNodes(1));
  EXPECT_EQ(cluster.State(bad), "PENDING");
  cluster.Exit(good);
  cluster.Exit(bad, 3);
  EXPECT_EQ(cluster.State(good), "COMPLETED");
  EXPECT_EQ(cluster.State(bad), "FAILED");
  EXPECT_EQ(OutcomeOf(cluster.job(bad))->exit.code, 3);
  EXPECT_TRUE(cluster.node(0).idle() && cluster.node(1).idle());
}

TEST(Lifecycle, AJobThatFitsStartsInTheTurnThatAcceptsIt) {
  Operator cluster;
  cluster.Send(cluster.NewTicket(), Batch({}), kUser);
  cluster.Commit();
  EXPECT_EQ(cluster.State(JobId(1)), "RUNNING");
}

TEST(Lifecycle, TheWarningAndTheLimitComeOnTime) {
  Operator cluster("OverTimeLimit=1");
  const JobId id =
      cluster.Submit({.time_limit = absl::Minutes(10),
                      .warning_signal = WarningSignal{SIGUSR1, absl::Seconds(20), true}});
  cluster.Pass(absl::Seconds(579));
  EXPECT_THAT(cluster.Script(id).signals, IsEmpty());
  cluster.Pass(absl::Seconds(1));
  EXPECT_THAT(cluster.Script(id).signals, ElementsAre(SIGUSR1));
  cluster.Pass(absl::Seconds(79));
  EXPECT_EQ(cluster.State(id), "RUNNING");
  cluster.Pass(absl::Seconds(1));
  EXPECT_EQ(cluster.State(id), "TIMEOUT");
}

TEST(Lifecycle, AWarningThatIsDueAtTheStartLeavesTimeToSetATrap) {
  Operator cluster;
  const JobId id =
      cluster.Submit({.time_limit = absl::Minutes(1),
                      .warning_signal = WarningSignal{SIGUSR1, absl::Seconds(90), true}});
  cluster.Pass(absl::Seconds(4));
  EXPECT_THAT(cluster.Script(id).signals, IsEmpty());
  cluster.Pass(absl::Seconds(1));
  EXPECT_THAT(cluster.Script(id).signals, ElementsAre(SIGUSR1));
}

TEST(Lifecycle, ASpecialExitWaitsForItsOwnersRelease) {
  Operator cluster("RequeueExitHold=7");
  const JobId id = cluster.Submit();
  cluster.Exit(id, 7);
  cluster.Restart();
  EXPECT_EQ(StateOf(cluster.job(id)), JobState::kSpecialExit);
  ASSERT_TRUE(cluster.Act(JobAction::kRelease, id).ok());
  EXPECT_EQ(cluster.State(id), "RUNNING");
}

TEST(Lifecycle, NoExitCodeRequeuesAJobThatForbadeIt) {
  Operator cluster("RequeueExit=9\nRequeueExitHold=7\nJobRequeue=0");
  for (const int code : {7, 9}) {
    const JobId once = cluster.Submit({.requeue = false});
    cluster.Exit(once, code);
    EXPECT_EQ(cluster.State(once), "FAILED");
    EXPECT_EQ(cluster.TimesBegun(once), 1);
  }
  const JobId other = cluster.Submit();
  cluster.Exit(other, 9);
  EXPECT_EQ(cluster.TimesBegun(other), 2);
}

TEST(Lifecycle, AScriptThatEndedUnheardBeforeAShutdownKeepsItsResult) {
  Operator cluster("NodeName=n3 CPUs=2 RealMemory=1000 Gres=gpu:2");
  SubmitRequest parts = Batch({.resources = {.required_nodes = "n1"}});
  parts.components.push_back({.resources = {.required_nodes = "n2"}});
  const JobId het = cluster.IdFrom(cluster.Ask(parts));
  const JobId done = cluster.Submit();
  const JobId failed = cluster.Submit({.requeue = false});
  const JobId running = cluster.Submit();
  for (const size_t node : {0, 1, 2}) cluster.Cut(node);
  cluster.Exit(het);
  cluster.Exit(done);
  cluster.Exit(failed, 3);
  cluster.Pass(absl::Seconds(5));
  ASSERT_TRUE(cluster.Do(ShutdownRequest{.end_jobs = true}, kRoot).ok());
  for (const size_t node : {1, 0, 2}) {
    cluster.Heal(node);
    cluster.Settle();
  }
  for (const JobId id : {het, het.next(), done}) EXPECT_EQ(cluster.State(id), "COMPLETED");
  EXPECT_EQ(OutcomeOf(cluster.job(failed))->exit.code, 3);
  EXPECT_EQ(StateOf(cluster.job(failed)), JobState::kFailed);
  EXPECT_EQ(StateOf(cluster.job(running)), JobState::kPending);
}

TEST(Lifecycle, SuspendedTimeDoesNotCountTowardsTheLimit) {
  Operator cluster;
  const JobId id = cluster.Submit({.time_limit = absl::Minutes(10)});
  cluster.Pass(absl::Minutes(4));
  ASSERT_TRUE(cluster.Act(JobAction::kSuspend, id, kRoot).ok());
  cluster.Pass(absl::Hours(1));
  EXPECT_TRUE(cluster.Script(id).suspended);
  ASSERT_TRUE(cluster.Act(JobAction::kResume, id, kRoot).ok());
  cluster.Pass(absl::Minutes(5));
  EXPECT_EQ(cluster.State(id), "RUNNING");
  cluster.Pass(absl::Minutes(1));
  EXPECT_EQ(cluster.State(id), "TIMEOUT");
}

TEST(Lifecycle, ARequeuedJobRunsAgainOnceItsLastRunIsCleanAndKeepsBothInHistory) {
  Operator cluster;
  const JobId id = cluster.Submit();
  cluster.node(0).habits().ignores_sigterm = true;
  ASSERT_TRUE(cluster.Act(JobAction::kRequeue, id).ok());
  EXPECT_EQ(cluster.State(id), "COMPLETING");
  cluster.Pass(absl::Seconds(30));
  EXPECT_EQ(cluster.State(id), "RUNNING");
  EXPECT_EQ(cluster.job(id).run_number, RunNumber(1));
  EXPECT_EQ(StateOf(cluster.stored_jobs().at({id, RunNumber(0)})), JobState::kRequeued);
}

TEST(Lifecycle, CancellingARequeuedJobInItsEpilogKeepsItsNodeHeldUntilThatEnds) {
  Operator cluster("Epilog=/epilog");
  const JobId id = cluster.Submit(WholeNodes(1));
  const JobId wide = cluster.Submit(WholeNodes(2));
  cluster.node(0).habits().hooks_linger = true;
  ASSERT_TRUE(cluster.Act(JobAction::kRequeue, id).ok());
  ASSERT_TRUE(cluster.Act(JobAction::kCancel, id).ok());
  EXPECT_EQ(cluster.State(wide), "PENDING");
  cluster.Exit(id, 0, {}, WorkKind::kEpilog);
  EXPECT_EQ(cluster.State(id), "CANCELLED");
  EXPECT_EQ(cluster.State(wide), "RUNNING");
  EXPECT_EQ(cluster.TimesBegun(id), 1);
}

TEST(Lifecycle, NodesAreGivenBackOneByOne) {
  Operator cluster("Epilog=/epilog");
  const JobId wide = cluster.Submit(WholeNodes(2));
  const JobId next = cluster.Submit(WholeNodes(1));
  cluster.node(0).habits().hooks_linger = true;
  cluster.Exit(wide);
  cluster.Pass(absl::Milliseconds(250));
  EXPECT_EQ(cluster.State(next), "RUNNING");
  cluster.Restart();
  EXPECT_EQ(cluster.State(wide), "COMPLETING");
  EXPECT_EQ(SummaryOf(cluster.job(next))->tres.node_list, "n2");
}

TEST(Lifecycle, TheFirstNodeToComeBackIsNotGivenToAJobWhoseTurnItIsNot) {
  Operator cluster("Epilog=/epilog\nSchedulerType=sched/easy\nNodeName=n3 CPUs=2 RealMemory=1000");
  const JobId wide = cluster.Submit(WholeNodes(3));
  JobRequest on_first = WholeNodes(1);
  on_first.resources.required_nodes = "n1";
  cluster.Submit(on_first);
  const JobId second = cluster.Submit(WholeNodes(2));
  const JobId third = cluster.Submit(WholeNodes(1));
  cluster.node(0).habits().hooks_linger = cluster.node(1).habits().hooks_linger = true;
  cluster.Exit(wide);
  cluster.Pass(absl::Milliseconds(100));
  cluster.Exit(wide, 0, {}, WorkKind::kEpilog);
  EXPECT_EQ(cluster.State(second), "RUNNING");
  EXPECT_EQ(cluster.State(third), "PENDING");
}

TEST(Lifecycle, AFailedPrologDrainsTheNodeAndRequeuesTheJobHeld) {
  Operator cluster("Prolog=/prolog");
  cluster.node(0).habits().prolog_fails = true;
  const JobId id = cluster.Submit();
  EXPECT_EQ(cluster.State(id), "PENDING JobHeldUser");
  EXPECT_EQ(cluster.TimesBegun(id), 0);
  EXPECT_EQ(cluster.NodeState(0).reason->text, "Prolog error: exit code 1");
}

TEST(Lifecycle, NoNodeHearsOfAJobBeforeTheControllersPrologHasPassed) {
  Operator cluster("PrologSlurmctld=/prolog");
  const JobId id = cluster.Submit();
  EXPECT_EQ(cluster.State(id), "CONFIGURING");
  EXPECT_TRUE(cluster.node(0).idle());
  cluster.controller().HookFinished(cluster.hooks().at(0).facts.id, absl::OkStatus(),
                                    cluster.now());
  cluster.Settle();
  EXPECT_EQ(cluster.TimesBegun(id), 1);
}

TEST(Lifecycle, AJobThatCanNoLongerMeetItsDeadlineIsEnded) {
  Operator cluster;
  cluster.Submit(WholeNodes(2));
  const JobId id = cluster.Submit(
      {.time_limit = absl::Minutes(10), .deadline = cluster.now() + absl::Minutes(30)});
  cluster.Pass(absl::Minutes(20));
  EXPECT_EQ(cluster.State(id), "PENDING");
  cluster.Pass(absl::Seconds(1));
  EXPECT_EQ(cluster.State(id), "DEADLINE");
}

TEST(Lifecycle, AHeterogeneousJobStartsIsRequeuedAndEndsAsAWhole) {
  Operator cluster;
  const JobId blocker = cluster.Submit(WholeNodes(1));
  SubmitRequest request = Batch(WholeNodes(1));
  request.components.push_back(WholeNodes(1));
  const JobId leader = cluster.IdFrom(cluster.Ask(request));
  EXPECT_EQ(cluster.State(leader), "PENDING");
  cluster.Exit(blocker);
  ASSERT_TRUE(cluster.Act(JobAction::kRequeue, leader).ok());
  EXPECT_EQ(cluster.job(leader.next()).run_id(), (RunId{leader.next(), RunNumber(1)}));
  EXPECT_EQ(cluster.State(leader.next()), "RUNNING");
  cluster.Exit(leader);
  EXPECT_EQ(cluster.State(leader.next()), "COMPLETED");
}

SubmitRequest Components(JobRequest first, JobRequest second) {
  SubmitRequest request = Batch(std::move(first));
  request.components.push_back(std::move(second));
  return request;
}

TEST(Lifecycle, ComponentsThatNeverFitTogetherAreRefusedAlsoBesideAWarning) {
  Operator cluster;
  JobRequest too_late = WholeNodes(1);
  too_late.deadline = cluster.now() + absl::Minutes(30);
  const Ticket warned = cluster.Ask(Batch(too_late));
  ASSERT_EQ(std::get<SubmitReply>(*cluster.ReplyTo(warned)).warnings.size(), 1);
  for (const JobRequest& second : {WholeNodes(1), too_late}) {
    EXPECT_THAT(std::string(cluster.Do(Components(WholeNodes(2), second)).message()),
                testing::HasSubstr("the components do not fit together"));
  }
  EXPECT_EQ(cluster.stored_jobs().size(), 1);
}

TEST(Lifecycle, ComponentsThatNeverFitTogetherAreRefusedWhileTheirPartitionIsDown) {
  Operator cluster("PartitionName=closed Nodes=ALL State=DOWN");
  JobRequest one = WholeNodes(1);
  JobRequest two = WholeNodes(2);
  one.partitions = two.partitions = {"closed"};
  EXPECT_THAT(std::string(cluster.Do(Components(one, two)).message()),
              testing::HasSubstr("the components do not fit together"));
  EXPECT_EQ(cluster.Do(Components(one, one)), absl::OkStatus());
}

TEST(Lifecycle, ComponentsThatABusyClusterOrAPartitionsLimitHoldsBackWait) {
  Operator cluster("PartitionName=short Nodes=ALL MaxTime=10");
  cluster.Submit(WholeNodes(2));
  EXPECT_EQ(cluster.Do(Components(WholeNodes(1), WholeNodes(1))), absl::OkStatus());
  JobRequest too_long = WholeNodes(1);
  too_long.partitions = {"short"};
  const Ticket ticket = cluster.Ask(Components(WholeNodes(1), too_long));
  EXPECT_EQ(cluster.State(cluster.IdFrom(ticket)), "PENDING");
  EXPECT_EQ(std::get<SubmitReply>(*cluster.ReplyTo(ticket)).warnings.size(), 1);
}

TEST(Lifecycle, APreemptedJobHasItsGraceTimeAndIsRequeued) {
  Operator cluster(
      "PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE\n"
      "PartitionName=low Nodes=ALL GraceTime=60\nPartitionName=high Nodes=ALL PriorityTier=2");
  JobRequest request = WholeNodes(2);
  request.partitions = {"low"};
  const JobId victim = cluster.Submit(request);
  const JobId urgent = cluster.Submit({.partitions = {"high"}});
  cluster.Pass(absl::Seconds(59));
  EXPECT_EQ(cluster.State(victim), "RUNNING");
  cluster.Pass(absl::Seconds(1));
  EXPECT_EQ(cluster.State(urgent), "RUNNING");
  EXPECT_EQ(cluster.State(victim), "PENDING");
}

TEST(Lifecycle, AJobSuspendedForAPreemptorResumesAfterIt) {
  Operator cluster(
      "PreemptType=preempt/partition_prio\nPreemptMode=SUSPEND\n"
      "PartitionName=high Nodes=ALL PriorityTier=2");
  const JobId victim = cluster.Submit(WholeNodes(2));
  const JobId urgent = cluster.Submit({.partitions = {"high"}});
  cluster.Restart();
  EXPECT_EQ(cluster.State(victim), "SUSPENDED");
  cluster.Exit(urgent);
  EXPECT_EQ(cluster.State(victim), "RUNNING");
  EXPECT_FALSE(cluster.Script(victim).suspended);
}

TEST(Lifecycle, NoStartCountsOnASuspensionThatARefusedStartWouldHaveMade) {
  const std::string lines =
      "PreemptType=preempt/partition_prio\nPreemptMode=SUSPEND\n"
      "NodeName=spare CPUs=2 RealMemory=1000\nPartitionName=high Nodes=ALL PriorityTier=2";
  Operator cluster(lines + " State=DOWN");
  JobRequest request = WholeNodes(2);
  request.resources.excluded_nodes = "spare";
  request.resources.memory_per_node = Megabytes(10);
  const JobId victim = cluster.Submit(request);
  request.resources = {.min_nodes = 1, .memory_per_node = Megabytes(10)};
  request.partitions = {"high"};
  request.array = "1-2%1";
  // As two records the elements are both planned, but the throttle refuses the second.
  const std::string element = absl::StrCat(cluster.Submit(request).value(), "_1");
  ASSERT_TRUE(cluster.Act(JobAction::kHold, element).ok());
  ASSERT_TRUE(cluster.Act(JobAction::kRelease, element).ok());
  request.array = "";
  const JobId last = cluster.Submit(request);
  ASSERT_TRUE(cluster.Reconfigure(Operator::Conf(lines)).ok());
  EXPECT_EQ(cluster.State(last), "RUNNING");
  EXPECT_EQ(cluster.State(victim), "SUSPENDED");
}

}  // namespace
}  // namespace hpcsched::test
