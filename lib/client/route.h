#pragma once

#include <absl/status/statusor.h>

#include "client/session.h"
#include "protocol/network.h"

namespace hpcsched::client {

// The addresses of a step's nodes, and this user's key for it. A refusal is returned as the status.
absl::StatusOr<Route> FindRoute(Session& session, const RouteQuery& query);

}  // namespace hpcsched::client
