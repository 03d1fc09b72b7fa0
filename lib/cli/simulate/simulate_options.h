#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hpcsched/types.h"

namespace hpcsched::cli {

struct SimulateOptions {
  std::string trace;
  std::string workload;
  std::optional<int> jobs;
  std::optional<double> load;
  std::optional<int64_t> seed;
  std::optional<int> seeds;

  std::string config;
  std::optional<int> nodes;
  std::optional<int> cpus;
  std::optional<int> gpus;
  std::optional<Megabytes> memory;

  std::vector<std::string> policies;
  std::string select;
  std::optional<int> threads;

  bool json = false;
  std::string csv;
  std::string swf;
  std::string report;

  bool sizes_machine() const { return nodes || cpus || gpus || memory; }
};

}  // namespace hpcsched::cli
