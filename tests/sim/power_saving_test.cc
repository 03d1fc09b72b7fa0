// What power saving gains and costs in a simulation.
#include "sim/workloads/power_saving.h"

#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "hpcsched/simulator.h"
#include "sim/replays.h"

namespace hpcsched {
namespace {

ConfigPtr TwoSleepers(const std::string& node_state = "") {
  return ParseConfig(
             "ResumeProgram=up\nSuspendProgram=down\nSuspendTime=600\nSuspendTimeout=60\n"
             "ResumeTimeout=480\nSelectTypeParameters=CR_Core\n"
             "PartitionName=main Nodes=ALL Default=YES\nNodeName=n[1-2] CPUs=1 " +
             node_state)
      .value();
}

Workload WorkWithAGap() { return {.jobs = {JobOf(0, 1, 60, 60), JobOf(120, 2, 10, 10)}}; }

TEST(SimulatedPower, NodesSaveTheTimeForWhichTheyAreOffAndAJobWaitsForTheirBoot) {
  const Simulation simulation =
      Simulate(WorkWithAGap(), TwoSleepers(), {.boot_time = absl::Minutes(5)}).value();
  EXPECT_THAT(MinutesOf(simulation), testing::ElementsAre(0, 125));
  // One node is off from minute 11, and the other from minute 71.
  EXPECT_NEAR(simulation.metrics.node_hours_saved, (109 + 49) / 60.0, 0.001);
  EXPECT_NEAR(simulation.metrics.powered_down_share, (109 + 49) / 270.0, 0.001);
  EXPECT_EQ(simulation.metrics.power_ups, 2);
}

TEST(SimulatedPower, CloudNodesBeginOffAndBootInTheirResumeTimeout) {
  const Simulation simulation = Simulate(WorkWithAGap(), TwoSleepers("State=CLOUD")).value();
  EXPECT_THAT(MinutesOf(simulation), testing::ElementsAre(8, 128));
  EXPECT_NEAR(simulation.metrics.node_hours_saved, (120 + 41) / 60.0, 0.001);
  EXPECT_EQ(simulation.metrics.power_ups, 3);
}

TEST(SimulatedPower, ANodeIsWokenForAPlannedStart) {
  const Workload workload{.jobs = {JobOf(0, 1, 60, 60), JobOf(20, 2, 10, 10)}};
  const Simulation simulation = Simulate(workload, TwoSleepers()).value();
  EXPECT_THAT(MinutesOf(simulation), testing::ElementsAre(0, 60));
  EXPECT_NEAR(simulation.metrics.node_hours_saved, (52 - 11) / 60.0, 0.001);
}

TEST(SimulatedPower, TheWarmUpIsLeftOutAndACopyKeepsThePast) {
  EXPECT_NEAR(Simulate(WorkWithAGap(), TwoSleepers(), {.warm_up = {.jobs = 1}})
                  .value()
                  .metrics.node_hours_saved,
              0, 0.001);
  Simulator original = Simulator::Create(WorkWithAGap(), TwoSleepers()).value();
  original.Run(absl::Minutes(90));
  Simulator copy = original.Copy().value();
  copy.Run();
  EXPECT_NEAR(copy.Result().value().metrics.node_hours_saved, (109 + 49) / 60.0, 0.001);
}

TEST(SimulatedPower, WithoutItNothingIsSavedAndNobodyWaits) {
  const ConfigPtr always_on =
      sim::WithSuspendTime(*TwoSleepers("State=CLOUD"), absl::InfiniteDuration());
  const Metrics metrics = Simulate(WorkWithAGap(), always_on).value().metrics;
  EXPECT_EQ(metrics.node_hours_saved, 0);
  EXPECT_EQ(metrics.max_wait, absl::ZeroDuration());
}

TEST(SimulatedPower, ABootThatWouldTimeOutIsRefused) {
  EXPECT_THAT(std::string(Simulate(WorkWithAGap(), TwoSleepers(), {.boot_time = absl::Minutes(9)})
                              .status()
                              .message()),
              testing::HasSubstr("longer than the ResumeTimeout of n1"));
}

}  // namespace
}  // namespace hpcsched
