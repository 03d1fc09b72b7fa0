// Which policy and select plugin a simulation gets, given a program's own.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "hpcsched/program.h"
#include "hpcsched/simulate.h"

namespace hpcsched::cli {

// The value of --policy.
absl::StatusOr<std::vector<std::string>> ParsePolicyNames(absl::string_view text);

// The program's own policy, or the built-in one of that name.
NamedPolicy PolicyNamed(absl::string_view name, const ProgramOptions& program);

// Null for the one that the configuration names.
std::shared_ptr<const SelectPlugin> SelectPluginFor(const Config& config,
                                                    const ProgramOptions& program);

}  // namespace hpcsched::cli
