#include "server/net/handshakes.h"

#include <sys/socket.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "io/loop/acceptor.h"
#include "io/net/tcp.h"
#include "os/machine.h"

namespace hpcsched::server {
namespace {

// OpenSSL 3 takes locks that all threads share.
constexpr unsigned kMostHandshakeThreads = 4;
// Few, so that the handshakes under way are finished before more are begun.
constexpr int kHandshakesPerRound = 4;

}  // namespace

class Handshakes::Thread {
 public:
  explicit Thread(Handshakes& all)
      : all_(all),
        acceptor_(
            loop_, all.port_.listener, kHandshakesPerRound,
            [this](os::Fd socket) { Begin(std::move(socket)); },
            [this](const absl::Status& trouble) { all_.Log(std::string(trouble.message())); }),
        thread_([this] { loop_.Run(); }) {}
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;
  ~Thread() {
    loop_.Post([this] { loop_.Stop(); });
    thread_.join();
    for (const auto& [id, call] : calls_) all_.Leave(id);
  }

 private:
  struct Call {
    std::shared_ptr<io::Channel> channel;
    std::unique_ptr<io::Watch> watch;  // Made for the first wait.
  };

  void Begin(os::Fd socket) {
    absl::StatusOr<io::Channel> channel =
        io::AnswerOverTls(std::move(socket), all_.port_.find_secret, io::Liveness::kShortKeepalive,
                          all_.port_.options);
    if (!channel.ok()) return all_.Log(std::string(channel.status().message()));
    const CallerId id = all_.Enter(channel->fd());
    calls_[id].channel = std::make_shared<io::Channel>(*std::move(channel));
    Continue(id);
  }

  void Continue(CallerId id) {
    Call& call = calls_.at(id);
    const absl::StatusOr<bool> done = call.channel->tls()->Handshake();
    if (done.ok() && !*done) {
      if (!call.watch) call.watch = std::make_unique<io::Watch>(loop_, call.channel->fd());
      if (call.watch->ok()) return call.watch->WhenReadable([this, id] { Continue(id); });
    }
    const std::optional<std::string> host = all_.Leave(id);
    const std::shared_ptr<io::Channel> channel = call.channel;
    calls_.erase(id);
    if (!host) return;
    if (!done.ok()) return all_.NoteRefusal(*host, done.status());
    if (!*done) return;
    all_.loop_.Post(
        [&all = all_, channel, name = *host] { all.proven_(std::move(*channel), name); });
  }

  Handshakes& all_;
  io::EventLoop loop_;
  std::map<CallerId, Call> calls_;
  io::Acceptor acceptor_;
  std::thread thread_;
};

Handshakes::Handshakes(io::EventLoop& loop, os::Log& log, Port port, Proven proven)
    : loop_(loop),
      log_(log),
      port_(std::move(port)),
      proven_(std::move(proven)),
      sweep_(loop, [this] { DropSlowCallers(); }) {
  sweep_.After(io::kHandshakeTimeout);
  const unsigned count = std::clamp(std::thread::hardware_concurrency(), 1U, kMostHandshakeThreads);
  while (threads_.size() < count) threads_.push_back(std::make_unique<Thread>(*this));
}

Handshakes::~Handshakes() = default;

Handshakes::CallerId Handshakes::Enter(int socket) {
  Caller caller{socket, io::PeerHost(socket)};
  const std::lock_guard lock(mutex_);
  if (callers_.size() >= io::kMaxUnauthenticated)
    CutOffOldest(absl::ResourceExhaustedError("too many callers have shown no key"));
  last_caller_ = last_caller_.next();
  callers_.emplace(last_caller_, std::move(caller));
  return last_caller_;
}

std::optional<std::string> Handshakes::Leave(CallerId id) {
  const std::lock_guard lock(mutex_);
  auto caller = callers_.extract(id);
  if (!caller) return std::nullopt;
  return std::move(caller.mapped().host);
}

// Its thread then finds the connection ended, and closes it.
void Handshakes::CutOffOldest(const absl::Status& why) {
  const auto oldest = callers_.extract(callers_.begin());
  shutdown(oldest.mapped().socket, SHUT_RDWR);
  LogRefusal(oldest.mapped().host, why);
}

void Handshakes::NoteRefusal(const std::string& host, const absl::Status& why) {
  const std::lock_guard lock(mutex_);
  LogRefusal(host, why);
}

void Handshakes::LogRefusal(const std::string& host, const absl::Status& why) {
  if (auto line = refusals_.For(host, why, os::SteadyNow())) Log(*std::move(line));
}

void Handshakes::Log(std::string line) {
  loop_.Post([this, line = std::move(line)] { log_.Error(line); });
}

// Sweeps are counted rather than time, so that a controller that was itself stopped blames nobody.
void Handshakes::DropSlowCallers() {
  const std::lock_guard lock(mutex_);
  while (!callers_.empty() && callers_.begin()->first <= last_caller_at_sweep_)
    CutOffOldest(absl::DeadlineExceededError("it showed no key in time"));
  last_caller_at_sweep_ = last_caller_;
  sweep_.After(io::kHandshakeTimeout);
}

}  // namespace hpcsched::server
