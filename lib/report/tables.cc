#include "report/tables.h"

#include <algorithm>
#include <map>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "base/duration.h"

namespace hpcsched::report {
namespace {

using TableRow = std::vector<std::string>;

std::string RoundedDuration(absl::Duration duration) {
  return FormatShortDuration(absl::Floor(duration + absl::Milliseconds(500), absl::Seconds(1)));
}

std::string Percent(double share) { return absl::StrFormat("%.1f%%", share * 100); }

TableRow WithTitles(TableRow row, bool gpus) {
  row.insert(row.end(), {"jobs", "mean wait", "max wait", "slowdown", "backfilled", "CPU hours",
                         "utilisation"});
  if (gpus) row.emplace_back("GPU use");
  return row;
}

TableRow WithFigures(TableRow row, const sim::Figures& figures, bool gpus) {
  const Metrics& metrics = figures.metrics;
  row.push_back(absl::StrCat(metrics.jobs));
  for (const std::string& cell :
       {RoundedDuration(metrics.mean_wait), RoundedDuration(metrics.max_wait),
        absl::StrFormat("%.2f", metrics.mean_bounded_slowdown),
        Percent(metrics.backfilled_share)}) {
    row.push_back(metrics.jobs > 0 ? cell : "-");
  }
  row.push_back(absl::StrFormat("%.*f", figures.cpu_hours < 100 ? 2 : 0, figures.cpu_hours));
  row.push_back(Percent(metrics.utilisation));
  if (gpus) row.push_back(Percent(metrics.gpu_utilisation));
  return row;
}

FigureTable OverallTable(std::span<const sim::Schedule> schedules, bool gpus) {
  FigureTable table{.rows = {WithTitles({"schedule"}, gpus)}};
  table.rows.back().emplace_back("makespan");
  for (const sim::Schedule& schedule : schedules) {
    const sim::Figures figures = FiguresOf(schedule);
    table.rows.push_back(WithFigures({schedule.title}, figures, gpus));
    table.rows.back().push_back(RoundedDuration(figures.metrics.makespan));
  }
  return table;
}

FigureTable GroupTable(std::span<const sim::Schedule> schedules, const char* kind,
                       std::vector<sim::GroupFigures> (*groups_of)(const sim::Schedule&),
                       bool gpus) {
  std::multimap<std::string, TableRow> rows;
  for (const sim::Schedule& schedule : schedules) {
    for (const auto& [name, figures] : groups_of(schedule)) {
      rows.emplace(name,
                   WithFigures({name.empty() ? "(none)" : name, schedule.title}, figures, gpus));
    }
  }
  FigureTable table{.rows = {WithTitles({kind, "schedule"}, gpus)}, .label_columns = 2};
  for (auto& [name, row] : rows) table.rows.push_back(std::move(row));
  return table;
}

}  // namespace

std::vector<FigureTable> TablesOf(std::span<const sim::Schedule> schedules, bool by_group) {
  const bool gpus = std::ranges::any_of(
      schedules, [](const sim::Schedule& schedule) { return schedule.capacity().gpus > 0; });
  std::vector<FigureTable> tables = {OverallTable(schedules, gpus)};
  if (by_group) {
    tables.push_back(GroupTable(schedules, "partition", sim::FiguresByPartition, gpus));
    tables.push_back(GroupTable(schedules, "account", sim::FiguresByAccount, gpus));
  }
  std::erase_if(tables, [](const FigureTable& table) { return table.rows.size() == 1; });
  return tables;
}

std::vector<std::string> DescribeMissingJobs(std::span<const sim::Schedule> schedules) {
  const bool alike = std::ranges::all_of(schedules, [&](const sim::Schedule& schedule) {
    return schedule.dropped == schedules.front().dropped;
  });
  std::vector<std::string> lines;
  for (const sim::Schedule& schedule : schedules) {
    for (const auto& [reason, count] : schedule.dropped) {
      lines.push_back(absl::StrCat("dropped ", count, count == 1 ? " job" : " jobs",
                                   alike ? "" : absl::StrCat(" under ", schedule.title), ": ",
                                   reason));
    }
    if (alike) break;
  }
  return lines;
}

}  // namespace hpcsched::report
