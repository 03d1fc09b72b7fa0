// The nodes of a pass's reservations, side by side: a deep plan has very many short lists.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "sched/ticks.h"

namespace hpcsched::planning {

// Part of a SlotLists.
using SlotList = std::span<const Slot>;

class SlotLists {
 public:
  // To be filled in. It stays where it is, also if this is moved.
  std::span<Slot> Add(size_t count) {
    if (blocks_.empty() || blocks_.back().size() + count > blocks_.back().capacity()) {
      const size_t doubled = blocks_.empty() ? 0 : 2 * blocks_.back().capacity();
      blocks_.emplace_back().reserve(std::max(count, std::min(doubled, kUsualBlock)));
    }
    blocks_.back().resize(blocks_.back().size() + count);
    return std::span(blocks_.back()).last(count);
  }

 private:
  static constexpr size_t kUsualBlock = 1 << 14;

  std::vector<std::vector<Slot>> blocks_;
};

}  // namespace hpcsched::planning
