// What each node costs the controller: its connections, its heartbeats and its part in a wide job.
#include <algorithm>
#include <cstdio>

#include <absl/strings/str_format.h>

#include "os/machine.h"
#include "stand_in_nodes.h"
#include "test_bed.h"

namespace hpcsched::bench {
namespace {

// Enough for the kernel's ticks of 10 ms.
constexpr int64_t kSharesTimed = 30'000;

// Prints the controller's CPU time from its making until Print, for each of so many items.
class Stretch {
 public:
  explicit Stretch(const ProcessFigures& before) : before_(before) {}

  void Print(absl::string_view what, const TestBed& bed, int64_t items) const {
    const ProcessFigures now = bed.Measure();
    const double scale = 1e6 / static_cast<double>(items);
    absl::PrintF("%-36s %8.2f %10.0f %14.0f\n", what,
                 absl::ToDoubleSeconds(os::SteadyNow() - start_),
                 (now.cpu_seconds - before_.cpu_seconds) * scale,
                 (now.core_seconds - before_.core_seconds) * scale);
    std::fflush(stdout);
  }

 private:
  ProcessFigures before_;
  absl::Time start_ = os::SteadyNow();
};

void PrintHeading() {
  absl::PrintF("%-36s %8s %10s %14s\n", "for each node", "wall s", "CPU us", "on the core us");
}

void TimeWideJobs(const TestBed& bed, const StandInNodes& stand_ins, int nodes) {
  const auto wide_job = [nodes](int64_t number) {
    SubmitRequest request = BatchJob(number);
    request.components.front().resources.min_nodes = nodes;
    return request;
  };
  const int64_t jobs = std::max<int64_t>(kSharesTimed / nodes, 1);
  const Stretch stretch(bed.Measure());
  for (int64_t job = 1; job <= jobs; ++job) {
    bed.Submit(job, job + 1, wide_job);
    AwaitCondition([&] { return stand_ins.runs_purged() == job * nodes; });
  }
  stretch.Print(absl::StrFormat("a job on all %d nodes (%d times)", nodes, jobs), bed,
                jobs * nodes);
}

}  // namespace

void RunWide(int nodes) {
  PrintHeading();
  for (const int count : {std::max(nodes / 10, 1), nodes}) {
    const TestBed bed(Transport::kUnix, count);
    const StandInNodes stand_ins(bed, count, StandInNodes::Jobs::kEndAtOnce);
    AwaitCondition([&] { return stand_ins.connected() == count; });
    TimeWideJobs(bed, stand_ins, count);
  }
}

void RunHosts(int nodes) {
  TestBed bed(Transport::kTls, nodes);
  const ProcessFigures alone = bed.Measure();
  const StandInNodes stand_ins(bed, nodes, StandInNodes::Jobs::kEndAtOnce);
  AwaitCondition([&] { return stand_ins.connected() == nodes; });
  absl::PrintF("each of %d hosts takes %d kB once it has connected\n", nodes,
               (bed.Measure().resident_mb - alone.resident_mb) * 1000 / nodes);

  bed.Kill();
  AwaitCondition([&] { return stand_ins.connected() == 0; });
  const Stretch restart({});
  bed.Start();
  AwaitNodes(bed, stand_ins, nodes);
  PrintHeading();
  restart.Print("its return after a restart", bed, nodes);
  TimeWideJobs(bed, stand_ins, nodes);

  bed.Reconfigure("SlurmdTimeout=15\n");
  AwaitCondition([&] { return stand_ins.heartbeats() >= nodes; });
  const Stretch heartbeats(bed.Measure());
  const int64_t before = stand_ins.heartbeats();
  AwaitCondition([&] { return stand_ins.heartbeats() >= before + nodes; });
  heartbeats.Print("a heartbeat", bed, stand_ins.heartbeats() - before);
}

}  // namespace hpcsched::bench
