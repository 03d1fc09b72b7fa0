#include "wire/frame.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include <absl/strings/str_cat.h>

namespace hpcsched::wire {
namespace {

// The header: payload size (4 bytes), kind (2), both little-endian; the version; this mark.
constexpr uint8_t kFrameMark = 0xC5;
constexpr size_t kKindOffset = 4;
constexpr size_t kVersionOffset = 6;
constexpr size_t kMarkOffset = 7;

constexpr size_t kSmallestRead = 4096;
// Untouched pages cost nothing, so a buffer may run this far ahead of what has arrived.
constexpr size_t kLargestLead = size_t{16} << 20;

size_t ReadLittleEndian(const char* bytes, size_t count) {
  size_t value = 0;
  for (size_t i = 0; i < count; ++i) value |= size_t{static_cast<uint8_t>(bytes[i])} << (8 * i);
  return value;
}

void WriteLittleEndian(size_t value, std::span<char> bytes) {
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<char>(value >> (8 * i));
}

}  // namespace

void WriteFrameHeader(FrameKind kind, size_t payload_bytes,
                      std::span<char, kFrameHeaderBytes> header) {
  // An oversized payload must not wrap round to a size that the peer would accept.
  WriteLittleEndian(std::min(payload_bytes, kMaxPayloadBytes + 1), header.first(kKindOffset));
  WriteLittleEndian(kind, header.subspan(kKindOffset, sizeof(FrameKind)));
  header[kVersionOffset] = static_cast<char>(kProtocolVersion);
  header[kMarkOffset] = static_cast<char>(kFrameMark);
}

void AppendFrame(FrameKind kind, absl::string_view payload, std::string& out) {
  const size_t start = out.size();
  out.append(kFrameHeaderBytes, '\0');
  WriteFrameHeader(kind, payload.size(),
                   std::span<char, kFrameHeaderBytes>(out.data() + start, kFrameHeaderBytes));
  out.append(payload.data(), payload.size());
}

size_t FrameReader::Missing() const {
  if (buffered() < kFrameHeaderBytes) return kFrameHeaderBytes - buffered();
  const size_t whole = kFrameHeaderBytes + ReadLittleEndian(&buffer_[begin_], kKindOffset);
  return whole > buffered() ? whole - buffered() : 0;
}

std::span<char> FrameReader::Space() {
  const size_t held = buffered();
  if (held == 0) begin_ = end_ = 0;
  const size_t missing = Missing();
  if (capacity_ - end_ < std::clamp(missing, size_t{1}, kLargestLead)) {
    const size_t needed =
        held + std::min(missing, std::max(kLargestLead, held) * 2) + kSmallestRead;
    if (needed > capacity_) {
      auto larger = std::make_unique_for_overwrite<char[]>(needed);  // NOLINT(*-avoid-c-arrays)
      if (held > 0) std::memcpy(larger.get(), &buffer_[begin_], held);
      buffer_ = std::move(larger);
      capacity_ = needed;
    } else {
      std::memmove(buffer_.get(), &buffer_[begin_], held);
    }
    begin_ = 0;
    end_ = held;
  }
  return {&buffer_[end_], capacity_ - end_};
}

std::span<char> FrameReader::SpaceForOneFrame() {
  const std::span<char> space = Space();
  return space.first(std::clamp(Missing(), size_t{1}, space.size()));
}

void FrameReader::Append(absl::string_view bytes) {
  while (!bytes.empty()) {
    const std::span<char> space = Space();
    const size_t count = std::min(space.size(), bytes.size());
    std::memcpy(space.data(), bytes.data(), count);
    Commit(count);
    bytes.remove_prefix(count);
  }
}

absl::StatusOr<std::optional<Frame>> FrameReader::Next() {
  if (buffered() < kFrameHeaderBytes) return std::nullopt;
  const char* header = &buffer_[begin_];
  if (static_cast<uint8_t>(header[kMarkOffset]) != kFrameMark) {
    return absl::InvalidArgumentError("the peer does not speak hpcsched's protocol");
  }
  if (const int version = static_cast<uint8_t>(header[kVersionOffset]);
      version != kProtocolVersion) {
    return absl::FailedPreconditionError(absl::StrCat("the peer speaks protocol version ", version,
                                                      ", and this program version ",
                                                      int{kProtocolVersion}));
  }
  const size_t size = ReadLittleEndian(header, kKindOffset);
  if (const size_t limit = std::min(payload_limit_, kMaxPayloadBytes); size > limit) {
    return absl::ResourceExhaustedError(
        absl::StrCat("a message of ", size, " bytes is past the limit of ", limit));
  }
  if (buffered() < kFrameHeaderBytes + size) return std::nullopt;
  begin_ += kFrameHeaderBytes + size;
  return Frame{
      .kind = static_cast<FrameKind>(ReadLittleEndian(header + kKindOffset, sizeof(FrameKind))),
      .payload = absl::string_view(header + kFrameHeaderBytes, size)};
}

void FrameReader::Trim() {
  if (buffered() > 0) return;
  buffer_.reset();
  capacity_ = begin_ = end_ = 0;
}

}  // namespace hpcsched::wire
