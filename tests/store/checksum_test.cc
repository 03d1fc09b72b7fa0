#include "store/checksum.h"

#include <string>

#include <gtest/gtest.h>

namespace hpcsched::store {
namespace {

// The check value of the CRC catalogue, and two of RFC 3720's examples.
TEST(Crc32c, GivesThePublishedValues) {
  EXPECT_EQ(Crc32c("123456789"), 0xE3069283);
  EXPECT_EQ(Crc32c(std::string(32, '\0')), 0x8A9136AA);
  EXPECT_EQ(Crc32c(std::string(32, '\xff')), 0x62A8AB43);
}

TEST(Crc32c, IsTheSameOnEveryProcessorAtEveryLength) {
  std::string bytes;
  for (int size = 0; size < 100; ++size) {
    EXPECT_EQ(Crc32c(bytes), PortableCrc32c(bytes)) << size;
    bytes += static_cast<char>(size * 151);
  }
}

}  // namespace
}  // namespace hpcsched::store
