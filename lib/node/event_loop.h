// Asio behind a small interface, so that one file of the daemon compiles it. One thread.
#pragma once

#include <functional>
#include <memory>

#include <absl/time/time.h>

namespace hpcsched::node {

class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  void Run();
  void Stop();

 private:
  friend class Watch;
  friend class Timer;
  struct Context;
  std::unique_ptr<Context> context_;
};

enum class Interest { kInput, kHangUp };

// Calls `handler` for as long as the descriptor is ready. It must be destroyed before the
// descriptor is closed, and may be destroyed by its own handler.
class Watch {
 public:
  Watch(EventLoop& loop, int fd, std::function<void()> handler,
        Interest interest = Interest::kInput);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  // Also calls it once when there is room to write.
  void AwaitOutput();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// May be set again or destroyed by its own handler.
class Timer {
 public:
  Timer(EventLoop& loop, std::function<void()> handler);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer();

  // Each replaces the time set before. `moment` is on the steady clock; an infinite one is never.
  void At(absl::Time moment);
  void After(absl::Duration pause);
  // Once the events that have already come are handled. It leaves the time as it is set.
  void Soon();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace hpcsched::node
