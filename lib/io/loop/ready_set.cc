#include "io/loop/ready_set.h"

#include <sys/epoll.h>

#include <array>
#include <utility>

namespace hpcsched::io {

ReadySet::ReadySet(EventLoop& loop, std::function<void(uint64_t key)> on_input)
    : loop_(loop), on_input_(std::move(on_input)), rest_(loop, [this] { EndRest(); }) {}

absl::Status ReadySet::Add(int socket, uint64_t key) {
  if (!epoll_) {
    epoll_ = os::Fd(epoll_create1(EPOLL_CLOEXEC));
    if (!epoll_) return os::ErrnoError("cannot watch a socket");
    EndRest();
  }
  epoll_event wanted = {.events = EPOLLIN | EPOLLET, .data = {.u64 = key}};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, socket, &wanted) != 0)
    return os::ErrnoError("cannot watch a socket");
  return absl::OkStatus();
}

void ReadySet::Rest(absl::Duration pause) {
  if (!watch_) return;
  watch_.reset();
  rest_.After(pause);
}

void ReadySet::EndRest() {
  if (watch_ || !epoll_) return;
  rest_.At(absl::InfiniteFuture());
  watch_.emplace(loop_, epoll_.get(), [this] { TakeEvents(); });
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
