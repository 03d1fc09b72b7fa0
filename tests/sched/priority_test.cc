#include "sched/priority.h"

#include <absl/strings/str_cat.h>
#include <gtest/gtest.h>

namespace hpcsched {
namespace {

constexpr absl::Time kPriorityNow = absl::FromUnixSeconds(1'000'000);

PriorityParts PriorityUnder(absl::string_view lines, const JobRequest& request,
                            const PriorityStanding& standing = {},
                            absl::string_view partition = "main") {
  const ConfigPtr config =
      ParseConfig(absl::StrCat("NodeName=n[1-2] CPUs=4\nPartitionName=main Nodes=ALL Default=YES\n",
                               "PartitionName=high Nodes=ALL PriorityJobFactor=3\n", lines))
          .value();
  return PriorityFormula(*config).Compute(request, *config->FindPartition(partition), standing,
                                          kPriorityNow);
}

TEST(Priority, FirstComeCountsDownByIdAndNice) {
  EXPECT_EQ(PriorityUnder("", {}, {.id = JobId(1)}).total, 4294901759);
  EXPECT_EQ(PriorityUnder("", {.nice = 100}, {.id = JobId(2)}).total, 4294901658);
  EXPECT_EQ(PriorityUnder("", {.nice = -2'000'000}, {.id = JobId(2)}).total, 4294967293);
}

// The values are those of Slurm 22.05's sprio.
TEST(Priority, SizePartitionAndNiceAddUpAsInSlurm) {
  constexpr absl::string_view kWeights =
      "PriorityType=priority/multifactor\nPriorityWeightJobSize=1000\nPriorityWeightPartition=100";
  EXPECT_EQ(PriorityUnder(kWeights, {}).total, 345);
  EXPECT_EQ(PriorityUnder(kWeights, {}).job_size.normalized, 0.3125);
  EXPECT_EQ(PriorityUnder(kWeights, {.resources = {.tasks = 6}}).total, 658);
  EXPECT_EQ(PriorityUnder(kWeights, {.resources = {.min_nodes = 2, .tasks_per_node = 2}}).total,
            783);
  EXPECT_EQ(PriorityUnder(kWeights, {.nice = 50}).total, 295);
  EXPECT_EQ(PriorityUnder(kWeights, {}, {}, "high").total, 412);
  EXPECT_EQ(PriorityUnder(kWeights, {.nice = 5000}).total, 1);
  EXPECT_EQ(PriorityUnder(kWeights, {.priority = 7}).total, 7);
  EXPECT_EQ(PriorityUnder(absl::StrCat(kWeights, "\nPriorityFavorSmall=YES"), {}).total, 720);
}

TEST(Priority, AgeGrowsWhileAJobIsEligibleUpToTheMaximum) {
  const auto age = [](const PriorityStanding& standing) {
    return PriorityUnder(
               "PriorityType=priority/multifactor\nPriorityWeightAge=100\nPriorityMaxAge=60", {},
               standing)
        .age.weighted;
  };
  EXPECT_EQ(age({.eligible = kPriorityNow - absl::Minutes(15)}), 25);
  EXPECT_EQ(age({.eligible = kPriorityNow - absl::Hours(9)}), 100);
  EXPECT_EQ(age({.eligible = kPriorityNow + absl::Hours(1)}), 0);
  EXPECT_EQ(age({.submitted = kPriorityNow - absl::Hours(9)}), 0);
}

TEST(Priority, AccountingFactorsAreWeighted) {
  EXPECT_EQ(PriorityUnder("PriorityType=priority/multifactor\nPriorityWeightFairshare=1000\n"
                          "PriorityWeightQOS=100",
                          {}, {.fair_share = 0.5, .qos = 0.25})
                .total,
            525);
}

}  // namespace
}  // namespace hpcsched
