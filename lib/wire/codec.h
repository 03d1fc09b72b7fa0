// Plain values to Cap'n Proto messages and back. T is any type that a file in wire/schema/ marks
// with $root; any other fails to link. All of it is safe to call from any thread.
#pragma once

#include <span>
#include <string>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "wire/frame.h"

namespace hpcsched::wire {

// Defined by the code that is generated from the schemas.
template <typename T>
struct Codec {
  static void Append(const T& value, std::string& out);
  static absl::Status Read(absl::string_view bytes, T& value);
};

// Times and durations keep whole microseconds.
template <typename T>
std::string Encode(const T& value) {
  std::string bytes;
  Codec<T>::Append(value, bytes);
  return bytes;
}

// InvalidArgument for anything but a well-formed message, and for one that would take far more
// memory than its size.
template <typename T>
absl::StatusOr<T> Decode(absl::string_view bytes) {
  T value{};
  if (absl::Status read = Codec<T>::Read(bytes, value); !read.ok()) return read;
  return value;
}

// Appends `value` as one frame, ready to send.
template <typename T>
void AppendMessage(const T& value, std::string& out, FrameKind kind = kMessageFrame) {
  const size_t start = out.size();
  out.append(kFrameHeaderBytes, '\0');
  Codec<T>::Append(value, out);
  WriteFrameHeader(kind, out.size() - start - kFrameHeaderBytes,
                   std::span<char, kFrameHeaderBytes>(out.data() + start, kFrameHeaderBytes));
}

}  // namespace hpcsched::wire
