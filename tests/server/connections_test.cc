#include "server/net/connections.h"

#include <functional>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "io/net/channel.h"
#include "io/net/socket.h"
#include "os/file.h"
#include "os/machine.h"
#include "protocol/envelope.h"

namespace hpcsched::server {
namespace {

// Owns the connections, and runs their loop on the test's thread.
class ConnectionsTest : public testing::Test, public Connections::Owner {
 protected:
  ~ConnectionsTest() override { os::RemoveTree(folder_).IgnoreError(); }

  void OnInput() override {}
  absl::Status OnFrame(const Sender& sender, const wire::Frame& frame) override {
    last_peer_ = sender.peer;
    heard_.emplace_back(frame.payload);
    if (frame.kind == kNodeHelloFrame) {
      EXPECT_EQ(connections_.MarkAsNode(sender.peer), absl::OkStatus());
    }
    return absl::OkStatus();
  }
  void OnGone(const Sender&, const absl::Status& cause) override { gone_.push_back(cause); }
  bool MayAdmit() const override { return admitting_; }
  bool IsAdministrator(UserId) const override { return false; }
  void OnTrouble(const absl::Status& trouble) override { ADD_FAILURE() << trouble; }

  void RunUntil(const std::function<bool()>& done) {
    const absl::Time deadline = os::SteadyNow() + absl::Seconds(30);
    while (!done() && os::SteadyNow() < deadline) {
      loop_.Post([this] { loop_.Stop(); });
      loop_.Run();
      connections_.Serve();
    }
    ASSERT_TRUE(done());
  }

  static void Say(io::Channel& channel, absl::string_view text,
                  wire::FrameKind kind = kRequestFrame) {
    channel.QueueFrame(kind, text);
    ASSERT_TRUE(channel.Flush().ok());
  }

  // A peer whose first frame has been heard.
  io::Channel Join(wire::FrameKind kind = kRequestFrame) {
    io::Channel channel(io::Connect(socket_).value());
    Say(channel, "hello", kind);
    RunUntil([this] { return !heard_.empty(); });
    heard_.clear();
    return channel;
  }

  const std::string folder_ = os::MakeTemporaryDirectory("connections").value();
  const std::string socket_ = folder_ + "/socket";
  bool admitting_ = true;
  PeerId last_peer_;
  std::vector<std::string> heard_;
  std::vector<absl::Status> gone_;
  io::EventLoop loop_;
  Connections connections_{loop_,
                           io::Listen(socket_).value(),
                           {.connections_per_user = 3,
                            .buffered_bytes_per_user = 4 << 20,
                            .unanswered_requests_per_user = 2,
                            .patience_for_lost_commands = absl::Milliseconds(50)},
                           *this};
};

TEST_F(ConnectionsTest, AUserPastTheLimitOfConnectionsIsToldSoAndNodesDoNotCount) {
  const io::Channel node = Join(kNodeHelloFrame);
  std::vector<io::Channel> idle;
  for (int i = 0; i < 3; ++i) idle.push_back(Join());
  io::Channel extra(io::Connect(socket_).value());
  std::optional<Refusal> close_reason;
  RunUntil([&] { return close_reason || (close_reason = extra.TryReceive<Refusal>().value()); });
  EXPECT_THAT(std::string(close_reason->status.message()), testing::HasSubstr("has 3 connections"));

  idle.pop_back();
  RunUntil([&] { return gone_.size() == 1; });
  Join();
}

TEST_F(ConnectionsTest, AForwardedCommandIsGoneAtOnceIfItLeftAndOnlyLaterIfItsConnectionBroke) {
  io::SocketPair ends = io::MakeSocketPair().value();
  io::Channel forwarder(std::move(ends.first));
  std::optional<io::Channel> returned(std::move(ends.second));
  const auto admit = [&] {
    connections_.Admit(std::exchange(returned, std::nullopt).value(), UserId(1), GroupId(1), {},
                       [&](io::Channel channel) { returned = std::move(channel); });
  };
  admit();
  Say(forwarder, "", kClientLeftFrame);
  RunUntil([&] { return returned.has_value(); });
  EXPECT_EQ(gone_.size(), 1);

  admit();
  std::move(forwarder).Release().Close();
  RunUntil([&] { return connections_.size() == 0; });
  EXPECT_EQ(gone_.size(), 1);
  RunUntil([&] { return gone_.size() == 2; });
}

TEST_F(ConnectionsTest, TheConnectionWithTheMostUnreadRepliesIsClosedAtTheLimit) {
  const io::Channel slow = Join();
  const PeerId slow_peer = last_peer_;
  const io::Channel other = Join();
  connections_.Send(slow_peer, std::string(4 << 20, 'r'));
  connections_.Flush();
  EXPECT_TRUE(connections_.Has(slow_peer));
  connections_.Send(last_peer_, std::string(2 << 20, 'r'));
  connections_.Flush();
  EXPECT_FALSE(connections_.Has(slow_peer));
  EXPECT_TRUE(connections_.Has(last_peer_));
}

TEST_F(ConnectionsTest, UnansweredRequestsAreLimitedUntilTheirPeerGoes) {
  std::optional<io::Channel> first = Join();
  EXPECT_TRUE(connections_.OpenRequest(last_peer_));
  EXPECT_TRUE(connections_.OpenRequest(last_peer_));
  const io::Channel second = Join();
  EXPECT_FALSE(connections_.OpenRequest(last_peer_));
  first.reset();
  RunUntil([&] { return gone_.size() == 1; });
  EXPECT_TRUE(connections_.OpenRequest(last_peer_));
}

TEST_F(ConnectionsTest, AFloodOnOneConnectionDoesNotHoldUpAnother) {
  io::Channel flood = Join();
  io::Channel polite = Join();
  for (int i = 0; i < 5000; ++i) flood.QueueFrame(kRequestFrame, "more");
  ASSERT_TRUE(flood.Flush().ok());
  Say(polite, "one");
  RunUntil([&] { return heard_.size() == 5001; });
  EXPECT_LT(std::ranges::find(heard_, "one") - heard_.begin(), 300);
}

TEST_F(ConnectionsTest, NodesAreHeardWhileAdmissionIsPaused) {
  io::Channel node = Join(kNodeHelloFrame);
  io::Channel client = Join();
  admitting_ = false;
  Say(client, "request");
  Say(node, "report", kNodeReportFrame);
  RunUntil([&] { return !heard_.empty(); });
  EXPECT_THAT(heard_, testing::ElementsAre("report"));
  admitting_ = true;
  RunUntil([&] { return heard_.size() == 2; });
}

TEST_F(ConnectionsTest, TheLastRequestOfAClientThatLeftIsStillHeard) {
  std::optional<io::Channel> client = Join();
  Say(*client, "finished");
  client.reset();
  connections_.Send(last_peer_, "unwanted");
  connections_.Flush();
  RunUntil([&] { return gone_.size() == 1; });
  EXPECT_THAT(heard_, testing::ElementsAre("finished"));
}

TEST_F(ConnectionsTest, ANodeThatAnswersHeartbeatsStaysAndASilentOneIsDropped) {
  io::Channel node = Join(kNodeHelloFrame);
  for (int sweep = 0; sweep < 3 * Connections::kSweepsPerTimeout; ++sweep) {
    connections_.SweepNodes();
    if (!node.TryReceiveFrame().value()) continue;
    heard_.clear();
    Say(node, "", kHeartbeatFrame);
    RunUntil([&] { return !heard_.empty(); });
  }
  EXPECT_TRUE(gone_.empty());
  for (int sweep = 0; sweep <= Connections::kSweepsPerTimeout; ++sweep) connections_.SweepNodes();
  ASSERT_EQ(gone_.size(), 1);
  EXPECT_TRUE(absl::IsDeadlineExceeded(gone_[0]));
}

}  // namespace
}  // namespace hpcsched::server
