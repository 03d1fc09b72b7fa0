#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "config/purge_age.h"
#include "core/inquirer.h"
#include "core/query/answer.h"
#include "support/account_commands.h"
#include "view/jobs/request_field.h"

namespace hpcsched::test {
namespace {

using ::testing::HasSubstr;

constexpr UserId kThirdUser{1002};

// Both ordinary users are in account lab, below science; the third is in arts.
class AccountedCluster : public Inquirer {
 public:
  explicit AccountedCluster(absl::string_view commands, absl::string_view lines = "")
      : Inquirer(absl::StrCat("AccountingStorageEnforce=limits,qos\n", lines)) {
    Manage(
        absl::StrCat("add account science,arts; add account lab Parent=science;"
                     "add user user1000,user1001 Account=lab; add user user1002 Account=arts;",
                     commands));
  }

  absl::Status TryToManage(absl::string_view commands, UserId user = kRoot) {
    return Do(EditAccountsRequest{.edits = EditsOf(commands)}, user);
  }
  std::string RefusalOf(JobRequest request, UserId user = kUser) {
    return std::string(Do(Batch(std::move(request)), user).message());
  }

  QueryReply See(const Query& query, UserId user = kRoot) {
    const std::shared_ptr<const Snapshot> snapshot = controller().TakeSnapshot();
    const Identity caller{.user = user, .name = absl::StrCat("user", user.value())};
    return Answer(query, {.snapshot = *snapshot, .caller = caller, .now = controller_now()});
  }
  JobRow Row(JobId id) {
    JobList list = std::get<JobList>(See(JobsQuery{}));
    return *std::ranges::find(list.jobs, id, &JobRow::id);
  }
  // The state, or for a job that waits the reason.
  std::string Fate(JobId id) {
    const JobRow row = Row(id);
    if (row.state != JobState::kPending) return std::string(StateName(row.state));
    return row.limit.empty() ? std::string(ReasonName(row.reason)) : row.limit;
  }
  double UsageOf(const std::string& account) {
    Pass(absl::Seconds(1));
    return std::get<ShareList>(See(SharesQuery{.accounts = {account}})).lines.front().row.usage;
  }
};

JobRequest Tasks(int tasks, absl::Duration limit = absl::Minutes(10)) {
  return {.resources = {.tasks = tasks}, .time_limit = limit};
}

JobRequest InQos(const std::string& qos, JobRequest request = Tasks(1)) {
  request.qos = qos;
  return request;
}

struct LimitCase {
  std::string limit;
  JobRequest request;
  int running = 0;         // How many such jobs start.
  std::string of_account;  // The reason when the limit is an account's; empty if it cannot be.
  std::string of_qos;
};

std::vector<LimitCase> LimitCases() {
  const JobRequest gpu{.resources = {.gres = {{.count = 1}}}, .time_limit = absl::Minutes(10)};
  const JobRequest licensed{.licenses = {{"solver", 1}}, .time_limit = absl::Minutes(10)};
  return {
      {"GrpJobs=2", Tasks(1), 2, "AssocGrpJobsLimit", "QOSGrpJobsLimit"},
      {"MaxJobs=1", Tasks(1), 1, "AssocMaxJobsLimit", "QOSMaxJobsPerUserLimit"},
      {"GrpTRES=cpu=3", Tasks(2), 1, "AssocGrpCpuLimit", "QOSGrpCpuLimit"},
      {"GrpTRES=mem=250", Tasks(1), 2, "AssocGrpMemLimit", "QOSGrpMemLimit"},
      {"GrpTRES=node=1", Tasks(1), 2, "AssocGrpNodeLimit", "QOSGrpNodeLimit"},
      {"GrpTRES=gres/gpu=3", gpu, 3, "AssocGrpGRES", "QOSGrpGRES"},
      {"GrpTRES=license/solver=1", licensed, 1, "AssocGrpLicense", "QOSGrpLicense"},
      {"GrpTRES=billing=1", Tasks(1), 1, "AssocGrpBilling", "QOSGrpBilling"},
      {"GrpTRESRunMins=cpu=25", Tasks(1), 2, "AssocGrpCPURunMinutesLimit",
       "QOSGrpCPURunMinutesLimit"},
      {"GrpTRESMins=cpu=0", Tasks(1), 0, "AssocGrpCPUMinutesLimit", "QOSGrpCPUMinutesLimit"},
      {"GrpWall=0", Tasks(1), 0, "AssocGrpWallLimit", "QOSGrpWallLimit"},
      {"MaxWall=9", Tasks(1), 0, "AssocMaxWallDurationPerJobLimit",
       "QOSMaxWallDurationPerJobLimit"},
      {"MaxTRES=cpu=1", WholeNodes(1), 0, "AssocMaxCpuPerJobLimit", "QOSMaxCpuPerJobLimit"},
      {"MaxTRES=node=1", Tasks(3), 0, "AssocMaxNodePerJobLimit", "QOSMaxNodePerJobLimit"},
      {"MaxTRES=mem=150", Tasks(2), 0, "AssocMaxMemPerJob", "QOSMaxMemoryPerJob"},
      {"MaxTRESPerNode=cpu=1", Tasks(4), 0, "AssocMaxCpuPerNode", "QOSMaxCpuPerNode"},
      {"MaxTRESMins=cpu=19", Tasks(2), 0, "AssocMaxCpuMinutesPerJobLimit",
       "QOSMaxCpuMinutesPerJobLimit"},
      {"MaxTRESPU=gres/gpu=1", gpu, 1, "", "QOSMaxGRESPerUser"},
      {"MaxTRESPA=cpu=2", Tasks(1), 2, "", "MaxCpuPerAccount"},
      {"MaxJobsPA=1", Tasks(1), 1, "", "MaxJobsPerAccount"},
      {"MinTRES=cpu=2", Tasks(1), 0, "", "QOSMinCpuNotSatisfied"},
  };
}

TEST(Limits, EachHoldsTheFirstJobTooManyWithSlurmsReason) {
  for (const LimitCase& one : LimitCases()) {
    for (const auto& [holder, reason] :
         {std::pair("account science", one.of_account), std::pair("qos normal", one.of_qos)}) {
      if (reason.empty()) continue;
      SCOPED_TRACE(absl::StrCat(holder, " ", one.limit));
      AccountedCluster cluster(absl::StrCat("modify ", holder, " set ", one.limit),
                               "Licenses=solver:9");
      for (int job = 0; job < one.running; ++job)
        EXPECT_EQ(cluster.Fate(cluster.Submit(one.request)), "RUNNING");
      const JobId held = cluster.Submit(one.request);
      EXPECT_EQ(cluster.Fate(held), reason);
      const Explanation why = cluster.Why(held);
      EXPECT_EQ(why.reason + "/" + why.cause, reason + "/limit");
      EXPECT_THAT(why.findings.at(0), HasSubstr(cluster.Row(held).cause));
      EXPECT_EQ(why.in_the_way_count, one.running);
    }
  }
}

TEST(AccountEdits, ADraftFromBeforeAnotherEditDoesNotUndoIt) {
  AccountedCluster cluster("");
  const Ticket ticket = cluster.NewTicket();
  Call call{.peer = ticket.peer,
            .id = ticket.request,
            .caller = std::make_shared<const Identity>(Identity{.user = kRoot, .name = "root"}),
            .request = EditAccountsRequest{.edits = EditsOf("add account drafted")}};
  cluster.controller().DrafterFor(call)(call);
  cluster.Manage("add account between");
  cluster.controller().Handle(std::move(call), cluster.controller_now());
  cluster.Settle();
  EXPECT_TRUE(cluster.IsOnRecord(ticket.request));
  EXPECT_EQ(cluster.TryToManage("add user one Account=drafted,between"), absl::OkStatus());
}

TEST(Limits, EveryPolicyHonoursThemAndLetsOthersPass) {
  for (const char* policy : {"fcfs", "easy", "conservative", "backfill", "adaptive"}) {
    SCOPED_TRACE(policy);
    AccountedCluster cluster("modify user user1000 set MaxJobs=2",
                             absl::StrCat("SchedulerType=sched/", policy));
    const JobId array = cluster.Submit({.time_limit = absl::Minutes(5), .array = "1-4"});
    EXPECT_EQ(cluster.Fate(array), "AssocMaxJobsLimit");
    EXPECT_EQ(cluster.Row(array).cause, "user user1000 in account lab has MaxJobs 2; 2 running");
    EXPECT_EQ(cluster.Fate(cluster.Submit(Tasks(2), kOtherUser)), "RUNNING");
    cluster.Restart();
    cluster.Exit(cluster.Element(array, 1));
    EXPECT_EQ(cluster.State(cluster.Element(array, 3)), "RUNNING");
    EXPECT_EQ(cluster.Fate(array), "AssocMaxJobsLimit");
  }
}

TEST(Limits, APlanFromBeforeAnotherStartCannotBreakOne) {
  AccountedCluster cluster(
      "modify account lab set GrpJobs=1; modify user user1001 set AdminLevel=Operator");
  const JobId first = cluster.Submit({.hold = true});
  cluster.Send(cluster.NewTicket(),
               JobActionRequest{.filter = {.ids = {{.id = first}}}, .action = JobAction::kRelease},
               kUser);
  std::unique_ptr<PlanTask> pass = cluster.controller().BeginPlan(cluster.now());
  const Ticket urgent = cluster.NewTicket();
  cluster.Send(urgent, Batch({.resources = {.required_nodes = "n2"}, .nice = -9}), kOtherUser);
  pass->Run();
  cluster.controller().FinishPlan(std::move(pass), cluster.now());
  cluster.Settle();
  EXPECT_EQ(cluster.Fate(cluster.IdFrom(urgent)), "RUNNING");
  EXPECT_EQ(cluster.Fate(first), "AssocGrpJobsLimit");
}

TEST(Limits, AChangeCountsAtOnceAndSparesRunningJobs) {
  AccountedCluster cluster("");
  const JobId first = cluster.Submit(Tasks(2));
  cluster.Manage("modify account science set GrpTRES=cpu=1");
  const JobId second = cluster.Submit(Tasks(1), kOtherUser);
  EXPECT_EQ(cluster.Fate(first), "RUNNING");
  EXPECT_EQ(cluster.Row(second).cause,
            "account science has GrpTRES cpu=1; 2 in use, and the job needs 1");
  cluster.Manage("modify account science set GrpTRES=cpu=-1");
  EXPECT_EQ(cluster.Fate(second), "RUNNING");
}

TEST(Limits, ThePartitionsQosComesFirstThenTheJobsThenTheAssociation) {
  AccountedCluster cluster(
      "add qos part MaxJobs=1; add qos two MaxJobs=2; add qos over MaxJobs=2 Flags=OverPartQOS;"
      "modify account lab set QOS+=two,over MaxJobs=0",
      "PartitionName=side Nodes=ALL QOS=part");
  JobRequest side = InQos("two");
  side.partitions = {"side"};
  EXPECT_EQ(cluster.Fate(cluster.Submit(side)), "RUNNING");
  EXPECT_EQ(cluster.Fate(cluster.Submit(side)), "QOSMaxJobsPerUserLimit");
  EXPECT_EQ(cluster.Fate(cluster.Submit(InQos("over", side))), "RUNNING");
  side.partitions = {"side", "main"};
  EXPECT_EQ(cluster.Row(cluster.Submit(side)).partition, "main");
  EXPECT_EQ(cluster.Fate(cluster.Submit()), "AssocMaxJobsLimit");
  EXPECT_THAT(std::string(cluster.TryToManage("delete qos part").message()),
              HasSubstr("partition side"));
}

TEST(Limits, AHeterogeneousJobCountsEachComponent) {
  AccountedCluster cluster("modify account lab set GrpTRES=cpu=3");
  SubmitRequest het = Batch(Tasks(2));
  het.components.push_back(Tasks(2));
  EXPECT_EQ(cluster.Fate(cluster.IdFrom(cluster.Ask(het))), "AssocGrpCpuLimit");
}

TEST(Limits, AJobGetsTheTimeAndTheNodesThatItMayHave) {
  AccountedCluster cluster("modify qos normal set MaxWall=30 MaxTRESMins=cpu=40 MaxTRES=node=1");
  EXPECT_EQ(cluster.Row(cluster.Submit()).time_limit, absl::Minutes(30));
  EXPECT_EQ(cluster.Row(cluster.Submit({.resources = {.min_nodes = 1, .max_nodes = 2}})).nodes, 1);
  EXPECT_EQ(cluster.Row(cluster.Submit({.resources = {.tasks = 2}})).time_limit, absl::Minutes(20));
}

JobRequest OnNodes(const std::string& nodes, JobRequest request = Tasks(1)) {
  request.resources.required_nodes = nodes;
  return request;
}

TEST(GroupNodeLimit, AJobIsPlacedOnTheNodesThatItsGroupHas) {
  AccountedCluster cluster("modify account lab set GrpTRES=node=2",
                           "NodeName=n[3-4] CPUs=2 RealMemory=1000 Weight=9");
  cluster.Submit(OnNodes("n4"));
  const JobId wide = cluster.Submit({.resources = {.min_nodes = 2}}, kOtherUser);
  EXPECT_EQ(cluster.Row(wide).node_list, "n[1,4]");
  EXPECT_EQ(cluster.Row(cluster.Submit(Tasks(1))).node_list, "n1");
  EXPECT_EQ(cluster.Fate(cluster.Submit(Tasks(1))), "AssocGrpNodeLimit");
}

TEST(GroupNodeLimit, NestedOnesAreAllKeptAndSoIsANamedNode) {
  AccountedCluster cluster(
      "modify account science set GrpTRES=node=3; modify qos normal set MaxTRESPU=node=2",
      "NodeName=n[3-4] CPUs=2 RealMemory=1000 Weight=9");
  cluster.Submit(OnNodes("n3"), kOtherUser);
  cluster.Submit(OnNodes("n4"));
  const JobId job = cluster.Submit(OnNodes("n2", {.resources = {.min_nodes = 2}}));
  EXPECT_EQ(cluster.Row(job).node_list, "n[2,4]");
}

TEST(GroupNodeLimit, SoAreTheComponentsOfAHeterogeneousJob) {
  AccountedCluster cluster("modify account lab set GrpTRES=node=2",
                           "NodeName=n[3-4] CPUs=2 RealMemory=1000 Weight=9");
  cluster.Submit(OnNodes("n4"));
  SubmitRequest het = Batch(Tasks(1));
  het.components.push_back(Tasks(1));
  const JobId leader = cluster.IdFrom(cluster.Ask(het));
  EXPECT_EQ(cluster.Row(leader).node_list, "n1");
  EXPECT_EQ(cluster.Row(leader.next()).node_list, "n4");
}

constexpr absl::string_view kUrgentPartition =
    "PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE\n"
    "PartitionName=high Nodes=ALL PriorityTier=2\n";

JobRequest Urgent(JobRequest request) {
  request.partitions = {"high"};
  return request;
}

TEST(GroupNodeLimit, APreemptorGetsTheRoomThatItMadeThoughOtherRoomComesFreeWithIt) {
  AccountedCluster cluster("modify account lab set GrpTRES=node=1",
                           absl::StrCat(kUrgentPartition, "SelectTypeParameters=CR_CPU,CR_LLN"));
  cluster.Submit(Urgent(OnNodes("n2")));
  const JobId victim = cluster.Submit(Tasks(3), kThirdUser);
  const JobId preemptor = cluster.Submit(Urgent(Tasks(1)));
  EXPECT_EQ(cluster.Row(preemptor).node_list, "n2");
  EXPECT_EQ(cluster.job(victim).run_number, RunNumber().next());
}

TEST(Limits, AJobThatCannotUseTheRoomThatItMakesSparesItsVictimInTheEnd) {
  // The victim takes its other component with it. That one's node is then chosen, and is too large.
  AccountedCluster cluster(
      "modify account lab set MaxTRES=cpu=2",
      absl::StrCat("NodeName=big CPUs=4 RealMemory=1000 Weight=0\n", kUrgentPartition));
  cluster.Submit(Urgent(OnNodes("n2", WholeNodes(1))), kThirdUser);
  const JobId victim = cluster.Queue("exclusive nodelist=n1 : exclusive nodelist=big", kThirdUser);
  const JobId preemptor = cluster.Submit(Urgent(WholeNodes(1)));
  // Each newcomer calls for another pass.
  for (int pass = 0; pass < 6; ++pass) cluster.Submit(WholeNodes(3), kThirdUser);
  EXPECT_EQ(cluster.State(preemptor), "PENDING");
  EXPECT_EQ(cluster.State(victim), "RUNNING");
  EXPECT_EQ(cluster.job(victim).run_number, RunNumber(3));
}

TEST(Limits, AQosMayLiftThePartitions) {
  AccountedCluster cluster(
      "add qos long Flags=PartitionTimeLimit,PartitionMaxNodes; modify account lab set QOS+=long",
      "PartitionName=short Nodes=ALL MaxTime=5 MaxNodes=1");
  JobRequest request{
      .resources = {.min_nodes = 2}, .partitions = {"short"}, .time_limit = absl::Hours(1)};
  EXPECT_THAT(cluster.Fate(cluster.Submit(request)), HasSubstr("Partition"));
  EXPECT_EQ(cluster.Fate(cluster.Submit(InQos("long", request))), "RUNNING");
}

TEST(SubmitLimits, CountWaitingAndRunningJobsAndArrayElements) {
  AccountedCluster cluster(
      "modify user user1000 set MaxSubmitJobs=3; add user user1000 Account=arts");
  EXPECT_THAT(cluster.RefusalOf({.array = "1-4"}), HasSubstr("Job violates accounting/QOS policy"));
  const JobId array = cluster.Submit({.hold = true, .array = "1-2"});
  const JobId running = cluster.Submit();
  cluster.Restart();
  EXPECT_THAT(cluster.RefusalOf({}), HasSubstr("AssocMaxSubmitJobLimit: user user1000 in account "
                                               "lab has MaxSubmitJobs 3; 3 waiting or running"));
  const JobId other = cluster.Submit({.account = "arts", .hold = true});
  EXPECT_FALSE(
      cluster.Do(view::Changing<&JobRequest::account>("lab", {.filter = {.ids = {{.id = other}}}}))
          .ok());
  EXPECT_TRUE(
      cluster.Do(view::Changing<&Resources::tasks>(2, {.filter = {.ids = {{.id = array}}}})).ok());
  cluster.Exit(running);
  EXPECT_EQ(cluster.RefusalOf({}), "");
}

TEST(SubmitLimits, DenyOnLimitRefusesOnlyWhatCouldNeverRun) {
  AccountedCluster cluster("modify qos normal set Flags=DenyOnLimit MaxWall=10 GrpTRES=cpu=2");
  EXPECT_THAT(cluster.RefusalOf(Tasks(1, absl::Minutes(11))),
              HasSubstr("QOSMaxWallDurationPerJobLimit: QOS normal has MaxWall 00:10:00; the job "
                        "needs 00:11:00"));
  EXPECT_THAT(cluster.RefusalOf(Tasks(3)), HasSubstr("QOSGrpCpuLimit"));
  cluster.Submit(Tasks(2));
  EXPECT_EQ(cluster.Fate(cluster.Submit(Tasks(2))), "QOSGrpCpuLimit");
}

TEST(Budgets, AJobEndsWhenOneRunsOutAndAResetRefillsIt) {
  AccountedCluster cluster("modify account science set GrpTRESMins=cpu=6",
                           "PriorityDecayHalfLife=0");
  const JobId spender = cluster.Submit(Tasks(2));
  cluster.Pass(absl::Seconds(170));
  cluster.Restart();
  EXPECT_EQ(cluster.Fate(spender), "RUNNING");
  cluster.Pass(absl::Seconds(20));
  EXPECT_EQ(cluster.Fate(spender), "TIMEOUT");
  cluster.Manage("delete user user1000");
  const JobId next = cluster.Submit(Tasks(1), kOtherUser);
  EXPECT_EQ(cluster.Fate(next), "AssocGrpCPUMinutesLimit");
  cluster.Manage("modify account science set RawUsage=0");
  EXPECT_EQ(cluster.Fate(next), "RUNNING");
}

TEST(Budgets, ThePeriodicResetRefillsThemToo) {
  AccountedCluster cluster("modify account science set GrpTRESMins=cpu=6",
                           "PriorityDecayHalfLife=0\nPriorityUsageResetPeriod=DAILY");
  cluster.Submit(Tasks(2));
  cluster.Pass(absl::Minutes(4));
  const JobId next = cluster.Submit(Tasks(1));
  EXPECT_EQ(cluster.Fate(next), "AssocGrpCPUMinutesLimit");
  cluster.Pass(absl::Hours(24));
  EXPECT_EQ(cluster.TimesBegun(next), 1);
}

TEST(Budgets, SafeStartsOnlyWhatCanFinishAndDecayMakesRoom) {
  AccountedCluster cluster("modify account lab set GrpTRESMins=cpu=15",
                           "AccountingStorageEnforce=safe\nPriorityDecayHalfLife=60");
  const JobId first = cluster.Submit(Tasks(1));
  const JobId second = cluster.Submit(Tasks(1));
  EXPECT_EQ(cluster.Fate(second), "AssocGrpCPUMinutesLimit");
  cluster.Pass(absl::Minutes(9));
  cluster.Exit(first);
  cluster.Pass(absl::Minutes(40));
  EXPECT_EQ(cluster.State(second), "PENDING");
  cluster.Pass(absl::Minutes(10));
  EXPECT_EQ(cluster.State(second), "RUNNING");
}

TEST(Usage, IsChargedOnceThroughRestartsAndNotWhileSuspended) {
  AccountedCluster cluster("modify qos normal set UsageFactor=2",
                           "PriorityDecayHalfLife=0\nPriorityUsageResetPeriod=DAILY");
  const JobId job = cluster.Submit(Tasks(2));
  cluster.Pass(absl::Seconds(100));
  cluster.Restart();
  ASSERT_TRUE(cluster.Act(JobAction::kSuspend, job, kRoot).ok());
  cluster.Pass(absl::Seconds(50));
  ASSERT_TRUE(cluster.Act(JobAction::kResume, job, kRoot).ok());
  cluster.Pass(absl::Seconds(20));
  cluster.Exit(job);
  cluster.Restart();
  EXPECT_DOUBLE_EQ(cluster.UsageOf("science"), 120 * 2 * 2);
  cluster.KillController();
  cluster.SetClock(cluster.now() + absl::Hours(24));
  cluster.Restart();
  EXPECT_EQ(cluster.UsageOf("science"), 0);
}

TEST(Usage, AnOutageThatOutlastsAJobsLimitIsNotCharged) {
  AccountedCluster cluster("", "PriorityDecayHalfLife=0");
  const JobId job = cluster.Submit(Tasks(1));
  cluster.KillController();
  cluster.Pass(absl::Seconds(100));
  cluster.Exit(job);
  cluster.Pass(absl::Hours(1));
  cluster.Restart();
  EXPECT_EQ(cluster.State(job), "COMPLETED");
  EXPECT_NEAR(cluster.UsageOf("lab"), 100, 1e-6);
}

TEST(Usage, AJobThatWasSuspendedAfterItsUnheardEndIsChargedUntilThatEnd) {
  AccountedCluster cluster("modify account lab set GrpTRESMins=cpu=2", "PriorityDecayHalfLife=0");
  const JobId job = cluster.Submit(OnNodes("n1"));
  cluster.Pass(absl::Seconds(30));
  cluster.Cut(0);
  cluster.Exit(job);
  cluster.Pass(absl::Seconds(40));
  ASSERT_TRUE(cluster.Act(JobAction::kSuspend, job, kRoot).ok());
  cluster.Pass(absl::Seconds(20));
  EXPECT_EQ(cluster.State(job), "SUSPENDED");
  cluster.Heal(0);
  cluster.Settle();
  EXPECT_EQ(cluster.State(job), "COMPLETED");
  EXPECT_EQ(RunTime(cluster.job(job), cluster.now()), absl::Seconds(30));
  EXPECT_NEAR(cluster.UsageOf("lab"), 30, 1e-6);
  // The budget has the other 90 seconds left.
  const JobId next = cluster.Submit(Tasks(1));
  cluster.Pass(absl::Seconds(80));
  EXPECT_EQ(cluster.State(next), "RUNNING");
}

TEST(Usage, GoesByTheBillingWeightsAndNotByAJumpOfTheClock) {
  AccountedCluster cluster(
      "",
      "PriorityDecayHalfLife=0\nPartitionName=gpu Nodes=ALL TRESBillingWeights=CPU=1,GRES/gpu=9");
  const JobId job = cluster.Submit({.resources = {.gres = {{.count = 1}}}, .partitions = {"gpu"}});
  EXPECT_EQ(SummaryOf(cluster.job(job))->tres.billing, 10);
  cluster.Pass(absl::Seconds(30));
  cluster.JumpControllersClock(absl::Hours(5));
  cluster.Pass(absl::Seconds(30));
  ASSERT_TRUE(cluster.Act(JobAction::kCancel, job).ok());
  EXPECT_DOUBLE_EQ(cluster.UsageOf("lab"), 600);
}

TEST(FairShare, TheAccountThatHasUsedLessGoesFirst) {
  AccountedCluster cluster("", "PriorityType=priority/multifactor\nPriorityWeightFairShare=1000");
  const JobId first = cluster.Submit(WholeNodes(2));
  const JobId same_account = cluster.Submit(WholeNodes(2), kOtherUser);
  const JobId other_account = cluster.Submit(WholeNodes(2), kThirdUser);
  cluster.Pass(absl::Seconds(10));
  cluster.Exit(first);
  EXPECT_EQ(cluster.Fate(other_account), "RUNNING");
  EXPECT_EQ(cluster.Fate(same_account), "Resources");
}

TEST(QosPriority, OrdersTheQueue) {
  AccountedCluster cluster("add qos fast Priority=10; modify account lab set QOS+=fast",
                           "PriorityType=priority/multifactor\nPriorityWeightQOS=500");
  const JobId first = cluster.Submit(WholeNodes(2));
  cluster.Submit(WholeNodes(2));
  const JobId fast = cluster.Submit(InQos("fast", WholeNodes(2)));
  EXPECT_EQ(cluster.Row(fast).priority, 500);
  cluster.Exit(first);
  EXPECT_EQ(cluster.Fate(fast), "RUNNING");
}

TEST(QosPreemption, TakesOnlyTheListedQosInItsOwnMode) {
  AccountedCluster cluster(
      "add qos low PreemptMode=requeue GraceTime=20; add qos idle PreemptMode=suspend;"
      "add qos high Preempt=low; add qos nap Preempt=idle; modify account lab set "
      "QOS+=low,idle,high,nap",
      "PreemptType=preempt/qos\nPreemptMode=CANCEL");
  const JobId low = cluster.Submit(InQos("low", WholeNodes(1)));
  const JobId idle = cluster.Submit(InQos("idle", WholeNodes(1)));
  const JobId high = cluster.Submit(InQos("high", WholeNodes(1)));
  const JobId second_high = cluster.Submit(InQos("high", WholeNodes(1)));
  cluster.Pass(absl::Seconds(19));
  EXPECT_EQ(cluster.State(low), "RUNNING");
  cluster.Pass(absl::Minutes(1));
  EXPECT_EQ(cluster.State(high), "RUNNING");
  EXPECT_EQ(cluster.State(low), "PENDING");
  EXPECT_EQ(cluster.State(second_high), "PENDING");
  EXPECT_EQ(cluster.State(idle), "RUNNING");
  ASSERT_TRUE(cluster.Act(JobAction::kCancel, second_high).ok());
  const JobId nap = cluster.Submit(InQos("nap", WholeNodes(1)));
  EXPECT_EQ(cluster.State(idle), "SUSPENDED");
  cluster.Exit(nap);
  EXPECT_EQ(cluster.State(idle), "RUNNING");
}

TEST(Entitlement, IsCheckedAtSubmissionAndAgainAfterAChange) {
  AccountedCluster cluster("add qos gold; modify user user1001 set QOS+=gold");
  EXPECT_THAT(cluster.RefusalOf({.account = "arts"}), HasSubstr("Invalid account"));
  EXPECT_THAT(cluster.RefusalOf({}, UserId(7)), HasSubstr("user user7 has no account"));
  EXPECT_THAT(cluster.RefusalOf(InQos("gold")),
              HasSubstr("Invalid qos specification\nuser user1000 may not use QOS 'gold'"));

  const JobId running = cluster.Submit({.resources = {.tasks = 4}, .account = "LAB"});
  EXPECT_EQ(cluster.job(running).request->account, "lab");
  EXPECT_EQ(cluster.job(running).request->qos, "normal");
  const JobId gold = cluster.Submit(InQos("gold"), kOtherUser);
  EXPECT_THAT(std::string(cluster.TryToManage("delete account science").message()),
              HasSubstr("Job(s) active"));
  cluster.Manage("modify user user1001 set QOS-=gold");
  cluster.Exit(running);
  EXPECT_EQ(cluster.Fate(gold), "InvalidQOS");
  cluster.Manage("modify user user1001 set QOS+=gold");
  EXPECT_EQ(cluster.Fate(gold), "RUNNING");
}

TEST(Entitlement, APartitionsListsHoldOrRefuseAJobAsItsOtherLimitsDo) {
  const std::string partitions =
      "PartitionName=sci Nodes=ALL AllowAccounts=science\nPartitionName=paid Nodes=ALL "
      "DenyQos=normal\nPartitionName=staff Nodes=ALL AllowGroups=wheel\n";
  AccountedCluster cluster("", partitions);
  EXPECT_EQ(cluster.Fate(cluster.Submit({.partitions = {"sci"}})), "RUNNING");
  const JobId outsider = cluster.Submit({.partitions = {"sci"}}, kThirdUser);
  EXPECT_EQ(cluster.Fate(outsider),
            "Job's account not permitted to use this partition (sci allows science not arts)");
  EXPECT_EQ(cluster.Row(cluster.Submit({.partitions = {"paid", "main"}})).partition, "main");
  EXPECT_THAT(cluster.RefusalOf({.partitions = {"staff"}}), HasSubstr("group not permitted"));
  cluster.Manage("modify account arts set Parent=science");
  EXPECT_EQ(cluster.Fate(outsider), "RUNNING");

  AccountedCluster strict("", partitions + "EnforcePartLimits=ALL");
  EXPECT_THAT(strict.RefusalOf({.partitions = {"sci"}}, kThirdUser), HasSubstr("Invalid account"));
  EXPECT_THAT(strict.RefusalOf({.partitions = {"paid"}}),
              HasSubstr("paid denies normal including normal"));
}

TEST(Entitlement, WithoutAccountsNothingIsFilledInOrStored) {
  Operator cluster;
  const JobId job = cluster.Submit({.account = "Any"});
  EXPECT_EQ(cluster.job(job).request->account, "Any");
  EXPECT_EQ(cluster.job(job).request->qos, "");
  cluster.Send(cluster.NewTicket(), Batch({}), kUser);
  EXPECT_TRUE(cluster.controller().TakeEffects().changes.accounting.empty());
}

TEST(Authority, OperatorsAndCoordinatorsManageJobsButCannotActAsTheirOwners) {
  AccountedCluster cluster("add coordinator Account=science Names=user1001");
  const JobId job = cluster.Submit({.hold = true});
  const JobFilter it{.ids = {{.id = job}}};
  EXPECT_FALSE(cluster.Act(JobAction::kRelease, job, kThirdUser).ok());
  EXPECT_FALSE(
      cluster.Do(view::Changing<&JobRequest::output>("/x", {.filter = it}), kOtherUser).ok());
  EXPECT_TRUE(cluster.Act(JobAction::kRelease, job, kOtherUser).ok());
  cluster.Manage("modify user user1002 set AdminLevel=Operator");
  EXPECT_TRUE(cluster.Act(JobAction::kSuspend, job, kThirdUser).ok());
  const UpdateNodesRequest drain{
      .node_list = "n2", .command = NodeCommand::kDrain, .reason = "test"};
  EXPECT_FALSE(cluster.Do(drain, kThirdUser).ok());
  cluster.Manage("modify user user1002 set AdminLevel=Admin");
  EXPECT_TRUE(cluster.Do(drain, kThirdUser).ok());
  EXPECT_TRUE(absl::IsPermissionDenied(
      cluster.Do(CreateStepRequest{.job = job, .components = {StepRequest{}}}, kThirdUser)));
  EXPECT_TRUE(cluster.Do(JobActionRequest{.filter = {.accounts = {"lab"}}}, kOtherUser).ok());
  EXPECT_EQ(cluster.State(job), "CANCELLED");
}

TEST(AccountEditing, ARetryAfterACrashSucceedsAndADryRunChangesNothing) {
  AccountedCluster cluster("");
  const EditAccountsRequest add{.edits = EditsOf("add account new")};
  EXPECT_TRUE(cluster.Do(EditAccountsRequest{.edits = add.edits, .dry_run = true}, kRoot).ok());
  const Ticket ticket = cluster.NewTicket();
  cluster.Send(ticket, add, kRoot);
  cluster.Commit(/*store=*/true, /*send=*/false);
  cluster.Restart();
  cluster.Send(ticket, add, kRoot);
  cluster.Settle();
  EXPECT_TRUE(cluster.StatusOf(ticket).ok());
  EXPECT_TRUE(absl::IsAlreadyExists(cluster.Do(add, kRoot)));
  EXPECT_TRUE(absl::IsPermissionDenied(cluster.TryToManage("add account mine", kUser)));
}

TEST(PrivateData, LeavesUsersTheirOwnAndCoordinatorsTheirAccounts) {
  AccountedCluster cluster("add coordinator Account=lab Names=user1001",
                           "PrivateData=jobs,usage,nodes,reservations");
  const JobId own = cluster.Submit();
  cluster.Submit({}, kOtherUser);
  cluster.Submit({}, kThirdUser);
  const auto jobs_seen_by = [&](UserId user) {
    return std::get<JobList>(cluster.See(JobsQuery{}, user)).jobs.size();
  };
  EXPECT_EQ(jobs_seen_by(kUser), 1);
  EXPECT_EQ(jobs_seen_by(kOtherUser), 2);
  EXPECT_EQ(jobs_seen_by(kRoot), 3);
  EXPECT_TRUE(std::holds_alternative<Refusal>(
      cluster.See(JobsQuery{.filter = {.ids = {{.id = own}}}}, kThirdUser)));
  EXPECT_EQ(std::get<ShareList>(cluster.See(SharesQuery{}, kUser)).lines.size(), 2);
  EXPECT_EQ(std::get<ShareList>(cluster.See(SharesQuery{}, kOtherUser)).lines.size(), 3);
  EXPECT_TRUE(std::holds_alternative<Refusal>(cluster.See(ClusterQuery{.nodes = true}, kUser)));
  ASSERT_TRUE(cluster
                  .Do(EditReservationRequest{.name = "show",
                                             .start = cluster.now() + absl::Hours(1),
                                             .duration = absl::Hours(1),
                                             .node_list = "n1",
                                             .accounts = std::vector<std::string>{"arts"},
                                             .ignore_jobs = true},
                      kRoot)
                  .ok());
  const ClusterQuery reservations{.reservations = true};
  EXPECT_EQ(std::get<ClusterView>(cluster.See(reservations, kUser)).reservations.size(), 0);
  EXPECT_EQ(std::get<ClusterView>(cluster.See(reservations, kThirdUser)).reservations.size(), 1);
}

TEST(HistoryPurge, ComesEveryHourOrWhenAnAdministratorAsks) {
  Operator cluster("PurgeJobAfter=2days");
  cluster.Pass(absl::Hours(2));
  EXPECT_EQ(cluster.purged_before(), cluster.now() - absl::Hours(48));
  EXPECT_FALSE(cluster.Do(PurgeHistoryRequest{absl::Hours(1)}).ok());
  EXPECT_TRUE(cluster.Do(PurgeHistoryRequest{absl::Hours(1)}, kRoot).ok());
  EXPECT_EQ(cluster.purged_before(), cluster.now() - absl::Hours(1));
  EXPECT_EQ(ParsePurgeAge("3").value(), absl::Hours(3 * 31 * 24));
  EXPECT_FALSE(ParsePurgeAge("30min").ok());
}

}  // namespace
}  // namespace hpcsched::test
