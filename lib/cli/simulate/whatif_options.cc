#include "cli/simulate/whatif_options.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "base/duration.h"
#include "base/status_macros.h"
#include "cli/hpcsched/subcommands.h"
#include "cli/simulate/policies.h"
#include "cli/simulate/suspend_time.h"
#include "options/values.h"

namespace hpcsched::cli {
namespace {

absl::StatusOr<double> ParseShareOfLimit(absl::string_view text) {
  double share = 0;
  if (absl::SimpleAtod(text, &share) && share > 0 && share <= 1) return share;
  return absl::InvalidArgumentError(absl::StrCat("'", text, "' is not above 0 and at most 1"));
}

absl::StatusOr<absl::Duration> ParseRunTime(absl::string_view text) {
  ASSIGN_OR_RETURN(const absl::Duration length, ParseDuration(text));
  if (length > absl::ZeroDuration() && length != absl::InfiniteDuration()) return length;
  return absl::InvalidArgumentError(absl::StrCat("'", text, "' is not a time such as 4:00:00"));
}

absl::StatusOr<std::vector<std::string>> ParseConfigLine(absl::string_view text) {
  return std::vector{std::string(text)};
}

template <std::string WhatIfOptions::* kNodes>
absl::Status AppendNodes(WhatIfOptions& options, absl::string_view nodes) {
  absl::StrAppend(&(options.*kNodes), (options.*kNodes).empty() ? "" : ",", nodes);
  return absl::OkStatus();
}

constexpr Option<WhatIfOptions> kWhatIfOptions[] = {
    {.name = "history",
     .aliases = "replay",
     .help = "replay the last week's jobs instead of running the queue ahead",
     .apply = Enable<&WhatIfOptions::history>},
    {.name = "from",
     .aliases = "starttime",
     .letter = 'S',
     .argument = Required("TIME"),
     .help = "replay history from TIME, such as now-2days or 2024-03-01",
     .apply = AssignText<&WhatIfOptions::from>},
    {.name = "to",
     .aliases = "endtime",
     .letter = 'E',
     .argument = Required("TIME"),
     .help = "replay the jobs that were submitted until TIME",
     .apply = AssignText<&WhatIfOptions::to>},
    {.name = "use",
     .argument = Required("SHARE"),
     .help = "let the queue's jobs run for SHARE of their time limits (1)",
     .apply = Assign<&WhatIfOptions::share_of_limit, ParseShareOfLimit>},
    {.name = "unlimited",
     .argument = Required("TIME"),
     .help = "let those without a time limit run for TIME (a day)",
     .apply = Assign<&WhatIfOptions::without_limit, ParseRunTime>},
    {.name = "policy",
     .argument = Required("NAMES"),
     .help = "try these, each NAME[:KEY=VALUE]...: fcfs, easy, conservative, backfill, "
             "adaptive, easy++, wfp3, sjf",
     .apply = Append<&WhatIfOptions::policies, ParsePolicyNames>},
    {.name = "config",
     .aliases = "slurm-conf",
     .letter = 'f',
     .argument = Required("FILE"),
     .help = "try this slurm.conf",
     .apply = AssignText<&WhatIfOptions::config>},
    {.name = "set",
     .argument = Required("LINE"),
     .help = "try this line of slurm.conf; a partition's changes only the keys that it has",
     .apply = Append<&WhatIfOptions::lines, ParseConfigLine>},
    {.name = "add-nodes",
     .argument = Required("N"),
     .help = "try N more nodes",
     .apply = Assign<&WhatIfOptions::added_nodes, ParseInt<1, 1'000'000>>},
    {.name = "like",
     .argument = Required("NODE"),
     .help = "make them like NODE, in its partitions (the default partition's last)",
     .apply = AssignText<&WhatIfOptions::model_node>},
    {.name = "drain",
     .aliases = "remove-nodes",
     .argument = Required("NODES"),
     .help = "try without NODES; their running jobs may finish",
     .apply = AppendNodes<&WhatIfOptions::drained_nodes>},
    {.name = "resume",
     .argument = Required("NODES"),
     .help = "try with NODES, which are down or drained, back in service",
     .apply = AppendNodes<&WhatIfOptions::resumed_nodes>},
    {.name = "suspend",
     .argument = Required("TIME"),
     .help = "try powering nodes down after they have been idle for TIME, such as 10min, or never",
     .apply = Assign<&WhatIfOptions::suspend_time, ParseSuspendTime>},
    {.name = "boot",
     .argument = Required("TIME"),
     .help = "let a node take TIME to power up, such as 3min (its ResumeTimeout)",
     .apply = Assign<&WhatIfOptions::boot_time, ParseDurationWithUnit>},
    {.name = "json",
     .help = "print a list with an object for each schedule",
     .apply = Enable<&WhatIfOptions::json>},
    {.name = "csv",
     .argument = Required("FILE"),
     .help = "write each job's times in each schedule to FILE",
     .apply = AssignText<&WhatIfOptions::csv>},
    {.name = "report",
     .argument = Required("FILE"),
     .help = "write the schedules to FILE as a web page",
     .apply = AssignText<&WhatIfOptions::report>},
};

}  // namespace

constinit const CommandSpec kWhatIfCommand = {
    .name = "hpcsched whatif",
    .summary = "compare the cluster's set-up with another, on a copy of its queue or its history",
    .options = kWhatIfOptions,
    .h_is_help = true,
    .help_notes =
        "The changes are tried together, once for each policy. The cluster itself is only read.\n"
        "Examples: hpcsched whatif --add-nodes 8 --like gpu01\n"
        "          hpcsched whatif --from now-30days --policy easy,adaptive --report month.html\n"};

}  // namespace hpcsched::cli
