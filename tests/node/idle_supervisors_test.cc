#include "node/supervise/idle_supervisors.h"

#include <gmock/gmock.h>

#include "base/path.h"
#include "io/net/socket.h"
#include "os/scratch_folder.h"
#include "os/spawn.h"

namespace hpcsched::node {
namespace {

// An empty folder stands in for each cgroup.
class IdleSupervisorsTest : public testing::Test {
 protected:
  // Returns the supervisor's end of the link.
  os::Fd Add(const std::string& name) {
    io::SocketPair ends = io::MakeSocketPair().value();
    const os::Cgroup cgroup(scratch_.Path(name));
    EXPECT_TRUE(cgroup.Make().ok());
    idle_.Add({io::Channel(std::move(ends.first)), cgroup});
    return std::move(ends.second);
  }
  std::string NameOfNext() {
    const std::optional<IdleSupervisor> next = idle_.Take();
    return next ? std::string(BaseName(next->cgroup.path())) : "none";
  }

  os::ScratchFolder scratch_;
  io::EventLoop loop_;
  IdleSupervisors idle_{loop_};
};

TEST_F(IdleSupervisorsTest, TheLatestThatLivesIsTakenFirst) {
  const os::Fd oldest = Add("oldest");
  const os::Fd later = Add("later");
  Add("dead");
  EXPECT_EQ(NameOfNext(), "later");
  EXPECT_EQ(NameOfNext(), "oldest");
  EXPECT_EQ(NameOfNext(), "none");

  idle_.DismissAll();
  EXPECT_FALSE(PathExists(scratch_.Path("dead")));
  EXPECT_TRUE(PathExists(scratch_.Path("later")));
}

TEST_F(IdleSupervisorsTest, ADismissedOneLosesItsLinkAndItsCgroup) {
  const os::Fd link = Add("waiting");
  EXPECT_FALSE(os::AwaitReadable(link.get(), absl::ZeroDuration()));
  idle_.DismissAll();
  EXPECT_TRUE(os::AwaitReadable(link.get(), absl::Minutes(1)));
  EXPECT_FALSE(PathExists(scratch_.Path("waiting")));
}

}  // namespace
}  // namespace hpcsched::node
