// Reads a Cap'n Proto message into a plain value. A field that an older writer did not have reads
// as zero, empty or unset, and a missing struct keeps its defaults.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <memory>
#include <optional>
#include <utility>

#include "wire/binding/capnp.h"
#include "wire/binding/kinds.h"

namespace hpcsched::wire::binding {

// A list of empty structs takes no room in a message, but its values do.
class MemoryBudget {
 public:
  explicit MemoryBudget(size_t bytes) : left_(bytes) {}

  void Spend(size_t bytes) {
    if (bytes > left_) Malformed("it would take far more memory than its size");
    left_ -= bytes;
  }

 private:
  size_t left_;
};

template <typename Kind, typename T>
T FromNumber(NumberOfKind<Kind> number) {
  if constexpr (HasStandIn<T>) {
    return StandIn<T>::Restore(number);
  } else if constexpr (EnumKind<Kind>) {
    if (number < std::size(Kind::template kValues<T>)) return Kind::template kValues<T>[number];
    if constexpr (requires { Kind::kFallback; }) {
      return Kind::template kValues<T>[Kind::kFallback];
    } else {
      Malformed("an enumerator is unknown");
    }
  } else {
    return number;
  }
}

template <typename Kind, typename T>
void ReadPointer(capnp::AnyPointer::Reader source, T& value, MemoryBudget& budget);

class StructReader {
 public:
  template <typename Kind, typename T>
  static void Read(capnp::AnyStruct::Reader source, T& value, MemoryBudget& budget) {
    StructReader reader(source, budget);
    if constexpr (HasStandIn<T>) {
      typename StandIn<T>::Type stand_in;
      Kind::Visit(stand_in, reader);
      value = StandIn<T>::Restore(stand_in);
    } else {
      Kind::Visit(value, reader);
    }
  }

  template <typename Kind, typename T>
  void Field(uint32_t offset, T& value) {
    if constexpr (ScalarKind<Kind>) {
      value = FromNumber<Kind, T>(Load<NumberOfKind<Kind>>(offset));
    } else if (offset < pointers_.size() && !pointers_[offset].isNull()) {
      ReadPointer<Kind>(pointers_[offset], value, budget_);
    } else if constexpr (kIsOptional<T> || kIsShared<T>) {
      value.reset();
    } else if constexpr (!StructKind<Kind>) {
      value.clear();
    }
  }

  void Union(uint32_t offset) { chosen_ = Load<uint16_t>(offset); }
  void EndUnion() const {
    if (chosen_) Malformed("it is of a kind that this version does not know; upgrade both ends");
  }

  template <typename Kind, size_t kIndex, typename Variant>
  void Alternative(uint16_t number, uint32_t offset, Variant& value) {
    if (number != chosen_) return;
    chosen_.reset();
    Field<Kind>(offset, value.template emplace<kIndex>());
  }

 private:
  StructReader(capnp::AnyStruct::Reader source, MemoryBudget& budget)
      : data_(source.getDataSection()), pointers_(source.getPointerSection()), budget_(budget) {}

  template <typename Number>
  Number Load(uint32_t offset) const {
    if constexpr (std::is_same_v<Number, bool>) {
      return ((Load<uint8_t>(offset / 8) >> (offset % 8)) & 1) != 0;
    } else {
      Number number{};
      if ((offset + 1) * sizeof number <= data_.size()) {
        std::memcpy(&number, data_.begin() + (offset * sizeof number), sizeof number);
      }
      return number;
    }
  }

  kj::ArrayPtr<const kj::byte> data_;
  capnp::List<capnp::AnyPointer>::Reader pointers_;
  MemoryBudget& budget_;
  std::optional<uint16_t> chosen_;  // Until it is found.
};

// A map's elements are read as pairs whose key can be written to.
template <typename Container>
struct ElementOf {
  using Type = Container::value_type;
};
template <typename Map>
  requires requires { typename Map::mapped_type; }
struct ElementOf<Map> {
  using Type = std::pair<typename Map::key_type, typename Map::mapped_type>;
};

template <typename Kind, typename Source, typename T>
void ReadElement(Source source, T& value, MemoryBudget& budget) {
  if constexpr (ScalarKind<Kind>) {
    value = FromNumber<Kind, T>(source);
  } else if constexpr (StructKind<Kind>) {
    StructReader::Read<Kind>(source, value, budget);
  } else if (!source.isNull()) {
    ReadPointer<Kind>(source, value, budget);
  }
}

template <typename Kind>
auto OpenList(capnp::AnyPointer::Reader source) {
  if constexpr (ScalarKind<Kind>) {
    return source.getAs<capnp::List<NumberOfKind<Kind>>>();
  } else if constexpr (StructKind<Kind>) {
    const capnp::AnyList::Reader list = source.getAs<capnp::AnyList>();
    if (list.getElementSize() != capnp::ElementSize::INLINE_COMPOSITE)
      Malformed("not a struct list");
    return list.as<capnp::List<capnp::AnyStruct>>();
  } else {
    const capnp::AnyList::Reader list = source.getAs<capnp::AnyList>();
    if (list.getElementSize() != capnp::ElementSize::POINTER) Malformed("not a list of pointers");
    return list.as<capnp::List<capnp::AnyPointer>>();
  }
}

template <typename Kind, typename Container>
void ReadList(capnp::AnyPointer::Reader source, Container& values, MemoryBudget& budget) {
  using Element = ElementOf<Container>::Type;
  const auto list = OpenList<Kind>(source);
  budget.Spend(size_t{list.size()} * sizeof(Element));
  values.clear();
  if constexpr (requires { values.reserve(0); }) values.reserve(list.size());
  for (unsigned i = 0; i < list.size(); ++i) {
    if constexpr (requires { values.data(); }) {
      ReadElement<Kind>(list[i], values.emplace_back(), budget);
    } else {
      Element element{};
      ReadElement<Kind>(list[i], element, budget);
      values.insert(values.end(), std::move(element));
    }
  }
}

// `source` is not null.
template <typename Kind, typename T>
void ReadPointer(capnp::AnyPointer::Reader source, T& value, MemoryBudget& budget) {
  if constexpr (OptionalScalar<Kind, T>) {
    const auto list = OpenList<typename Kind::Element>(source);
    value.reset();
    if (list.size() > 0)
      value = FromNumber<typename Kind::Element, typename T::value_type>(list[0]);
  } else if constexpr (kIsOptional<T>) {
    if constexpr (sizeof(T) < sizeof(*value)) budget.Spend(sizeof(*value));  // It is boxed.
    ReadPointer<Kind>(source, value.emplace(), budget);
  } else if constexpr (kIsIndirect<T>) {
    budget.Spend(sizeof(*value));
    ReadPointer<Kind>(source, *value, budget);
  } else if constexpr (kIsShared<T>) {
    budget.Spend(sizeof(*value));
    auto shared = std::make_shared<std::remove_const_t<typename T::element_type>>();
    ReadPointer<Kind>(source, *shared, budget);
    value = std::move(shared);
  } else if constexpr (StructKind<Kind>) {
    StructReader::Read<Kind>(source.getAs<capnp::AnyStruct>(), value, budget);
  } else if constexpr (std::is_same_v<Kind, Text>) {
    const capnp::Text::Reader text = source.getAs<capnp::Text>();
    value.assign(text.begin(), text.size());
  } else if constexpr (requires { typename T::List; }) {
    typename T::List list;
    ReadList<typename Kind::Element>(source, list, budget);
    value = std::move(list);
  } else {
    ReadList<typename Kind::Element>(source, value, budget);
  }
}

}  // namespace hpcsched::wire::binding
