// The keys for looking after nodes and for watching the cluster.
#include <absl/strings/str_cat.h>

#include "base/keywords.h"
#include "base/status_macros.h"
#include "config/logging.h"
#include "config/settings.h"
#include "config/settings_keys.h"

namespace hpcsched::config {
namespace {

Key LogLevelKey(absl::string_view name, LogLevel& field) {
  return Custom(name,
                [&field](absl::string_view text, Report&) {
                  ASSIGN_OR_RETURN(field, ParseLogLevel(text));
                  return absl::OkStatus();
                })
      .Show([&field] { return std::string(LogLevelName(field)); });
}

Key DebugFlagsKey(DaemonSettings& daemons) {
  return Custom("DebugFlags",
                [&daemons](absl::string_view text, Report& report) {
                  for (const std::string& name : SplitList(text)) {
                    const absl::StatusOr<DebugFlag> flag = ParseDebugFlag(name);
                    if (flag.ok()) {
                      daemons.debug_flags.emplace_back(DebugFlagName(*flag));
                    } else if (absl::IsUnimplemented(flag.status())) {
                      report.NoEffect(absl::StrCat("DebugFlags=", name), flag.status().message());
                    } else {
                      report.Warn(absl::StrCat("DebugFlags: ", flag.status().message()));
                    }
                  }
                  return absl::OkStatus();
                })
      .Show([&daemons] { return Logging(daemons).FlagsText(); })
      .Remark("only some flags add lines to the log");
}

absl::Status ReadHealthCheckStates(absl::string_view text, NodeSettings& nodes, Report& report) {
  enum Word : uint8_t { kAny, kIdle, kNondrainedIdle, kAllocated, kMixed, kCycle };
  constexpr absl::string_view kWords[] = {"ANY",   "IDLE",  "NONDRAINED_IDLE",
                                          "ALLOC", "MIXED", "CYCLE"};
  bool idle = false;
  bool busy = false;
  for (const std::string& item : SplitList(text)) {
    if (IsNamed(item, "START_ONLY REBOOT_ONLY")) {
      report.NoEffect(absl::StrCat("HealthCheckNodeState=", item),
                      "the program runs at a daemon's start, and at any HealthCheckInterval");
      continue;
    }
    ASSIGN_OR_RETURN(const size_t word, FindWord(item, kWords));
    idle = idle || word == kAny || word == kIdle || word == kNondrainedIdle;
    busy = busy || word == kAny || word == kAllocated || word == kMixed;
    if (word == kCycle) {
      report.NoEffect("HealthCheckNodeState=CYCLE", "each node daemon keeps its own time");
    }
  }
  nodes.health_check_when_idle = idle || !busy;
  nodes.health_check_when_busy = busy || !idle;
  return absl::OkStatus();
}

Key ReconfigFlagsKey(DaemonSettings& daemons, PowerSettings& power) {
  KeyTable options = {Flag("KeepPartInfo", daemons.keep_partition_info),
                      Flag("KeepPartState", daemons.keep_partition_state),
                      Flag("KeepPowerSaveSettings", power.keep_exclusions)};
  AddWithoutEffect(options, "a node always keeps its state", "KeepNodeStateFuture");
  return Options("ReconfigFlags", std::move(options));
}

}  // namespace

void AddHealthKeys(KeyTable& table, Settings& settings) {
  NodeSettings& nodes = settings.nodes;
  DaemonSettings& daemons = settings.daemons;
  table.insert(
      table.end(),
      {Text("HealthCheckProgram", nodes.health_check_program),
       Seconds("HealthCheckInterval", nodes.health_check_interval),
       Custom("HealthCheckNodeState",
              [&nodes](absl::string_view text, Report& report) {
                return ReadHealthCheckStates(text, nodes, report);
              })
           .Unset("ANY")
           .Remark("ALLOC and MIXED both mean a node with any job, and NONDRAINED_IDLE means IDLE"),
       Text("UnkillableStepProgram", nodes.unkillable_step_program),
       Text("RebootProgram", nodes.reboot_program), Seconds("ResumeTimeout", nodes.reboot_timeout),
       ReconfigFlagsKey(daemons, settings.power), Text("MailProg", settings.hooks.mail_program),
       Text("MailDomain", settings.hooks.mail_domain),
       LogLevelKey("SlurmctldDebug", daemons.controller_log_level),
       LogLevelKey("SlurmdDebug", daemons.node_log_level), DebugFlagsKey(daemons),
       Number("MetricsPort", daemons.metrics_port, 0, UINT16_MAX)
           .Remark("hpcsched's own: where the controller serves Prometheus metrics"),
       Text("MetricsAddr", daemons.metrics_address)
           .Remark("hpcsched's own: the address that MetricsPort listens on")});
}

}  // namespace hpcsched::config
