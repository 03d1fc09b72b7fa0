#include "launch/poller.h"

#include <algorithm>
#include <utility>

#include "os/machine.h"

namespace hpcsched::launch {

void Poller::Watch(int fd, short events, std::function<void()> ready) {
  watched_.push_back({.fd = fd, .events = events, .revents = 0});
  handlers_.push_back(std::move(ready));
}

void Poller::Wait() {
  timespec left{};
  const bool timed = deadline_ != absl::InfiniteFuture();
  if (timed) left = absl::ToTimespec(std::max(deadline_ - os::SteadyNow(), absl::ZeroDuration()));
  if (ppoll(watched_.data(), watched_.size(), timed ? &left : nullptr, nullptr) > 0) {
    for (size_t i = 0; i < watched_.size(); ++i) {
      if (watched_[i].revents != 0) handlers_[i]();
    }
  }
  watched_.clear();
  handlers_.clear();
  deadline_ = absl::InfiniteFuture();
}

}  // namespace hpcsched::launch
