// scontrol create and delete NodeName=. The controller reads the keys as it reads slurm.conf.
#include <utility>

#include <absl/strings/str_cat.h>

#include "cli/scontrol/control.h"

namespace hpcsched::cli::views {

int CreateNodes(Control& control, std::span<const KeyedValue> assignments) {
  CreateNodesRequest request;
  for (const KeyedValue& given : assignments) {
    if (given.bare || given.op != KeyedValue::Operator::kSet) return control.RefuseKey(given);
    if (!Abbreviates(given.key, "NodeName", 3)) {
      request.settings.push_back({given.key, given.value});
    } else if (request.node_list.empty()) {
      request.node_list = given.value;
    } else {
      return control.RefuseKey(given, "the nodes are named once");
    }
  }
  return control.Change("Error creating the node(s)", std::move(request));
}

int DeleteNodes(Control& control, std::span<const KeyedValue> assignments) {
  if (assignments.size() > 1) return control.RefuseKey(assignments.back());
  const KeyedValue& given = assignments.front();
  return control.Change(absl::StrCat("delete_node ", given.Spelling()),
                        DeleteNodesRequest{.node_list = given.value});
}

}  // namespace hpcsched::cli::views
