#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "base/digits.h"
#include "hpcsched/bitstring.h"

namespace hpcsched {
namespace {

constexpr absl::string_view kHexDigits = "0123456789ABCDEF";

absl::Status BitOutOfRange(absl::string_view text, size_t size) {
  return absl::InvalidArgumentError(
      absl::StrCat("'", text, "' is out of range: there are ", size, ", counted from 0"));
}

}  // namespace

absl::StatusOr<Bitstring> Bitstring::Parse(absl::string_view ranges, size_t size) {
  Bitstring bits(size);
  if (ranges.empty()) return bits;
  for (const absl::string_view range : absl::StrSplit(ranges, ',')) {
    const size_t dash = range.find('-');
    const std::optional<int64_t> first = ParseDigits(range.substr(0, dash));
    const std::optional<int64_t> last = ParseDigits(range.substr(dash + 1));
    if (!first || !last || *first > *last) {
      return absl::InvalidArgumentError(
          absl::StrCat("'", range, "' is not a number or a range such as 0-3"));
    }
    if (static_cast<size_t>(*last) >= size) return BitOutOfRange(range, size);
    bits.SetRange(static_cast<size_t>(*first), static_cast<size_t>(*last) + 1);
  }
  return bits;
}

absl::StatusOr<Bitstring> Bitstring::ParseHex(absl::string_view mask, size_t size) {
  const std::string upper = absl::AsciiStrToUpper(mask);
  const absl::string_view digits = absl::StripPrefix(upper, "0X");
  if (digits.empty() || digits.find_first_not_of(kHexDigits) != absl::string_view::npos) {
    return absl::InvalidArgumentError(absl::StrCat("'", mask, "' is not a hexadecimal mask"));
  }
  Bitstring bits(size);
  for (size_t bit = 0; bit < 4 * digits.size(); ++bit) {
    const size_t digit = kHexDigits.find(digits[digits.size() - 1 - (bit / 4)]);
    if (((digit >> (bit % 4)) & 1) == 0) continue;
    if (bit >= size) return BitOutOfRange(mask, size);
    bits.Set(bit);
  }
  return bits;
}

std::string Bitstring::ToString() const {
  std::string text;
  for (const Range range : Ranges()) {
    absl::StrAppend(&text, text.empty() ? "" : ",", range.begin);
    if (range.end > range.begin + 1) absl::StrAppend(&text, "-", range.end - 1);
  }
  return text;
}

std::string Bitstring::ToHex() const {
  if (size_ == 0) return "0x0";
  std::string text = "0x";
  for (size_t digit = (size_ + 3) / 4; digit-- > 0;) {
    text += kHexDigits[(data()[digit / 16] >> (digit % 16 * 4)) & 0xf];
  }
  return text;
}

}  // namespace hpcsched
