// Amounts that are free over time: a step function.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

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

  Profile(Tick start, AmountsView amounts, size_t expected_steps = 1);

  size_t size() const { return size_; }
  Tick StartOf(size_t step) const { return cells_[step * stride_]; }
  Tick EndOf(size_t step) const { return step + 1 < size_ ? StartOf(step + 1) : kNever; }
  AmountsView AmountsOf(size_t step) const { return {&cells_[(step * stride_) + 1], stride_ - 1}; }
  // `time` is not before the start.
  size_t StepAt(Tick time) const;
  // Says that the next question is about `step` or one near it.
  void Expect(size_t step) const { near_ = std::min(step, size_ - 1); }

  // For a node. Sets `least` to what is free throughout `window`, or only up to the first step that
  // has fewer CPUs than `fewest_cpus`.
  void LeastIn(Window window, Amounts& least, int64_t fewest_cpus = -kNever) const;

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
      } else if (end >= window.end) {
        return {window.start, true};
      }
    }
    return {window.start, false};
  }

  // The amounts from `time` on, to be changed. No step may begin after `time`.
  std::span<int64_t> LastFrom(Tick time);
  void Subtract(Window window, AmountsView amounts);

 private:
  // Makes a step begin at `time`, which is within `step`, and returns it.
  size_t Split(size_t step, Tick time);
  void JoinIfEqual(size_t step);

  // For each step its start, then its amounts.
  std::vector<int64_t> cells_;
  size_t stride_;
  size_t size_ = 1;
  mutable size_t near_ = 0;
};

}  // namespace hpcsched::planning
