#include "select/steps/task_layout.h"

#include <algorithm>
#include <cstddef>
#include <numeric>

namespace hpcsched::steps {

int64_t Deal(int64_t total, int64_t stride, std::span<const int64_t> limits,
             std::span<int64_t> counts) {
  int64_t left = total - std::accumulate(counts.begin(), counts.end(), int64_t{0});
  bool room = true;
  for (int64_t level = stride; left > 0 && room; level += stride) {
    room = false;
    for (size_t i = 0; i < counts.size() && left > 0; ++i) {
      const int64_t more = std::clamp(std::min(level, limits[i]) - counts[i], int64_t{0}, left);
      counts[i] += more;
      left -= more;
      room = room || counts[i] < limits[i];
    }
  }
  return left;
}

std::vector<std::vector<uint32_t>> NumberRanks(std::span<const int64_t> counts, int64_t stride) {
  std::vector<std::vector<uint32_t>> ranks(counts.size());
  for (size_t i = 0; i < counts.size(); ++i) ranks[i].reserve(static_cast<size_t>(counts[i]));
  const int64_t total = std::accumulate(counts.begin(), counts.end(), int64_t{0});
  for (uint32_t next = 0; next < total;) {
    for (size_t i = 0; i < counts.size(); ++i) {
      for (int64_t n = std::min(stride, counts[i] - std::ssize(ranks[i])); n > 0; --n) {
        ranks[i].push_back(next++);
      }
    }
  }
  return ranks;
}

}  // namespace hpcsched::steps
