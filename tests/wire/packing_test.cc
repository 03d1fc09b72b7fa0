#include "wire/packing.h"

#include <random>
#include <string>

#include <absl/strings/escaping.h>
#include <gtest/gtest.h>

namespace hpcsched::wire {
namespace {

TEST(Packing, LeavesOutZerosBehindATagForEachWord) {
  const std::string words = absl::HexStringToBytes("080000000300020019000000aa010000");
  EXPECT_EQ(absl::BytesToHexString(Pack(words)), "510803023119aa01");
  EXPECT_EQ(absl::BytesToHexString(Pack(std::string(32, '\0'))), "0003");
}

TEST(Packing, AnyWordsComeBack) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): tests are seeded.
  for (unsigned round = 0; round < 400; ++round) {
    std::string words(size_t{8} * (1 + (random() % 600)), '\0');
    for (char& byte : words) {
      if (random() % 8 < round % 9) byte = static_cast<char>(1 + (random() % 255));
    }
    ASSERT_EQ(Unpack(Pack(words)).value(), words) << round;
  }
}

TEST(Packing, RefusesAWordThatIsCutShort) {
  EXPECT_TRUE(absl::IsInvalidArgument(Unpack(absl::HexStringToBytes("5108")).status()));
}

}  // namespace
}  // namespace hpcsched::wire
