#include "os/users.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <cerrno>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "os/fd.h"

namespace hpcsched::os {
namespace {

// Calls one of the getpwuid_r family with a growing buffer, and converts what it finds.
template <typename Key, typename Entry, typename Convert>
auto LookUpEntry(int (*look_up)(Key, Entry*, char*, size_t, Entry**), Key key, Convert convert)
    -> std::optional<decltype(convert(Entry{}))> {
  constexpr size_t kLargestEntry = size_t{16} << 20;
  for (std::string buffer(1024, '\0'); buffer.size() <= kLargestEntry;
       buffer.resize(buffer.size() * 4)) {
    Entry entry{};
    Entry* found = nullptr;
    if (look_up(key, &entry, buffer.data(), buffer.size(), &found) == ERANGE) continue;
    if (found == nullptr) break;
    return convert(entry);
  }
  return std::nullopt;
}

User ToUser(const passwd& entry) {
  return {.uid = UserId(entry.pw_uid),
          .gid = GroupId(entry.pw_gid),
          .name = entry.pw_name,
          .home = entry.pw_dir,
          .shell = entry.pw_shell};
}

std::vector<gid_t> GroupsOf(const std::string& user_name, GroupId primary) {
  int count = 32;
  std::vector<gid_t> groups(count);
  while (getgrouplist(user_name.c_str(), primary.value(), groups.data(), &count) < 0)
    groups.resize(count);
  groups.resize(count);
  return groups;
}

}  // namespace

std::optional<User> FindUser(UserId uid) { return LookUpEntry(getpwuid_r, uid.value(), ToUser); }

std::optional<User> FindUser(const std::string& name) {
  return LookUpEntry(getpwnam_r, name.c_str(), ToUser);
}

std::optional<UserId> ResolveUser(const std::string& name) {
  if (const std::optional<User> found = FindUser(name)) return found->uid;
  if (uint32_t number = 0; absl::SimpleAtoi(name, &number)) return UserId(number);
  return std::nullopt;
}

std::optional<GroupId> ResolveGroup(const std::string& name) {
  const std::optional<GroupId> found = LookUpEntry(
      getgrnam_r, name.c_str(), [](const group& entry) { return GroupId(entry.gr_gid); });
  if (uint32_t number = 0; !found && absl::SimpleAtoi(name, &number)) return GroupId(number);
  return found;
}

std::string UserName(UserId uid) {
  const std::optional<User> user = FindUser(uid);
  return user ? user->name : absl::StrCat(uid.value());
}

std::string GroupName(GroupId gid) {
  return LookUpEntry(getgrgid_r, gid.value(),
                     [](const group& entry) { return std::string(entry.gr_name); })
      .value_or(absl::StrCat(gid.value()));
}

UserId CurrentUser() { return UserId(geteuid()); }

GroupId CurrentGroup() { return GroupId(getegid()); }

absl::Status BecomeUser(UserId uid, GroupId gid) {
  // Without root there are no groups to choose, whichever one the job was submitted under.
  if (uid == CurrentUser() && (gid == CurrentGroup() || uid != UserId(0))) return absl::OkStatus();
  std::vector<gid_t> groups{gid.value()};
  if (const std::optional<User> user = FindUser(uid)) {
    groups = GroupsOf(user->name, user->gid);
    if (user->gid != gid) groups.push_back(gid.value());
  }
  if (setgroups(groups.size(), groups.data()) != 0 ||
      setresgid(gid.value(), gid.value(), gid.value()) != 0 ||
      setresuid(uid.value(), uid.value(), uid.value()) != 0) {
    return ErrnoError(absl::StrCat("cannot become user ", uid.value(), " in group ", gid.value()));
  }
  return absl::OkStatus();
}

}  // namespace hpcsched::os
