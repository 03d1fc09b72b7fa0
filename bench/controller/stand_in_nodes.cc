#include "stand_in_nodes.h"

#include <sys/epoll.h>

#include <array>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "base/status_macros.h"
#include "protocol/envelope.h"
#include "wire/socket.h"

namespace hpcsched::bench {

StandInNodes::StandInNodes(std::string socket, int count, Jobs jobs)
    : socket_(std::move(socket)),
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
    while (!away.empty() && Connect(away.back()).ok()) away.pop_back();
    const int ready = epoll_wait(epoll_.get(), events.data(), events.size(), kRetryMilliseconds);
    for (int i = 0; i < ready; ++i) {
      const uint32_t index = events[i].data.u32;
      Node& node = nodes_[index];
      if (Serve(node).ok()) continue;
      node.channel.reset();
      if (std::exchange(node.told, false)) --connected_;
      away.push_back(index);
    }
  }
}

absl::Status StandInNodes::Connect(uint32_t index) {
  ASSIGN_OR_RETURN(os::Fd socket, wire::Connect(socket_));
  Node& node = nodes_[index];
  wire::Channel channel(std::move(socket));
  channel.Queue(NodeHello{.node = absl::StrCat("n", index + 1),
                          .boot_id = "boot",
                          .runs = {node.runs.begin(), node.runs.end()}},
                kNodeHelloFrame);
  RETURN_IF_ERROR(channel.Flush());
  epoll_event event = {.events = EPOLLIN, .data = {.u32 = index}};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, channel.fd(), &event) != 0)
    return os::ErrnoError("epoll");
  node.channel.emplace(std::move(channel));
  return absl::OkStatus();
}

absl::Status StandInNodes::Serve(Node& node) {
  wire::Channel& channel = *node.channel;
  while (true) {
    ASSIGN_OR_RETURN(const std::optional<wire::Frame> frame, channel.TryReceiveFrame());
    if (!frame) break;
    if (frame->kind == kHeartbeatFrame) channel.QueueFrame(kHeartbeatFrame, "");
    if (frame->kind != kNodeUpdateFrame) continue;
    ASSIGN_OR_RETURN(const NodeUpdate update, wire::Decode<NodeUpdate>(frame->payload));
    const NodeReport report = Follow(update, node);
    if (!report.runs.empty()) channel.Queue(report, kNodeReportFrame);
  }
  RETURN_IF_ERROR(channel.Flush());
  channel.Trim();
  return absl::OkStatus();
}

NodeReport StandInNodes::Follow(const NodeUpdate& update, Node& node) {
  if (update.complete && !std::exchange(node.told, true)) ++connected_;
  for (const RunId run : update.forget)
    runs_forgotten_ += static_cast<int64_t>(node.runs.erase(run));
  NodeReport report;
  for (const WantedRun& run : update.runs) {
    if (node.runs.insert(run.id).second) ++runs_begun_;
    if (jobs_ == Jobs::kRunForEver && !run.ending) continue;
    RunReport& ended = report.runs.emplace_back(RunReport{.id = run.id, .clean = true});
    for (const WantedStep& step : run.steps)
      ended.steps.push_back({.id = step.id, .ended = absl::Now()});
  }
  return report;
}

}  // namespace hpcsched::bench
