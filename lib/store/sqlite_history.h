#pragma once

#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "core/query/answer.h"

namespace hpcsched::store {

// A connection of its own to the store's file, for reading only.
absl::StatusOr<std::unique_ptr<HistorySource>> OpenSqliteHistory(const std::string& path);

}  // namespace hpcsched::store
