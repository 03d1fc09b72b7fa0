// Batch scripts and environments. Each distinct one is a row of `texts`, for as long as a live job
// has it. The only writer keeps the counts in memory, so a commit never waits to read them.
// Arguments, which differ from job to job, lie in the job's own record.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include "hpcsched/job.h"
#include "store/database.h"

namespace hpcsched::store {

using ScriptPtr = std::shared_ptr<const BatchScript>;

// Rows of `texts`, which count from 1.
struct ScriptKeys {
  int64_t script = 0;
  int64_t environment = 0;

  explicit operator bool() const { return script != 0; }
  friend bool operator==(const ScriptKeys&, const ScriptKeys&) = default;
};

// Null unless the job is live and has one.
absl::StatusOr<ScriptPtr> ReadScript(Database& database, JobId job);

class Scripts {
 public:
  // A start-up is Load, then Join and Count for each live job with a script, then FinishLoading.
  absl::Status Load(Database& database);
  absl::StatusOr<ScriptPtr> Join(ScriptKeys keys, const ScriptPtr& arguments);
  void Count(ScriptKeys keys);
  void FinishLoading();

  // Count one more, or one less, job with that script, within the caller's transaction.
  absl::StatusOr<ScriptKeys> Retain(Database& database, const ScriptPtr& script);
  absl::Status Release(Database& database, ScriptKeys keys);

 private:
  enum class Part { kScript, kEnvironment };
  struct Text {
    ScriptPtr holder;  // Any script that it is a part of.
    size_t hash = 0;
    int64_t jobs = 0;
  };

  static BatchScript PartOf(const BatchScript& script, Part part);
  static bool AreEqual(const BatchScript& a, const BatchScript& b, Part part);
  static size_t HashOf(const BatchScript& script, Part part);
  absl::StatusOr<int64_t> FindOrAdd(Database& database, const ScriptPtr& script, Part part);

  absl::flat_hash_map<int64_t, Text> texts_;
  absl::flat_hash_map<size_t, int64_t> by_hash_;
  int64_t last_key_ = 0;
  ScriptKeys latest_;  // Spares a loop of submissions the search.

  // While loading.
  absl::flat_hash_map<int64_t, absl::Status> damaged_;
  absl::flat_hash_map<std::tuple<int64_t, int64_t, std::vector<std::string>>, ScriptPtr> joined_;
};

}  // namespace hpcsched::store
