#include "step/spawner/daemon_link.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include <absl/strings/str_cat.h>

#include "base/overloaded.h"
#include "base/status_macros.h"
#include "io/net/socket.h"
#include "io/net/tcp.h"
#include "os/machine.h"
#include "os/signals.h"
#include "step/plugin_log.h"
#include "step/spawner/job_namespace.h"

namespace hpcsched::step {

DaemonLink::DaemonLink(io::Channel daemon, const os::Fd& lifeline, const LaunchSpec& spec,
                       const StepProcesses& processes, const os::OomShield& oom_shield)
    : daemon_(std::move(daemon)),
      lifeline_(lifeline),
      spec_(spec),
      processes_(processes),
      oom_shield_(oom_shield),
      deadlines_(spec.deadlines),
      last_signal_(spec.signals_before) {}

absl::Status DaemonLink::Open() {
  events_ = os::Fd(epoll_create1(EPOLL_CLOEXEC));
  if (!events_) return os::ErrnoError("epoll");
  ASSIGN_OR_RETURN(reattach_calls_, os::CatchSignals({kReattachSignal}));
  RETURN_IF_ERROR(Watch(reattach_calls_.get()));
  if (lifeline_) RETURN_IF_ERROR(Watch(lifeline_.get()));
  RETURN_IF_ERROR(WatchLease());
  if (daemon_) RETURN_IF_ERROR(Watch(daemon_->fd()));
  if (spec_.extern_claim_file.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(host_root_, JoinJobNamespace(spec_.extern_claim_file));
  return absl::OkStatus();
}

std::string DaemonLink::host_root() const {
  return host_root_ ? absl::StrCat("/proc/self/fd/", host_root_.get()) : "";
}

absl::Status DaemonLink::Watch(int fd) const {
  epoll_event event{.events = EPOLLIN, .data = {.fd = fd}};
  if (epoll_ctl(events_.get(), EPOLL_CTL_ADD, fd, &event) != 0) return os::ErrnoError("epoll");
  return absl::OkStatus();
}

// The timer is for the lease's end, and then for the end of KillWait.
absl::Status DaemonLink::WatchLease() {
  if (!lease_timer_ && !deadlines_.lease) return absl::OkStatus();
  if (!lease_timer_) {
    lease_timer_ = os::Fd(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
    if (!lease_timer_) return os::ErrnoError("timerfd");
    RETURN_IF_ERROR(Watch(lease_timer_.get()));
  }
  absl::Duration left = deadlines_.lease.value_or(absl::InfiniteFuture()) - os::SteadyNow();
  if (end_cause_) left += deadlines_.kill_wait;
  itimerspec timer{};
  if (left != absl::InfiniteDuration()) {
    timer.it_value = absl::ToTimespec(std::max(left, absl::Nanoseconds(1)));
  }
  if (timerfd_settime(lease_timer_.get(), 0, &timer, nullptr) != 0)
    return os::ErrnoError("timerfd");
  return absl::OkStatus();
}

// A daemon that lives does the same, but this one may be dead or stopped.
void DaemonLink::EnforceLease(std::vector<Instruction>& instructions) {
  const absl::Duration overdue =
      os::SteadyNow() - deadlines_.lease.value_or(absl::InfiniteFuture());
  if (overdue >= absl::ZeroDuration()) {
    Follow({TerminateOrder{EndCause::kNodeFailure}}, instructions);
  }
  if (overdue >= deadlines_.kill_wait && end_cause_) {
    Follow({KillOrder{}}, instructions);
    deadlines_.lease.reset();
  }
  WatchLease().IgnoreError();
}

std::vector<Instruction> DaemonLink::Receive() {
  std::vector<Instruction> instructions;
  ReadOrders(instructions);
  std::array<epoll_event, 4> ready{};
  const int count = epoll_wait(events_.get(), ready.data(), ready.size(), 0);
  for (int i = 0; i < count; ++i) {
    if (ready[i].data.fd == lifeline_.get()) {
      processes_.End(absl::Seconds(5));
      _exit(EXIT_FAILURE);
    }
    if (ready[i].data.fd == lease_timer_.get()) EnforceLease(instructions);
    if (ready[i].data.fd == reattach_calls_.get() && os::NextSignal(reattach_calls_) && !daemon_)
      Reconnect();
  }
  return instructions;
}

// The daemon calls again if this comes to nothing.
void DaemonLink::Reconnect() {
  absl::StatusOr<os::Fd> socket = io::Connect(spec_.node_socket, absl::Milliseconds(100));
  if (!socket.ok()) return;
  io::Channel daemon(*std::move(socket), {.accept_descriptors = true});
  daemon.Queue(Reattach{.node = spec_.node,
                        .work = spec_.id,
                        .orders = StandingOrders{.deadlines = deadlines_,
                                                 .suspended = suspended_,
                                                 .ending = end_cause_}},
               kReattachFrame);
  if (daemon.TryFlush().ok() && Watch(daemon.fd()).ok()) daemon_ = std::move(daemon);
  if (memory_) ReportMemory(*memory_);
}

void DaemonLink::ReadOrders(std::vector<Instruction>& instructions) {
  while (daemon_) {
    const absl::StatusOr<std::optional<Order>> order = daemon_->TryReceive<Order>();
    if (!order.ok()) {
      // A task between vfork and exec may hold a copy, so closing alone would not end the watch.
      epoll_ctl(events_.get(), EPOLL_CTL_DEL, daemon_->fd(), nullptr);
      daemon_.reset();
      spent_ = true;
    } else if (order->has_value()) {
      Follow(**order, instructions);
    } else {
      return;
    }
  }
}

absl::StatusOr<io::Channel> DaemonLink::TakeCaller(const ConnectionOrder& order) {
  ASSIGN_OR_RETURN(os::Fd socket, daemon_->TakeDescriptor());
  if (order.opening.empty()) return io::Channel(std::move(socket));
  return io::AnswerOverTls(
      std::move(socket), [secret = order.secret](absl::string_view) { return secret; },
      io::Liveness::kLongKeepalive, {}, order.opening);
}

void DaemonLink::Follow(const Order& order, std::vector<Instruction>& instructions) {
  if (order.deadlines) {
    deadlines_ = *order.deadlines;
    // The daemon still enforces the lease, should there be no descriptor for a timer.
    WatchLease().IgnoreError();
  }
  std::visit(Overloaded{[&](const ConnectionOrder& connection) {
                          absl::StatusOr<io::Channel> channel = TakeCaller(connection);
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
                          instructions.emplace_back(terminate);
                        },
                        [&](const KillOrder& kill) { instructions.emplace_back(kill); },
                        [&](const SuspendOrder& suspend) {
                          // What the user stopped stays stopped, unless the job was suspended.
                          if (suspend.suspended || suspended_)
                            processes_.Signal(suspend.suspended ? SIGSTOP : SIGCONT);
                          suspended_ = suspend.suspended;
                        },
                        [&](const JobPeakOrder& peak) {
                          job_peak_rss_bytes_ = std::max(job_peak_rss_bytes_, peak.rss_bytes);
                        }},
             order.what);
}

std::vector<os::ProcessInfo> DaemonLink::Processes() {
  return os::ProcessesOf(getpid(), processes_.cgroup());
}

void DaemonLink::ReportMemory(const MemoryReport& report) {
  memory_ = report;
  memory_->peaks.job_peak_rss_bytes =
      std::max(report.peaks.job_peak_rss_bytes, job_peak_rss_bytes_);
  if (!daemon_) return;
  // Nothing piles up for a daemon that does not read.
  daemon_->TryFlush().IgnoreError();
  if (daemon_->unsent_bytes() > 0) return;
  daemon_->Queue(*memory_, kMemoryReportFrame);
  daemon_->TryFlush().IgnoreError();
}

void DaemonLink::Log(absl::string_view payload) {
  if (daemon_) SendLogLine(*daemon_, payload);
}

uint64_t DaemonLink::OutOfMemoryKills() {
  return processes_.cgroup() ? processes_.cgroup()->OutOfMemoryKills() : 0;
}

void DaemonLink::Report(const StepResult& result, wire::FrameKind kind) {
  if (!daemon_) return;
  daemon_->Queue(result, kind);
  daemon_->TryFlush().IgnoreError();
}

std::optional<io::Channel> DaemonLink::TakeChannel() {
  if (!daemon_ || daemon_->unsent_bytes() > 0) return std::nullopt;
  return std::exchange(daemon_, std::nullopt);
}

}  // namespace hpcsched::step
