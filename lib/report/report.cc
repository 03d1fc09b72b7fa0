#include "report/report.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "report/html.h"
#include "report/page_data.h"
#include "report/zone.h"

namespace hpcsched::report {
namespace {

#include "report/assets.inc"

// Whatever a page came to hold, it could load and send nothing.
constexpr absl::string_view kPageHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
)";

constexpr size_t kMostWaitingRows = 1000;

void AppendLines(std::span<const std::string> lines, std::string& html) {
  for (const std::string& line : lines) absl::StrAppend(&html, "<p>", HtmlText(line), "</p>\n");
}

std::vector<PolicyResult> ResultsOf(std::span<const sim::Schedule> schedules) {
  std::vector<PolicyResult> results;
  for (const sim::Schedule& schedule : schedules) {
    PolicyResult& result = results.emplace_back(
        PolicyResult{.policy = schedule.title, .mean = FiguresOf(schedule).metrics});
    for (const auto& [reason, jobs] : schedule.dropped)
      result.mean.unfinished += static_cast<double>(jobs);
  }
  return results;
}

void AppendComparison(const Report& report, std::string& html) {
  std::vector<PolicyResult> own;
  std::span<const PolicyResult> results = report.results;
  if (results.empty()) results = own = ResultsOf(report.schedules);
  if (results.front().load != results.back().load) {
    absl::StrAppend(&html, "<h2>By load</h2>\n<div id=\"curves\"></div>\n");
    results = results.last(std::ranges::count(results, results.back().load, &PolicyResult::load));
    if (results.size() == 1) return;
    absl::StrAppend(&html, "<h2>At load ", results.back().load.value_or(0), "</h2>\n");
  }
  if (results.size() > 1) AppendBars(results, ChartedFigures(report, results), html);
}

void AppendWaiting(const sim::Schedule& schedule, std::string& html) {
  FigureTable table{.rows = {{"job", "name", "user", "partition", "reason", "CPUs", "has waited"}},
                    .label_columns = 5};
  size_t jobs = 0;
  size_t listed = 0;
  for (const sim::ScheduledJob& job : schedule.jobs) {
    if (job.role != sim::ScheduledJob::Role::kUnstarted || job.state != JobState::kPending)
      continue;
    jobs += job.count;
    if (table.rows.size() > kMostWaitingRows) continue;
    listed += job.count;
    table.rows.push_back({job.count > 1 ? absl::StrCat(job.id, " (", job.count, " jobs)") : job.id,
                          job.name, job.user, job.partition, job.reason, absl::StrCat(job.cpus),
                          TimeInWords(job.wait())});
  }
  if (jobs == 0) return;
  html += "<section id=\"waiting\"><h2>Waiting, with no place in the plan</h2>\n";
  if (listed < jobs) absl::StrAppend(&html, "<p>The first ", listed, " of ", jobs, " jobs.</p>\n");
  AppendTable(table, html);
  html += "</section>\n";
}

}  // namespace

FigureList ChartedFigures(const Report& report, std::span<const PolicyResult> results) {
  if (!report.charted.empty()) return report.charted;
  FigureList figures;
  for (const absl::string_view key :
       {"mean_wait", "wait_p95", "max_wait", "mean_bounded_slowdown", "utilisation"}) {
    figures.push_back(sim::FindFigure(key));
  }
  for (const absl::string_view key :
       {"gpu_utilisation", "gpu_fragmentation", "lost_work", "node_hours_saved"}) {
    const sim::Figure* figure = sim::FindFigure(key);
    if (std::ranges::any_of(results,
                            [&](const auto& result) { return figure->Of(result.mean) > 0; }))
      figures.push_back(figure);
  }
  if (!report.results.empty()) figures.push_back(sim::FindFigure("fairness"));
  return figures;
}

std::string RenderHtml(const Report& report) {
  const std::string title = HtmlText(report.title);
  std::string html = absl::StrCat(kPageHead, "<title>", title, "</title>\n<style>\n", kPageStyle,
                                  "</style>\n<h1>", title, "</h1>\n");
  AppendLines(report.notes, html);
  if (report.origin) AppendLines({{DescribeZone(ZonePeriodsOf(report))}}, html);
  std::vector<FigureTable> tables = report.more_tables;
  if (report.results.empty()) {
    AppendLines(DescribeMissingJobs(report.schedules), html);
    tables = TablesOf(report.schedules, report.by_group, Medium::kPage);
  } else {
    tables.insert(tables.begin(), ResultTable(report.results, report.figures, Medium::kPage));
  }
  AppendTable(tables.front(), html);
  AppendMeanings(tables.front(), html);
  AppendComparison(report, html);
  if (!report.sample.empty()) {
    absl::StrAppend(&html, "<h2 id=\"sample\">One run of each: ", HtmlText(report.sample),
                    "</h2>\n<p>The charts below show only these runs.</p>\n");
  }
  html += kPageCharts;
  if (report.has_plan) AppendWaiting(report.schedules.front(), html);
  for (const FigureTable& table : std::span(tables).subspan(1)) {
    absl::StrAppend(&html, "<h2>By ", HtmlText(table.rows.front().front()), "</h2>\n");
    AppendTable(table, html);
  }
  html += "<script id=\"data\" type=\"application/json\">";
  AppendPageData(report, html);
  absl::StrAppend(&html, "</script>\n<script>\n", kChartLibrary, "</script>\n<script>\n",
                  kPageScript, "</script>\n</html>\n");
  return html;
}

}  // namespace hpcsched::report
