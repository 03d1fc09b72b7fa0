// Bitstring, select and backfill inside a program that keeps its own clock and runs no daemon.
#include <hpcsched/backfill.h>
#include <hpcsched/bitstring.h>
#include <hpcsched/config.h>
#include <hpcsched/select.h>

#include <iostream>
#include <map>
#include <utility>
#include <vector>

namespace {

constexpr absl::Time kMorning = absl::UnixEpoch();

absl::Status SubmitJobs(hpcsched::Scheduler& scheduler) {
  // Job 2 has to wait for job 1. Job 3 would delay it, but job 4 ends in time.
  const std::vector<std::pair<int, int>> nodes_and_minutes = {{3, 60}, {4, 60}, {1, 90}, {1, 30}};
  hpcsched::JobId id;
  for (const auto& [nodes, minutes] : nodes_and_minutes) {
    id = id.next();
    absl::Status queued = scheduler.Submit(
        id, {.resources = {.min_nodes = nodes}, .time_limit = absl::Minutes(minutes)}, kMorning);
    if (!queued.ok()) return queued;
  }
  return absl::OkStatus();
}

// Every job runs to its limit.
absl::Status RunJobs(const hpcsched::Config& config, hpcsched::Scheduler& scheduler) {
  std::multimap<absl::Time, hpcsched::JobId> ends;
  for (absl::Time now = kMorning;; now = ends.begin()->first) {
    for (; !ends.empty() && ends.begin()->first == now; ends.erase(ends.begin())) {
      if (absl::Status freed = scheduler.Finish(ends.begin()->second); !freed.ok()) return freed;
    }
    for (const hpcsched::JobStart& start : scheduler.Plan(now).starts) {
      hpcsched::Bitstring nodes(config.node_count());
      for (const hpcsched::NodeShare& share : start.allocation.nodes) nodes.Set(share.node.value());
      std::cout << "minute " << absl::ToInt64Minutes(now - kMorning) << ": job " << start.job
                << " on " << config.FormatNodes(nodes) << (start.backfilled ? ", backfilled" : "")
                << '\n';
      ends.emplace(now + start.time_limit, start.job);
    }
    if (ends.empty()) return absl::OkStatus();
  }
}

absl::Status Run() {
  const auto config =
      hpcsched::ParseConfig("NodeName=n[1-4] CPUs=8\nPartitionName=main Nodes=ALL Default=YES");
  if (!config.ok()) return config.status();
  const auto whole_nodes = hpcsched::MakeSelectPlugin("linear");
  if (!whole_nodes.ok()) return whole_nodes.status();
  auto scheduler = hpcsched::Scheduler::Create(
      *config,
      {.policy = hpcsched::MakeBackfillPolicy({.reservation_depth = 1}), .select = *whole_nodes});
  if (!scheduler.ok()) return scheduler.status();
  const absl::Status submitted = SubmitJobs(*scheduler);
  return submitted.ok() ? RunJobs(**config, *scheduler) : submitted;
}

}  // namespace

int main() {
  const absl::Status status = Run();
  if (!status.ok()) std::cerr << "plan_without_daemon: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
