#include "store/format.h"

#include <cstring>
#include <optional>
#include <random>

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "base/status_macros.h"
#include "store/checksum.h"

namespace hpcsched::store {

namespace {

// What each format adds. A released one never changes. In history the records lie apart from the
// narrow rows that are searched, which so stay dense.
constexpr std::array<const char*, kFormatVersion> kDefinitions = {
    "CREATE TABLE store (format INTEGER NOT NULL, id BLOB NOT NULL, epoch INTEGER NOT NULL,"
    " last_job INTEGER, live_jobs INTEGER NOT NULL) STRICT;"
    "CREATE TABLE records (name BLOB PRIMARY KEY, record BLOB NOT NULL) STRICT;"
    "CREATE TABLE live_runs (run INTEGER PRIMARY KEY, family INTEGER, owner INTEGER NOT NULL,"
    " submitted INTEGER NOT NULL, ended INTEGER, request INTEGER, script INTEGER,"
    " environment INTEGER, record BLOB NOT NULL) STRICT;"
    "CREATE TABLE runs (run INTEGER PRIMARY KEY, family INTEGER, owner INTEGER NOT NULL,"
    " submitted INTEGER NOT NULL, ended INTEGER, request INTEGER) STRICT;"
    "CREATE TABLE run_records (run INTEGER PRIMARY KEY, record BLOB NOT NULL) STRICT;"
    "CREATE TABLE steps (run INTEGER, step INTEGER, record BLOB NOT NULL,"
    " PRIMARY KEY (run, step)) STRICT, WITHOUT ROWID;"
    "CREATE TABLE texts (id INTEGER PRIMARY KEY, record BLOB NOT NULL) STRICT;"
    "CREATE INDEX live_runs_by_family ON live_runs (family) WHERE family IS NOT NULL;"
    "CREATE INDEX runs_by_family ON runs (family) WHERE family IS NOT NULL;",

    "ALTER TABLE live_runs ADD COLUMN submission INTEGER;"
    "ALTER TABLE live_runs ADD COLUMN element INTEGER;"
    "ALTER TABLE runs ADD COLUMN element INTEGER;"
    "ALTER TABLE run_records ADD COLUMN submission BLOB;"
    "CREATE TABLE submissions (id INTEGER PRIMARY KEY, record BLOB NOT NULL) STRICT;"
    "CREATE TABLE events (last INTEGER PRIMARY KEY, record BLOB NOT NULL) STRICT;"
    "CREATE TABLE live_parts (run INTEGER, part INTEGER, record BLOB NOT NULL,"
    " PRIMARY KEY (run, part)) STRICT, WITHOUT ROWID;"
    "CREATE TABLE kept_texts (id INTEGER PRIMARY KEY, secret INTEGER NOT NULL,"
    " used INTEGER NOT NULL, record BLOB NOT NULL) STRICT;"
    "CREATE INDEX kept_texts_by_checksum ON kept_texts (substr(record, length(record) - 3));"
    "CREATE INDEX kept_texts_by_use ON kept_texts (secret, used);"
    "CREATE TABLE run_texts (run INTEGER PRIMARY KEY, script INTEGER NOT NULL,"
    " environment INTEGER NOT NULL, arguments BLOB) STRICT;"
    "CREATE TABLE run_spans (owner INTEGER, block INTEGER, first_run INTEGER NOT NULL,"
    " last_run INTEGER NOT NULL, family INTEGER NOT NULL, submitted INTEGER NOT NULL,"
    " ended INTEGER NOT NULL, PRIMARY KEY (owner, block)) STRICT, WITHOUT ROWID;"
    "CREATE INDEX run_spans_by_end ON run_spans (owner, ended);"
    "CREATE TABLE unpaged_runs (run INTEGER PRIMARY KEY) STRICT;"
    "CREATE TABLE usage_pages (id INTEGER PRIMARY KEY, earliest INTEGER NOT NULL,"
    " latest INTEGER NOT NULL, record BLOB NOT NULL) STRICT;"
    "CREATE TABLE transactions (id INTEGER PRIMARY KEY, made INTEGER NOT NULL,"
    " record BLOB NOT NULL) STRICT;"
    "CREATE TABLE periods (id INTEGER PRIMARY KEY, reserved INTEGER NOT NULL,"
    " started INTEGER NOT NULL, ended INTEGER, purged INTEGER NOT NULL,"
    " record BLOB NOT NULL) STRICT;"
    "CREATE INDEX open_periods ON periods (id) WHERE ended IS NULL;"
    "CREATE TABLE imports (origin INTEGER, part INTEGER, submitted INTEGER, ended INTEGER,"
    " run INTEGER NOT NULL, charged INTEGER NOT NULL,"
    " PRIMARY KEY (origin, part, submitted, ended)) STRICT, WITHOUT ROWID;"};

}  // namespace

absl::Status DefineTables(Database& database, int64_t from, int64_t to) {
  return database.Define(absl::StrJoin(kDefinitions.begin() + from, kDefinitions.begin() + to, ""));
}

absl::Status StartStore(Database& database) {
  RETURN_IF_ERROR(DefineTables(database, 0, kFormatVersion));
  std::random_device random;
  const std::string id =
      absl::StrFormat("%08x%08x%08x%08x", random(), random(), random(), random());
  return database.Run("INSERT INTO store VALUES (?1, ?2, 0, NULL, 0)", {kFormatVersion, id});
}

absl::StatusOr<int64_t> ReadFormat(Database& database) {
  ASSIGN_OR_RETURN(const std::optional<int64_t> format,
                   database.FindInteger("SELECT format FROM store"));
  if (format > kFormatVersion) {
    return absl::FailedPreconditionError(
        absl::StrCat("the store ", database.name(), " has format ", *format,
                     ", and this program reads only up to ", kFormatVersion));
  }
  if (format < 1) return database.Damaged("it has no format version");
  return *format;
}

std::string WithChecksum(std::string body) {
  const uint32_t checksum = Crc32c(body);
  body.append(reinterpret_cast<const char*>(&checksum), sizeof checksum);
  return body;
}

absl::StatusOr<absl::string_view> VerifyChecksum(absl::string_view record) {
  uint32_t checksum = 0;
  if (record.size() <= sizeof checksum) return absl::DataLossError("its record is missing");
  const absl::string_view body = record.substr(0, record.size() - sizeof checksum);
  std::memcpy(&checksum, record.data() + body.size(), sizeof checksum);
  if (checksum != Crc32c(body)) return absl::DataLossError("its checksum is wrong");
  return body;
}

}  // namespace hpcsched::store
