#include "node/supervise/spool.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <functional>

#include <gmock/gmock.h>

#include "base/path.h"
#include "os/file.h"
#include "os/scratch_folder.h"
#include "step/spawner/claim.h"

namespace hpcsched::node {
namespace {

TEST(Spool, NamesSurviveDotsInANodesName) {
  const RunId run{JobId(12), RunNumber(3)};
  for (const WorkId& id :
       {WorkId{run, WorkKind::kProlog}, WorkId{run, WorkKind::kEpilog},
        WorkId{run, WorkKind::kStep, StepId::Batch()},
        WorkId{run, WorkKind::kStep, StepId::Numbered(StepNumber(4'000'000'000))}}) {
    const HostedWork work{"10.0.0.1", id};
    EXPECT_EQ(ParseWorkName(WorkName(work)), work);
  }
  for (const char* stray : {"", "core", "n1.12.0.other", "n1.x.0.batch", "n1.012.0.batch"})
    EXPECT_EQ(ParseWorkName(stray), std::nullopt);
}

TEST(Spool, AReleasedClaimServesTheNextWorkEmptyAndReplacesNone) {
  const os::ScratchFolder scratch;
  Spool spool = Spool::Open(scratch.path()).value();
  const auto work = [](uint32_t job) { return HostedWork{"n1", {.run = {JobId(job)}}}; };
  for (const uint32_t job : {1U, 2U})
    ASSERT_TRUE(step::Claim::Lock(spool.ClaimFile(work(job)))->Begin({.boot_id = "boot"}).ok());

  ASSERT_TRUE(spool.ReleaseClaim(work(1)).ok());
  ASSERT_TRUE(spool.ReleaseClaim(work(9)).ok());
  spool.OfferBlankClaim(work(2));
  EXPECT_TRUE(step::ReadClaim(spool.ClaimFile(work(2)))->begun);
  spool.OfferBlankClaim(work(3));
  EXPECT_FALSE(step::ReadClaim(spool.ClaimFile(work(3)))->begun);
  spool.OfferBlankClaim(work(4));
  EXPECT_THAT(spool.Claims().value(), testing::UnorderedElementsAre(work(2), work(3)));
}

TEST(Spool, AScriptsFolderServesTheNextJobUnlessItsJobChangedIt) {
  const os::ScratchFolder scratch;
  Spool spool = Spool::Open(scratch.path()).value();
  const auto work = [](uint32_t job) { return HostedWork{"n1", {.run = {JobId(job)}}}; };
  const auto is_handed_on = [&](const std::function<void()>& change) {
    EXPECT_TRUE(os::MakeDirectories(spool.ScriptDir(work(1)), 0711).ok());
    EXPECT_TRUE(os::Open(spool.ScriptFile(work(1)), O_WRONLY | O_CREAT, 0500).ok());
    change();
    EXPECT_TRUE(spool.ReleaseScript(work(1)).ok());
    EXPECT_FALSE(PathExists(spool.ScriptDir(work(1))));
    spool.OfferSpareScript(work(2));
    return PathExists(spool.ScriptFile(work(2)));
  };

  EXPECT_FALSE(is_handed_on([&] { mkdir((spool.ScriptDir(work(1)) + "/cache").c_str(), 0700); }));
  EXPECT_FALSE(is_handed_on([&] { chmod(spool.ScriptDir(work(1)).c_str(), 0777); }));
  EXPECT_FALSE(is_handed_on([&] { chmod(spool.ScriptFile(work(1)).c_str(), 0400); }));
  const std::string other_name = scratch.path() + "/kept";
  EXPECT_FALSE(is_handed_on(
      [&] { EXPECT_EQ(link(spool.ScriptFile(work(1)).c_str(), other_name.c_str()), 0); }));
  for (const std::string& path : {spool.ScriptDir(work(1)), spool.ScriptFile(work(1))}) {
    if (geteuid() != 0) break;
    EXPECT_FALSE(is_handed_on([&] { EXPECT_EQ(chown(path.c_str(), 1, 1), 0); }));
  }
  EXPECT_TRUE(is_handed_on([] {}));
}

TEST(Spool, RefusesAnotherStoreAndAnOlderEpochEvenAfterARestart) {
  const os::ScratchFolder scratch;
  std::string id;
  {
    Spool first = Spool::Open(scratch.path()).value();
    ASSERT_TRUE(first.Obey("aaaa", 5).ok());
    id = first.cluster_id();
  }
  Spool spool = Spool::Open(scratch.path()).value();
  EXPECT_EQ(spool.cluster_id(), id);
  EXPECT_TRUE(absl::IsPermissionDenied(spool.Obey("bbbb", 9)));
  EXPECT_TRUE(absl::IsPermissionDenied(spool.Obey("aaaa", 4)));
  EXPECT_TRUE(spool.Obey("aaaa", 6).ok());
  EXPECT_TRUE(absl::IsPermissionDenied(spool.Obey("aaaa", 5)));
}

TEST(Claim, WorkThatBeganIsNeverClaimedAgain) {
  const os::ScratchFolder scratch;
  const std::string path = scratch.Path("claim");
  ASSERT_TRUE(step::Claim::Lock(path).ok());
  EXPECT_FALSE(step::ReadClaim(path)->begun);

  ASSERT_TRUE(step::Claim::Lock(path)->Begin({.boot_id = "boot"}).ok());

  EXPECT_TRUE(absl::IsAlreadyExists(step::Claim::Lock(path).status()));
  const step::ClaimState state = step::ReadClaim(path).value();
  EXPECT_TRUE(state.begun);
  EXPECT_EQ(state.header->boot_id, "boot");
  EXPECT_FALSE(state.result.has_value());
}

TEST(Claim, OneThatIsCutShortAnywhereHasBegunAndHasNoResult) {
  const os::ScratchFolder scratch;
  {
    step::Claim claim = step::Claim::Lock(scratch.Path("whole")).value();
    ASSERT_TRUE(claim.Begin({.boot_id = "boot"}).ok());
    ASSERT_TRUE(claim.Finish({.exit = {.code = 7}}).ok());
  }
  EXPECT_EQ(step::ReadClaim(scratch.Path("whole"))->result->exit.code, 7);
  const std::string whole = scratch.Read("whole");
  for (size_t size = 1; size < whole.size(); ++size) {
    ASSERT_TRUE(WriteFile(scratch.Path("cut"), whole.substr(0, size)).ok());
    const step::ClaimState state = step::ReadClaim(scratch.Path("cut")).value();
    EXPECT_TRUE(state.begun && !state.result) << size;
  }
}

}  // namespace
}  // namespace hpcsched::node
