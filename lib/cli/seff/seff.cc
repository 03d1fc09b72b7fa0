#include "cli/seff/seff.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "base/duration.h"
#include "base/printable.h"
#include "base/status_macros.h"
#include "cli/views/text.h"
#include "client/ask.h"
#include "hpcsched/commands.h"
#include "options/parser.h"
#include "os/users.h"

namespace hpcsched::cli {
namespace {

constexpr int kSeffUnknownJob = 2;

struct SeffOptions {
  bool raw = false;
};

constexpr Option<SeffOptions> kSeffRows[] = {
    {.letter = 'd', .help = "print the raw figures too", .apply = Enable<&SeffOptions::raw>}};

// Of one run. Times are whole seconds, as in sacct.
struct Efficiency {
  TresAmounts size;
  int64_t wall_seconds = 0;
  double cpu_seconds = 0;
  double memory_bytes = 0;  // Of the step whose tasks had most together.
  uint32_t tasks = 0;       // Of that step.

  int64_t core_seconds() const { return wall_seconds * size.cpus; }
};

Efficiency EfficiencyOf(const HistoryRow& row) {
  const Job& job = row.job.detail->job;
  const RunSummary* run = SummaryOf(job);
  const Usage& usage = UsageOf(job);
  Efficiency used{.size = run != nullptr ? run->tres : row.job.detail->requested,
                  .wall_seconds = absl::ToInt64Seconds(row.job.run_time + absl::Milliseconds(500)),
                  .cpu_seconds = absl::ToDoubleSeconds(usage.user_cpu + usage.system_cpu)};
  uint64_t most = 0;
  for (const StepRecord& step : row.steps) {
    if (step.usage.total_rss_bytes <= most) continue;
    most = step.usage.total_rss_bytes;
    used.tasks = step.id.is_batch() ? 1 : step.tres.tasks;
  }
  // Steps that ran side by side add up.
  used.memory_bytes = static_cast<double>(std::max(most, usage.job_peak_rss_bytes));
  return used;
}

std::string SeffSize(double bytes) {
  if (bytes == 0) return "0.00 MB";
  constexpr std::array kUnits = {"KB", "MB", "GB", "TB", "PB"};
  size_t unit = 0;
  bytes /= 1024;
  for (; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return absl::StrFormat("%.2f %s", bytes, kUnits.at(unit));
}

std::string SeffTime(double seconds) {
  return FormatLongDuration(absl::Seconds(std::llround(seconds)));
}

std::string SeffShare(double part, double whole) {
  return absl::StrFormat("%.2f%%", whole > 0 ? 100 * part / whole : 0);
}

bool HasNotEnded(JobState state) {
  return IsWaiting(state) || state == JobState::kRunning || state == JobState::kSuspended;
}

// The elements of an array, taken together.
struct ArrayEfficiency {
  std::map<JobState, uint32_t> states;
  uint32_t elements = 0;
  uint32_t ran = 0;  // And have ended. The rest is about these.
  double cpu_seconds = 0;
  double core_seconds = 0;
  double wall_seconds = 0;
  double memory_bytes = 0;
  int64_t longest_seconds = 0;
  Efficiency largest;

  void Add(const HistoryRow& row) {
    const auto count = static_cast<uint32_t>(ElementsOf(*row.job.array).size());
    states[row.job.state] += count;
    elements += count;
    if (HasNotEnded(row.job.state) || SummaryOf(row.job.detail->job) == nullptr) return;
    const Efficiency used = EfficiencyOf(row);
    if (ran++ == 0 || used.memory_bytes > largest.memory_bytes) largest = used;
    cpu_seconds += used.cpu_seconds;
    core_seconds += static_cast<double>(used.core_seconds());
    wall_seconds += static_cast<double>(used.wall_seconds);
    memory_bytes += used.memory_bytes;
    longest_seconds = std::max(longest_seconds, used.wall_seconds);
  }
};

class Seff {
 public:
  Seff(const SeffOptions& options, Output& out) : options_(options), out_(out) {}

  // A heterogeneous job gets the lines of each component.
  absl::Status Report(client::Session& session, const JobSelector& job) {
    std::vector<HistoryRow> rows;
    ArrayEfficiency array;
    HistoryQuery query{.filter = {.ids = {job}}};
    do {  // NOLINT(cppcoreguidelines-avoid-do-while)
      ASSIGN_OR_RETURN(const HistoryPage page, client::Ask(session, query));
      cluster_ = page.cluster_name;
      for (const HistoryRow& row : page.runs) {
        if (row.job.array) array.Add(row);
        if (!row.job.array || rows.empty()) rows.push_back(row);
      }
      query.after = page.more;
    } while (query.after);
    if (rows.empty()) return absl::NotFoundError("Job not found.");
    for (const HistoryRow& row : rows) {
      if (std::exchange(has_written_, true)) Line("");
      if (array.elements > 1) {
        WriteArray(row.job, array);
      } else {
        WriteJob(row);
      }
    }
    return display_.failed_look_up();
  }

 private:
  template <typename... Words>
  void Line(const Words&... words) {
    out_.Line(Printable(absl::StrCat(words...)));
  }

  void WriteOwner(const JobRow& row) {
    Line("Cluster: ", cluster_);
    Line("User/Group: ", display_.User(row.user), "/",
         display_.Group(row.detail->job.owner->group));
  }

  void WriteSize(const TresAmounts& size) {
    if (size.cpus == 1) return Line("Cores: 1");
    Line("Nodes: ", size.nodes);
    Line("Cores per node: ", static_cast<double>(size.cpus) / std::max(size.nodes, 1U));
  }

  void WriteCpus(double cpu_seconds, double core_seconds) {
    Line("CPU Utilized: ", SeffTime(cpu_seconds));
    Line("CPU Efficiency: ", SeffShare(cpu_seconds, core_seconds), " of ", SeffTime(core_seconds),
         " core-walltime");
  }

  void WriteRaw(const JobRow& row, const std::string& element, const Efficiency& used, int code) {
    const auto kilobytes = [](double bytes) { return static_cast<int64_t>(bytes / 1024); };
    Line(
        "Slurm data: JobID ArrayJobID User Group State Clustername Ncpus Nnodes Ntasks Reqmem "
        "PerNode Cput Walltime Mem ExitStatus");
    Line("Slurm data: ", row.id.value(), " ", element, " ", display_.User(row.user), " ",
         display_.Group(row.detail->job.owner->group), " ", StateName(row.state), " ", cluster_,
         " ", used.size.cpus, " ", used.size.nodes, " ", used.tasks, " ",
         used.size.memory.value() * 1024, " ", row.detail->memory_per_cpu ? 0 : 1, " ",
         std::llround(used.cpu_seconds), " ", used.wall_seconds, " ", kilobytes(used.memory_bytes),
         " ", code);
    Line("");
  }

  void WriteJob(const HistoryRow& history) {
    const JobRow& row = history.job;
    const Efficiency used = EfficiencyOf(history);
    const Outcome* outcome = OutcomeOf(row.detail->job);
    const std::string element =
        row.array ? absl::StrCat(row.array->array.value(), "_", ElementsOf(*row.array).ToString())
                  : "";
    if (options_.raw) WriteRaw(row, element, used, outcome != nullptr ? outcome->exit.code : 0);
    Line("Job ID: ", row.id.value());
    if (row.array) Line("Array Job ID: ", element);
    WriteOwner(row);
    Line("State: ", StateName(row.state),
         outcome != nullptr ? absl::StrCat(" (exit code ", outcome->exit.code, ")") : "");
    WriteSize(used.size);
    if (IsWaiting(row.state))
      return Line("Efficiency not available for jobs in the PENDING state.");
    WriteCpus(used.cpu_seconds, static_cast<double>(used.core_seconds()));
    Line("Job Wall-clock time: ", SeffTime(static_cast<double>(used.wall_seconds)));
    const auto had = static_cast<double>(used.size.memory.bytes());
    const bool per_cpu = row.detail->memory_per_cpu.has_value();
    const bool is_exact = used.tasks == 1;
    Line("Memory Utilized: ", SeffSize(used.memory_bytes), is_exact ? "" : " (estimated maximum)");
    Line("Memory Efficiency: ", SeffShare(used.memory_bytes, had), " of ", SeffSize(had),
         is_exact
             ? ""
             : absl::StrCat(
                   " (", SeffSize(had / std::max(per_cpu ? used.size.cpus : used.size.nodes, 1U)),
                   per_cpu ? "/core)" : "/node)"));
    if (outcome == nullptr)
      Line("WARNING: Efficiency statistics may be misleading for RUNNING jobs.");
  }

  void WriteArray(const JobRow& first, const ArrayEfficiency& array) {
    std::vector<std::string> states;
    for (const auto& [state, count] : array.states)
      states.push_back(absl::StrCat(count, " ", StateName(state)));
    Line("Job ID: ", first.array->array.value());
    Line("Array Elements: ", array.elements);
    WriteOwner(first);
    Line("State: ", absl::StrJoin(states, ", "));
    if (array.ran == 0) return Line("Efficiency not available: no element has run and ended.");
    WriteSize(array.largest.size);
    WriteCpus(array.cpu_seconds, array.core_seconds);
    Line("Job Wall-clock time: ", SeffTime(static_cast<double>(array.longest_seconds)),
         " (longest; ", SeffTime(array.wall_seconds / array.ran), " on average)");
    const auto had = static_cast<double>(array.largest.size.memory.bytes());
    Line("Memory Utilized: ", SeffSize(array.largest.memory_bytes), " (largest; ",
         SeffSize(array.memory_bytes / array.ran), " on average)");
    Line("Memory Efficiency: ", SeffShare(array.largest.memory_bytes, had), " of ", SeffSize(had));
    if (array.ran < array.elements)
      Line("WARNING: These figures are of the ", array.ran, " that have run and ended.");
  }

  const SeffOptions& options_;
  Output& out_;
  Display display_ = Display::FromEnvironment({os::UserName, os::GroupName});
  std::string cluster_;
  bool has_written_ = false;
};

int RunSeff(const SeffOptions& options, const std::vector<std::string>& operands,
            const Console& console) {
  const absl::StatusOr<std::vector<JobSelector>> jobs =
      ParseJobSelectors(absl::StrJoin(operands, " "));
  if (!jobs.ok()) return console.Fail(jobs.status());
  if (jobs->empty() ||
      std::ranges::any_of(*jobs, [](const JobSelector& job) { return job.step.has_value(); }))
    return console.Fail(absl::InvalidArgumentError("name a job, such as 12 or 12_3, and no step"));
  client::Session session({.on_delay = [&console](absl::string_view why) { console.Info(why); }});
  Output out(Print);
  Seff seff(options, out);
  int exit_code = 0;
  for (const JobSelector& job : *jobs) {
    absl::Status status = seff.Report(session, job);
    status.Update(out.Flush());
    if (absl::IsNotFound(status)) {
      console.Plain(absl::StrCat(status.message(), "\n"));
      exit_code = kSeffUnknownJob;
    } else if (!status.ok()) {
      return console.Fail(status);
    }
  }
  return exit_code;
}

}  // namespace

constinit const CommandSpec kSeffCommand = {
    .name = "seff",
    .operands = "JOB...",
    .summary = "Show how much of its CPUs and memory a job used, or a whole array.",
    .options = kSeffRows,
    .h_is_help = true};

}  // namespace hpcsched::cli

int hpcsched::SeffMain(int argc, char** argv) {
  cli::Console console(cli::kSeffCommand.name);
  cli::SeffOptions options;
  const cli::Invocation call =
      cli::ParseCommandLine(cli::kSeffCommand, cli::Arguments(argc, argv), options, console);
  return call.exit_code ? *call.exit_code : cli::RunSeff(options, call.operands, console);
}
