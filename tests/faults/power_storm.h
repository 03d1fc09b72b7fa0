// Power saving in a storm: its settings and its commands.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <absl/functional/function_ref.h>

#include "protocol/requests.h"

namespace hpcsched::test {

bool SavesPower(uint64_t seed);
// For slurm.conf. Under variant 0 every job can have its nodes powered up.
std::string PowerLines(uint64_t seed, uint64_t variant);
// `below` gives a number below its argument.
UpdateNodesRequest SomePowerCommand(absl::FunctionRef<int(size_t)> below);

}  // namespace hpcsched::test
