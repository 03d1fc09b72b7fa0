// hpcsched simulate
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/time/clock.h>

#include "base/status_macros.h"
#include "base/text_file.h"
#include "cli/hpcsched/subcommands.h"
#include "cli/options/parser.h"
#include "cli/simulate/experiment.h"
#include "cli/simulate/results.h"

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

std::vector<NamedPolicy> ChosenPolicies(const SimulateOptions& options,
                                        const ProgramOptions& defaults, const Config& config) {
  std::vector<std::string> names = options.policies;
  if (names.empty()) {
    const std::string& configured = config.settings().scheduling.policy;
    const std::string usual = options.config.empty() ? "easy" : "backfill";
    const std::string& own = defaults.make_policy ? defaults.policy_name : usual;
    names = {configured.empty() ? own : configured};
  }
  std::vector<NamedPolicy> policies;
  for (std::string& name : names) {
    absl::StripAsciiWhitespace(&name);
    const bool own = defaults.make_policy && absl::EqualsIgnoreCase(name, defaults.policy_name);
    policies.push_back(own ? NamedPolicy{defaults.policy_name, defaults.make_policy}
                           : NamedPolicy{.name = absl::AsciiStrToLower(name)});
  }
  return policies;
}

absl::StatusOr<std::vector<PolicyResult>> RunExperiment(const Experiment& experiment,
                                                        const SimulateOptions& options,
                                                        const ProgramOptions& defaults,
                                                        const Console& console) {
  ComparisonOptions comparison{.policies = ChosenPolicies(options, defaults, *experiment.config),
                               .threads = options.threads,
                               .keep_jobs = !options.csv.empty() || !options.swf.empty()};
  if (!options.select.empty()) {
    ASSIGN_OR_RETURN(comparison.select, MakeSelectPlugin(options.select));
  } else if (experiment.config->settings().select.plugin != "linear") {
    comparison.select = defaults.select;
  }
  ProgressLine line(console);
  if (isatty(STDERR_FILENO) != 0) comparison.progress = [&line](double share) { line.Show(share); };
  return Compare(experiment.workloads, experiment.config, comparison);
}

// "out/jobs.csv" with ".easy" is "out/jobs.easy.csv".
std::string WithTag(std::string path, absl::string_view tag) {
  const size_t name = path.rfind('/') + 1;
  const size_t dot = path.rfind('.');
  return path.insert(dot == std::string::npos || dot <= name ? path.size() : dot, std::string(tag));
}

absl::Status WriteRuns(const std::string& path, const Experiment& experiment,
                       std::span<const PolicyResult> results,
                       std::string (*format)(const Workload&, const Simulation&)) {
  if (path.empty()) return absl::OkStatus();
  for (const PolicyResult& result : results) {
    for (size_t i = 0; i < result.runs.size(); ++i) {
      std::string tag;
      if (results.size() > 1) absl::StrAppend(&tag, ".", result.policy);
      if (result.runs.size() > 1) absl::StrAppend(&tag, ".seed", experiment.seeds[i]);
      RETURN_IF_ERROR(
          WriteFile(WithTag(path, tag), format(experiment.workloads[i], result.runs[i])));
    }
  }
  return absl::OkStatus();
}

// Before the run, which may be long. WriteFile replaces what it finds, so that must be a plain
// file.
absl::Status CheckOutputPath(const std::string& path, const SimulateOptions& options) {
  if (path.empty()) return absl::OkStatus();
  struct stat output{};
  if (stat(path.c_str(), &output) != 0) {
    const std::string folder = path.substr(0, path.rfind('/') + 1) + ".";
    return access(folder.c_str(), W_OK) == 0 ? absl::OkStatus() : ErrnoError(errno, path);
  }
  if (!S_ISREG(output.st_mode)) {
    return absl::InvalidArgumentError(absl::StrCat(path, ": not a plain file"));
  }
  for (const std::string& input : {options.trace, options.config}) {
    struct stat read{};
    if (stat(input.c_str(), &read) == 0 && read.st_dev == output.st_dev &&
        read.st_ino == output.st_ino) {
      return absl::InvalidArgumentError(absl::StrCat(path, ": the output would replace an input"));
    }
  }
  return absl::OkStatus();
}

absl::Status SimulateAndReport(const SimulateOptions& options, const ProgramOptions& defaults,
                               const Console& console) {
  RETURN_IF_ERROR(CheckOutputPath(options.csv, options));
  RETURN_IF_ERROR(CheckOutputPath(options.swf, options));
  if (!options.csv.empty() && options.csv == options.swf) {
    return absl::InvalidArgumentError("--csv and --swf name the same file");
  }
  ASSIGN_OR_RETURN(const Experiment experiment, PrepareExperiment(options));
  for (const std::string& note : experiment.workloads.front().notes) console.Warning(note);
  ASSIGN_OR_RETURN(const std::vector<PolicyResult> results,
                   RunExperiment(experiment, options, defaults, console));
  RETURN_IF_ERROR(WriteRuns(options.csv, experiment, results, FormatJobsCsv));
  RETURN_IF_ERROR(WriteRuns(options.swf, experiment, results, FormatSwf));
  return Print(options.json ? FormatResultJson(experiment, results)
                            : FormatResultTable(experiment, results));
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
