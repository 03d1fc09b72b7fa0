// The controller's one loop of sockets, timers and tasks. It keeps Asio within one file.
#pragma once

#include <functional>
#include <memory>

#include <absl/time/time.h>

namespace hpcsched::server {

using Task = std::function<void()>;

// Tasks run on the thread that calls Run. Only Post and Stop may be called from another.
class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  // Until Stop.
  void Run();
  void Stop();
  void Post(Task task);

 private:
  friend class Watch;
  friend class Timer;
  struct Context;

  std::unique_ptr<Context> context_;
};

// Waits on a descriptor that it does not own. Each task runs at most once, and one that was already
// due may still run after the Watch is destroyed.
class Watch {
 public:
  Watch(EventLoop& loop, int fd);
  ~Watch();

  // False if the kernel would not take the descriptor; no task runs then.
  bool ok() const;
  void WhenReadable(Task task);
  void WhenWritable(Task task);

 private:
  struct Descriptor;

  std::unique_ptr<Descriptor> descriptor_;
};

// Runs on a clock that never jumps.
class Timer {
 public:
  explicit Timer(EventLoop& loop);
  ~Timer();

  // Replaces the task before it, unless that was already due.
  void After(absl::Duration delay, Task task);

 private:
  struct Clock;

  std::unique_ptr<Clock> clock_;
};

}  // namespace hpcsched::server
