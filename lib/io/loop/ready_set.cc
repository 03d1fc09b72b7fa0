#include "io/loop/ready_set.h"

#include <sys/epoll.h>

#include <array>
#include <utility>

#include "base/status_macros.h"

namespace hpcsched::io {

ReadySet::ReadySet(EventLoop& loop, std::function<void(uint64_t key)> on_input)
    : loop_(loop), on_input_(std::move(on_input)), rest_(loop, [this] { EndRest(); }) {}

absl::Status ReadySet::Open() {
  epoll_ = os::Fd(epoll_create1(EPOLL_CLOEXEC));
  gate_ = os::Fd(epoll_create1(EPOLL_CLOEXEC));
  if (!epoll_ || !gate_ || !SetGate(EPOLL_CTL_ADD, EPOLLIN))
    return os::ErrnoError("cannot watch a socket");
  watch_.emplace(loop_, gate_.get(), [this] { TakeEvents(); });
  return absl::OkStatus();
}

bool ReadySet::SetGate(int operation, uint32_t events) const {
  epoll_event wanted = {.events = events};
  return epoll_ctl(gate_.get(), operation, epoll_.get(), &wanted) == 0;
}

absl::Status ReadySet::Add(int socket, uint64_t key) {
  if (!watch_) RETURN_IF_ERROR(Open());
  epoll_event wanted = {.events = EPOLLIN | EPOLLET, .data = {.u64 = key}};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, socket, &wanted) != 0)
    return os::ErrnoError("cannot watch a socket");
  return absl::OkStatus();
}

void ReadySet::Rest(absl::Duration pause) {
  if (!watch_ || std::exchange(resting_, true)) return;
  SetGate(EPOLL_CTL_MOD, 0);
  rest_.After(pause);
}

void ReadySet::EndRest() {
  if (!std::exchange(resting_, false)) return;
  rest_.At(absl::InfiniteFuture());
  SetGate(EPOLL_CTL_MOD, EPOLLIN);
  // At once, since another rest may begin before the loop looks.
  TakeEvents();
}

void ReadySet::TakeEvents() {
  constexpr int kAtOnce = 128;
  std::array<epoll_event, kAtOnce> events = {};
  for (int count = kAtOnce; count == kAtOnce;) {
    count = epoll_wait(epoll_.get(), events.data(), kAtOnce, 0);
    for (int i = 0; i < count; ++i) on_input_(events[i].data.u64);
  }
}

}  // namespace hpcsched::io
