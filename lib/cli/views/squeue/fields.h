// squeue's -o letters and -O names.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include <absl/strings/string_view.h>

#include "cli/format/field.h"
#include "protocol/queries.h"

namespace hpcsched::cli::views {

// A job, or one of its waiting elements (-r), or the job in one of its partitions (-P).
struct QueueLine {
  const JobList* list = nullptr;
  const JobRow* job = nullptr;
  absl::string_view partition;
  std::optional<ArrayIndex> element;
};

struct StepLine {
  const StepList* list = nullptr;
  const StepRow* step = nullptr;
};

// Those that a JobRow is enough for, and those that need its detail.
std::span<const Field<QueueLine>> QueueRowFields();
std::span<const Field<QueueLine>> QueueDetailFields();

std::span<const Field<StepLine>> StepFields();

}  // namespace hpcsched::cli::views
