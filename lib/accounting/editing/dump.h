// The file of `sacctmgr dump` and `sacctmgr load`.
#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "accounting/book.h"

namespace hpcsched::accounting {

std::string FormatDump(const AccountBook& book, absl::string_view cluster);

// Reads Slurm's files too. `cluster`, unless empty, takes the place of the name in the file. Errors
// and the edits' origins name `file` and the line.
absl::StatusOr<std::vector<AccountEdit>> ParseDump(absl::string_view text, absl::string_view file,
                                                   absl::string_view cluster);

}  // namespace hpcsched::accounting
