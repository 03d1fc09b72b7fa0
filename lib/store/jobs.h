// Jobs in the store: the runs of live ones, which move to history when they are purged.
#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <vector>

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include "protocol/effects.h"
#include "store/backend.h"
#include "store/job_record.h"
#include "store/run_parts.h"
#include "store/shared_records.h"

namespace hpcsched::store {

// Each call is part of the caller's transaction. After a failure it must not be used again.
class LiveJobs {
 public:
  // The last run of each, by id. Comes before all else. With `readers`, which must see the same as
  // `database`, a deep queue is read through two connections at once.
  absl::StatusOr<std::deque<Job>> Load(Database& database, const Backend* readers);

  // Before the job's first record.
  absl::Status AddScript(Database& database, const NewScript& script);
  absl::Status Write(Database& database, const Job& job);
  absl::Status Forget(Database& database, std::vector<JobId> jobs);

  RunParts& parts() { return parts_; }
  size_t size() const { return jobs_.size(); }

 private:
  struct StoredScript {
    int64_t text = 0;  // Rows of `texts`.
    int64_t environment = 0;
    int64_t ended = 0;  // The second at which its job last did.
    bool has_arguments = false;
  };
  struct StoredSubmission {
    int64_t key = 0;
    std::shared_ptr<const void> request;  // Its identity.
  };
  // Spares a loop of submissions the encoding.
  struct LatestText {
    int64_t key = 0;
    BatchScript part;
  };

  struct LoadedSubmission;

  absl::StatusOr<std::vector<LoadedSubmission>> LoadSubmissions(Database& database);
  absl::StatusOr<std::deque<Job>> LoadRuns(Database& database);
  absl::Status GiveSubmissions(const Database& database,
                               const std::vector<LoadedSubmission>& submissions,
                               std::deque<Job>& jobs);
  absl::StatusOr<SharedStrings> ArgumentsOf(Database& database, JobId job);
  absl::Status LoadScript(const StoredScript& script);
  absl::Status KeepScriptsOf(Database& database, const std::vector<JobId>& jobs);
  absl::Status RetainTexts(const StoredScript& script);
  absl::StatusOr<int64_t> AddText(Database& database, BatchScript part, LatestText& latest);

  absl::btree_map<JobId, std::optional<StoredScript>> jobs_;
  absl::btree_map<RunId, StoredSubmission> runs_;
  // Of a bounded number of jobs, and of those not written yet. The others' are read when needed.
  absl::flat_hash_map<JobId, SharedStrings> arguments_;
  SharedRecords texts_{kTextsTable};
  LatestText latest_text_;
  LatestText latest_environment_;
  SharedRecords submissions_{kSubmissionsTable};
  RunParts parts_;
};

// Replaces the record of a run that has moved to history, if that still has it.
absl::Status AmendHistory(Database& database, Job job);

// For a run that was never live.
absl::Status AddToHistory(Database& database, Job job);

// Splits the live jobs of a store of format 1, which must have the tables of format 2 by now.
absl::Status SplitLiveJobs(Database& database);

}  // namespace hpcsched::store
