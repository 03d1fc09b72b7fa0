// All that sacctmgr manages, as one value.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>

#include "model/accounts.h"

namespace hpcsched::accounting {

inline constexpr absl::string_view kRootAccount = "root";
inline constexpr absl::string_view kNormalQos = "normal";

// The accounts form a tree, each has its own association, and every name that a record mentions is
// there. Names of accounts and QOS are in lower case.
struct AccountBook {
  std::map<std::string, Account> accounts;
  std::map<std::string, AccountUser> users;
  std::map<AssociationKey, Association> associations;
  std::map<std::string, Qos> qos;
};

using BookPtr = std::shared_ptr<const AccountBook>;

// What a new cluster has: the account root, the user root and the QOS normal.
AccountBook InitialBook();

// Null if there is none.
template <typename Key, typename Value>
const Value* Find(const std::map<Key, Value>& records, const Key& key) {
  const auto found = records.find(key);
  return found == records.end() ? nullptr : &found->second;
}

// The one for the partition, or else the one for all. Null if there is neither.
const Association* AssociationFor(const AccountBook& book, AssociationKey key);
// Null for the root account's.
const Association* ParentOf(const AccountBook& book, const Association& association);
// With the limits on each user and job, the QOS and the priority that it inherits.
Association WithInherited(const AccountBook& book, const Association& association);

// Whether `account` is `ancestor` or lies below it.
bool IsWithin(const AccountBook& book, const std::string& account, absl::string_view ancestor);
// Whether the user is a coordinator of the account or of one above it.
bool Coordinates(const AccountBook& book, const std::string& user, const std::string& account);
AdminLevel LevelOf(const AccountBook& book, const std::string& user);
bool HasFlag(const Qos& qos, QosFlag flag);

struct TreeEntry {
  const Association* association = nullptr;
  std::optional<size_t> parent;  // Its position in the same list.
  uint32_t depth = 0;
};

// Every association: each account is followed by its users, and then by its accounts.
std::vector<TreeEntry> InTreeOrder(const AccountBook& book);

}  // namespace hpcsched::accounting
