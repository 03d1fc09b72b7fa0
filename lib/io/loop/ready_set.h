// Waits for input on many sockets as on one, so that the loop can leave them alone for a while.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include <absl/status/status.h>
#include <absl/time/time.h>

#include "io/loop/event_loop.h"
#include "os/fd.h"

namespace hpcsched::io {

// For the loop's thread. A socket leaves the set when it is closed.
class ReadySet {
 public:
  // `on_input` gets the key of a socket at which something has arrived, or that is broken. It is
  // not told again of the same input, so that socket must be read until it is empty.
  ReadySet(EventLoop& loop, std::function<void(uint64_t key)> on_input);

  absl::Status Add(int socket, uint64_t key);
  // Input gathers for so long, and wakes nobody. It does not prolong a rest that is under way.
  void Rest(absl::Duration pause);
  void EndRest();

 private:
  absl::Status Open();
  bool SetGate(int operation, uint32_t events) const;
  void TakeEvents();

  EventLoop& loop_;
  const std::function<void(uint64_t)> on_input_;
  // Made for the first socket. The loop watches `gate_`, which holds only `epoll_` and is shut for
  // a rest. To watch `epoll_` anew after each would have the kernel go through all the sockets.
  os::Fd epoll_;
  os::Fd gate_;
  std::optional<Watch> watch_;
  bool resting_ = false;
  Timer rest_;
};

}  // namespace hpcsched::io
