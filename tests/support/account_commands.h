#pragma once

#include <string>
#include <vector>

#include <absl/strings/str_split.h>
#include <absl/strings/string_view.h>

#include "model/accounts.h"

namespace hpcsched::test {

// Commands of sacctmgr with their full names, between semicolons: "add account a; add user u ...".
inline std::vector<AccountEdit> EditsOf(absl::string_view commands) {
  std::vector<AccountEdit> edits;
  for (const absl::string_view command : absl::StrSplit(commands, ';', absl::SkipWhitespace())) {
    const std::vector<std::string> words = absl::StrSplit(command, ' ', absl::SkipEmpty());
    AccountEdit& edit = edits.emplace_back(AccountEdit{.words = {words.begin() + 2, words.end()}});
    if (words[0] == "modify") edit.verb = AccountVerb::kModify;
    if (words[0] == "delete") edit.verb = AccountVerb::kDelete;
    if (words[1] == "cluster") edit.entity = AccountEntity::kCluster;
    if (words[1] == "user") edit.entity = AccountEntity::kUser;
    if (words[1] == "qos") edit.entity = AccountEntity::kQos;
    if (words[1] == "coordinator") edit.entity = AccountEntity::kCoordinator;
  }
  return edits;
}

}  // namespace hpcsched::test
