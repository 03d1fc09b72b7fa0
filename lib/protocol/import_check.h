// The one check of a job to import, which the command makes of a whole file before it sends any.
#pragma once

#include <algorithm>
#include <cstdint>

#include <absl/strings/string_view.h>
#include <absl/time/time.h>

#include "model/ended_state.h"
#include "protocol/requests.h"
#include "protocol/site_records.h"

namespace hpcsched {

// Empty if it has none.
inline absl::string_view FaultOfImport(const ImportedJob& job, JobId highest, absl::Time now) {
  constexpr int64_t kLargestImportedCount = int64_t{1} << 48;
  const JobId own = job.own_id.value_or(job.listed_id);
  if (std::min(own, job.listed_id) == JobId() || std::max(own, job.listed_id) > highest)
    return "its id is out of range";
  if (job.request.partitions.size() != 1) return "it needs one partition";
  if (job.het &&
      (job.element || job.het->offset >= job.het->size || job.het->size > kMaxHetComponents))
    return "its place among its components is impossible";
  if (!job.elements.empty() && (job.started || job.element != job.elements.First()))
    return "only elements that never started can share a row";
  const absl::Time start = job.started.value_or(job.outcome.ended);
  if (std::min({job.submitted, start, job.eligible.value_or(start)}) < absl::UnixEpoch() ||
      job.outcome.ended < start || job.suspended < absl::ZeroDuration())
    return "its times are out of order";
  if (std::max(job.submitted, job.outcome.ended) > now + absl::Minutes(5))
    return "it ends in the future; is TZ that of the listing?";
  const auto is_absurd = [](int64_t count) { return count < 0 || count > kLargestImportedCount; };
  if (is_absurd(job.tres.memory.value()) || is_absurd(job.tres.billing.value_or(0)) ||
      std::ranges::any_of(job.tres.gres, is_absurd, &GresTotal::count) ||
      std::ranges::any_of(job.request.licenses, is_absurd, &LicenseRequest::count))
    return "a count of its resources is out of range";
  return HasEnded(job.outcome.state) ? "" : "it has not ended";
}

}  // namespace hpcsched
