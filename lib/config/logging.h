// The words for how much a daemon logs: levels and DebugFlags.
#pragma once

#include <cstdint>
#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "config/settings.h"

namespace hpcsched {

// Those of Slurm's flags that add lines to the controller's log.
enum class DebugFlag : uint8_t {
  kAgent,
  kBackfill,
  kDependency,
  kGres,
  kLicense,
  kPriority,
  kProtocol,
  kReservation,
  kScript,
  kSelectType,
  kSteps,
  kTraceJobs,
};

absl::string_view DebugFlagName(DebugFlag flag);
// In any letter case. Unimplemented for one of Slurm's other flags, InvalidArgument for the rest.
absl::StatusOr<DebugFlag> ParseDebugFlag(absl::string_view name);

absl::string_view LogLevelName(LogLevel level);
// A name in any letter case, or a number from 0 to 9.
absl::StatusOr<LogLevel> ParseLogLevel(absl::string_view text);

// What the controller logs at present: its configuration's choice, until scontrol changes it.
class Logging {
 public:
  Logging() = default;
  explicit Logging(const DaemonSettings& daemons);

  LogLevel level() const { return level_; }
  void set_level(LogLevel level) { level_ = level; }

  bool Traces(DebugFlag flag) const { return (flags_ & Bit(flag)) != 0; }
  bool traces_anything() const { return flags_ != 0; }
  void Set(DebugFlag flag, bool on) { flags_ = on ? flags_ | Bit(flag) : flags_ & ~Bit(flag); }
  // "Backfill,Steps", or "(null)".
  std::string FlagsText() const;

 private:
  static uint32_t Bit(DebugFlag flag) { return 1U << static_cast<unsigned>(flag); }

  LogLevel level_ = LogLevel::kInfo;
  uint32_t flags_ = 0;
};

}  // namespace hpcsched
