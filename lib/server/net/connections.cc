#include "server/net/connections.h"

#include <algorithm>
#include <optional>
#include <utility>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "io/net/channel.h"
#include "io/net/socket.h"
#include "io/net/tcp.h"
#include "os/machine.h"
#include "protocol/envelope.h"

namespace hpcsched::server {
namespace {

constexpr int kNodeFramesPerRound = 1024;
constexpr int kClientFramesPerRound = 256;
constexpr int kSilentSweepsBeforeHeartbeat = 3;

void SendCloseReason(io::Channel& channel, const absl::Status& cause) {
  channel.Queue(Refusal{.status = cause}, kCloseReasonFrame);
  channel.TryFlush().IgnoreError();
}

}  // namespace

struct Connections::Peer {
  Peer(io::EventLoop& loop, PeerId id, UserId uid, io::Channel link)
      : sender{.peer = id},
        user(uid),
        channel(std::move(link)),
        watch(std::make_unique<io::Watch>(loop, channel.fd())) {}

  size_t buffered_bytes() const { return channel.unread_bytes() + channel.unsent_bytes(); }

  Sender sender;
  UserId user;
  io::Channel channel;
  std::unique_ptr<io::Watch> watch;  // A node has one only while it waits for room.
  std::optional<io::Timer> login_end;
  std::function<void(io::Channel)> give_back;
  // Whether it is in a queue of ready peers, or its own watch waits for input.
  bool scheduled = false;
  bool paused = false;
  size_t accounted_bytes = 0;
  size_t unanswered = 0;
  int silent_sweeps = 0;
};

Connections::Connections(io::EventLoop& loop, os::Fd listener, Limits limits, Owner& owner)
    : loop_(loop),
      limits_(limits),
      owner_(owner),
      listener_(loop, std::move(listener), std::bind_front(&Connections::AdmitLocal, this),
                std::bind_front(&Owner::OnTrouble, &owner)),
      node_input_(loop, std::bind_front(&Connections::NodeHasInput, this)) {}

Connections::~Connections() = default;

Connections::Peer* Connections::Find(PeerId id) {
  const auto found = peers_.find(id);
  return found == peers_.end() ? nullptr : found->second.get();
}

absl::Status Connections::CheckRoomFor(UserId user) {
  const size_t held = users_[user].peers.size();
  const size_t left = limits_.connections - std::min(limits_.connections, peers_.size());
  if (held < std::min(limits_.connections_per_user, left) || owner_.IsAdministrator(user))
    return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("Resource temporarily unavailable\nuser ", user.value(), " has ", held,
                   " connections to the controller, which is the limit"));
}

void Connections::AdmitLocal(os::Fd socket) {
  const absl::StatusOr<io::PeerIdentity> who = io::IdentifyPeer(socket.get());
  absl::StatusOr<std::vector<GroupId>> groups = io::PeerGroups(socket.get());
  if (!who.ok() || !groups.ok()) {
    owner_.OnTrouble(who.ok() ? groups.status() : who.status());
    return;
  }
  Admit(io::Channel(std::move(socket)), who->user, who->group, *std::move(groups));
}

void Connections::Admit(io::Channel channel, UserId user, GroupId group,
                        std::vector<GroupId> groups, std::function<void(io::Channel)> give_back) {
  channel.set_payload_limit(kMaxRequestBytes);
  if (const absl::Status room = CheckRoomFor(user); !room.ok())
    return SendCloseReason(channel, room);
  const PeerId id = last_peer_ = last_peer_.next();
  auto peer = std::make_unique<Peer>(loop_, id, user, std::move(channel));
  if (!peer->watch->ok()) return;
  peer->give_back = std::move(give_back);
  peer->sender.identity = std::make_shared<const Identity>(
      Identity{.user = user, .group = group, .groups = std::move(groups)});
  users_[user].peers.insert(id);
  MarkReady(*peers_.emplace(id, std::move(peer)).first->second);
}

void Connections::MarkReady(Peer& peer) {
  peer.scheduled = true;
  if (peer.sender.is_node) {
    ready_nodes_.push_back(peer.sender.peer);
  } else {
    std::deque<PeerId>& ready = users_[peer.user].ready;
    if (ready.empty()) ready_users_.push_back(peer.user);
    ready.push_back(peer.sender.peer);
  }
  owner_.OnInput();
}

void Connections::NodeHasInput(uint64_t id) {
  Peer* peer = Find(PeerId(id));
  if (peer != nullptr && !peer->scheduled) MarkReady(*peer);
}

void Connections::AwaitInput(Peer& peer) {
  peer.channel.Trim();
  if (peer.sender.is_node) return;
  peer.scheduled = true;
  peer.watch->WhenReadable([this, &peer] { MarkReady(peer); });
}

bool Connections::Serve() {
  for (int i = 0; i < kNodeFramesPerRound && !ready_nodes_.empty(); ++i) {
    const PeerId id = ready_nodes_.front();
    ready_nodes_.pop_front();
    ServeOne(id);
  }
  for (int i = 0; i < kClientFramesPerRound && !ready_users_.empty() && owner_.MayAdmit(); ++i) {
    const UserId user = ready_users_.front();
    ready_users_.pop_front();
    std::deque<PeerId>& ready = users_[user].ready;
    const PeerId id = ready.front();
    ready.pop_front();
    if (!ready.empty()) ready_users_.push_back(user);
    ServeOne(id);
  }
  return !ready_nodes_.empty() || (!ready_users_.empty() && owner_.MayAdmit());
}

void Connections::ServeOne(PeerId id) {
  Peer* peer = Find(id);
  if (peer == nullptr) return;
  peer->scheduled = false;
  if (peer->paused) return;
  const absl::StatusOr<std::optional<wire::Frame>> frame = peer->channel.TryReceiveFrame();
  absl::Status outcome = frame.status();
  if (frame.ok() && frame->has_value()) {
    if ((*frame)->kind == kClientLeftFrame && peer->give_back) return GiveBack(*peer);
    peer->silent_sweeps = 0;
    outcome = owner_.OnFrame(Sender(peer->sender), **frame);
    peer = Find(id);
    if (peer == nullptr) return;
    peer->sender.is_first_frame = false;
    if (outcome.ok() && !peer->paused && !peer->scheduled) MarkReady(*peer);
  } else if (frame.ok()) {
    AwaitInput(*peer);
  }
  if (outcome.ok()) {
    Account(*peer);
    return;
  }
  if (!absl::IsUnavailable(outcome)) SendCloseReason(peer->channel, outcome);
  Close(id, outcome);
}

void Connections::GiveBack(Peer& peer) {
  const auto give_back = std::exchange(peer.give_back, nullptr);
  io::Channel channel = std::move(peer.channel);
  channel.QueueFrame(kClientLeftFrame, "");
  Close(peer.sender.peer, absl::UnavailableError("the forwarded command has left"));
  give_back(std::move(channel));
}

absl::Status Connections::MarkAsNode(PeerId id) {
  Peer* peer = Find(id);
  if (peer == nullptr) return absl::OkStatus();
  RETURN_IF_ERROR(node_input_.Add(peer->channel.fd(), id.value()));
  if (!peer->watch->awaits_room()) peer->watch.reset();
  LeaveUser(*peer);
  peer->sender.is_node = true;
  peer->channel.set_payload_limit(wire::kDefaultPayloadLimit);
  return absl::OkStatus();
}

std::optional<std::string> Connections::RemoteHostOf(PeerId id) {
  const Peer* peer = Find(id);
  if (peer == nullptr) return std::nullopt;
  std::string host = io::PeerHost(peer->channel.fd());
  if (!io::ParseAddress(host, 1).ok() || host.starts_with("127.") || host == "::1")
    return std::nullopt;
  return host;
}

void Connections::LogIn(PeerId id, std::shared_ptr<const Identity> user, absl::Duration lifetime) {
  Peer* peer = Find(id);
  if (peer == nullptr) return;
  if (const absl::Status room = CheckRoomFor(user->user); !room.ok()) return Refuse(id, room);
  LeaveUser(*peer);
  peer->user = user->user;
  peer->sender.identity = std::move(user);
  peer->sender.by_token = true;
  users_[peer->user].peers.insert(id);
  peer->login_end.emplace(loop_).After(
      lifetime, [this, id] { Close(id, absl::CancelledError("its token is to be shown again")); });
}

void Connections::EndLogins() {
  std::vector<PeerId> logins;
  for (const auto& [id, peer] : peers_) {
    if (peer->sender.by_token) logins.push_back(id);
  }
  for (const PeerId id : logins) Close(id, absl::CancelledError("the key for tokens has changed"));
}

void Connections::Refuse(PeerId id, const absl::Status& cause) {
  if (Peer* peer = Find(id)) SendCloseReason(peer->channel, cause);
  Close(id, absl::UnauthenticatedError("its login was refused"));
}

void Connections::Pause(PeerId id) {
  if (Peer* peer = Find(id)) peer->paused = true;
}

void Connections::Resume(PeerId id) {
  Peer* peer = Find(id);
  if (peer == nullptr) return;
  peer->paused = false;
  if (!peer->scheduled) MarkReady(*peer);
}

bool Connections::OpenRequest(PeerId id) {
  Peer* peer = Find(id);
  if (peer == nullptr) return false;
  size_t& unanswered = users_[peer->user].unanswered;
  if (unanswered >= limits_.unanswered_requests_per_user) return false;
  ++unanswered;
  ++peer->unanswered;
  return true;
}

void Connections::CloseRequest(PeerId id) {
  Peer* peer = Find(id);
  if (peer == nullptr || peer->unanswered == 0) return;
  --peer->unanswered;
  --users_[peer->user].unanswered;
}

void Connections::Send(PeerId id, std::string frames) {
  Peer* peer = Find(id);
  if (peer == nullptr) return;
  if (peer->sender.is_node && peer->channel.unsent_bytes() > limits_.unsent_bytes_per_node) {
    Close(id, absl::ResourceExhaustedError("it does not read what it is sent"));
    return;
  }
  if (unflushed_.empty() || unflushed_.back() != id) unflushed_.push_back(id);
  peer->channel.QueueFrames(std::move(frames));
}

void Connections::Flush() {
  for (const PeerId id : std::exchange(unflushed_, {})) {
    if (Peer* peer = Find(id)) Transmit(*peer);
  }
}

void Connections::Transmit(Peer& peer) {
  // A client may leave without waiting for its replies; its last requests are still to be read.
  const bool awaits_room = peer.watch && peer.watch->awaits_room();
  if (!awaits_room && !peer.channel.TryFlush().ok()) peer.channel.DiscardUnsent();
  if (peer.channel.unsent_bytes() == 0) {
    peer.channel.Trim();
    if (peer.sender.is_node) peer.watch.reset();
  } else {
    if (!peer.watch) peer.watch = std::make_unique<io::Watch>(loop_, peer.channel.fd());
    peer.watch->WhenWritable([this, &peer] { Transmit(peer); });
  }
  Account(peer);
}

void Connections::Account(Peer& peer) {
  if (peer.sender.is_node) return;
  UserLoad& load = users_[peer.user];
  load.buffered_bytes -= std::exchange(peer.accounted_bytes, peer.buffered_bytes());
  load.buffered_bytes += peer.accounted_bytes;
  while (load.buffered_bytes > limits_.buffered_bytes_per_user) {
    const PeerId fullest = *std::ranges::max_element(
        load.peers, {}, [&](PeerId id) { return Find(id)->accounted_bytes; });
    Close(fullest, absl::ResourceExhaustedError(
                       absl::StrCat("the user has more than ", limits_.buffered_bytes_per_user,
                                    " bytes of unread replies and unfinished requests")));
  }
}

void Connections::LeaveUser(Peer& peer) {
  if (peer.sender.is_node) return;
  UserLoad& load = users_[peer.user];
  load.peers.erase(peer.sender.peer);
  load.buffered_bytes -= std::exchange(peer.accounted_bytes, 0);
  load.unanswered -= std::exchange(peer.unanswered, 0);
}

void Connections::Close(PeerId id, const absl::Status& cause) {
  const auto entry = peers_.extract(id);
  if (entry.empty()) return;
  Peer& peer = *entry.mapped();
  LeaveUser(peer);
  if (peer.give_back && !peer.sender.is_node && absl::IsUnavailable(cause)) {
    lost_.push_back({peer.sender, os::SteadyNow() + limits_.patience_for_lost_commands});
    if (lost_.size() == 1)
      give_up_.After(limits_.patience_for_lost_commands, [this] { GiveUpLostCommands(); });
  } else {
    owner_.OnGone(peer.sender, cause);
  }
}

void Connections::GiveUpLostCommands() {
  const absl::Time now = os::SteadyNow();
  for (; !lost_.empty() && lost_.front().given_up <= now; lost_.pop_front()) {
    owner_.OnGone(lost_.front().sender, absl::UnavailableError("its host has not come back"));
  }
  if (!lost_.empty())
    give_up_.After(lost_.front().given_up - now, [this] { GiveUpLostCommands(); });
}

void Connections::SweepNodes() {
  std::string heartbeat;
  wire::AppendFrame(kHeartbeatFrame, "", heartbeat);
  std::vector<PeerId> quiet;
  for (const auto& [id, peer] : peers_) {
    if (peer->sender.is_node && ++peer->silent_sweeps >= kSilentSweepsBeforeHeartbeat)
      quiet.push_back(id);
  }
  for (const PeerId id : quiet) {
    if (Find(id)->silent_sweeps > kSweepsPerTimeout) {
      Close(id, absl::DeadlineExceededError("it has been silent for SlurmdTimeout"));
    } else {
      Send(id, heartbeat);
    }
  }
  Flush();
}

}  // namespace hpcsched::server
