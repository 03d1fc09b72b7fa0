// Writes a plain value into a Cap'n Proto message, by the kinds that its schema gives.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <variant>

#include "wire/binding/capnp.h"
#include "wire/binding/kinds.h"

namespace hpcsched::wire::binding {

template <typename Kind, typename T>
NumberOfKind<Kind> ToNumber(const T& value) {
  if constexpr (HasStandIn<T>) {
    return ToNumber<Kind>(StandIn<T>::Of(value));
  } else if constexpr (EnumKind<Kind>) {
    return Kind::NumberOf(value);
  } else {
    static_assert(std::is_same_v<Kind, T>, "the schema gives this field another type");
    return value;
  }
}

template <typename Kind, typename T>
void WritePointer(capnp::AnyPointer::Builder target, const T& value);

class StructWriter {
 public:
  template <typename Kind, typename T>
  static void Write(capnp::AnyStruct::Builder target, const T& value) {
    StructWriter writer(target);
    if constexpr (HasStandIn<T>) {
      const typename StandIn<T>::Type stand_in = StandIn<T>::Of(value);
      Kind::Visit(stand_in, writer);
    } else {
      Kind::Visit(value, writer);
    }
  }

  template <typename Kind, typename T>
  void Field(uint32_t offset, const T& value) {
    if constexpr (ScalarKind<Kind>) {
      Store(offset, ToNumber<Kind>(value));
    } else if constexpr (StructKind<Kind> || kIsOptional<T> || kIsShared<T>) {
      WritePointer<Kind>(pointers_[offset], value);
    } else if (!value.empty()) {
      WritePointer<Kind>(pointers_[offset], value);
    }
  }

  void Union(uint32_t offset) { union_offset_ = offset; }
  void EndUnion() const {}

  template <typename Kind, size_t kIndex, typename Variant>
  void Alternative(uint16_t number, uint32_t offset, const Variant& value) {
    if (value.index() != kIndex) return;
    Store(union_offset_, number);
    Field<Kind>(offset, *std::get_if<kIndex>(&value));
  }

 private:
  explicit StructWriter(capnp::AnyStruct::Builder target)
      : data_(target.getDataSection().begin()), pointers_(target.getPointerSection()) {}

  // An offset counts in units of the field's own size.
  template <typename Number>
  void Store(uint32_t offset, Number number) {
    std::memcpy(data_ + (offset * sizeof number), &number, sizeof number);
  }
  void Store(uint32_t offset, bool bit) { data_[offset / 8] |= unsigned{bit} << (offset % 8); }

  unsigned char* data_;
  capnp::List<capnp::AnyPointer>::Builder pointers_;
  uint32_t union_offset_ = 0;
};

template <typename Element, typename Range>
void WriteList(capnp::AnyPointer::Builder target, const Range& values) {
  const auto size = static_cast<unsigned>(values.size());
  unsigned i = 0;
  if constexpr (ScalarKind<Element>) {
    auto list = target.initAs<capnp::List<NumberOfKind<Element>>>(size);
    for (const auto& value : values) list.set(i++, ToNumber<Element>(value));
  } else if constexpr (StructKind<Element>) {
    auto list =
        target.initAsListOfAnyStruct(Element::kLayout.data_words, Element::kLayout.pointers, size);
    for (const auto& value : values) StructWriter::Write<Element>(list[i++], value);
  } else {
    auto list = target.initAsAnyList(capnp::ElementSize::POINTER, size)
                    .as<capnp::List<capnp::AnyPointer>>();
    for (const auto& value : values) WritePointer<Element>(list[i++], value);
  }
}

template <typename Kind, typename T>
void WritePointer(capnp::AnyPointer::Builder target, const T& value) {
  if constexpr (OptionalScalar<Kind, T>) {
    if (value) WriteList<typename Kind::Element>(target, std::span(&*value, 1));
  } else if constexpr (std::is_same_v<T, SharedRequest>) {
    WritePointer<Kind>(target, value.Unpacked());
  } else if constexpr (kIsIndirect<T>) {
    WritePointer<Kind>(target, *value);
  } else if constexpr (kIsOptional<T> || kIsShared<T>) {
    if (value) WritePointer<Kind>(target, *value);
  } else if constexpr (StructKind<Kind>) {
    StructWriter::Write<Kind>(
        target.initAsAnyStruct(Kind::kLayout.data_words, Kind::kLayout.pointers), value);
  } else if constexpr (std::is_same_v<Kind, Text>) {
    target.setAs<capnp::Text>(capnp::Text::Reader(value.c_str(), value.size()));
  } else {
    WriteList<typename Kind::Element>(target, value);
  }
}

}  // namespace hpcsched::wire::binding
