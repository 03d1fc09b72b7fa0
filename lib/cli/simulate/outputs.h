// What the commands that simulate have in common when they print and write.
#pragma once

#include <span>
#include <string>

#include <absl/status/status.h>

#include "report/tables.h"

namespace hpcsched::cli {

// For before a run, which may be long: each of `outputs` can be written, and is no other of them
// and none of `inputs`. Empty paths are passed over.
absl::Status CheckOutputPaths(std::span<const std::string> outputs,
                              std::span<const std::string> inputs);

// Labels are aligned left, and numbers right.
std::string AlignTable(const report::FigureTable& table);

}  // namespace hpcsched::cli
