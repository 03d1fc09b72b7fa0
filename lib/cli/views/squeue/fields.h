// squeue's -o letters and -O names.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include <absl/strings/string_view.h>

#include "cli/format/field.h"
#include "cli/views/job_text.h"
#include "protocol/queries.h"

namespace hpcsched::cli::views {

// A job, or one of its waiting elements (-r), or the job in one of its partitions (-P).
struct QueueLine {
  const JobList* list = nullptr;
  // With `alike` this is its model, so the four values that follow are not to be read from it.
  const JobRow* job = nullptr;
  const AlikeJob* alike = nullptr;
  absl::string_view partition;
  std::optional<ArrayIndex> element;

  JobId id() const { return alike != nullptr ? alike->id : job->id; }
  uint32_t priority() const { return alike != nullptr ? alike->priority : job->priority; }
  absl::string_view name() const {
    if (alike == nullptr) return job->name;
    return absl::ClippedSubstr(list->alike.names, alike->name_begin, alike->name_size);
  }
  std::optional<absl::Time> start() const {
    if (alike == nullptr) return job->start;
    return alike->start != absl::InfiniteFuture() ? std::optional(alike->start) : std::nullopt;
  }
  // Keeps an array's elements together and in order.
  int64_t order() const {
    if (alike != nullptr) return JobOrder(alike->id);
    return element ? JobOrder(*job) - IndexSet::kLimit + element->value() : JobOrder(*job);
  }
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
