// Ids, sizes and limits that cannot be mixed up with each other or with plain numbers.
// All are plain values. Times are absl::Time and absl::Duration; "no limit" is
// absl::InfiniteDuration(), and "not set" is std::nullopt.
#pragma once

#include <compare>
#include <cstdint>
#include <ostream>
#include <utility>

namespace hpcsched {

template <typename Tag, typename Rep>
class StrongId {
 public:
  constexpr StrongId() = default;
  constexpr explicit StrongId(Rep value) : value_(value) {}

  constexpr Rep value() const { return value_; }
  constexpr StrongId next() const { return StrongId(value_ + 1); }

  friend constexpr auto operator<=>(StrongId, StrongId) = default;
  friend std::ostream& operator<<(std::ostream& out, StrongId id) { return out << id.value_; }
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, StrongId id) {
    return Hash::combine(std::move(hash), id.value_);
  }

 private:
  Rep value_ = 0;
};

// Never reused on one store.
using JobId = StrongId<struct JobIdTag, uint32_t>;
// An element of a job array.
using ArrayIndex = StrongId<struct ArrayIndexTag, uint32_t>;
// A step of a job, counted from 0.
using StepNumber = StrongId<struct StepNumberTag, uint32_t>;
// A node's position in one configuration. It means nothing in another.
using NodeIndex = StrongId<struct NodeIndexTag, uint32_t>;
using UserId = StrongId<struct UserIdTag, uint32_t>;
using GroupId = StrongId<struct GroupIdTag, uint32_t>;

// An amount of memory or disk, in the unit that slurm.conf uses: 2^20 bytes.
class Megabytes {
 public:
  constexpr Megabytes() = default;
  constexpr explicit Megabytes(int64_t count) : count_(count) {}

  constexpr int64_t value() const { return count_; }
  constexpr int64_t bytes() const { return count_ << 20; }

  constexpr Megabytes& operator+=(Megabytes other) { return *this = *this + other; }
  constexpr Megabytes& operator-=(Megabytes other) { return *this = *this - other; }
  friend constexpr Megabytes operator+(Megabytes a, Megabytes b) {
    return Megabytes(a.count_ + b.count_);
  }
  friend constexpr Megabytes operator-(Megabytes a, Megabytes b) {
    return Megabytes(a.count_ - b.count_);
  }
  friend constexpr Megabytes operator*(Megabytes size, int64_t factor) {
    return Megabytes(size.count_ * factor);
  }
  friend constexpr auto operator<=>(Megabytes, Megabytes) = default;
  friend std::ostream& operator<<(std::ostream& out, Megabytes size) {
    return out << size.count_ << 'M';
  }

 private:
  int64_t count_ = 0;
};

}  // namespace hpcsched
