// The schema's types as C++ tags, and what stands for a value that is not a plain aggregate.
#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include <absl/status/status.h>
#include <absl/time/time.h>

#include "base/boxed.h"
#include "base/index_set.h"
#include "hpcsched/bitstring.h"
#include "hpcsched/types.h"
#include "model/shared_request.h"

namespace hpcsched::wire::binding {

static_assert(std::endian::native == std::endian::little, "numbers are copied as they are");

// The kind of a number or a Bool is the C++ type itself.
struct Text {};
struct Enum {};
struct Struct {};
template <typename Kind>
struct List {
  using Element = Kind;
};

struct Layout {
  uint16_t data_words = 0;
  uint16_t pointers = 0;
};

template <typename Kind>
concept EnumKind = std::is_base_of_v<Enum, Kind>;
template <typename Kind>
concept StructKind = std::is_base_of_v<Struct, Kind>;
// Lies in a struct's data section; all others lie behind a pointer.
template <typename Kind>
concept ScalarKind = std::is_arithmetic_v<Kind> || EnumKind<Kind>;
template <typename Kind>
using NumberOfKind = std::conditional_t<EnumKind<Kind>, uint16_t, Kind>;

template <typename T>
inline constexpr bool kIsOptional = false;
template <typename T>
inline constexpr bool kIsOptional<std::optional<T>> = true;
template <typename T>
inline constexpr bool kIsOptional<Boxed<T>> = true;
template <typename T>
inline constexpr bool kIsIndirect = false;
template <typename T>
inline constexpr bool kIsIndirect<Indirect<T>> = true;
template <typename T>
inline constexpr bool kIsShared = false;
template <>
inline constexpr bool kIsShared<SharedRequest> = true;
template <typename T>
inline constexpr bool kIsShared<std::shared_ptr<T>> = true;

// An optional number has no pointer that could be null, so it travels as a list of at most one.
template <typename Kind, typename T>
concept OptionalScalar = kIsOptional<T> && ScalarKind<typename Kind::Element> &&
                         std::is_trivially_copyable_v<typename T::value_type>;

// Leaves Decode, which catches it.
[[noreturn]] void Malformed(const char* cause);

// A specialisation has `Type`, `Of(value)` and `Restore(stand_in)`.
template <typename T>
struct StandIn;
template <typename T>
concept HasStandIn = requires { typename StandIn<T>::Type; };

template <typename Tag, typename Rep>
struct StandIn<StrongId<Tag, Rep>> {
  using Type = Rep;
  static Type Of(StrongId<Tag, Rep> id) { return id.value(); }
  static StrongId<Tag, Rep> Restore(Type number) { return StrongId<Tag, Rep>(number); }
};

template <>
struct StandIn<Megabytes> {
  using Type = int64_t;
  static Type Of(Megabytes size) { return size.value(); }
  static Megabytes Restore(Type count) { return Megabytes(count); }
};

// Microseconds. The two extremes are the infinities.
template <>
struct StandIn<absl::Duration> {
  using Type = int64_t;
  static Type Of(absl::Duration duration);
  static absl::Duration Restore(Type microseconds);
};

template <>
struct StandIn<absl::Time> {
  using Type = int64_t;
  static Type Of(absl::Time time);
  static absl::Time Restore(Type microseconds);
};

template <>
struct StandIn<absl::Status> {
  struct Type {
    int32_t code = 0;
    std::string message;
  };
  static Type Of(const absl::Status& status);
  static absl::Status Restore(const Type& parts);
};

template <>
struct StandIn<Bitstring> {
  struct Type {
    uint64_t size = 0;
    std::vector<Bitstring::Word> words;
  };
  static Type Of(const Bitstring& bits);
  static Bitstring Restore(const Type& parts);
};

template <>
struct StandIn<IndexSet> {
  struct Type {
    std::vector<IndexSet::Run> runs;
  };
  static Type Of(const IndexSet& set);
  static IndexSet Restore(const Type& parts);
};

}  // namespace hpcsched::wire::binding
