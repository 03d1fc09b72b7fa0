// A table of records that live jobs share: scripts and environments, or submissions. A row stays
// for as long as it has users. The only writer counts those in memory, so a commit never waits to
// read.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include "store/database.h"

namespace hpcsched::store {

struct SharedTable {
  const char* select;
  const char* insert;
  const char* remove;
  const char* last_key;
};
inline constexpr SharedTable kTextsTable = {
    "SELECT id, record FROM texts ORDER BY id", "INSERT INTO texts VALUES (?1, ?2)",
    "DELETE FROM texts WHERE id = ?1", "SELECT max(id) FROM texts"};
inline constexpr SharedTable kSubmissionsTable = {
    "SELECT id, record FROM submissions ORDER BY id", "INSERT INTO submissions VALUES (?1, ?2)",
    "DELETE FROM submissions WHERE id = ?1", "SELECT max(id) FROM submissions"};

// Each call is part of the caller's transaction.
class SharedRecords {
 public:
  using Visitor = absl::FunctionRef<absl::Status(int64_t key, absl::string_view body)>;

  explicit SharedRecords(SharedTable table) : table_(table) {}

  // Calls `visit` with each sound record, without its checksum. Then come its users, by Retain.
  absl::Status Load(Database& database, Visitor visit);
  // Or checks the oldest records, up to so many bytes. Then come their users, by RetainLoaded,
  // which takes the others to be sound.
  absl::Status LoadSome(Database& database, size_t bytes);
  absl::Status RetainLoaded(int64_t key);

  // The key of an equal record among the recent ones, or else of a new row. It has one more user.
  absl::StatusOr<int64_t> Add(Database& database, std::string record);
  // DataLoss if Load found no such record.
  absl::Status Retain(int64_t key);
  absl::Status Release(Database& database, int64_t key);

 private:
  // Keys are given out in order, so neighbours are counted together. A row that is gone is unset.
  static constexpr size_t kKeysPerBlock = 8;
  using UserCounts = std::array<std::optional<uint32_t>, kKeysPerBlock>;

  // It makes the key's block if there is none.
  std::optional<uint32_t>& UsersOf(int64_t key);
  absl::Status LoadUpTo(Database& database, size_t bytes, Visitor visit);
  void Remember(std::string record, int64_t key);

  SharedTable table_;
  int64_t last_key_ = 0;
  int64_t last_checked_ = 0;
  absl::btree_map<uint64_t, UserCounts> users_;  // By block.
  absl::flat_hash_map<int64_t, absl::Status> damaged_;
  // By all their bytes, not by a hash, so that no collision can give a job another user's script.
  absl::flat_hash_map<std::string, int64_t> recent_;
  size_t recent_bytes_ = 0;
};

}  // namespace hpcsched::store
