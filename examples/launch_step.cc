// Allocates two nodes and launches a step on them, as salloc and srun would:
//
//   build/bin/hpcsched run --nodes 2 -- build/examples/launch_step
#include <hpcsched/client.h>
#include <hpcsched/launch.h>

#include <iostream>
#include <optional>

namespace {

int Fail(const absl::Status& status) {
  std::cerr << "launch_step: " << status.message() << '\n';
  return 1;
}

}  // namespace

int main() {
  hpcsched::Client client;
  const absl::StatusOr<hpcsched::GrantedJob> job =
      client.Allocate({{.name = "example",
                        .resources = {.min_nodes = 2, .tasks_per_node = 2},
                        .time_limit = absl::Minutes(5)}});
  if (!job.ok()) return Fail(job.status());
  std::cout << "job " << job->id << " has " << job->node_lists.front() << '\n';

  // The step asks for nothing, so it takes the shape of its job: four tasks.
  absl::StatusOr<hpcsched::RunningStep> step = hpcsched::LaunchStep(
      {{.command = {"sh", "-c", "echo hello from $SLURMD_NODENAME"}}}, {.job = job->id});
  if (!step.ok()) return Fail(step.status());
  while (const std::optional<hpcsched::StepEvent> event = step->Next()) {
    if (event->kind != hpcsched::StepEvent::Kind::kTaskEnded) {
      std::cout << "rank " << event->rank << ": " << event->data;
    }
  }

  const hpcsched::ExitStatus exit = step->Wait().exit;
  const absl::Status released = client.Release(job->id, exit);
  return released.ok() ? exit.shell_status() : Fail(released);
}
