// Reads of the cluster's state and history.
#pragma once

#include <utility>

#include <absl/status/statusor.h>

#include "client/session.h"
#include "protocol/queries.h"

namespace hpcsched::client {

// The answer shows everything that was acknowledged to anyone before the call.
absl::StatusOr<QueryReply> AskAny(Session& session, const Query& query);

// Ask<JobList>(session, JobsQuery{...}). A refusal is returned as its status.
template <typename Wanted>
absl::StatusOr<Wanted> Ask(Session& session, const Query& query) {
  absl::StatusOr<QueryReply> answer = AskAny(session, query);
  if (!answer.ok()) return std::move(answer).status();
  return Expect<Wanted>(*std::move(answer));
}

}  // namespace hpcsched::client
