#pragma once

#include <absl/status/status.h>

#include "store/database.h"

namespace hpcsched::store {

// As Database::Scan, but another thread fetches the next rows meanwhile. So `visit` must not run
// statements.
absl::Status ScanAhead(Database& database, const char* sql, Database::RowVisitor visit);

}  // namespace hpcsched::store
