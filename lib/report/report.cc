#include "report/report.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "report/page_data.h"
#include "report/tables.h"

namespace hpcsched::report {
namespace {

#include "report/assets.inc"

// Whatever a page came to hold, it could load and send nothing.
constexpr absl::string_view kPageHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
)";

std::string HtmlText(absl::string_view text) {
  return absl::StrReplaceAll(text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
}

void AppendTable(const FigureTable& table, std::string& html) {
  html += "<div class=\"figures\"><table>\n";
  for (const std::vector<std::string>& row : table.rows) {
    const absl::string_view tag = &row == &table.rows.front() ? "th" : "td";
    html += "<tr>";
    for (size_t column = 0; column < row.size(); ++column) {
      absl::StrAppend(&html, "<", tag, column < table.label_columns ? " class=\"label\">" : ">",
                      HtmlText(row[column]), "</", tag, ">");
    }
    html += "</tr>\n";
  }
  html += "</table></div>\n";
}

}  // namespace

std::string RenderHtml(const Report& report) {
  const std::string title = HtmlText(report.title);
  std::string html = absl::StrCat(kPageHead, "<title>", title, "</title>\n<style>\n", kPageStyle,
                                  "</style>\n<h1>", title, "</h1>\n");
  for (const auto& lines : {report.notes, DescribeMissingJobs(report.schedules)}) {
    for (const std::string& line : lines) absl::StrAppend(&html, "<p>", HtmlText(line), "</p>\n");
  }
  const std::vector<FigureTable> tables = TablesOf(report.schedules, report.by_group);
  AppendTable(tables.front(), html);
  html += kPageCharts;
  if (tables.size() > 1) html += "<h2>By partition and account</h2>\n";
  for (const FigureTable& table : std::span(tables).subspan(1)) AppendTable(table, html);
  html += "<script id=\"data\" type=\"application/json\">";
  AppendPageData(report, html);
  absl::StrAppend(&html, "</script>\n<script>\n", kChartLibrary, "</script>\n<script>\n",
                  kPageScript, "</script>\n</html>\n");
  return html;
}

}  // namespace hpcsched::report
