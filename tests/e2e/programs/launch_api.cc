// Drives steps through the public launch API, and prints what came of each: launch_api CASE
// [WORD...]
#include <csignal>
#include <iostream>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "hpcsched/launch.h"

namespace hpcsched {
namespace {

// "RANK@NODE: OUTPUT" for each task that wrote something, and then the status.
void PrintRest(RunningStep& step) {
  std::map<uint32_t, std::string> output;
  while (const std::optional<StepEvent> event = step.Next()) {
    if (event->kind != StepEvent::Kind::kTaskEnded) output[event->rank] += event->data;
  }
  for (const auto& [rank, text] : output)
    std::cout << rank << '@' << step.NodeOf(rank) << ": " << text;
  std::cout << "status " << step.Wait().exit.shell_status() << '\n';
}

StepComponent Shell(std::string script) { return {.command = {"sh", "-c", std::move(script)}}; }

// A leader on n1, and two workers on n2 with a GPU each.
void Heterogeneous(const std::vector<std::string>& command) {
  const StepComponent leader{.request = {.resources = {.required_nodes = "n1"}},
                             .command = command};
  StepComponent workers{.command = command};
  workers.request.resources.tasks = 2;
  workers.request.resources.required_nodes = "n2";
  workers.request.resources.gres = {{.name = "gpu", .count = 1, .scope = GresScope::kTask}};
  RunningStep step = LaunchStep({leader, workers}, {}).value();
  PrintRest(step);
}

void Feed() {
  RunningStep step = LaunchStep({Shell("wc -c")}, {}).value();
  const std::string input(size_t{20} << 20, 'x');
  for (absl::string_view rest = input; !rest.empty(); step.Next(absl::Milliseconds(1))) {
    rest.remove_prefix(step.Write(rest));
  }
  step.CloseInput();
  PrintRest(step);
}

RunningStep Listener() {
  RunningStep step =
      LaunchStep(
          {Shell("trap 'echo heard; exit 4' USR1; echo up; while :; do sleep 0.05; done 2>&-")}, {})
          .value();
  step.Next();
  return step;
}

}  // namespace
}  // namespace hpcsched

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.at(0) == "heterogeneous") {
    hpcsched::Heterogeneous({words.begin() + 1, words.end()});
  } else if (words[0] == "feed") {
    hpcsched::Feed();
  } else {
    hpcsched::RunningStep step = hpcsched::Listener();
    if (words[0] == "drop") return 0;
    words[0] == "signal" ? step.Signal(SIGUSR1) : step.Cancel();
    hpcsched::PrintRest(step);
  }
  return 0;
}
