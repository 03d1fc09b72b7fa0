// Containers whose copies share what has not changed since.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace hpcsched::planning {

// A value that is cloned on the first change after it was copied. Copying marks the source, so it
// is for the owner's thread only; the copy may then be read, and copied again, anywhere.
template <typename T>
class CopyOnWrite {
 public:
  CopyOnWrite() = default;
  explicit CopyOnWrite(T value) : value_(std::make_shared<T>(std::move(value))) {}
  CopyOnWrite(const CopyOnWrite& other) : value_(other.value_), shared_(true) {
    // NOLINTNEXTLINE(bugprone-copy-constructor-mutates-argument): both must copy before a write.
    if (!other.shared_) other.shared_ = true;
  }
  CopyOnWrite(CopyOnWrite&&) noexcept = default;
  CopyOnWrite& operator=(const CopyOnWrite&) = delete;
  CopyOnWrite& operator=(CopyOnWrite&&) noexcept = default;
  ~CopyOnWrite() = default;

  const T& operator*() const { return *value_; }
  const T* operator->() const { return value_.get(); }
  T& Mutable() {
    if (std::exchange(shared_, false)) value_ = std::make_shared<T>(*value_);
    return *value_;
  }

 private:
  std::shared_ptr<T> value_ = std::make_shared<T>();
  mutable bool shared_ = false;
};

// An array that grows, in chunks of CopyOnWrite.
template <typename T>
class SharedTable {
 public:
  size_t size() const { return size_; }
  const T& operator[](size_t index) const { return (*chunks_[index / kChunk])[index % kChunk]; }
  T& Mutable(size_t index) { return chunks_[index / kChunk].Mutable()[index % kChunk]; }

  void Append(T value) {
    if (size_++ % kChunk == 0) chunks_.emplace_back();
    chunks_.back().Mutable().push_back(std::move(value));
  }

 private:
  static constexpr size_t kChunk = 32;

  std::vector<CopyOnWrite<std::vector<T>>> chunks_;
  size_t size_ = 0;
};

}  // namespace hpcsched::planning
