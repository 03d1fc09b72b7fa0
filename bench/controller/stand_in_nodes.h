#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "io/net/channel.h"
#include "os/fd.h"
#include "protocol/network.h"
#include "protocol/node.h"
#include "test_bed.h"

namespace hpcsched::bench {

// Nodes n1, n2 and so on, on one thread. Each has its own connection and speaks the node protocol,
// but starts no process. They connect again whenever the controller is back. Over TLS each first
// follows the controller, is sent its configuration, and goes on as a node on that connection, as a
// daemon does. Unlike a daemon, it does not fetch the files again after a reconfigure.
class StandInNodes {
 public:
  enum class Jobs { kEndAtOnce, kRunForEver };

  StandInNodes(const TestBed& bed, int count, Jobs jobs);

  // Those that the present controller has sent their wanted state.
  int connected() const { return connected_; }
  int64_t runs_begun() const { return runs_begun_; }
  // Whose results the controller has committed.
  int64_t runs_purged() const { return runs_purged_; }
  int64_t heartbeats() const { return heartbeats_; }

 private:
  struct Node {
    std::optional<io::Channel> follower;
    std::optional<io::Channel> channel;
    bool told = false;
    std::set<RunId> runs;
  };

  void Run(const std::stop_token& stop);
  absl::Status Connect(uint32_t index);
  absl::Status Join(uint32_t index, io::Channel channel);
  absl::StatusOr<io::Channel> Call(uint32_t index) const;
  absl::Status HearHello(uint32_t index);
  absl::Status Serve(Node& node);
  NodeReport Follow(const NodeUpdate& update, Node& node);

  const std::string socket_;
  const std::optional<TlsPort> port_;
  const Jobs jobs_;
  const os::Fd epoll_;
  std::vector<Node> nodes_;
  std::atomic<int> connected_ = 0;
  std::atomic<int64_t> runs_begun_ = 0;
  std::atomic<int64_t> runs_purged_ = 0;
  std::atomic<int64_t> heartbeats_ = 0;
  std::jthread thread_;
};

// Until all are connected. Meanwhile a user keeps asking, and it prints how long that took.
void AwaitNodes(const TestBed& bed, const StandInNodes& stand_ins, int nodes);

}  // namespace hpcsched::bench
