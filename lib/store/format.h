// The store's tables, keys and records. docs/formats.md describes them.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/string_view.h>

#include "hpcsched/records.h"
#include "model/ids.h"
#include "store/database.h"
#include "wire/codec.h"
#include "wire/packing.h"

namespace hpcsched::store {

inline constexpr int64_t kFormatVersion = 2;

struct Table {
  absl::string_view name;
  int64_t since_format = 1;
};
inline constexpr auto kTables = std::to_array<Table>({{"store"},
                                                      {"records"},
                                                      {"live_runs"},
                                                      {"runs"},
                                                      {"run_records"},
                                                      {"steps"},
                                                      {"texts"},
                                                      {"submissions", 2},
                                                      {"live_parts", 2},
                                                      {"events", 2},
                                                      {"kept_texts", 2},
                                                      {"run_texts", 2},
                                                      {"run_spans", 2},
                                                      {"unpaged_runs", 2},
                                                      {"usage_pages", 2},
                                                      {"transactions", 2},
                                                      {"periods", 2},
                                                      {"imports", 2}});

// Makes, within the caller's transaction, the tables and columns of the formats after `from` up to
// `to`.
absl::Status DefineTables(Database& database, int64_t from, int64_t to);
// Makes a new store's tables and their first row.
absl::Status StartStore(Database& database);
// FailedPrecondition for a newer one than this program's.
absl::StatusOr<int64_t> ReadFormat(Database& database);

// Orders by job, then by run, and stays positive.
inline constexpr int kRunNumberBits = 31;
inline int64_t KeyOf(RunId run) {
  return (int64_t{run.job.value()} << kRunNumberBits) | run.number.value();
}
inline int64_t LastKeyOf(JobId job) {
  return KeyOf(RunId{.job = job}) | ((int64_t{1} << kRunNumberBits) - 1);
}
inline int64_t JobNumberOf(int64_t key) { return key >> kRunNumberBits; }
inline RunId RunOfKey(int64_t key) {
  return {JobId(static_cast<uint32_t>(JobNumberOf(key))),
          RunNumber(static_cast<uint32_t>(key & ((int64_t{1} << kRunNumberBits) - 1)))};
}
inline int64_t KeyOf(StepId step) { return step.is_batch() ? -1 : int64_t{step.number.value()}; }
inline int64_t KeyOf(RequestId request) { return static_cast<int64_t>(request.value()); }
inline int64_t KeyOf(EventCursor cursor) { return static_cast<int64_t>(cursor.value()); }

// A record is a packed message and then its checksum, since a database may not notice a changed
// byte.
std::string WithChecksum(std::string body);
// Gives the body.
absl::StatusOr<absl::string_view> VerifyChecksum(absl::string_view record);

template <typename T>
std::string EncodeWithChecksum(const T& value) {
  return WithChecksum(wire::Pack(wire::Encode(value)));
}

template <typename T>
absl::Status UnpackInto(absl::string_view packed, T& value) {
  const absl::StatusOr<std::string> message = wire::Unpack(packed);
  return message.ok() ? wire::Codec<T>::Read(*message, value) : message.status();
}

template <typename T>
absl::Status DecodeCheckedInto(absl::string_view record, T& value) {
  const absl::StatusOr<absl::string_view> body = VerifyChecksum(record);
  return body.ok() ? UnpackInto(*body, value) : body.status();
}

// The parts of `name` say which record is damaged.
template <typename T, typename... Name>
absl::StatusOr<T> DecodeChecked(const Database& database, absl::string_view record,
                                const Name&... name) {
  T value{};
  const absl::Status read = DecodeCheckedInto(record, value);
  if (read.ok()) return value;
  return database.Damaged(absl::StrCat(name..., ": ", read.message()));
}

}  // namespace hpcsched::store
