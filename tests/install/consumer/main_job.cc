// A heterogeneous step and a simulation, through the library. It needs a cluster of three nodes.
#include <hpcsched/launch.h>
#include <hpcsched/simulate.h>

#include <iostream>
#include <optional>
#include <string>
#include <vector>

int main() {
  const std::vector<std::string> task = {"sh", "-c",
                                         "echo rank $SLURM_PROCID: ${CUDA_VISIBLE_DEVICES:-none}"};
  hpcsched::RunningStep step =
      hpcsched::LaunchStep({{.request = {.resources = {.min_nodes = 2}}, .command = task},
                            {.request = {.resources = {.gres = {{.count = 2}}}}, .command = task}})
          .value();
  while (const std::optional<hpcsched::StepEvent> event = step.Next()) std::cout << event->data;

  const hpcsched::Workload workload = hpcsched::GenerateWorkload({.jobs = 200}).value();
  const hpcsched::Simulation simulation =
      hpcsched::Simulate(workload, hpcsched::MakeConfig(*workload.machine).value()).value();
  std::cout << "simulated " << simulation.metrics.jobs << " jobs\n";
  return step.Wait().exit.shell_status();
}
