#include "cli/format/output.h"

#include <algorithm>
#include <cstddef>
#include <string>

#include "cli/options/console.h"

namespace hpcsched::cli {
namespace {

// A pipe's capacity. One buffer that is used again costs less than the pages of a larger one.
constexpr size_t kOutputPieceBytes = 64 << 10;

// The length in bytes of the control character that `text` starts with, or 0.
size_t ControlLength(absl::string_view text) {
  const auto byte = [&](size_t at) {
    return at < text.size() ? static_cast<unsigned char>(text[at]) : 0U;
  };
  if (byte(0) < ' ' || byte(0) == 0x7f) return 1;
  if (byte(0) == 0xc2 && byte(1) >= 0x80 && byte(1) <= 0x9f) return 2;
  const bool separator = byte(0) == 0xe2 && byte(1) == 0x80 && (byte(2) == 0xa8 || byte(2) == 0xa9);
  return separator ? 3 : 0;
}

}  // namespace

void Output::EndLine() {
  buffer_.push_back('\n');
  if (buffer_.size() >= kOutputPieceBytes) Drain();
}

void Output::Line(absl::string_view text) {
  buffer_.append(text.data(), text.size());
  EndLine();
}

void Output::Write(absl::string_view text) {
  buffer_.append(text.data(), text.size());
  if (buffer_.size() >= kOutputPieceBytes) Drain();
}

absl::Status Output::Flush() {
  Drain();
  return status_;
}

void Output::Drain() {
  if (capture_ != nullptr) {
    *capture_ += buffer_;
  } else if (status_.ok() && !buffer_.empty()) {
    status_ = Print(buffer_);
  }
  buffer_.clear();
}

size_t MakePrintable(std::string& text, size_t start) {
  const absl::string_view part = absl::string_view(text).substr(start);
  if (std::ranges::all_of(part, [](char c) { return c >= ' ' && c <= '~'; })) return part.size();

  size_t characters = 0;
  size_t kept = start;
  for (size_t at = start; at < text.size();) {
    const size_t control = ControlLength(absl::string_view(text).substr(at));
    const char next = control > 0 ? '?' : text[at];
    if ((next & 0xc0) != 0x80) ++characters;
    text[kept++] = next;
    at += std::max<size_t>(control, 1);
  }
  text.resize(kept);
  return characters;
}

std::string Printable(absl::string_view text) {
  std::string copy(text);
  MakePrintable(copy);
  return copy;
}

}  // namespace hpcsched::cli
