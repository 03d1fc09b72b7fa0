#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/strings/string_view.h>

namespace hpcsched {

// A process's variables, as NAME=VALUE entries in the order in which they were first set.
class Environment {
 public:
  Environment() = default;
  explicit Environment(std::vector<std::string> entries) : entries_(std::move(entries)) {}
  static Environment OfThisProcess();

  // Valid until the next change.
  std::optional<absl::string_view> Get(absl::string_view name) const;
  void Set(absl::string_view name, absl::string_view value);
  void Unset(absl::string_view name);
  void UnsetIf(absl::FunctionRef<bool(absl::string_view name)> unwanted);

  const std::vector<std::string>& entries() const& { return entries_; }
  std::vector<std::string> entries() && { return std::move(entries_); }

 private:
  std::vector<std::string> entries_;
};

}  // namespace hpcsched
