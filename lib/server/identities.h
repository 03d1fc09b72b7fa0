#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <tuple>
#include <vector>

#include <absl/time/time.h>

#include "model/ids.h"
#include "server/event_loop.h"
#include "server/worker_pool.h"

namespace hpcsched::server {

// Adds names to the ids that the kernel gives. A directory service may be slow, so the loop never
// asks it: a known user gets the last answer while a fresh one is fetched.
class Identities {
 public:
  using Callback = std::function<void(std::shared_ptr<const Identity>)>;

  Identities(EventLoop& loop, WorkerPool& workers) : loop_(loop), workers_(workers) {}

  // Calls `done` on the loop: within this call, if the user is known.
  void Resolve(UserId user, GroupId group, std::vector<GroupId> groups, Callback done);

 private:
  using Key = std::tuple<UserId, GroupId, std::vector<GroupId>>;
  struct Entry {
    std::shared_ptr<const Identity> identity;
    absl::Time fetched;
    bool fetching = false;
    std::vector<Callback> waiting;
  };

  void Fetch(const Key& key);

  EventLoop& loop_;
  WorkerPool& workers_;
  std::map<Key, Entry> entries_;
};

}  // namespace hpcsched::server
