// A thin wrapper of one SQLite connection, with statuses and prepared statements.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

struct sqlite3;
struct sqlite3_stmt;

namespace hpcsched::store {

// Null, an integer or bytes.
using SqlValue = std::variant<std::monostate, int64_t, absl::string_view>;
using SqlValues = std::initializer_list<SqlValue>;

class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

  bool IsNull(int column) const;
  int64_t Integer(int column) const;
  // Valid until the next row.
  absl::string_view Bytes(int column) const;

 private:
  sqlite3_stmt* statement_;
};

// For one thread at a time. Every error names the file. Each `sql` must be a string that lives for
// good: its statement is prepared once and kept.
class Database {
 public:
  enum class Access { kRead, kWrite };
  // Says whether to go on to the next row.
  using RowVisitor = absl::FunctionRef<absl::StatusOr<bool>(const Row&)>;

  // The file must exist.
  static absl::StatusOr<Database> Open(const std::string& path, Access access);

  // Several statements, without values.
  absl::Status RunScript(const std::string& script);
  absl::Status Run(const char* sql, SqlValues values = {});
  // `visit` may run other statements.
  absl::Status ForEachRow(const char* sql, SqlValues values, RowVisitor visit);
  // The first column of the first row, unless there is none or it is null.
  absl::StatusOr<std::optional<int64_t>> FindInteger(const char* sql, SqlValues values = {});

  int64_t changed_rows() const;
  int64_t last_inserted_row() const;
  // Until then, closing leaves the files exactly as they were found.
  void AllowCheckpointOnClose();
  absl::Status Damaged(absl::string_view what) const;

 private:
  struct Closer {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  Database() = default;
  absl::Status LastError() const;
  absl::StatusOr<sqlite3_stmt*> Prepare(const char* sql, SqlValues values);

  std::string path_;
  std::unique_ptr<sqlite3, Closer> connection_;
  absl::flat_hash_map<const void*, std::unique_ptr<sqlite3_stmt, Closer>> statements_;
};

}  // namespace hpcsched::store
