#include "base/text_file.h"

#include <unistd.h>

#include <string>

#include <absl/strings/str_cat.h>
#include <gtest/gtest.h>

#include "base/path.h"

namespace hpcsched {
namespace {

TEST(TextFile, ReadsTheSameHoweverItWasSaved) {
  const std::string clean = "a=\u00E4\n\U0001F600\n";
  EXPECT_EQ(NormalizeText("\uFEFFa=\u00E4\r\n\U0001F600\r\n"), clean);
  EXPECT_EQ(NormalizeText("a=\u00E4\r\U0001F600\r"), clean);
  const std::u16string wide = u"\uFEFFa=\u00E4\r\n\U0001F600\r\n";
  EXPECT_EQ(NormalizeText({reinterpret_cast<const char*>(wide.data()), 2 * wide.size()}), clean);
  EXPECT_EQ(NormalizeText("printf 'a\rb'\n"), "printf 'a\rb'\n");
}

TEST(TextFile, IsReadBackUpToALimit) {
  const std::string path = absl::StrCat(testing::TempDir(), "/text_file.", getpid());
  ASSERT_TRUE(WriteFile(path, "12345").ok());
  EXPECT_EQ(ReadFile(path, 5).value(), "12345");
  EXPECT_TRUE(absl::IsResourceExhausted(ReadFile(path, 4).status()));
  unlink(path.c_str());
  EXPECT_EQ(ReadFile(path, 5).status(), absl::NotFoundError(path + ": No such file or directory"));
  EXPECT_TRUE(absl::IsResourceExhausted(ReadFile("/dev/zero", 100).status()));
}

TEST(Path, IsSplitAndJoined) {
  EXPECT_EQ(DirName("/a/b"), "/a");
  EXPECT_EQ(DirName("/a"), "/");
  EXPECT_EQ(DirName("a"), ".");
  EXPECT_EQ(BaseName("/a/b"), "b");
  EXPECT_EQ(JoinPath("/a/", "b"), "/a/b");
  EXPECT_EQ(JoinPath("a", "/b"), "/b");
  EXPECT_EQ(AbsolutePath("/a//./b/"), "/a/b");
}

}  // namespace
}  // namespace hpcsched
