#include "step/mpi/pmi_message.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

namespace hpcsched::step {
namespace {

constexpr size_t kPmiLengthDigits = 6;

absl::Status PmiMessageTooLong() {
  return absl::ResourceExhaustedError(
      absl::StrCat("a PMI message is longer than ", kMaxPmiMessageBytes, " bytes"));
}

void AddPmiField(absl::string_view field, PmiMessage& message) {
  message.fields.push_back(absl::StrSplit(field, absl::MaxSplits('=', 1)));
}

absl::StatusOr<std::optional<PmiMessage>> TakeLine(std::string& input) {
  // Only spawn takes several lines.
  const bool several = absl::StartsWith(input, "mcmd=");
  const absl::string_view terminator = several ? "endcmd\n" : "\n";
  const size_t end = input.find(terminator.data());
  if (end == std::string::npos) {
    if (input.size() > kMaxPmiMessageBytes) return PmiMessageTooLong();
    return std::nullopt;
  }
  PmiMessage message;
  absl::string_view rest(input.data() + (several ? 1 : 0), end - (several ? 1 : 0));
  while (!(rest = absl::StripLeadingAsciiWhitespace(rest)).empty()) {
    // These two come last, and may have blanks in them.
    const bool last = absl::StartsWith(rest, "value=") || absl::StartsWith(rest, "error_msg=");
    const absl::string_view field = last ? rest : rest.substr(0, rest.find_first_of(" \n"));
    AddPmiField(field, message);
    rest.remove_prefix(field.size());
  }
  input.erase(0, end + terminator.size());
  return message;
}

absl::StatusOr<std::optional<PmiMessage>> TakeCounted(std::string& input) {
  if (input.size() < kPmiLengthDigits) return std::nullopt;
  size_t length = 0;
  if (!absl::SimpleAtoi(absl::string_view(input).substr(0, kPmiLengthDigits), &length)) {
    return absl::InvalidArgumentError("a PMI-2 message does not start with its length");
  }
  if (length > kMaxPmiMessageBytes) return PmiMessageTooLong();
  if (input.size() < kPmiLengthDigits + length) return std::nullopt;
  const absl::string_view body = absl::string_view(input).substr(kPmiLengthDigits, length);
  PmiMessage message;
  std::string field;
  for (size_t i = 0; i < body.size(); ++i) {
    const bool doubled = absl::StartsWith(body.substr(i), ";;");
    if (body[i] != ';' || doubled) {
      field += body[i];
      i += doubled ? 1 : 0;
    } else {
      AddPmiField(std::exchange(field, ""), message);
    }
  }
  input.erase(0, kPmiLengthDigits + length);
  return message;
}

}  // namespace

absl::string_view PmiMessage::Get(absl::string_view name) const {
  for (const auto& [field, value] : fields) {
    if (field == name) return value;
  }
  return "";
}

absl::StatusOr<std::optional<PmiMessage>> TakePmiMessage(PmiVersion version, std::string& input) {
  return version == PmiVersion::kOne ? TakeLine(input) : TakeCounted(input);
}

std::string FormatPmiMessage(PmiVersion version, const PmiMessage& message) {
  std::string body;
  for (const auto& [name, value] : message.fields) {
    if (version == PmiVersion::kOne) {
      absl::StrAppend(&body, body.empty() ? "" : " ", name, "=", value);
    } else {
      absl::StrAppend(&body, name, "=", absl::StrReplaceAll(value, {{";", ";;"}}), ";");
    }
  }
  if (version == PmiVersion::kOne) return body + "\n";
  std::string length = absl::StrCat(body.size());
  length.resize(std::max(length.size(), kPmiLengthDigits), ' ');
  return length + body;
}

}  // namespace hpcsched::step
