#include "node/event_loop.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>

#include "os/machine.h"

namespace hpcsched::node {

struct EventLoop::Context {
  asio::io_context io{1};
};

EventLoop::EventLoop() : context_(std::make_unique<Context>()) {}
EventLoop::~EventLoop() = default;

void EventLoop::Run() {
  const auto keep_running = asio::make_work_guard(context_->io);
  context_->io.restart();
  context_->io.run();
}

void EventLoop::Stop() { context_->io.stop(); }

struct Watch::State : std::enable_shared_from_this<State> {
  using Descriptor = asio::posix::stream_descriptor;

  State(asio::io_context& io, std::function<void()> on_ready)
      : descriptor(io), handler(std::move(on_ready)) {}

  void Await(Descriptor::wait_type what) {
    descriptor.async_wait(what, [self = shared_from_this(), what](const asio::error_code&) {
      if (what == Descriptor::wait_write) self->awaits_output = false;
      if (self->wanted) self->handler();
      if (self->wanted && what != Descriptor::wait_write) self->Await(what);
    });
  }

  Descriptor descriptor;
  std::function<void()> handler;
  bool wanted = true;
  bool awaits_output = false;
};

Watch::Watch(EventLoop& loop, int fd, std::function<void()> handler, Interest interest)
    : state_(std::make_shared<State>(loop.context_->io, std::move(handler))) {
  // If the kernel has no room for the watch, each wait ends at once: slow, but nothing is missed.
  asio::error_code ignored;
  state_->descriptor.assign(fd, ignored);  // NOLINT(bugprone-unused-return-value): as said above.
  state_->Await(interest == Interest::kInput ? State::Descriptor::wait_read
                                             : State::Descriptor::wait_error);
}

Watch::~Watch() {
  state_->wanted = false;
  state_->descriptor.release();
}

void Watch::AwaitOutput() {
  if (!std::exchange(state_->awaits_output, true)) state_->Await(State::Descriptor::wait_write);
}

struct Timer::State {
  State(asio::io_context& io, std::function<void()> on_time)
      : timer(io), handler(std::move(on_time)) {}

  asio::steady_timer timer;
  std::function<void()> handler;
  absl::Time moment = absl::InfiniteFuture();
  uint64_t setting = 0;  // Tells a wait that has been replaced, even if it had already expired.
  bool wanted = true;
  bool posted = false;
};

Timer::Timer(EventLoop& loop, std::function<void()> handler)
    : state_(std::make_shared<State>(loop.context_->io, std::move(handler))) {}

Timer::~Timer() {
  state_->wanted = false;
  At(absl::InfiniteFuture());
}

void Timer::At(absl::Time moment) {
  if (std::exchange(state_->moment, moment) == moment) return;
  const uint64_t setting = ++state_->setting;
  if (moment == absl::InfiniteFuture()) {
    state_->timer.cancel();
    return;
  }
  state_->timer.expires_after(
      absl::ToChronoNanoseconds(std::max(moment - os::SteadyNow(), absl::ZeroDuration())));
  state_->timer.async_wait([state = state_, setting](const asio::error_code&) {
    if (state->setting != setting) return;
    state->moment = absl::InfiniteFuture();
    state->handler();
  });
}

void Timer::After(absl::Duration pause) { At(os::SteadyNow() + pause); }

void Timer::Soon() {
  if (std::exchange(state_->posted, true)) return;
  asio::post(state_->timer.get_executor(), [state = state_] {
    state->posted = false;
    if (state->wanted) state->handler();
  });
}

}  // namespace hpcsched::node
