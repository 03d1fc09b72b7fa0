// The controller's accounts: the book, what has been used, and what each job counts for.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>
#include <absl/status/status.h>
#include <absl/time/time.h>

#include "accounting/book.h"
#include "accounting/fair_share.h"
#include "accounting/ledger.h"
#include "accounting/records.h"
#include "accounting/rulebook.h"
#include "accounting/usage.h"
#include "core/state/cluster_state.h"

namespace hpcsched::core {

// What an unfinished job counts for against limits on submitted jobs.
struct QueueCharge {
  absl::InlinedVector<accounting::CounterId, 4> counters;
  uint32_t jobs = 0;

  friend bool operator==(const QueueCharge&, const QueueCharge&) = default;
};

struct RunCharge {
  accounting::TermsPtr terms;
  std::shared_ptr<const Allocation> allocation;  // The stint points into it.
  accounting::Stint stint;
  absl::Duration ran_before;  // The run's time when the stint began.
};

// The jobs that count against one limit such as MaxJobsAccrue, and those that it holds back.
struct AccrualPool {
  int64_t accruing = 0;
  int64_t limit = 0;
  absl::btree_set<JobId> waiting;
};

// A job counts in all its pools, or waits in one.
struct AccrualPlace {
  absl::InlinedVector<accounting::CounterId, 2> pools;
  bool waits = false;

  friend bool operator==(const AccrualPlace&, const AccrualPlace&) = default;
};

struct Accounts {
  accounting::BookPtr book;
  accounting::BookPtr stored_book;                         // Null until the first edit is stored.
  std::optional<accounting::BookChanges> unsaved_changes;  // From `stored_book` to `book`.
  bool edited = false;
  AccountingMarks marks;
  bool marks_unsaved = false;
  accounting::UsageBook usage;

  // Unset while accounts are not in use: nothing is configured, and nothing was ever edited. It
  // belongs to one SchedulerContext, which has its ledger.
  std::optional<accounting::Rulebook> rules;
  absl::flat_hash_map<JobId, QueueCharge> queue_charges;
  absl::flat_hash_map<JobId, RunCharge> run_charges;
  absl::flat_hash_map<accounting::CounterId, AccrualPool> accrual_pools;
  absl::flat_hash_map<JobId, AccrualPlace> accrual_places;

  std::shared_ptr<const accounting::ShareTable> shares;
  bool shares_outdated = false;
  bool priorities_outdated = false;
  absl::Time next_reset = absl::InfiniteFuture();
  absl::Time next_purge = absl::InfiniteFuture();
  absl::Time upkeep_due = absl::InfiniteFuture();
};

absl::Status RestoreAccounts(ClusterState& state, std::vector<AccountingRecord> records);
// For a new SchedulerContext, before any run is held or any job is queued.
void RestartAccounts(ClusterState& state);
// After that and after any reset of usage, since budgets start from the usage.
void OpenAccounts(ClusterState& state);
// In place of those two, when only nodes or partitions have changed and the ledger goes on.
void RebindAccounts(ClusterState& state);
// `changes` are those from the present book, which spares FlushAccounts the comparison.
void ReplaceBook(ClusterState& state, accounting::BookPtr book, accounting::BookChanges changes);
void FlushAccounts(ClusterState& state);

}  // namespace hpcsched::core
