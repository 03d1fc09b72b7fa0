// Where in history a time or a user is to be looked for. For each 1,024 job ids, `run_spans` has
// the extremes of their runs: one row for each user among them, and one for all. An index of `runs`
// would cost each job a random page, and would not give the runs in the order of their ids.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "core/query/answer.h"
#include "store/database.h"

namespace hpcsched::store {

struct RunSpan {
  int64_t first = 0;  // Keys of `runs`.
  int64_t last = 0;
  JobId family;  // The lowest id of its jobs, their arrays and their heterogeneous leaders.
};

// After these jobs, which are in order, have reached `runs`.
absl::Status AddToSpans(Database& database, std::span<const JobId> jobs);
absl::Status AddAllToSpans(Database& database);
// After the runs that ended before that second have been deleted.
absl::Status DropEmptySpans(Database& database, int64_t before);

// In order and apart. Every run of history that is in the scope, whatever its ids, is in one.
absl::StatusOr<std::vector<RunSpan>> SpansOf(Database& database, const HistoryScope& scope);

}  // namespace hpcsched::store
