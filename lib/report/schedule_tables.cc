// The tables of schedules.
#include <algorithm>
#include <map>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "base/duration.h"
#include "report/tables.h"
#include "sim/workloads/power_saving.h"

namespace hpcsched::report {
namespace {

using TableRow = std::vector<std::string>;

// What the tables show, and where.
struct Columns {
  Medium medium = Medium::kTerminal;
  bool gpus = false;
  bool losses = false;
};

std::string RoundedDuration(absl::Duration duration, Medium medium) {
  if (medium == Medium::kPage) return TimeInWords(duration);
  return FormatShortDuration(absl::Floor(duration + absl::Milliseconds(500), absl::Seconds(1)));
}

std::string Percent(double share) { return absl::StrFormat("%.1f%%", share * 100); }

TableRow WithTitles(TableRow row, Columns columns) {
  row.insert(row.end(), {"jobs", "mean wait", "max wait", "slowdown", "backfilled", "CPU hours",
                         "utilisation"});
  if (columns.gpus) row.emplace_back("GPU use");
  if (columns.losses) row.emplace_back("lost work");
  return row;
}

TableRow WithFigures(TableRow row, const sim::Figures& figures, Columns columns) {
  const Metrics& metrics = figures.metrics;
  row.push_back(absl::StrCat(metrics.jobs));
  for (const std::string& cell : {RoundedDuration(metrics.mean_wait, columns.medium),
                                  RoundedDuration(metrics.max_wait, columns.medium),
                                  absl::StrFormat("%.2f", metrics.mean_bounded_slowdown),
                                  Percent(metrics.backfilled_share)}) {
    row.push_back(metrics.jobs > 0 ? cell : "-");
  }
  row.push_back(absl::StrFormat("%.*f", figures.cpu_hours < 100 ? 2 : 0, figures.cpu_hours));
  row.push_back(Percent(metrics.utilisation));
  if (columns.gpus) row.push_back(Percent(metrics.gpu_utilisation));
  if (columns.losses) row.push_back(Percent(metrics.lost_work));
  return row;
}

FigureTable OverallTable(std::span<const sim::Schedule> schedules, Columns columns) {
  FigureTable table{.rows = {WithTitles({"schedule"}, columns)}};
  table.rows.back().emplace_back("makespan");
  const bool saves_power = std::ranges::any_of(
      schedules, [](const sim::Schedule& one) { return one.power.has_value(); });
  if (saves_power)
    table.rows.back().insert(table.rows.back().end(), {"node-hours saved", "power-ups"});
  for (const sim::Schedule& schedule : schedules) {
    const sim::Figures figures = FiguresOf(schedule);
    table.rows.push_back(WithFigures({schedule.title}, figures, columns));
    table.rows.back().push_back(RoundedDuration(figures.metrics.makespan, columns.medium));
    if (!saves_power) continue;
    // History does not say when nodes were down.
    const bool is_known = schedule.power || !sim::SavesPower(*schedule.config);
    table.rows.back().push_back(is_known ? absl::StrFormat("%.1f", figures.metrics.node_hours_saved)
                                         : "-");
    table.rows.back().push_back(is_known ? absl::StrFormat("%.0f", figures.metrics.power_ups)
                                         : "-");
  }
  return table;
}

FigureTable GroupTable(std::span<const sim::Schedule> schedules, const char* kind,
                       std::vector<sim::GroupFigures> (*groups_of)(const sim::Schedule&),
                       Columns columns) {
  std::multimap<std::string, TableRow> rows;
  for (const sim::Schedule& schedule : schedules) {
    for (const auto& [name, figures] : groups_of(schedule)) {
      rows.emplace(name,
                   WithFigures({name.empty() ? "(none)" : name, schedule.title}, figures, columns));
    }
  }
  FigureTable table{.rows = {WithTitles({kind, "schedule"}, columns)}, .label_columns = 2};
  for (auto& [name, row] : rows) table.rows.push_back(std::move(row));
  return table;
}

}  // namespace

std::vector<FigureTable> TablesOf(std::span<const sim::Schedule> schedules, bool by_group,
                                  Medium medium) {
  Columns columns{.medium = medium};
  for (const sim::Schedule& schedule : schedules) {
    columns.gpus = columns.gpus || schedule.capacity().gpus > 0;
    columns.losses =
        columns.losses || std::ranges::any_of(schedule.jobs, &sim::ScheduledJob::is_lost);
  }
  std::vector<FigureTable> tables = {OverallTable(schedules, columns)};
  if (by_group) {
    tables.push_back(GroupTable(schedules, "partition", sim::FiguresByPartition, columns));
    tables.push_back(GroupTable(schedules, "account", sim::FiguresByAccount, columns));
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
