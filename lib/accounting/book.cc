#include "accounting/book.h"

#include <algorithm>
#include <utility>

#include <absl/algorithm/container.h>
#include <absl/container/flat_hash_map.h>

#include "accounting/limit_kinds.h"

namespace hpcsched::accounting {
namespace {

std::vector<std::string> QosListOf(const Association& association,
                                   std::vector<std::string> inherited) {
  if (association.qos) return *association.qos;
  inherited.insert(inherited.end(), association.added_qos.begin(), association.added_qos.end());
  std::erase_if(inherited, [&](const std::string& name) {
    return absl::c_linear_search(association.removed_qos, name);
  });
  std::ranges::sort(inherited);
  inherited.erase(std::ranges::unique(inherited).begin(), inherited.end());
  return inherited;
}

template <typename Test>
bool AnyAccountFrom(const AccountBook& book, const std::string& name, Test test) {
  for (const Account* account = Find(book.accounts, name); account != nullptr;
       account = Find(book.accounts, account->parent)) {
    if (test(*account)) return true;
  }
  return false;
}

}  // namespace

AccountBook InitialBook() {
  const std::string root(kRootAccount);
  const std::string normal(kNormalQos);
  AccountBook book;
  book.accounts[root] = {.name = root, .description = "default root account", .organization = root};
  book.users[root] = {.name = root, .default_account = root, .level = AdminLevel::kAdministrator};
  book.associations[{root}] = {.key = {root}, .id = 1, .qos = std::vector{normal}};
  book.associations[{root, root}] = {.key = {root, root}, .id = 2};
  book.qos[normal] = {.name = normal, .id = 1, .description = "Normal QOS default"};
  return book;
}

const Association* AssociationFor(const AccountBook& book, AssociationKey key) {
  if (key.user.empty()) return nullptr;
  if (const Association* exact = Find(book.associations, key)) return exact;
  key.partition.clear();
  return Find(book.associations, key);
}

const Association* ParentOf(const AccountBook& book, const Association& association) {
  const AssociationKey& key = association.key;
  return Find(
      book.associations,
      AssociationKey{key.user.empty() ? book.accounts.at(key.account).parent : key.account});
}

Association WithInherited(const AccountBook& book, const Association& association) {
  std::vector<const Association*> above;
  for (const Association* next = ParentOf(book, association); next != nullptr;
       next = ParentOf(book, *next)) {
    above.push_back(next);
  }
  Association whole = association;
  for (const Association* ancestor : above) {
    if (!whole.priority) whole.priority = ancestor->priority;
    if (whole.default_qos.empty()) whole.default_qos = ancestor->default_qos;
    for (const AccountLimit& limit : ancestor->limits) {
      if (TraitsOf(limit.kind).span != Span::kGroup &&
          FindLimit(whole.limits, limit.kind, limit.tres) == nullptr) {
        SetLimit(whole.limits, limit);
      }
    }
  }
  std::vector<std::string> allowed;
  for (size_t level = above.size(); level-- > 0;) {
    allowed = QosListOf(*above[level], std::move(allowed));
  }
  whole.qos = QosListOf(association, std::move(allowed));
  whole.added_qos.clear();
  whole.removed_qos.clear();
  return whole;
}

bool IsWithin(const AccountBook& book, const std::string& account, absl::string_view ancestor) {
  return AnyAccountFrom(book, account, [&](const Account& each) { return each.name == ancestor; });
}

bool Coordinates(const AccountBook& book, const std::string& user, const std::string& account) {
  return AnyAccountFrom(book, account, [&](const Account& each) {
    return absl::c_linear_search(each.coordinators, user);
  });
}

AdminLevel LevelOf(const AccountBook& book, const std::string& user) {
  const AccountUser* known = Find(book.users, user);
  return known != nullptr ? known->level : AdminLevel::kNone;
}

bool HasFlag(const Qos& qos, QosFlag flag) { return absl::c_linear_search(qos.flags, flag); }

std::vector<TreeEntry> InTreeOrder(const AccountBook& book) {
  absl::flat_hash_map<std::string, std::vector<const Association*>> children;
  for (const auto& [name, account] : book.accounts) {
    children[account.parent].push_back(&book.associations.at({name}));
  }
  std::vector<TreeEntry> tree;
  tree.reserve(book.associations.size());
  std::vector<TreeEntry> waiting;
  for (const Association* root : children[""]) waiting.push_back({.association = root});
  while (!waiting.empty()) {
    const TreeEntry entry = waiting.back();
    waiting.pop_back();
    const size_t position = tree.size();
    const AssociationKey& key = entry.association->key;
    tree.push_back(entry);
    for (auto user = book.associations.upper_bound(key);
         user != book.associations.end() && user->first.account == key.account; ++user) {
      tree.push_back({&user->second, position, entry.depth + 1});
    }
    const std::vector<const Association*>& below = children[key.account];
    for (size_t index = below.size(); index-- > 0;) {
      waiting.push_back({below[index], position, entry.depth + 1});
    }
  }
  return tree;
}

}  // namespace hpcsched::accounting
