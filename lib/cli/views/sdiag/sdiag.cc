#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "base/status_macros.h"
#include "cli/options/parser.h"
#include "cli/views/commands.h"
#include "cli/views/filters.h"
#include "hpcsched/commands.h"

namespace hpcsched {
namespace cli {
namespace views {
namespace {

enum class TallyOrder : uint8_t { kCount, kId, kTotalTime, kMeanTime };

struct DiagnosisOptions {
  bool reset = false;
  TallyOrder order = TallyOrder::kCount;
  std::optional<DataSyntax> syntax;
};

constexpr Option<DiagnosisOptions> kDiagnosisOptions[] = {
    {.name = "all",
     .letter = 'a',
     .help = "print the counters, which is the default",
     .apply = Enable<&DiagnosisOptions::reset, false>},
    {.name = "reset",
     .letter = 'r',
     .help = "set the counters to zero; for administrators",
     .apply = Enable<&DiagnosisOptions::reset>},
    {.name = "sort-by-id",
     .letter = 'i',
     .help = "sort requests by their kind or user",
     .apply = Enable<&DiagnosisOptions::order, TallyOrder::kId>},
    {.name = "sort-by-time",
     .letter = 't',
     .help = "sort requests by their total time",
     .apply = Enable<&DiagnosisOptions::order, TallyOrder::kTotalTime>},
    {.name = "sort-by-time2",
     .letter = 'T',
     .help = "sort requests by their mean time",
     .apply = Enable<&DiagnosisOptions::order, TallyOrder::kMeanTime>},
};

int64_t Micros(absl::Duration time) { return absl::ToInt64Microseconds(time); }
int64_t Signed(uint64_t count) { return static_cast<int64_t>(count); }
int64_t MeanMicros(absl::Duration total, uint64_t count) {
  return count == 0 ? 0 : Micros(total) / Signed(count);
}

int64_t PassesPerMinute(const StatisticsReport& report) {
  return Signed(report.passes) /
         std::max<int64_t>(absl::ToInt64Minutes(report.now - report.since), 1);
}

void SortTallies(TallyOrder order, std::vector<RequestTally>& tallies) {
  std::ranges::stable_sort(tallies, {}, [order](const RequestTally& tally) {
    if (order == TallyOrder::kId) return int64_t{tally.id};
    if (order == TallyOrder::kCount) return -Signed(tally.count);
    return -(order == TallyOrder::kTotalTime ? Micros(tally.time)
                                             : MeanMicros(tally.time, tally.count));
  });
}

std::string TallyText(const RequestTally& tally) {
  return absl::StrFormat("count:%-6d ave_time:%-6d total_time:%d", tally.count,
                         MeanMicros(tally.time, tally.count), Micros(tally.time));
}

void PrintCounters(const StatisticsReport& report, View& view) {
  const auto line = [&view](absl::string_view label, const absl::AlphaNum& value) {
    view.out.Line(absl::StrCat(label, value));
  };
  const auto stamp = [&view](absl::Time moment) {
    return absl::StrCat(view.display.Calendar(moment), " (", absl::ToUnixSeconds(moment), ")");
  };
  const std::string rule(55, '*');
  view.out.Line(rule);
  line("sdiag output at ", stamp(report.now));
  line("Data since      ", stamp(report.since));
  view.out.Line(rule);
  line("Server thread count:  ", report.daemon.threads);
  // Nothing is queued for nodes or for a database. Monitors look for these lines.
  line("Agent queue size:     ", 0);
  line("Agent count:          ", 0);
  line("Agent thread count:   ", 0);
  line("DBD Agent queue size: ", 0);
  line("Open connections:     ", report.daemon.connections);
  line("Waiting for commit:   ", report.daemon.waiting_for_commit);
  line("\nJobs submitted: ", report.submitted);
  line("Jobs started:   ", report.started);
  line("Jobs completed: ", report.completed);
  line("Jobs canceled:  ", report.cancelled);
  line("Jobs failed:    ", report.failed);
  line("\nJob states ts:  ", stamp(report.now));
  line("Jobs pending:   ", report.pending);
  line("Jobs running:   ", report.running);

  // One kind of pass does the work of Slurm's two, so both sections tell of the same passes.
  const int64_t mean = MeanMicros(report.total_pass, report.passes);
  view.out.Line("\nMain schedule statistics (microseconds):");
  line("\tLast cycle:   ", Micros(report.last_pass));
  line("\tMax cycle:    ", Micros(report.longest_pass));
  line("\tTotal cycles: ", report.passes);
  line("\tMean cycle:   ", mean);
  line("\tCycles per minute: ", PassesPerMinute(report));
  line("\tLast queue length: ", report.last_queue_length);
  view.out.Line("\nBackfilling stats");
  line("\tTotal backfilled jobs (since last stats cycle start): ", report.backfilled);
  line("\tTotal cycles: ", report.passes);
  line("\tLast cycle: ", Micros(report.last_pass));
  line("\tMax cycle:  ", Micros(report.longest_pass));
  line("\tMean cycle: ", mean);
  line("\tLast queue length: ", report.last_queue_length);
}

void PrintTallies(const DaemonStatistics& daemon, View& view) {
  view.out.Line("\nRemote Procedure Call statistics by message type");
  for (const RequestTally& tally : daemon.by_type) {
    view.out.Line(absl::StrFormat("\t%-40s(%5d) %s", tally.name, tally.id, TallyText(tally)));
  }
  view.out.Line("\nRemote Procedure Call statistics by user");
  for (const RequestTally& tally : daemon.by_user) {
    view.out.Line(absl::StrFormat("\t%-16s(%8d) %s", view.display.User(UserId(tally.id)), tally.id,
                                  TallyText(tally)));
  }
  view.out.Line("\nPending RPC statistics\n\tNo pending RPCs");
}

void CloseTally(const RequestTally& tally, Document& document) {
  document.Number("count", Signed(tally.count)).Number("total_time", Micros(tally.time));
  document.Number("average_time", MeanMicros(tally.time, tally.count)).Close();
}

void WriteStatistics(const StatisticsReport& report, DataSyntax syntax, View& view) {
  Document document(syntax, "statistics", view.out, Document::Shape::kOneRecord);
  document.Open()
      .Moment("req_time", report.now)
      .Moment("req_time_start", report.since)
      .Moment("job_states_ts", report.now)
      .Number("server_thread_count", report.daemon.threads)
      .Number("open_connections", report.daemon.connections)
      .Number("waiting_for_commit", Signed(report.daemon.waiting_for_commit))
      .Number("jobs_submitted", Signed(report.submitted))
      .Number("jobs_started", Signed(report.started))
      .Number("jobs_completed", Signed(report.completed))
      .Number("jobs_canceled", Signed(report.cancelled))
      .Number("jobs_failed", Signed(report.failed))
      .Number("jobs_pending", Signed(report.pending))
      .Number("jobs_running", Signed(report.running))
      .Number("schedule_cycle_last", Micros(report.last_pass))
      .Number("schedule_cycle_max", Micros(report.longest_pass))
      .Number("schedule_cycle_total", Signed(report.passes))
      .Number("schedule_cycle_mean", MeanMicros(report.total_pass, report.passes))
      .Number("schedule_cycle_per_minute", PassesPerMinute(report))
      .Number("schedule_queue_length", Signed(report.last_queue_length))
      .Number("bf_last_backfilled_jobs", Signed(report.backfilled))
      .OpenList("rpcs_by_message_type");
  for (const RequestTally& tally : report.daemon.by_type) {
    CloseTally(tally, document.Open().Text("message_type", tally.name).Number("type_id", tally.id));
  }
  document.Close().OpenList("rpcs_by_user");
  for (const RequestTally& tally : report.daemon.by_user) {
    document.Open().Text("user", view.display.User(UserId(tally.id)));
    CloseTally(tally, document.Number("user_id", tally.id));
  }
  document.Close().Close().Finish();
}

absl::Status Diagnose(const DiagnosisOptions& options, const Invocation& call, View& view) {
  RETURN_IF_ERROR(RefuseOperands(call.operands));
  if (!call.common.clusters.empty()) {
    ASSIGN_OR_RETURN(const ClusterView cluster, view.Ask<ClusterView>(ClusterQuery{}));
    RETURN_IF_ERROR(CheckClusters(call.common, cluster.cluster_name));
  }
  if (options.reset) {
    RETURN_IF_ERROR(view.Call<DoneReply>(ResetStatisticsRequest{}).status());
    view.out.Line("Reset scheduling statistics");
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(StatisticsReport report, view.Ask<StatisticsReport>(StatisticsQuery{}));
  SortTallies(options.order, report.daemon.by_type);
  SortTallies(options.order, report.daemon.by_user);
  if (options.syntax) {
    WriteStatistics(report, *options.syntax, view);
  } else {
    PrintCounters(report, view);
    PrintTallies(report.daemon, view);
  }
  return absl::OkStatus();
}

}  // namespace

int RunSdiag(std::span<const std::string> words, View& view) {
  DiagnosisOptions options;
  const Invocation call = ParseCommandLine(kSdiagCommand, words, options, view.console);
  if (call.exit_code) return *call.exit_code;
  const absl::Status done = Diagnose(options, call, view);
  return done.ok() ? 0 : view.Fail(done);
}

}  // namespace views

constinit const CommandSpec kSdiagCommand = {
    .name = "sdiag",
    .summary = "show the controller's counters",
    .options = views::kDiagnosisOptions,
    .more_options = views::kSharedOptions<views::DiagnosisOptions>,
    .takes_clusters = true,
    .h_is_help = true};

}  // namespace cli

int SdiagMain(int argc, char** argv) {
  return cli::views::ViewMain(cli::kSdiagCommand, cli::views::RunSdiag, argc, argv);
}

}  // namespace hpcsched
