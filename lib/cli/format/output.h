#pragma once

#include <string>

#include <absl/status/status.h>
#include <absl/strings/string_view.h>

#include "base/printable.h"

namespace hpcsched::cli {

// A command's standard output, written in large pieces. After a failed write it drops the rest.
class Output {
 public:
  // With `capture`, the text is appended there instead.
  explicit Output(std::string* capture = nullptr) : capture_(capture) {}

  // Append to it, and call EndLine after each line.
  std::string& buffer() { return buffer_; }
  void EndLine();
  void Line(absl::string_view text);
  void Write(absl::string_view text);

  // Fails if any write so far has.
  absl::Status Flush();

 private:
  void Drain();

  std::string* capture_;
  std::string buffer_;
  absl::Status status_;
};

}  // namespace hpcsched::cli
