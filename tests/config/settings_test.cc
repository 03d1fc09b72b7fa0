#include "config/settings.h"

#include <map>
#include <set>
#include <string>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "config/parsed.h"
#include "support/config_keys.h"

namespace hpcsched {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::map<std::string, std::string> Shown(absl::string_view text) {
  std::map<std::string, std::string> shown;
  for (const KeyValue& line : Parsed(text)->Describe()) shown[line.key] = line.value;
  return shown;
}

TEST(Syntax, TakesCaseSpacesQuotesCommentsAndContinuations) {
  const ConfigPtr config = Parsed(
      "\uFEFF  killwait =\u00A07  # a comment\r\n"
      "Prolog=\"/a b/#1\" epilog=/c\\#d\r\n"
      "SchedulerParameters = bf_window=90,\\\r\n"
      "#  bf_max_job_part=1,\\\r\n"
      "   bf_max_job_user=3\r\n");
  const Settings& settings = SettingsOf(*config);
  EXPECT_EQ(settings.jobs.kill_wait, absl::Seconds(7));
  EXPECT_EQ(settings.hooks.prolog, "/a b/#1");
  EXPECT_EQ(settings.hooks.epilog, "/c#d");
  EXPECT_EQ(settings.scheduling.bf_window, absl::Minutes(90));
  EXPECT_EQ(settings.scheduling.bf_max_job_user, 3);
  EXPECT_EQ(settings.scheduling.bf_max_job_part, std::nullopt);
  EXPECT_THAT(NotesOf(config), IsEmpty());
}

TEST(Syntax, AnErrorNamesTheFileTheLineAndTheCause) {
  EXPECT_EQ(ErrorOf(ParseConfig("\n\nsome words")),
            "slurm.conf:3: expected Key=Value, but found 'some words'");
  EXPECT_EQ(ErrorOf(ParseConfig("Prolog=\"/a")), "slurm.conf:1: a quotation mark is not closed");
  EXPECT_EQ(ErrorOf(ParseConfig("\nReturnToService=x")),
            "slurm.conf:2: ReturnToService: 'x' is not a whole number from 0 to 2");
}

TEST(Settings, WhatSlurmLogsAndPassesOverLoadsWithAWarning) {
  const ConfigPtr config = Parsed(
      "TreeWidth=0\nJobRequeue=2\nNodeName=a RealMemory=8 CoreSpecCount=1 MemSpecLimit=9 "
      "ThreadsPerCore=0\nDownNodes=gone\n");
  EXPECT_EQ(SettingsOf(*config).launch.tree_width, 1);
  EXPECT_TRUE(SettingsOf(*config).jobs.requeue);
  EXPECT_EQ(config->nodes().front().usable_cpus(), 1);
  EXPECT_EQ(config->nodes().front().reserved_memory, Megabytes());
  EXPECT_EQ(config->notes().size(), 5);
}

TEST(Settings, AKeyInTheWrongPlaceIsToldWhereItBelongs) {
  EXPECT_THAT(NotesOf(Parsed("SchedulerParameters=bf_window=1 bf_max_job_user=3")),
              testing::ElementsAre(testing::HasSubstr("it is an option of SchedulerParameters")));
  EXPECT_THAT(NotesOf(Parsed("NodeName=a\n  CPUs=4 RealMemory=5")),
              testing::ElementsAre(testing::StartsWith("slurm.conf:2: CPUs belongs to a node")));
  EXPECT_THAT(NotesOf(Parsed("NodeName=a\nPartitionName=default Nodes=a")),
              testing::ElementsAre(testing::HasSubstr("DEFAULT is no name")));
}

TEST(Settings, ABadOptionIsSkippedWithAWarning) {
  const ConfigPtr config =
      Parsed("SchedulerParameters=bf_max_job_user=x,bf_window=1\nMaxJobCount=2k");
  EXPECT_THAT(
      NotesOf(config),
      ElementsAre(
          "slurm.conf:1: SchedulerParameters=bf_max_job_user is ignored: 'x' is not a count"));
  EXPECT_EQ(config->settings().scheduling.bf_window, absl::Minutes(1));
  EXPECT_EQ(SettingsOf(*config).jobs.max_job_count, 2048);
}

TEST(Settings, TheLaterValueOfAKeyWins) {
  const ConfigPtr config = Parsed(
      "DefMemPerCPU=10\nLicenses=a:1\nSchedulerParameters=bf_window=5\n"
      "DefMemPerNode=20\nLicenses=b:2,c\nSchedulerParameters=bf_max_job_test=9");
  const Settings& settings = SettingsOf(*config);
  EXPECT_EQ(settings.jobs.defaults, ResourceDefaults{.default_memory_per_node = Megabytes(20)});
  ASSERT_EQ(settings.licenses.size(), 2U);
  EXPECT_EQ(settings.licenses[0].count, 2);
  EXPECT_EQ(settings.scheduling.bf_window, std::nullopt);
}

TEST(Settings, TyposAndKeysWithoutEffectAreNotedAndSkipped) {
  EXPECT_THAT(
      NotesOf(Parsed("KillWiat=3\nFastSchedule=1\nSchedulerParameters=bf_widnow=1\n"
                     "TopologyPlugin=topology/3d_torus")),
      ElementsAre("slurm.conf:1: unknown key KillWiat; did you mean KillWait? To go on "
                  "without it, remove KillWiat from this line",
                  "slurm.conf:2: FastSchedule has no effect: Slurm has retired it",
                  "slurm.conf:3: SchedulerParameters=bf_widnow is not known; did you mean "
                  "bf_window? To go on without it, remove bf_widnow from this line",
                  "slurm.conf:4: topology/3d_torus has no effect: the only such plugins are "
                  "topology/tree and topology/block"));
}

TEST(Settings, PluginsAndTheirOptionsAreTyped) {
  const ConfigPtr config = Parsed(
      "SchedulerType=sched/Adaptive\nSelectType=select/"
      "cons_res\nSelectTypeParameters=CR_CPU,CR_LLN\n"
      "PreemptType=preempt/partition_prio\nPreemptMode=suspend,gang\nMpiDefault=pmix_v4\n"
      "MpiParams=ports=100-199\nPropagateResourceLimits=NOFILE,core\nSlurmdTimeout=0\n"
      "RequeueExit=1-2,9");
  const Settings& settings = SettingsOf(*config);
  EXPECT_EQ(settings.scheduling.policy, "adaptive");
  EXPECT_EQ(settings.select.plugin, "cons_tres");
  EXPECT_EQ(settings.select.unit, AllocationUnit::kCpu);
  EXPECT_FALSE(settings.select.track_memory);
  EXPECT_TRUE(settings.select.least_loaded_first);
  EXPECT_EQ(settings.preemption.by, PreemptBy::kPartitionTier);
  EXPECT_EQ(settings.preemption.mode, PreemptMode::kSuspend);
  EXPECT_EQ(settings.launch.mpi_default, "pmix");
  EXPECT_EQ(settings.launch.mpi_ports->last, 199);
  EXPECT_THAT(settings.launch.propagate_limits, ElementsAre("CORE", "NOFILE"));
  EXPECT_EQ(settings.nodes.timeout, absl::InfiniteDuration());
  EXPECT_THAT(settings.jobs.requeue_exit, ElementsAre(1, 2, 9));
  EXPECT_EQ(SettingsOf(*Parsed("PropagateResourceLimitsExcept=AS")).launch.propagate_limits.front(),
            "CORE");
}

TEST(ShowConfig, GivesTheValuesThatScriptsCompare) {
  const std::map<std::string, std::string> wanted = {{"EnforcePartLimits", "NO"},
                                                     {"InactiveLimit", "0 sec"},
                                                     {"JobSubmitPlugins", "(null)"},
                                                     {"KillWait", "30 sec"},
                                                     {"MaxArraySize", "1001"},
                                                     {"MaxMemPerNode", "UNLIMITED"},
                                                     {"OverTimeLimit", "0 min"},
                                                     {"PreemptMode", "OFF"},
                                                     {"PriorityType", "priority/basic"},
                                                     {"SchedulerType", "sched/backfill"},
                                                     {"SelectTypeParameters", "CR_CORE"},
                                                     {"SlurmctldHost[0]", "head(192.0.2.1)"},
                                                     {"TopologyPlugin", "topology/none"}};
  EXPECT_THAT(Shown("SlurmctldHost=head(192.0.2.1)\nSelectTypeParameters=CR_Core"),
              testing::IsSupersetOf(wanted));
}

TEST(ShowConfig, GivesWrittenValuesSlurmsUnitsAndCapitals) {
  const std::map<std::string, std::string> wanted = {{"CompleteWait", "3 sec"},
                                                     {"EioTimeout", "9"},
                                                     {"PriorityFlags", "MAX_TRES"},
                                                     {"PropagateResourceLimits", "(null)"},
                                                     {"VSizeFactor", "110 percent"}};
  EXPECT_THAT(Shown("CompleteWait=3\nEioTimeout=9\nPriorityFlags=max_tres\nVSizeFactor=110\n"
                    "PropagateResourceLimitsExcept=MEMLOCK"),
              testing::IsSupersetOf(wanted));
}

TEST(ShowConfig, KeepsPasswordsToItself) {
  EXPECT_FALSE(Shown("AccountingStoragePass=secret").contains("AccountingStoragePass"));
}

TEST(KeyList, HasEachKeyOnceAndAReasonForThoseWithoutEffect) {
  std::set<std::string> seen;
  for (const ConfigKey& key : ListConfigKeys()) {
    EXPECT_TRUE(seen.insert(absl::AsciiStrToLower(absl::StrCat(key.section, " ", key.name))).second)
        << key.name;
    EXPECT_TRUE(key.support == KeySupport::kEffective || !key.remark.empty()) << key.name;
  }
  EXPECT_TRUE(seen.contains("schedulerparameters bf_window"));
}

}  // namespace
}  // namespace hpcsched
