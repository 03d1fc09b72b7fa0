#include "client/route.h"

#include "base/status_macros.h"
#include "wire/codec.h"

namespace hpcsched::client {

absl::StatusOr<Route> FindRoute(Session& session, const RouteQuery& query) {
  ASSIGN_OR_RETURN(const absl::string_view answer,
                   session.Exchange(wire::Encode(query), kRouteFrame));
  ASSIGN_OR_RETURN(Route route, wire::Decode<Route>(answer));
  RETURN_IF_ERROR(route.refusal);
  return route;
}

}  // namespace hpcsched::client
