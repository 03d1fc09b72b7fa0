#include "core/accounts/accounts.h"

#include <utility>
#include <variant>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "accounting/records.h"
#include "base/status_macros.h"
#include "config/settings.h"
#include "core/accounts/account_checks.h"
#include "core/accounts/accrual.h"
#include "core/state/records.h"
#include "core/state/scheduler_context.h"

namespace hpcsched::core {
namespace {

bool AreAccountsInUse(const ClusterState& state) {
  const Settings& settings = state.settings();
  // A simulator is given a site's configuration without its accounts.
  return state.accounts->edited ||
         (state.options.follows_site_choices &&
          (settings.accounting.enabled || settings.accounting.enforce_associations ||
           settings.preemption.by == PreemptBy::kQos));
}

// Jobs from before their user had an account.
void GiveJobsTheirDefaults(ClusterState& state) {
  std::vector<JobId> lacking;
  state.jobs.ForEach([&](const Job& job) {
    if (!std::holds_alternative<Finished>(job.phase) &&
        (job.request.bare().account.empty() || job.request.bare().qos.empty())) {
      lacking.push_back(job.id);
    }
  });
  for (const JobId id : lacking) {
    const Job& job = *state.jobs.Find(id);
    if (!job.request.bare().qos.empty() && !state.accounts->book->users.contains(job.owner->name))
      continue;
    const std::shared_ptr<const Identity> owner = job.owner;
    ChangeRequest(state, Change(state, id), [&](JobRequest& request) {
      FillInAccount(state, *owner, request);
      FillInQos(state, *owner, request);
    });
  }
}

void ReportMissingPartitionQos(ClusterState& state) {
  for (const Partition& partition : state.config->partitions()) {
    if (partition.qos.empty() ||
        state.accounts->book->qos.contains(absl::AsciiStrToLower(partition.qos))) {
      continue;
    }
    Log(state, LogLevel::kError, [&] {
      return absl::StrCat("partition ", partition.name, " names QOS ", partition.qos,
                          ", which has no effect until it is added with sacctmgr");
    });
  }
}

}  // namespace

absl::Status RestoreAccounts(ClusterState& state, std::vector<AccountingRecord> records) {
  Accounts& accounts = *state.accounts;
  ASSIGN_OR_RETURN(accounting::AccountBook book, accounting::BookFrom(records));
  accounts.book = std::make_shared<const accounting::AccountBook>(std::move(book));
  for (AccountingRecord& record : records) {
    accounts.edited |= std::holds_alternative<Account>(record.value);
    if (auto* usage = std::get_if<UsageRecord>(&record.value))
      accounts.usage.Restore(std::move(*usage));
    if (auto* marks = std::get_if<AccountingMarks>(&record.value))
      accounts.marks = std::move(*marks);
  }
  if (accounts.edited) accounts.stored_book = accounts.book;
  return absl::OkStatus();
}

void RestartAccounts(ClusterState& state) {
  Accounts& accounts = *state.accounts;
  accounts.queue_charges.clear();
  accounts.run_charges.clear();
  accounts.accrual_pools.clear();
  accounts.accrual_places.clear();
  accounts.rules.reset();
  accounts.usage.Configure(*accounts.book, state.settings().priority.decay_half_life, state.now);
}

void OpenAccounts(ClusterState& state) {
  Accounts& accounts = *state.accounts;
  ReportMissingPartitionQos(state);
  if (!AreAccountsInUse(state)) return;
  accounting::Rulebook& rules = accounts.rules.emplace(state.config, accounts.book);
  state.scheduler->state.ledger() = rules.OpenLedger(accounts.usage, state.now);
  GiveJobsTheirDefaults(state);
  RestoreAccrual(state);
}

void RebindAccounts(ClusterState& state) {
  ReportMissingPartitionQos(state);
  if (state.accounts->rules) state.accounts->rules->Follow(state.config);
}

void ReplaceBook(ClusterState& state, accounting::BookPtr book, accounting::BookChanges changes) {
  Accounts& accounts = *state.accounts;
  accounts.unsaved_changes.reset();
  if (accounts.book == accounts.stored_book) accounts.unsaved_changes = std::move(changes);
  accounts.book = std::move(book);
  accounts.edited = true;
}

void FlushAccounts(ClusterState& state) {
  if (!state.options.keeps_records) return;
  Accounts& accounts = *state.accounts;
  Changes& changes = state.effects.changes;
  if (accounts.edited && accounts.stored_book != accounts.book) {
    const accounting::AccountBook nothing;
    accounting::BookChanges edits =
        accounts.unsaved_changes
            ? *std::move(accounts.unsaved_changes)
            : accounting::ChangesBetween(accounts.stored_book ? *accounts.stored_book : nothing,
                                         *accounts.book);
    accounts.unsaved_changes.reset();
    changes.accounting = std::move(edits.written);
    for (AccountingRecord& record : edits.removed)
      changes.accounting_removed.push_back(std::move(record.key));
    accounts.stored_book = accounts.book;
  }
  if (std::exchange(accounts.marks_unsaved, false)) {
    changes.accounting.push_back(accounting::RecordOf(accounts.marks));
  }
  accounts.usage.TakeChanges(changes.accounting, changes.accounting_removed);
}

}  // namespace hpcsched::core
