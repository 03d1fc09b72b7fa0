#include "core/admin/account_edits.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <variant>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "accounting/editing/rights.h"
#include "accounting/limit_kinds.h"
#include "base/status_macros.h"
#include "config/settings.h"
#include "core/accounts/accounts.h"
#include "core/accounts/authority.h"
#include "core/admin/audit.h"
#include "core/admin/configuration.h"
#include "core/admin/upkeep.h"
#include "core/state/records.h"

namespace hpcsched::core {

// What an edit comes to, worked out from values that never change.
struct AccountDraft {
  struct Result {
    AccountsEdited reply;
    accounting::EditOutcome outcome;
    accounting::BookChanges changes;
    Transactions transactions;
    bool applies = false;  // It changes something, and is no dry run.
  };

  accounting::BookPtr book;
  ConfigPtr config;
  accounting::Actor actor;
  absl::StatusOr<Result> result = absl::UnknownError("it has not been worked out");
};

namespace {

using accounting::AccountBook;
using accounting::BookChanges;
using accounting::EditOutcome;

constexpr size_t kRememberedEdits = 64;
constexpr size_t kMaxListedJobs = 20;
// Ample for `modify user NAME set DefaultAccount=ACCOUNT`.
constexpr size_t kMaxBytesOfOwnEdit = 1024;

accounting::EditSite SiteOf(const Config& config) {
  accounting::EditSite site{.cluster = config.settings().cluster_name,
                            .tres = accounting::TresNamesOf(config)};
  for (const Partition& partition : config.partitions()) site.partitions.push_back(partition.name);
  return site;
}

// Spares the controller the work of an edit that the caller cannot have the right to.
absl::Status CheckMightEdit(const ClusterState& state, const Identity& caller,
                            const EditAccountsRequest& request) {
  const AccountBook& book = *state.accounts->book;
  const bool coordinates = std::ranges::any_of(book.accounts, [&](const auto& entry) {
    return std::ranges::count(entry.second.coordinators, caller.name) > 0;
  });
  const bool of_own_default =
      book.users.contains(caller.name) && request.edits.size() == 1 &&
      request.edits.front().verb == AccountVerb::kModify &&
      request.edits.front().entity == AccountEntity::kUser &&
      absl::StrJoin(request.edits.front().words, " ").size() <= kMaxBytesOfOwnEdit;
  return coordinates || of_own_default ? absl::OkStatus() : CheckOperator(state, caller);
}

bool LosesItsTerms(const Job& job, const AccountBook& before, const AccountBook& after) {
  const JobRequest& request = job.request.bare();
  for (const absl::string_view choice : QosChoicesOf(request)) {
    const std::string qos(choice);
    if (before.qos.contains(qos) && !after.qos.contains(qos)) return true;
  }
  return std::ranges::any_of(request.partitions, [&](const std::string& partition) {
    const Association* association =
        accounting::AssociationFor(before, {request.account, job.owner->name, partition});
    return association != nullptr && !after.associations.contains(association->key);
  });
}

absl::Status CheckNothingInUseGoes(const ClusterState& state, const AccountBook& after) {
  const AccountBook& before = *state.accounts->book;
  for (const Partition& partition : state.config->partitions()) {
    const std::string qos = absl::AsciiStrToLower(partition.qos);
    if (before.qos.contains(qos) && !after.qos.contains(qos)) {
      return absl::FailedPreconditionError(
          absl::StrCat("QOS ", qos, " is in use by partition ", partition.name));
    }
  }
  std::string listed;
  size_t count = 0;
  state.jobs.ForEach([&](const Job& job) {
    if (OutcomeOf(job) != nullptr || !LosesItsTerms(job, before, after) || ++count > kMaxListedJobs)
      return;
    absl::StrAppendFormat(&listed, "\n JobID = %-10s C = %-10s A = %-10s U = %-9s", DisplayId(job),
                          state.settings().cluster_name, job.request.bare().account,
                          job.owner->name);
  });
  if (count == 0) return absl::OkStatus();
  if (count > kMaxListedJobs) absl::StrAppend(&listed, "\n and ", count - kMaxListedJobs, " more");
  return absl::FailedPreconditionError(
      absl::StrCat("Error with request: Job(s) active, cancel job(s) before remove", listed));
}

// Most edits add or change users who have no jobs, and need not cost as much as the queue is long.
bool ConcernsJobs(const ClusterState& state, const EditOutcome& outcome,
                  const BookChanges& changes) {
  const AccountBook& before = *state.accounts->book;
  if (!changes.removed.empty() || !outcome.reset_associations.empty() ||
      !outcome.reset_qos.empty()) {
    return true;
  }
  absl::flat_hash_set<absl::string_view> users;
  for (const AccountingRecord& record : changes.written) {
    if (const auto* user = std::get_if<AccountUser>(&record.value)) {
      users.insert(user->name);
    } else if (const auto* account = std::get_if<Account>(&record.value)) {
      const Account* old = accounting::Find(before.accounts, account->name);
      if (old != nullptr && old->parent != account->parent) return true;
    } else if (const auto* association = std::get_if<Association>(&record.value)) {
      if (std::ranges::any_of(association->limits, accounting::IsBudget) ||
          (association->key.user.empty() && before.associations.contains(association->key))) {
        return true;
      }
      users.insert(association->key.user);
    } else {
      return true;
    }
  }
  bool concerned = false;
  state.jobs.ForEach([&](const Job& job) {
    concerned = concerned ||
                (!std::holds_alternative<Finished>(job.phase) && users.contains(job.owner->name));
  });
  return concerned;
}

AccountDraft BlankDraft(const ClusterState& state, const Identity& caller) {
  return {.book = state.accounts->book,
          .config = state.config,
          .actor = {.name = caller.name, .level = LevelOf(state, caller)}};
}

absl::StatusOr<AccountDraft::Result> WorkOut(const AccountDraft& draft,
                                             const EditAccountsRequest& request) {
  const AccountBook& book = *draft.book;
  const accounting::EditSite site = SiteOf(*draft.config);
  const AccountingSettings& settings = SettingsOf(*draft.config).accounting;
  std::optional<AccountsEdited> reply;
  if (draft.actor.level == AdminLevel::kNone &&
      (settings.private_accounts || settings.private_users)) {
    // So that neither the report nor an error tells of records that are private.
    ASSIGN_OR_RETURN(EditOutcome seen,
                     accounting::ApplyEdits(accounting::VisiblePart(book, draft.actor, settings),
                                            request.edits, site));
    reply = {std::move(seen.report), std::move(seen.warnings)};
  }
  ASSIGN_OR_RETURN(EditOutcome outcome, accounting::ApplyEdits(book, request.edits, site));
  BookChanges changes = accounting::ChangesBetween(book, outcome.book);
  RETURN_IF_ERROR(accounting::CheckRights(draft.actor, book, outcome, changes));
  if (!reply) reply = {std::move(outcome.report), std::move(outcome.warnings)};
  const bool applies =
      !request.dry_run && (!changes.written.empty() || !changes.removed.empty() ||
                           !outcome.reset_associations.empty() || !outcome.reset_qos.empty());
  Transactions transactions =
      applies ? TransactionsOf(request, book, outcome.book, changes) : Transactions();
  return AccountDraft::Result{*std::move(reply), std::move(outcome), std::move(changes),
                              std::move(transactions), applies};
}

void AdoptBook(ClusterState& state, EditOutcome outcome, BookChanges changes) {
  Accounts& accounts = *state.accounts;
  const bool replans = ConcernsJobs(state, outcome, changes);
  for (const AssociationKey& key : outcome.reset_associations) accounts.usage.Reset(key, state.now);
  for (const std::string& qos : outcome.reset_qos) accounts.usage.ResetQos(qos, state.now);
  for (const auto& [from, to] : outcome.renamed) accounts.usage.Move(from, to, state.now);
  if (!changes.removed.empty()) accounts.usage.DropRemoved(*accounts.book, outcome.book, state.now);
  ReplaceBook(state, std::make_shared<const AccountBook>(std::move(outcome.book)),
              std::move(changes));
  if (replans || !accounts.rules) {
    ReplanAll(state);
  } else {
    accounts.rules->Amend(accounts.book);
    RefreshShares(state);
  }
}

}  // namespace

std::function<void(Call&)> AccountDrafterFor(const ClusterState& state, const Call& call) {
  const auto* request = std::get_if<EditAccountsRequest>(&call.request);
  if (request == nullptr || call.account_draft ||
      !CheckMightEdit(state, *call.caller, *request).ok())
    return nullptr;
  return [draft = std::make_shared<AccountDraft>(BlankDraft(state, *call.caller))](Call& waiting) {
    draft->result = WorkOut(*draft, std::get<EditAccountsRequest>(waiting.request));
    waiting.account_draft = draft;
  };
}

absl::StatusOr<AccountsEdited> EditAccounts(ClusterState& state, const Call& call,
                                            const EditAccountsRequest& request) {
  Accounts& accounts = *state.accounts;
  std::vector<RequestId>& recent = accounts.marks.recent_edits;
  if (std::ranges::count(recent, call.id) > 0) return AccountsEdited{};
  RETURN_IF_ERROR(CheckMightEdit(state, *call.caller, request));

  const AccountDraft blank = BlankDraft(state, *call.caller);
  AccountDraft* draft = call.account_draft.get();
  const bool is_current = draft != nullptr && draft->book == blank.book &&
                          draft->config == blank.config && draft->actor.level == blank.actor.level;
  ASSIGN_OR_RETURN(AccountDraft::Result edit,
                   is_current ? std::move(draft->result) : WorkOut(blank, request));
  if (!edit.changes.removed.empty())
    RETURN_IF_ERROR(CheckNothingInUseGoes(state, edit.outcome.book));
  if (!edit.applies) return std::move(edit.reply);

  AdoptBook(state, std::move(edit.outcome), std::move(edit.changes));
  RecordTransactions(state, *call.caller, call.id, std::move(edit.transactions));
  if (recent.size() == kRememberedEdits) recent.erase(recent.begin());
  recent.push_back(call.id);
  accounts.marks_unsaved = true;
  return std::move(edit.reply);
}

}  // namespace hpcsched::core
