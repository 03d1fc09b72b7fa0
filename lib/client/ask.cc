#include "client/ask.h"

#include "base/status_macros.h"
#include "wire/codec.h"

namespace hpcsched::client {

absl::StatusOr<QueryReply> AskAny(Session& session, const Query& query) {
  ASSIGN_OR_RETURN(const absl::string_view answer, session.Exchange(wire::Encode(query)));
  return wire::Decode<QueryReply>(answer);
}

}  // namespace hpcsched::client
