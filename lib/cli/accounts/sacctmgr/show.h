#pragma once

#include <span>
#include <string>

#include <absl/status/status.h>

#include "cli/accounts/commands.h"

namespace hpcsched::cli::accounts {

struct ManagerOptions {
  ReportOptions report;
  bool immediate = false;
  bool quiet = false;
  bool read_only = false;
  bool with_associations = false;
};

// `sacctmgr show`, given the words after that.
absl::Status ShowEntities(std::span<const std::string> words, const ManagerOptions& options,
                          views::View& view);

}  // namespace hpcsched::cli::accounts
