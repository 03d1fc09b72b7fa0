#include "os/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <gmock/gmock.h>

#include "base/path.h"
#include "os/scratch_folder.h"
#include "os/spawn.h"

namespace hpcsched::os {
namespace {

TEST(File, FoldersGetExactlyTheirModeWhateverTheUmask) {
  const ScratchFolder scratch;
  const mode_t before = umask(077);
  ASSERT_TRUE(MakeDirectories(scratch.Path("a/b"), 01733).ok());
  umask(before);
  struct stat made{};
  ASSERT_EQ(stat(scratch.Path("a/b").c_str(), &made), 0);
  EXPECT_EQ(made.st_mode & 07777, 01733U);
}

TEST(File, RemovingATreeFollowsNoLink) {
  const ScratchFolder scratch;
  ASSERT_TRUE(MakeDirectories(scratch.Path("tree/deep"), 0700).ok());
  ASSERT_TRUE(MakeDirectories(scratch.Path("kept"), 0700).ok());
  const std::string kept = scratch.Script("kept/file", "");
  ASSERT_EQ(symlink(scratch.Path("kept").c_str(), scratch.Path("tree/deep/link").c_str()), 0);

  EXPECT_TRUE(RemoveTree(scratch.Path("tree")).ok());

  EXPECT_FALSE(PathExists(scratch.Path("tree")));
  EXPECT_TRUE(PathExists(kept));
  EXPECT_TRUE(RemoveTree(scratch.Path("tree")).ok());
}

TEST(File, ErrorsNameThePath) {
  EXPECT_THAT(std::string(Open("/no/such/file", O_RDONLY).status().message()),
              testing::HasSubstr("/no/such/file"));
}

TEST(File, ALockNamesItsHolderAndEndsWithIt) {
  const ScratchFolder scratch;
  const Fd file = Open(scratch.Path("lock"), O_RDWR | O_CREAT).value();
  Pipe locked = MakePipe().value();
  Pipe leave = MakePipe().value();
  const pid_t child = fork();
  if (child == 0) {
    leave.write.Close();
    if (TryLock(file.get()).value()) locked.write.Close();
    _exit(AwaitReadable(leave.read.get(), absl::Minutes(1)) ? 0 : 1);
  }
  locked.write.Close();
  ASSERT_TRUE(AwaitReadable(locked.read.get(), absl::Minutes(1)));
  EXPECT_EQ(LockHolder(file.get()).value(), child);
  EXPECT_FALSE(TryLock(file.get()).value());

  leave.write.Close();
  EXPECT_EQ(WaitFor(child).value(), 0);
  EXPECT_EQ(LockHolder(file.get()).value(), std::nullopt);
}

TEST(File, ReadingStopsAtTheLimit) {
  const Fd endless = Open("/dev/zero", O_RDONLY).value();
  EXPECT_TRUE(absl::IsResourceExhausted(ReadToEnd(endless.get(), 10'000).status()));
}

}  // namespace
}  // namespace hpcsched::os
