#pragma once

#include <absl/strings/string_view.h>

#include "hpcsched/config.h"
#include "protocol/supervisor.h"

namespace hpcsched::node {

// Its block, or the switches above the node, level by level from the top, and then the node itself.
TopologyAddress TopologyAddressOf(const Config& config, absl::string_view node);

}  // namespace hpcsched::node
