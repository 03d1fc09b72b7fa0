// Batch scripts and environments. Each distinct one is stored once, for as long as a live job has
// it.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>

#include <absl/status/statusor.h>

#include "hpcsched/job.h"
#include "store/database.h"

namespace hpcsched::store {

// Rows of the table `texts`.
struct ScriptKeys {
  int64_t script = 0;
  int64_t environment = 0;
};

absl::StatusOr<std::shared_ptr<const BatchScript>> ReadScript(Database& database, ScriptKeys keys,
                                                              JobId job);

// For use inside the caller's transaction.
class ScriptWriter {
 public:
  // Counts one more job that has `script`.
  absl::StatusOr<ScriptKeys> Retain(Database& database,
                                    const std::shared_ptr<const BatchScript>& script);
  absl::Status Release(Database& database, ScriptKeys keys);

 private:
  struct Known {
    std::shared_ptr<const BatchScript> script;
    ScriptKeys keys;
  };

  // Spares the elements of an array the encoding and the search.
  std::deque<Known> recent_;
};

}  // namespace hpcsched::store
