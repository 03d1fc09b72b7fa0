// Amounts that are free over time: a step function.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "sched/prefetch.h"
#include "sched/ticks.h"

namespace hpcsched::planning {

// Each step lasts until the next, and the last for ever. Amounts may become negative.
class Profile {
 public:
  // The outcome of a search that may give up early.
  struct Sought {
    Tick start = kNever;  // Nothing fits before it.
    bool fits = false;
  };

  // When what is free throughout a window may change, were that moved on.
  struct Around {
    Tick rise = kNever;  // By its start.
    Tick fall = kNever;  // By its end.
  };

  Profile(Tick start, AmountsView amounts, size_t expected_steps = 1);

  Tick start() const { return start_; }
  size_t size() const { return size_; }
  Tick StartOf(size_t step) const { return cells_[step * stride_]; }
  Tick EndOf(size_t step) const { return step + 1 < size_ ? StartOf(step + 1) : kNever; }
  AmountsView AmountsOf(size_t step) const { return {&cells_[(step * stride_) + 1], stride_ - 1}; }
  // No amount falls at a later step than the one at this time.
  Tick last_fall() const { return last_fall_; }
  // `time` is not before the start. Most questions are about a time near that of the last.
  size_t StepAt(Tick time) const {
    return StartOf(near_) <= time && time < EndOf(near_) ? near_ : LeapTo(time);
  }
  // Says that the next question is about `step` or one near it.
  void Expect(size_t step) const { near_ = std::min(step, size_ - 1); }
  // The same of a question that is a little way off. The steps from there are fetched meanwhile.
  void ExpectSoon(size_t step) const {
    constexpr size_t kMostSteps = 28;
    Expect(step);
    const size_t steps = std::min(size_ - near_, kMostSteps);
    PrefetchBytes(std::as_bytes(std::span(cells_).subspan(near_ * stride_, steps * stride_)));
  }

  // For a node. Sets `least` to what is free throughout `window`, or only up to the first step that
  // has fewer CPUs or less memory than these.
  Around LeastIn(Window window, Amounts& least, int64_t fewest_cpus = -kNever,
                 int64_t least_memory = -kNever) const;

  // The first start from `from` such that `suffices(amounts)` holds for `length`. Gives up once it
  // has passed `budget` steps that do not suffice.
  template <typename Suffices>
  Sought Seek(Tick from, Tick length, size_t budget, Suffices suffices) const {
    Window window = Window::Of(from, length);
    for (size_t step = StepAt(from); window.start < kNever; ++step) {
      const Tick end = EndOf(step);
      if (!suffices(AmountsOf(step))) {
        window = Window::Of(end, length);
        if (--budget == 0) break;
      } else if (end >= window.end || end > last_fall_) {
        return {window.start, true};
      }
    }
    return {window.start, false};
  }

  // The amounts from `time` on, to be changed. No step may begin after `time`.
  std::span<int64_t> LastFrom(Tick time) { return RaisedFrom(last_fall_ = time); }
  // The same, but none may be lowered.
  std::span<int64_t> RaisedFrom(Tick time);
  void Subtract(Window window, AmountsView amounts);

 private:
  size_t LeapTo(Tick time) const;
  void MakeRoomForStep();
  // Makes a step begin at `time`, which is within `step`, and returns it.
  size_t Split(size_t step, Tick time);
  void JoinIfEqual(size_t step);

  // For each step its start, then its amounts; and room for more steps.
  std::vector<int64_t> cells_;
  size_t stride_;
  size_t size_ = 1;
  Tick start_;  // A copy, since the first step is far from those in use.
  Tick last_fall_ = -kNever;
  mutable size_t near_ = 0;  // A step.
};

}  // namespace hpcsched::planning
