#include "node/hardware.h"

#include <gmock/gmock.h>

#include "hpcsched/config.h"
#include "node/containment.h"

namespace hpcsched::node {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// Two sockets of two cores, whose second threads are numbered after all the first, as Linux does.
Hardware TwoSockets() {
  Hardware hardware =
      SyntheticHardware("package:2 numa:1 core:2 pu:2(indexes=0,4,1,5,2,6,3,7)").value();
  hardware.memory = Megabytes(4000);
  return hardware;
}

Node ConfiguredNode(const std::string& keys, const std::string& gres_conf = "") {
  return ParseConfig("GresTypes=gpu\nNodeName=n1 " + keys, gres_conf).value()->nodes()[0];
}

std::vector<uint32_t> OsIndicesOf(const FittedNode& fitted) {
  std::vector<uint32_t> indices;
  for (const CpuPlace& place : fitted.cpu_places) indices.push_back(place.os_index);
  return indices;
}

TEST(Hardware, TheNodeLineDescribesTheMachineAndFitsIt) {
  const std::string line = NodeLine("n1", TwoSockets());
  EXPECT_EQ(line,
            "NodeName=n1 CPUs=8 Boards=1 SocketsPerBoard=2 CoresPerSocket=2 ThreadsPerCore=2 "
            "RealMemory=4000");
  const FittedNode fitted = FitNode(ParseConfig(line).value()->nodes()[0], TwoSockets());
  EXPECT_EQ(fitted.shortfall, std::nullopt);
  EXPECT_THAT(OsIndicesOf(fitted), ElementsAre(0, 4, 1, 5, 2, 6, 3, 7));
  EXPECT_EQ(fitted.cpu_places[4].socket, 1U);
  EXPECT_EQ(fitted.cpu_places[4].numa_node, 1U);
}

TEST(Hardware, ThisMachineFitsItsOwnLine) {
  const Hardware hardware = DiscoverHardware(false).value();
  const FittedNode fitted =
      FitNode(ParseConfig(NodeLine("n1", hardware)).value()->nodes()[0], hardware);
  EXPECT_EQ(fitted.shortfall, std::nullopt);
  EXPECT_EQ(fitted.cpu_places.size(), hardware.threads.size());
}

TEST(Hardware, CoresThatDifferCountThreadByThread) {
  Hardware hardware = TwoSockets();
  hardware.threads.pop_back();
  EXPECT_THAT(
      NodeLine("n1", hardware),
      testing::HasSubstr("CPUs=7 Boards=1 SocketsPerBoard=1 CoresPerSocket=7 ThreadsPerCore=1"));
}

TEST(Hardware, ASiteThatCountsCoresGivesEachCpuAllOfItsThreads) {
  const FittedNode fitted =
      FitNode(ConfiguredNode("CPUs=4 Sockets=2 CoresPerSocket=2 ThreadsPerCore=2"), TwoSockets());
  EXPECT_THAT(OsIndicesOf(fitted), ElementsAre(0, 1, 2, 3));
  Bitstring last(4);
  last.Set(3);
  EXPECT_EQ(LimitsFor(fitted, last, Megabytes(0), {}).cpus, "3,7");
}

TEST(Hardware, ANodeWithFewerCoresPerSocketKeepsItsSockets) {
  EXPECT_THAT(OsIndicesOf(FitNode(ConfiguredNode("Sockets=2 CoresPerSocket=1 ThreadsPerCore=2"),
                                  TwoSockets())),
              ElementsAre(0, 4, 2, 6));
}

TEST(Hardware, ABareCpuCountMayUseEveryThread) {
  EXPECT_EQ(FitNode(ConfiguredNode("CPUs=8"), TwoSockets()).cpu_places.size(), 8U);
}

TEST(Hardware, ANodeThatClaimsTooMuchSaysWhatItLacks) {
  const FittedNode fitted = FitNode(
      ConfiguredNode("CPUs=16 RealMemory=8000 Gres=gpu:1", "Name=gpu File=/dev/no-such-gpu"),
      TwoSockets());
  EXPECT_EQ(fitted.shortfall,
            "Low socket*core*thread count (8 < 16), Low RealMemory (4000 < 8000), "
            "gres/gpu count reported lower than configured (0 < 1)");
  EXPECT_THAT(fitted.cpu_places, IsEmpty());
}

TEST(Gpus, AreFoundThroughALibraryLoadedAtRunTime) {
  Hardware hardware = TwoSockets();
  hardware.gpus = FindNvidiaGpus(FAKE_NVML);
  EXPECT_THAT(NodeLine("n1", hardware),
              testing::EndsWith(" Gres=gpu:nvidia_a100_80gb:1,gpu:nvidia_l4:1"));

  const Node node =
      FitNode(ConfiguredNode("Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 Gres=gpu:l4:1,gpu:a100:1",
                             "AutoDetect=nvml"),
              hardware)
          .node;
  for (const Gres& gres : node.gres) {
    EXPECT_EQ(gres.devices.at(0).file, gres.type == "l4" ? "/dev/nvidia0" : "/dev/nvidia1");
    EXPECT_EQ(gres.devices.at(0).near_cpus.ToString(), gres.type == "l4" ? "4,6" : "0,2");
  }
  EXPECT_EQ(node.gres.size(), 2U);
}

TEST(Gpus, AMachineWithoutTheLibraryHasNone) {
  EXPECT_THAT(FindNvidiaGpus("libno-such-library.so"), IsEmpty());
}

TEST(StepLimits, DenyOthersDevicesButNeverAStandInForTheNullDevice) {
  const FittedNode fitted{ConfiguredNode(
      "Gres=gpu:3", "Name=gpu File=/dev/zero\nName=gpu File=/dev/full\nName=gpu File=/dev/null")};
  const std::vector<GresDevice>& devices = fitted.node.gres.at(0).devices;
  const auto zero =
      static_cast<uint32_t>(std::ranges::find(devices, "/dev/zero", &GresDevice::file)->index);
  const Limits limits =
      LimitsFor(fitted, {}, Megabytes(10), {{.name = "gpu", .count = 1, .devices = {zero}}});
  EXPECT_THAT(limits.denied_devices, ElementsAre(os::DeviceNumberOf("/dev/full").value()));
  EXPECT_EQ(limits.memory, Megabytes(10));
  EXPECT_FALSE(HasOnlyRealDevices(fitted.node));
}

}  // namespace
}  // namespace hpcsched::node
