// What `hpcsched why` is told.

#include <random>
#include <string>
#include <vector>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/inquirer.h"
#include "core/query/why/remedies.h"

namespace hpcsched::test {
namespace {

using testing::HasSubstr;

TEST(WhyItWaits, ForWholeNodes) {
  Inquirer cluster;
  cluster.Queue("exclusive time=60");
  const JobId job = cluster.Queue("nodes=2 exclusive time=60");
  EXPECT_EQ(cluster.Summary(job),
            "Resources/nodes: It needs 2 whole nodes. Of the 2 nodes that it may use in partition "
            "main, 1 has room now, 1 is in use. [1] {with --nodes=1@0}");
  const Explanation why = cluster.Why(job);
  EXPECT_EQ(why.start, cluster.now() + absl::Hours(1));
  EXPECT_EQ(why.nodes, "n[1-2]");
  EXPECT_EQ(why.place, 1);
  EXPECT_EQ(why.suggestions.at(0).command, "scontrol update JobId=2 NumNodes=1");
}

TEST(WhyItWaits, ForCpusMemoryOrGpus) {
  const std::pair<const char*, const char*> cases[] = {
      {"cpus-per-task=2",
       "Resources/cpus: .* 2 are short of CPUs \\(at most 1 free\\)\\. \\[1\\] "
       "\\{with --cpus-per-task=1@0\\}"},
      {"mem=900",
       "Resources/memory: It needs 1 node with 1 CPU, 900M of memory\\..* "
       "\\(at most 300M free\\)\\. \\[1\\] \\{with --mem=300M@0\\}"},
      {"gres=gpu:2",
       "Resources/gres: .* \\(at most 1 free\\)\\. \\[1\\] \\{with --gres=gpu:1@0\\}"},
      {"ntasks=3",
       "Resources/cpus: .* \\(for 2 of the 3 tasks\\)\\. \\[1\\] \\{with --ntasks=2@0\\}"}};
  for (const auto& [words, summary] : cases) {
    Inquirer cluster;
    cluster.Queue("nodes=2 mem=700 gres=gpu:1 time=60");
    EXPECT_THAT(cluster.Summary(cluster.Queue(absl::StrCat(words, " time=10"))),
                testing::MatchesRegex(summary));
  }
}

TEST(WhyItWaits, ForAJobAheadOfIt) {
  Inquirer cluster;
  cluster.Queue("exclusive time=45");
  cluster.Queue("nodes=2 exclusive time=60");
  const JobId job = cluster.Queue("time=120");
  EXPECT_THAT(
      cluster.Summary(job),
      testing::MatchesRegex("Priority/priority: There is room for it now, .* would delay .* "
                            "\\[2\\] \\{with --time=45@0\\}"));
  EXPECT_EQ(cluster.Why(job).place, 2);
}

TEST(WhyItWaits, UnderFirstComeNoShorterLimitHelps) {
  Inquirer cluster("SchedulerType=sched/builtin");
  cluster.Queue("exclusive time=45");
  cluster.Queue("nodes=2 exclusive time=60");
  EXPECT_THAT(cluster.Summary(cluster.Queue("time=120")),
              testing::MatchesRegex("Priority/priority: .* goes first\\. \\[2\\] \\{\\}"));
}

TEST(WhyItWaits, AChangeToAnArraySparesTheElementsThatRun) {
  Inquirer cluster;
  const JobId array = cluster.Queue("array=1-5 mem=600 time=10");
  EXPECT_THAT(cluster.Summary(array), HasSubstr("the first of 3 waiting elements"));
  EXPECT_EQ(cluster.Why(array).suggestions.at(0).command,
            "scontrol update JobId='1_[3-5]' MinMemoryNode=400M");
}

TEST(WhyItWaits, AJobThatCannotRunIsAlsoOfferedTheLeastChangeThatLetsIt) {
  Inquirer cluster("PartitionName=short Nodes=ALL MaxTime=30");
  cluster.Queue("exclusive time=10");
  cluster.Queue("nodes=2 exclusive time=60");
  EXPECT_THAT(cluster.Summary(cluster.Queue("partition=short time=60")),
              HasSubstr("{with --time=10@0; with --time=30@70; with --partition=main@70}"));
}

TEST(WhyItWaits, LeavingOutTheBeginTimeIsOfferedOnlyIfThatIsSooner) {
  Inquirer cluster;
  cluster.Queue("nodes=2 exclusive time=60");
  EXPECT_THAT(cluster.Summary(cluster.Queue("begin=30 time=10")), testing::EndsWith("{}"));
  EXPECT_THAT(cluster.Summary(cluster.Queue("begin=90 time=10")), HasSubstr("without --begin@60"));
}

TEST(WhyItWaits, ForAnothersReservation) {
  Inquirer cluster;
  cluster.Reserve("n[1-2]", 30);
  EXPECT_THAT(
      cluster.Summary(cluster.Queue("time=60")),
      testing::MatchesRegex("ReqNodeNotAvail/reservation: .* Reservation r keeps n\\[1-2\\] "
                            "from 30:00 on, .* \\{with --time=30@0\\}"));
}

TEST(WhyItWaits, ForItsVictims) {
  Inquirer cluster(
      "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n"
      "PartitionName=low Nodes=ALL PriorityTier=0 GraceTime=60");
  cluster.Queue("partition=low nodes=2 exclusive");
  EXPECT_THAT(cluster.Summary(cluster.Queue("time=10")),
              testing::MatchesRegex("Resources/preemption: .* \\[1\\] \\{\\}"));
}

TEST(WhyItWaits, ForOneOfItsComponents) {
  Inquirer cluster;
  cluster.Queue("nodelist=n2 exclusive time=60");
  EXPECT_THAT(
      cluster.Summary(cluster.Queue("time=10 : nodelist=n2 time=10")),
      testing::MatchesRegex("Resources/cpus: Component 1 needs .*it names n2.* \\[1\\] .*"));
}

TEST(WhyItWaits, ForNodesUnderOneSwitch) {
  Inquirer cluster;
  cluster.controller().Handle(
      {.peer = cluster.NewTicket().peer,
       .id = cluster.NewTicket().request,
       .caller = std::make_shared<const Identity>(Identity{.user = kRoot}),
       .request = ReconfigureRequest{},
       .config = ParseConfig(
           Inquirer::Conf("TopologyPlugin=topology/tree"), "",
           "SwitchName=a Nodes=n1\nSwitchName=b Nodes=n2\nSwitchName=top Switches=a,b")},
      cluster.now());
  const JobId job = cluster.Queue("nodes=2 switches=1 time=10");
  cluster.Pass(absl::Minutes(1));
  EXPECT_EQ(cluster.Summary(job),
            "Resources/switches: It waits up to 4:00 more for nodes under at most 1 of the leaf "
            "switches. [] {with --nodes=1@0}");
  cluster.Pass(absl::Minutes(4));
  EXPECT_EQ(cluster.State(job), "RUNNING");
}

TEST(WhyItWaits, ForAnotherComponentsLastRun) {
  Inquirer cluster("Epilog=/epilog");
  const JobId job = cluster.Queue("exclusive time=10 : exclusive time=10");
  cluster.node(1).habits().hooks_linger = true;
  ASSERT_TRUE(cluster.Act(JobAction::kRequeue, job).ok());
  EXPECT_THAT(cluster.Summary(job), HasSubstr("Resources/cleanup: An earlier run is still"));
}

TEST(WhyItWaits, ALimitIsUsedUpOnlyByTheGroupsJobsThatHaveTheResource) {
  Inquirer cluster(
      "AccountingStorageEnforce=limits\nPrivateData=jobs\nNodeName=n3 CPUs=2 RealMemory=1000");
  cluster.Manage(
      "add account lab GrpTRES=gres/gpu=2; add account arts; add user user1000 Account=lab;"
      "add user user1001 Account=lab,arts");
  cluster.Queue("gres=gpu:1 time=60");
  cluster.Queue("gres=gpu:1 time=30 account=lab", kOtherUser);
  cluster.Queue("gres=gpu:1 time=10 account=arts", kOtherUser);
  cluster.Queue("time=10");
  const JobId job = cluster.Queue("gres=gpu:1 time=10");
  const Explanation why = cluster.Why(job);
  ASSERT_EQ(why.in_the_way.size(), 2);
  EXPECT_EQ(why.in_the_way[0].id + why.in_the_way[0].user, "");
  EXPECT_EQ(why.in_the_way[0].until, cluster.now() + absl::Minutes(30));
  EXPECT_EQ(why.in_the_way[1].id, "1");
  EXPECT_EQ(cluster.Why(job, kRoot).in_the_way.at(0).id, "2");
}

TEST(WhyItWaits, AnElementFarBackBlamesTheThrottleOnlyWhileThatIsFull) {
  Inquirer cluster;
  const JobId busy = cluster.Queue("nodes=2 exclusive time=60");
  const JobId array = cluster.Queue("array=1-25%1 time=10");
  for (int index = 1; index <= 25; ++index) {
    for (const JobAction action : {JobAction::kUserHold, JobAction::kRelease})
      ASSERT_TRUE(cluster.Act(action, absl::StrCat(array.value(), "_", index)).ok());
  }
  const JobId far_back = cluster.Element(array, 24);
  ASSERT_EQ(cluster.State(far_back), "PENDING JobArrayTaskLimit");
  EXPECT_THAT(cluster.Summary(far_back),
              testing::StartsWith("Priority/priority: Its array may run more"));
  cluster.Exit(busy);
  EXPECT_THAT(cluster.Summary(far_back), testing::StartsWith("JobArrayTaskLimit/array_limit"));
}

TEST(WhyItWaits, PrivateDataHidesOtherUsersJobs) {
  Inquirer cluster("PrivateData=jobs");
  const JobId theirs = cluster.Queue("nodes=2 exclusive time=60", kOtherUser);
  const JobId mine = cluster.Queue("time=10");
  EXPECT_TRUE(absl::IsNotFound(std::get<Refusal>(cluster.AskWhy(theirs, kUser)).status));
  const JobInTheWay hidden = cluster.Why(mine).in_the_way.at(0);
  EXPECT_EQ(hidden.id + hidden.user, "");
  EXPECT_EQ(cluster.Why(mine, kRoot).in_the_way.at(0).id, "1");
}

TEST(WhyItEnded, NamesTheCauseAndWhatItUsed) {
  Inquirer cluster;
  const JobId fails = cluster.Queue("time=60 mem=300");
  const JobId cancelled = cluster.Queue("time=60");
  const JobId late = cluster.Queue("time=2");
  EXPECT_THAT(cluster.Summary(fails), HasSubstr("None/running: "));
  cluster.Pass(absl::Minutes(3));
  cluster.Exit(fails, 3);
  ASSERT_TRUE(cluster.Act(JobAction::kCancel, cancelled, kRoot).ok());
  EXPECT_THAT(cluster.Summary(fails),
              HasSubstr("exit_code: It ended by itself, with exit code 3."));
  EXPECT_THAT(cluster.Summary(cancelled), HasSubstr("cancelled: It was cancelled by root."));
  EXPECT_THAT(cluster.Summary(late), HasSubstr("time_limit: It reached its time limit of 2:00."));
  const Consumption used = *cluster.Why(fails).used;
  EXPECT_EQ(used.run_time, absl::Minutes(3));
  EXPECT_EQ(used.time_limit, absl::Hours(1));
  EXPECT_EQ(used.memory_per_node, Megabytes(300));
}

// The same jobs for the same seed. Returns the last, which may have started.
JobId QueueAtRandom(Inquirer& cluster, uint32_t seed) {
  std::mt19937 random(seed);
  const auto up_to = [&random](int most) { return 1 + static_cast<int>(random() % most); };
  JobId last;
  for (int jobs = 3 + up_to(5); jobs > 0; --jobs) {
    const int count = up_to(4);
    const std::string shapes[] = {absl::StrCat("exclusive nodes=", count),
                                  absl::StrCat("ntasks=", 2 * count),
                                  absl::StrCat("nodes=2 gres=gpu:", 1 + (count % 2)),
                                  absl::StrCat("cpus-per-task=2 nodelist=n", count),
                                  absl::StrCat("nodes=3 mem=", 240 * count),
                                  absl::StrCat("partition=side licenses=solver:", 1 + (count % 2))};
    const std::string& shape = shapes[up_to(6) - 1];
    last = cluster.Queue(absl::StrCat(shape, " time=", 10 * up_to(9)));
  }
  return last;
}

TEST(WhySuggestions, EachStartsTheJobWhenPromised) {
  int at_once = 0;
  int later = 0;
  for (uint32_t seed = 0; seed < 40; ++seed) {
    const std::string lines = absl::StrCat(
        "NodeName=n[3-4] CPUs=2 RealMemory=1000\nPartitionName=side Nodes=n[3-4]\nKillWait=0\n"
        "Licenses=solver:2\nSchedulerType=sched/",
        seed % 4 == 0 ? "easy" : "backfill");
    for (size_t choice = 0;; ++choice) {
      Inquirer cluster(lines);
      const JobId job = QueueAtRandom(cluster, seed);
      if (cluster.State(job) != "PENDING") break;
      const auto snapshot = cluster.SnapshotFor(job);
      const Identity caller{.user = kUser};
      const QueryContext context{*snapshot, caller, cluster.now()};
      const std::vector<query::Remedy> remedies =
          query::WaitingJob(context, *snapshot->jobs.Find(job)).FindRemedies();
      if (choice == remedies.size()) break;
      const Suggestion& promise = remedies[choice].suggestion;
      SCOPED_TRACE(absl::StrCat("seed ", seed, " ", promise.change));
      ++(promise.start == cluster.now() ? at_once : later);
      ASSERT_TRUE(cluster.Do(remedies[choice].update).ok());
      cluster.Pass(promise.start - cluster.now());
      ASSERT_NE(SummaryOf(cluster.job(job)), nullptr);
      EXPECT_EQ(SummaryOf(cluster.job(job))->started, promise.start);
    }
  }
  EXPECT_GE(at_once, 10);
  EXPECT_GE(later, 10);
}

}  // namespace
}  // namespace hpcsched::test
