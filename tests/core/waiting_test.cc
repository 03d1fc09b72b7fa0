#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/operator.h"
#include "view/jobs/request_field.h"

namespace hpcsched::test {
namespace {

JobRequest After(absl::string_view kind, JobId id) {
  return {.dependency = absl::StrCat(kind, ":", id.value())};
}

TEST(Arrays, AMillionElementsAreOneRecordBesideThoseThatRun) {
  Operator cluster("MaxArraySize=1000001");
  const JobId array = cluster.Submit({.array = "1-1000000"});
  EXPECT_EQ(cluster.stored_jobs().size(), 5);
  EXPECT_EQ(DisplayId(cluster.job(array)), "1_[5-1000000]");
}

TEST(Arrays, TheThrottleCountsRunningElementsAndCanBeRaised) {
  Operator cluster;
  const JobId array = cluster.Submit({.array = "1-9%2"});
  EXPECT_EQ(cluster.State(array), "PENDING JobArrayTaskLimit");
  cluster.Exit(cluster.Element(array, 1));
  EXPECT_EQ(DisplayId(cluster.job(array)), "1_[4-9%2]");
  ASSERT_TRUE(cluster.Do(UpdateJobRequest{.filter = {.ids = {{array}}}, .array_throttle = 3}).ok());
  EXPECT_EQ(DisplayId(cluster.job(array)), "1_[5-9%3]");
}

TEST(Arrays, CancelledElementsLeaveTheSetAndStayInHistory) {
  Operator cluster;
  const JobId array = cluster.Submit({.hold = true, .array = "0-999"});
  ASSERT_TRUE(cluster.Act(JobAction::kCancel, "1_[10-989]").ok());
  EXPECT_EQ(DisplayId(cluster.job(array)), "1_[0-9,990-999]");
  EXPECT_EQ(cluster.State(cluster.Element(array, 500)), "CANCELLED");
}

TEST(Arrays, AWatcherHearsOnceOfTheWorstElement) {
  Operator cluster("MinJobAge=1");
  SubmitRequest request = Batch({.array = "1-3"});
  request.watch = true;
  const Ticket ticket = cluster.Ask(request);
  for (const auto& [index, code] : {std::pair(1, 7), {2, 3}, {3, 0}}) {
    EXPECT_TRUE(cluster.Heard<JobEnded>(ticket).empty());
    cluster.Exit(cluster.Element(JobId(1), index), code);
    cluster.Pass(absl::Minutes(1));
  }
  ASSERT_EQ(cluster.Heard<JobEnded>(ticket).size(), 1);
  EXPECT_EQ(cluster.Heard<JobEnded>(ticket)[0].outcome.exit.code, 7);
}

TEST(Dependencies, EachKindFollowsHowItsJobEnded) {
  Operator cluster;
  const JobId first = cluster.Submit();
  const JobId ok = cluster.Submit(After("afterok", first));
  const JobId not_ok = cluster.Submit(After("afternotok", first));
  const JobId any = cluster.Submit(After("afterany", first));
  EXPECT_EQ(cluster.State(any), "PENDING Dependency");
  cluster.Restart();
  cluster.Exit(first, 1);
  EXPECT_EQ(cluster.State(ok), "PENDING DependencyNeverSatisfied");
  EXPECT_EQ(cluster.State(not_ok), "RUNNING");
  EXPECT_EQ(cluster.State(any), "RUNNING");
}

TEST(Dependencies, AfterCountsItsDelayFromTheStart) {
  Operator cluster;
  const JobId first = cluster.Submit({.hold = true});
  const JobId second = cluster.Submit({.dependency = "after:1+5"});
  cluster.Pass(absl::Hours(1));
  ASSERT_TRUE(cluster.Act(JobAction::kRelease, first).ok());
  cluster.Pass(absl::Seconds(299));
  EXPECT_EQ(cluster.State(second), "PENDING Dependency");
  cluster.Pass(absl::Seconds(1));
  EXPECT_EQ(cluster.State(second), "RUNNING");
}

TEST(Dependencies, AForgottenJobOrElementIsDecidedFromHistory) {
  Operator cluster("MinJobAge=5");
  const JobId single = cluster.Submit();
  const JobId array = cluster.Submit({.array = "1-2"});
  const JobId element = cluster.Element(array, 1);
  ASSERT_NE(element, array);
  cluster.Exit(single, 1);
  cluster.Exit(element, 1);
  cluster.Pass(absl::Minutes(1));
  ASSERT_EQ(cluster.controller().TakeSnapshot()->jobs.size(), 1);
  for (const JobId old : {single, array, element}) {
    EXPECT_EQ(cluster.State(cluster.Submit(After("afterok", old))),
              "PENDING DependencyNeverSatisfied");
  }
  EXPECT_EQ(cluster.State(cluster.Submit(After("afternotok", single))), "RUNNING");
}

TEST(Dependencies, ARequeuedJobLearnsFromHistoryWhatEndedSinceItWasCancelled) {
  Operator cluster("MinJobAge=60");
  const JobId first = cluster.Submit();
  const JobId second = cluster.Submit(After("afterok", first));
  // The end is reported late, so the job that was heard of last is purged first.
  cluster.Cut(0);
  cluster.Exit(first);
  cluster.Pass(absl::Seconds(40));
  ASSERT_TRUE(cluster.Act(JobAction::kCancel, second).ok());
  cluster.Heal(0);
  cluster.Restart();
  cluster.Restart();
  cluster.Pass(absl::Seconds(40));
  ASSERT_EQ(cluster.controller().TakeSnapshot()->jobs.Find(first), nullptr);
  ASSERT_TRUE(cluster.Act(JobAction::kRequeue, second).ok());
  EXPECT_EQ(cluster.State(second), "RUNNING");
}

TEST(Dependencies, AftercorrPairsElementsThatEndBeforeAndAfterTheSubmission) {
  Operator cluster;
  const JobId first = cluster.Submit({.array = "1-3"});
  cluster.Exit(cluster.Element(first, 3));
  JobRequest request = After("aftercorr", first);
  request.array = "1-3";
  const JobId second = cluster.Submit(request);
  cluster.Exit(cluster.Element(first, 1), 1);
  EXPECT_EQ(cluster.State(cluster.Element(second, 1)), "PENDING DependencyNeverSatisfied");
  EXPECT_EQ(cluster.State(cluster.Element(second, 2)), "PENDING Dependency");
  EXPECT_EQ(cluster.State(cluster.Element(second, 3)), "RUNNING");
  cluster.Exit(cluster.Element(first, 2));
  EXPECT_EQ(cluster.State(cluster.Element(second, 2)), "RUNNING");
}

TEST(Dependencies, SingletonsRunOneAtATimeForEachUser) {
  Operator cluster;
  const JobRequest request{.name = "chain", .dependency = "singleton"};
  const JobId first = cluster.Submit(request);
  const JobId second = cluster.Submit(request);
  const JobId third = cluster.Submit(request);
  EXPECT_EQ(cluster.State(cluster.Submit(request, kOtherUser)), "RUNNING");
  cluster.Exit(first);
  EXPECT_EQ(cluster.State(second), "RUNNING");
  EXPECT_EQ(cluster.State(third), "PENDING Dependency");
}

TEST(Dependencies, AJobRequeuedAfterACancelCatchesUpWithWhatHasEnded) {
  Operator cluster;
  const JobId first = cluster.Submit();
  JobRequest request;
  request.dependency = absl::StrCat("afterok:", first.value());
  const JobId second = cluster.Submit(request);
  EXPECT_TRUE(cluster.Act(JobAction::kCancel, second).ok());
  cluster.Exit(first);
  EXPECT_TRUE(cluster.Act(JobAction::kRequeue, second).ok());
  EXPECT_EQ(cluster.State(second), "RUNNING");
}

TEST(Dependencies, AnUnknownJobAndACircleAreRefused) {
  Operator cluster;
  EXPECT_THAT(std::string(cluster.Do(Batch(After("afterok", JobId(99)))).message()),
              ::testing::HasSubstr("there is no job 99"));
  const JobId first = cluster.Submit({.hold = true});
  cluster.Submit(After("afterok", first));
  EXPECT_EQ(
      cluster
          .Do(view::Changing<&JobRequest::dependency>("afterok:2", {.filter = {.ids = {{first}}}}))
          .message(),
      "Circular job dependency");
}

}  // namespace
}  // namespace hpcsched::test
