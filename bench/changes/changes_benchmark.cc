// What a change to nodes or partitions costs the controller's core, by the number of nodes and of
// waiting jobs. Each node runs one job.
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <variant>

#include <absl/strings/str_cat.h>
#include <benchmark/benchmark.h>

#include "base/check.h"
#include "core/controller.h"

namespace hpcsched {
namespace {

class BusyCluster {
 public:
  BusyCluster(int64_t nodes, int64_t waiting)
      : config_(ParseConfig(
                    absl::StrCat("MaxJobCount=2000000\nMaxNodeCount=100000\nNodeName=n[1-", nodes,
                                 "] RealMemory=1000\nPartitionName=main Nodes=ALL Default=YES"))
                    .value()),
        core_(Controller::Create(config_, {.has_node_daemons = false}, {}, now_).value()) {
    const auto script = std::make_shared<const BatchScript>(BatchScript{.text = "#!/bin/sh\n"});
    for (int64_t job = 0; job < nodes + waiting; ++job) {
      Do(SubmitRequest{.components = {{.time_limit = absl::Minutes(10 + (job % 100))}},
                       .script = script});
    }
    core_->PlanNow(now_);
  }

  void Do(Request request) {
    last_ = last_.next();
    core_->Handle({.peer = PeerId(1),
                   .id = last_,
                   .caller = root_,
                   .request = std::move(request),
                   .config = config_},
                  now_);
    for (const ClientMessage& message : core_->TakeEffects().to_clients) {
      const auto* reply = std::get_if<ReplyTo>(&message);
      const auto* refusal = reply != nullptr ? std::get_if<Refusal>(&reply->reply) : nullptr;
      HPCSCHED_CHECK(refusal == nullptr, refusal->status.message());
    }
  }
  // All that a pass does before it plans.
  void BeginPass(benchmark::State& state) {
    std::unique_ptr<PlanTask> pass = core_->BeginPlan(now_, Forecasts::kPutOff);
    state.PauseTiming();
    core_->FinishPlan(std::move(pass), now_);
    state.ResumeTiming();
  }

 private:
  absl::Time now_ = absl::FromUnixSeconds(1'700'000'000);
  std::shared_ptr<const Identity> root_ =
      std::make_shared<const Identity>(Identity{.name = "root"});
  ConfigPtr config_;
  std::unique_ptr<Controller> core_;
  RequestId last_;
};

// Its name comes first, so that every other node gets another index.
Request CreateOrDelete(int64_t round) {
  if (round % 2 == 1) return DeleteNodesRequest{.node_list = "a1"};
  return CreateNodesRequest{.node_list = "a1", .settings = {{"State", "FUTURE"}}};
}
Request ChangePartition(int64_t round) {
  return EditPartitionRequest{.name = "main", .settings = {{"MaxTime", absl::StrCat(200 + round)}}};
}
Request Reconfigure(int64_t /*round*/) { return ReconfigureRequest{}; }

void Change(benchmark::State& state, Request (*change)(int64_t), bool with_next_pass) {
  BusyCluster cluster(state.range(0), state.range(1));
  for (int64_t round = 0; state.KeepRunning(); ++round) {
    cluster.Do(change(round));
    if (with_next_pass) cluster.BeginPass(state);
  }
}

void Sizes(benchmark::internal::Benchmark* runs) {
  runs->ArgNames({"nodes", "waiting"})
      ->Args({1000, 1000})
      ->Args({1000, 10'000})
      ->Args({1000, 100'000});
  runs->Args({10'000, 1000})->Iterations(10)->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(Change, node, CreateOrDelete, false)->Apply(Sizes);
BENCHMARK_CAPTURE(Change, partition, ChangePartition, false)->Apply(Sizes);
BENCHMARK_CAPTURE(Change, node_and_next_pass, CreateOrDelete, true)->Apply(Sizes);
BENCHMARK_CAPTURE(Change, reconfigure, Reconfigure, true)->Apply(Sizes);

}  // namespace
}  // namespace hpcsched
