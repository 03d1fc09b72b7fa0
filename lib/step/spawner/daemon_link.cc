#include "step/spawner/daemon_link.h"

#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <utility>

#include "base/overloaded.h"
#include "base/status_macros.h"
#include "os/signals.h"
#include "wire/socket.h"
#include "wire/tcp.h"

namespace hpcsched::step {

DaemonLink::DaemonLink(wire::Channel daemon, os::Fd lifeline, const Commission& commission,
                       const Family& family)
    : daemon_(std::move(daemon)),
      lifeline_(std::move(lifeline)),
      commission_(commission),
      family_(family),
      last_signal_(commission.signals_before) {}

absl::Status DaemonLink::Open() {
  events_ = os::Fd(epoll_create1(EPOLL_CLOEXEC));
  if (!events_) return os::ErrnoError("epoll");
  ASSIGN_OR_RETURN(reattach_calls_, os::CatchSignals({kReattachSignal}));
  RETURN_IF_ERROR(Watch(reattach_calls_.get()));
  if (lifeline_) RETURN_IF_ERROR(Watch(lifeline_.get()));
  return daemon_ ? Watch(daemon_->fd()) : absl::OkStatus();
}

absl::Status DaemonLink::Watch(int fd) const {
  epoll_event event{.events = EPOLLIN, .data = {.fd = fd}};
  if (epoll_ctl(events_.get(), EPOLL_CTL_ADD, fd, &event) != 0) return os::ErrnoError("epoll");
  return absl::OkStatus();
}

std::vector<Instruction> DaemonLink::Receive() {
  std::vector<Instruction> instructions;
  ReadOrders(instructions);
  std::array<epoll_event, 3> ready{};
  const int count = epoll_wait(events_.get(), ready.data(), ready.size(), 0);
  for (int i = 0; i < count; ++i) {
    if (ready[i].data.fd == lifeline_.get()) {
      family_.End(absl::Seconds(5));
      _exit(EXIT_FAILURE);
    }
    if (ready[i].data.fd == reattach_calls_.get() && os::NextSignal(reattach_calls_) && !daemon_)
      Reconnect();
  }
  return instructions;
}

// The daemon calls again if this comes to nothing.
void DaemonLink::Reconnect() {
  absl::StatusOr<os::Fd> socket = wire::Connect(commission_.node_socket, absl::Milliseconds(100));
  if (!socket.ok()) return;
  wire::Channel daemon(*std::move(socket), {.accept_descriptors = true});
  daemon.Queue(Reattach{.node = commission_.node, .duty = commission_.duty}, kReattachFrame);
  if (daemon.TryFlush().ok() && Watch(daemon.fd()).ok()) daemon_ = std::move(daemon);
}

void DaemonLink::ReadOrders(std::vector<Instruction>& instructions) {
  while (daemon_) {
    const absl::StatusOr<std::optional<Order>> order = daemon_->TryReceive<Order>();
    if (!order.ok()) {
      // A task between vfork and exec may hold a copy, so closing alone would not end the watch.
      epoll_ctl(events_.get(), EPOLL_CTL_DEL, daemon_->fd(), nullptr);
      daemon_.reset();
    } else if (order->has_value()) {
      Follow(**order, instructions);
    } else {
      return;
    }
  }
}

absl::StatusOr<wire::Channel> DaemonLink::TakeCaller(const ConnectionOrder& order) {
  ASSIGN_OR_RETURN(os::Fd socket, daemon_->TakeDescriptor());
  if (order.opening.empty()) return wire::Channel(std::move(socket));
  return wire::AnswerOverTls(
      std::move(socket), [secret = order.secret](absl::string_view) { return secret; },
      wire::Liveness::kPrecious, {}, order.opening);
}

void DaemonLink::Follow(const Order& order, std::vector<Instruction>& instructions) {
  std::visit(Overloaded{[&](const ConnectionOrder& connection) {
                          absl::StatusOr<wire::Channel> channel = TakeCaller(connection);
                          if (channel.ok()) instructions.emplace_back(Caller{*std::move(channel)});
                        },
                        [&](const SignalOrder& signal) {
                          if (signal.sequence <= last_signal_) return;
                          last_signal_ = signal.sequence;
                          instructions.emplace_back(signal);
                        },
                        [&](const TerminateOrder& terminate) {
                          if (end_cause_) return;
                          end_cause_ = terminate.cause;
                          interrupted_ = Family::Exists();
                          instructions.emplace_back(terminate);
                        },
                        [&](const KillOrder& kill) { instructions.emplace_back(kill); },
                        [&](const SuspendOrder& suspend) {
                          // What the user stopped stays stopped, unless the job was suspended.
                          if (suspend.suspended || suspended_)
                            family_.Signal(suspend.suspended ? SIGSTOP : SIGCONT);
                          suspended_ = suspend.suspended;
                        }},
             order.what);
}

uint64_t DaemonLink::OutOfMemoryKills() {
  return family_.cgroup() ? family_.cgroup()->OutOfMemoryKills() : 0;
}

void DaemonLink::Report(const StepResult& result, wire::FrameKind kind) {
  if (!daemon_) return;
  daemon_->Queue(result, kind);
  daemon_->TryFlush().IgnoreError();
}

}  // namespace hpcsched::step
