#include "store/shared_records.h"

#include <optional>
#include <utility>

#include "base/check.h"
#include "base/status_macros.h"
#include "store/format.h"
#include "store/scan_ahead.h"

namespace hpcsched::store {
namespace {

constexpr size_t kMostRecentBytes = size_t{8} << 20;

}  // namespace

std::optional<uint32_t>& SharedRecords::UsersOf(int64_t key) {
  const auto number = static_cast<uint64_t>(key);
  return users_.try_emplace(users_.end(), number / kKeysPerBlock)->second[number % kKeysPerBlock];
}

absl::Status SharedRecords::Load(Database& database, Visitor visit) {
  return LoadUpTo(database, SIZE_MAX, visit);
}

absl::Status SharedRecords::LoadSome(Database& database, size_t bytes) {
  RETURN_IF_ERROR(
      LoadUpTo(database, bytes, [](int64_t, absl::string_view) { return absl::OkStatus(); }));
  if (last_key_ == 0) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::optional<int64_t> last, database.FindInteger(table_.last_key));
  last_key_ = last.value_or(last_key_);
  return absl::OkStatus();
}

absl::Status SharedRecords::RetainLoaded(int64_t key) {
  if (key > last_checked_ && key <= last_key_) {
    std::optional<uint32_t>& users = UsersOf(key);
    users = users.value_or(0) + 1;
    return absl::OkStatus();
  }
  return Retain(key);
}

absl::Status SharedRecords::LoadUpTo(Database& database, size_t bytes, Visitor visit) {
  size_t seen = 0;
  return ScanAhead(database, table_.select, [&](const Row& row) -> absl::StatusOr<bool> {
    if (seen >= bytes) return false;
    seen += row.Bytes(1).size();
    const int64_t key = last_key_ = last_checked_ = row.Integer(0);
    const absl::StatusOr<absl::string_view> body = VerifyChecksum(row.Bytes(1));
    if (absl::Status read = body.ok() ? visit(key, *body) : body.status(); !read.ok()) {
      damaged_[key] = std::move(read);
      return true;
    }
    UsersOf(key) = 0;
    if (recent_bytes_ < kMostRecentBytes) Remember(std::string(row.Bytes(1)), key);
    return true;
  });
}

void SharedRecords::Remember(std::string record, int64_t key) {
  if (recent_bytes_ >= kMostRecentBytes) {
    recent_.clear();
    recent_bytes_ = 0;
  }
  // Packing leaves room for the whole message, which is mostly zeros.
  if (record.capacity() > 2 * record.size()) record.shrink_to_fit();
  recent_bytes_ += record.capacity();
  recent_.insert_or_assign(std::move(record), key);
}

absl::StatusOr<int64_t> SharedRecords::Add(Database& database, std::string record) {
  // No key is used twice, so one without users is of a row that is gone.
  if (const auto known = recent_.find(record); known != recent_.end() && Retain(known->second).ok())
    return known->second;
  const int64_t key = ++last_key_;
  UsersOf(key) = 1;
  RETURN_IF_ERROR(database.Run(table_.insert, {key, record}));
  Remember(std::move(record), key);
  return key;
}

absl::Status SharedRecords::Retain(int64_t key) {
  const auto number = static_cast<uint64_t>(key);
  if (const auto block = users_.find(number / kKeysPerBlock); block != users_.end()) {
    if (std::optional<uint32_t>& users = block->second[number % kKeysPerBlock]) {
      ++*users;
      return absl::OkStatus();
    }
  }
  const auto cause = damaged_.find(key);
  return cause != damaged_.end() ? cause->second : absl::DataLossError("its record is missing");
}

absl::Status SharedRecords::Release(Database& database, int64_t key) {
  std::optional<uint32_t>& users = UsersOf(key);
  HPCSCHED_CHECK(users.has_value(), "record ", key, " is released, but is not there");
  if (--*users > 0) return absl::OkStatus();
  users.reset();
  const auto block = users_.find(static_cast<uint64_t>(key) / kKeysPerBlock);
  if (block->second == UserCounts()) users_.erase(block);
  return database.Run(table_.remove, {key});
}

}  // namespace hpcsched::store
