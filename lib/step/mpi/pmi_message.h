// The two text protocols that MPICH and its kin speak over PMI_FD.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

namespace hpcsched::step {

enum class PmiVersion { kOne, kTwo };

inline constexpr size_t kMaxPmiMessageBytes = 128 << 10;

struct PmiMessage {
  std::vector<std::pair<std::string, std::string>> fields;  // "cmd" is the first.

  // Empty if there is no such field.
  absl::string_view Get(absl::string_view name) const;
};

// Takes one message from the front of `input`, or nothing if it is not whole yet. Version 1 is a
// line of NAME=VALUE words; version 2 is a six-character length and NAME=VALUE; pairs.
absl::StatusOr<std::optional<PmiMessage>> TakePmiMessage(PmiVersion version, std::string& input);

std::string FormatPmiMessage(PmiVersion version, const PmiMessage& message);

}  // namespace hpcsched::step
