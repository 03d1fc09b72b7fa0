#include "server/event_loop.h"

#include <algorithm>
#include <utility>

#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/posix/basic_stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>

namespace hpcsched::server {
namespace {

using LoopExecutor = asio::io_context::executor_type;

// Keeps a deadline within the range of the clock.
constexpr absl::Duration kLongestTimerDelay = absl::Hours(24 * 365);

auto UnlessCancelled(Task task) {
  return [task = std::move(task)](const asio::error_code& error) {
    if (error != asio::error::operation_aborted) task();
  };
}

}  // namespace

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

void EventLoop::Post(Task task) { asio::post(context_->io, std::move(task)); }

struct Watch::Descriptor {
  asio::posix::basic_stream_descriptor<LoopExecutor> stream;
};

Watch::Watch(EventLoop& loop, int fd)
    : descriptor_(new Descriptor{decltype(Descriptor::stream)(loop.context_->io)}) {
  asio::error_code seen_by_ok;
  descriptor_->stream.assign(fd, seen_by_ok);  // NOLINT(bugprone-unused-return-value)
}

Watch::~Watch() { descriptor_->stream.release(); }

bool Watch::ok() const { return descriptor_->stream.is_open(); }

void Watch::WhenReadable(Task task) {
  if (!ok()) return;
  descriptor_->stream.async_wait(asio::posix::descriptor_base::wait_read,
                                 UnlessCancelled(std::move(task)));
}

void Watch::WhenWritable(Task task) {
  if (!ok()) return;
  descriptor_->stream.async_wait(asio::posix::descriptor_base::wait_write,
                                 UnlessCancelled(std::move(task)));
}

struct Timer::Clock {
  asio::steady_timer::rebind_executor<LoopExecutor>::other timer;
};

Timer::Timer(EventLoop& loop) : clock_(new Clock{decltype(Clock::timer)(loop.context_->io)}) {}
Timer::~Timer() = default;

void Timer::After(absl::Duration delay, Task task) {
  clock_->timer.expires_after(
      absl::ToChronoNanoseconds(std::clamp(delay, absl::ZeroDuration(), kLongestTimerDelay)));
  clock_->timer.async_wait(UnlessCancelled(std::move(task)));
}

}  // namespace hpcsched::server
