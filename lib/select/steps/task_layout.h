// The arithmetic of -m: how many tasks each node gets, and which ranks they are.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace hpcsched::steps {

// Raises `counts` towards `limits` until they add up to `total`, going round the nodes and bringing
// each to the next multiple of `stride`. Returns how many are left over.
int64_t Deal(int64_t total, int64_t stride, std::span<const int64_t> limits,
             std::span<int64_t> counts);

// The ranks of each node, handed out `stride` at a time round the nodes that still lack some.
// A stride of 1 is the cyclic distribution, and one as large as any count is the block one.
std::vector<std::vector<uint32_t>> NumberRanks(std::span<const int64_t> counts, int64_t stride);

}  // namespace hpcsched::steps
