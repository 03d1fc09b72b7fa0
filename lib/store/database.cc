#include "store/database.h"

#include <sqlite3.h>

#include <system_error>
#include <utility>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include "base/overloaded.h"
#include "base/status_macros.h"

namespace hpcsched::store {
namespace {

// Only a reader's recovery of the log, or somebody's sqlite3 shell, ever holds a lock.
constexpr int kBusyMilliseconds = 30'000;

}  // namespace

bool Row::IsNull(int column) const {
  return sqlite3_column_type(statement_, column) == SQLITE_NULL;
}

int64_t Row::Integer(int column) const { return sqlite3_column_int64(statement_, column); }

absl::string_view Row::Bytes(int column) const {
  const void* bytes = sqlite3_column_blob(statement_, column);
  return {static_cast<const char*>(bytes),
          static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

void Database::Closer::operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }
void Database::Closer::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

absl::StatusOr<Database> Database::Open(const std::string& path, Access access) {
  const int mode = access == Access::kRead ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE;
  sqlite3* connection = nullptr;
  const int opened =
      sqlite3_open_v2(path.c_str(), &connection, mode | SQLITE_OPEN_NOMUTEX, nullptr);
  Database database;
  database.path_ = path;
  database.connection_.reset(connection);
  if (opened != SQLITE_OK) return database.LastError();
  sqlite3_busy_timeout(connection, kBusyMilliseconds);
  sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  return database;
}

void Database::AllowCheckpointOnClose() {
  sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
}

absl::Status Database::Damaged(absl::string_view what) const {
  return absl::DataLossError(absl::StrCat("the store ", path_, " is damaged: ", what));
}

absl::Status Database::LastError() const {
  const int code = sqlite3_errcode(connection_.get());
  const char* cause = sqlite3_errmsg(connection_.get());
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) return Damaged(cause);
  std::string text = absl::StrCat("the store ", path_, ": ", cause);
  if (code == SQLITE_FULL) return absl::ResourceExhaustedError(text);
  if (const int error = sqlite3_system_errno(connection_.get());
      error != 0 && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN)) {
    absl::StrAppend(&text, " (", std::generic_category().message(error), ")");
  }
  return absl::InternalError(text);
}

absl::Status Database::RunScript(const std::string& script) {
  const int result = sqlite3_exec(connection_.get(), script.c_str(), nullptr, nullptr, nullptr);
  return result == SQLITE_OK ? absl::OkStatus() : LastError();
}

absl::StatusOr<sqlite3_stmt*> Database::Prepare(const char* sql, SqlValues values) {
  std::unique_ptr<sqlite3_stmt, Closer>& kept = statements_[sql];
  sqlite3_stmt* statement = kept.get();
  if (statement == nullptr) {
    if (sqlite3_prepare_v3(connection_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &statement,
                           nullptr) != SQLITE_OK) {
      return LastError();
    }
    kept.reset(statement);
  }
  int position = 0;
  for (const SqlValue& value : values) {
    ++position;
    const int bound = std::visit(
        Overloaded{[&](std::monostate) { return sqlite3_bind_null(statement, position); },
                   [&](int64_t number) { return sqlite3_bind_int64(statement, position, number); },
                   [&](absl::string_view bytes) {
                     // A null pointer would be bound as NULL.
                     return sqlite3_bind_blob64(statement, position,
                                                bytes.empty() ? "" : bytes.data(), bytes.size(),
                                                SQLITE_STATIC);
                   }},
        value);
    if (bound != SQLITE_OK) return LastError();
  }
  return statement;
}

absl::Status Database::ForEachRow(const char* sql, SqlValues values, RowVisitor visit) {
  ASSIGN_OR_RETURN(sqlite3_stmt* const statement, Prepare(sql, values));
  const absl::Cleanup reset = [statement] { sqlite3_reset(statement); };
  while (true) {
    const int result = sqlite3_step(statement);
    if (result == SQLITE_DONE) return absl::OkStatus();
    if (result != SQLITE_ROW) return LastError();
    ASSIGN_OR_RETURN(const bool more, visit(Row(statement)));
    if (!more) return absl::OkStatus();
  }
}

absl::Status Database::Run(const char* sql, SqlValues values) {
  return ForEachRow(sql, values, [](const Row&) -> absl::StatusOr<bool> { return true; });
}

absl::StatusOr<std::optional<int64_t>> Database::FindInteger(const char* sql, SqlValues values) {
  std::optional<int64_t> found;
  RETURN_IF_ERROR(ForEachRow(sql, values, [&](const Row& row) -> absl::StatusOr<bool> {
    if (!row.IsNull(0)) found = row.Integer(0);
    return false;
  }));
  return found;
}

int64_t Database::changed_rows() const { return sqlite3_changes(connection_.get()); }
int64_t Database::last_inserted_row() const { return sqlite3_last_insert_rowid(connection_.get()); }

}  // namespace hpcsched::store
