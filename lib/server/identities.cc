#include "server/identities.h"

#include <utility>

#include "os/machine.h"
#include "os/users.h"

namespace hpcsched::server {
namespace {

constexpr absl::Duration kIdentityLifetime = absl::Minutes(1);
constexpr size_t kMaxKnownIdentities = 65'536;

Identity LookUpNames(UserId user, GroupId group, const std::vector<GroupId>& groups) {
  Identity identity = {.user = user, .group = group, .name = os::UserName(user), .groups = groups};
  identity.group_names.push_back(os::GroupName(group));
  for (const GroupId other : groups) {
    if (other != group) identity.group_names.push_back(os::GroupName(other));
  }
  return identity;
}

}  // namespace

void Identities::Resolve(UserId user, GroupId group, std::vector<GroupId> groups, Callback done) {
  if (entries_.size() >= kMaxKnownIdentities) {
    std::erase_if(entries_, [](const auto& entry) { return !entry.second.fetching; });
  }
  auto& [key, entry] = *entries_.try_emplace(Key(user, group, std::move(groups))).first;
  const bool known = entry.identity != nullptr;
  if (!entry.fetching && (!known || os::SteadyNow() - entry.fetched > kIdentityLifetime)) {
    entry.fetching = true;
    Fetch(key);
  }
  if (known) {
    done(entry.identity);
  } else {
    entry.waiting.push_back(std::move(done));
  }
}

void Identities::Fetch(const Key& key) {
  workers_.Run(
      [this, key] {
        const auto identity = std::make_shared<const Identity>(std::apply(LookUpNames, key));
        loop_.Post([this, key, identity] {
          const Entry before =
              std::exchange(entries_[key], {.identity = identity, .fetched = os::SteadyNow()});
          for (const Callback& done : before.waiting) done(identity);
        });
      },
      std::get<UserId>(key));
}

}  // namespace hpcsched::server
