// The controller's TCP port. It takes the Introduction of a node daemon that has its key, keeps
// those that follow this controller informed, and hands the other connections on.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include <absl/status/statusor.h>

#include "config/settings.h"
#include "hpcsched/config.h"
#include "io/loop/event_loop.h"
#include "io/net/channel.h"
#include "io/net/cluster_key.h"
#include "os/fd.h"
#include "os/log/log.h"
#include "protocol/network.h"
#include "server/net/handshakes.h"

namespace hpcsched::server {

// It outlasts the terms of a controller, so that callers queue up between them.
struct TcpPort {
  io::ClusterKey key;
  os::Fd listener;
};

// Null for a cluster without a key, which is one host.
absl::StatusOr<std::shared_ptr<const TcpPort>> OpenTcpPort(const Config& config, os::Log& log);

// For the loop's thread.
class Gateway {
 public:
  using Arrival = std::function<void(io::Channel, Introduction)>;

  // Until SendHello is called, it says that it stands by.
  Gateway(io::EventLoop& loop, os::Log& log, std::shared_ptr<const TcpPort> port, Arrival arrival);
  ~Gateway();

  const io::ClusterKey& key() const { return port_->key; }
  // To every follower, now and later.
  void SendHello(const ControllerHello& hello);
  // Waits for another Introduction on a connection that was handed on.
  void TakeBack(io::Channel channel);

 private:
  struct PendingConnection;
  using PendingId = StrongId<struct PendingIdTag, uint64_t>;

  void Receive(io::Channel channel, std::string host);
  std::optional<PendingId> AddPending(io::Channel channel);
  void Listen(PendingId id);
  void Speak(PendingId id);
  void Dismiss(PendingId id, const absl::Status& why);

  io::EventLoop& loop_;
  const std::shared_ptr<const TcpPort> port_;
  const Arrival arrival_;
  std::shared_ptr<const std::string> hello_;  // As a frame.
  PendingId last_pending_;
  std::map<PendingId, std::unique_ptr<PendingConnection>> pending_;
  Handshakes handshakes_;
};

// While it lives, a thread answers at the port that this controller stands by. Node daemons then
// keep a connection open, and its end tells them at once to ask again.
class StandingBy {
 public:
  // It does nothing for a null `port`.
  StandingBy(std::shared_ptr<const TcpPort> port, const DaemonSettings& settings);
  ~StandingBy();

 private:
  os::Log log_;  // A log is for one thread.
  io::EventLoop loop_;
  std::optional<Gateway> gateway_;
  std::jthread thread_;
};

}  // namespace hpcsched::server
