#include "launch/branches.h"

#include <algorithm>
#include <iterator>
#include <variant>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "os/machine.h"
#include "wire/codec.h"
#include "wire/socket.h"

namespace hpcsched::launch {
namespace {

// The windows of all branches add up to about this, within the bounds for one.
constexpr size_t kAllWindowsBytes = 4 << 20;
constexpr size_t kSmallestWindow = 64 << 10;
constexpr size_t kLargestWindow = 2 << 20;

// Long enough for a node daemon to restart.
constexpr absl::Duration kConnectPatience = absl::Seconds(10);
constexpr absl::Duration kConnectInterval = absl::Milliseconds(20);

}  // namespace

bool TakesInput(const StepPlan& plan, const TreeNode& node) {
  if (plan.file) return true;
  const StreamRoute& input = plan.components[node.component].input;
  return input.kind == StreamKind::kCaller &&
         (!input.only_rank || std::ranges::binary_search(node.ranks, *input.only_rank));
}

Branches::Branches(const StepPlan& plan, absl::string_view encoded_plan,
                   std::vector<TreeNode> nodes, Listener& listener)
    : plan_(plan), listener_(listener), connect_deadline_(os::SteadyNow() + kConnectPatience) {
  if (nodes.empty()) return;
  encoded_plan_ = std::string(encoded_plan);
  const size_t count = std::min<size_t>(nodes.size(), std::max(plan.tree_width, 1U));
  window_ = std::clamp(kAllWindowsBytes / count, kSmallestWindow, kLargestWindow);
  branches_.resize(count);
  auto next = std::make_move_iterator(nodes.begin());
  for (size_t i = 0; i < count; ++i) {
    Branch& branch = branches_[i];
    const auto size = static_cast<ptrdiff_t>((nodes.size() + count - 1 - i) / count);
    branch.unlaunched.assign(next, next + size);
    next += size;
    branch.first = branch.unlaunched.front().id;
    branch.last = branch.unlaunched.back().id;
    const auto takes_input = [&](const TreeNode& node) { return TakesInput(plan, node); };
    if (std::ranges::any_of(branch.unlaunched, takes_input)) branch.input_taken = 0;
  }
}

void Branches::Connect() {
  if (next_attempt_ == absl::InfiniteFuture() || os::SteadyNow() < next_attempt_) return;
  next_attempt_ = absl::InfiniteFuture();
  for (Branch& branch : branches_) {
    if (!branch.done && !branch.link) TryConnect(branch);
  }
}

void Branches::TryConnect(Branch& branch) {
  std::vector<TreeNode>& nodes = branch.unlaunched;
  absl::StatusOr<os::Fd> socket;
  while (!(socket = wire::Connect(nodes.front().address, absl::ZeroDuration())).ok()) {
    // A daemon whose queue is full is alive, so it is waited for as long as the step lasts.
    const bool away = absl::IsUnavailable(socket.status()) && os::SteadyNow() < connect_deadline_;
    if (away || absl::IsDeadlineExceeded(socket.status())) {
      next_attempt_ = os::SteadyNow() + kConnectInterval;
      return;
    }
    // The next node relays in its place.
    nodes.erase(nodes.begin());
    branch.done = nodes.empty();
    const uint32_t failed = branch.first++;
    listener_.OnReport(
        NodesFailed{.first = failed,
                    .last = failed,
                    .cause = absl::StrCat("cannot reach the node: ", socket.status().message()),
                    .at_launch = true});
    if (branch.done) return;
  }
  branch.relay = nodes.front().name;
  TreeLink& link = branch.link.emplace(*std::move(socket));
  link.Send(StepHello{.node = branch.relay,
                      .run = plan_.components[nodes.front().component].run,
                      .step = StepId::Numbered(plan_.step)});
  link.SendFrame(kStepPlanFrame, encoded_plan_);
  link.Send(TreeOrder(Subtree{.nodes = std::exchange(nodes, {}), .output_window = window_}));
  for (const auto& [kind, payload] : std::exchange(branch.backlog, {}))
    link.SendFrame(kind, payload);
  link.Flush();
}

void Branches::Watch(Poller& poller) {
  const bool connecting = next_attempt_ != absl::InfiniteFuture();
  Connect();
  // A node that failed just now may have been the last thing to wait for.
  if (connecting && !branches_.empty() && next_attempt_ == absl::InfiniteFuture()) poller.WakeNow();
  poller.WakeAt(next_attempt_);
  for (Branch& branch : branches_) {
    if (branch.done) branch.link.reset();
    if (branch.link) branch.link->Watch(poller, [this, &branch] { Receive(branch); });
  }
}

bool Branches::done() const { return std::ranges::all_of(branches_, &Branch::done); }

void Branches::Receive(Branch& branch) {
  if (branch.done) return;
  const absl::Status status =
      branch.link->Receive([&](const wire::Frame& frame) { return Handle(branch, frame); });
  if (status.ok() || branch.done) return;
  Fail(branch, absl::IsUnavailable(status) ? "the connection to the node closed" : status.message(),
       /*at_launch=*/false);
}

absl::Status Branches::Handle(Branch& branch, const wire::Frame& frame) {
  if (frame.kind == kTaskOutputFrame) {
    branch.credit_owed += frame.payload.size();
    listener_.OnOutput(frame.payload);
    return absl::OkStatus();
  }
  if (frame.kind == kStepRefusedFrame) {
    ASSIGN_OR_RETURN(const StepRefused refused, wire::Decode<StepRefused>(frame.payload));
    Fail(branch, refused.reason, /*at_launch=*/true);
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(TreeReport report, wire::Decode<TreeReport>(frame.payload));
  if (const auto* taken = std::get_if<InputTaken>(&report)) {
    branch.input_taken = taken->offset;
  } else if (auto* reached = std::get_if<FenceReached>(&report)) {
    branch.fence = std::move(reached->data);
  } else if (std::holds_alternative<SubtreeDone>(report)) {
    branch.done = true;
  } else {
    listener_.OnReport(std::move(report));
  }
  return absl::OkStatus();
}

void Branches::Fail(Branch& branch, absl::string_view cause, bool at_launch) {
  branch.done = true;
  listener_.OnReport(NodesFailed{.first = branch.first,
                                 .last = branch.first,
                                 .cause = std::string(cause),
                                 .at_launch = at_launch});
  if (branch.first == branch.last) return;
  listener_.OnReport(NodesFailed{.first = branch.first + 1,
                                 .last = branch.last,
                                 .cause = absl::StrCat("the way there led through ", branch.relay),
                                 .at_launch = at_launch});
}

void Branches::Send(Branch& branch, wire::FrameKind kind, absl::string_view payload) {
  if (branch.done) return;
  if (branch.link) {
    branch.link->SendFrame(kind, payload);
  } else {
    branch.backlog.emplace_back(kind, payload);
  }
}

void Branches::Broadcast(const TreeOrder& order) {
  if (branches_.empty()) return;
  const std::string encoded = wire::Encode(order);
  for (Branch& branch : branches_) Send(branch, wire::kMessageFrame, encoded);
}

void Branches::Stop(const StopTasks& order) {
  Broadcast(order);
  Flush();
  for (Branch& branch : branches_) {
    if (branch.done || branch.link) continue;
    branch.done = true;
    listener_.OnReport(NodesFailed{.first = branch.first,
                                   .last = branch.last,
                                   .cause = "the step ended before the node could be reached",
                                   .at_launch = true});
  }
}

bool Branches::Route(const PeerMessage& message) {
  const auto branch = std::ranges::lower_bound(branches_, message.to, {}, &Branch::last);
  if (branch == branches_.end() || message.to < branch->first) return false;
  Send(*branch, wire::kMessageFrame, wire::Encode(TreeOrder(message)));
  return true;
}

void Branches::Flush() {
  for (Branch& branch : branches_) {
    if (branch.link && !branch.done) branch.link->Flush();
  }
}

void Branches::Abandon() {
  Flush();
  for (Branch& branch : branches_) branch.done = true;
}

void Branches::ReturnCredit() {
  for (Branch& branch : branches_) {
    if (branch.done || branch.credit_owed < window_ / 4) continue;
    const auto bytes = static_cast<uint32_t>(std::exchange(branch.credit_owed, 0));
    branch.link->Send(TreeOrder(OutputCredit{.bytes = bytes}));
  }
}

void Branches::SendInput(absl::string_view bytes) {
  for (Branch& branch : branches_) {
    if (branch.input_taken != kAllInput) Send(branch, kTaskInputFrame, bytes);
  }
}

uint64_t Branches::input_taken() const {
  uint64_t least = kAllInput;
  for (const Branch& branch : branches_) {
    if (!branch.done) least = std::min(least, branch.input_taken);
  }
  return least;
}

std::optional<std::string> Branches::TakeFence() {
  const auto reached = [](const Branch& branch) { return branch.fence.has_value(); };
  if (!std::ranges::all_of(branches_, reached)) return std::nullopt;
  std::string data;
  for (Branch& branch : branches_) data += std::exchange(branch.fence, std::nullopt).value_or("");
  return data;
}

}  // namespace hpcsched::launch
