#include "stand_in_nodes.h"

#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/time/clock.h>

#include "base/check.h"
#include "base/status_macros.h"
#include "client/ask.h"
#include "io/net/socket.h"
#include "os/machine.h"
#include "protocol/envelope.h"

namespace hpcsched::bench {

StandInNodes::StandInNodes(const TestBed& bed, int count, Jobs jobs)
    : socket_(bed.socket()),
      port_(bed.port()),
      jobs_(jobs),
      epoll_(epoll_create1(EPOLL_CLOEXEC)),
      nodes_(count),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void StandInNodes::Run(const std::stop_token& stop) {
  constexpr int kRetryMilliseconds = 20;
  std::vector<uint32_t> away;
  for (uint32_t index = 0; index < nodes_.size(); ++index) away.push_back(index);
  std::array<epoll_event, 256> events = {};
  while (!stop.stop_requested()) {
    // Real hosts would answer their handshakes while the others are still calling.
    size_t called = 0;
    for (; called < events.size() / 4 && !away.empty() && Connect(away.back()).ok(); ++called)
      away.pop_back();
    const int ready =
        epoll_wait(epoll_.get(), events.data(), events.size(), called > 0 ? 0 : kRetryMilliseconds);
    for (int i = 0; i < ready; ++i) {
      const uint32_t index = events[i].data.u32;
      Node& node = nodes_[index];
      if (!node.follower && !node.channel) continue;
      if (HearHello(index).ok() && Serve(node).ok()) continue;
      node.follower.reset();
      node.channel.reset();
      if (std::exchange(node.told, false)) --connected_;
      away.push_back(index);
    }
  }
}

absl::Status StandInNodes::Connect(uint32_t index) {
  ASSIGN_OR_RETURN(io::Channel channel, Call(index));
  if (!port_) return Join(index, std::move(channel));
  nodes_[index].follower.emplace(std::move(channel));
  return absl::OkStatus();
}

absl::Status StandInNodes::Join(uint32_t index, io::Channel channel) {
  Node& node = nodes_[index];
  if (port_) channel.Queue(Introduction{.purpose = CallPurpose::kNode}, kIntroductionFrame);
  channel.Queue(NodeHello{.node = absl::StrCat("n", index + 1),
                          .boot_id = "boot",
                          .runs = {node.runs.begin(), node.runs.end()}},
                kNodeHelloFrame);
  RETURN_IF_ERROR(channel.TryFlush());
  node.channel.emplace(std::move(channel));
  return absl::OkStatus();
}

absl::StatusOr<io::Channel> StandInNodes::Call(uint32_t index) const {
  std::optional<io::Channel> channel;
  if (port_) {
    ASSIGN_OR_RETURN(channel, io::CallOverTls(port_->addresses[index % port_->addresses.size()],
                                              port_->credential, io::Liveness::kShortKeepalive));
    channel->Queue(Introduction{.purpose = CallPurpose::kFollow}, kIntroductionFrame);
    // On the loopback interface, a refusal shows at once.
    RETURN_IF_ERROR(channel->tls()->Handshake().status());
  } else {
    ASSIGN_OR_RETURN(os::Fd socket, io::Connect(socket_));
    channel.emplace(std::move(socket));
  }
  epoll_event event = {.events = EPOLLIN | EPOLLOUT | EPOLLET, .data = {.u32 = index}};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, channel->fd(), &event) != 0)
    return os::ErrnoError("epoll");
  return *std::move(channel);
}

absl::Status StandInNodes::HearHello(uint32_t index) {
  Node& node = nodes_[index];
  if (!node.follower) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::optional<wire::Frame> hello, node.follower->TryReceiveFrame());
  if (hello) {
    io::Channel lent = *std::move(node.follower);
    node.follower.reset();
    return Join(index, std::move(lent));
  }
  RETURN_IF_ERROR(node.follower->TryFlush());
  node.follower->Trim();
  return absl::OkStatus();
}

absl::Status StandInNodes::Serve(Node& node) {
  if (!node.channel) return absl::OkStatus();
  io::Channel& channel = *node.channel;
  while (true) {
    ASSIGN_OR_RETURN(const std::optional<wire::Frame> frame, channel.TryReceiveFrame());
    if (!frame) break;
    if (frame->kind == kHeartbeatFrame) {
      channel.QueueFrame(kHeartbeatFrame, "");
      ++heartbeats_;
    }
    if (frame->kind != kNodeUpdateFrame) continue;
    ASSIGN_OR_RETURN(const NodeUpdate update, wire::Decode<NodeUpdate>(frame->payload));
    const NodeReport report = Follow(update, node);
    if (!report.runs.empty()) channel.Queue(report, kNodeReportFrame);
  }
  RETURN_IF_ERROR(channel.TryFlush());
  channel.Trim();
  return absl::OkStatus();
}

NodeReport StandInNodes::Follow(const NodeUpdate& update, Node& node) {
  if (update.complete && !std::exchange(node.told, true)) ++connected_;
  for (const RunId run : update.forget) runs_purged_ += static_cast<int64_t>(node.runs.erase(run));
  NodeReport report;
  for (const WantedRun& run : update.runs) {
    if (node.runs.insert(run.id).second) ++runs_begun_;
    if (!run.ending && (jobs_ == Jobs::kRunForEver || run.steps.empty())) continue;
    RunReport& ended = report.runs.emplace_back(RunReport{.id = run.id, .clean = true});
    for (const WantedStep& step : run.steps)
      ended.steps.push_back({.id = step.id, .ended = absl::Now()});
  }
  return report;
}

void AwaitNodes(const TestBed& bed, const StandInNodes& stand_ins, int nodes) {
  std::vector<absl::Duration> waits;
  AwaitCondition([&] {
    const absl::Time asked = os::SteadyNow();
    client::Session session = bed.Connect();
    const JobsQuery query = {.filter = {.names = {"none"}, .states = {JobState::kRunning}}};
    HPCSCHED_CHECK(client::Ask(session, query).ok());
    waits.push_back(os::SteadyNow() - asked);
    return stand_ins.connected() == nodes;
  });
  std::ranges::sort(waits);
  absl::PrintF("%d queries while nodes connected: median %.1f ms, longest %.1f ms\n", waits.size(),
               absl::ToDoubleMilliseconds(waits[waits.size() / 2]),
               absl::ToDoubleMilliseconds(waits.back()));
}

}  // namespace hpcsched::bench
