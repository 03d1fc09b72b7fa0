#include "faults/power_storm.h"

#include <array>

#include <absl/strings/str_cat.h>

namespace hpcsched::test {

bool SavesPower(uint64_t seed) { return seed % 13 < 4; }

std::string PowerLines(uint64_t seed, uint64_t variant) {
  if (!SavesPower(seed)) return "";
  return absl::StrCat(
      "ResumeProgram=/r\nSuspendProgram=/s\nResumeFailProgram=/f\nSuspendTime=5\nSuspendTimeout=5\n"
      "ResumeTimeout=90\nSuspendExcNodes=n[1-2]\n",
      seed % 13 == 0 ? "ResumeRate=1\nSlurmctldParameters=idle_on_node_suspend\n" : "",
      seed % 13 == 1 && variant % 5 != 0 ? "SlurmctldParameters=max_powered_nodes=3\n" : "");
}

UpdateNodesRequest SomePowerCommand(absl::FunctionRef<int(size_t)> below) {
  constexpr std::array kCommands = {NodeCommand::kPowerUp, NodeCommand::kPowerDown,
                                    NodeCommand::kPowerDownAsap, NodeCommand::kPowerDownForce};
  return {.node_list = absl::StrCat("n", 1 + below(4)),
          .command = kCommands.at(static_cast<size_t>(below(kCommands.size())))};
}

}  // namespace hpcsched::test
