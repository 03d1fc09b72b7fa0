// What a query costs the controller as the queue grows. The selections find the same ten jobs in
// every queue.
#include <cstdint>
#include <memory>
#include <string>
#include <variant>

#include <benchmark/benchmark.h>

#include "core/query/answer.h"

namespace hpcsched {
namespace {

constexpr uint32_t kSelected = 10;

Snapshot QueueOf(uint32_t jobs) {
  const auto many = std::make_shared<Identity>(Identity{.user = UserId(1000)});
  const auto few = std::make_shared<Identity>(Identity{.user = UserId(1001)});
  JobTable table;
  for (uint32_t id = 1; id <= jobs; ++id) {
    const bool selected = id % (jobs / kSelected) == 0;
    const JobRequest request{.name = selected ? "rare" : "job" + std::to_string(id),
                             .partitions = {selected ? "small" : "main"}};
    table.Insert({.id = JobId(id),
                  .owner = selected ? few : many,
                  .request = std::make_shared<JobRequest>(request),
                  .priority = jobs - id + 1});
  }
  return {.config = ParseConfig("NodeName=n1\nPartitionName=main Nodes=ALL").value(),
          .jobs = table.Snapshot()};
}

void List(benchmark::State& state, const JobFilter& filter) {
  const Snapshot snapshot = QueueOf(static_cast<uint32_t>(state.range(0)));
  const Identity caller;
  size_t found = 0;
  for ([[maybe_unused]] auto round : state) {
    JobsQuery query{.filter = filter, .alike = true};
    found = 0;
    do {
      const auto page = std::get<JobList>(Answer(query, {.snapshot = snapshot, .caller = caller}));
      found += page.jobs.size() + page.alike.jobs.size();
      query.after = page.more;
    } while (query.after);
  }
  state.counters["jobs"] = static_cast<double>(found);
}

void Depths(benchmark::internal::Benchmark* runs) {
  runs->Arg(1000)->Arg(10'000)->Arg(100'000)->Unit(benchmark::kMicrosecond);
}

BENCHMARK_CAPTURE(List, by_id, {.ids = {{.id = JobId(500)}}})->Apply(Depths);
BENCHMARK_CAPTURE(List, by_user, {.users = {UserId(1001)}})->Apply(Depths);
BENCHMARK_CAPTURE(List, by_name, {.names = {"rare"}})->Apply(Depths);
BENCHMARK_CAPTURE(List, by_partition, {.partitions = {"small"}})->Apply(Depths);
BENCHMARK_CAPTURE(List, running, {.states = {JobState::kRunning}})->Apply(Depths);
BENCHMARK_CAPTURE(List, everything, {})->Apply(Depths);

}  // namespace
}  // namespace hpcsched
