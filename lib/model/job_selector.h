// Names a job or part of one, as users write it: 12, 12.0, 12.batch, 12_3, 12_[4-9], 12+1.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "base/index_set.h"
#include "model/job.h"

namespace hpcsched {

struct JobSelector {
  JobId id;  // Alone, the id of an array or of a heterogeneous job's leader names all of it.
  std::optional<IndexSet> elements;
  std::optional<uint32_t> het_offset;
  std::optional<StepId> step;
};

absl::StatusOr<JobSelector> ParseJobSelector(absl::string_view text);
// A list joined by commas or spaces; commas inside brackets belong to their array.
absl::StatusOr<std::vector<JobSelector>> ParseJobSelectors(absl::string_view text);
std::string FormatJobSelector(const JobSelector& selector);
// Whether the record is, or contains, something that the selector names. Steps are not looked at.
bool Matches(const JobSelector& selector, const Job& job);

}  // namespace hpcsched
