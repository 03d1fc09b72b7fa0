// A job never runs on a silent node and on another at once, and an outage stops none.
#include "protocol/fencing.h"

#include <algorithm>
#include <csignal>
#include <string>
#include <vector>

#include <absl/strings/match.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/operator.h"

namespace hpcsched::test {
namespace {

constexpr absl::string_view kThreeNodes =
    "SlurmdTimeout=60\nNodeName=n3 CPUs=2 RealMemory=1000 Gres=gpu:2";

bool RunsScript(VirtualNode& node) {
  return std::ranges::any_of(node.processes(), [](const auto& entry) {
    return entry.first.kind == WorkKind::kStep && entry.second.running;
  });
}

// Passes the time, and counts the seconds in which several nodes run a script.
int SecondsOfOverlap(Operator& cluster, int seconds) {
  int overlap = 0;
  for (int second = 0; second < seconds; ++second) {
    cluster.Pass(absl::Seconds(1));
    int running = 0;
    for (size_t node = 0; node < cluster.node_count(); ++node) {
      running += RunsScript(cluster.node(node)) ? 1 : 0;
    }
    overlap += running > 1 ? 1 : 0;
  }
  return overlap;
}

TEST(Fencing, ANodeThatIsCutOffStopsItsRunBeforeTheNextBegins) {
  Operator cluster(kThreeNodes);
  cluster.node(0).habits().ignores_sigterm = true;
  const JobId id = cluster.Submit();
  cluster.Cut(0);
  EXPECT_EQ(SecondsOfOverlap(cluster, 180), 0);
  EXPECT_FALSE(RunsScript(cluster.node(0)));
  EXPECT_EQ(cluster.State(id), "RUNNING");
  EXPECT_EQ(cluster.TimesBegun(id), 2);
}

TEST(Fencing, SoDoesOneWhoseDaemonIsDead) {
  Operator cluster(kThreeNodes);
  cluster.node(0).habits().ignores_sigterm = true;
  const JobId id = cluster.Submit();
  cluster.Disconnect(0);
  cluster.node(0).KillDaemon();
  EXPECT_EQ(SecondsOfOverlap(cluster, 180), 0);
  EXPECT_EQ(cluster.TimesBegun(id), 2);
}

TEST(Fencing, AndSoDoesAMinorityThatIsCutOffTogether) {
  Operator cluster(kThreeNodes);
  const JobId id = cluster.Submit();
  cluster.CutTogether({0, 1});
  EXPECT_EQ(SecondsOfOverlap(cluster, 240), 0);
  EXPECT_EQ(SummaryOf(cluster.job(id))->tres.node_list, "n3");
}

// The seconds from setting the node DOWN until the job, requeued `earlier`, begins again.
int SecondsUntilNextRun(absl::Duration earlier) {
  Operator cluster(kThreeNodes);
  cluster.node(0).habits().ignores_sigterm = true;
  const JobId id = cluster.Submit();
  EXPECT_EQ(cluster.Act(JobAction::kRequeue, id), absl::OkStatus());
  cluster.Pass(earlier);
  const UpdateNodesRequest down = {.node_list = "n1", .command = NodeCommand::kDown, .reason = "x"};
  EXPECT_TRUE(cluster.Do(down, kRoot).ok());
  int seconds = 0;
  for (; seconds < 300 && cluster.TimesBegun(id) < 2; ++seconds) cluster.Pass(absl::Seconds(1));
  return seconds;
}

TEST(Fencing, AConnectedNodeGetsItsWholeLeaseUnlessItsPingsShowThatItHeardOfTheEnd) {
  constexpr int kLease = 78;
  constexpr int kKillWaitAndGrace = 32;
  EXPECT_NEAR(SecondsUntilNextRun(absl::ZeroDuration()), kLease + kKillWaitAndGrace, 1);
  EXPECT_NEAR(SecondsUntilNextRun(absl::Seconds(20)), kKillWaitAndGrace, 1);
}

TEST(Fencing, AWitnessIsNeitherTheNodeItselfNorOnAControllersHost) {
  const auto witnesses_of_n2 = [](absl::string_view lines) {
    return WitnessesOf(*ParseConfig(Operator::Conf(lines)).value(), NodeIndex(1));
  };
  using testing::UnorderedElementsAre;
  EXPECT_THAT(witnesses_of_n2("NodeName=n3"), UnorderedElementsAre(NodeIndex(0), NodeIndex(2)));
  EXPECT_THAT(witnesses_of_n2("NodeName=n3\nSlurmctldHost=n1"), UnorderedElementsAre(NodeIndex(2)));
  EXPECT_THAT(witnesses_of_n2("SlurmctldHost=n1"), UnorderedElementsAre(NodeIndex(0)));
}

TEST(Fencing, AJobThatMayNotBeRequeuedRunsOn) {
  Operator cluster(kThreeNodes);
  cluster.Submit({.requeue = false});
  cluster.Cut(0);
  cluster.Pass(absl::Minutes(10));
  EXPECT_TRUE(RunsScript(cluster.node(0)));
}

TEST(Fencing, ACutThatIsShorterThanSlurmdTimeoutCostsNothing) {
  Operator cluster(kThreeNodes);
  const JobId id = cluster.Submit();
  cluster.Pass(absl::Seconds(5));
  cluster.Cut(0);
  cluster.Pass(absl::Seconds(59));
  cluster.Heal(0);
  cluster.Pass(absl::Minutes(5));
  EXPECT_TRUE(cluster.Script(id).running);
  EXPECT_EQ(cluster.TimesBegun(id), 1);
}

TEST(Fencing, AControllerThatIsCutOffFromAllItsNodesCostsNoJob) {
  Operator cluster(kThreeNodes);
  const JobId id = cluster.Submit();
  const JobId once = cluster.Submit({.requeue = false});
  cluster.CutTogether({0, 1, 2});
  cluster.Pass(absl::Minutes(30));
  for (size_t node = 0; node < 3; ++node) cluster.Heal(node);
  cluster.Pass(absl::Minutes(5));
  EXPECT_EQ(cluster.State(id), "RUNNING");
  EXPECT_EQ(cluster.State(once), "RUNNING");
  EXPECT_EQ(cluster.TimesBegun(id), 1);
}

TEST(Fencing, NorDoesOneThatIsDownWhileTheWitnessesAreToo) {
  Operator cluster(kThreeNodes);
  const JobId id = cluster.Submit();
  cluster.KillController();
  cluster.node(1).KillDaemon();
  cluster.node(2).KillDaemon();
  cluster.Pass(absl::Minutes(30));
  EXPECT_TRUE(cluster.Script(id).running);
}

TEST(Fencing, TheLogSaysOnceWhyASilentNodeKeepsItsJobs) {
  Operator cluster(kThreeNodes);
  int said = 0;
  cluster.OnLog([&](const std::string& line) {
    said += absl::StrContains(line, "the jobs on n1 may still run") ? 1 : 0;
  });
  cluster.Submit();
  cluster.CutTogether({0, 1, 2});
  cluster.Pass(absl::Minutes(5));
  EXPECT_EQ(said, 1);
}

TEST(Fencing, ARunThatItsNodeStoppedInVainIsRequeuedAndNotFailed) {
  Operator cluster(kThreeNodes);
  const JobId id = cluster.Submit();
  cluster.Cut(0);
  cluster.KillController();
  cluster.Pass(absl::Minutes(5));
  cluster.Heal(0);
  ASSERT_TRUE(cluster.StartController().ok());
  cluster.Settle();
  EXPECT_EQ(OutcomeOf(cluster.stored_jobs().at({id, RunNumber(0)}))->state, JobState::kNodeFail);
  EXPECT_EQ(cluster.TimesBegun(id), 2);
}

TEST(NodeRestart, ADaemonWithoutAControllerKeepsTimeLimitsAndSuspensions) {
  Operator cluster;
  const JobId limited = cluster.Submit({.time_limit = absl::Minutes(10)});
  const JobId suspended = cluster.Submit({.time_limit = absl::Minutes(10)});
  ASSERT_TRUE(cluster.Act(JobAction::kSuspend, suspended, kRoot).ok());
  cluster.KillController();
  cluster.node(0).KillDaemon();
  cluster.node(0).StartDaemon(cluster.now());
  cluster.Pass(absl::Minutes(9));
  EXPECT_TRUE(cluster.Script(limited).running);
  cluster.Pass(absl::Minutes(1));
  EXPECT_EQ(cluster.Script(limited).terminated, EndCause::kTimeLimit);
  EXPECT_TRUE(cluster.Script(suspended).running);
  EXPECT_TRUE(cluster.Script(suspended).suspended);
}

TEST(NodeRestart, AJobThatTimedOutDuringAnOutageIsNotChargedForTheRestOfIt) {
  Operator cluster;
  const JobId id = cluster.Submit({.time_limit = absl::Minutes(10)});
  cluster.KillController();
  cluster.Pass(absl::Hours(1));
  ASSERT_TRUE(cluster.StartController().ok());
  cluster.Settle();
  EXPECT_EQ(StateOf(cluster.job(id)), JobState::kTimeout);
  EXPECT_LT(RunTime(cluster.job(id), cluster.now()), absl::Minutes(11));
}

absl::Status SignalScript(Operator& cluster, JobId id) {
  return cluster.Do(JobActionRequest{.filter = {.ids = {{.id = id}}},
                                     .action = JobAction::kSignal,
                                     .signal = SIGUSR1,
                                     .batch_only = true});
}

TEST(Signals, AllReachANodeThatWasAwayOrTheyAreRefused) {
  Operator cluster;
  const JobId id = cluster.Submit();
  cluster.Cut(0);
  size_t accepted = 0;
  while (SignalScript(cluster, id).ok()) ASSERT_LE(++accepted, 1024);
  cluster.Heal(0);
  cluster.Settle();
  EXPECT_EQ(cluster.Script(id).signals.size(), 1024);
  EXPECT_TRUE(SignalScript(cluster, id).ok());
  EXPECT_EQ(RunOf(cluster.job(id))->signals.size(), 32);
}

TEST(Signals, OneThatComesDuringThePrologReachesTheScript) {
  Operator cluster("Prolog=/p");
  cluster.node(0).habits().hooks_linger = true;
  const JobId id = cluster.Submit();
  ASSERT_TRUE(SignalScript(cluster, id).ok());
  cluster.Exit(id, 0, StepId::Batch(), WorkKind::kProlog);
  EXPECT_THAT(cluster.Script(id).signals, ::testing::ElementsAre(SIGUSR1));
}

TEST(BackOff, AJobThatIsRequeuedAgainAndAgainWaitsLongerEachTime) {
  Operator cluster("RequeueExit=9");
  const JobId id = cluster.Submit();
  std::vector<int> waits;
  for (int run = 0; run < 14; ++run) {
    cluster.Exit(id, 9);
    int& seconds = waits.emplace_back();
    for (; cluster.State(id) != "RUNNING"; ++seconds) cluster.Pass(absl::Seconds(1));
  }
  EXPECT_THAT(waits, ::testing::ElementsAre(0, 0, 0, 0, 0, 1, 2, 4, 8, 16, 32, 64, 120, 120));
  cluster.Pass(absl::Minutes(1));
  cluster.Exit(id, 9);
  EXPECT_EQ(cluster.State(id), "RUNNING");
}

}  // namespace
}  // namespace hpcsched::test
