// A job's request as its record holds it. The jobs of a deep queue mostly differ in their texts
// alone, so each keeps those packed, and they share one copy of the rest.
#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include <absl/strings/string_view.h>

#include "hpcsched/job.h"

namespace hpcsched {

// What decides nothing about where or when a job runs: its name, command and submit line, its
// folders and files, its comment and extra, and the wording of its dependency.
class RequestTexts {
 public:
  // Moves them out of `request`, packed. It leaves a request that has none, or one with a NUL.
  static std::optional<std::string> TakeFrom(JobRequest& request);

  explicit RequestTexts(std::string packed) : packed_(std::move(packed)) {}

  const std::string& packed() const { return packed_; }
  absl::string_view name() const { return packed_.c_str(); }
  std::shared_ptr<const JobRequest> JoinedWith(const JobRequest& bare) const;
  // The same, made once and kept. Each call must give the same `bare`.
  const std::shared_ptr<const JobRequest>& KeptWith(const JobRequest& bare) const;

 private:
  std::string packed_;  // With a NUL between them, and the name first.
  mutable std::once_flag joined_;
  mutable std::shared_ptr<const JobRequest> whole_;
};

// It reads like a pointer to the whole request, from any thread. The first such use unpacks the
// request for good, which takes 2 kB: code that goes through all waiting jobs uses bare() and
// name().
class SharedRequest {
 public:
  using element_type = const JobRequest;

  SharedRequest() = default;
  // NOLINTBEGIN(google-explicit-constructor): it stands in for a shared_ptr.
  SharedRequest(std::nullptr_t /*none*/) {}
  template <typename Request>
    requires std::same_as<std::remove_const_t<Request>, JobRequest>
  SharedRequest(std::shared_ptr<Request> whole) : bare_(std::move(whole)) {}
  operator std::shared_ptr<const JobRequest>() const { return Whole(); }
  // NOLINTEND(google-explicit-constructor)
  SharedRequest(std::shared_ptr<const JobRequest> bare, std::shared_ptr<const RequestTexts> texts)
      : bare_(std::move(bare)), texts_(std::move(texts)) {}

  explicit operator bool() const { return bare_ != nullptr; }
  const JobRequest* get() const { return Whole().get(); }
  const JobRequest& operator*() const { return *Whole(); }
  const JobRequest* operator->() const { return get(); }
  void reset() { *this = {}; }

  // Its RequestTexts may be empty.
  const JobRequest& bare() const { return *bare_; }
  const std::shared_ptr<const JobRequest>& shared_bare() const { return bare_; }
  absl::string_view name() const { return texts_ ? texts_->name() : bare_->name; }
  void PrefetchName() const { __builtin_prefetch(texts_.get()); }
  // The whole request, which is not kept.
  std::shared_ptr<const JobRequest> Unpacked() const {
    return texts_ ? texts_->JoinedWith(*bare_) : bare_;
  }
  // The same for copies, and another for any other request while it is held.
  std::shared_ptr<const void> identity() const {
    return texts_ ? std::shared_ptr<const void>(texts_) : bare_;
  }

  // As of pointers.
  friend bool operator==(const SharedRequest&, const SharedRequest&) = default;

 private:
  const std::shared_ptr<const JobRequest>& Whole() const {
    return texts_ ? texts_->KeptWith(*bare_) : bare_;
  }

  std::shared_ptr<const JobRequest> bare_;
  std::shared_ptr<const RequestTexts> texts_;  // Null if `bare_` is whole.
};

}  // namespace hpcsched
