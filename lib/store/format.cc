#include "store/format.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <cstdio>
#include <cstring>
#include <optional>

#include "base/path.h"
#include "base/status_macros.h"
#include "base/text_file.h"
#include "os/file.h"

namespace hpcsched::store {
namespace {

constexpr int kApplicationId = 0x48504353;  // "HPCS"

// Records lie apart from the narrow rows that are searched or counted, which so stay dense.
constexpr absl::string_view kTables = R"(
CREATE TABLE store (id TEXT NOT NULL, epoch INTEGER NOT NULL, last_job INTEGER) STRICT;
CREATE TABLE cluster (only INTEGER PRIMARY KEY, record BLOB NOT NULL) STRICT;
CREATE TABLE nodes (name BLOB PRIMARY KEY, record BLOB NOT NULL) STRICT, WITHOUT ROWID;
CREATE TABLE runs (key INTEGER PRIMARY KEY, family INTEGER, user INTEGER NOT NULL,
                   submitted INTEGER NOT NULL, ended INTEGER) STRICT;
CREATE INDEX runs_by_family ON runs (family) WHERE family IS NOT NULL;
CREATE TABLE run_records (key INTEGER PRIMARY KEY, record BLOB NOT NULL) STRICT;
CREATE TABLE steps (run INTEGER, step INTEGER, record BLOB NOT NULL, PRIMARY KEY (run, step)) STRICT;
CREATE TABLE live_jobs (job INTEGER PRIMARY KEY, run INTEGER NOT NULL, script INTEGER,
                        environment INTEGER) STRICT;
CREATE TABLE texts (id INTEGER PRIMARY KEY, record BLOB NOT NULL) STRICT;
CREATE TABLE text_uses (id INTEGER PRIMARY KEY, hash INTEGER NOT NULL, jobs INTEGER NOT NULL) STRICT;
CREATE INDEX text_uses_by_hash ON text_uses (hash);
INSERT INTO store VALUES (lower(hex(randomblob(16))), 0, NULL);
)";

uint32_t ChecksumOf(absl::string_view bytes) {
  return static_cast<uint32_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

absl::Status SyncPath(const std::string& path) {
  ASSIGN_OR_RETURN(const os::Fd file, os::Open(path, O_RDONLY));
  return fsync(file.get()) == 0 ? absl::OkStatus() : os::ErrnoError(path);
}

// The file gets its name only when it is whole, so an empty one is always damage.
absl::Status CreateStoreFile(const std::string& folder, const std::string& path) {
  const std::string draft = path + ".new";
  RETURN_IF_ERROR(WriteFile(draft, "", 0600));
  {
    ASSIGN_OR_RETURN(Database database, Database::Open(draft, Database::Access::kWrite));
    database.AllowCheckpointOnClose();
    RETURN_IF_ERROR(database.RunScript(absl::StrCat(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;", kTables,
        "PRAGMA application_id = ", kApplicationId, "; PRAGMA user_version = ", kFormatVersion,
        "; COMMIT; PRAGMA journal_mode = WAL;")));
  }
  RETURN_IF_ERROR(SyncPath(draft));
  if (std::rename(draft.c_str(), path.c_str()) != 0) return os::ErrnoError(path);
  return SyncPath(folder);
}

}  // namespace

absl::StatusOr<Database> OpenStoreFile(const std::string& folder) {
  const std::string path = absl::StrCat(folder, "/", kStoreFileName);
  const bool has_log = PathExists(path + "-wal");
  if (!PathExists(path)) {
    if (has_log) {
      return absl::DataLossError(
          absl::StrCat("the store ", path, " is damaged: it is missing, but its log is there"));
    }
    RETURN_IF_ERROR(CreateStoreFile(folder, path));
  }
  // SQLite would take an empty file for a new database, and delete its log.
  if (const absl::StatusOr<std::string> start = ReadFile(path, 0); start.ok()) {
    return absl::DataLossError(absl::StrCat("the store ", path, " is damaged: it is empty"));
  }
  ASSIGN_OR_RETURN(Database database, Database::Open(path, Database::Access::kWrite));
  ASSIGN_OR_RETURN(const std::optional<int64_t> maker,
                   database.FindInteger("PRAGMA application_id"));
  if (maker != kApplicationId) return database.Damaged("it is not a store of hpcsched");
  ASSIGN_OR_RETURN(const std::optional<int64_t> version,
                   database.FindInteger("PRAGMA user_version"));
  if (version > kFormatVersion) {
    return absl::FailedPreconditionError(absl::StrCat("the store ", path, " has format ", *version,
                                                      ", and this program reads only up to ",
                                                      kFormatVersion));
  }
  if (version != kFormatVersion) return database.Damaged("it has no format version");
  RETURN_IF_ERROR(database.RunScript("PRAGMA synchronous = FULL"));
  return database;
}

void AppendChecksum(std::string& message) {
  const uint32_t checksum = ChecksumOf(message);
  message.append(reinterpret_cast<const char*>(&checksum), sizeof checksum);
}

absl::StatusOr<absl::string_view> VerifyChecksum(absl::string_view record) {
  uint32_t checksum = 0;
  if (record.size() < sizeof checksum) return absl::DataLossError("its record is missing");
  const absl::string_view message = record.substr(0, record.size() - sizeof checksum);
  std::memcpy(&checksum, record.data() + message.size(), sizeof checksum);
  if (checksum != ChecksumOf(message)) return absl::DataLossError("its checksum is wrong");
  return message;
}

}  // namespace hpcsched::store
