#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <numeric>
#include <thread>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "hpcsched/simulate.h"
#include "sim/metrics/metrics.h"
#include "sim/workloads/bounds.h"

namespace hpcsched {
namespace {

absl::StatusOr<std::shared_ptr<SchedulingPolicy>> Instantiate(const NamedPolicy& policy) {
  if (!policy.make) return MakePolicy(policy.name);
  std::shared_ptr<SchedulingPolicy> made = policy.make();
  if (made != nullptr) return made;
  return absl::InvalidArgumentError(absl::StrCat("the maker of ", policy.name, " returned null"));
}

// The runs are numbered result by result, and threads take the next one that is left.
class StudyRunner {
 public:
  StudyRunner(const Study& study, ConfigPtr config, const ComparisonOptions& options)
      : study_(&study), config_(std::move(config)), options_(&options) {
    std::vector<std::optional<double>> loads(study.loads.begin(), study.loads.end());
    if (loads.empty()) loads.emplace_back();
    std::vector<NamedSelectPlugin> plugins = study.select_plugins;
    if (plugins.empty()) plugins.push_back({.plugin = options.select});
    for (const std::optional<double>& load : loads) {
      for (const NamedSelectPlugin& select : plugins) {
        for (const NamedPolicy& policy : options.policies) {
          cells_.push_back({load, &load == &loads.back(), select, &policy});
        }
      }
    }
    runs_.resize(cells_.size() * study.seeds.size());
  }

  absl::StatusOr<std::vector<PolicyResult>> Run() && {
    const auto wanted = static_cast<size_t>(std::max(
        options_->threads.value_or(static_cast<int>(std::thread::hardware_concurrency())), 1));
    {
      std::vector<std::jthread> others;
      for (size_t i = 1; i < std::min(wanted, runs_.size()); ++i) {
        others.emplace_back([this] { Work(); });
      }
      Work();
    }
    std::vector<PolicyResult> results;
    auto run = runs_.begin();
    for (const Cell& cell : cells_) {
      PolicyResult& result = results.emplace_back(
          PolicyResult{.policy = cell.policy->name, .load = cell.load, .select = cell.select.name});
      for (size_t i = 0; i < study_->seeds.size(); ++i, ++run) {
        ASSIGN_OR_RETURN(result.runs.emplace_back(), std::move(*run));
      }
      sim::Summarise(result);
    }
    return results;
  }

 private:
  struct Cell {
    std::optional<double> load;
    bool is_last_load = false;
    NamedSelectPlugin select;
    const NamedPolicy* policy = nullptr;
  };

  void Work() {
    const size_t seeds = study_->seeds.size();
    for (size_t run = next_++; run < runs_.size(); run = next_++) {
      runs_[run] = RunOne(cells_[run / seeds], run % seeds);
      // Every earlier run is taken, so this error is found before any run that is skipped.
      if (!runs_[run].ok()) next_ = runs_.size();
    }
  }

  absl::StatusOr<Simulation> RunOne(const Cell& cell, size_t seed) {
    ASSIGN_OR_RETURN(const std::shared_ptr<const Workload> workload,
                     study_->make_workload(cell.load, study_->seeds[seed]));
    if (workload == nullptr) return absl::InvalidArgumentError("make_workload returned null");
    const bool keeps_jobs =
        options_->keep_jobs || (study_->keep_sample && seed == 0 && cell.is_last_load);
    SimulationOptions options{.select = cell.select.plugin,
                              .keep_cpu_ranges = keeps_jobs,
                              .warm_up = options_->warm_up,
                              .checkpoint_interval = options_->checkpoint_interval,
                              .boot_time = options_->boot_time};
    ASSIGN_OR_RETURN(options.policy, Instantiate(*cell.policy));
    if (options_->on_progress) {
      options.on_progress = [this, all = std::max<size_t>(workload->jobs.size(), 1)](int64_t jobs) {
        const std::scoped_lock lock(progress_mutex_);
        runs_done_ += static_cast<double>(jobs) / static_cast<double>(all);
        options_->on_progress(std::min(runs_done_ / static_cast<double>(runs_.size()), 1.0));
      };
    }
    ASSIGN_OR_RETURN(Simulation simulation, Simulate(*workload, config_, options));
    if (!keeps_jobs) {
      simulation.jobs = std::vector<SimulatedJob>();
      simulation.earlier_runs = std::vector<SimulatedJob>();
    }
    return simulation;
  }

  const Study* study_;
  ConfigPtr config_;
  const ComparisonOptions* options_;
  std::vector<Cell> cells_;
  std::vector<absl::StatusOr<Simulation>> runs_;
  std::atomic<size_t> next_ = 0;
  std::mutex progress_mutex_;
  double runs_done_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<PolicyResult>> RunStudy(const Study& study, const ConfigPtr& config,
                                                   const ComparisonOptions& options) {
  if (config == nullptr) return absl::InvalidArgumentError("a comparison needs a configuration");
  if (!study.make_workload || study.seeds.empty() || options.policies.empty()) {
    return absl::InvalidArgumentError("a comparison needs a workload and a policy");
  }
  double runs = 1;
  for (const size_t count : {study.loads.size(), study.seeds.size(), study.select_plugins.size(),
                             options.policies.size()}) {
    runs *= static_cast<double>(std::max<size_t>(count, 1));
  }
  if (runs > sim::kMaxStudyRuns) {
    return absl::InvalidArgumentError(
        absl::StrCat("a study may have at most ", sim::kMaxStudyRuns, " runs"));
  }
  // A misspelt name should not wait for the runs before it.
  for (const NamedPolicy& policy : options.policies) {
    if (!policy.make) RETURN_IF_ERROR(MakePolicy(policy.name).status());
  }
  ASSIGN_OR_RETURN(std::vector<PolicyResult> results, StudyRunner(study, config, options).Run());
  if (options.on_progress) options.on_progress(1);
  return results;
}

absl::StatusOr<std::vector<PolicyResult>> ComparePolicies(std::span<const Workload> workloads,
                                                          const ConfigPtr& config,
                                                          const ComparisonOptions& options) {
  Study study{.make_workload =
                  [workloads](std::optional<double>, uint64_t index) {
                    return std::shared_ptr<const Workload>(std::shared_ptr<void>(),
                                                           &workloads[index]);
                  },
              .seeds = std::vector<uint64_t>(workloads.size())};
  std::iota(study.seeds.begin(), study.seeds.end(), 0);
  return RunStudy(study, config, options);
}

}  // namespace hpcsched
