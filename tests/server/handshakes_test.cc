#include "server/net/handshakes.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "io/net/tcp.h"
#include "os/limits.h"

namespace hpcsched::server {
namespace {

class HandshakesTest : public testing::Test {
 protected:
  HandshakesTest() {
    EXPECT_EQ(getsockname(listener_.get(), reinterpret_cast<sockaddr*>(&address_.storage),
                          &address_.size),
              0);
    deadline_.After(kPatience);
  }

  // The loop does not run meanwhile.
  absl::StatusOr<io::Channel> CallWith(char key) {
    io::Channel channel =
        io::CallOverTls(address_, {"daemon", std::string(32, key)}, io::Liveness::kShortKeepalive)
            .value();
    channel.QueueFrame(wire::kMessageFrame, "hello");
    if (absl::Status sent = channel.Flush(kPatience); !sent.ok()) return sent;
    return channel;
  }

  os::Fd CallSilently() const {
    os::Fd caller(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    EXPECT_EQ(
        connect(caller.get(), reinterpret_cast<const sockaddr*>(&address_.storage), address_.size),
        0);
    return caller;
  }

  static constexpr absl::Duration kPatience = absl::Minutes(1);

  io::TcpAddress address_ = io::ParseAddress("127.0.0.1", 0).value();
  const os::Fd listener_ = io::ListenTcp(address_).value();
  io::EventLoop loop_;
  io::Timer deadline_{loop_, [this] { loop_.Stop(); }};
  os::Log log_;
  std::vector<io::Channel> proven_;
  Handshakes handshakes_{
      loop_,
      log_,
      {.listener = listener_.get(),
       .find_secret = [](absl::string_view) { return std::optional(std::string(32, 'k')); }},
      [this](io::Channel channel, const std::string& host) {
        EXPECT_EQ(host, "127.0.0.1");
        proven_.push_back(std::move(channel));
        loop_.Stop();
      }};
};

TEST_F(HandshakesTest, NeedNoTurnOfTheLoopWhichGetsOnlyThoseWithTheKey) {
  EXPECT_TRUE(absl::IsPermissionDenied(CallWith('x').status()));
  const absl::StatusOr<io::Channel> caller = CallWith('k');
  ASSERT_EQ(caller.status(), absl::OkStatus());
  loop_.Run();
  ASSERT_EQ(proven_.size(), 1);
  EXPECT_EQ(proven_.front().ReceiveFrame(kPatience).value().payload, "hello");
}

TEST_F(HandshakesTest, SilentCallersGiveWayToOneWithTheKey) {
  ASSERT_EQ(os::RaiseOpenFileLimit(3 * io::kMaxUnauthenticated), absl::OkStatus());
  std::vector<os::Fd> silent;
  std::vector<pollfd> ends;
  while (silent.size() <= io::kMaxUnauthenticated) {
    silent.push_back(CallSilently());
    ends.push_back({.fd = silent.back().get(), .events = POLLIN});
  }
  EXPECT_EQ(poll(ends.data(), ends.size(), static_cast<int>(absl::ToInt64Milliseconds(kPatience))),
            1);
  EXPECT_EQ(CallWith('k').status(), absl::OkStatus());
}

}  // namespace
}  // namespace hpcsched::server
