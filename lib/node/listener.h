#pragma once

#include <functional>
#include <optional>

#include "node/event_loop.h"
#include "os/fd.h"
#include "os/log/log.h"

namespace hpcsched::node {

// Takes the connections of a listening socket, and pauses while there are no descriptors for them.
class Listener {
 public:
  Listener(EventLoop& loop, os::Log& log, os::Fd socket, std::function<void(os::Fd)> on_connection);

 private:
  void Listen();
  void AcceptSome();

  EventLoop& loop_;
  os::Log& log_;
  os::Fd socket_;
  std::function<void(os::Fd)> on_connection_;
  std::optional<Watch> listening_;
  Timer listen_again_;
};

}  // namespace hpcsched::node
