#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hpcsched/simulate.h"

namespace hpcsched::cli {

struct SimulateOptions {
  std::string trace;
  std::string workload;
  std::optional<int> jobs;
  std::string columns;
  std::optional<double> flops;
  std::optional<bool> realistic_users;
  std::vector<double> loads;
  std::optional<int64_t> seed;
  std::optional<int> seeds;
  std::optional<Estimates> estimates;
  std::optional<double> moldable_share;
  std::optional<absl::Duration> time_between_failures;
  std::optional<absl::Duration> repair;
  std::optional<absl::Duration> checkpoint_interval;
  std::optional<absl::Duration> suspend_time;  // Infinite for never.
  std::optional<absl::Duration> boot_time;
  WarmUp warm_up;

  std::string config;
  std::optional<int> nodes;
  std::optional<int> cpus;
  std::optional<int> gpus;
  std::optional<Megabytes> memory;

  std::vector<std::string> policies;
  std::vector<std::string> select_plugins;
  std::optional<int> threads;

  bool json = false;
  std::vector<std::string> figures;  // Their keys, or "all".
  std::vector<std::string> groups;
  std::string summary;
  std::string csv;
  std::string swf;
  std::string report;

  bool sizes_machine() const { return nodes || cpus || gpus || memory; }
  bool groups_by(absl::string_view kind) const { return std::ranges::count(groups, kind) > 0; }
};

}  // namespace hpcsched::cli
