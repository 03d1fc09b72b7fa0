#include "sim/workloads/job_log.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include <absl/strings/str_cat.h>

#include "sim/workloads/bounds.h"

namespace hpcsched::sim {

void JobLog::Expect(size_t jobs) {
  // The text may be no log at all.
  constexpr size_t kMostOnTrust = 2'000'000;
  workload_.jobs.reserve(std::min(jobs, kMostOnTrust));
}

absl::Status JobLog::Add(WorkloadJob job, std::optional<absl::Duration> start) {
  if (job.run_time <= absl::ZeroDuration() || job.run_time == absl::InfiniteDuration()) {
    Drop("no run time");
  } else if (job.cpus <= 0) {
    Drop("no size");
  } else if (std::ssize(workload_.jobs) == kMaxWorkloadJobs) {
    return absl::InvalidArgumentError(
        absl::StrCat("a trace may have at most ", kMaxWorkloadJobs, " jobs"));
  } else {
    job.limit_is_assumed = job.time_limit <= absl::ZeroDuration();
    if (job.limit_is_assumed) job.time_limit = job.run_time;
    if (start) {
      use_.push_back({*start, job.cpus, job.gpus});
      use_.push_back({*start + job.run_time, -job.cpus, -job.gpus});
    }
    workload_.jobs.push_back(std::move(job));
  }
  return absl::OkStatus();
}

UserId JobLog::UserNamed(absl::string_view name) {
  const auto [entry, added] = users_.try_emplace(name, static_cast<uint32_t>(users_.size() + 1));
  // Its number could be another user's name.
  if (added) workload_.user_names[entry->second] = std::string(name.empty() ? "(none)" : name);
  return entry->second;
}

void JobLog::BeginAtFirstJob() {
  absl::Duration origin = absl::InfiniteDuration();
  for (const WorkloadJob& job : workload_.jobs) origin = std::min(origin, job.submit);
  for (WorkloadJob& job : workload_.jobs) job.submit -= origin;
}

Workload JobLog::Finish() && {
  if (std::optional<std::string> note = NoteOfAssumedLimits(workload_)) Note(*std::move(note));
  if (use_.empty()) return std::move(workload_);
  std::ranges::sort(use_, {},
                    [](const UseChange& change) { return std::tie(change.time, change.cpus); });
  UseChange now;
  UseChange peak;
  for (const UseChange& change : use_) {
    peak.cpus = std::max(peak.cpus, now.cpus += change.cpus);
    peak.gpus = std::max(peak.gpus, now.gpus += change.gpus);
  }
  workload_.machine = {.cpus_per_node = static_cast<int>(std::min(peak.cpus, kMaxMachineCpus)),
                       .gpus_per_node = static_cast<int>(std::min(peak.gpus, kMaxMachineCpus))};
  return std::move(workload_);
}

std::optional<std::string> NoteOfAssumedLimits(const Workload& workload) {
  const auto assumed = std::ranges::count_if(workload.jobs, &WorkloadJob::limit_is_assumed);
  if (assumed == 0) return std::nullopt;
  return absl::StrCat(assumed, " of ", workload.jobs.size(),
                      " jobs have no time limit, and get their run time as that; real users "
                      "estimate far worse, which --estimates can model");
}

}  // namespace hpcsched::sim
