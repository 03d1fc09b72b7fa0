// The controller's sockets: who is at the other end, whose turn it is, and how much each may hold.
// It knows frames, but not what is in them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/status/status.h>

#include "io/loop/acceptor.h"
#include "io/loop/event_loop.h"
#include "io/loop/ready_set.h"
#include "io/net/channel.h"
#include "model/ids.h"
#include "os/fd.h"
#include "protocol/effects.h"
#include "server/net/limits.h"

namespace hpcsched::server {

struct Sender {
  PeerId peer;
  std::shared_ptr<const Identity> identity;  // The ids alone, without names, unless `by_token`.
  bool is_node = false;
  bool by_token = false;
  bool is_first_frame = true;
};

// For the loop's thread. Calls about a peer that has gone do nothing.
class Connections {
 public:
  class Owner {
   public:
    virtual ~Owner() = default;

    // Serve has something to do.
    virtual void OnInput() = 0;
    // The frame lives until the owner calls Connections. An error closes the connection.
    virtual absl::Status OnFrame(const Sender& sender, const wire::Frame& frame) = 0;
    // `cause` is Unavailable if the peer closed the connection, and DeadlineExceeded for silence.
    virtual void OnGone(const Sender& sender, const absl::Status& cause) = 0;
    virtual bool MayAdmit() const = 0;
    virtual bool IsAdministrator(UserId user) const = 0;
    virtual void OnTrouble(const absl::Status& trouble) = 0;
  };

  Connections(io::EventLoop& loop, os::Fd listener, Limits limits, Owner& owner);
  ~Connections();

  // A peer whose identity is established. For a forwarded command, `give_back` gets the channel
  // when the command has left; if the connection breaks instead, the owner hears of it only later.
  void Admit(io::Channel channel, UserId user, GroupId group, std::vector<GroupId> groups,
             std::function<void(io::Channel)> give_back = nullptr);

  // Hands the owner a bounded number of frames: first those of nodes, and then, while it may admit,
  // one of each user in turn. Returns whether another call could hand over more.
  bool Serve();

  // From now on the peer counts against no user, and is watched for silence.
  absl::Status MarkAsNode(PeerId id);
  // What nodes send is left to gather for so long, unless it is gathering already, or until
  // ListenToNodes.
  void GatherFromNodes(absl::Duration pause) { node_input_.Rest(pause); }
  void ListenToNodes() { node_input_.EndRest(); }
  // From now on the peer is that user's, and counts against them. It is closed after `lifetime`.
  void LogIn(PeerId id, std::shared_ptr<const Identity> user, absl::Duration lifetime);
  // Closes all of those now. Their clients come again.
  void EndLogins();
  // Nothing is read from the peer in between.
  void Pause(PeerId id);
  void Resume(PeerId id);

  // Counts a request until it is answered or its peer goes. False if the user has too many.
  bool OpenRequest(PeerId id);
  void CloseRequest(PeerId id);

  // Queues frames until the next Flush.
  void Send(PeerId id, std::string frames);
  void Flush();
  void Close(PeerId id, const absl::Status& cause);
  // Refuses a login. Only the peer is told why: the cause may quote it, and must reach no log.
  void Refuse(PeerId id, const absl::Status& cause);

  // To be called kSweepsPerTimeout times per node timeout. Counting sweeps rather than time keeps a
  // controller that was itself stopped from blaming its nodes.
  static constexpr int kSweepsPerTimeout = 10;
  void SweepNodes();

  bool Has(PeerId peer) const { return peers_.contains(peer); }
  // Its numeric address. Unset for a peer on this host.
  std::optional<std::string> RemoteHostOf(PeerId id);
  size_t size() const { return peers_.size(); }

 private:
  struct Peer;
  struct UserLoad {
    absl::flat_hash_set<PeerId> peers;
    std::deque<PeerId> ready;
    size_t buffered_bytes = 0;
    size_t unanswered = 0;
  };

  struct LostCommand {
    Sender sender;
    absl::Time given_up;  // On the steady clock.
  };

  Peer* Find(PeerId id);
  absl::Status CheckRoomFor(UserId user);
  void AdmitLocal(os::Fd socket);
  void GiveBack(Peer& peer);
  void GiveUpLostCommands();
  void MarkReady(Peer& peer);
  void NodeHasInput(uint64_t id);
  void ServeOne(PeerId id);
  void AwaitInput(Peer& peer);
  void Transmit(Peer& peer);
  // May close any of the user's connections.
  void Account(Peer& peer);
  void LeaveUser(Peer& peer);

  io::EventLoop& loop_;
  const Limits limits_;
  Owner& owner_;
  io::Listener listener_;
  io::ReadySet node_input_;

  PeerId last_peer_;
  absl::flat_hash_map<PeerId, std::unique_ptr<Peer>> peers_;
  absl::flat_hash_map<UserId, UserLoad> users_;
  std::deque<PeerId> ready_nodes_;
  std::deque<UserId> ready_users_;  // Exactly those with a ready peer.
  std::vector<PeerId> unflushed_;
  std::deque<LostCommand> lost_;
  io::Timer give_up_{loop_};
};

}  // namespace hpcsched::server
