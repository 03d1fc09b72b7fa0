// Every node runs a job, a deep queue waits behind them, and the controller is killed and started.
#include <algorithm>
#include <atomic>
#include <cstdio>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "base/check.h"
#include "client/ask.h"
#include "os/machine.h"
#include "stand_in_nodes.h"
#include "test_bed.h"

namespace hpcsched::bench {
namespace {

constexpr int64_t kSubmittedTogether = 500;
constexpr size_t kSubmittingClients = 3;
constexpr int64_t kMemoryTargetMb = 1500;
constexpr absl::Duration kRestartTarget = absl::Seconds(10);

// Returns the controller's peak memory.
int64_t Milestone(const char* what, const TestBed& bed, absl::Time since) {
  const ProcessFigures now = bed.Measure();
  absl::PrintF("%-28s %8.2f %8.2f %10d %8d\n", what, absl::ToDoubleSeconds(os::SteadyNow() - since),
               now.cpu_seconds, now.resident_mb, now.peak_mb);
  std::fflush(stdout);
  return now.peak_mb;
}

JobRow RowOf(const TestBed& bed, int64_t id) {
  client::Session session = bed.Connect();
  const JobsQuery query = {.filter = {.ids = {{.id = JobId(id)}}}};
  return client::Ask(session, query).value().jobs.at(0);
}

// That of a login shell after `module load`, with one variable of its own.
SubmitRequest WholeNodeJob(int64_t kind) {
  constexpr int kVariables = 100;
  constexpr size_t kValueBytes = 150;
  static const std::vector<std::string> kModules = [] {
    std::vector<std::string> all;
    for (int i = 0; i < kVariables; ++i)
      all.push_back(absl::StrCat("MODULE_", i, "=", std::string(kValueBytes, 'v')));
    return all;
  }();
  SubmitRequest request = BatchJob(kind);
  request.components.front().resources.cpus_per_task = 32;
  std::vector<std::string> environment = {absl::StrCat("SAMPLE=", kind)};
  environment.insert(environment.end(), kModules.begin(), kModules.end());
  auto script = std::make_shared<BatchScript>(*request.script);
  script->environment = std::move(environment);
  request.script = std::move(script);
  return request;
}

}  // namespace

bool RunScale(int nodes, int64_t jobs, int64_t kinds) {
  const int64_t total = nodes + jobs;
  absl::PrintF("%d nodes, each running a job; %d jobs of %d kinds queued\n", nodes, jobs,
               std::min(jobs, kinds));
  absl::PrintF("%-28s %8s %8s %10s %8s\n", "", "wall s", "CPU s", "memory MB", "peak MB");
  absl::Time start = os::SteadyNow();
  TestBed bed(Transport::kUnix, nodes);
  const StandInNodes stand_ins(bed, nodes, StandInNodes::Jobs::kRunForEver);
  AwaitNodes(bed, stand_ins, nodes);
  Milestone("nodes connected", bed, start);

  const auto whole_node_job = [kinds](int64_t number) { return WholeNodeJob(number % kinds); };
  // Several clients, so that the core takes in jobs while the store writes others.
  std::atomic<int64_t> next = 0;
  std::vector<std::jthread> clients;
  while (clients.size() < kSubmittingClients) {
    clients.emplace_back([&] {
      for (int64_t first = 0; (first = next.fetch_add(kSubmittedTogether)) < total;)
        bed.Submit(first, std::min(total, first + kSubmittedTogether), whole_node_job);
    });
  }
  clients.clear();
  // The first in the queue is given a start once a forecast has been made.
  const auto is_planned = [&] { return RowOf(bed, nodes + 1).start.has_value(); };
  AwaitCondition([&] { return stand_ins.runs_begun() == nodes && is_planned(); });
  const int64_t filled_mb = Milestone("jobs queued", bed, start);

  bed.Kill();
  AwaitCondition([&] { return stand_ins.connected() == 0; });
  absl::PrintF("killed, with a store of %d MB\n", bed.StoreMegabytes());
  start = os::SteadyNow();
  bed.Start();
  HPCSCHED_CHECK(RowOf(bed, total).state == JobState::kPending);
  Milestone("answers a query", bed, start);
  AwaitNodes(bed, stand_ins, nodes);
  const absl::Duration restart = os::SteadyNow() - start;
  Milestone("nodes connected again", bed, start);
  AwaitCondition(is_planned);
  const int64_t restarted_mb = Milestone("queue planned again", bed, start);
  HPCSCHED_CHECK(stand_ins.runs_begun() == nodes && RowOf(bed, nodes).state == JobState::kRunning);
  const int64_t memory = std::max(filled_mb, restarted_mb);
  absl::PrintF("%d jobs took at most %d MB, and a restart %.1f s\n", jobs, memory,
               absl::ToDoubleSeconds(restart));
  return memory < kMemoryTargetMb && restart < kRestartTarget;
}

}  // namespace hpcsched::bench
