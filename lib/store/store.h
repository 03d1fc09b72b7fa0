// The controller's durable state, and the history of its jobs.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "core/query/answer.h"
#include "protocol/effects.h"

namespace hpcsched::store {

// One controller's time in charge of a store.
struct Term {
  std::string store_id;  // Drawn at random when the store was made.
  uint64_t epoch = 0;    // Higher than that of every earlier term.
};

// While a Store exists, no other can be opened on the same data. DataLoss names what is damaged.
// One thread at a time may use it, except for OpenHistory.
class Store {
 public:
  virtual ~Store() = default;

  // Nothing is written before BeginTerm, so a store that fails to load is left as it was.
  virtual absl::StatusOr<StoredState> Load() = 0;
  virtual absl::StatusOr<Term> BeginTerm() = 0;

  // Applies the batches in order, as one transaction that survives a loss of power once this
  // returns. After a failure it is unknown whether they were stored, and the caller must stop.
  virtual absl::Status Commit(std::span<const Changes> batches) = 0;

  // A reader for one thread, which sees every finished commit and delays none. It must not outlive
  // the store.
  virtual absl::StatusOr<std::unique_ptr<HistorySource>> OpenHistory() const = 0;
};

// The SQLite store in `folder`; both are made if missing. AlreadyExists if another process still
// has it after `lock_patience`, and FailedPrecondition if its format is newer than this program's.
absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(
    const std::string& folder, absl::Duration lock_patience = absl::Seconds(3));

}  // namespace hpcsched::store
