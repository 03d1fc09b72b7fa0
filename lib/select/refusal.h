// Why a request can never run. Each is InvalidArgument: Slurm's line, which tools match, then a
// newline and the cause.
#pragma once

#include <absl/status/status.h>
#include <absl/strings/string_view.h>

#include "select/demand.h"
#include "select/inventory.h"

namespace hpcsched::selection {

absl::Status RefuseNodes(absl::string_view cause);
absl::Status RefuseNodeCount(absl::string_view cause);
absl::Status RefuseNodeName(absl::string_view cause);
absl::Status RefuseGres(absl::string_view cause);
absl::Status RefuseUnknownGres(const Config& config, const GresRequest& gres);

// For a demand that does not fit an idle cluster: which resource is short, and by how much.
absl::Status ExplainMisfit(const Inventory& inventory, const Demand& demand);

}  // namespace hpcsched::selection
