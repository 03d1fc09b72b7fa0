#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "base/keywords.h"
#include "base/moment.h"
#include "base/printable.h"
#include "base/status_macros.h"
#include "cli/views/account_ids.h"
#include "cli/views/commands.h"
#include "cli/views/sacct/options.h"
#include "hpcsched/commands.h"
#include "options/parser.h"
#include "os/users.h"
#include "view/jobs/job_text.h"
#include "view/jobs/run_choice.h"

namespace hpcsched {
namespace cli::views {
namespace {

using view::AccountLine;
using view::HistoryWindow;

// Slurm prints this without the command's name.
constexpr absl::string_view kBadTime = "Invalid time specification (pos=0): ";

absl::StatusOr<absl::Time> ParseWindowEdge(const std::string& text, MomentBias bias, absl::Time now,
                                           View& view) {
  const absl::StatusOr<absl::Time> edge = ParseMoment(text, now, view.display.zone(), bias);
  if (!edge.ok()) {
    return absl::InvalidArgumentError(absl::StrCat(kBadTime, text, "\n", edge.status().message()));
  }
  return absl::FromUnixSeconds(absl::ToUnixSeconds(*edge));
}

absl::StatusOr<HistoryWindow> WindowOf(const AccountOptions& options, View& view) {
  const absl::Time now = view.link.Now();
  view::WindowChoice choice{.by_id = !options.filter.ids.empty(),
                            .by_state = options.states && !options.states->all};
  if (options.from) {
    ASSIGN_OR_RETURN(choice.from, ParseWindowEdge(*options.from, MomentBias::kPast, now, view));
  }
  if (options.to) {
    ASSIGN_OR_RETURN(choice.to, ParseWindowEdge(*options.to, MomentBias::kEndOfPast, now, view));
  }
  const HistoryWindow window = view::WindowFor(choice, now, view.display.zone());
  const absl::Time end = window.to == absl::InfiniteFuture() ? now : window.to;
  if (end + absl::Seconds(1) <= window.from) {
    return absl::InvalidArgumentError(absl::StrCat("Start time (", view.display.Moment(window.from),
                                                   ") requested is after end time (",
                                                   view.display.Moment(end), ")."));
  }
  return window;
}

std::string WindowText(const HistoryQuery& query, View& view) {
  const std::string states = absl::StrJoin(
      query.filter.states, ",",
      [](std::string* text, JobState state) { absl::StrAppend(text, StateName(state)); });
  const absl::string_view any = query.filter.ids.empty() ? "Eligible" : "Eligible or not";
  return absl::StrCat(
      "Jobs ", Or(states, any), " in the time window from ",
      query.from == absl::InfinitePast() ? "Epoch 0" : view.display.Calendar(query.from), " to ",
      view.display.Calendar(query.to == absl::InfiniteFuture() ? view.link.Now() : query.to));
}

HistoryQuery HistoryQueryOf(const AccountOptions& options, HistoryWindow window) {
  HistoryQuery query{.filter = options.filter,
                     .from = window.from,
                     .to = window.to,
                     .groups = options.groups,
                     .steps = options.steps && !options.script && !options.environment,
                     .earlier_runs = options.earlier_runs,
                     .each_size = !options.script && !options.environment};
  if (options.states && !options.states->all) query.filter.states = options.states->states;
  if (options.all_users) {
    query.filter.users.clear();
  } else if (query.filter.users.empty() && query.filter.ids.empty() && query.groups.empty() &&
             os::CurrentUser() != UserId(0)) {
    query.filter.users = {os::CurrentUser()};
  }
  return query;
}

bool AnyEquals(const std::vector<std::string>& words, absl::string_view word) {
  return std::ranges::any_of(
      words, [word](const std::string& one) { return absl::EqualsIgnoreCase(one, word); });
}

// The rarer filters, which the controller does not apply.
bool PassesLocalFilters(const JobRow& job, const AccountOptions& options) {
  const bool exact_limit = options.least_time_limit > absl::ZeroDuration() &&
                           options.most_time_limit == absl::InfiniteDuration();
  return options.nodes.Contains(job.nodes) && options.cpus.Contains(job.cpus) &&
         job.time_limit >= options.least_time_limit &&
         job.time_limit <= (exact_limit ? options.least_time_limit : options.most_time_limit) &&
         (options.reasons.empty() || AnyEquals(options.reasons, ReasonName(job.reason))) &&
         (options.flags.empty() || AnyEquals(options.flags, view::SchedulerOf(job))) &&
         (options.whole_het_job != false || view::IsNamedComponent(job, options.filter.ids)) &&
         view::AsksForFeatures(job, options.constraints);
}

absl::Status PrintScripts(const HistoryPage& history, bool environment, View& view) {
  for (const HistoryRow& run : history.runs) {
    const std::string id = JobIdText(run.job, view.display);
    ASSIGN_OR_RETURN(const ScriptText script,
                     view.Ask(ScriptQuery{.job = {.id = run.job.id}, .environment = environment}));
    view.out.Line(environment
                      ? absl::StrCat("Environment used for ", id, " (must be batch to display)")
                      : absl::StrCat("Batch Script for ", id));
    view.out.Line(std::string(80, '-'));
    const std::string shown =
        isatty(STDOUT_FILENO) != 0 ? PrintableLines(script.text) : script.text;
    view.out.Line(Or(shown, "NONE\n"));
  }
  return absl::OkStatus();
}

void PrintRun(const HistoryRow& run, const AccountOptions& options, bool names_steps,
              const view::Listing& listing, const FieldSet<AccountLine>& fields, Table& table) {
  const JobRow& job = run.job;
  view::JobLine line{&listing, &job};
  if (options.each_element && job.array && !job.array->index) {
    job.array->elements.ForEach([&](ArrayIndex index) {
      line.element = index;
      table.PrintRow(fields, AccountLine(line));
    });
    return;
  }
  // An id that names a step asks for the step alone.
  const auto names_job = [&job](const JobSelector& selector) {
    return !selector.step && Matches(selector, job.detail->job);
  };
  const bool steps_only = names_steps && options.steps && options.whole_het_job != true &&
                          std::ranges::none_of(options.filter.ids, names_job);
  if (!steps_only) table.PrintRow(fields, AccountLine(line));
  for (const StepRecord& step : run.steps) {
    table.PrintRow(fields,
                   AccountLine(view::StepLine{.listing = &listing, .step = &step, .job = &line}));
  }
}

absl::string_view HistoryFormat(const AccountOptions& options) {
  if (!options.format.empty()) return options.format;
  const char* usual = std::getenv("SACCT_FORMAT");
  return Or(usual != nullptr ? usual : "",
            "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode");
}

absl::Status CheckHistoryRequest(const AccountOptions& options, const Invocation& call) {
  if (!call.operands.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("Unknown arguments:\nerror:  ", absl::StrJoin(call.operands, " ")));
  }
  if (options.script && options.environment) {
    return absl::InvalidArgumentError(
        "fatal: Options --batch-script and --env-vars are mutually exclusive");
  }
  if (options.environment && options.syntax)
    return absl::InvalidArgumentError("--env-vars has no --json or --yaml");
  if ((options.script || options.environment) && options.filter.ids.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("fatal: When requesting job ", options.script ? "scripts" : "environment",
                     " you must also request specific jobs with the '-j' option."));
  }
  for (const absl::string_view item : absl::StrSplit(HistoryFormat(options), ',')) {
    const absl::string_view name = item.substr(0, item.find('%'));
    if (!IsNamed(name, "AllocGRES ReqGRES")) continue;
    const absl::string_view kind = IsNamed(name, "ReqGRES") ? "Req" : "Alloc";
    return absl::InvalidArgumentError(
        absl::StrCat("fatal: ", kind, "GRES has been removed, please use ", kind, "TRES"));
  }
  return absl::OkStatus();
}

// A user whom this machine does not know keeps the recorded number.
absl::Status LookUpUids(HistoryPage& history) {
  absl::flat_hash_map<std::string, std::optional<UserId>> known;
  for (HistoryRow& run : history.runs) {
    const auto [entry, is_new] = known.try_emplace(run.job.detail->job.owner->name);
    if (is_new) {
      ASSIGN_OR_RETURN(entry->second, os::ResolveUser(entry->first));
    }
    run.job.user = entry->second.value_or(run.job.user);
  }
  return absl::OkStatus();
}

absl::Status ApplyAccountIds(const BookIds& ids, const AccountOptions& options,
                             HistoryPage& history) {
  // A QOS that has been deleted may still have jobs.
  if (history.runs.empty()) {
    for (const std::string& qos : options.filter.qos) RETURN_IF_ERROR(ids.CheckQos(qos));
  }
  if (options.associations.empty()) return absl::OkStatus();
  std::erase_if(history.runs, [&](const HistoryRow& run) {
    const std::optional<uint32_t> id = ids.AssociationOf(run.job);
    return !id || std::ranges::count(options.associations, *id) == 0;
  });
  return absl::OkStatus();
}

bool SelectsNothing(const AccountOptions& options) {
  return (options.states && options.states->selects_nothing()) ||
         (options.names_absent_steps && options.filter.ids.empty());
}

// Does to each page in turn what the controller does not.
class PageChooser {
 public:
  PageChooser(const HistoryQuery& query, const AccountOptions& options, const CommonOptions& common,
              View& view)
      : query_(query), options_(options), common_(common), view_(view) {}

  absl::Status FetchIds(bool shown) {
    if (shown || !options_.associations.empty() || !options_.filter.qos.empty()) {
      ASSIGN_OR_RETURN(ids_, BookIds::Fetch(view_));
    }
    return absl::OkStatus();
  }
  const BookIds* ids() const { return ids_ ? &*ids_ : nullptr; }

  absl::Status Choose(HistoryPage& page) {
    RETURN_IF_ERROR(CheckClusters(common_, page.cluster_name));
    std::erase_if(page.runs, [&](const HistoryRow& run) {
      return SelectsNothing(options_) || !PassesLocalFilters(run.job, options_);
    });
    const auto ask = [this](const HistoryQuery& others) { return view_.Ask(others); };
    if (options_.whole_het_job == true)
      RETURN_IF_ERROR(view::CompleteHetJobs(query_, ask, last_leader_, page));
    if (options_.local_uids) RETURN_IF_ERROR(LookUpUids(page));
    if (page.runs.empty() && (any_ || page.more)) return absl::OkStatus();
    any_ = true;
    return ids_ ? ApplyAccountIds(*ids_, options_, page) : absl::OkStatus();
  }

  absl::Status ForEachPage(absl::FunctionRef<void(HistoryPage&)> visit) {
    HistoryQuery next = query_;
    do {
      ASSIGN_OR_RETURN(HistoryPage page, view_.Ask(next));
      RETURN_IF_ERROR(Choose(page));
      next.after = page.more;
      visit(page);
    } while (next.after);
    return absl::OkStatus();
  }

 private:
  const HistoryQuery& query_;
  const AccountOptions& options_;
  const CommonOptions& common_;
  View& view_;
  std::optional<BookIds> ids_;
  bool any_ = false;
  JobId last_leader_;  // Of the heterogeneous jobs that have been given whole.
};

HistoryWindow CutOf(const AccountOptions& options, HistoryWindow window, absl::Time now) {
  if (!options.truncate) return {};
  return {.from = window.from, .to = std::min(window.to, now)};
}

// An element stands with its array, whatever its own id. So a line waits until none before it can
// come any more.
absl::Status PrintHistory(PageChooser& chooser, HistoryWindow window, const Columns& columns,
                          const FieldSet<AccountLine>& fields, const AccountOptions& options,
                          View& view) {
  const bool names_steps = std::ranges::any_of(
      options.filter.ids, [](const JobSelector& selector) { return selector.step.has_value(); });
  std::string text;
  view::Output lines(&text);
  Table table(columns, fields.labels(), view.display, lines, options.style);
  const auto take_text = [&] {
    lines.Flush().IgnoreError();
    return std::exchange(text, {});
  };
  std::multimap<int64_t, std::string> waiting;
  if (!options.no_header) table.PrintHeader();
  waiting.emplace(-1, take_text());
  return chooser.ForEachPage([&](const HistoryPage& page) {
    if (page.runs.empty() && page.more) return;
    const view::Listing listing{.cluster = page.cluster_name,
                                .window = CutOf(options, window, view.display.now()),
                                .ids = chooser.ids()};
    for (const HistoryRow& run : page.runs) {
      PrintRun(run, options, names_steps, listing, fields, table);
      waiting.emplace_hint(waiting.end(), view::JobOrder(run.job), take_text());
    }
    const auto end =
        page.more ? waiting.lower_bound(view::JobOrder(page.earliest_to_come.value_or(JobId())))
                  : waiting.end();
    for (auto entry = waiting.begin(); entry != end; entry = waiting.erase(entry))
      view.out.Write(entry->second);
  });
}

absl::Status ShowHistory(const AccountOptions& options, const Invocation& call, View& view) {
  const FieldSet<AccountLine> fields = view::HistoryColumns();
  if (options.list_fields) {
    PrintFieldNames(fields.labels(), view.out);
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(CheckHistoryRequest(options, call));
  ASSIGN_OR_RETURN(const Columns columns,
                   ParseReportFormat(HistoryFormat(options), fields.labels()));
  ASSIGN_OR_RETURN(const HistoryWindow window, WindowOf(options, view));
  const HistoryQuery query = HistoryQueryOf(options, window);
  if (view.console.verbosity() > 0) view.console.Verbose(WindowText(query, view));
  PageChooser chooser(query, options, call.common, view);
  RETURN_IF_ERROR(
      chooser.FetchIds(!options.syntax && BookIds::AreShownBy(columns, fields.labels())));
  if (options.syntax) {
    // Page by page, and so in the order of the ids.
    const auto choose = [&chooser](HistoryPage& page) { return chooser.Choose(page); };
    const HistoryWindow cut = CutOf(options, window, view.link.Now());
    return view.WritePages(*options.syntax, [&](view::Asker ask, DocumentTarget target) {
      return HistoryWriter(query, {.cut = cut, .with_scripts = options.script}, choose,
                           std::move(ask), target);
    });
  }
  if (!options.script && !options.environment)
    return PrintHistory(chooser, window, columns, fields, options, view);
  HistoryPage all;
  RETURN_IF_ERROR(chooser.ForEachPage(
      [&all](HistoryPage& page) { std::ranges::move(page.runs, std::back_inserter(all.runs)); }));
  std::ranges::stable_sort(all.runs, {},
                           [](const HistoryRow& run) { return view::JobOrder(run.job); });
  return PrintScripts(all, options.environment, view);
}

}  // namespace

int RunSacct(std::span<const std::string> words, View& view) {
  AccountOptions options;
  const Invocation call = ParseCommandLine(kSacctCommand, words, options, view.console);
  if (call.exit_code) return *call.exit_code;
  view.display.set_units(options.units);
  const absl::Status shown = ShowHistory(options, call, view);
  if (absl::StartsWith(shown.message(), kBadTime)) return view.Complain(shown.message());
  return shown.ok() ? 0 : view.Fail(shown);
}

}  // namespace cli::views

int SacctMain(int argc, char** argv) {
  return cli::views::ViewMain(cli::kSacctCommand, cli::views::RunSacct, argc, argv);
}

}  // namespace hpcsched
