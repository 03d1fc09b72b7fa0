// The SQLite store's file, keys and records. docs/formats.md describes them.
#pragma once

#include <cstdint>
#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/string_view.h>

#include "model/ids.h"
#include "store/database.h"
#include "wire/codec.h"

namespace hpcsched::store {

inline constexpr int kFormatVersion = 1;
inline constexpr absl::string_view kStoreFileName = "store.db";

// Makes the file first if there is none, and checks that it is a store of a known format.
absl::StatusOr<Database> OpenStoreFile(const std::string& folder);

// Orders by job, then by run, and stays positive.
inline constexpr int kRunNumberBits = 31;
inline int64_t KeyOf(RunId run) {
  return (int64_t{run.job.value()} << kRunNumberBits) | run.number.value();
}
inline int64_t LastKeyOf(JobId job) {
  return KeyOf(RunId{.job = job}) | ((int64_t{1} << kRunNumberBits) - 1);
}
inline int64_t JobNumberOf(int64_t key) { return key >> kRunNumberBits; }
inline int64_t KeyOf(StepId step) { return step.is_batch() ? -1 : int64_t{step.number.value()}; }

// A record is a message and then its checksum, since SQLite would not notice a changed byte.
void AppendChecksum(std::string& message);
absl::StatusOr<absl::string_view> VerifyChecksum(absl::string_view record);

template <typename T>
std::string Seal(const T& value) {
  std::string record = wire::Encode(value);
  AppendChecksum(record);
  return record;
}

// The parts of `name` say which record is damaged.
template <typename T, typename... Name>
absl::StatusOr<T> Unseal(const Database& database, absl::string_view record, const Name&... name) {
  const absl::StatusOr<absl::string_view> message = VerifyChecksum(record);
  absl::StatusOr<T> value = message.ok() ? wire::Decode<T>(*message) : message.status();
  if (value.ok()) return value;
  return database.Damaged(absl::StrCat(name..., ": ", value.status().message()));
}

}  // namespace hpcsched::store
