#include "cli/simulate/results.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <ranges>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "cli/simulate/outputs.h"
#include "sim/workloads/machine.h"
#include "sim/workloads/power_saving.h"

namespace hpcsched::cli {
namespace {

using report::FigureList;

struct Grouping {
  absl::string_view kind;
  absl::string_view title;
  std::vector<GroupMetrics> PolicyResult::* groups;
};
constexpr std::array<Grouping, 2> kGroupings = {
    {{"size", "CPUs", &PolicyResult::by_size}, {"user", "user", &PolicyResult::by_user}}};

FigureList FiguresNamed(std::initializer_list<absl::string_view> keys) {
  FigureList figures;
  for (const absl::string_view key : keys) figures.push_back(sim::FindFigure(key));
  return figures;
}

bool IsOfPower(const sim::Figure& figure) {
  return figure.key == "node_hours_saved" || absl::StartsWith(figure.key, "power");
}

// All that the machine has.
FigureList FiguresOf(const Config& config) {
  const bool has_gpus = sim::CapacityOf(config).gpus > 0;
  FigureList figures;
  for (const sim::Figure& figure : sim::AllFigures()) {
    if (!has_gpus && absl::StartsWith(figure.key, "gpu_")) continue;
    if (IsOfPower(figure) && !sim::SavesPower(config)) continue;
    if (config.node_count() > 1 || figure.key != "gpu_fragmentation") figures.push_back(&figure);
  }
  return figures;
}

bool IsOfGroups(const sim::Figure* figure) {
  constexpr std::array<absl::string_view, 4> kOfTheWhole = {"makespan", "planning_time", "fairness",
                                                            "gpu_fragmentation"};
  return std::ranges::count(kOfTheWhole, figure->key) == 0 && !IsOfPower(*figure);
}

FigureList OfGroups(FigureList figures) {
  std::erase_if(figures, std::not_fn(IsOfGroups));
  return figures;
}

// Those that --figures names, each once.
FigureList ChosenFigures(const SimulateOptions& options, const Config& config) {
  FigureList figures;
  for (const std::string& key : options.figures) {
    for (const sim::Figure* figure : key == "all" ? FiguresOf(config) : FiguresNamed({key})) {
      if (std::ranges::count(figures, figure) == 0) figures.push_back(figure);
    }
  }
  return figures;
}

DroppedJobs DroppedInAllRuns(const PolicyResult& result) {
  DroppedJobs dropped;
  for (const Simulation& run : result.runs) {
    for (const auto& [reason, count] : run.dropped) dropped[reason] += count;
  }
  return dropped;
}

std::vector<std::string> OutcomesOf(const PolicyResult& result, absl::string_view under) {
  const auto jobs = [](int64_t count) {
    return absl::StrCat(count, count == 1 ? " job" : " jobs");
  };
  const auto in_all_runs = [&](double mean) {
    return std::llround(mean * static_cast<double>(result.runs.size()));
  };
  const std::string runs =
      result.runs.size() > 1 ? absl::StrCat(" in ", result.runs.size(), " runs") : "";
  std::vector<std::string> lines;
  for (const auto& [reason, count] : DroppedInAllRuns(result)) {
    lines.push_back(absl::StrCat("dropped ", jobs(count), runs, under, ": ", reason));
  }
  if (const int64_t cut = in_all_runs(result.mean.cut_at_limit); cut > 0) {
    lines.push_back(absl::StrCat("cut at the time limit", under, ": ", jobs(cut), runs));
  }
  if (const int64_t left = in_all_runs(result.mean.unfinished); left > 0) {
    lines.push_back(absl::StrCat("unfinished", under, ": ", jobs(left), runs,
                                 "; one that never started counts as run alone at the end"));
  }
  return lines;
}

// Null unless the machine saves power.
const PolicyResult* AlwaysOnOf(const StudyResults& study, const PolicyResult& result) {
  return study.always_on.empty() ? nullptr : &study.always_on[&result - study.results.data()];
}

std::string PowerSavingInWords(const Metrics& saving, const Metrics& always_on,
                               absl::string_view under) {
  return absl::StrFormat(
      "power saving%s: %.1f node-hours saved (%.1f%%), for a mean wait of %s instead of %s", under,
      saving.node_hours_saved, saving.powered_down_share * 100,
      report::TimeInWords(saving.mean_wait), report::TimeInWords(always_on.mean_wait));
}

void AddFigures(const FigureList& figures, const Metrics& metrics, nlohmann::ordered_json& object) {
  object["jobs"] = metrics.jobs;
  for (const sim::Figure* figure : figures) {
    const double scale = std::pow(10.0, figure->json_digits);
    const double rounded = std::round(figure->Of(metrics) * scale) / scale;
    nlohmann::ordered_json& value = object[std::string(figure->key)];
    const bool is_count = figure->unit == sim::Figure::Unit::kCount;
    if (figure->json_digits == 0 || (is_count && rounded == std::floor(rounded))) {
      value = std::llround(rounded);
    } else {
      value = rounded;
    }
  }
}

nlohmann::ordered_json ResultObject(const StudyResults& study, const PolicyResult& result) {
  const Experiment& experiment = study.experiment;
  const FigureList figures = FiguresOf(*experiment.config);
  nlohmann::ordered_json object;
  object["trace"] = experiment.sample->name;
  object["policy"] = result.policy;
  object["processors"] = result.runs.front().cpus;
  AddFigures(figures, result.mean, object);
  object["dropped"] = DroppedInAllRuns(result);
  if (const PolicyResult* always_on = AlwaysOnOf(study, result))
    AddFigures(figures, always_on->mean, object["always_on"]);
  if (result.load) object["load"] = *result.load;
  if (!result.select.empty()) object["select"] = result.select;
  if (!experiment.sample->notes.empty()) object["notes"] = experiment.sample->notes;
  if (experiment.is_seeded && !result.margin) object["seed"] = experiment.study.seeds.front();
  for (const Grouping& grouping : kGroupings) {
    if (!study.options.groups_by(grouping.kind)) continue;
    nlohmann::ordered_json& list = object[absl::StrCat("by_", grouping.kind)];
    for (const GroupMetrics& group : result.*grouping.groups) {
      nlohmann::ordered_json entry = {{"name", group.name}};
      AddFigures(OfGroups(figures), group.metrics, entry);
      if (group.margin) AddFigures(OfGroups(figures), *group.margin, entry["margin_95"]);
      list.push_back(std::move(entry));
    }
  }
  if (!result.margin) return object;
  AddFigures(figures, *result.margin, object["margin_95"]);
  for (size_t i = 0; i < result.runs.size(); ++i) {
    nlohmann::ordered_json run;
    run["seed"] = experiment.study.seeds[i];
    AddFigures(figures, result.runs[i].metrics, run);
    object["runs"].push_back(std::move(run));
  }
  return object;
}

nlohmann::ordered_json FiguresObject(const sim::Figures& figures, nlohmann::ordered_json object) {
  AddFigures(FiguresNamed({"mean_wait", "max_wait", "mean_bounded_slowdown", "utilisation",
                           "gpu_utilisation", "makespan", "backfilled_share", "wait_p50",
                           "wait_p95", "wait_p99", "lost_work"}),
             figures.metrics, object);
  object["cpu_hours"] = std::round(figures.cpu_hours * 1e4) / 1e4;
  return object;
}

nlohmann::ordered_json GroupsObject(const std::vector<sim::GroupFigures>& groups) {
  nlohmann::ordered_json object = nlohmann::ordered_json::object();
  for (const auto& [name, figures] : groups) object[name] = FiguresObject(figures, {});
  return object;
}

// Names need not be UTF-8.
std::string JsonText(const nlohmann::ordered_json& value) {
  return value.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string DescribeExperiment(const StudyResults& study) {
  const Experiment& experiment = study.experiment;
  const sim::Capacity capacity = sim::CapacityOf(*experiment.config);
  const WarmUp& warm_up = study.options.warm_up;
  const bool warms_up =
      warm_up.time > absl::ZeroDuration() || warm_up.jobs > 0 || warm_up.share > 0;
  const auto jobs_of = [](const PolicyResult& result) { return result.mean.jobs; };
  const auto [fewest, most] = std::ranges::minmax(study.results | std::views::transform(jobs_of));
  std::string text =
      absl::StrCat(experiment.sample->name, ": ", fewest,
                   fewest < most ? absl::StrCat(" to ", most) : "", most == 1 ? " job" : " jobs",
                   warms_up ? " after the warm-up" : "", " on ", capacity.cpus, " processors");
  if (capacity.gpus > 0) absl::StrAppend(&text, " and ", capacity.gpus, " GPUs");
  if (const size_t nodes = experiment.config->node_count(); nodes > 1) {
    absl::StrAppend(&text, " in ", nodes, " nodes");
  }
  const std::vector<uint64_t>& seeds = experiment.study.seeds;
  if (experiment.is_seeded && seeds.size() == 1) absl::StrAppend(&text, ", seed ", seeds.front());
  if (seeds.size() > 1) {
    absl::StrAppend(&text, "; means of seeds ", seeds.front(), " to ", seeds.back(),
                    " with 95% confidence intervals");
  }
  return text;
}

std::string DescribeModels(const StudyResults& study) {
  const SimulateOptions& options = study.options;
  const std::vector<double>& loads = study.experiment.study.loads;
  std::vector<std::string> parts;
  if (loads.size() == 1) parts.push_back(absl::StrCat("load ", loads.front()));
  if (options.realistic_users.value_or(false)) parts.emplace_back("realistic users");
  if (options.moldable_share) {
    parts.push_back(absl::StrCat(*options.moldable_share * 100, "% of the jobs moldable"));
  }
  if (options.time_between_failures) {
    parts.push_back(absl::StrCat(
        "a failure of each node every ", report::TimeInWords(*options.time_between_failures),
        " on average, for ", report::TimeInWords(options.repair.value_or(NodeFailures().repair))));
  }
  if (options.suspend_time && sim::SavesPower(*study.experiment.config))
    parts.push_back("nodes powered down after " + report::TimeInWords(*options.suspend_time));
  if (options.boot_time) parts.push_back("boots of " + report::TimeInWords(*options.boot_time));
  if (options.checkpoint_interval) {
    parts.push_back("checkpoints every " + report::TimeInWords(*options.checkpoint_interval));
  }
  return parts.empty() ? "" : absl::StrCat("With ", absl::StrJoin(parts, "; "), ".");
}

absl::Status CheckFigures(const SimulateOptions& options, const Config& config) {
  if (options.figures.empty()) return absl::OkStatus();
  if (options.json && options.report.empty()) {
    return absl::InvalidArgumentError("--figures is for the table: --json has them all");
  }
  const FigureList chosen = ChosenFigures(options, config);
  const FigureList known = FiguresOf(config);
  for (const sim::Figure* figure : chosen) {
    if (std::ranges::count(known, figure) > 0) continue;
    if (IsOfPower(*figure)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "--figures: ", figure->key, " needs --suspend, or a --config that saves power"));
    }
    return absl::InvalidArgumentError(
        absl::StrCat("--figures: ", figure->key, " needs a machine with GPUs",
                     sim::CapacityOf(config).gpus > 0 ? " in several nodes" : ""));
  }
  return absl::OkStatus();
}

std::vector<std::string> DescribeOutcomes(const StudyResults& study) {
  const std::span<const PolicyResult> results = study.results;
  // What holds for all is said once.
  std::vector<std::string> common = OutcomesOf(results.front(), "");
  for (const PolicyResult& result : results) {
    const std::vector<std::string> own = OutcomesOf(result, "");
    std::erase_if(common,
                  [&](const std::string& line) { return std::ranges::count(own, line) == 0; });
  }
  std::vector<std::string> lines = common;
  for (const PolicyResult& result : results) {
    const bool loads_vary = study.experiment.study.loads.size() > 1;
    const std::vector<std::string> plain = OutcomesOf(result, "");
    const std::string under =
        absl::StrCat(" under ", report::TitleOf(result, results),
                     loads_vary ? absl::StrCat(" at load ", *result.load) : "");
    const std::vector<std::string> named = OutcomesOf(result, under);
    if (const PolicyResult* always_on = AlwaysOnOf(study, result))
      lines.push_back(PowerSavingInWords(result.mean, always_on->mean, under));
    for (size_t line = 0; line < plain.size(); ++line) {
      if (std::ranges::count(common, plain[line]) == 0) lines.push_back(named[line]);
    }
  }
  return lines;
}

FigureList ShownFigures(const StudyResults& study) {
  if (!study.options.figures.empty()) {
    return ChosenFigures(study.options, *study.experiment.config);
  }
  FigureList figures =
      FiguresNamed({"mean_wait", "max_wait", "mean_bounded_slowdown", "utilisation",
                    "gpu_utilisation", "makespan", "backfilled_share", "planning_time", "lost_work",
                    "unfinished", "node_hours_saved"});
  const FigureList optional = FiguresNamed({"lost_work", "unfinished"});
  const FigureList known = FiguresOf(*study.experiment.config);
  std::erase_if(figures, [&](const sim::Figure* figure) {
    const auto has_it = [figure](const PolicyResult& result) {
      return figure->Of(result.mean) > 0;
    };
    return std::ranges::count(known, figure) == 0 || (std::ranges::count(optional, figure) > 0 &&
                                                      std::ranges::none_of(study.results, has_it));
  });
  if (study.options.groups_by("user")) figures.push_back(sim::FindFigure("fairness"));
  return figures;
}

std::vector<report::FigureTable> GroupTables(const StudyResults& study, report::Medium medium) {
  std::vector<report::FigureTable> tables;
  FigureList figures = OfGroups(ShownFigures(study));
  // As for --figures fairness --by user.
  if (figures.empty()) figures = FiguresNamed({"mean_wait", "mean_bounded_slowdown"});
  for (const Grouping& grouping : kGroupings) {
    if (!study.options.groups_by(grouping.kind)) continue;
    tables.push_back(report::ResultTableBy(grouping.groups, std::string(grouping.title),
                                           study.results, figures, medium));
  }
  return tables;
}

std::string FormatResultTable(const StudyResults& study) {
  constexpr report::Medium kMedium = report::Medium::kTerminal;
  std::string text =
      absl::StrCat(DescribeExperiment(study), "\n",
                   AlignTable(report::ResultTable(study.results, ShownFigures(study), kMedium)));
  for (const std::string& line : DescribeOutcomes(study)) absl::StrAppend(&text, line, "\n");
  for (const report::FigureTable& table : GroupTables(study, kMedium)) {
    absl::StrAppend(&text, "\n", AlignTable(table));
  }
  return text;
}

std::string FormatResultJson(const StudyResults& study) {
  nlohmann::ordered_json list;
  for (const PolicyResult& result : study.results) list.push_back(ResultObject(study, result));
  return JsonText(study.results.size() == 1 ? list.front() : list);
}

std::string FormatResultCsv(const StudyResults& study) {
  const FigureList figures = FiguresOf(*study.experiment.config);
  std::string csv = "workload,load,select,policy,seeds,by,group,jobs";
  for (const sim::Figure* figure : figures) {
    absl::StrAppend(&csv, ",", figure->key, ",", figure->key, "_margin_95");
  }
  csv += '\n';
  const auto add = [&](const PolicyResult& result, absl::string_view kind,
                       const GroupMetrics& group) {
    absl::StrAppend(&csv, sim::CsvText(study.experiment.sample->name), ",",
                    result.load ? absl::StrCat(*result.load) : "", ",", sim::CsvText(result.select),
                    ",", sim::CsvText(result.policy), ",", result.runs.size(), ",", kind, ",",
                    sim::CsvText(group.name), ",", group.metrics.jobs);
    for (const sim::Figure* figure : figures) {
      const auto cell = [&](const std::optional<Metrics>& metrics) {
        if (!metrics || (!kind.empty() && !IsOfGroups(figure))) return std::string();
        return absl::StrFormat("%.*f", figure->json_digits, figure->Of(*metrics));
      };
      absl::StrAppend(&csv, ",", cell(group.metrics), ",", cell(group.margin));
    }
    csv += '\n';
  };
  for (const PolicyResult& result : study.results) {
    add(result, "", {.metrics = result.mean, .margin = result.margin});
    if (const PolicyResult* always_on = AlwaysOnOf(study, result))
      add(result, "power",
          {.name = "always_on", .metrics = always_on->mean, .margin = always_on->margin});
    for (const Grouping& grouping : kGroupings) {
      if (!study.options.groups_by(grouping.kind)) continue;
      for (const GroupMetrics& group : result.*grouping.groups) add(result, grouping.kind, group);
    }
  }
  return csv;
}

std::string FormatSchedulesJson(std::span<const sim::Schedule> schedules,
                                const std::vector<std::string>& notes) {
  nlohmann::ordered_json list;
  for (const sim::Schedule& schedule : schedules) {
    nlohmann::ordered_json object;
    object["schedule"] = schedule.title;
    object["processors"] = schedule.capacity().cpus;
    const sim::Figures figures = FiguresOf(schedule);
    object = FiguresObject(figures, std::move(object));
    if (std::ranges::any_of(schedules,
                            [](const sim::Schedule& one) { return one.power.has_value(); }) &&
        (schedule.power || !sim::SavesPower(*schedule.config))) {
      AddFigures(FiguresNamed({"node_hours_saved", "powered_down_share", "power_ups"}),
                 figures.metrics, object);
    }
    object["dropped"] = schedule.dropped;
    object["notes"] = notes;
    object["partitions"] = GroupsObject(FiguresByPartition(schedule));
    object["accounts"] = GroupsObject(FiguresByAccount(schedule));
    list.push_back(std::move(object));
  }
  return JsonText(list);
}

}  // namespace hpcsched::cli
