#include "sched/state/known_details.h"

#include <gtest/gtest.h>

namespace hpcsched::planning {
namespace {

class KnownDetailsTest : public testing::Test {
 protected:
  PendingJob Describe(QueuedJob job) {
    const std::shared_ptr<const JobRequest> held_by_a_record = request_;
    job.components = {request_};
    return known_.Describe(describer_, job, 1).front();
  }

  const Inventory inventory_{
      ParseConfig("NodeName=n1\nPartitionName=p Nodes=ALL Default=YES").value()};
  JobDescriber describer_{inventory_, {}, true};
  KnownDetails known_;
  const std::shared_ptr<const JobRequest> request_ = std::make_shared<JobRequest>();
};

TEST_F(KnownDetailsTest, JobsWithOneRequestShareTheirDetailsAndKeepTheirOwnPlace) {
  const PendingJob first = Describe({.id = JobId(1), .priority = 9});
  const PendingJob second = Describe({.id = JobId(2), .priority = 8});
  EXPECT_EQ(&DetailsOf(first), &DetailsOf(second));
  EXPECT_EQ(second.id(), JobId(2));
  EXPECT_EQ(second.priority(), 8);
}

TEST_F(KnownDetailsTest, AnotherUserOrBeginTimeGetsDetailsOfItsOwn) {
  const PendingJob first = Describe({.id = JobId(1)});
  const PendingJob theirs = Describe({.id = JobId(2), .user = UserId(7)});
  const PendingJob later =
      Describe({.id = JobId(3), .user = UserId(7), .begin = absl::UnixEpoch()});
  EXPECT_NE(&DetailsOf(first), &DetailsOf(theirs));
  EXPECT_NE(&DetailsOf(theirs), &DetailsOf(later));
}

}  // namespace
}  // namespace hpcsched::planning
