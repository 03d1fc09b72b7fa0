#pragma once

#include <string>

#include <absl/status/status.h>
#include <absl/strings/string_view.h>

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

// Replaces each control character and line separator from `start` on with '?', so that a user's
// text cannot forge a row or drive a terminal. Returns how many characters that part then has.
size_t MakePrintable(std::string& text, size_t start = 0);

std::string Printable(absl::string_view text);

}  // namespace hpcsched::cli
