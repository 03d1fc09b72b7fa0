#include <memory>

#include <gtest/gtest.h>

#include "sched/state/job_details.h"

namespace hpcsched::planning {
namespace {

class KnownWaysTest : public testing::Test {
 protected:
  Admission Admit(const JobRequest& request, absl::string_view partition = "p") {
    return describer_.Admit(request, *inventory_.config().FindPartition(partition)).value();
  }

  const Inventory inventory_{ParseConfig("NodeName=n[1-4] CPUs=8\n"
                                         "PartitionName=p Nodes=ALL Default=YES MaxTime=60 "
                                         "DefaultTime=30\n"
                                         "PartitionName=whole Nodes=ALL OverSubscribe=EXCLUSIVE")
                                 .value()};
  JobDescriber describer_{inventory_, {}, true};
};

TEST_F(KnownWaysTest, JobsOfOneSizeKeepTheirOwnTimeLimits) {
  EXPECT_EQ(Admit({.time_limit = absl::Minutes(5)}).time_limit, absl::Minutes(5));
  EXPECT_EQ(Admit({}).time_limit, absl::Minutes(30));
  EXPECT_EQ(Admit({.time_limit = absl::Minutes(61)}).blocked_by, Reason::kPartitionTimeLimit);

  const auto request = std::make_shared<JobRequest>(JobRequest{.time_limit = absl::Minutes(7)});
  const PendingJob job = describer_.Describe({.components = {request}}, 1).front();
  const Way& way = DetailsOf(job).components.front().ways.front();
  EXPECT_EQ(job.time_limit(), absl::Minutes(7));
  EXPECT_EQ(way.length, 7 * kMinute);
  EXPECT_EQ(way.demand.request, request.get());
}

TEST_F(KnownWaysTest, ASizeIsNotTakenForAnother) {
  EXPECT_EQ(Admit({}).cpus, 1);
  EXPECT_EQ(Admit({}, "whole").cpus, 8);
  EXPECT_EQ(Admit({.sharing = Sharing::kExclusive}).cpus, 8);
  EXPECT_EQ(Admit({.resources = {.min_cpus_per_node = 3}}).cpus, 3);
  EXPECT_EQ(Admit({.min_cpus = 5}).cpus, 5);
  EXPECT_EQ(Admit({}).cpus, 1);
}

}  // namespace
}  // namespace hpcsched::planning
