// A string that is nearly always empty, and so takes only a pointer's room.
#pragma once

#include <cstddef>
#include <string>
#include <utility>

#include <absl/strings/string_view.h>

#include "base/boxed.h"

namespace hpcsched {

class RareText {
 public:
  RareText() = default;
  // NOLINTBEGIN(google-explicit-constructor): it stands in for a string.
  RareText(std::string text) {
    if (!text.empty()) text_ = std::move(text);
  }
  RareText(const char* text) : RareText(std::string(text)) {}
  operator const std::string&() const { return str(); }
  operator absl::string_view() const { return str(); }
  // NOLINTEND(google-explicit-constructor)

  const std::string& str() const {
    static const std::string kNone;
    return text_ ? *text_ : kNone;
  }
  const char* c_str() const { return str().c_str(); }
  size_t size() const { return str().size(); }
  bool empty() const { return !text_; }
  void clear() { text_.reset(); }
  void assign(const char* text, size_t size) { *this = std::string(text, size); }

  bool operator==(const RareText& other) const { return str() == other.str(); }

 private:
  Boxed<std::string> text_;  // Unset rather than empty.
};

}  // namespace hpcsched
