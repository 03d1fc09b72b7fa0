// The controllers of a cluster of several hosts, as one node daemon sees them. It keeps an idle
// connection to each and follows the one that says it leads, with the highest epoch. A standby that
// takes over says so at once, so nobody has to decide that a silent leader is dead.
//
// The connection on which a new leader has said so is lent to a node, so that a host is back after
// one handshake. Its end still means that the leader is gone. A node hears of a reconfigure too,
// and only then is another connection made to fetch the files.
#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "config/settings.h"
#include "io/loop/link.h"
#include "io/net/tcp.h"
#include "os/log/log.h"
#include "protocol/network.h"

namespace hpcsched::node {

class Controllers {
 public:
  // `on_leader` is told of each hello of the leader. With `new_term`, connections made before
  // lead to a controller that has been succeeded.
  using OnLeader = std::function<void(const Leadership& leadership, bool new_term)>;

  // Those of `first` are kept for good, since they are how this host finds its cluster.
  Controllers(io::EventLoop& loop, os::Log& log, io::Credential credential,
              const DaemonSettings& first, OnLeader on_leader);

  // Follows those of the leader's own configuration too.
  void Know(const DaemonSettings& settings);
  // A new connection to the leader, on which an Introduction is due. Unavailable, with what each
  // controller is doing, while none leads.
  absl::StatusOr<io::Channel> CallLeader() const;
  // The same for a node. NodeDisconnected must be called when it ends.
  absl::StatusOr<io::Channel> CallLeaderFor(const std::string& node);
  void NodeDisconnected(const std::string& node, const absl::Status& why);
  // The leader has a newer configuration. Its hello will come.
  void AwaitHello();
  bool has_leader() const { return leader_ != nullptr; }
  KnownControllers Describe() const;
  // The last time, on the steady clock, by which the host of every controller had refused a call or
  // said that it stands by. Nothing if one leads or is silent.
  std::optional<absl::Time> NobodyLeadsAsOf() const;

 private:
  struct Contact {
    Contact(Controllers& owner, std::string host, std::string where)
        : name(std::move(host)),
          address(std::move(where)),
          timer(owner.loop_, [&owner, this] { owner.OnTime(*this); }) {}

    std::string name;
    std::string address;
    bool permanent = false;
    std::vector<io::TcpAddress> resolved;  // The first is the one in use.
    absl::Time resolve_again = absl::InfinitePast();
    std::optional<io::Link> link;
    ControllerRole role = ControllerRole::kAway;
    std::string state = "it has not answered yet";
    absl::Duration pause;
    absl::Time dialled;
    std::optional<absl::Time> refused;  // When the last call began, if it was refused.
    io::Timer timer;
  };

  void OnTime(Contact& contact);
  absl::Status Dial(Contact& contact);
  void Pump(Contact& contact);
  absl::Status Hear(Contact& contact, const wire::Frame& frame);
  void Lose(Contact& contact, const absl::Status& why);
  void Note(Contact& contact, LogLevel level, std::string state);

  io::EventLoop& loop_;
  os::Log& log_;
  const io::Credential credential_;
  const OnLeader on_leader_;
  std::list<Contact> contacts_;
  Contact* leader_ = nullptr;
  std::optional<std::string> borrower_;  // The node that has the leader's connection.
  // Once in a term, or a node that is refused would keep losing the leader.
  bool may_lend_ = false;
  // Of the present leader, or the last.
  std::string store_id_;
  uint64_t epoch_ = 0;
};

}  // namespace hpcsched::node
