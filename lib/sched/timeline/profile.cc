#include "sched/timeline/profile.h"

namespace hpcsched::planning {

Profile::Profile(Tick start, AmountsView amounts, size_t expected_steps)
    : cells_(std::max<size_t>(expected_steps, 1) * (amounts.size() + 1)),
      stride_(amounts.size() + 1),
      start_(start) {
  cells_.front() = start;
  std::ranges::copy(amounts, cells_.begin() + 1);
}

size_t Profile::LeapTo(Tick time) const {
  // It is mostly a few steps on, where leaps would cost more than they save.
  constexpr size_t kFewSteps = 24;
  size_t low = near_;
  if (StartOf(low) <= time) {
    const size_t far = std::min(low + kFewSteps, size_ - 1);
    while (low < far && StartOf(low + 1) <= time) ++low;
    if (low < far) return near_ = low;
  }
  size_t high = low + 1;
  for (size_t leap = 1; low > 0 && StartOf(low) > time; leap *= 2) {
    high = low;
    low -= std::min(leap, low);
  }
  for (size_t leap = 1; high < size_ && StartOf(high) <= time; leap *= 2) {
    low = high;
    high = std::min(high + leap, size_);
  }
  while (high - low > 1) {
    const size_t middle = (low + high) / 2;
    (StartOf(middle) <= time ? low : high) = middle;
  }
  return near_ = low;
}

Profile::Around Profile::LeastIn(Window window, Amounts& least, int64_t fewest_cpus,
                                 int64_t least_memory) const {
  const size_t first = StepAt(window.start);
  int64_t cpus = AmountsOf(first)[kCpus];
  int64_t memory = AmountsOf(first)[kMemory];
  const Tick until = std::min(window.end, last_fall_ + 1);
  size_t end = first + 1;
  for (; end < size_ && StartOf(end) < until && cpus >= fewest_cpus && memory >= least_memory;
       ++end) {
    cpus = std::min(cpus, AmountsOf(end)[kCpus]);
    memory = std::min(memory, AmountsOf(end)[kMemory]);
  }
  if (least.size() != stride_ - 1) least.resize(stride_ - 1);
  least[kCpus] = cpus;
  least[kMemory] = memory;
  for (size_t index = kFirstGres; index < stride_ - 1; ++index) {
    int64_t lowest = kNever;
    for (size_t step = first; step < end; ++step) lowest = std::min(lowest, AmountsOf(step)[index]);
    least[index] = lowest;
  }
  const Tick next = EndOf(end - 1);
  return {.rise = EndOf(first), .fall = next <= last_fall_ ? next : kNever};
}

inline void Profile::MakeRoomForStep() {
  if (size_ * stride_ < cells_.size()) return;
  // Doubling would leave a deep plan with much memory that it never uses.
  const size_t cells = (size_ + std::max<size_t>(size_ / 2, 8)) * stride_;
  cells_.reserve(cells);
  cells_.resize(cells);
}

std::span<int64_t> Profile::RaisedFrom(Tick time) {
  const size_t stride = stride_;
  if (StartOf(size_ - 1) != time) {
    MakeRoomForStep();
    // A call to copy so few would cost more than all the rest.
    int64_t* const added = &cells_[size_++ * stride];
    const int64_t* const before = added - stride;
    for (size_t index = 0; index < stride; ++index)
      added[index] = index == 0 ? time : before[index];
  }
  return {&cells_[((size_ - 1) * stride) + 1], stride - 1};
}

void Profile::Subtract(Window window, AmountsView amounts) {
  window.start = std::max(window.start, start_);
  if (window.start >= window.end) return;
  const size_t first = Split(StepAt(window.start), window.start);
  near_ = first;
  const size_t end = window.end >= kNever ? size_ : Split(StepAt(window.end), window.end);
  const size_t stride = stride_;
  for (size_t index = 0; index < amounts.size(); ++index) {
    const int64_t amount = amounts[index];
    if (amount == 0) continue;
    last_fall_ = std::max(last_fall_, amount > 0 ? window.start : window.end);
    int64_t* const column = &cells_[index + 1];
    for (size_t step = first; step < end; ++step) column[step * stride] -= amount;
  }
  JoinIfEqual(end);
  JoinIfEqual(first);
}

size_t Profile::Split(size_t step, Tick time) {
  if (StartOf(step) == time) return step;
  const size_t used = size_ * stride_;
  MakeRoomForStep();
  int64_t* const cells = cells_.data();
  std::copy_backward(cells + (step * stride_), cells + used, cells + used + stride_);
  cells[(step + 1) * stride_] = time;
  ++size_;
  return step + 1;
}

void Profile::JoinIfEqual(size_t step) {
  if (step == 0 || step >= size_) return;
  int64_t* const cells = &cells_[step * stride_];
  const int64_t* const before = cells - stride_;
  for (size_t index = 1; index < stride_; ++index) {
    if (cells[index] != before[index]) return;
  }
  std::copy(cells + stride_, cells_.data() + (size_ * stride_), cells);
  --size_;
  if (near_ >= step) --near_;
}

}  // namespace hpcsched::planning
