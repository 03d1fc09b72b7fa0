#include "store/database.h"

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"

namespace hpcsched::store {

absl::StatusOr<std::optional<int64_t>> Database::FindInteger(const char* sql, SqlValues values) {
  std::optional<int64_t> found;
  RETURN_IF_ERROR(ForEachRow(sql, values, [&](const Row& row) -> absl::StatusOr<bool> {
    if (!row.IsNull(0)) found = row.Integer(0);
    return false;
  }));
  return found;
}

absl::Status Database::Damaged(absl::string_view what) const { return DamagedStore(name_, what); }

absl::Status DamagedStore(absl::string_view name, absl::string_view what) {
  return absl::DataLossError(absl::StrCat("the store ", name, " is damaged: ", what));
}

}  // namespace hpcsched::store
