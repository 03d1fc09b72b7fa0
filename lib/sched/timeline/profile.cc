#include "sched/timeline/profile.h"

namespace hpcsched::planning {

Profile::Profile(Tick start, AmountsView amounts, size_t expected_steps)
    : stride_(amounts.size() + 1) {
  cells_.reserve(expected_steps * stride_);
  cells_.push_back(start);
  cells_.insert(cells_.end(), amounts.begin(), amounts.end());
}

size_t Profile::StepAt(Tick time) const {
  // Most questions are about a time near that of the last, so search from there in leaps.
  size_t low = std::min(near_, size_ - 1);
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

void Profile::LeastIn(Window window, Amounts& least, int64_t fewest_cpus) const {
  const size_t first = StepAt(window.start);
  int64_t cpus = AmountsOf(first)[kCpus];
  int64_t memory = AmountsOf(first)[kMemory];
  size_t end = first + 1;
  for (; end < size_ && StartOf(end) < window.end && cpus >= fewest_cpus; ++end) {
    cpus = std::min(cpus, AmountsOf(end)[kCpus]);
    memory = std::min(memory, AmountsOf(end)[kMemory]);
  }
  least.resize(stride_ - 1);
  least[kCpus] = cpus;
  least[kMemory] = memory;
  for (size_t index = kFirstGres; index < stride_ - 1; ++index) {
    int64_t lowest = kNever;
    for (size_t step = first; step < end; ++step) lowest = std::min(lowest, AmountsOf(step)[index]);
    least[index] = lowest;
  }
}

std::span<int64_t> Profile::LastFrom(Tick time) {
  if (StartOf(size_ - 1) != time) {
    const size_t last = cells_.size() - stride_;
    cells_.push_back(time);
    for (size_t index = 1; index < stride_; ++index) cells_.push_back(cells_[last + index]);
    ++size_;
  }
  return std::span(cells_).last(stride_ - 1);
}

void Profile::Subtract(Window window, AmountsView amounts) {
  window.start = std::max(window.start, StartOf(0));
  if (window.start >= window.end) return;
  const size_t first = Split(StepAt(window.start), window.start);
  size_t step = first;
  for (; step < size_ && StartOf(step) < window.end; ++step) {
    if (EndOf(step) > window.end) Split(step, window.end);
    int64_t* const free = &cells_[(step * stride_) + 1];
    for (size_t index = 0; index < amounts.size(); ++index) free[index] -= amounts[index];
  }
  JoinIfEqual(step);
  JoinIfEqual(first);
}

size_t Profile::Split(size_t step, Tick time) {
  if (StartOf(step) == time) return step;
  const auto stride = static_cast<std::ptrdiff_t>(stride_);
  const auto added = cells_.insert(
      cells_.begin() + (static_cast<std::ptrdiff_t>(step + 1) * stride), stride_, time);
  std::copy(added - stride + 1, added, added + 1);
  ++size_;
  return step + 1;
}

void Profile::JoinIfEqual(size_t step) {
  if (step == 0 || step >= size_ || !std::ranges::equal(AmountsOf(step - 1), AmountsOf(step)))
    return;
  const auto first = cells_.begin() + static_cast<std::ptrdiff_t>(step * stride_);
  cells_.erase(first, first + static_cast<std::ptrdiff_t>(stride_));
  --size_;
}

}  // namespace hpcsched::planning
