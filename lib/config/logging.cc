#include "config/logging.h"

#include <array>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

namespace hpcsched {
namespace {

constexpr auto kDebugFlagNames = std::to_array<absl::string_view>(
    {"Agent", "Backfill", "Dependency", "Gres", "License", "Priority", "Protocol", "Reservation",
     "Script", "SelectType", "Steps", "TraceJobs"});

constexpr absl::string_view kSilentDebugFlags =
    "Accrue AuditRPCs AuditTLS BackfillMap BurstBuffer Cgroup ConMgr CPU_Bind CpuFrequency Data "
    "DB_Agent DB_Archive DB_Assoc DB_Event DB_Job DB_QOS DB_Query DB_Reservation DB_Resource "
    "DB_Step DB_TRES DB_Usage DB_WCKey Elasticsearch Energy ExtSensors Federation FrontEnd Gang "
    "GLOB_SILENCE Hetjob JobAccountGather JobComp JobContainer Metrics MPI Network NetworkRaw "
    "NodeFeatures NO_CONF_HASH Power Profile Route Sack Switch TimeCray TLS Triggers WorkQueue";

// By their numbers.
constexpr auto kLogLevelNames =
    std::to_array<absl::string_view>({"quiet", "fatal", "error", "info", "verbose", "debug",
                                      "debug2", "debug3", "debug4", "debug5"});

}  // namespace

absl::string_view DebugFlagName(DebugFlag flag) {
  return kDebugFlagNames.at(static_cast<size_t>(flag));
}

absl::StatusOr<DebugFlag> ParseDebugFlag(absl::string_view name) {
  for (size_t flag = 0; flag < kDebugFlagNames.size(); ++flag) {
    if (absl::EqualsIgnoreCase(name, kDebugFlagNames.at(flag))) return static_cast<DebugFlag>(flag);
  }
  const std::string choices = absl::StrJoin(kDebugFlagNames, ", ");
  for (const absl::string_view silent : absl::StrSplit(kSilentDebugFlags, ' ')) {
    if (absl::EqualsIgnoreCase(name, silent)) {
      return absl::UnimplementedError(absl::StrCat("the flags that log anything are ", choices));
    }
  }
  return absl::InvalidArgumentError(absl::StrCat("'", name, "' is none of ", choices));
}

absl::string_view LogLevelName(LogLevel level) {
  return kLogLevelNames.at(static_cast<size_t>(level));
}

absl::StatusOr<LogLevel> ParseLogLevel(absl::string_view text) {
  for (size_t level = 0; level < kLogLevelNames.size(); ++level) {
    if (absl::EqualsIgnoreCase(text, kLogLevelNames.at(level)) || text == absl::StrCat(level)) {
      return static_cast<LogLevel>(level);
    }
  }
  return absl::InvalidArgumentError(
      absl::StrCat("'", text, "' is not 0 to 9 or one of ", absl::StrJoin(kLogLevelNames, ", ")));
}

Logging::Logging(const DaemonSettings& daemons) : level_(daemons.controller_log_level) {
  for (const std::string& name : daemons.debug_flags) {
    if (const absl::StatusOr<DebugFlag> flag = ParseDebugFlag(name); flag.ok()) Set(*flag, true);
  }
}

std::string Logging::FlagsText() const {
  std::vector<absl::string_view> names;
  for (size_t flag = 0; flag < kDebugFlagNames.size(); ++flag) {
    if (Traces(static_cast<DebugFlag>(flag))) names.push_back(kDebugFlagNames.at(flag));
  }
  return names.empty() ? "(null)" : absl::StrJoin(names, ",");
}

}  // namespace hpcsched
