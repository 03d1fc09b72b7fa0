#include "node/membership.h"

#include <algorithm>
#include <utility>
#include <variant>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "base/keywords.h"
#include "base/path.h"
#include "base/status_macros.h"
#include "base/text_file.h"
#include "config/dynamic_nodes.h"
#include "config/lines.h"
#include "config/locate.h"
#include "config/settings.h"
#include "io/net/tcp.h"
#include "node/hardware/hardware.h"
#include "node/net/startup_wait.h"
#include "node/supervise/containment.h"
#include "os/file.h"
#include "os/machine.h"
#include "protocol/envelope.h"

namespace hpcsched::node {
namespace {

constexpr absl::Duration kFirstJoinPause = absl::Milliseconds(20);
constexpr absl::Duration kLongestJoinPause = absl::Seconds(2);
constexpr absl::Duration kJoinPollPause = absl::Seconds(5);
// A frozen controller keeps the connection open, while its standby could answer.
constexpr absl::Duration kJoinPatience = absl::Seconds(30);

std::string KnownNodesFile(const std::string& socket_dir) {
  return JoinPath(socket_dir, "dynamic-nodes");
}

absl::StatusOr<std::vector<Setting>> SettingsIn(const std::string& text) {
  config::Report report;
  ASSIGN_OR_RETURN(const std::vector<config::Line> lines,
                   config::SplitLines(text, "--conf", report));
  if (const std::vector<ConfigNote> notes = report.TakeNotes(); !notes.empty())
    return absl::InvalidArgumentError(notes.front().ToString());
  std::vector<Setting> settings;
  for (const config::Line& line : lines) {
    for (const KeyValue& entry : line.entries) settings.push_back({entry.key, entry.value});
  }
  return settings;
}

bool CountsCpus(const Setting& setting) {
  return IsNamed(setting.key,
                 "CPUs Procs Boards Sockets SocketsPerBoard CoresPerSocket ThreadsPerCore");
}

bool IsNodeName(const Setting& setting) { return IsNamed(setting.key, "NodeName"); }

}  // namespace

absl::StatusOr<io::Channel> CallController(Network* network, const std::string& socket_dir) {
  if (network != nullptr) return network->CallForRequest();
  ASSIGN_OR_RETURN(os::Fd socket, io::Connect(ControllerSocket(socket_dir), absl::ZeroDuration()));
  return io::Channel(std::move(socket));
}

absl::StatusOr<JoinRequest> JoinRequestFor(const DaemonOptions& options) {
  JoinRequest request{.node_list = options.nodes, .host = os::ShortHostName()};
  if (!options.registers && !options.future_feature) return request;
  request.role = options.registers ? JoinAs::kNew : JoinAs::kFuture;
  request.feature = options.future_feature.value_or("");
  ASSIGN_OR_RETURN(const std::vector<Setting> given, SettingsIn(options.node_keys.value_or("")));
  if (std::ranges::any_of(given, IsNodeName))
    return absl::InvalidArgumentError("--conf: name the node with --nodes, not with NodeName");
  ASSIGN_OR_RETURN(const Hardware hardware,
                   DiscoverHardware(CpusForJobs(options.delegated_cgroup)));
  ASSIGN_OR_RETURN(request.settings,
                   SettingsIn(NodeLine(request.host, hardware, FindGpus(/*ask_nvml=*/true))));
  std::erase_if(request.settings, IsNodeName);
  // As in Slurm, one of these keys replaces them all.
  if (std::ranges::any_of(given, CountsCpus)) std::erase_if(request.settings, CountsCpus);
  request.settings.insert(request.settings.end(), given.begin(), given.end());
  return request;
}

Membership::Membership(io::EventLoop& loop, os::Log& log, Network* network, const Config& written,
                       JoinRequest request)
    : loop_(loop),
      log_(log),
      network_(network),
      socket_dir_(SettingsOf(written).daemons.socket_dir),
      registers_(request.role != JoinAs::kKnown),
      request_(std::move(request)),
      ask_(loop, [this] { Ask(); }),
      give_up_(loop, [this] { Conclude(absl::UnavailableError("the controller is silent")); }) {
  // One that cannot be read is as good as none: the controller is asked.
  if (const auto kept = ReadFile(KnownNodesFile(socket_dir_), wire::kMaxPayloadBytes); kept.ok())
    known_ = wire::Decode<JoinReply>(*kept).value_or(JoinReply());
}

bool Membership::IsInUse(const Config& written) const {
  return registers_ || !known_.nodes.empty() || SettingsOf(written).nodes.max_count;
}

bool Membership::HostsAll() const { return absl::EqualsIgnoreCase(request_.node_list, "ALL"); }

bool Membership::MayHostDynamicNodes(const Config& written) const {
  if (!IsInUse(written)) return false;
  if (registers_ || HostsAll() || !known_.nodes.empty()) return true;
  if (!request_.node_list.empty()) return !written.ParseNodes(request_.node_list).ok();
  return std::ranges::none_of(
      written.nodes(), [this](const Node& node) { return IsNodeOfHost(node, request_.host); });
}

absl::StatusOr<bool> Membership::AwaitFirstAnswer(const Config& written, const os::Fd& signals,
                                                  std::optional<int> lifeline) {
  if (!MayHostDynamicNodes(written) || HostsAll()) return true;
  if (registers_ && io::Connect(NodeSocket(socket_dir_), absl::ZeroDuration()).ok())
    return absl::FailedPreconditionError("another node daemon is using " + socket_dir_);
  awaited_ = true;
  ask_.Soon();
  const bool goes_on = AwaitController(loop_, signals, lifeline, [this] {
    return !known_.nodes.empty() || (!registers_ && request_.node_list.empty());
  });
  awaited_ = false;
  RETURN_IF_ERROR(refusal_);
  return goes_on;
}

absl::StatusOr<ConfigPtr> Membership::AddTo(ConfigPtr written) const {
  return WithDynamicNodes(std::move(written), known_.nodes);
}

void Membership::Follow(const Config& written, bool hosts_none) {
  involved_ = MayHostDynamicNodes(written);
  // On one host, a connected node is told of every new one.
  polls_ = involved_ && (hosts_none || (HostsAll() && network_ != nullptr));
  if (polls_) ask_.After(kJoinPollPause);
}

void Membership::Refresh() {
  if (involved_) ask_.Soon();
}

// A call that is under way may be to a controller that has been succeeded, so it is given up.
void Membership::Ask() {
  call_.reset();
  ask_.At(absl::InfiniteFuture());
  absl::StatusOr<io::Channel> channel = CallController(network_, socket_dir_);
  if (!channel.ok()) return Conclude(absl::UnavailableError(channel.status().message()));
  if (network_ != nullptr) request_.address = io::OwnHost(channel->fd()).value_or("");
  channel->set_payload_limit(wire::kMaxPayloadBytes);
  const RequestId id(static_cast<uint64_t>(absl::GetCurrentTimeNanos()));
  channel->Queue(RequestEnvelope{.id = id, .request = request_}, kRequestFrame);
  give_up_.After(kJoinPatience);
  call_.emplace(loop_, *std::move(channel), [this] { Pump(); }).Flush();
}

void Membership::Pump() {
  if (!call_) return;
  const absl::StatusOr<std::optional<wire::Frame>> frame = call_->channel().TryReceiveFrame();
  if (!frame.ok()) return Conclude(absl::UnavailableError(frame.status().message()));
  if (const std::optional<wire::Frame>& answer = *frame) return Conclude(ReadAnswer(*answer));
  call_->Flush();
}

absl::StatusOr<JoinReply> Membership::ReadAnswer(const wire::Frame& frame) {
  // As from a controller of an earlier release, which may be about to be upgraded.
  if (frame.kind != kReplyFrame)
    return absl::UnavailableError("the controller closed the connection");
  ASSIGN_OR_RETURN(ReplyEnvelope envelope, wire::Decode<ReplyEnvelope>(frame.payload));
  if (auto* reply = std::get_if<JoinReply>(&envelope.reply)) return std::move(*reply);
  const auto* refusal = std::get_if<Refusal>(&envelope.reply);
  if (refusal != nullptr && !refusal->status.ok()) return refusal->status;
  return absl::InternalError("the controller's answer is of another kind");
}

void Membership::Conclude(absl::StatusOr<JoinReply> answer) {
  call_.reset();
  give_up_.At(absl::InfiniteFuture());
  if (absl::IsUnavailable(answer.status()) || absl::IsResourceExhausted(answer.status())) {
    pause_ = std::clamp(pause_ * 2, kFirstJoinPause, kLongestJoinPause);
    const std::string failure(answer.status().message());
    if (pause_ == kLongestJoinPause && std::exchange(last_failure_, failure) != failure)
      log_.Info("waiting to hear of dynamic nodes: " + failure);
    return ask_.After(pause_);
  }
  pause_ = absl::ZeroDuration();
  // It registers once, so a node that is deleted stays so until its daemon starts again.
  request_.role = JoinAs::kKnown;
  request_.settings.clear();
  if (polls_) ask_.After(kJoinPollPause);
  if (answer.ok()) {
    Keep(*std::move(answer));
  } else {
    refusal_ = absl::Status(answer.status().code(),
                            absl::StrCat("refused by the controller: ", answer.status().message()));
    if (!awaited_) log_.Error(refusal_.message());
  }
  if (awaited_) loop_.Stop();
}

void Membership::Keep(JoinReply answer) {
  if (answer.nodes == known_.nodes) return;
  known_ = std::move(answer);
  absl::Status kept = os::MakeDirectories(socket_dir_, 0755);
  kept.Update(WriteFile(KnownNodesFile(socket_dir_), wire::Encode(known_), 0600));
  if (!kept.ok()) log_.Error(kept.message());
  if (on_change_) on_change_();
}

}  // namespace hpcsched::node
