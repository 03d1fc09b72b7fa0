#pragma once

#include <cstddef>
#include <string>

#include <absl/container/flat_hash_map.h>

#include "os/fd.h"
#include "os/log/log.h"
#include "protocol/effects.h"
#include "server/event_loop.h"
#include "server/worker_pool.h"

namespace hpcsched::server {

// Runs MailProg. Users take turns, and each user's letters leave in order. Destruction drops those
// that have not left.
class Postman {
 public:
  static constexpr size_t kMaxWaitingPerUser = 10'000;

  Postman(EventLoop& loop, os::Log& log) : loop_(loop), log_(log) {}
  ~Postman() { stop_.write.Close(); }

  // A failure is logged.
  void Send(Letter letter, const std::string& program);
  size_t waiting() const;

 private:
  static constexpr size_t kLettersAtOnce = 8;

  void LogFailure(JobId job, absl::string_view cause);

  EventLoop& loop_;
  os::Log& log_;
  absl::flat_hash_map<UserId, size_t> waiting_;
  os::Pipe stop_;
  WorkerPool runners_{kLettersAtOnce, 1};
};

}  // namespace hpcsched::server
