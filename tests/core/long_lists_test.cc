// Dependencies on many jobs, and arrays of many records.
#include <absl/strings/str_cat.h>
#include <gtest/gtest.h>

#include "core/operator.h"

namespace hpcsched::test {
namespace {

constexpr uint32_t kStageWidth = 40;

// Submits held jobs 1 to kStageWidth, and gives a request that waits for all of them.
JobRequest BehindAStage(Operator& cluster, absl::string_view kind) {
  JobRequest next{.dependency = std::string(kind)};
  for (uint32_t i = 0; i < kStageWidth; ++i)
    absl::StrAppend(&next.dependency, ":", cluster.Submit({.hold = true}).value());
  return next;
}

size_t OpenTermsInMemory(Operator& cluster, JobId id) {
  const auto snapshot = cluster.controller().TakeSnapshot();
  return snapshot->jobs.Find(id)->dependencies.terms.Count(DependencyState::kUnfulfilled);
}

void CancelRange(Operator& cluster, uint32_t first, uint32_t last) {
  for (uint32_t id = first; id <= last; ++id)
    ASSERT_TRUE(cluster.Act(JobAction::kCancel, JobId(id)).ok());
}

TEST(LongLists, AreNotStoredForEachEndAndYetOutlastRestartsAndPurges) {
  Operator cluster("MinJobAge=60");
  const JobRequest next = BehindAStage(cluster, "afterany");
  const JobId early = cluster.Submit(next);
  CancelRange(cluster, 1, 10);
  const JobId late = cluster.Submit(next);
  EXPECT_EQ(cluster.job(early).dependencies.terms.Count(DependencyState::kMet), 0);
  EXPECT_EQ(OpenTermsInMemory(cluster, early), kStageWidth - 10);

  cluster.Restart();
  EXPECT_EQ(OpenTermsInMemory(cluster, early), kStageWidth - 10);
  CancelRange(cluster, 11, 20);
  cluster.Pass(absl::Minutes(2));
  ASSERT_EQ(cluster.controller().TakeSnapshot()->jobs.Find(JobId(20)), nullptr);
  cluster.Restart();
  EXPECT_EQ(OpenTermsInMemory(cluster, late), kStageWidth - 20);

  CancelRange(cluster, 21, kStageWidth - 1);
  EXPECT_EQ(cluster.State(early), "PENDING Dependency");
  CancelRange(cluster, kStageWidth, kStageWidth);
  EXPECT_EQ(cluster.State(early), "RUNNING");
  EXPECT_EQ(cluster.State(late), "RUNNING");
}

TEST(LongLists, KeepAnEndAfterItsJobIsRequeued) {
  Operator cluster;
  const JobId waiting = cluster.Submit(BehindAStage(cluster, "afterany"));
  CancelRange(cluster, 1, 1);
  ASSERT_TRUE(cluster.Act(JobAction::kRequeueHold, JobId(1)).ok());
  cluster.Restart();
  EXPECT_EQ(OpenTermsInMemory(cluster, waiting), kStageWidth - 1);
}

TEST(LongLists, KeepEveryFailure) {
  Operator cluster;
  const JobId waiting = cluster.Submit(BehindAStage(cluster, "afterok"));
  CancelRange(cluster, 1, 2);
  cluster.Restart();
  ASSERT_TRUE(cluster.Act(JobAction::kRequeueHold, JobId(1)).ok());
  EXPECT_EQ(cluster.State(waiting), "PENDING DependencyNeverSatisfied");
  ASSERT_TRUE(cluster.Act(JobAction::kRequeueHold, JobId(2)).ok());
  EXPECT_EQ(cluster.State(waiting), "PENDING Dependency");
}

TEST(LongLists, AJobThatIsGivenOtherTermsLeavesItsGroup) {
  Operator cluster;
  const JobRequest next = BehindAStage(cluster, "afterany");
  const JobId stays = cluster.Submit(next);
  const JobId leaves = cluster.Submit(next);
  const JobId other = cluster.Submit({.hold = true});
  ASSERT_TRUE(cluster
                  .Do(UpdateJobRequest{.filter = {.ids = {{leaves}}},
                                       .values = {.dependency = absl::StrCat(other.value())},
                                       .mask = {"Dependency"}})
                  .ok());
  CancelRange(cluster, 1, kStageWidth);
  EXPECT_EQ(cluster.State(stays), "RUNNING");
  EXPECT_EQ(cluster.State(leaves), "PENDING Dependency");
}

TEST(Throttles, OfferAFewOfManySingleElementsAndRunAll) {
  Operator cluster;
  const JobId array =
      cluster.Submit({.hold = true, .array = absl::StrCat("1-", kStageWidth, "%2")});
  for (uint32_t index = 1; index <= kStageWidth; ++index)
    ASSERT_TRUE(cluster.Act(JobAction::kUserHold, absl::StrCat("1_", index)).ok());
  const JobId blocker = cluster.Submit(WholeNodes(2));
  ASSERT_TRUE(cluster.Act(JobAction::kRelease, array).ok());
  EXPECT_GE(cluster.controller().QueueLength(), 2);
  EXPECT_LT(cluster.controller().QueueLength(), kStageWidth / 2);
  cluster.Exit(blocker);
  for (uint32_t left = kStageWidth; left > 0; --left) {
    const std::vector<JobId> active = cluster.controller().TakeSnapshot()->active;
    ASSERT_EQ(active.size(), std::min(left, 2U));
    cluster.Exit(active.front());
  }
}

}  // namespace
}  // namespace hpcsched::test
