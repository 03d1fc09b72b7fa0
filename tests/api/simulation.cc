// simulate.h.
#include <hpcsched/simulate.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include <absl/strings/match.h>

#include "expect.h"

namespace api {
namespace {

using absl::Seconds;
using hpcsched::Simulation;
using hpcsched::Workload;

// The third job passes the second and overruns its limit; the fourth fits no machine of two nodes.
Workload FourJobs() {
  return {.name = "four",
          .jobs = {{.id = "1",
                    .submit = Seconds(0),
                    .run_time = Seconds(600),
                    .time_limit = Seconds(600),
                    .cpus = 4,
                    .gpus = 1,
                    .memory = hpcsched::Megabytes(10),
                    .nodes = 1,
                    .user = hpcsched::UserId(7),
                    .partition = "absent",
                    .name = "first"},
                   {.id = "2", .run_time = Seconds(600), .time_limit = Seconds(600), .cpus = 8},
                   {.id = "3", .run_time = Seconds(900), .time_limit = Seconds(300), .cpus = 4},
                   {.id = "4", .run_time = Seconds(1), .cpus = 9}},
          .machine = hpcsched::Machine{.nodes = 2,
                                       .cpus_per_node = 4,
                                       .gpus_per_node = 1,
                                       .memory_per_node = hpcsched::Megabytes(100)},
          .dropped = {{"unreadable", 5}}};
}

void CheckMetrics(const hpcsched::Metrics& metrics) {
  EXPECT(metrics.jobs == 3 && metrics.mean_wait == Seconds(200) &&
         metrics.max_wait == Seconds(600));
  EXPECT(std::abs(metrics.mean_bounded_slowdown - (4.0 / 3)) < 1e-9);
  EXPECT(metrics.makespan == Seconds(1200) && metrics.utilisation == 0.875);
  EXPECT(metrics.gpu_utilisation == 0.25 && std::abs(metrics.backfilled_share - (1.0 / 3)) < 1e-9);
  EXPECT(metrics.planning_time > absl::ZeroDuration());
}

void CheckTraces(const Workload& workload, const Simulation& simulation) {
  EXPECT(absl::StartsWith(hpcsched::FormatJobsCsv(workload, simulation), "job_id,"));
  const std::string swf = hpcsched::FormatSwf(workload, simulation);
  const Workload parsed = hpcsched::ParseTrace(swf, "folder/again.swf").value();
  EXPECT(parsed.jobs.size() == 3 && parsed.jobs[1].cpus == 8);
  EXPECT(absl::StartsWith(parsed.name, "again"));
  std::ofstream("api.swf") << swf;
  EXPECT(hpcsched::ReadTrace("api.swf").value().jobs.at(0).user == hpcsched::UserId(7));
  std::filesystem::remove("api.swf");
  EXPECT(absl::StartsWith(hpcsched::ParseTrace(swf + "4 x\n", "bad").status().message(), "bad:"));
  const Workload rounded =
      hpcsched::ParseTrace("1 0 0 10.5 2 -1 -1 2 20 -1 1 1 1 1 1 1 -1 -1\n", "short").value();
  EXPECT(!rounded.notes.empty());
}

void CheckReplay() {
  const Workload workload = FourJobs();
  int64_t over = 0;
  const Simulation simulation =
      hpcsched::Simulate(workload, hpcsched::MakeConfig(*workload.machine).value(),
                         {.policy = hpcsched::MakePolicy("easy").value(),
                          .select = hpcsched::MakeSelectPlugin("cons_tres").value(),
                          .keep_cpu_ranges = true,
                          .on_progress = [&over](int64_t jobs) { over += jobs; }})
          .value();
  const hpcsched::DroppedJobs& dropped = simulation.dropped;
  EXPECT(simulation.cpus == 8 && over == 4 && dropped.size() == 2 && dropped.at("unreadable") == 5);
  CheckMetrics(simulation.metrics);
  const hpcsched::SimulatedJob& third = simulation.jobs.at(2);
  EXPECT(third.position == 2 && third.start == Seconds(0) && third.end == Seconds(300));
  EXPECT(third.run_time == Seconds(300) && third.backfilled && !third.completed);
  EXPECT(third.cpu_ranges == "4-7");
  CheckTraces(workload, simulation);
  EXPECT(absl::IsInvalidArgument(hpcsched::MakeConfig({.nodes = 0}).status()));
  EXPECT(absl::IsInvalidArgument(hpcsched::Simulate(workload, nullptr).status()));
}

void CheckComparison() {
  const hpcsched::Machine machine = hpcsched::MachineOfModel("lublin").value();
  const hpcsched::ConfigPtr config = hpcsched::MakeConfig(machine).value();
  std::vector<Workload> workloads;
  for (const uint64_t seed : {1, 2}) {
    workloads.push_back(
        hpcsched::GenerateWorkload(
            {.model = "lublin", .jobs = 100, .load = 0.9, .seed = seed, .machine = machine})
            .value());
  }
  EXPECT(absl::IsNotFound(hpcsched::GenerateWorkload({.model = "none"}).status()));
  const absl::Duration last_submit = workloads[0].jobs.back().submit;
  EXPECT(last_submit != workloads[1].jobs.back().submit);
  EXPECT(hpcsched::ScaleLoad(workloads[0], *config, 1.8).ok());
  EXPECT(workloads[0].jobs.back().submit < last_submit);

  double done = 0;
  const hpcsched::ComparisonOptions options = {
      .policies = {{.name = "fcfs"},
                   {.name = "mine", .make = [] { return hpcsched::MakePolicy("easy").value(); }}},
      .select = hpcsched::MakeSelectPlugin("cons_tres").value(),
      .threads = 2,
      .keep_jobs = true,
      .on_progress = [&done](double share) { done = share; }};
  const std::vector<hpcsched::PolicyResult> results =
      hpcsched::ComparePolicies(workloads, config, options).value();
  const hpcsched::PolicyResult& mine = results.at(1);
  EXPECT(done == 1 && mine.policy == "mine" && mine.runs.at(1).jobs.size() == 100);
  EXPECT(mine.mean.mean_wait < results[0].mean.mean_wait && mine.margin->utilisation > 0);
  EXPECT(absl::IsInvalidArgument(hpcsched::ComparePolicies(workloads, nullptr, options).status()));
}

}  // namespace

void CheckSimulation() {
  CheckReplay();
  CheckComparison();
}

}  // namespace api
