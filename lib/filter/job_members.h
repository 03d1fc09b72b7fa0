// A member of a request as a field of job_desc, read and written by its type.
#pragma once

#include <array>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/str_split.h>

#include "base/status_macros.h"
#include "filter/job_description.h"
#include "submit/options/job_values.h"
#include "view/jobs/tables.h"

namespace hpcsched::filter {

using view::kAt;
using view::Member;
using Number = std::optional<int64_t>;

constexpr int kShort = 16;

absl::Status NotInAnUpdate();
const view::RequestField* RowOfMember(const view::AnyMember& member);
// Whether an update has a value for it.
bool Names(const Description& d, const view::AnyMember& member);

// A script for Lua 5.1 expects "gpu:" .. 8 / 2 to end in 4, and it ends in 4.0.
std::string WithWholeCounts(absl::string_view list);
// As Slurm writes them: "gres:gpu:a100:2", and in later releases "gres/gpu:a100=2".
absl::StatusOr<std::vector<GresRequest>> ParseTres(absl::string_view text);

// Nothing unsets the member of a request, and takes it out of an update.
template <typename T>
absl::Status Put(const Draft& draft, Member<T> member, std::optional<T> value) {
  if (draft.update != nullptr) {
    const view::RequestField* row = RowOfMember(member);
    if (row == nullptr || row->when == view::When::kNever) return NotInAnUpdate();
    std::erase(draft.update->mask, row->name());
    if (value) draft.update->mask.emplace_back(row->name());
  }
  member(draft.job) = std::move(value).value_or(T());
  return absl::OkStatus();
}

template <typename T>
absl::StatusOr<T> FromNumber(int64_t number) {
  if constexpr (requires { *T(); }) {
    if (std::is_same_v<T, std::optional<absl::Time>> && number == 0) return T();
    ASSIGN_OR_RETURN(T value, FromNumber<typename T::value_type>(number));
    return value;
  } else if constexpr (std::is_same_v<T, absl::Duration>) {
    return number == Infinite() || number == 0 ? absl::InfiniteDuration() : absl::Minutes(number);
  } else if constexpr (std::is_same_v<T, absl::Time>) {
    return absl::FromUnixSeconds(number);
  } else if constexpr (std::is_same_v<T, Sharing>) {
    constexpr std::array kByNumber = {Sharing::kExclusive, Sharing::kOversubscribe,
                                      Sharing::kExclusiveUser};
    if (number >= std::ssize(kByNumber)) return absl::InvalidArgumentError("it takes 0, 1, 2 or 4");
    return kByNumber.at(number);
  } else {
    if (std::is_same_v<T, int> && number > std::numeric_limits<int>::max())
      return absl::InvalidArgumentError("that is too large");
    return static_cast<T>(number);
  }
}

template <typename T>
absl::StatusOr<T> FromText(const std::string& text) {
  if constexpr (std::is_same_v<T, std::string>) {
    return text;
  } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
    return T(absl::StrSplit(text, ',', absl::SkipEmpty()));
  } else if constexpr (std::is_same_v<T, std::vector<LicenseRequest>>) {
    return cli::ParseLicenses(WithWholeCounts(text));
  } else {
    return ParseTres(text);
  }
}

template <typename T>
absl::Status WriteMember(const Draft& draft, Member<T> member, const LuaValue& value, int bits) {
  std::optional<T> parsed;
  if constexpr (requires { T().empty(); }) {
    ASSIGN_OR_RETURN(const std::string text, AsText(value));
    ASSIGN_OR_RETURN(T read, FromText<T>(text));
    if (!IsNil(value)) parsed.emplace(std::move(read));
  } else {
    ASSIGN_OR_RETURN(Number number, AsNumber(value, bits));
    // No count is zero, and neither is the least time; Slurm takes that for none.
    const bool is_count =
        std::is_same_v<T, std::optional<int>> ||
        view::AnyMember(member) == view::AnyMember(kAt<&JobRequest::min_time_limit>);
    if (number && !(is_count && number == 0)) {
      ASSIGN_OR_RETURN(T read, FromNumber<T>(*number));
      parsed.emplace(std::move(read));
    }
  }
  return Put(draft, member, std::move(parsed));
}

template <typename T>
LuaValue ReadMember(const Description& d, Member<T> member, int bits) {
  const T& value = member.of(d.job);
  LuaValue read;
  if constexpr (std::is_same_v<T, Sharing>) {
    constexpr std::array<int64_t, 4> kNumbers = {NoValue(kShort), 0, 2, 1};
    read = kNumbers.at(static_cast<size_t>(value));
  } else if constexpr (std::is_same_v<T, std::vector<LicenseRequest>>) {
    read = TextValue(LicensesText(value));
  } else if constexpr (std::is_same_v<T, std::vector<GresRequest>>) {
    read = TextValue(view::GresRequestText({.gres = value}, GresScope::kNode));
  } else if (std::is_integral_v<T> && d.update != nullptr && !Names(d, member)) {
    read = NoValue(bits);
  } else {
    read = FromView(view::ValueOf(value), view::Lua("", bits));
  }
  return IsNil(read) && Names(d, member) ? LuaValue(std::string()) : read;
}

// A field that is no member's value as it stands.
struct OwnField {
  absl::string_view names;
  LuaValue (*read)(const Description&) = nullptr;
  absl::Status (*write)(const Draft&, const LuaValue&) = nullptr;
};

template <auto kMember, int kBits>
absl::Status WriteAs(const Draft& draft, const LuaValue& value) {
  return WriteMember(draft, kAt<kMember>, value, kBits);
}
template <auto kMember, int kBits>
constexpr OwnField Plain(absl::string_view names) {
  return {names, [](const Description& d) { return ReadMember(d, kAt<kMember>, kBits); },
          WriteAs<kMember, kBits>};
}

}  // namespace hpcsched::filter
