#include "node/net/controllers.h"

#include <algorithm>
#include <utility>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "os/machine.h"
#include "os/service_manager.h"
#include "protocol/envelope.h"

namespace hpcsched::node {
namespace {

constexpr absl::Duration kShortestCallPause = absl::Milliseconds(10);
constexpr absl::Duration kCallPauseWithoutLeader = absl::Milliseconds(400);
constexpr absl::Duration kCallPauseBesideLeader = absl::Seconds(2);
// The kernel would go on trying, but ever more rarely.
constexpr absl::Duration kTcpConnectPatience = absl::Milliseconds(2500);
// A lookup can hold up the whole daemon.
constexpr absl::Duration kResolveInterval = absl::Seconds(30);
constexpr absl::Duration kUnresolvedInterval = absl::Seconds(5);

}  // namespace

Controllers::Controllers(io::EventLoop& loop, os::Log& log, io::Credential credential,
                         const DaemonSettings& first, OnLeader on_leader)
    : loop_(loop), log_(log), credential_(std::move(credential)), on_leader_(std::move(on_leader)) {
  Know(first);
  for (Contact& contact : contacts_) contact.permanent = true;
}

void Controllers::Know(const DaemonSettings& settings) {
  std::list<Contact> known;
  for (const ControllerHost& host : settings.controllers) {
    const std::string address = io::JoinHostPort(host.address, settings.controller_port);
    const auto same = std::ranges::find_if(contacts_, [&](const Contact& contact) {
      return contact.address == address || (contact.permanent && contact.name == host.name);
    });
    if (same == contacts_.end()) {
      known.emplace_back(*this, host.name, address).timer.Soon();
    } else {
      same->name = host.name;
      known.splice(known.end(), contacts_, same);
    }
  }
  contacts_.remove_if([&](const Contact& other) { return !other.permanent && &other != leader_; });
  contacts_.splice(contacts_.begin(), known);
}

absl::StatusOr<io::Channel> Controllers::CallLeader() const {
  if (leader_ != nullptr) {
    return io::CallOverTls(leader_->resolved.front(), credential_, io::Liveness::kShortKeepalive,
                           {.payload_limit = wire::kMaxPayloadBytes});
  }
  std::string why = "no controller leads";
  for (const Contact& contact : contacts_)
    absl::StrAppend(&why, "; ", contact.name, ": ", contact.state);
  return absl::UnavailableError(why);
}

absl::StatusOr<io::Channel> Controllers::CallLeaderFor(const std::string& node) {
  if (leader_ == nullptr || !leader_->link || !std::exchange(may_lend_, false)) return CallLeader();
  io::Channel channel = std::move(leader_->link->channel());
  leader_->link.reset();
  leader_->timer.At(absl::InfiniteFuture());
  borrower_ = node;
  return channel;
}

void Controllers::NodeDisconnected(const std::string& node, const absl::Status& why) {
  if (borrower_ == node) Lose(*leader_, absl::UnavailableError(why.message()));
}

void Controllers::AwaitHello() {
  if (std::exchange(borrower_, std::nullopt)) leader_->timer.Soon();
}

KnownControllers Controllers::Describe() const {
  KnownControllers known;
  for (const Contact& contact : contacts_)
    known.controllers.push_back({contact.name, contact.role});
  return known;
}

std::optional<absl::Time> Controllers::NobodyLeadsAsOf() const {
  absl::Time as_of = os::SteadyNow();
  for (const Contact& contact : contacts_) {
    if (contact.role == ControllerRole::kStandingBy) {
      as_of = std::min(as_of, os::SteadyNow() - io::kShortKeepaliveSilence);
    } else if (contact.role == ControllerRole::kAway && contact.refused) {
      as_of = std::min(as_of, *contact.refused);
    } else {
      return std::nullopt;
    }
  }
  return as_of;
}

void Controllers::OnTime(Contact& contact) {
  if (!contact.link) {
    if (const absl::Status dialled = Dial(contact); !dialled.ok()) Lose(contact, dialled);
  } else if (contact.link->channel().awaits_room()) {
    Lose(contact, absl::UnavailableError("its host does not answer"));
  }
}

absl::Status Controllers::Dial(Contact& contact) {
  contact.dialled = os::SteadyNow();
  if (os::SteadyNow() >= contact.resolve_again) {
    absl::StatusOr<std::vector<io::TcpAddress>> found = io::Resolve(contact.address);
    contact.resolve_again =
        os::SteadyNow() +
        (found.ok() || !contact.resolved.empty() ? kResolveInterval : kUnresolvedInterval);
    if (!found.ok() && contact.resolved.empty()) return found.status();
    if (found.ok()) contact.resolved = *std::move(found);
  }
  if (contact.resolved.empty()) return absl::UnavailableError(contact.state);
  ASSIGN_OR_RETURN(io::Channel channel, io::CallOverTls(contact.resolved.front(), credential_,
                                                        io::Liveness::kShortKeepalive,
                                                        {.payload_limit = wire::kMaxPayloadBytes}));
  channel.Queue(Introduction{.purpose = CallPurpose::kFollow}, kIntroductionFrame);
  contact.link.emplace(loop_, std::move(channel), [this, &contact] { Pump(contact); });
  contact.link->Flush();
  contact.timer.After(kTcpConnectPatience);
  return absl::OkStatus();
}

void Controllers::Pump(Contact& contact) {
  while (true) {
    const absl::StatusOr<std::optional<wire::Frame>> frame =
        contact.link->channel().TryReceiveFrame();
    if (frame.ok() && !frame->has_value()) break;
    if (const absl::Status heard = frame.ok() ? Hear(contact, **frame) : frame.status();
        !heard.ok()) {
      return Lose(contact, heard);
    }
  }
  contact.link->Flush();
  contact.link->channel().Trim();
}

absl::Status Controllers::Hear(Contact& contact, const wire::Frame& frame) {
  if (frame.kind != kControllerHelloFrame) return absl::OkStatus();
  ASSIGN_OR_RETURN(const ControllerHello hello, wire::Decode<ControllerHello>(frame.payload));
  if (!hello.leadership) {
    contact.role = ControllerRole::kStandingBy;
    Note(contact, LogLevel::kInfo, "it stands by");
    return absl::OkStatus();
  }
  const Leadership& claim = *hello.leadership;
  if (leader_ != nullptr && leader_ != &contact) {
    if (claim.store_id != store_id_) {
      return absl::FailedPreconditionError("it has another store than " + leader_->name);
    }
    if (claim.epoch < epoch_) return absl::FailedPreconditionError("it has been succeeded");
    // The leader itself, under a second name.
    if (claim.epoch == epoch_) return absl::OkStatus();
    Lose(*leader_, absl::UnavailableError("it has been succeeded"));
  }
  const bool new_term = claim.store_id != store_id_ || claim.epoch != epoch_;
  may_lend_ = may_lend_ || new_term;
  store_id_ = claim.store_id;
  epoch_ = claim.epoch;
  leader_ = &contact;
  contact.role = ControllerRole::kLeading;
  Note(contact, LogLevel::kInfo, absl::StrCat("it leads, in epoch ", epoch_));
  os::NotifyStatus("following " + contact.name);
  on_leader_(claim, new_term);
  return absl::OkStatus();
}

void Controllers::Lose(Contact& contact, const absl::Status& why) {
  const bool had_answered =
      std::exchange(contact.role, ControllerRole::kAway) != ControllerRole::kAway;
  contact.refused = io::IsRefusal(why) ? std::optional(contact.dialled) : std::nullopt;
  contact.link.reset();
  Note(contact, absl::IsUnavailable(why) ? LogLevel::kInfo : LogLevel::kError,
       std::string(why.message()));
  if (leader_ == &contact) {
    leader_ = nullptr;
    borrower_.reset();
    os::NotifyStatus("waiting for a controller");
    for (Contact& other : contacts_) {
      if (!other.link) other.timer.After(kShortestCallPause);
    }
  }
  if (!had_answered && !contact.resolved.empty()) {
    std::ranges::rotate(contact.resolved, contact.resolved.begin() + 1);
  }
  const bool urgent = leader_ == nullptr && absl::IsUnavailable(why);
  contact.pause = had_answered
                      ? absl::ZeroDuration()
                      : std::clamp(contact.pause * 2, kShortestCallPause,
                                   urgent ? kCallPauseWithoutLeader : kCallPauseBesideLeader);
  contact.timer.After(contact.pause);
}

void Controllers::Note(Contact& contact, LogLevel level, std::string state) {
  if (contact.state == state) return;
  contact.state = std::move(state);
  log_.Write(level, absl::StrCat("controller ", contact.name, " at ", contact.address, ": ",
                                 contact.state));
}

}  // namespace hpcsched::node
