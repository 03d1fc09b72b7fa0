#include "cli/simulate/simulate_options.h"

#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "base/duration.h"
#include "base/size.h"
#include "base/status_macros.h"
#include "cli/hpcsched/subcommands.h"
#include "cli/simulate/policies.h"
#include "cli/simulate/suspend_time.h"
#include "options/values.h"
#include "sim/metrics/figures.h"
#include "sim/workloads/bounds.h"
#include "sim/workloads/machine.h"

namespace hpcsched::cli {
namespace {

absl::StatusOr<double> ParseReal(absl::string_view text) {
  double number = 0;
  if (absl::SimpleAtod(text, &number) && std::isfinite(number)) return number;
  return absl::InvalidArgumentError(absl::StrCat("'", text, "' is not a number such as 0.8"));
}

// In lower case, and at least one.
absl::StatusOr<std::vector<std::string>> ParseWords(absl::string_view text) {
  ASSIGN_OR_RETURN(std::vector<std::string> words, ParseList(absl::AsciiStrToLower(text)));
  for (std::string& word : words) absl::StripAsciiWhitespace(&word);
  if (words.empty()) return absl::InvalidArgumentError("the list is empty");
  return words;
}

absl::StatusOr<std::vector<double>> ParseLoads(absl::string_view text) {
  ASSIGN_OR_RETURN(const std::vector<std::string> words, ParseWords(text));
  std::vector<double> loads;
  for (const std::string& word : words) {
    ASSIGN_OR_RETURN(loads.emplace_back(), ParseReal(word));
    RETURN_IF_ERROR(sim::CheckLoad(loads.back()));
  }
  return loads;
}

absl::StatusOr<bool> ParseUsers(absl::string_view text) {
  if (absl::EqualsIgnoreCase(text, "realistic")) return true;
  if (absl::EqualsIgnoreCase(text, "independent")) return false;
  return absl::InvalidArgumentError(absl::StrCat("'", text, "' is not realistic or independent"));
}

absl::StatusOr<WarmUp> ParseWarmUp(absl::string_view text) {
  WarmUp warm_up;
  if (absl::SimpleAtoi(text, &warm_up.jobs) && warm_up.jobs >= 0) return warm_up;
  if (const auto time = ParseDurationWithUnit(text); time.ok()) return WarmUp{.time = *time};
  if (absl::string_view number = text; absl::ConsumeSuffix(&number, "%")) {
    const double share = ParseReal(number).value_or(-1) / 100;
    if (share >= 0 && share < 1) return WarmUp{.share = share};
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "'", text, "' is not a number of jobs, a share of them such as 5%, or a time such as 7d"));
}

absl::StatusOr<std::vector<std::string>> ParseFigures(absl::string_view text) {
  ASSIGN_OR_RETURN(std::vector<std::string> keys, ParseWords(text));
  for (const std::string& key : keys) {
    if (key == "all" || sim::FindFigure(key) != nullptr) continue;
    std::string known = "all";
    for (const sim::Figure& figure : sim::AllFigures()) absl::StrAppend(&known, ", ", figure.key);
    return absl::InvalidArgumentError(
        absl::StrCat("there is no figure '", key, "'; there are ", known));
  }
  return keys;
}

absl::StatusOr<std::vector<std::string>> ParseGroups(absl::string_view text) {
  ASSIGN_OR_RETURN(std::vector<std::string> kinds, ParseWords(text));
  for (const std::string& kind : kinds) {
    if (kind != "user" && kind != "size") {
      return absl::InvalidArgumentError(absl::StrCat("'", kind, "' is not user or size"));
    }
  }
  return kinds;
}

absl::StatusOr<int64_t> ParseSeed(absl::string_view text) {
  return ParseInteger(text, 0, INT64_MAX);
}

// NOLINTNEXTLINE(modernize-avoid-c-arrays): OptionTable views an array.
constexpr Option<SimulateOptions> kSimulateOptions[] = {
    {.name = "trace",
     .argument = Required("FILE"),
     .help =
         "replay FILE: SWF, sacct -P, Batsim's JSON or a CSV, plain or gzip; - is standard input",
     .apply = AssignText<&SimulateOptions::trace>},
    {.name = "columns",
     .argument = Required("LIST"),
     .help = "the columns of a CSV, as in submit=queued,run_time=minutes*60,cpus=cores",
     .apply = AssignText<&SimulateOptions::columns>},
    {.name = "flops",
     .argument = Required("X"),
     .help = "the operations of a host in a second, for Batsim's profiles that compute",
     .apply = Assign<&SimulateOptions::flops, ParseReal>},
    {.name = "workload",
     .argument = Required("NAME"),
     .help = "generate the jobs: lublin, gpu-training or high-throughput",
     .apply = AssignText<&SimulateOptions::workload>},
    {.name = "users",
     .argument = Required("KIND"),
     .help = "realistic users repeat their jobs and run into limits (independent)",
     .apply = Assign<&SimulateOptions::realistic_users, ParseUsers>},
    {.name = "jobs",
     .argument = Required("N"),
     .help = "generate N jobs (10000), or replay a trace's first N",
     .apply = Assign<&SimulateOptions::jobs, ParseInt<1, sim::kMaxWorkloadJobs>>},
    {.name = "load",
     .argument = Required("X,..."),
     .help =
         "space the arrivals so that the jobs ask for each X of the machine (0.8; a trace's own)",
     .apply = Append<&SimulateOptions::loads, ParseLoads>},
    {.name = "estimates",
     .argument = Required("MODEL"),
     .help =
         "set the time limits: exact, xN, random:N or round; after missing: only those that lack",
     .apply = Assign<&SimulateOptions::estimates, ParseEstimates>},
    {.name = "moldable",
     .argument = Required("SHARE"),
     .help = "let SHARE of the jobs, such as 0.5, run on half to twice their nodes",
     .apply = Assign<&SimulateOptions::moldable_share, ParseReal>},
    {.name = "failures",
     .argument = Required("TIME"),
     .help = "let each node fail once in TIME on average, such as 90d",
     .apply = Assign<&SimulateOptions::time_between_failures, ParseDurationWithUnit>},
    {.name = "repair",
     .argument = Required("TIME"),
     .help = "bring a failed node back after TIME (4h)",
     .apply = Assign<&SimulateOptions::repair, ParseDurationWithUnit>},
    {.name = "checkpoint",
     .argument = Required("TIME"),
     .help = "let jobs save their work every TIME, such as 30min, and go on from there",
     .apply = Assign<&SimulateOptions::checkpoint_interval, ParseDurationWithUnit>},
    {.name = "suspend",
     .argument = Required("TIME"),
     .help = "power a node down after it has been idle for TIME, such as 10min, or never",
     .apply = Assign<&SimulateOptions::suspend_time, ParseSuspendTime>},
    {.name = "boot",
     .argument = Required("TIME"),
     .help = "let a node take TIME to power up, such as 3min (its ResumeTimeout)",
     .apply = Assign<&SimulateOptions::boot_time, ParseDurationWithUnit>},
    {.name = "warm-up",
     .argument = Required("AMOUNT"),
     .help = "leave the first jobs out of the figures: a number, a share (5%) or a time (7d)",
     .apply = Assign<&SimulateOptions::warm_up, ParseWarmUp>},
    {.name = "seed",
     .argument = Required("S"),
     .help = "seed the generator with S (1)",
     .apply = Assign<&SimulateOptions::seed, ParseSeed>},
    {.name = "seeds",
     .argument = Required("K"),
     .help = "run K seeds from S on, and give means with 95% confidence intervals",
     .apply = Assign<&SimulateOptions::seeds, ParseInt<1, 10'000>>},
    {.name = "policy",
     .argument = Required("NAMES"),
     .help = "compare these, each NAME[:KEY=VALUE]...: fcfs, easy, conservative, backfill, "
             "adaptive, easy++, wfp3, sjf",
     .apply = Append<&SimulateOptions::policies, ParsePolicyNames>},
    {.name = "select",
     .argument = Required("NAMES"),
     .help = "choose nodes with each of these: cons_tres, linear",
     .apply = Append<&SimulateOptions::select_plugins, ParseWords>},
    {.name = "config",
     .aliases = "slurm-conf",
     .letter = 'f',
     .argument = Required("FILE"),
     .help = "take the machine, partitions and priorities from this slurm.conf",
     .apply = AssignText<&SimulateOptions::config>},
    {.name = "nodes",
     .argument = Required("N"),
     .help = "simulate N nodes",
     .apply = Assign<&SimulateOptions::nodes, ParseInt<1>>},
    {.name = "cpus",
     .argument = Required("C"),
     .help = "give each node C CPUs",
     .apply = Assign<&SimulateOptions::cpus, ParseInt<1>>},
    {.name = "gpus",
     .argument = Required("G"),
     .help = "give each node G GPUs",
     .apply = Assign<&SimulateOptions::gpus, ParseInt<0>>},
    {.name = "mem",
     .argument = Required("MB"),
     .help = "give each node this much memory, and schedule it",
     .apply = Assign<&SimulateOptions::memory, ParseMegabytes>},
    {.name = "threads",
     .argument = Required("N"),
     .help = "run N simulations at once (one for each processor)",
     .apply = Assign<&SimulateOptions::threads, ParseInt<1, 1024>>},
    {.name = "figures",
     .argument = Required("KEYS"),
     .help = "show and chart these figures, such as wait_p95,fairness, or all",
     .apply = Append<&SimulateOptions::figures, ParseFigures>},
    {.name = "by",
     .argument = Required("KINDS"),
     .help = "give the figures also by user, by size, or both",
     .apply = Append<&SimulateOptions::groups, ParseGroups>},
    {.name = "summary",
     .argument = Required("FILE"),
     .help = "write all figures to FILE as CSV, with a row for each result and group",
     .apply = AssignText<&SimulateOptions::summary>},
    {.name = "json",
     .help = "print an object, or for several results a list of objects",
     .apply = Enable<&SimulateOptions::json>},
    {.name = "csv",
     .argument = Required("FILE"),
     .help = "write a row for each job to FILE, for pandas and evalys",
     .apply = AssignText<&SimulateOptions::csv>},
    {.name = "swf",
     .argument = Required("FILE"),
     .help = "write the jobs and their waits to FILE as SWF",
     .apply = AssignText<&SimulateOptions::swf>},
    {.name = "report",
     .argument = Required("FILE"),
     .help = "write the schedules to FILE as a web page",
     .apply = AssignText<&SimulateOptions::report>},
};

}  // namespace

constinit const CommandSpec kSimulateCommand = {
    .name = "hpcsched simulate",
    .summary = "replay a trace or a generated workload through the scheduler, in virtual time",
    .options = kSimulateOptions,
    .h_is_help = true,
    .help_notes =
        "With several runs, --csv and --swf write a file for each: jobs.csv becomes "
        "jobs.easy.csv,\n"
        "or jobs.load0.9.linear.easy.seed3.csv.\n"
        "Example: hpcsched simulate --workload lublin --load 0.7,0.9 --seeds 5 --policy "
        "easy,adaptive\n"};

}  // namespace hpcsched::cli
