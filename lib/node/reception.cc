#include "node/reception.h"

#include <utility>

#include <absl/strings/str_cat.h>

#include "os/users.h"

namespace hpcsched::node {
namespace {

constexpr size_t kLargestFirstFrame = 4096;
constexpr int kAcceptsPerTurn = 64;
// To send the first frame and to read the answer.
constexpr absl::Duration kVisitorPatience = absl::Seconds(120);

}  // namespace

Reception::Reception(EventLoop& loop, os::Log& log, Handler& handler, os::Fd listener,
                     size_t most_per_user)
    : loop_(loop),
      log_(log),
      handler_(handler),
      listener_(std::move(listener)),
      most_per_user_(most_per_user),
      listen_again_(loop, [this] { Listen(); }) {
  Listen();
}

void Reception::Listen() {
  listening_.emplace(loop_, listener_.get(), [this] { AcceptSome(); });
}

void Reception::AcceptSome() {
  for (int count = 0; count < kAcceptsPerTurn; ++count) {
    absl::StatusOr<std::optional<os::Fd>> socket = wire::Accept(listener_.get());
    if (!socket.ok()) {
      log_.Error(socket.status().message());
      listening_.reset();
      listen_again_.After(absl::Milliseconds(250));
      return;
    }
    if (!socket->has_value()) return;
    const absl::StatusOr<wire::PeerIdentity> peer = wire::IdentifyPeer((*socket)->get());
    if (!peer.ok()) continue;
    last_id_ = last_id_.next();
    wire::Channel channel(**std::move(socket),
                          {.payload_limit = kLargestFirstFrame, .read_ahead = false});
    visitors_.try_emplace(last_id_, std::move(channel), *peer);
    if (++visitors_by_user_[peer->user] > most_per_user_ && peer->user != UserId(0) &&
        peer->user != os::CurrentUser()) {
      Refuse(last_id_, absl::StrCat("you already have ", most_per_user_,
                                    " connections waiting at this node"));
    } else {
      Serve(last_id_);
    }
  }
}

void Reception::Serve(CallerId id) {
  Visitor& visitor = visitors_.at(id);
  if (visitor.answered) {
    if (visitor.channel.TryFlush().ok() && visitor.channel.unsent_bytes() > 0) {
      AwaitMore(id, visitor);
    } else {
      Dismiss(id);
    }
    return;
  }
  const absl::StatusOr<std::optional<wire::Frame>> frame = visitor.channel.TryReceiveFrame();
  if (!frame.ok()) {
    Refuse(id, std::string(frame.status().message()));
  } else if (frame->has_value()) {
    Dispatch(id, visitor, **frame);
  } else {
    AwaitMore(id, visitor);
  }
}

void Reception::AwaitMore(CallerId id, Visitor& visitor) {
  if (!visitor.patience)
    visitor.patience.emplace(loop_, [this, id] { Dismiss(id); }).After(kVisitorPatience);
  if (!visitor.watch) {
    visitor.watch.emplace(
        loop_, visitor.channel.fd(), [this, id] { Serve(id); },
        visitor.answered ? Interest::kHangUp : Interest::kInput);
  }
  if (visitor.answered) visitor.watch->AwaitOutput();
}

void Reception::Dispatch(CallerId id, Visitor& visitor, const wire::Frame& frame) {
  visitor.watch.reset();
  const wire::PeerIdentity peer = visitor.peer;
  if (frame.kind == wire::kMessageFrame) {
    if (const absl::StatusOr<StepHello> hello = wire::Decode<StepHello>(frame.payload);
        hello.ok()) {
      visitor.hello = *hello;
      visitor.patience.reset();
      handler_.CallerArrived(id, *hello, peer.user);
      AwaitHangUp(id);
      return;
    }
  } else if (frame.kind == kReattachFrame) {
    if (const absl::StatusOr<Reattach> who = wire::Decode<Reattach>(frame.payload); who.ok()) {
      if (std::optional<wire::Channel> link = Dismiss(id))
        handler_.SupervisorReturned(*who, *std::move(link), peer.process);
      return;
    }
  } else if (frame.kind == kInspectFrame) {
    if (const absl::StatusOr<InspectRequest> request = wire::Decode<InspectRequest>(frame.payload);
        request.ok()) {
      visitor.channel.Queue<InspectReply>(handler_.Inspect(*request, peer.user));
      visitor.answered = true;
      Serve(id);
      return;
    }
  }
  Refuse(id, "the node daemon does not understand the request");
}

// What the caller has sent after its hello is for the supervisor, so only its leaving is watched
// for.
void Reception::AwaitHangUp(CallerId id) {
  const auto found = visitors_.find(id);
  if (found == visitors_.end()) return;
  Visitor& visitor = found->second;
  const auto left = [this, id, hello = *visitor.hello] {
    Dismiss(id);
    handler_.CallerLeft(id, hello);
  };
  visitor.watch.emplace(loop_, visitor.channel.fd(), left, Interest::kHangUp);
}

std::optional<wire::Channel> Reception::Dismiss(CallerId id) {
  auto entry = visitors_.extract(id);
  if (entry.empty()) return std::nullopt;
  Visitor& visitor = entry.mapped();
  if (--visitors_by_user_[visitor.peer.user] == 0) visitors_by_user_.erase(visitor.peer.user);
  visitor.watch.reset();
  return std::move(visitor.channel);
}

os::Fd Reception::Take(CallerId caller) {
  std::optional<wire::Channel> channel = Dismiss(caller);
  return channel ? std::move(*channel).Release() : os::Fd();
}

void Reception::Refuse(CallerId caller, const std::string& reason) {
  if (std::optional<wire::Channel> channel = Dismiss(caller)) {
    channel->Queue(StepRefused{reason}, kStepRefusedFrame);
    channel->TryFlush().IgnoreError();
  }
}

}  // namespace hpcsched::node
