#pragma once

#include <string>

#include "core/query/answer.h"

namespace hpcsched {

// The cluster's state and the controller's counters, in Prometheus's text format. It names no user
// and no job.
std::string MetricsText(const QueryContext& context);

}  // namespace hpcsched
