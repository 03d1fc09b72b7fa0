#include "server/admission/identities.h"

#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "os/fd.h"
#include "os/machine.h"
#include "os/users.h"

namespace hpcsched::server {
namespace {

// Of those that are known, and of those that are being looked up.
constexpr size_t kMaxIdentities = 65'536;

}  // namespace

// Lets a look-up outlive the loop.
struct Identities::ReturnPath {
  void Post(io::Task task) {
    const std::lock_guard lock(mutex);
    if (loop != nullptr) loop->Post(std::move(task));
  }

  std::mutex mutex;
  io::EventLoop* loop = nullptr;
};

absl::StatusOr<Identity> LookUpNames(Identity ids) {
  if (!ids.name.empty()) {
    ASSIGN_OR_RETURN(const std::optional<os::User> user, os::FindUser(ids.name));
    if (!user) return absl::NotFoundError(absl::StrCat("there is no user ", ids.name));
    os::Credentials login = os::LoginCredentials(*user);
    ids = {.user = login.user, .group = login.group, .groups = std::move(login.groups)};
  }
  ASSIGN_OR_RETURN(ids.name, os::UserName(ids.user));
  ASSIGN_OR_RETURN(ids.group_names.emplace_back(), os::GroupName(ids.group));
  for (const GroupId other : ids.groups) {
    if (other == ids.group) continue;
    ASSIGN_OR_RETURN(ids.group_names.emplace_back(), os::GroupName(other));
  }
  return ids;
}

Identities::Identities(io::EventLoop& loop, Options options)
    : loop_(loop), options_(std::move(options)), return_path_(std::make_shared<ReturnPath>()) {
  return_path_->loop = &loop;
}

Identities::~Identities() {
  const std::lock_guard lock(return_path_->mutex);
  return_path_->loop = nullptr;
}

std::shared_ptr<const Identity> Identities::Find(const Identity& ids) {
  const Key key(ids.user, ids.group, ids.groups, ids.name);
  const auto known = known_.find(key);
  if (known == known_.end()) return nullptr;
  if (const absl::Time now = os::SteadyNow(); now - known->second.asked >= options_.lifetime) {
    if (!ids.name.empty()) return nullptr;  // The user may have lost a group, or be gone.
    known->second.asked = now;
    Fetch(key);
  }
  return known->second.identity;
}

void Identities::Await(const Identity& ids, Callback done) {
  const Key key(ids.user, ids.group, ids.groups, ids.name);
  Fetching& fetching = Fetch(key);
  fetching.waiting.push_back(std::move(done));
  if (fetching.overdue) loop_.Post([this, key] { GiveUpWaiting(key); });
}

Identities::Fetching& Identities::Fetch(const Key& key) {
  const auto [entry, is_new] = fetching_.try_emplace(key, loop_);
  if (!is_new) return entry->second;
  entry->second.patience.After(options_.patience, [this, key] { GiveUpWaiting(key); });
  const auto give_back = [this, key, path = return_path_](const Named& named) {
    path->Post([this, key, named] { Fetched(key, named); });
  };
  if (fetching_.size() > kMaxIdentities) {
    give_back(absl::ResourceExhaustedError(
        absl::StrCat(kMaxIdentities, " look-ups wait for the name service, which is the limit")));
    return entry->second;
  }
  try {
    std::thread([give_back, key, look_up = options_.look_up] {
      const auto& [user, group, groups, name] = key;
      absl::StatusOr<Identity> found =
          look_up({.user = user, .group = group, .name = name, .groups = groups});
      if (found.ok()) {
        give_back(Named(std::make_shared<const Identity>(*std::move(found))));
      } else {
        give_back(Named(found.status()));
      }
    }).detach();
  } catch (const std::system_error& error) {
    give_back(os::ErrnoError(error.code().value(), "cannot start a thread to look up a user"));
  }
  return entry->second;
}

void Identities::Fetched(const Key& key, const Named& named) {
  if (named.ok()) {
    if (known_.size() >= kMaxIdentities) known_.clear();
    known_[key] = {.identity = *named, .asked = os::SteadyNow()};
  }
  const auto fetched = fetching_.extract(key);
  for (const Callback& done : fetched.mapped().waiting) done(named);
}

void Identities::GiveUpWaiting(const Key& key) {
  const auto fetching = fetching_.find(key);
  if (fetching == fetching_.end()) return;
  fetching->second.overdue = true;
  const auto& name = std::get<std::string>(key);
  const absl::Status silence = absl::DeadlineExceededError(
      absl::StrCat("the name service has not answered about user ",
                   name.empty() ? absl::StrCat(std::get<UserId>(key).value()) : name, " for ",
                   absl::FormatDuration(options_.patience)));
  for (const Callback& done : std::exchange(fetching->second.waiting, {})) done(silence);
}

}  // namespace hpcsched::server
