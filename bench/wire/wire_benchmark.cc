// The largest message of everyday use: the rows of a deep queue.
#include <string>

#include <absl/strings/str_cat.h>
#include <benchmark/benchmark.h>

#include "protocol/queries.h"
#include "wire/codec.h"

namespace hpcsched {
namespace {

QueryReply QueueOf(int64_t jobs) {
  JobList list;
  for (uint32_t id = 1; id <= jobs; ++id) {
    list.jobs.push_back({.id = JobId(id),
                         .reason = Reason::kPriority,
                         .nodes = 1,
                         .time_limit = absl::Hours(1),
                         .name = absl::StrCat("job", id),
                         .partition = "main"});
  }
  return list;
}

void EncodeQueue(benchmark::State& state) {
  const QueryReply reply = QueueOf(state.range(0));
  for ([[maybe_unused]] auto round : state) benchmark::DoNotOptimize(wire::Encode(reply));
  state.SetItemsProcessed(state.iterations() * state.range(0));
}
BENCHMARK(EncodeQueue)->Arg(2'000)->Arg(20'000)->Unit(benchmark::kMillisecond);

void DecodeQueue(benchmark::State& state) {
  const std::string bytes = wire::Encode(QueueOf(state.range(0)));
  for ([[maybe_unused]] auto round : state)
    benchmark::DoNotOptimize(wire::Decode<QueryReply>(bytes).value());
  state.SetItemsProcessed(state.iterations() * state.range(0));
  state.counters["bytes"] = static_cast<double>(bytes.size());
}
BENCHMARK(DecodeQueue)->Arg(2'000)->Arg(20'000)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace hpcsched
