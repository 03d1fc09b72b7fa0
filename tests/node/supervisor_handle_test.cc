#include "node/supervise/supervisor_handle.h"

#include <unistd.h>

#include <csignal>

#include <gmock/gmock.h>

#include "os/scratch_folder.h"
#include "os/spawn.h"
#include "step/spawner/claim.h"

namespace hpcsched::node {
namespace {

// What a restarted daemon makes of the claims that it finds.
class FoundClaim : public testing::Test, private SupervisorHandle::Observer {
 protected:
  step::Claim Begin(const ClaimHeader& header) {
    step::Claim claim = step::Claim::Lock(path_).value();
    EXPECT_TRUE(claim.Begin(header).ok());
    return claim;
  }
  SupervisorHandle& Find() {
    return handle_.emplace(loop_, log_, static_cast<Observer&>(*this), WorkId{},
                           WorkTraces{.claim_file = path_, .boot_id = "this boot"}, std::nullopt);
  }
  WorkEnd AwaitEnd() {
    loop_.Run();
    return end_;
  }

  os::ScratchFolder scratch_;
  std::string path_ = scratch_.Path("claim");

 private:
  void Detached(const WorkId& /*work*/) override {}
  void Closing(const WorkId& /*work*/) override {}
  void Measured(const WorkId& /*work*/) override {}
  void Ended(const WorkId& /*work*/, WorkEnd end) override {
    end_ = std::move(end);
    loop_.Stop();
  }

  io::EventLoop loop_;
  os::Log log_;
  std::optional<SupervisorHandle> handle_;
  WorkEnd end_;
};

TEST_F(FoundClaim, AnEmptyOneHasNotBegun) {
  ASSERT_TRUE(step::Claim::Lock(path_).ok());
  Find();
  EXPECT_EQ(AwaitEnd().how, WorkEnd::How::kNotBegun);
}

TEST_F(FoundClaim, AFinishedOneGivesItsResult) {
  ASSERT_TRUE(Begin({.boot_id = "this boot"}).Finish({.exit = {.code = 7}}).ok());
  Find();
  EXPECT_EQ(AwaitEnd().result.exit.code, 7);
}

TEST_F(FoundClaim, OneFromBeforeARebootIsLostAndItsCgroupIsLeftAlone) {
  Begin({.boot_id = "an earlier boot", .cgroup = scratch_.Path("cgroup")});
  const SupervisorHandle& handle = Find();
  const WorkEnd end = AwaitEnd();
  EXPECT_EQ(end.how, WorkEnd::How::kLost);
  EXPECT_EQ(end.result.failure, "the node was rebooted");
  EXPECT_FALSE(handle.traces().cgroup.has_value());
}

TEST_F(FoundClaim, TheCgroupOfASupervisorThatHasStayedIsLeftToItsNextStep) {
  const os::Cgroup cgroup(scratch_.Path("cgroup"));
  ASSERT_TRUE(cgroup.Make().ok());
  ASSERT_TRUE(Begin({.boot_id = "this boot", .cgroup = cgroup.path()})
                  .Finish({.exit = {.code = 7}}, kStaysFrame)
                  .ok());
  Find();
  EXPECT_EQ(AwaitEnd().result.exit.code, 7);
  EXPECT_EQ(access(cgroup.path().c_str(), F_OK), 0);
}

TEST_F(FoundClaim, ItsHolderIsKilledWithoutALinkAndCannotBeImpersonated) {
  os::Pipe claimed = os::MakePipe().value();
  const pid_t supervisor = fork();
  if (supervisor == 0) {
    const step::Claim claim = Begin({.boot_id = "this boot"});
    claimed.write.Close();
    _exit(pause());
  }
  claimed.write.Close();
  ASSERT_TRUE(os::AwaitReadable(claimed.read.get(), absl::Minutes(1)));

  SupervisorHandle& handle = Find();
  EXPECT_FALSE(handle.Reattach(io::Channel(os::Fd()), getpid()));
  handle.Force();

  EXPECT_EQ(AwaitEnd().how, WorkEnd::How::kLost);
  EXPECT_EQ(os::WaitFor(supervisor).value(), SIGKILL);
}

}  // namespace
}  // namespace hpcsched::node
