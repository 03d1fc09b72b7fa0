#include "os/cgroup.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include <gmock/gmock.h>

#include "os/file.h"
#include "os/machine.h"
#include "os/spawn.h"

namespace hpcsched::os {
namespace {

TEST(CgroupHierarchy, IsFoundBesideVersionOne) {
  const auto found = ParseCgroupHierarchy(
      "30 25 0:26 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
      "31 25 0:27 / /sys/fs/cgroup/unified rw shared:4 - cgroup2 cgroup2 rw\n",
      "4:memory:/a\n0::/system.slice/node.service\n");
  ASSERT_TRUE(found.ok());
  EXPECT_EQ(found->top.path(), "/sys/fs/cgroup/unified");
  EXPECT_EQ(found->own.path(), "/sys/fs/cgroup/unified/system.slice/node.service");
}

TEST(CgroupHierarchy, MayBeMountedFromBelowItsTop) {
  constexpr absl::string_view kMounts = "31 25 0:27 /box /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n";
  EXPECT_EQ(ParseCgroupHierarchy(kMounts, "0::/box/inner\n")->own.path(), "/sys/fs/cgroup/inner");
  EXPECT_TRUE(absl::IsNotFound(ParseCgroupHierarchy(kMounts, "0::/boxed\n").status()));
  EXPECT_TRUE(absl::IsNotFound(ParseCgroupHierarchy(kMounts, "4:memory:/box\n").status()));
}

class RealCgroup : public testing::Test {
 protected:
  void SetUp() override {
    const absl::StatusOr<CgroupHierarchy> hierarchy = FindCgroupHierarchy();
    if (hierarchy.ok()) group_ = hierarchy->own.Child("hpcsched-test-" + RandomName());
    if (!hierarchy.ok() || !group_.Make().ok()) GTEST_SKIP() << "no cgroup can be made here";
  }
  void TearDown() override { EXPECT_TRUE(group_.Remove()); }

  absl::StatusOr<pid_t> Fork(const Cgroup& group) {
    return ForkInto(Open(group.path(), O_PATH).value());
  }

  Cgroup group_{""};
};

TEST_F(RealCgroup, HoldsAndKillsWhatIsBornBelowIt) {
  const Cgroup inner = group_.Child("inner");
  ASSERT_TRUE(inner.Make().ok());
  const absl::StatusOr<pid_t> child = Fork(inner);
  if (!child.ok()) GTEST_SKIP() << child.status();
  if (*child == 0) _exit(pause());

  EXPECT_THAT(group_.Processes(), testing::ElementsAre(*child));
  EXPECT_FALSE(group_.Remove());
  group_.Kill();
  EXPECT_EQ(WaitFor(*child).value(), SIGKILL);
}

TEST_F(RealCgroup, DeniesOnlyTheDevicesNamed) {
  const absl::Status denied = group_.DenyDevices(
      std::array{DeviceNumberOf("/dev/full").value(), DeviceNumberOf("/dev/zero").value()});
  if (absl::IsPermissionDenied(denied) || absl::IsUnimplemented(denied)) GTEST_SKIP() << denied;
  ASSERT_TRUE(denied.ok()) << denied;
  const absl::StatusOr<pid_t> child = Fork(group_);
  if (!child.ok()) GTEST_SKIP() << child.status();
  const auto opens = [](const char* path) { return Open(path, O_RDONLY).ok() ? 1 : 0; };
  if (*child == 0) _exit(100 * opens("/dev/full") + 10 * opens("/dev/zero") + opens("/dev/null"));
  const int status = WaitFor(*child).value();
  EXPECT_EQ(WEXITSTATUS(status), 1);
}

}  // namespace
}  // namespace hpcsched::os
