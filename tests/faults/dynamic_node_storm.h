// Nodes that come and go in a storm, and changes of nodes and partitions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>

#include "protocol/requests.h"

namespace hpcsched::test {

// Hosts whose nodes come and go. The first moves the indices of all others.
std::vector<std::string> DynamicHosts(uint64_t seed);
JoinRequest Registration(const std::string& host, int cpus);
// For a seed that has such hosts. `below` gives a number below its argument.
Request SomeChangeOfNodes(uint64_t seed, absl::FunctionRef<int(size_t)> below);

}  // namespace hpcsched::test
