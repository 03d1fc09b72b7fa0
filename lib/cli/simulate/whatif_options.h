#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/time/time.h>

namespace hpcsched::cli {

struct WhatIfOptions {
  bool history = false;
  std::string from;
  std::string to;
  std::optional<double> share_of_limit;
  std::optional<absl::Duration> without_limit;

  std::string config;
  std::vector<std::string> lines;
  std::optional<int> added_nodes;
  std::string model_node;
  std::string drained_nodes;
  std::string resumed_nodes;
  std::optional<absl::Duration> suspend_time;  // Infinite for never.
  std::optional<absl::Duration> boot_time;
  std::vector<std::string> policies;

  bool json = false;
  std::string csv;
  std::string report;

  bool replays() const { return history || !from.empty() || !to.empty(); }
};

}  // namespace hpcsched::cli
