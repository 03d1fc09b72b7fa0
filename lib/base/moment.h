// Points in time as Slurm reads and prints them.
#pragma once

#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <absl/time/time.h>

namespace hpcsched {

// Which day is meant by a time that names none: the next such time (--begin), or the one today or
// before (sacct -S).
enum class MomentBias { kFuture, kPast };

// YYYY-MM-DD[THH:MM[:SS]], MM/DD[/YY][-HH:MM[:SS]], MM.DD[.YY], MMDD[YY], HH:MM[:SS] [AM|PM],
// now[{+|-}N[seconds|minutes|hours|days|weeks]], today, tomorrow, midnight, elevenses, noon, fika,
// teatime and utsSECONDS, in any letter case. Pass absl::LocalTimeZone() as `zone`.
absl::StatusOr<absl::Time> ParseMoment(absl::string_view text, absl::Time now, absl::TimeZone zone,
                                       MomentBias bias = MomentBias::kFuture);

// "2024-03-01T17:00:00"; "Unknown" for an infinite time.
std::string FormatMoment(absl::Time moment, absl::TimeZone zone);

// By a value of SLURM_TIME_FORMAT: "standard" (or empty), "relative", or a strftime format.
std::string FormatMoment(absl::Time moment, absl::TimeZone zone, absl::string_view format,
                         absl::Time now);

}  // namespace hpcsched
