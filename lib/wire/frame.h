// How messages are cut from a byte stream. Every connection of the project uses this one framing.
// Nothing here does I/O, so it serves blocking code, poll loops, Asio and TLS alike.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

namespace hpcsched::wire {

// Raised only for a change that the schemas' own rules of evolution cannot express.
inline constexpr uint8_t kProtocolVersion = 1;

inline constexpr size_t kFrameHeaderBytes = 8;
// The payload limit of a reader that is given no other.
inline constexpr size_t kDefaultPayloadLimit = size_t{64} << 20;
// No frame is ever larger.
inline constexpr size_t kMaxPayloadBytes = size_t{1} << 30;

// Tells the payloads of one connection apart. A protocol may define more, as for raw output.
using FrameKind = uint16_t;
inline constexpr FrameKind kMessageFrame = 0;

struct Frame {
  FrameKind kind = kMessageFrame;
  absl::string_view payload;
};

// Fills the header of a frame whose payload the caller places right after it.
void WriteFrameHeader(FrameKind kind, size_t payload_bytes,
                      std::span<char, kFrameHeaderBytes> header);

void AppendFrame(FrameKind kind, absl::string_view payload, std::string& out);

// Collects bytes as they come and hands out whole frames. The memory it touches grows with the
// bytes that have arrived, never with the size that a header claims.
class FrameReader {
 public:
  explicit FrameReader(size_t payload_limit = kDefaultPayloadLimit)
      : payload_limit_(payload_limit) {}

  // Room to read into, never empty; pass the count read to Commit. Ends the life of earlier frames.
  std::span<char> Space();
  // As Space, but it stops at the end of the current frame, for a socket that will be handed on.
  std::span<char> SpaceForOneFrame();
  void Commit(size_t bytes) { end_ += bytes; }
  // Space and Commit, for bytes that are already in memory.
  void Append(absl::string_view bytes);

  // The next whole frame, or nothing until more has arrived. After an error (not a frame, another
  // version, past the limit) the stream cannot be read any further.
  absl::StatusOr<std::optional<Frame>> Next();

  // Bytes that Next has not handed out. Some at the end of a stream mean that it was cut short.
  size_t buffered() const { return end_ - begin_; }
  // Frees the buffer if it is empty, so that an idle connection holds no memory.
  void Trim();
  void set_payload_limit(size_t bytes) { payload_limit_ = bytes; }

 private:
  // What the current frame lacks, or its header while that is incomplete.
  size_t Missing() const;

  size_t payload_limit_;
  std::unique_ptr<char[]> buffer_;  // NOLINT(*-avoid-c-arrays): a vector would zero it.
  size_t capacity_ = 0;
  size_t begin_ = 0;
  size_t end_ = 0;
};

}  // namespace hpcsched::wire
