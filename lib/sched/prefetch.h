// A deep plan does not fit the CPU's caches, so much of its time goes into waiting for memory.
#pragma once

#include <cstddef>
#include <span>

namespace hpcsched::planning {

// Has all of them, of which there is at least one, fetched at once while other work goes on.
inline void PrefetchBytes(std::span<const std::byte> bytes) {
  constexpr size_t kCacheLine = 64;
  for (size_t at = 0; at < bytes.size(); at += kCacheLine) __builtin_prefetch(&bytes[at]);
  __builtin_prefetch(&bytes.back());
  // Or GCC drops the calls of a function that does nothing else.
  __asm__ volatile("");
}

template <typename T>
void Prefetch(const T& value) {
  PrefetchBytes(std::as_bytes(std::span(&value, 1)));
}

}  // namespace hpcsched::planning
