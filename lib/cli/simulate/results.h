#pragma once

#include <span>
#include <string>

#include "cli/simulate/experiment.h"
#include "hpcsched/simulate.h"

namespace hpcsched::cli {

// A line about the experiment, a row for each policy, and the jobs that were dropped.
std::string FormatResultTable(const Experiment& experiment, std::span<const PolicyResult> results);

// One object for one policy, and else a list. Times are in seconds.
std::string FormatResultJson(const Experiment& experiment, std::span<const PolicyResult> results);

}  // namespace hpcsched::cli
