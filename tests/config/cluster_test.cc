#include <string>
#include <vector>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "config/change.h"
#include "config/parsed.h"
#include "config/words.h"

namespace hpcsched {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// "CPUs=sockets x cores x threads"
std::string LayoutOf(absl::string_view keys) {
  const Node node = Parsed(absl::StrCat("NodeName=n ", keys))->nodes().front();
  return absl::StrCat(node.cpus, "=", node.sockets, "x", node.cores_per_socket, "x",
                      node.threads_per_core);
}

TEST(Nodes, WhatALineLeavesOutIsWorkedOut) {
  EXPECT_EQ(LayoutOf(""), "1=1x1x1");
  EXPECT_EQ(LayoutOf("CPUs=4"), "4=4x1x1");
  EXPECT_EQ(LayoutOf("Procs=16 CoresPerSocket=4 ThreadsPerCore=2"), "16=2x4x2");
  EXPECT_EQ(LayoutOf("Boards=2 SocketsPerBoard=2 CoresPerSocket=3"), "12=4x3x1");
  EXPECT_EQ(LayoutOf("CPUs=8 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2"), "8=2x4x2");
  EXPECT_EQ(LayoutOf("CPUs=7 Sockets=2 CoresPerSocket=4"), "8=2x4x1");
  EXPECT_EQ(LayoutOf("CPUs=100000"), "100000=100000x1x1");
}

TEST(Nodes, AreSortedAndTakeTheDefaultsAboveThem) {
  const ConfigPtr config = Parsed(
      "NodeName=DEFAULT CPUs=2 RealMemory=100 Feature=old\nNodeName=n[9-10] NodeAddr=a[1-2]\n"
      "NodeName=default CPUs=4\nNodeName=n2 Features=new,fast\nDownNodes=n9 State=drain Reason=\"a "
      "b\"");
  EXPECT_EQ(config->FormatNodes(Bitstring::Full(3)), "n[2,9-10]");
  const Node& n2 = config->node(*config->FindNode("n2"));
  EXPECT_EQ(n2.cpus, 4);
  EXPECT_EQ(n2.memory, Megabytes(100));
  EXPECT_EQ(config->nodes()[2].address, "a2");
  EXPECT_EQ(config->nodes()[1].start_state, NodeStartState::kDrain);
  EXPECT_EQ(config->nodes()[1].start_reason, "a b");
  EXPECT_EQ(config->FormatNodes(*config->NodesWithFeature("old")), "n[9-10]");
}

TEST(Nodes, ReservedCoresComeFromEverySocketInTurn) {
  const std::string node = "NodeName=n Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 ";
  EXPECT_EQ(Parsed(node + "CoreSpecCount=3")->nodes()[0].reserved_cpus.ToString(), "6-7,12-15");
  EXPECT_EQ(Parsed(node + "CpuSpecList=0,5")->nodes()[0].reserved_cpus.ToString(), "0-1,4-5");
}

TEST(Nodes, MistakesAreRefused) {
  EXPECT_EQ(ErrorOf(ParseConfig("NodeName=n[1-2]\nNodeName=n2")),
            "slurm.conf:2: node n2 is defined twice");
  EXPECT_THAT(ErrorOf(ParseConfig("NodeName=../n")), HasSubstr("cannot be called"));
  EXPECT_THAT(ErrorOf(ParseConfig("NodeName=n[1-3] NodeAddr=a,b")), HasSubstr("2 names for 3"));
  EXPECT_THAT(ErrorOf(ParseConfig("NodeName=n[1-99999999]")), HasSubstr("more than 1048576"));
  EXPECT_THAT(ErrorOf(ParseConfig("NodeName=n[1-999999] Gres=gpu:4000")), HasSubstr("at most"));
  EXPECT_THAT(ErrorOf(ParseConfig("NodeName=n Sockets=99999 CoresPerSocket=99999")),
              HasSubstr("CPUs at most"));
  EXPECT_THAT(ErrorOf(ParseConfig("NodeName=n Gres=gpu:a:b:1")), HasSubstr("is not NAME"));
}

TEST(Nodes, AHundredThousandLoad) {
  const ConfigPtr config = Parsed("NodeName=n[1-100000] CPUs=64\nPartitionName=p Nodes=ALL");
  EXPECT_EQ(config->FindNode("n100000"), NodeIndex(99'999));
  EXPECT_EQ(config->partitions()[0].total_cpus, 6'400'000);
}

TEST(Gres, GpusAreNumberedEvenWithoutFiles) {
  const ConfigPtr config = Parsed("NodeName=n Gres=GPU:2080ti:2(S:0,1),gpu:t4,net:no_consume:10G");
  const Node& node = config->nodes()[0];
  EXPECT_EQ(FormatNodeGres(node), "gpu:2080ti:2,gpu:t4:1,net:no_consume:10G");
  EXPECT_EQ(node.gres[1].devices.at(0).index, 2);
  EXPECT_TRUE(node.gres[2].devices.empty());
  EXPECT_THAT(config->settings().gres_types, ElementsAre("gpu", "net"));
}

TEST(Gres, DevicesGetTheirTypesFilesAndCoresFromGresConf) {
  const ConfigPtr config =
      Parsed("NodeName=n[1-2] Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 Gres=gpu:3,mps:300",
             "NodeName=n1 Name=gpu Type=big File=/dev/g[0,2] Cores=2-3 Flags=amd_gpu_env\n"
             "NodeName=n1 Name=gpu Type=small File=/dev/g1\nName=mps Count=300 File=/dev/g0");
  const Node& node = config->nodes()[0];
  EXPECT_EQ(FormatNodeGres(node), "gpu:big:2,gpu:small:1,mps:300");
  EXPECT_EQ(node.gres[0].devices.at(1), (GresDevice{2, "/dev/g2", Bitstring::Of(8, {4, 5, 6, 7})}));
  EXPECT_EQ(node.gres[1].devices.at(0).index, 1);
  EXPECT_FALSE(node.gres[0].variables.cuda);
  EXPECT_TRUE(node.gres[0].variables.rocr);
  EXPECT_EQ(FormatNodeGres(config->nodes()[1]), "gpu:3,mps:300");
}

TEST(Gres, ADeviceIsAllOfItsFiles) {
  const ConfigPtr config = Parsed("NodeName=n Gres=gpu:2",
                                  "Name=gpu MultipleFiles=/dev/g,/dev/c[1-2]\n"
                                  "Name=gpu MultipleFiles=/dev/g,/dev/c[3-4]");
  const GresDevice& second = config->nodes()[0].gres[0].devices.at(1);
  EXPECT_EQ(second.file, "/dev/g");
  EXPECT_THAT(second.more_files, ElementsAre("/dev/c3", "/dev/c4"));
  EXPECT_EQ(ErrorOf(ParseConfig("", "Name=gpu File=a MultipleFiles=b,c")),
            "gres.conf:1: a line may have File or MultipleFiles, but not both");
}

TEST(Gres, GpusHaveTheVariablesOfTheirVendor) {
  const auto variables = [](absl::string_view gres_conf) {
    const GpuVariables set =
        Parsed("NodeName=n Gres=gpu:2", gres_conf)->nodes()[0].gres[0].variables;
    return std::string(set.cuda ? "C" : "") + (set.rocr ? "R" : "") + (set.opencl ? "O" : "") +
           (set.oneapi ? "Z" : "");
  };
  EXPECT_EQ(variables(""), "CROZ");
  EXPECT_EQ(variables("AutoDetect=NVML"), "C");
  EXPECT_EQ(variables("NodeName=n AutoDetect=rsmi\nAutoDetect=nvml"), "R");
  EXPECT_EQ(variables("AutoDetect=oneapi"), "Z");
  EXPECT_EQ(variables("Name=gpu File=/dev/nvidia[0-1]"), "C");
  EXPECT_EQ(
      variables("AutoDetect=nvml\nName=gpu File=/dev/a\nName=gpu File=/dev/b Flags=opencl_env"),
      "O");
}

TEST(Gres, ShardsArePartsOfGpus) {
  const auto per_gpu = [](absl::string_view gres, absl::string_view gres_conf = "") {
    return Parsed("NodeName=n Gres=" + std::string(gres), gres_conf)
        ->nodes()[0]
        .gres.back()
        .per_gpu;
  };
  EXPECT_THAT(per_gpu("gpu:3,shard:8"), ElementsAre(3, 3, 2));
  EXPECT_THAT(per_gpu("gpu:a:1,gpu:b:2,shard:b:8"), ElementsAre(0, 4, 4));
  EXPECT_THAT(per_gpu("gpu:3,mps:500",
                      "Name=mps Count=400 File=/dev/g[1-2]\n"
                      "Name=gpu File=/dev/g[0-2]\nName=mps Count=100 File=/dev/g0"),
              ElementsAre(100, 200, 200));
  EXPECT_THAT(per_gpu("gpu:2,shard:4", "AutoDetect=nvml\nName=shard Count=4 File=/dev/nvidia1"),
              ElementsAre(4, 0));
  EXPECT_THAT(per_gpu("shard:8"), ElementsAre());
  const ConfigPtr config = Parsed("NodeName=n Gres=gpu:1,shard:8",
                                  "Name=gpu File=/dev/g\nName=shard Count=4 File=/dev/g");
  EXPECT_EQ(config->nodes()[0].start_reason, "gres.conf has files for 4 of 8 gres/shard");
}

TEST(Gres, ANodeWithTooFewDevicesStartsDrained) {
  const ConfigPtr config = Parsed("NodeName=n Gres=gpu:4", "Name=gpu File=/dev/g[0-1]");
  EXPECT_EQ(config->nodes()[0].start_state, NodeStartState::kDrain);
  EXPECT_EQ(config->nodes()[0].start_reason, "gres.conf has files for 2 of 4 gres/gpu");
}

TEST(Partitions, TakeDefaultsNodeSetsAndOldNames) {
  const ConfigPtr config = Parsed(
      "DefMemPerCPU=10\nMaxMemPerNode=99\nPartitionName=DEFAULT MaxTime=1-0\n"
      "PartitionName=a Nodes=fast,n1 Default=YES Shared=FORCE Priority=7 DefMemPerNode=50\n"
      "PartitionName=b Nodes= Default=yes AllowGroups=all MaxTime=0:30\n"
      "NodeSet=fast Feature=f\nNodeName=n[1-2]\nNodeName=n3 Feature=f");
  const Partition& a = *config->FindPartition("a");
  EXPECT_EQ(config->FormatNodes(a.nodes), "n[1,3]");
  EXPECT_EQ(a.max_time, absl::Hours(24));
  EXPECT_EQ(FormatOverSubscribe(a), "FORCE:4");
  EXPECT_EQ(a.priority_tier, 7);
  EXPECT_EQ(config->DefaultsOf(a), (ResourceDefaults{.default_memory_per_node = Megabytes(50),
                                                     .max_memory_per_node = Megabytes(99)}));
  EXPECT_EQ(config->default_partition()->name, "b");
  EXPECT_TRUE(config->default_partition()->nodes.None());
  EXPECT_EQ(config->default_partition()->max_time, absl::Minutes(1));
  EXPECT_EQ(ErrorOf(ParseConfig("PartitionName=a Nodes=x")),
            "slurm.conf:1: Nodes: there is no node x");
}

TEST(Topology, SwitchesKnowTheirLevelsAndNodes) {
  const std::string nodes = "TopologyPlugin=topology/tree\nNodeName=n[1-4]";
  const ConfigPtr config = Parsed(nodes, "",
                                  "SwitchName=top Switches=mid,s2\nSwitchName=mid Switches=s1\n"
                                  "SwitchName=s1 Nodes=n[1-2]\nSwitchName=s2 Nodes=n4");
  EXPECT_EQ(config->switches()[0].level, 2);
  EXPECT_THAT(config->switches()[0].children, ElementsAre(1, 3));
  EXPECT_EQ(config->FormatNodes(config->switches()[0].nodes), "n[1-2,4]");
  EXPECT_THAT(ErrorOf(ParseConfig(nodes, "", "SwitchName=a Switches=b\nSwitchName=b Switches=a")),
              HasSubstr("form a loop"));
  EXPECT_FALSE(Parsed(nodes)->settings().select.use_topology);
}

TEST(Topology, BlocksHaveSizesThatDouble) {
  const std::string nodes = "TopologyPlugin=topology/block\nNodeName=n[1-8]";
  const std::string three =
      "BlockName=a Nodes=n[1-2]\nBlockName=b Nodes=n[3-5]\nBlockName=c Nodes=n[6-7]\n";
  const ConfigPtr config = Parsed(nodes, "", three);
  EXPECT_THAT(config->block_sizes(), ElementsAre(2, 4, 8));
  EXPECT_EQ(config->FormatNodes(config->blocks()[1].nodes), "n[3-5]");
  EXPECT_EQ(config->BlockOf(NodeIndex(5)), 2U);
  EXPECT_EQ(config->BlockOf(NodeIndex(7)), std::nullopt);
  EXPECT_THAT(Parsed(nodes, "", three + "BlockSizes=2,8")->block_sizes(), ElementsAre(2, 8));
  const auto error = [&](const char* line) {
    return ErrorOf(ParseConfig(nodes, "", three + line));
  };
  EXPECT_THAT(error("BlockSizes=2,6"), HasSubstr("topology.conf:4: BlockSizes: 6 is not 2 times"));
  EXPECT_THAT(error("BlockSizes=0"), HasSubstr("is not a number from 1"));
  EXPECT_THAT(error("BlockName=d Nodes=n[7-8]"), HasSubstr("n7 is in block c already"));
  EXPECT_THAT(error("BlockName=a Nodes=n8"), HasSubstr("defined twice"));
  EXPECT_FALSE(Parsed(nodes)->settings().select.use_blocks);
}

TEST(Changes, LeaveTheOriginalAlone) {
  using Values = std::vector<KeyValue>;
  const ConfigPtr first = Parsed("NodeName=n[1-3] CPUs=2\nPartitionName=a Nodes=n1 Default=YES");
  ConfigPtr next =
      WithNewPartition(*first, "b", Values{{"nodes", "n2"}, {"Default", "yes"}}).value();
  next = WithChangedPartition(*next, "b", Values{{"Nodes+", "n[1,3]"}, {"Nodes-", "n2"}}).value();
  next = WithChangedNodes(*next, Bitstring::Of(3, {2}), Values{{"AvailableFeatures", "x"}}).value();
  next = WithoutPartition(*next, "a").value();
  EXPECT_EQ(next->FormatNodes(next->default_partition()->nodes), "n[1,3]");
  EXPECT_EQ(next->default_partition()->total_cpus, 4);
  EXPECT_EQ(next->FormatNodes(*next->NodesWithFeature("x")), "n3");
  EXPECT_EQ(next->partitions().size(), 1U);
  EXPECT_EQ(first->default_partition()->name, "a");
  EXPECT_EQ(first->NodesWithFeature("x"), nullptr);
}

TEST(Changes, RefuseWhatAFileWouldGetAwayWith) {
  using Values = std::vector<KeyValue>;
  const ConfigPtr config = Parsed("NodeName=n\nPartitionName=a");
  EXPECT_EQ(ErrorOf(WithChangedPartition(*config, "a", Values{{"MaxTiem", "5"}})),
            "unknown key MaxTiem; did you mean MaxTime?");
  EXPECT_THAT(
      ErrorOf(WithChangedPartition(*config, "a", Values{{"SelectTypeParameters", "CR_Core"}})),
      HasSubstr("has no effect"));
  EXPECT_TRUE(absl::IsAlreadyExists(WithNewPartition(*config, "a", {}).status()));
  EXPECT_TRUE(absl::IsNotFound(WithoutPartition(*config, "b").status()));
}

}  // namespace
}  // namespace hpcsched
