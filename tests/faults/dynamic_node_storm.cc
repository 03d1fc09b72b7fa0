#include "faults/dynamic_node_storm.h"

#include <absl/strings/str_cat.h>

namespace hpcsched::test {

std::vector<std::string> DynamicHosts(uint64_t seed) {
  return seed % 11 < 3 ? std::vector<std::string>{"m1", "o1"} : std::vector<std::string>();
}

JoinRequest Registration(const std::string& host, int cpus) {
  return {.role = JoinAs::kNew,
          .host = host,
          .settings = {{"CPUs", absl::StrCat(cpus)},
                       {"RealMemory", "1000"},
                       {"Gres", "gpu:2"},
                       {"Feature", "rented"}}};
}

Request SomeChangeOfNodes(uint64_t seed, absl::FunctionRef<int(size_t)> below) {
  const std::vector<std::string> hosts = DynamicHosts(seed);
  const std::string& host = hosts[static_cast<size_t>(below(hosts.size()))];
  const int roll = below(12);
  if (roll < 5) return Registration(host, below(4) == 0 ? 3 : 2);
  if (roll < 8) return DeleteNodesRequest{.node_list = host};
  if (roll == 8) {
    CreateNodesRequest create{.node_list = host, .settings = Registration(host, 2).settings};
    create.settings.push_back({"State", "FUTURE"});
    return create;
  }
  if (roll == 9) {
    return UpdateNodesRequest{.node_list = absl::StrCat(host, ",n2"),
                              .settings = {{"Weight", absl::StrCat(below(3))}}};
  }
  if (roll == 10)
    return UpdateNodesRequest{.node_list = host, .command = NodeCommand::kDown, .reason = "storm"};
  return EditPartitionRequest{.name = "high",
                              .settings = {{"State", below(3) == 0 ? "DOWN" : "UP"},
                                           {"PriorityTier", below(2) == 0 ? "2" : "3"}}};
}

}  // namespace hpcsched::test
