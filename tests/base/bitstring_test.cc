#include "hpcsched/bitstring.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <random>
#include <vector>

#include <absl/hash/hash.h>
#include <gtest/gtest.h>

#include "base/bit_kernels.h"
#include "base/property.h"

namespace hpcsched {
namespace {

using Members = std::vector<size_t>;

// A Bitstring and its naive model.
struct Modelled {
  Bitstring bits;
  Members members;

  bool Has(size_t bit) const { return std::ranges::binary_search(members, bit); }
};

// Sizes lie around the edges of words, of the inline storage and of vector blocks.
Modelled DrawBits() {
  const size_t edge = *rc::gen::element<size_t>(0, 64, 128, 256, 512, 1024, 2048, 8192 + 1024);
  const size_t size = std::max<size_t>(edge + Draw<size_t>(0, 4), 2) - 2;
  const unsigned per_mille = *rc::gen::element(0U, 2U, 100U, 500U, 998U, 1000U);
  std::mt19937 random(Draw(0U, 1'000'000U));
  Modelled drawn{Bitstring(size), {}};
  for (size_t bit = 0; bit < size; ++bit) {
    if (random() % 1000 >= per_mille) continue;
    drawn.bits.Set(bit);
    drawn.members.push_back(bit);
  }
  return drawn;
}

Members MembersOf(const Bitstring& bits) { return {bits.begin(), bits.end()}; }

Members Where(size_t size, const std::function<bool(size_t)>& wanted) {
  Members members;
  for (size_t bit = 0; bit < size; ++bit) {
    if (wanted(bit)) members.push_back(bit);
  }
  return members;
}

std::optional<size_t> NthOf(const Members& members, size_t n) {
  return n < members.size() ? std::optional(members[n]) : std::nullopt;
}

TEST(Bitstring, LogicOnAnyTwoSizesMatchesTheModel) {
  ExpectProperty([] {
    const Modelled a = DrawBits();
    const Modelled b = DrawBits();
    const size_t size = a.bits.size();
    const Members both = Where(size, [&](size_t i) { return a.Has(i) && b.Has(i); });
    RC_ASSERT(MembersOf(a.bits & b.bits) == both);
    RC_ASSERT(MembersOf(a.bits | b.bits) ==
              Where(size, [&](size_t i) { return a.Has(i) || b.Has(i); }));
    RC_ASSERT(MembersOf(a.bits ^ b.bits) ==
              Where(size, [&](size_t i) { return a.Has(i) != b.Has(i); }));
    RC_ASSERT(MembersOf(a.bits - b.bits) ==
              Where(size, [&](size_t i) { return a.Has(i) && !b.Has(i); }));
    RC_ASSERT(MembersOf(~a.bits) == Where(size, [&](size_t i) { return !a.Has(i); }));
    RC_ASSERT((a.bits | b.bits).size() == size);
    RC_ASSERT(a.bits.Overlaps(b.bits) == !both.empty());
    RC_ASSERT(a.bits.CountOverlap(b.bits) == both.size());
    RC_ASSERT(a.bits.IsSubsetOf(b.bits) == (both == a.members));
    RC_ASSERT((a.bits == b.bits) == (a.members == b.members));
  });
}

TEST(Bitstring, SearchesMatchTheModel) {
  ExpectProperty([] {
    const Modelled a = DrawBits();
    const size_t size = a.bits.size();
    const size_t from = Draw<size_t>(0, size + 70);
    const size_t n = Draw<size_t>(0, a.members.size() + 1);
    RC_ASSERT(a.bits.Count() == a.members.size());
    RC_ASSERT(a.bits.All() == (a.members.size() == size));
    RC_ASSERT(a.bits.Test(from) == a.Has(from));
    RC_ASSERT(a.bits.FindFirst() == NthOf(a.members, 0));
    RC_ASSERT(a.bits.FindLast() == NthOf(a.members, a.members.size() - 1));
    RC_ASSERT(a.bits.FindNth(n) == NthOf(a.members, n));
    RC_ASSERT(a.bits.FindNext(from) ==
              NthOf(Where(size, [&](size_t i) { return i >= from && a.Has(i); }), 0));
    RC_ASSERT(a.bits.FindNextClear(from) ==
              NthOf(Where(size, [&](size_t i) { return i >= from && !a.Has(i); }), 0));
    const size_t length = Draw<size_t>(1, 5);
    const auto begins_run = [&](size_t i) {
      return Where(length, [&](size_t k) { return a.Has(i + k); }).size() == length;
    };
    RC_ASSERT(a.bits.FindRun(length) == NthOf(Where(size, begins_run), 0));
    const std::optional<Bitstring> picked = a.bits.Pick(n);
    RC_ASSERT(picked.has_value() == (n <= a.members.size()));
    if (picked) RC_ASSERT(MembersOf(*picked) == Members(a.members.data(), a.members.data() + n));
  });
}

TEST(Bitstring, RangesMatchTheModel) {
  ExpectProperty([] {
    const Modelled a = DrawBits();
    const size_t size = a.bits.size();
    const size_t begin = Draw<size_t>(0, size);
    const size_t end = Draw<size_t>(0, size);
    const auto inside = [&](size_t i) { return i >= begin && i < end; };
    Bitstring changed = a.bits;
    changed.SetRange(begin, end);
    RC_ASSERT(MembersOf(changed) == Where(size, [&](size_t i) { return a.Has(i) || inside(i); }));
    changed.ClearRange(begin, end);
    RC_ASSERT(MembersOf(changed) == Where(size, [&](size_t i) { return a.Has(i) && !inside(i); }));
    RC_ASSERT(a.bits.CountRange(begin, end) == a.members.size() - changed.Count());
  });
}

TEST(Bitstring, SurvivesTextWordsCopyingAndResizing) {
  ExpectProperty([] {
    const Modelled a = DrawBits();
    const size_t size = a.bits.size();
    RC_ASSERT(MembersOf(Bitstring::Parse(a.bits.ToString(), size).value()) == a.members);
    RC_ASSERT(MembersOf(Bitstring::ParseHex(a.bits.ToHex(), size).value()) == a.members);
    RC_ASSERT(MembersOf(Bitstring::FromWords(size, a.bits.words())) == a.members);
    Bitstring other = DrawBits().bits;
    const size_t other_size = other.size();
    other = a.bits;
    RC_ASSERT(other.size() == size && MembersOf(other) == a.members);
    other.Resize(other_size);
    RC_ASSERT(MembersOf(other) == Where(other_size, [&](size_t i) { return a.Has(i); }));
    if (other == a.bits) RC_ASSERT(absl::HashOf(other) == absl::HashOf(a.bits));
  });
}

TEST(Bitstring, EveryVectorKernelAgreesWithThePortableOne) {
  ExpectProperty([] {
    const Modelled a = DrawBits();
    const Modelled b = DrawBits();
    const size_t size = Draw<size_t>(0, std::min(a.bits.words().size(), b.bits.words().size()));
    const uint64_t* left = a.bits.words().data();
    const uint64_t* right = b.bits.words().data();
    const BitKernels& portable = *SupportedBitKernels().front();
    for (const BitKernels* kernels : SupportedBitKernels()) {
      for (const auto scan : {&BitKernels::count, &BitKernels::count_and, &BitKernels::find,
                              &BitKernels::find_and, &BitKernels::find_and_not}) {
        RC_ASSERT((kernels->*scan)(left, right, size) == (portable.*scan)(left, right, size));
      }
      for (const auto apply : {&BitKernels::apply_and, &BitKernels::apply_or,
                               &BitKernels::apply_xor, &BitKernels::apply_and_not}) {
        std::vector<uint64_t> got(left, left + a.bits.words().size());
        std::vector<uint64_t> wanted = got;
        (kernels->*apply)(got.data(), right, size);
        (portable.*apply)(wanted.data(), right, size);
        RC_ASSERT(got == wanted);
      }
    }
  });
}

TEST(Bitstring, PrintsAsSlurmDoes) {
  EXPECT_EQ(Bitstring::Of(12, {0, 1, 2, 3, 7}).ToString(), "0-3,7");
  EXPECT_EQ(Bitstring::Of(12, {0, 1, 2, 3, 7}).ToHex(), "0x08F");
}

TEST(Bitstring, RefusesBadText) {
  for (const char* text : {"8", "3-1", "1,,2", "-1", "1-", "a", "1-2-3", "99999999999999999999"}) {
    EXPECT_FALSE(Bitstring::Parse(text, 8).ok()) << text;
  }
  for (const char* text : {"", "0x", "0x100", "g"}) {
    EXPECT_FALSE(Bitstring::ParseHex(text, 8).ok()) << text;
  }
}

TEST(BitstringDeathTest, SettingPastTheEndAbortsWithTheNumbers) {
  EXPECT_DEATH(Bitstring(8).Set(8), "bit 8 set in a Bitstring of 8");
}

}  // namespace
}  // namespace hpcsched
