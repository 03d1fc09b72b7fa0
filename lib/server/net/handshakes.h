// The threads that take connections from the controller's TCP port and make their TLS handshakes.
// The core's thread gets only callers who have proven the cluster's key.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "hpcsched/types.h"
#include "io/loop/event_loop.h"
#include "io/net/channel.h"
#include "io/net/unauthenticated.h"
#include "os/log/log.h"

namespace hpcsched::server {

// For the thread of `loop`, on which it also calls `proven` and writes to `log`. The loop must not
// be run again once this is gone.
class Handshakes {
 public:
  using Proven = std::function<void(io::Channel, std::string host)>;

  struct Port {
    int listener = -1;  // It outlives the handshakes.
    io::SecretFinder find_secret;
    io::ChannelOptions options;
  };

  Handshakes(io::EventLoop& loop, os::Log& log, Port port, Proven proven);
  ~Handshakes();

  // Logs it, within the bounds of RefusalLines. Any thread may call it.
  void NoteRefusal(const std::string& host, const absl::Status& why);

 private:
  class Thread;
  using CallerId = StrongId<struct CallerIdTag, uint64_t>;
  struct Caller {
    int socket = -1;
    std::string host;
  };

  // Any thread may call these. Leave gives nothing for a caller that has been cut off.
  CallerId Enter(int socket);
  std::optional<std::string> Leave(CallerId id);
  void Log(std::string line);
  // These two need `mutex_`.
  void CutOffOldest(const absl::Status& why);
  void LogRefusal(const std::string& host, const absl::Status& why);

  void DropSlowCallers();

  io::EventLoop& loop_;
  os::Log& log_;
  const Port port_;
  const Proven proven_;
  io::Timer sweep_;

  std::mutex mutex_;
  std::map<CallerId, Caller> callers_;  // Of all threads. Each leaves before its socket is closed.
  CallerId last_caller_;
  CallerId last_caller_at_sweep_;
  io::RefusalLines refusals_;

  std::vector<std::unique_ptr<Thread>> threads_;  // They use all of the above, so they end first.
};

}  // namespace hpcsched::server
