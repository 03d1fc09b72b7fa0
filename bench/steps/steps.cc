// The cost of placing a step, by the number of nodes in its job.
#include <cstdint>
#include <vector>

#include <absl/strings/str_cat.h>
#include <benchmark/benchmark.h>

#include "select/steps/step_placer.h"

namespace hpcsched {
namespace {

constexpr int kCpusPerNode = 64;

struct WholeCluster {
  explicit WholeCluster(int64_t nodes)
      : config(ParseConfig(absl::StrCat("NodeName=n[1-", nodes, "] CPUs=", kCpusPerNode)).value()) {
    for (uint32_t node = 0; node < nodes; ++node) {
      allocation.nodes.push_back({.node = NodeIndex(node), .cpus = Bitstring::Full(kCpusPerNode)});
    }
  }

  ConfigPtr config;
  JobRequest job;
  Allocation allocation;
};

StepRequest SingleTask() {
  return {.resources = {.min_nodes = 1, .tasks = 1}, .sharing = StepSharing::kExact};
}

void StepOnEveryCpu(benchmark::State& state) {
  const WholeCluster cluster(state.range(0));
  const StepRequest step{.resources = {.tasks = static_cast<int>(state.range(0)) * kCpusPerNode}};
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(
        StepPlacer(*cluster.config, cluster.job, cluster.allocation).Place(step).value());
  }
}
BENCHMARK(StepOnEveryCpu)->Arg(4)->Arg(3266)->Arg(100'000)->Unit(benchmark::kMicrosecond);

// As the controller does it: the running steps are counted anew for each request.
void SmallStepBesideOthers(benchmark::State& state) {
  const WholeCluster cluster(state.range(0));
  const StepRequest step = SingleTask();
  StepPlacer filler(*cluster.config, cluster.job, cluster.allocation);
  std::vector<StepLayout> running;
  while (std::ssize(running) < state.range(1)) {
    filler.Hold(running.emplace_back(filler.Place(step).value()));
  }
  while (state.KeepRunning()) {
    StepPlacer placer(*cluster.config, cluster.job, cluster.allocation);
    for (const StepLayout& layout : running) placer.Hold(layout);
    benchmark::DoNotOptimize(placer.Place(step).value());
  }
}
BENCHMARK(SmallStepBesideOthers)
    ->ArgNames({"nodes", "running"})
    ->Args({4, 15})
    ->Args({3266, 0})
    ->Args({1000, 2000})
    ->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace hpcsched
