#include "model/environment.h"

#include <unistd.h>

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

namespace hpcsched {
namespace {

auto DefinesVariable(absl::string_view name) {
  return [name](const std::string& entry) {
    return entry.size() > name.size() && entry[name.size()] == '=' && absl::StartsWith(entry, name);
  };
}

}  // namespace

Environment Environment::OfThisProcess() {
  char** end = environ;
  while (end != nullptr && *end != nullptr) ++end;
  return Environment(std::vector<std::string>(environ, end));
}

std::optional<absl::string_view> Environment::Get(absl::string_view name) const {
  const auto entry = std::ranges::find_if(entries_, DefinesVariable(name));
  if (entry == entries_.end()) return std::nullopt;
  return absl::string_view(*entry).substr(name.size() + 1);
}

void Environment::Set(absl::string_view name, absl::string_view value) {
  std::string text = absl::StrCat(name, "=", value);
  const auto entry = std::ranges::find_if(entries_, DefinesVariable(name));
  if (entry == entries_.end()) {
    entries_.push_back(std::move(text));
  } else {
    *entry = std::move(text);
  }
}

void Environment::Unset(absl::string_view name) { std::erase_if(entries_, DefinesVariable(name)); }

void Environment::UnsetIf(absl::FunctionRef<bool(absl::string_view name)> unwanted) {
  std::erase_if(entries_, [&](absl::string_view entry) {
    return unwanted(entry.substr(0, entry.find('=')));
  });
}

}  // namespace hpcsched
