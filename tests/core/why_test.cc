// What `hpcsched why` is told.

#include <random>
#include <string>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/operator.h"
#include "core/query/answer.h"
#include "core/query/why/remedies.h"
#include "planner/request_words.h"
#include "support/account_commands.h"

namespace hpcsched::test {
namespace {

using testing::HasSubstr;

class Inquirer : public Operator {
 public:
  using Operator::Operator;

  JobId Queue(absl::string_view words, UserId user = kUser) {
    SubmitRequest request = Batch({});
    request.components = ComponentsFrom(words, now());
    return IdFrom(Ask(std::move(request), user));
  }

  std::shared_ptr<const Snapshot> SnapshotFor(JobId id) {
    const JobSelector job{.id = id};
    return controller().TakeSnapshot({&job, 1});
  }
  QueryReply AskWhy(JobId id, UserId user) {
    return Answer(WhyQuery{{.id = id}},
                  {*SnapshotFor(id),
                   Identity{.user = user, .name = absl::StrCat("user", user.value())}, now()});
  }
  Explanation Why(JobId id, UserId user = kUser) { return std::get<Explanation>(AskWhy(id, user)); }

  // "Reason/cause: findings [the jobs in its way] {changes@minutes from now}"
  std::string Summary(JobId id) {
    const Explanation why = Why(id);
    std::vector<std::string> in_the_way;
    for (const JobInTheWay& job : why.in_the_way) in_the_way.push_back(job.id);
    std::vector<std::string> changes;
    for (const Suggestion& each : why.suggestions) {
      changes.push_back(absl::StrCat(each.change, "@", absl::ToInt64Minutes(each.start - now())));
    }
    return absl::StrCat(why.reason, "/", why.cause, ": ", absl::StrJoin(why.findings, " "), " [",
                        absl::StrJoin(in_the_way, " "), "] {", absl::StrJoin(changes, "; "), "}");
  }

  void Reserve(absl::string_view nodes, int from_minute) {
    EditReservationRequest request{.edit = Edit::kCreate, .name = "r"};
    request.start = now() + absl::Minutes(from_minute);
    request.duration = absl::Hours(2);
    request.node_list = std::string(nodes);
    request.users = std::vector<std::string>{absl::StrCat(kUser.value())};
    ASSERT_TRUE(Do(request, kRoot).ok());
  }

  void Manage(absl::string_view commands) {
    ASSERT_EQ(Do(EditAccountsRequest{.edits = EditsOf(commands)}, kRoot), absl::OkStatus());
  }

  void EditMain(const std::string& key, const std::string& value) {
    ASSERT_TRUE(
        Do(EditPartitionRequest{.edit = Edit::kUpdate, .name = "main", .settings = {{key, value}}},
           kRoot)
            .ok());
  }
};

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

TEST(WhyItWaits, ForLicences) {
  Inquirer cluster("Licenses=solver:3");
  cluster.Queue("licenses=solver:2 time=60");
  EXPECT_EQ(cluster.Summary(cluster.Queue("licenses=solver:3 time=10")),
            "Licenses/licenses: It needs 3 of the licence solver; 1 of 3 is not in use. [1] "
            "{with --licenses=solver:1@0}");
}

TEST(WhyItWaits, ForADependency) {
  Inquirer cluster;
  const JobId first = cluster.Queue("time=60");
  const JobId job = cluster.Queue("dependency=afterok:1");
  EXPECT_EQ(cluster.Summary(job),
            "Dependency/dependency: It waits for its dependency: afterok:1(unfulfilled). [1] "
            "{without its dependency@0}");
  cluster.Exit(first, 1);
  EXPECT_THAT(cluster.Summary(job),
              HasSubstr("DependencyNeverSatisfied/dependency: Its dependency can never be met"));
}

TEST(WhyItWaits, ForItsBeginTime) {
  Inquirer cluster;
  EXPECT_EQ(cluster.Summary(cluster.Queue("begin=90")),
            "BeginTime/begin_time: Its begin time is 1:30:00 away. [] {without --begin@0}");
}

TEST(WhyItWaits, OnHold) {
  Inquirer cluster;
  const JobId job = cluster.Queue("hold");
  EXPECT_THAT(cluster.Summary(job), HasSubstr("JobHeldUser/held: It is held; its owner can"));
  ASSERT_TRUE(cluster.Act(JobAction::kHold, job, kRoot).ok());
  EXPECT_THAT(cluster.Summary(job), HasSubstr("JobHeldAdmin/held: It is held; only an admin"));
}

TEST(WhyItWaits, ForItsArraysLimit) {
  Inquirer cluster;
  EXPECT_THAT(
      cluster.Summary(cluster.Queue("array=1-5%2 time=10")),
      testing::MatchesRegex("JobArrayTaskLimit/array_limit: Its array may run 2 elements .* "
                            "\\[1_. 1_.\\] \\{without the array's limit@0\\}"));
}

TEST(WhyItWaits, AChangeToAnArraySparesTheElementsThatRun) {
  Inquirer cluster;
  const JobId array = cluster.Queue("array=1-5 mem=600 time=10");
  EXPECT_EQ(cluster.Why(array).suggestions.at(0).command,
            "scontrol update JobId='1_[3-5]' MinMemoryNode=400M");
}

TEST(WhyItWaits, ForItsOwnReservation) {
  Inquirer cluster;
  cluster.Reserve("n1", 30);
  EXPECT_EQ(cluster.Summary(cluster.Queue("reservation=r time=10")),
            "Reservation/reservation: Its reservation r begins in 30:00. [] "
            "{without --reservation@0}");
}

TEST(WhyItWaits, ForAnothersReservation) {
  Inquirer cluster;
  cluster.Reserve("n[1-2]", 30);
  EXPECT_THAT(
      cluster.Summary(cluster.Queue("time=60")),
      testing::MatchesRegex("ReqNodeNotAvail/reservation: .* Reservation r keeps n\\[1-2\\] "
                            "from 30:00 on, .* \\{with --time=30@0\\}"));
}

TEST(WhyItWaits, ForADrainedNode) {
  Inquirer cluster;
  ASSERT_TRUE(cluster
                  .Do(
                      UpdateNodesRequest{
                          .node_list = "n2", .command = NodeCommand::kDrain, .reason = "bad disk"},
                      kRoot)
                  .ok());
  EXPECT_THAT(cluster.Summary(cluster.Queue("nodelist=n2 time=10")),
              testing::MatchesRegex("ReqNodeNotAvail/nodes_down: .* Drained \\(bad disk\\): n2\\. "
                                    "\\[\\] \\{without --nodelist@0\\}"));
}

TEST(WhyItWaits, ForItsPartition) {
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"State", "DOWN", "PartitionDown/partition: .*main is down.*"},
      {"State", "INACTIVE", "PartitionInactive/partition: .*main is inactive.*"},
      {"MaxTime", "20", "PartitionTimeLimit/partition: .*allows 00:20:00.*with --time=20@0.*"},
      {"MaxNodes", "1", "PartitionNodeLimit/partition: .*allows 1.*with --nodes=1@0.*"},
      {"Nodes", "", "PartitionConfig/partition: .*has no nodes.*"},
      {"MaxMemPerNode", "400", "BadConstraints/constraints: .*allows 400 MB.*--mem=400M@0.*"}};
  for (const auto& [key, value, summary] : cases) {
    Inquirer cluster("PartitionName=other Nodes=ALL");
    const JobId job = cluster.Queue("nodes=2 time=60 mem=500 hold");
    cluster.EditMain(key, value);
    ASSERT_TRUE(cluster.Act(JobAction::kRelease, job).ok());
    EXPECT_THAT(cluster.Summary(job), testing::MatchesRegex(summary));
    EXPECT_THAT(cluster.Summary(job), HasSubstr("with --partition=other@0"));
  }
}

TEST(WhyItWaits, ForALimitOrItsRights) {
  const std::pair<const char*, const char*> cases[] = {
      {"modify account lab set GrpTRES=cpu=2",
       "AssocGrpCpuLimit/limit: .*account lab has GrpTRES cpu=2; 1 in use.*with --ntasks=1@0.*"},
      {"modify qos short set MaxWall=20",
       "QOSMaxWallDurationPerJobLimit/limit: .*with --time=20@0.*"},
      {"modify user user1000 set QOS=normal", "InvalidQOS/account: It may not run: .*short.*"}};
  for (const auto& [edit, summary] : cases) {
    Inquirer cluster("AccountingStorageEnforce=limits,qos");
    cluster.Manage(
        "add qos short; add account lab; add user user1000 Account=lab QOS=normal,short");
    cluster.Queue("time=60");
    const JobId job = cluster.Queue("ntasks=2 time=60 qos=short hold");
    cluster.Manage(edit);
    ASSERT_TRUE(cluster.Act(JobAction::kRelease, job).ok());
    EXPECT_THAT(cluster.Summary(job), testing::MatchesRegex(summary));
  }
}

TEST(WhyItWaits, ForAPartitionThatShutsItsAccountOrQosOut) {
  for (const auto& [key, value, summary] :
       {std::tuple("DenyAccounts", "lab", "AccountNotAllowed/account: .*main.*lab.*"),
        std::tuple("DenyQos", "normal", "QOSNotAllowed/account: .*main.*normal.*")}) {
    Inquirer cluster("AccountingStorageEnforce=limits,qos");
    cluster.Manage("add account lab; add user user1000 Account=lab");
    const JobId job = cluster.Queue("hold");
    cluster.EditMain(key, value);
    ASSERT_TRUE(cluster.Act(JobAction::kRelease, job).ok());
    EXPECT_THAT(cluster.Summary(job), testing::MatchesRegex(summary));
  }
}

TEST(WhyItWaits, ForAnAccountThatIsNoLongerItsUsers) {
  Inquirer cluster;
  const JobId job = cluster.Queue("account=lab hold");
  ASSERT_TRUE(cluster.Reconfigure(Inquirer::Conf("AccountingStorageEnforce=associations")).ok());
  ASSERT_TRUE(cluster.Act(JobAction::kRelease, job).ok());
  EXPECT_THAT(cluster.Summary(job),
              testing::MatchesRegex("InvalidAccount/account: .*has no account.*"));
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
  EXPECT_THAT(cluster.Summary(fails), HasSubstr("running: It is running."));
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

TEST(WhyItEnded, ALostNodeIsNamed) {
  Inquirer cluster("JobRequeue=0");
  const JobId job = cluster.Queue("time=60");
  ASSERT_TRUE(cluster
                  .Do(
                      UpdateNodesRequest{
                          .node_list = "n1", .command = NodeCommand::kDown, .reason = "fire"},
                      kRoot)
                  .ok());
  EXPECT_THAT(cluster.Summary(job), HasSubstr("node_failure: It lost a node (node n1"));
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
