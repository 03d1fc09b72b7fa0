// A set of small numbers as a string of bits: the nodes of a partition, the CPUs of a share.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <ostream>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

namespace hpcsched {

// A value type; up to 256 bits need no allocation. Const calls may run concurrently.
//
// Every bit past size() reads as clear, so operands may differ in size. An operation keeps the size
// of its left operand, and drops what the right one has beyond it. Setting a bit past size() is a
// bug in the caller, and aborts with a message.
class Bitstring {
 public:
  using Word = uint64_t;
  static constexpr size_t kWordBits = 64;

  // The bits from `begin` up to, but not including, `end`.
  struct Range {
    size_t begin = 0;
    size_t end = 0;
    friend bool operator==(Range, Range) = default;
  };
  class Iterator;

  Bitstring() = default;
  // `size` bits, all clear.
  explicit Bitstring(size_t size) : size_(size) {
    if (!is_inline()) storage_.heap = new Word[word_count()]();
  }
  static Bitstring Full(size_t size);
  static Bitstring Of(size_t size, std::initializer_list<size_t> bits);
  // The inverse of words(). Missing words are clear, and bits past `size` are dropped.
  static Bitstring FromWords(size_t size, std::span<const Word> words);
  // Reads "0-3,7" (or nothing). InvalidArgument for other text or a bit past `size`.
  static absl::StatusOr<Bitstring> Parse(absl::string_view ranges, size_t size);
  // Reads "0x8F" or "8f". InvalidArgument for other text or a bit past `size`.
  static absl::StatusOr<Bitstring> ParseHex(absl::string_view mask, size_t size);

  Bitstring(const Bitstring& other) : size_(other.size_), storage_(other.storage_) {
    if (!is_inline()) CopyHeapOf(other);
  }
  // Leaves `other` with no bits.
  Bitstring(Bitstring&& other) noexcept
      : size_(std::exchange(other.size_, 0)), storage_(std::exchange(other.storage_, {})) {}
  Bitstring& operator=(const Bitstring& other);
  Bitstring& operator=(Bitstring&& other) noexcept {
    Bitstring taken(std::move(other));
    std::swap(size_, taken.size_);
    std::swap(storage_, taken.storage_);
    return *this;
  }
  ~Bitstring() {
    if (!is_inline()) delete[] storage_.heap;
  }

  size_t size() const { return size_; }
  // New bits are clear.
  void Resize(size_t size);
  // Bit i is bit i % 64 of word i / 64. Bits of the last word past size() are clear.
  std::span<const Word> words() const { return {data(), word_count()}; }
  // Replaces one word; bits past size() are dropped.
  void SetWord(size_t index, Word word);

  bool Test(size_t bit) const {
    return bit < size_ && (data()[bit / kWordBits] & MaskOf(bit)) != 0;
  }
  void Set(size_t bit) {
    if (bit >= size_) AbortPastEnd(bit);
    data()[bit / kWordBits] |= MaskOf(bit);
  }
  void Clear(size_t bit) {
    if (bit < size_) data()[bit / kWordBits] &= ~MaskOf(bit);
  }
  void Assign(size_t bit, bool value) { value ? Set(bit) : Clear(bit); }
  // Ranges are half-open: from `begin` up to, but not including, `end`.
  void SetRange(size_t begin, size_t end);
  void ClearRange(size_t begin, size_t end);
  void SetAll();
  void ClearAll();
  void Invert();

  Bitstring& operator&=(const Bitstring& other);
  Bitstring& operator|=(const Bitstring& other);
  Bitstring& operator^=(const Bitstring& other);
  // Clears the bits that are set in `other`.
  Bitstring& operator-=(const Bitstring& other);
  friend Bitstring operator&(Bitstring a, const Bitstring& b) { return std::move(a &= b); }
  friend Bitstring operator|(Bitstring a, const Bitstring& b) { return std::move(a |= b); }
  friend Bitstring operator^(Bitstring a, const Bitstring& b) { return std::move(a ^= b); }
  friend Bitstring operator-(Bitstring a, const Bitstring& b) { return std::move(a -= b); }
  Bitstring operator~() const;

  bool Any() const { return FindFirst().has_value(); }
  bool None() const { return !Any(); }
  bool All() const { return !FindNextClear(0).has_value(); }
  size_t Count() const;
  // CountRange(0, bit) is the rank of `bit` among the set bits.
  size_t CountRange(size_t begin, size_t end) const;
  bool Overlaps(const Bitstring& other) const;
  size_t CountOverlap(const Bitstring& other) const;
  bool IsSubsetOf(const Bitstring& other) const;

  std::optional<size_t> FindFirst() const { return FindNext(0); }
  // The first set, or clear, bit at or after `from` and below size().
  std::optional<size_t> FindNext(size_t from) const;
  std::optional<size_t> FindNextClear(size_t from) const;
  std::optional<size_t> FindLast() const;
  // The set bit that has `n` set bits below it.
  std::optional<size_t> FindNth(size_t n) const;
  // Where the first run of `length` consecutive set bits begins.
  std::optional<size_t> FindRun(size_t length) const;
  // The lowest `count` set bits, at the same size; nothing if there are fewer.
  std::optional<Bitstring> Pick(size_t count) const;
  // The maximal runs of set bits, in order.
  std::vector<Range> Ranges() const;

  // `for (size_t bit : bits)` visits the set bits in order. The loop may clear the current bit.
  Iterator begin() const;
  Iterator end() const;

  // "0-3,7"; empty when no bit is set.
  std::string ToString() const;
  // "0x8F", with a digit for every four bits of size().
  std::string ToHex() const;

  // Equal when the same bits are set, whatever the sizes.
  friend bool operator==(const Bitstring& a, const Bitstring& b) { return a.Equals(b); }
  friend std::ostream& operator<<(std::ostream& out, const Bitstring& bits) {
    return out << '{' << bits.ToString() << '}';
  }
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Bitstring& bits) {
    const std::optional<size_t> last = bits.FindLast();
    const size_t used = last ? (*last / kWordBits) + 1 : 0;
    return Hash::combine(Hash::combine_contiguous(std::move(hash), bits.data(), used), used);
  }

 private:
  static constexpr size_t kInlineWords = 4;
  union Storage {
    Word local[kInlineWords] = {};
    Word* heap;
  };

  static constexpr Word MaskOf(size_t bit) { return Word{1} << (bit % kWordBits); }
  bool is_inline() const { return size_ <= kInlineWords * kWordBits; }
  size_t word_count() const { return (size_ + kWordBits - 1) / kWordBits; }
  Word* data() { return is_inline() ? storage_.local : storage_.heap; }
  const Word* data() const { return is_inline() ? storage_.local : storage_.heap; }
  void CopyHeapOf(const Bitstring& other);
  void ClearPastEnd();
  bool Equals(const Bitstring& other) const;
  [[noreturn]] void AbortPastEnd(size_t bit) const;

  size_t size_ = 0;
  Storage storage_;
};

class Bitstring::Iterator {
 public:
  using iterator_category = std::forward_iterator_tag;
  using value_type = size_t;
  using difference_type = std::ptrdiff_t;
  using pointer = void;
  using reference = size_t;

  Iterator() = default;

  size_t operator*() const {
    return (index_ * kWordBits) + static_cast<size_t>(std::countr_zero(rest_));
  }
  Iterator& operator++() {
    rest_ &= rest_ - 1;
    if (rest_ == 0) SeekFrom(index_ + 1);
    return *this;
  }
  Iterator operator++(int) {
    const Iterator before = *this;
    ++*this;
    return before;
  }
  friend bool operator==(const Iterator& a, const Iterator& b) {
    return a.index_ == b.index_ && a.rest_ == b.rest_;
  }

 private:
  friend class Bitstring;

  Iterator(std::span<const Word> words, size_t index) : words_(words) { SeekFrom(index); }
  void SeekFrom(size_t index) {
    while (index < words_.size() && words_[index] == 0) ++index;
    index_ = index;
    rest_ = index < words_.size() ? words_[index] : 0;
  }

  std::span<const Word> words_;
  size_t index_ = 0;
  Word rest_ = 0;
};

inline Bitstring::Iterator Bitstring::begin() const { return {words(), 0}; }
inline Bitstring::Iterator Bitstring::end() const { return {words(), word_count()}; }

}  // namespace hpcsched
