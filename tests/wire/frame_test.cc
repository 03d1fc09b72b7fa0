#include "wire/frame.h"

#include <random>
#include <string>
#include <vector>

#include <gmock/gmock.h>

namespace hpcsched::wire {
namespace {

std::string OneFrame(FrameKind kind, absl::string_view payload) {
  std::string bytes;
  AppendFrame(kind, payload, bytes);
  return bytes;
}

TEST(Frames, ComeOutWholeHoweverTheStreamIsCut) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    std::vector<std::pair<FrameKind, std::string>> sent;
    std::string stream;
    for (FrameKind kind = 0; kind < 40; ++kind) {
      sent.emplace_back(kind * 257, std::string(random() % (1U << (random() % 15)), 'a' + kind));
      stream += OneFrame(sent.back().first, sent.back().second);
    }
    FrameReader reader;
    std::vector<std::pair<FrameKind, std::string>> received;
    for (size_t at = 0, count = 0; at < stream.size(); at += count) {
      count = 1 + (random() % (1U << (random() % 14)));
      reader.Append(absl::string_view(stream).substr(at, count));
      while (const std::optional<Frame> frame = reader.Next().value()) {
        received.emplace_back(frame->kind, frame->payload);
      }
      if (random() % 2 == 0) reader.Trim();
    }
    EXPECT_EQ(received, sent) << "seed " << seed;
    EXPECT_EQ(reader.buffered(), 0);
  }
}

TEST(Frames, ASizePastTheLimitIsRefusedFromItsHeaderAlone) {
  FrameReader reader(100);
  reader.Append(OneFrame(0, std::string(100, 'x')));
  EXPECT_TRUE(reader.Next().value().has_value());
  reader.Append(OneFrame(0, std::string(101, 'x')).substr(0, kFrameHeaderBytes));
  EXPECT_EQ(reader.Next().status(),
            absl::ResourceExhaustedError("a message of 101 bytes is past the limit of 100"));
}

TEST(Frames, AnotherVersionIsNamed) {
  std::string bytes = OneFrame(0, "x");
  bytes[6] = 9;
  FrameReader reader;
  reader.Append(bytes);
  EXPECT_EQ(reader.Next().status().message(),
            "the peer speaks protocol version 9, and this program version 1");
}

TEST(Frames, AnotherProtocolIsRefused) {
  FrameReader reader;
  reader.Append("GET / HTTP/1.1\r\n");
  EXPECT_TRUE(absl::IsInvalidArgument(reader.Next().status()));
}

}  // namespace
}  // namespace hpcsched::wire
