#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "io/loop/event_loop.h"
#include "io/loop/worker_pool.h"
#include "protocol/effects.h"
#include "server/commit/launch_scripts.h"
#include "store/store.h"

namespace hpcsched::server {

// Requests whose effects are not stored yet.
struct Backlog {
  size_t requests = 0;
  size_t bytes = 0;
};

enum class Urgency {
  kAwaited,
  // It may wait a few milliseconds to share the next commit, and so not be in that one's way.
  kDeferred,
};

// Holds back what must not happen before a change is stored. Changes that arrive during one commit
// share the next. For the loop's thread; the store is written on another.
class CommitQueue {
 public:
  // After `on_failure`, no task is ever run. `on_damage` hears of scripts that launches have lost.
  CommitQueue(io::EventLoop& loop, store::Store& store,
              std::function<void(const absl::Status&)> on_failure,
              std::function<void(const std::string&)> on_damage);

  // Runs `then` on the loop once `changes` and all before them are stored, and after every earlier
  // task: within this call, if nothing is outstanding. A task must not call Commit. By then
  // `launches` have their scripts.
  void Commit(Changes changes, Backlog cause, io::Task then, Urgency urgency = Urgency::kAwaited,
              std::span<const Launch> launches = {});

  Backlog backlog() const;
  // Of the commits so far.
  uint64_t count() const { return count_; }
  absl::Duration total_time() const { return total_time_; }
  bool idle() const { return !writing_ && next_.batches.empty(); }

 private:
  struct Group {
    std::vector<Changes> batches;
    std::vector<Launch> launches;
    std::vector<io::Task> tasks;
    Backlog backlog;
    bool due = false;
  };

  void WriteWhenDue();
  void WriteNext();
  void Written(const absl::Status& outcome);

  io::EventLoop& loop_;
  store::Store& store_;
  LaunchScripts scripts_{store_};
  std::function<void(const absl::Status&)> on_failure_;
  std::function<void(const std::string&)> on_damage_;
  bool writing_ = false;
  uint64_t count_ = 0;
  absl::Duration total_time_;
  absl::Time write_began_;
  Group current_;  // Its batches and launches belong to the writer's thread.
  Group next_;
  bool lingering_ = false;
  io::Timer linger_{loop_};
  io::WorkerPool writer_{1, 1};
};

}  // namespace hpcsched::server
