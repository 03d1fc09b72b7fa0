// Results as text, JSON and CSV.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/simulate/experiment.h"
#include "hpcsched/simulate.h"
#include "report/tables.h"
#include "sim/metrics/schedule.h"

namespace hpcsched::cli {

struct StudyResults {
  const SimulateOptions& options;
  const Experiment& experiment;
  std::span<const PolicyResult> results;
  // If the machine saves power: for each result, the same with all nodes always on.
  std::span<const PolicyResult> always_on{};
};

// The workload, the machine and the seeds, in one line without its end.
std::string DescribeExperiment(const StudyResults& study);
// The load, failures and whatever else the options model. Empty if there is none.
std::string DescribeModels(const StudyResults& study);
// Whether the machine and the tables have the figures that --figures names.
absl::Status CheckFigures(const SimulateOptions& options, const Config& config);
// A line for each kind of job that was dropped, left unfinished or cut at its limit, and for what
// power saving gained and cost.
std::vector<std::string> DescribeOutcomes(const StudyResults& study);
// Those that --figures names, or else the usual ones.
report::FigureList ShownFigures(const StudyResults& study);
// Those that --by asks for.
std::vector<report::FigureTable> GroupTables(const StudyResults& study, report::Medium medium);

// All of the above.
std::string FormatResultTable(const StudyResults& study);
// One object for one result, and else a list. Times are in seconds.
std::string FormatResultJson(const StudyResults& study);
std::string FormatResultCsv(const StudyResults& study);

// A list with an object for each, which also has its figures by partition and by account.
std::string FormatSchedulesJson(std::span<const sim::Schedule> schedules,
                                const std::vector<std::string>& notes);

}  // namespace hpcsched::cli
