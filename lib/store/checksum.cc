#include "store/checksum.h"

#include <array>
#include <cstring>

#ifdef __x86_64__
#include <nmmintrin.h>
#endif

namespace hpcsched::store {
namespace {

constexpr std::array<uint32_t, 256> kCrcOfByte = [] {
  constexpr uint32_t kReversedPolynomial = 0x82F63B78;
  std::array<uint32_t, 256> table = {};
  for (uint32_t byte = 0; byte < table.size(); ++byte) {
    uint32_t crc = byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) != 0 ? kReversedPolynomial : 0);
    table[byte] = crc;
  }
  return table;
}();

uint32_t ExtendByBytes(uint32_t crc, absl::string_view bytes) {
  for (const char byte : bytes) crc = (crc >> 8) ^ kCrcOfByte[static_cast<uint8_t>(crc ^ byte)];
  return crc;
}

#ifdef __x86_64__
[[gnu::target("sse4.2")]] uint32_t Crc32cByWords(absl::string_view bytes) {
  uint64_t crc = UINT32_MAX;
  for (uint64_t word = 0; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    crc = _mm_crc32_u64(crc, word);
  }
  return ~ExtendByBytes(static_cast<uint32_t>(crc), bytes);
}
#endif

}  // namespace

uint32_t Crc32c(absl::string_view bytes) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("sse4.2")) return Crc32cByWords(bytes);
#endif
  return PortableCrc32c(bytes);
}

uint32_t PortableCrc32c(absl::string_view bytes) { return ~ExtendByBytes(UINT32_MAX, bytes); }

}  // namespace hpcsched::store
