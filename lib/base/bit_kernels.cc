#include "base/bit_kernels.h"

#if defined(__x86_64__)
#include <immintrin.h>
// NOLINTNEXTLINE(*-reserved-identifier, cert-dcl*, *-identifier-naming, *-macro-usage): for clang.
#define _Bool bool
#include <sys/platform/x86.h>
#endif

#include <bit>

namespace hpcsched {
namespace {

enum class BitOp { kLeft, kAnd, kOr, kXor, kAndNot };

// Takes references, since a function without a target attribute cannot pass vectors by value.
template <BitOp kOp, typename Lanes>
[[gnu::always_inline]] inline void CombineLanes(Lanes& a, const Lanes& b) {
  if constexpr (kOp == BitOp::kAnd) a &= b;
  if constexpr (kOp == BitOp::kOr) a |= b;
  if constexpr (kOp == BitOp::kXor) a ^= b;
  if constexpr (kOp == BitOp::kAndNot) a &= ~b;
}

// The vector versions inline these for their last words, which gives them the popcnt instruction.
struct PortableBits {
  template <BitOp kOp>
  [[gnu::always_inline]] static uint64_t Load(const uint64_t* a, const uint64_t* b, size_t at) {
    uint64_t word = a[at];
    if constexpr (kOp != BitOp::kLeft) CombineLanes<kOp>(word, b[at]);
    return word;
  }

  template <BitOp kOp>
  [[gnu::always_inline]] static void ApplyFrom(uint64_t* a, const uint64_t* b, size_t at,
                                               size_t size) {
    for (; at < size; ++at) a[at] = Load<kOp>(a, b, at);
  }
  template <BitOp kOp>
  [[gnu::always_inline]] static size_t CountFrom(const uint64_t* a, const uint64_t* b, size_t at,
                                                 size_t size) {
    size_t total = 0;
    for (; at < size; ++at) total += static_cast<size_t>(__builtin_popcountll(Load<kOp>(a, b, at)));
    return total;
  }
  template <BitOp kOp>
  [[gnu::always_inline]] static size_t FindFrom(const uint64_t* a, const uint64_t* b, size_t at,
                                                size_t size) {
    while (at < size && Load<kOp>(a, b, at) == 0) ++at;
    return at;
  }

  template <BitOp kOp>
  static void Apply(uint64_t* a, const uint64_t* b, size_t size) {
    ApplyFrom<kOp>(a, b, 0, size);
  }
  template <BitOp kOp>
  static size_t Count(const uint64_t* a, const uint64_t* b, size_t size) {
    return CountFrom<kOp>(a, b, 0, size);
  }
  template <BitOp kOp>
  static size_t Find(const uint64_t* a, const uint64_t* b, size_t size) {
    return FindFrom<kOp>(a, b, 0, size);
  }
};

#if defined(__x86_64__)

#define HPCSCHED_AVX2 gnu::target("avx2,popcnt")
#define HPCSCHED_AVX512 gnu::target("avx512f,avx512vpopcntdq,popcnt")

struct Avx2Bits {
  static constexpr size_t kWords = 4;

  template <BitOp kOp>
  [[HPCSCHED_AVX2]] static __m256i Load(const uint64_t* a, const uint64_t* b, size_t at) {
    __m256i lanes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(a + at));
    if constexpr (kOp != BitOp::kLeft) {
      CombineLanes<kOp>(lanes, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(b + at)));
    }
    return lanes;
  }

  template <BitOp kOp>
  [[HPCSCHED_AVX2]] static void Apply(uint64_t* a, const uint64_t* b, size_t size) {
    size_t at = 0;
#pragma GCC unroll 4
    for (; at + kWords <= size; at += kWords) {
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(a + at), Load<kOp>(a, b, at));
    }
    PortableBits::ApplyFrom<kOp>(a, b, at, size);
  }

  // AVX2 has no population count: look up each half of a byte in a table, and sum the bytes.
  template <BitOp kOp>
  [[HPCSCHED_AVX2]] static size_t Count(const uint64_t* a, const uint64_t* b, size_t size) {
    const __m256i table =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    const __m256i low_half = _mm256_set1_epi8(0x0f);
    __m256i sums = _mm256_setzero_si256();
    size_t at = 0;
    for (; at + kWords <= size; at += kWords) {
      const __m256i lanes = Load<kOp>(a, b, at);
      const __m256i low = _mm256_shuffle_epi8(table, lanes & low_half);
      const __m256i high = _mm256_shuffle_epi8(table, _mm256_srli_epi16(lanes, 4) & low_half);
      sums += _mm256_sad_epu8(_mm256_add_epi8(low, high), _mm256_setzero_si256());
    }
    return static_cast<size_t>(sums[0] + sums[1] + sums[2] + sums[3]) +
           PortableBits::CountFrom<kOp>(a, b, at, size);
  }

  template <BitOp kOp>
  [[HPCSCHED_AVX2]] static size_t Find(const uint64_t* a, const uint64_t* b, size_t size) {
    size_t at = 0;
    for (; at + (4 * kWords) <= size; at += 4 * kWords) {
      const __m256i any = Load<kOp>(a, b, at) | Load<kOp>(a, b, at + kWords) |
                          Load<kOp>(a, b, at + (2 * kWords)) | Load<kOp>(a, b, at + (3 * kWords));
      if (_mm256_testz_si256(any, any) == 0) break;
    }
    for (; at + kWords <= size; at += kWords) {
      const __m256i lanes = Load<kOp>(a, b, at);
      if (_mm256_testz_si256(lanes, lanes) == 0) break;
    }
    return PortableBits::FindFrom<kOp>(a, b, at, size);
  }
};

struct Avx512Bits {
  static constexpr size_t kWords = 8;

  template <BitOp kOp>
  [[HPCSCHED_AVX512]] static __m512i Load(const uint64_t* a, const uint64_t* b, size_t at) {
    __m512i lanes = _mm512_loadu_si512(a + at);
    if constexpr (kOp != BitOp::kLeft) CombineLanes<kOp>(lanes, _mm512_loadu_si512(b + at));
    return lanes;
  }

  template <BitOp kOp>
  [[HPCSCHED_AVX512]] static void Apply(uint64_t* a, const uint64_t* b, size_t size) {
    size_t at = 0;
#pragma GCC unroll 4
    for (; at + kWords <= size; at += kWords) _mm512_storeu_si512(a + at, Load<kOp>(a, b, at));
    PortableBits::ApplyFrom<kOp>(a, b, at, size);
  }

  template <BitOp kOp>
  [[HPCSCHED_AVX512]] static size_t Count(const uint64_t* a, const uint64_t* b, size_t size) {
    __m512i sums = _mm512_setzero_si512();
    size_t at = 0;
#pragma GCC unroll 4
    for (; at + kWords <= size; at += kWords) sums += _mm512_popcnt_epi64(Load<kOp>(a, b, at));
    const auto total =
        sums[0] + sums[1] + sums[2] + sums[3] + sums[4] + sums[5] + sums[6] + sums[7];
    return static_cast<size_t>(total) + PortableBits::CountFrom<kOp>(a, b, at, size);
  }

  template <BitOp kOp>
  [[HPCSCHED_AVX512]] static size_t Find(const uint64_t* a, const uint64_t* b, size_t size) {
    size_t at = 0;
    for (; at + (4 * kWords) <= size; at += 4 * kWords) {
      const __m512i any = Load<kOp>(a, b, at) | Load<kOp>(a, b, at + kWords) |
                          Load<kOp>(a, b, at + (2 * kWords)) | Load<kOp>(a, b, at + (3 * kWords));
      if (_mm512_test_epi64_mask(any, any) != 0) break;
    }
    for (; at + kWords <= size; at += kWords) {
      const __m512i lanes = Load<kOp>(a, b, at);
      const unsigned nonzero = _mm512_test_epi64_mask(lanes, lanes);
      if (nonzero != 0) return at + static_cast<size_t>(std::countr_zero(nonzero));
    }
    return PortableBits::FindFrom<kOp>(a, b, at, size);
  }
};

#undef HPCSCHED_AVX2
#undef HPCSCHED_AVX512

#endif

template <typename Bits>
constexpr BitKernels MakeBitKernels(absl::string_view name) {
  return {.name = name,
          .apply_and = Bits::template Apply<BitOp::kAnd>,
          .apply_or = Bits::template Apply<BitOp::kOr>,
          .apply_xor = Bits::template Apply<BitOp::kXor>,
          .apply_and_not = Bits::template Apply<BitOp::kAndNot>,
          .count = Bits::template Count<BitOp::kLeft>,
          .count_and = Bits::template Count<BitOp::kAnd>,
          .find = Bits::template Find<BitOp::kLeft>,
          .find_and = Bits::template Find<BitOp::kAnd>,
          .find_and_not = Bits::template Find<BitOp::kAndNot>};
}

}  // namespace

std::vector<const BitKernels*> SupportedBitKernels() {
  static constexpr BitKernels kPortable = MakeBitKernels<PortableBits>("portable");
  std::vector<const BitKernels*> supported = {&kPortable};
#if defined(__x86_64__)
  static constexpr BitKernels kAvx2 = MakeBitKernels<Avx2Bits>("avx2");
  static constexpr BitKernels kAvx512 = MakeBitKernels<Avx512Bits>("avx512");
  // The compiler's built-in would ask the CPU at every command's start, which is slow in a guest.
  if (!CPU_FEATURE_ACTIVE(POPCNT)) return supported;
  if (CPU_FEATURE_ACTIVE(AVX2)) supported.push_back(&kAvx2);
  if (CPU_FEATURE_ACTIVE(AVX512F) && CPU_FEATURE_ACTIVE(AVX512_VPOPCNTDQ)) {
    supported.push_back(&kAvx512);
  }
#endif
  return supported;
}

}  // namespace hpcsched
