// Text files as people save them.
#pragma once

#include <cstddef>
#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

namespace hpcsched {

// The bytes of a file, pipe or device. The error names `path` and the cause; it is NotFound for a
// missing file and ResourceExhausted past `max_bytes`.
absl::StatusOr<std::string> ReadFile(const std::string& path, size_t max_bytes);

// The same for an open descriptor, which stays open. `name` is for messages.
absl::StatusOr<std::string> ReadDescriptor(int fd, absl::string_view name, size_t max_bytes);

// UTF-8 with LF line ends: drops a byte order mark, decodes UTF-16 that has one, and turns CR LF
// into LF, and CR too in a text that has no LF.
std::string NormalizeText(std::string text);

// NormalizeText of ReadFile.
absl::StatusOr<std::string> ReadTextFile(const std::string& path, size_t max_bytes);

// Replaces the file in one step, so that no reader sees half of it. It is not synced.
absl::Status WriteFile(const std::string& path, absl::string_view contents, unsigned mode = 0644);

// "`what`: No such file or directory", with the status code that fits `error_number`.
absl::Status ErrnoError(int error_number, absl::string_view what);

}  // namespace hpcsched
