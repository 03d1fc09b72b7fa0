// The transactions of sacctmgr: one for each record that differs, under Slurm's names for them.
#include <algorithm>
#include <string>
#include <variant>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "accounting/editing/properties.h"
#include "accounting/records.h"
#include "base/overloaded.h"
#include "core/admin/audit.h"

namespace hpcsched::core {
namespace {

using accounting::Properties;

Properties AuditedProperties(const Account& account) {
  return {{"Parent", account.parent},
          {"Description", account.description},
          {"Organization", account.organization}};
}
Properties AuditedProperties(const AccountUser& user) {
  return {{"DefaultAccount", user.default_account},
          {"AdminLevel", std::string(accounting::AdminLevelName(user.level))}};
}
Properties AuditedProperties(const Association& one) { return accounting::PropertiesOf(one); }
Properties AuditedProperties(const Qos& qos) { return accounting::PropertiesOf(qos); }

// Those that are new, and as -1 those that are gone.
std::string ChangedProperties(const Properties& before, const Properties& after) {
  std::vector<std::string> words;
  for (const auto& one : after) {
    const absl::string_view quote = absl::StrContains(one.second, ' ') ? "'" : "";
    if (std::ranges::count(before, one) == 0)
      words.push_back(absl::StrCat(one.first, "=", quote, one.second, quote));
  }
  for (const auto& one : before) {
    if (std::ranges::count(after, one.first, &Properties::value_type::first) == 0)
      words.push_back(one.first + "=-1");
  }
  return absl::StrJoin(words, " ");
}

// `named` has the kind of record as its action.
template <typename Record>
void NoteDifference(Transaction named, const Record* before, const Record* after,
                    Transactions& all) {
  if (after != nullptr) {
    named.info = ChangedProperties(before != nullptr ? AuditedProperties(*before) : Properties(),
                                   AuditedProperties(*after));
    if (before != nullptr && named.info.empty()) return;
  }
  const absl::string_view verb = before == nullptr ? "Add " : "Modify ";
  named.action = absl::StrCat(after == nullptr ? "Remove " : verb, named.action);
  all.push_back(std::move(named));
}

void NoteCoordinators(const char* action, const Account* with, const Account* without,
                      Transactions& all) {
  if (with == nullptr) return;
  for (const std::string& user : with->coordinators) {
    if (without != nullptr && std::ranges::count(without->coordinators, user) > 0) continue;
    all.push_back(
        {.action = action, .where = user, .info = with->name, .account = with->name, .user = user});
  }
}

void NoteRecord(const AccountingValue& value, const accounting::AccountBook& before,
                const accounting::AccountBook& after, Transactions& all) {
  using accounting::Find;
  std::visit(
      Overloaded{[&](const Account& account) {
                   const Account* was = Find(before.accounts, account.name);
                   const Account* is = Find(after.accounts, account.name);
                   NoteDifference(
                       {.action = "Accounts", .where = account.name, .account = account.name}, was,
                       is, all);
                   NoteCoordinators("Add Account Coord", is, was, all);
                   NoteCoordinators("Remove Account Coords", was, is, all);
                 },
                 [&](const AccountUser& user) {
                   NoteDifference({.action = "Users", .where = user.name, .user = user.name},
                                  Find(before.users, user.name), Find(after.users, user.name), all);
                 },
                 [&](const Association& association) {
                   const auto& [account, user, partition] = association.key;
                   const std::string where =
                       absl::StrCat("id_assoc=", association.id, " Account=", account,
                                    user.empty() ? "" : " User=", user,
                                    partition.empty() ? "" : " Partition=", partition);
                   NoteDifference(
                       {.action = "Associations", .where = where, .account = account, .user = user},
                       Find(before.associations, association.key),
                       Find(after.associations, association.key), all);
                 },
                 [&](const Qos& qos) {
                   NoteDifference({.action = "QOS", .where = qos.name}, Find(before.qos, qos.name),
                                  Find(after.qos, qos.name), all);
                 },
                 [](const auto& /*not_of_the_book*/) {}},
      value);
}

}  // namespace

Transactions TransactionsOf(const EditAccountsRequest& request,
                            const accounting::AccountBook& before,
                            const accounting::AccountBook& after,
                            const accounting::BookChanges& changes) {
  Transactions all;
  for (const AccountingRecord& record : changes.written)
    NoteRecord(record.value, before, after, all);
  for (const AccountingRecord& record : changes.removed)
    NoteRecord(record.value, before, after, all);
  // A reset of usage changes no record of the book.
  const auto is_reset = [](const std::string& word) {
    return Abbreviates(accounting::Clause::Of(word).key, "RawUsage");
  };
  for (const AccountEdit& edit : request.edits) {
    if (std::ranges::none_of(edit.words, is_reset)) continue;
    all.push_back(
        {.action = edit.entity == AccountEntity::kQos ? "Modify QOS" : "Modify Associations",
         .where = absl::StrJoin(edit.words, " "),
         .info = "RawUsage=0"});
  }
  return all;
}

}  // namespace hpcsched::core
