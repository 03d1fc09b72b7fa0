// Users and groups. A look-up may ask a directory service, and so may wait.
#pragma once

#include <optional>
#include <string>

#include <absl/status/status.h>

#include "hpcsched/types.h"

namespace hpcsched::os {

struct User {
  UserId uid;
  GroupId gid;
  std::string name;
  std::string home;
  std::string shell;
};

std::optional<User> FindUser(UserId uid);
std::optional<User> FindUser(const std::string& name);

// The id for a name, or for a number, which need not have an entry.
std::optional<UserId> ResolveUser(const std::string& name);
std::optional<GroupId> ResolveGroup(const std::string& name);

// The name, or the number as text where there is none.
std::string UserName(UserId uid);
std::string GroupName(GroupId gid);

// The effective ids of this process.
UserId CurrentUser();
GroupId CurrentGroup();

// Gives up this process's identity for good, for `uid` with `gid` and that user's groups. Only root
// can become someone else.
absl::Status BecomeUser(UserId uid, GroupId gid);

}  // namespace hpcsched::os
