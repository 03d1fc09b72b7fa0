#include "hpcsched/hostlist.h"

#include <string>
#include <vector>

#include <absl/strings/str_join.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/property.h"

namespace hpcsched {
namespace {

std::string Expanded(absl::string_view hostlist) {
  return absl::StrJoin(ExpandHostlist(hostlist).value(), " ");
}

std::string Compressed(absl::string_view hostlist) {
  return CompressHostlist(ExpandHostlist(hostlist).value());
}

TEST(Hostlist, ExpandsGroupsInOrderWithPadding) {
  EXPECT_EQ(Expanded("n[1-3,7],login"), "n1 n2 n3 n7 login");
  EXPECT_EQ(Expanded("r[1-2]n[09-10]-ib"), "r1n09-ib r1n10-ib r2n09-ib r2n10-ib");
  EXPECT_EQ(Expanded("n[01-3] n[9-010]\n[1-2],"), "n01 n02 n03 n9 n10 1 2");
  EXPECT_EQ(Expanded(""), "");
}

TEST(Hostlist, CompressesAsSlurmDoes) {
  EXPECT_EQ(Compressed("n3,n1,n2"), "n[3,1-2]");
  EXPECT_EQ(Compressed("n1,n1,n2"), "n[1,1-2]");
  EXPECT_EQ(Compressed("n09,n10,n9"), "n[09-10,9]");
  EXPECT_EQ(Compressed("n9,n10,n011"), "n[9-10,011]");
  EXPECT_EQ(Compressed("a1b1,a1b2,a2b1,a2b2"), "a1b[1-2],a2b[1-2]");
  EXPECT_EQ(Compressed("n,n1,n1a,n2a"), "n,n1,n1a,n2a");
  EXPECT_EQ(Compressed("1,2,3"), "[1-3]");
  EXPECT_EQ(CompressSortedHostlist({"n10", "n2", "m1", "n1", "n2"}), "m1,n[1-2,10]");
}

TEST(Hostlist, CompressionLosesNothing) {
  ExpectProperty([] {
    std::vector<std::string> names(Draw<size_t>(0, 30));
    for (std::string& name : names) {
      name = *rc::gen::element<std::string>("", "n", "n0", "n00", "r1n", "x1234567890123456789") +
             std::to_string(Draw(7, 11)) + *rc::gen::element<std::string>("", "", "", "b");
    }
    RC_ASSERT(ExpandHostlist(CompressHostlist(names)).value() == names);
  });
}

TEST(Hostlist, NamesWhatIsWrong) {
  using testing::HasSubstr;
  EXPECT_THAT(ExpandHostlist("n[3-1]").status().ToString(), HasSubstr("3-1 runs backwards"));
  for (const char* text : {"n[1", "n1]", "n[]", "n[a-c]", "n[[1]]", "n[1-]", "n[1,,2]"}) {
    EXPECT_THAT(ExpandHostlist(text).status().ToString(), HasSubstr("brackets")) << text;
  }
}

TEST(Hostlist, RefusesAHugeListWithoutMakingIt) {
  EXPECT_TRUE(absl::IsResourceExhausted(ExpandHostlist("n[0-999999999999]").status()));
  EXPECT_TRUE(absl::IsResourceExhausted(ExpandHostlist("[1-9999][1-9999][1-9999]").status()));
  EXPECT_TRUE(absl::IsResourceExhausted(ExpandHostlist("a[1-2],b", 2).status()));
  EXPECT_TRUE(ExpandHostlist("a[1-2],b", 3).ok());
}

}  // namespace
}  // namespace hpcsched
