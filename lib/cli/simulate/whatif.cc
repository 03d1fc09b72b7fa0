// hpcsched whatif
#include <array>
#include <future>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "base/duration.h"
#include "base/moment.h"
#include "base/status_macros.h"
#include "base/text_file.h"
#include "cli/hpcsched/subcommands.h"
#include "cli/simulate/live_cluster.h"
#include "cli/simulate/live_config.h"
#include "cli/simulate/outputs.h"
#include "cli/simulate/results.h"
#include "cli/simulate/whatif_options.h"
#include "options/parser.h"
#include "report/report.h"
#include "sched/policies/by_name.h"
#include "sim/workloads/power_saving.h"

namespace hpcsched::cli {
namespace {

absl::Status CheckWhatIfOptions(const WhatIfOptions& options) {
  if (options.replays() && (options.share_of_limit || options.without_limit)) {
    return absl::InvalidArgumentError(
        "--use and --unlimited are for the queue: in history the run times are known");
  }
  if (!options.config.empty() && (!options.lines.empty() || options.added_nodes)) {
    return absl::InvalidArgumentError(
        "--config is the whole configuration, so leave out --set and --add-nodes");
  }
  if (!options.model_node.empty() && !options.added_nodes) {
    return absl::InvalidArgumentError("--like is for --add-nodes");
  }
  return CheckOutputPaths(std::array{options.csv, options.report}, std::array{options.config});
}

// Empty if there is none.
std::string DescribeChanges(const WhatIfOptions& options) {
  std::vector<std::string> changes = options.lines;
  if (!options.config.empty()) changes.push_back(options.config);
  if (options.added_nodes) changes.push_back(absl::StrCat(*options.added_nodes, " more nodes"));
  if (!options.drained_nodes.empty()) changes.push_back("without " + options.drained_nodes);
  if (!options.resumed_nodes.empty()) {
    changes.push_back(options.resumed_nodes + " back in service");
  }
  if (options.suspend_time) {
    changes.push_back(*options.suspend_time == absl::InfiniteDuration()
                          ? "no power saving"
                          : "nodes powered down after " +
                                report::TimeInWords(*options.suspend_time));
  }
  return absl::StrJoin(changes, "; ");
}

absl::StatusOr<Bitstring> NodesOption(absl::string_view option, const std::string& node_list,
                                      const Config& config) {
  if (node_list.empty()) return Bitstring();
  absl::StatusOr<Bitstring> nodes = config.ParseNodes(node_list);
  if (nodes.ok()) return nodes;
  return absl::InvalidArgumentError(absl::StrCat(option, ": ", nodes.status().message()));
}

absl::Status ChangeOutages(const WhatIfOptions& options, sim::SetUp& set_up) {
  const Config& config = *set_up.config;
  ASSIGN_OR_RETURN(const Bitstring drained, NodesOption("--drain", options.drained_nodes, config));
  ASSIGN_OR_RETURN(const Bitstring resumed, NodesOption("--resume", options.resumed_nodes, config));
  for (const size_t node : drained) {
    if (!resumed.Test(node)) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("--drain and --resume both name ", config.nodes()[node].name));
  }
  std::erase_if(set_up.outages, [&](const sim::Outage& outage) {
    const std::optional<NodeIndex> node = config.FindNode(outage.node);
    return !node || resumed.Test(node->value()) || drained.Test(node->value());
  });
  for (const size_t node : drained) set_up.outages.push_back({.node = config.nodes()[node].name});
  return absl::OkStatus();
}

// With no name: the policy that a controller of this program would take from the configuration.
absl::Status ChoosePolicy(std::string name, const ProgramOptions& program, sim::SetUp& set_up) {
  if (name.empty()) {
    name = set_up.config->settings().scheduling.policy;
    // The controller shows a key that is not set as "backfill".
    if (name == "backfill") name.clear();
  }
  ASSIGN_OR_RETURN(set_up.policy, MakePolicyOf(program, name));
  ASSIGN_OR_RETURN(set_up.select, SelectPluginOf(program, *set_up.config));
  return absl::OkStatus();
}

// The present one comes first.
absl::StatusOr<std::vector<sim::SetUp>> SetUpsOf(const WhatIfOptions& options,
                                                 const LiveCluster& cluster,
                                                 const ProgramOptions& program) {
  sim::SetUp present{
      .title = "present", .outages = cluster.Outages(), .boot_time = options.boot_time};
  ASSIGN_OR_RETURN(present.config, ConfigOf(cluster.view()));
  sim::SetUp changed = present;
  const ConfigChanges changes{
      .lines = options.lines, .added_nodes = options.added_nodes, .model_node = options.model_node};
  if (!options.config.empty()) {
    ASSIGN_OR_RETURN(changed.config, LoadConfig(options.config));
  } else if (!changes.empty()) {
    ASSIGN_OR_RETURN(changed.config, ConfigOf(cluster.view(), changes));
  }
  if (options.suspend_time)
    changed.config =
        sim::WithSuspendTime(*changed.config, *options.suspend_time, options.boot_time);
  if (options.boot_time && !sim::SavesPower(*present.config) && !sim::SavesPower(*changed.config))
    return absl::InvalidArgumentError("--boot is for --suspend, or a cluster that saves power");
  RETURN_IF_ERROR(ChangeOutages(options, changed));
  RETURN_IF_ERROR(ChoosePolicy("", program, present));

  std::vector<sim::SetUp> set_ups = {present};
  const bool is_changed = !DescribeChanges(options).empty();
  std::vector<std::string> policies = options.policies;
  if (policies.empty() && is_changed) policies.emplace_back();
  for (const std::string& policy : policies) {
    RETURN_IF_ERROR(ChoosePolicy(policy, program, changed));
    changed.title = absl::StrCat(is_changed ? "changed" : "",
                                 is_changed && !policy.empty() ? ", " : "", policy);
    set_ups.push_back(changed);
  }
  return set_ups;
}

sim::RunTimeGuess GuessOf(const WhatIfOptions& options) {
  const sim::RunTimeGuess usual;
  return {.share_of_limit = options.share_of_limit.value_or(usual.share_of_limit),
          .without_limit = options.without_limit.value_or(usual.without_limit)};
}

std::string DescribeQueue(const sim::ClusterCopy& queue, const sim::RunTimeGuess& guess) {
  int64_t waiting = 0;
  int64_t running = 0;
  int64_t unlimited = 0;
  for (const Job& job : queue.jobs) {
    if (OutcomeOf(job) != nullptr) continue;
    const RunSummary* run = SummaryOf(job);
    (run != nullptr ? running : waiting) += ElementCount(job);
    const absl::Duration limit = run != nullptr ? run->time_limit : job.demand.time_limit;
    if (limit == absl::InfiniteDuration()) unlimited += ElementCount(job);
  }
  std::string text = absl::StrFormat(
      "The queue at %s: %d waiting and %d running. Each job uses %.0f%% of its time limit",
      FormatMoment(queue.now, queue.zone), waiting, running, guess.share_of_limit * 100);
  if (unlimited == 0) return text + ".";
  return absl::StrCat(text, "; those without one (", unlimited, ") run for ",
                      FormatShortDuration(guess.without_limit), ".");
}

std::optional<std::string> NoteOfWaitingJobs(const sim::ClusterCopy& history) {
  int64_t waiting = 0;
  for (const Job& job : history.jobs) {
    if (SummaryOf(job) == nullptr && OutcomeOf(job) == nullptr) waiting += ElementCount(job);
  }
  if (waiting == 0) return std::nullopt;
  return absl::StrCat(waiting, waiting == 1 ? " job is" : " jobs are",
                      " still waiting, and in no figure of waits. For the queue's own waits, run "
                      "whatif without --history.");
}

absl::StatusOr<report::Report> CompareSetUps(const WhatIfOptions& options,
                                             const ProgramOptions& program) {
  ASSIGN_OR_RETURN(LiveCluster cluster, LiveCluster::Connect());
  ASSIGN_OR_RETURN(const std::vector<sim::SetUp> set_ups, SetUpsOf(options, cluster, program));
  ASSIGN_OR_RETURN(const sim::ClusterCopy copy,
                   options.replays() ? cluster.CopyHistory({.from = options.from, .to = options.to})
                                     : cluster.CopyQueue());
  std::vector<std::future<absl::StatusOr<sim::Schedule>>> runs;
  runs.reserve(set_ups.size());
  for (const sim::SetUp& set_up : set_ups) {
    runs.push_back(std::async(std::launch::async, [&options, &copy, &set_up] {
      return options.replays() ? ReplayHistory(copy, set_up)
                               : RunAhead(copy, set_up, GuessOf(options));
    }));
  }

  report::Report result{.title = absl::StrCat("What if: ", cluster.view().cluster_name),
                        .origin = copy.begin,
                        .zone = copy.zone,
                        .by_group = true};
  if (options.replays()) {
    result.notes.push_back(absl::StrCat("History from ", FormatMoment(copy.begin, copy.zone),
                                        ", as it was recorded and as it is replayed."));
    if (copy.jobs.empty()) result.notes.emplace_back("There is no job in that span.");
    if (const auto note = NoteOfWaitingJobs(copy)) result.notes.push_back(*note);
    result.schedules.push_back(RecordedSchedule(copy, set_ups.front()));
    result.schedules.back().title = "recorded";
  } else {
    result.notes.push_back(DescribeQueue(copy, GuessOf(options)));
  }
  if (const std::string changes = DescribeChanges(options); !changes.empty()) {
    result.notes.push_back(absl::StrCat("Changed: ", changes, "."));
  }
  if (const auto note = PrivacyNote(*set_ups.front().config)) result.notes.push_back(*note);
  for (auto& run : runs) {
    ASSIGN_OR_RETURN(result.schedules.emplace_back(), run.get());
  }
  return result;
}

std::string FormatComparison(const report::Report& result) {
  std::string text;
  for (const std::string& note : result.notes) absl::StrAppend(&text, note, "\n");
  for (const report::FigureTable& table : report::TablesOf(result.schedules, result.by_group)) {
    absl::StrAppend(&text, "\n", AlignTable(table));
  }
  const std::vector<std::string> missing = report::DescribeMissingJobs(result.schedules);
  return missing.empty() ? text : absl::StrCat(text, "\n", absl::StrJoin(missing, "\n"), "\n");
}

absl::Status WhatIf(const WhatIfOptions& options, const ProgramOptions& program) {
  RETURN_IF_ERROR(CheckWhatIfOptions(options));
  ASSIGN_OR_RETURN(const report::Report result, CompareSetUps(options, program));
  if (!options.csv.empty()) {
    RETURN_IF_ERROR(WriteIntoFile(
        options.csv,
        sim::FormatSchedulesCsv(result.schedules, result.origin.value_or(absl::UnixEpoch()))));
  }
  if (!options.report.empty()) RETURN_IF_ERROR(WriteIntoFile(options.report, RenderHtml(result)));
  return Print(options.json ? FormatSchedulesJson(result.schedules, result.notes)
                            : FormatComparison(result));
}

}  // namespace

int WhatIfSubcommand(std::span<const std::string> words, const Program& program) {
  Console console(kWhatIfCommand.name);
  WhatIfOptions options;
  const Invocation call = ParseCommandLine(kWhatIfCommand, words, options, console);
  if (call.exit_code) return *call.exit_code;
  if (!call.operands.empty()) {
    return console.Fail(
        absl::InvalidArgumentError(absl::StrCat("unexpected '", call.operands.front(), "'")));
  }
  const absl::Status done = WhatIf(options, program.options);
  return done.ok() ? 0 : console.Fail(done);
}

}  // namespace hpcsched::cli
