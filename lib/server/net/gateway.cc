#include "server/net/gateway.h"

#include <utility>

#include "base/status_macros.h"
#include "config/locate.h"
#include "io/net/tcp.h"
#include "protocol/envelope.h"

namespace hpcsched::server {
namespace {

// Room for the kernel's 65,536 groups.
constexpr size_t kLargestIntroduction = 512 << 10;
// Followers share one copy of a hello, and each holds only this much of it.
constexpr size_t kControllerHelloPiece = 16 << 10;

}  // namespace

absl::StatusOr<std::shared_ptr<const TcpPort>> OpenTcpPort(const Config& config, os::Log& log) {
  const DaemonSettings& daemons = SettingsOf(config).daemons;
  absl::StatusOr<io::ClusterKey> key = io::ClusterKey::Load(KeyFileOf(config.path()));
  if (absl::IsNotFound(key.status())) {
    if (daemons.socket_dir == DaemonSettings().socket_dir) {
      log.Info("serving this host alone; for other hosts, run `hpcsched keygen` and restart");
    }
    return nullptr;
  }
  RETURN_IF_ERROR(key.status());
  RETURN_IF_ERROR(io::PrepareTls());
  ASSIGN_OR_RETURN(os::Fd listener, io::ListenTcp(daemons.controller_port));
  return std::make_shared<const TcpPort>(TcpPort{*std::move(key), std::move(listener)});
}

struct Gateway::PendingConnection {
  PendingConnection(io::EventLoop& loop, io::Channel link)
      : channel(std::move(link)), watch(loop, channel.fd()) {}

  io::Channel channel;
  io::Watch watch;
  std::string host;
  bool follows = false;
  std::shared_ptr<const std::string> hello;
  size_t hello_sent = 0;
};

Gateway::Gateway(io::EventLoop& loop, os::Log& log, std::shared_ptr<const TcpPort> port,
                 Arrival arrival)
    : loop_(loop),
      port_(std::move(port)),
      arrival_(std::move(arrival)),
      handshakes_(loop, log,
                  {.listener = port_->listener.get(),
                   .find_secret = port_->key.DaemonFinder(),
                   .options = {.payload_limit = kLargestIntroduction}},
                  std::bind_front(&Gateway::Receive, this)) {
  SendHello({});
}

Gateway::~Gateway() = default;

void Gateway::SendHello(const ControllerHello& hello) {
  std::string frame;
  wire::AppendMessage(hello, frame, kControllerHelloFrame);
  hello_ = std::make_shared<const std::string>(std::move(frame));
  for (const auto& [id, connection] : pending_) Speak(id);
}

void Gateway::TakeBack(io::Channel channel) {
  channel.set_payload_limit(kLargestIntroduction);
  if (const std::optional<PendingId> id = AddPending(std::move(channel))) {
    Speak(*id);
    Listen(*id);
  }
}

void Gateway::Receive(io::Channel channel, std::string host) {
  if (const std::optional<PendingId> id = AddPending(std::move(channel))) {
    pending_.at(*id)->host = std::move(host);
    Listen(*id);
  }
}

std::optional<Gateway::PendingId> Gateway::AddPending(io::Channel channel) {
  auto connection = std::make_unique<PendingConnection>(loop_, std::move(channel));
  if (!connection->watch.ok()) return std::nullopt;
  last_pending_ = last_pending_.next();
  pending_.emplace(last_pending_, std::move(connection));
  return last_pending_;
}

void Gateway::Listen(PendingId id) {
  const auto found = pending_.find(id);
  if (found == pending_.end()) return;
  PendingConnection& connection = *found->second;
  while (true) {
    const absl::StatusOr<std::optional<wire::Frame>> frame = connection.channel.TryReceiveFrame();
    if (!frame.ok()) return Dismiss(id, frame.status());
    if (!frame->has_value()) break;
    absl::StatusOr<Introduction> introduction =
        (*frame)->kind == kIntroductionFrame
            ? wire::Decode<Introduction>((*frame)->payload)
            : absl::InvalidArgumentError("it does not introduce itself");
    if (!introduction.ok()) return Dismiss(id, introduction.status());
    if (introduction->purpose != CallPurpose::kFollow) {
      io::Channel channel = std::move(connection.channel);
      // A follower may lend its connection to a node just as a new hello is on its way.
      if (connection.hello) channel.QueueFrames(connection.hello->substr(connection.hello_sent));
      pending_.erase(found);
      return arrival_(std::move(channel), *std::move(introduction));
    }
    connection.follows = true;
    Speak(id);
  }
  connection.channel.Trim();
  connection.watch.WhenReadable([this, id] { Listen(id); });
}

// A failure is left for Listen to find.
void Gateway::Speak(PendingId id) {
  const auto found = pending_.find(id);
  if (found == pending_.end() || found->second->watch.awaits_room()) return;
  PendingConnection& connection = *found->second;
  while (connection.channel.TryFlush().ok()) {
    if (connection.channel.awaits_room()) {
      connection.watch.WhenWritable([this, id] { Speak(id); });
      return;
    }
    if (!connection.hello || connection.hello_sent == connection.hello->size()) {
      if (!connection.follows || connection.hello == hello_) break;
      connection.hello = hello_;
      connection.hello_sent = 0;
    }
    std::string piece = connection.hello->substr(connection.hello_sent, kControllerHelloPiece);
    connection.hello_sent += piece.size();
    connection.channel.QueueFrames(std::move(piece));
  }
  connection.channel.Trim();
}

void Gateway::Dismiss(PendingId id, const absl::Status& why) {
  handshakes_.NoteRefusal(pending_.extract(id).mapped()->host, why);
}

StandingBy::StandingBy(std::shared_ptr<const TcpPort> port, const DaemonSettings& settings) {
  if (port == nullptr) return;
  log_.Configure(settings.controller_log_file, settings.controller_log_level).IgnoreError();
  gateway_.emplace(loop_, log_, std::move(port), [](io::Channel, const Introduction&) {});
  thread_ = std::jthread([this] { loop_.Run(); });
}

StandingBy::~StandingBy() {
  loop_.Post([this] { loop_.Stop(); });
}

}  // namespace hpcsched::server
