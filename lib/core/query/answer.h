// Answers queries from a snapshot. It changes nothing, so any number of threads may do so at once.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "core/state/snapshot.h"
#include "protocol/queries.h"

namespace hpcsched {

// What an index can narrow a search of history to. Records outside it do no harm.
struct HistoryScope {
  // Records whose own id, array or heterogeneous leader is one of these. Any, if empty.
  std::vector<JobId> ids;
  std::vector<UserId> users;               // Any, if empty.
  absl::Time from = absl::InfinitePast();  // Not those that ended before this...
  absl::Time to = absl::InfiniteFuture();  // ...or were submitted after this.
  std::optional<JobId> after;              // Only higher ids.
  // With `ids`: of their arrays, only the elements from the first to the last of these.
  IndexSet elements{};
};

// A submission that its client has sent again, for want of an answer.
struct Repetition {
  RequestId id;
  UserId user;
  absl::Duration age;  // Since it was first sent.
};

// The committed records of every job, purged or not.
class HistorySource {
 public:
  virtual ~HistorySource() = default;

  // By id and run number, without allocations and steps, until `visit` returns false. `visit` may
  // call StepsOf.
  virtual absl::Status ForEachRun(const HistoryScope& scope,
                                  absl::FunctionRef<bool(Job)> visit) = 0;
  virtual absl::StatusOr<std::vector<StepRecord>> StepsOf(RunId run) = 0;
  // Null if the job had none, or if it is no longer kept.
  virtual absl::StatusOr<std::shared_ptr<const BatchScript>> ScriptOf(JobId job) = 0;
  // The job that it made, if the controller has purged that since.
  virtual absl::StatusOr<std::optional<JobId>> FindPurged(const Repetition& request) = 0;
  // The next few stored pages that have events after the cursor.
  virtual absl::StatusOr<std::vector<EventPage>> EventsAfter(EventCursor cursor) = 0;

  // A source that has jobs alone has none of what follows.

  // No run in the scope is an element of an array with a lower id, if that is known.
  virtual absl::StatusOr<std::optional<JobId>> EarliestArrayIn(const HistoryScope& /*scope*/) {
    return std::nullopt;
  }
  // The script of a job that has left memory, without `components`.
  virtual absl::StatusOr<KeptJob> KeptScriptOf(JobId /*job*/) { return KeptJob(); }
  // These two go by number, until `visit` returns false.
  virtual absl::Status ForEachTransaction(const TransactionsQuery& /*scope*/,
                                          absl::FunctionRef<bool(Transaction)> /*visit*/) {
    return absl::OkStatus();
  }
  virtual absl::Status ForEachPeriod(const PeriodsQuery& /*scope*/,
                                     absl::FunctionRef<bool(RecordedPeriod)> /*visit*/) {
    return absl::OkStatus();
  }
  // Each finished run that waited or ran within the span is in one of the pages.
  virtual absl::Status ForEachUsagePage(absl::Time /*from*/, absl::Time /*to*/,
                                        absl::FunctionRef<void(const UsagePage&)> /*visit*/) {
    return absl::OkStatus();
  }
  // When the first job on record began to wait.
  virtual absl::StatusOr<std::optional<absl::Time>> FirstUse() { return std::nullopt; }
  virtual absl::StatusOr<ImportLookup> LookUpImport(const ImportJobsRequest& /*request*/) {
    return ImportLookup();
  }
};

struct QueryContext {
  const Snapshot& snapshot;
  const Identity& caller;
  absl::Time now;
  HistorySource* history = nullptr;          // Read for a HistoryQuery and a ScriptQuery.
  const DaemonStatistics* daemon = nullptr;  // Read for a StatisticsQuery.
};

QueryReply Answer(const Query& query, const QueryContext& context);

}  // namespace hpcsched
