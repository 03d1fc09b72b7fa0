// hpcsched simulate
#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/time/clock.h>

#include "base/status_macros.h"
#include "base/text_file.h"
#include "cli/hpcsched/subcommands.h"
#include "cli/simulate/experiment.h"
#include "cli/simulate/outputs.h"
#include "cli/simulate/results.h"
#include "cli/simulate/run_files.h"
#include "options/parser.h"
#include "report/report.h"
#include "sched/policies/by_name.h"
#include "sim/workloads/power_saving.h"

namespace hpcsched::cli {
namespace {

// A line on a terminal that appears once a run proves long, and is gone at its end.
class ProgressLine {
 public:
  explicit ProgressLine(const Console& console) : console_(&console) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (shown_) console_->Plain("\r\x1b[K");
  }

  void Show(double share) {
    const absl::Time now = absl::Now();
    if (now < next_ || share <= 0) return;
    next_ = now + absl::Milliseconds(200);
    shown_ = true;
    console_->Plain(absl::StrFormat("\rsimulating: %3.0f%%, about %.0f s left\x1b[K", share * 100,
                                    absl::ToDoubleSeconds(now - began_) * (1 - share) / share));
  }

 private:
  const Console* console_;
  absl::Time began_ = absl::Now();
  absl::Time next_ = began_ + absl::Milliseconds(500);
  bool shown_ = false;
};

absl::StatusOr<std::vector<NamedPolicy>> ChosenPolicies(const SimulateOptions& options,
                                                        const ProgramOptions& program,
                                                        const Config& config) {
  std::vector<std::string> names = options.policies;
  for (const std::string& name : {config.settings().scheduling.policy, DefaultPolicyOf(program),
                                  std::string(options.config.empty() ? "easy" : "backfill")}) {
    if (names.empty() && !name.empty()) names.push_back(name);
  }
  std::vector<NamedPolicy> policies;
  for (const std::string& name : names) {
    // A mistake should not wait for the runs before it.
    RETURN_IF_ERROR(MakePolicyOf(program, name).status());
    const absl::string_view word = absl::string_view(name).substr(0, name.find(':'));
    const bool is_own = program.make_policy && absl::EqualsIgnoreCase(name, program.policy_name);
    const std::string title =
        is_own ? program.policy_name : absl::AsciiStrToLower(word) + name.substr(word.size());
    if (std::ranges::count(policies, title, &NamedPolicy::name) > 0) continue;
    policies.push_back({.name = title, .make = [&program, name] {
                          return MakePolicyOf(program, name).value_or(nullptr);
                        }});
  }
  return policies;
}

// Also gives the experiment's study its select plugins.
absl::StatusOr<ComparisonOptions> ComparisonOf(const SimulateOptions& options,
                                               const ProgramOptions& program,
                                               Experiment& experiment) {
  ComparisonOptions comparison{.threads = options.threads,
                               .keep_jobs = !options.csv.empty() || !options.swf.empty(),
                               .warm_up = options.warm_up,
                               .checkpoint_interval = options.checkpoint_interval,
                               .boot_time = options.boot_time};
  ASSIGN_OR_RETURN(comparison.policies, ChosenPolicies(options, program, *experiment.config));
  Study& study = experiment.study;
  study.keep_sample = !options.report.empty();
  for (const std::string& name : options.select_plugins) {
    if (std::ranges::count(study.select_plugins, name, &NamedSelectPlugin::name) > 0) continue;
    study.select_plugins.push_back({.name = name});
    ASSIGN_OR_RETURN(study.select_plugins.back().plugin, SelectPluginOf(program, name));
  }
  if (study.select_plugins.empty()) {
    ASSIGN_OR_RETURN(comparison.select, SelectPluginOf(program, *experiment.config));
  }
  return comparison;
}

absl::StatusOr<std::vector<PolicyResult>> RunExperiment(const Experiment& experiment,
                                                        ComparisonOptions comparison,
                                                        const Console& console) {
  ProgressLine line(console);
  if (isatty(STDERR_FILENO) != 0)
    comparison.on_progress = [&line](double share) { line.Show(share); };
  return RunStudy(experiment.study, experiment.config, comparison);
}

// Empty unless the machine saves power.
absl::StatusOr<std::vector<PolicyResult>> RunAlwaysOn(Experiment experiment,
                                                      ComparisonOptions comparison,
                                                      const Console& console) {
  if (!sim::SavesPower(*experiment.config)) return std::vector<PolicyResult>();
  experiment.config = sim::WithSuspendTime(*experiment.config, absl::InfiniteDuration());
  experiment.study.keep_sample = comparison.keep_jobs = false;
  return RunExperiment(experiment, std::move(comparison), console);
}

// The options that do not do what their user may expect.
std::vector<std::string> DoubtsAbout(const StudyResults& done) {
  const SimulateOptions& options = done.options;
  std::vector<std::string> doubts;
  if (!options.select_plugins.empty() && done.experiment.config->node_count() == 1) {
    doubts.emplace_back(
        "--select has no nodes to choose from: the machine is one pool, and linear gives each job "
        "all of it; give --nodes and --cpus");
  }
  if (options.suspend_time && done.experiment.config->node_count() == 1) {
    doubts.emplace_back(
        "--suspend powers the machine down only as a whole, as it is one pool; give --nodes and "
        "--cpus");
  }
  const auto is_interrupted = [](const PolicyResult& result) {
    return result.mean.interruptions > 0;
  };
  if (std::ranges::any_of(done.results, is_interrupted)) return doubts;
  if (options.time_between_failures) {
    doubts.emplace_back("--failures interrupted no job; nodes fail only until the last submission");
  }
  if (options.checkpoint_interval) {
    doubts.emplace_back("--checkpoint had no effect: no job was preempted or lost its node");
  }
  return doubts;
}

report::Report ReportOf(const StudyResults& done) {
  const Experiment& experiment = done.experiment;
  report::Report page{.title = absl::StrCat("Simulation of ", experiment.sample->name),
                      .notes = {DescribeExperiment(done)},
                      .results = done.results,
                      .figures = ShownFigures(done),
                      .more_tables = GroupTables(done, report::Medium::kPage)};
  if (std::string models = DescribeModels(done); !models.empty()) {
    page.notes.push_back(std::move(models));
  }
  for (const auto& lines : {experiment.sample->notes, DoubtsAbout(done), DescribeOutcomes(done)}) {
    page.notes.insert(page.notes.end(), lines.begin(), lines.end());
  }
  // A page is for keeping, and this figure is the computer's.
  if (std::ranges::count(done.options.figures, "planning_time") == 0) {
    std::erase(page.figures, sim::FindFigure("planning_time"));
  }
  if (!done.options.figures.empty()) page.charted = page.figures;
  const Study& study = experiment.study;
  std::vector<std::string> sample;
  if (study.loads.size() > 1) sample.push_back(absl::StrCat("load ", study.loads.back()));
  if (study.seeds.size() > 1) sample.push_back(absl::StrCat("seed ", study.seeds.front()));
  page.sample = absl::StrJoin(sample, ", ");
  for (const PolicyResult& result : done.results) {
    if (result.load != done.results.back().load) continue;
    page.schedules.push_back(
        sim::ScheduleOf(*experiment.sample, result.runs.front(), experiment.config));
    page.schedules.back().title = report::TitleOf(result, done.results);
  }
  return page;
}

absl::Status SimulateAndReport(const SimulateOptions& options, const ProgramOptions& program,
                               const Console& console) {
  ASSIGN_OR_RETURN(Experiment experiment, PrepareExperiment(options));
  RETURN_IF_ERROR(CheckFigures(options, *experiment.config));
  ASSIGN_OR_RETURN(const ComparisonOptions comparison, ComparisonOf(options, program, experiment));
  ASSIGN_OR_RETURN(std::vector<std::string> outputs, RunFiles(options.csv, experiment, comparison));
  const std::vector<std::string> csv_files = outputs;
  ASSIGN_OR_RETURN(const auto swf_files, RunFiles(options.swf, experiment, comparison));
  outputs.insert(outputs.end(), swf_files.begin(), swf_files.end());
  outputs.insert(outputs.end(), {options.report, options.summary});
  RETURN_IF_ERROR(CheckOutputPaths(outputs, std::array{options.trace, options.config}));
  for (const std::string& note : experiment.sample->notes) console.Warning(note);
  if (const auto lost = LeftOutOfSwf(*experiment.sample); !options.swf.empty() && !lost.empty()) {
    console.Warning(absl::StrCat(options.swf, ": SWF cannot hold the workload's ",
                                 absl::StrJoin(lost, ", "), ", so a replay of it will differ"));
  }
  ASSIGN_OR_RETURN(const std::vector<PolicyResult> results,
                   RunExperiment(experiment, comparison, console));
  ASSIGN_OR_RETURN(const std::vector<PolicyResult> always_on,
                   RunAlwaysOn(experiment, comparison, console));
  const StudyResults done{options, experiment, results, always_on};
  for (const std::string& doubt : DoubtsAbout(done)) console.Warning(doubt);
  RETURN_IF_ERROR(WriteRuns(csv_files, experiment.study, results, FormatJobsCsv));
  RETURN_IF_ERROR(WriteRuns(swf_files, experiment.study, results, FormatSwf));
  if (!options.summary.empty())
    RETURN_IF_ERROR(WriteIntoFile(options.summary, FormatResultCsv(done)));
  if (!options.report.empty())
    RETURN_IF_ERROR(WriteIntoFile(options.report, RenderHtml(ReportOf(done))));
  return Print(options.json ? FormatResultJson(done) : FormatResultTable(done));
}

}  // namespace

int SimulateSubcommand(std::span<const std::string> words, const Program& program) {
  Console console(kSimulateCommand.name);
  SimulateOptions options;
  const Invocation call = ParseCommandLine(kSimulateCommand, words, options, console);
  if (call.exit_code) return *call.exit_code;
  if (!call.operands.empty()) {
    return console.Fail(absl::InvalidArgumentError(
        absl::StrCat("unexpected '", call.operands.front(), "'; a trace is named by --trace")));
  }
  const absl::Status done = SimulateAndReport(options, program.options, console);
  return done.ok() ? 0 : console.Fail(done);
}

}  // namespace hpcsched::cli
