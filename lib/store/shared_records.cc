#include "store/shared_records.h"

#include <optional>
#include <utility>

#include "base/status_macros.h"
#include "store/format.h"
#include "store/scan_ahead.h"

namespace hpcsched::store {
namespace {

constexpr size_t kMostRecentBytes = size_t{8} << 20;

}  // namespace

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
  if (key > last_checked_ && key <= last_key_) users_.try_emplace(users_.end(), key, 0);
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
    users_.try_emplace(users_.end(), key, 0);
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
  users_[key] = 1;
  RETURN_IF_ERROR(database.Run(table_.insert, {key, record}));
  Remember(std::move(record), key);
  return key;
}

absl::Status SharedRecords::Retain(int64_t key) {
  if (const auto users = users_.find(key); users != users_.end()) {
    ++users->second;
    return absl::OkStatus();
  }
  const auto cause = damaged_.find(key);
  return cause != damaged_.end() ? cause->second : absl::DataLossError("its record is missing");
}

absl::Status SharedRecords::Release(Database& database, int64_t key) {
  if (--users_.at(key) > 0) return absl::OkStatus();
  users_.erase(key);
  return database.Run(table_.remove, {key});
}

}  // namespace hpcsched::store
