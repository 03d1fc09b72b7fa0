#include "base/printable.h"

#include <algorithm>

#include <absl/strings/match.h>

namespace hpcsched {

size_t ControlLength(absl::string_view text) {
  if (text.empty()) return 0;
  const auto byte = [&](size_t at) {
    return at < text.size() ? static_cast<unsigned char>(text[at]) : 0U;
  };
  if (byte(0) < ' ' || byte(0) == 0x7f) return 1;
  if (byte(0) == 0xc2 && byte(1) >= 0x80 && byte(1) <= 0x9f) return 2;
  const bool separator = byte(0) == 0xe2 && byte(1) == 0x80 && (byte(2) == 0xa8 || byte(2) == 0xa9);
  return separator ? 3 : 0;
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

std::string PrintableLines(absl::string_view text) {
  std::string shown;
  while (!text.empty()) {
    if (absl::StartsWith(text, "\r\n")) text.remove_prefix(1);
    const size_t control = text.front() == '\n' || text.front() == '\t' ? 0 : ControlLength(text);
    shown += control > 0 ? '?' : text.front();
    text.remove_prefix(std::max<size_t>(control, 1));
  }
  return shown;
}

}  // namespace hpcsched
