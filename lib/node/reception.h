// The daemon's socket. It reads a connection's first frame, and passes on what that asks for.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include "node/actions.h"
#include "node/event_loop.h"
#include "os/fd.h"
#include "os/log/log.h"
#include "protocol/launch.h"
#include "protocol/supervisor.h"
#include "wire/channel.h"
#include "wire/socket.h"

namespace hpcsched::node {

class Reception {
 public:
  class Handler {
   public:
    virtual ~Handler() = default;
    // Take or Refuse must follow, now or later, unless CallerLeft does.
    virtual void CallerArrived(CallerId caller, const StepHello& hello, UserId user) = 0;
    virtual void CallerLeft(CallerId caller, const StepHello& hello) = 0;
    virtual void SupervisorReturned(const Reattach& who, wire::Channel link, pid_t peer) = 0;
    virtual InspectReply Inspect(const InspectRequest& request, UserId user) = 0;
  };

  // No user but root and the daemon's own may keep more than `most_per_user` connections waiting.
  Reception(EventLoop& loop, os::Log& log, Handler& handler, os::Fd listener, size_t most_per_user);

  // Empty if the caller has left.
  os::Fd Take(CallerId caller);
  void Refuse(CallerId caller, const std::string& reason);

 private:
  struct Visitor {
    wire::Channel channel;
    wire::PeerIdentity peer;
    std::optional<StepHello> hello;
    bool answered = false;
    std::optional<Watch> watch;
    std::optional<Timer> patience;
  };

  void Listen();
  void AcceptSome();
  void Serve(CallerId id);
  void Dispatch(CallerId id, Visitor& visitor, const wire::Frame& frame);
  void AwaitMore(CallerId id, Visitor& visitor);
  void AwaitHangUp(CallerId id);
  // Ends the visit, and gives up its connection.
  std::optional<wire::Channel> Dismiss(CallerId id);

  EventLoop& loop_;
  os::Log& log_;
  Handler& handler_;
  os::Fd listener_;
  size_t most_per_user_;
  std::optional<Watch> listening_;
  Timer listen_again_;
  CallerId last_id_;
  std::map<CallerId, Visitor> visitors_;
  std::map<UserId, size_t> visitors_by_user_;
};

}  // namespace hpcsched::node
