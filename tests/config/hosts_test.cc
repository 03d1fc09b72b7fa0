// The keys that say where daemons are, and the files as other hosts get them.
#include <string>
#include <vector>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/text_file.h"
#include "config/parsed.h"
#include "config/parts.h"
#include "config/settings.h"
#include "os/scratch_folder.h"

namespace hpcsched {
namespace {

std::vector<std::string> ControllersOf(absl::string_view slurm_conf) {
  const ConfigPtr config = Parsed(slurm_conf);
  const DaemonSettings& daemons = SettingsOf(*config).daemons;
  std::vector<std::string> hosts;
  hosts.reserve(daemons.controllers.size());
  for (const ControllerHost& host : daemons.controllers) {
    hosts.push_back(absl::StrCat(host.name, " ", host.address, " ", daemons.controller_port));
  }
  return hosts;
}

TEST(ConfigHosts, ControllersAreNamedInTheNewWayOrTheOld) {
  EXPECT_THAT(ControllersOf("SlurmctldHost=a(fd00::1)\nSlurmctldHost=b\nSlurmctldPort=7000-7003"),
              testing::ElementsAre("a fd00::1 7000", "b b 7000"));
  EXPECT_THAT(
      ControllersOf(
          "BackupAddr=192.0.2.2\nbackupcontroller=b\nControlAddr=192.0.2.1\nControlMachine=a"),
      testing::ElementsAre("a 192.0.2.1 6817", "b 192.0.2.2 6817"));
  EXPECT_THAT(NotesOf(Parsed("SlurmctldPort=70000")),
              testing::ElementsAre(testing::HasSubstr("1 to 65535")));
}

TEST(ConfigHosts, ANodeHasItsOwnPortOrTheClusters) {
  const ConfigPtr config = Parsed(
      "NodeName=a\nNodeName=b[1-2] Port=7001-7002\nNodeName=c[1-2] Port=[7003,7005]\n"
      "NodeName=d[1-2] Port=7006 NodeAddr=fd00::[1-2]\nSlurmdPort=7000");
  std::vector<int> ports;
  ports.reserve(config->node_count());
  for (const Node& node : config->nodes()) ports.push_back(node.port);
  EXPECT_THAT(ports, testing::ElementsAre(7000, 7001, 7002, 7003, 7005, 7006, 7006));
  EXPECT_EQ(config->nodes().back().address, "fd00::2");
  EXPECT_THAT(ErrorOf(ParseConfig("NodeName=a[1-3] Port=1-2")), testing::HasSubstr("Port has 2"));
  EXPECT_FALSE(ParseConfig("NodeName=a Port=0").ok());
}

TEST(ConfigHosts, TheFlatFilesReadLikeTheOriginals) {
  const os::ScratchFolder folder;
  for (const auto& [name, text] : std::vector<KeyValue>{
           {"slurm.conf",
            "Include nodes # here\r\nProlog=/a\\#b\r\nEpilog=\r\nTopologyPlugin=topology/tree"},
           {"nodes", "NodeName=n[1-2] Reason=\"a # b\" Features=x, y \\\n Gres=gpu:1 State=DOWN"},
           {"gres.conf", "Name=gpu File=/dev/g0"},
           {"topology.conf", "SwitchName=s Nodes=n[1-2]"}}) {
    ASSERT_TRUE(WriteFile(folder.Path(name), text).ok());
  }
  const ConfigPtr original = LoadConfig(folder.Path("slurm.conf")).value();
  const config::FlatFiles& files = *ConfigAccess::PartsOf(*original).files;
  const ConfigPtr copy = Parsed(files.slurm, files.gres, files.topology);
  EXPECT_THAT(copy->nodes(), testing::ElementsAreArray(original->nodes()));
  EXPECT_EQ(copy->nodes()[0].start_reason, "a # b");
  EXPECT_EQ(SettingsOf(*copy).hooks.prolog, "/a#b");
  EXPECT_EQ(copy->switches().size(), 1);
}

}  // namespace
}  // namespace hpcsched
