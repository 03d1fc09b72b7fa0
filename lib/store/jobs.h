// Jobs in the store: every run as history, and which jobs are live.
#pragma once

#include <cstddef>
#include <deque>

#include <absl/container/btree_map.h>
#include <absl/status/statusor.h>

#include "model/job.h"
#include "store/database.h"
#include "store/scripts.h"

namespace hpcsched::store {

// Each call is part of the caller's transaction. After a failure it must not be used again.
class LiveJobs {
 public:
  // The last run of each, by id, with its script. Comes before all else.
  absl::StatusOr<std::deque<Job>> Load(Database& database);

  absl::Status Write(Database& database, const Job& job);
  absl::Status Forget(Database& database, JobId job);

  size_t size() const { return live_.size(); }

 private:
  struct Entry {
    RunNumber run;
    ScriptKeys keys;
  };

  absl::btree_map<JobId, Entry> live_;
  Scripts scripts_;
};

}  // namespace hpcsched::store
