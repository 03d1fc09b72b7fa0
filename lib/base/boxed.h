// Values that lie on the heap, so that whatever holds one stays small. A copy copies the value.
#pragma once

#include <memory>
#include <optional>
#include <utility>

namespace hpcsched {

// As C++26's std::indirect: it has a value, unless it was moved from.
template <typename T>
class Indirect {
 public:
  Indirect() : value_(std::make_unique<T>()) {}
  // NOLINTNEXTLINE(google-explicit-constructor): it stands in for a T.
  Indirect(T value) : value_(std::make_unique<T>(std::move(value))) {}
  Indirect(const Indirect& other) : value_(std::make_unique<T>(*other)) {}
  Indirect(Indirect&&) noexcept = default;
  Indirect& operator=(Indirect other) noexcept {
    value_ = std::move(other.value_);
    return *this;
  }
  ~Indirect() = default;

  T& operator*() { return *value_; }
  const T& operator*() const { return *value_; }
  T* operator->() { return value_.get(); }
  const T* operator->() const { return value_.get(); }

 private:
  std::unique_ptr<T> value_;
};

// As std::optional, but one that was moved from is unset.
template <typename T>
class Boxed {
 public:
  using value_type = T;

  Boxed() = default;
  // NOLINTBEGIN(google-explicit-constructor): it stands in for an optional.
  Boxed(std::nullopt_t /*none*/) {}
  Boxed(const T& value) : value_(std::make_unique<T>(value)) {}
  Boxed(T&& value) : value_(std::make_unique<T>(std::move(value))) {}
  Boxed(std::optional<T> value)
      : value_(value ? std::make_unique<T>(*std::move(value)) : nullptr) {}
  operator std::optional<T>() const { return unboxed(); }
  // NOLINTEND(google-explicit-constructor)
  Boxed(const Boxed& other) : value_(other ? std::make_unique<T>(*other) : nullptr) {}
  Boxed(Boxed&&) noexcept = default;
  Boxed& operator=(Boxed other) noexcept {
    value_ = std::move(other.value_);
    return *this;
  }
  ~Boxed() = default;

  bool has_value() const { return value_ != nullptr; }
  explicit operator bool() const { return has_value(); }
  T& operator*() { return *value_; }
  const T& operator*() const { return *value_; }
  T* operator->() { return value_.get(); }
  const T* operator->() const { return value_.get(); }

  std::optional<T> unboxed() const { return value_ ? std::optional(*value_) : std::nullopt; }

  T& emplace() { return *(value_ = std::make_unique<T>()); }
  void reset() { value_.reset(); }

 private:
  std::unique_ptr<T> value_;
};

}  // namespace hpcsched
