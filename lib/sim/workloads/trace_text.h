// What the readers of the trace formats share.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <absl/status/status.h>
#include <absl/strings/string_view.h>
#include <absl/time/time.h>

namespace hpcsched::sim {

// The lines of a trace that are not blank.
class TraceLines {
 public:
  // Both must outlive the reader.
  TraceLines(absl::string_view text, absl::string_view name) : rest_(text), name_(name) {}

  std::optional<absl::string_view> Next();
  // How many of those that are left have at least so many bytes.
  size_t CountAtLeast(size_t bytes) const;
  // Blames the line that Next returned last.
  absl::Status Damaged(absl::string_view cause) const;

 private:
  absl::string_view rest_;
  absl::string_view name_;
  int64_t number_ = 0;
};

// A piece of a trace, short and printable enough for a message.
std::string Excerpt(absl::string_view text);

// Any finite decimal number.
std::optional<double> ParseTraceNumber(absl::string_view text);
// Such as "2024-03-01 17:00:00", as the time since 1970. Without a zone it is read as if it were
// UTC: only differences matter.
std::optional<absl::Duration> ParseTraceDate(absl::string_view text);
// Empty, or a word for that.
bool IsUnsetCell(absl::string_view cell);

}  // namespace hpcsched::sim
