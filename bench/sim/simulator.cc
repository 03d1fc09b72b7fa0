// Whole simulations through the controller's core, by policy, load and number of jobs.
#include <benchmark/benchmark.h>

#include "hpcsched/simulate.h"

namespace hpcsched {
namespace {

void Replay(benchmark::State& state, const char* model, const char* policy, double load) {
  const Workload workload =
      GenerateWorkload({.model = model, .jobs = state.range(0), .load = load}).value();
  const ConfigPtr config = MakeConfig(MachineOfModel(model).value()).value();
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(
        Simulate(workload, config, {.policy = MakePolicy(policy).value()}).value());
  }
  state.SetItemsProcessed(state.iterations() * state.range(0));
}

void Short(benchmark::internal::Benchmark* run) { run->Arg(20'000)->Unit(benchmark::kMillisecond); }
void Tenfold(benchmark::internal::Benchmark* run) {
  run->Arg(3'000)->Arg(30'000)->Unit(benchmark::kMillisecond);
}
void Growing(benchmark::internal::Benchmark* run) {
  run->Arg(100'000)->Arg(1'000'000)->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(Replay, lublin_easy, "lublin", "easy", 0.8)->Apply(Growing);
BENCHMARK_CAPTURE(Replay, lublin_conservative, "lublin", "conservative", 0.8)->Apply(Short);
BENCHMARK_CAPTURE(Replay, lublin_adaptive, "lublin", "adaptive", 0.8)->Apply(Short);
BENCHMARK_CAPTURE(Replay, overloaded_easy, "lublin", "easy", 2)->Apply(Tenfold);
BENCHMARK_CAPTURE(Replay, overloaded_backfill, "lublin", "backfill", 2)->Apply(Tenfold);
BENCHMARK_CAPTURE(Replay, overloaded_gpus_backfill, "gpu-training", "backfill", 2)->Apply(Tenfold);
BENCHMARK_CAPTURE(Replay, overloaded_adaptive, "lublin", "adaptive", 1.5)->Apply(Short);
BENCHMARK_CAPTURE(Replay, gpu_training_easy, "gpu-training", "easy", 0.8)->Apply(Short);
BENCHMARK_CAPTURE(Replay, high_throughput_easy, "high-throughput", "easy", 0.8)->Apply(Short);

}  // namespace
}  // namespace hpcsched
