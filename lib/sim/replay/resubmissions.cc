#include "sim/replay/resubmissions.h"

#include <algorithm>
#include <tuple>
#include <utility>
#include <variant>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "sim/replay/copied_jobs.h"

namespace hpcsched::sim {
namespace {

using ResubmissionKind = Resubmission::Kind;

std::string ReservationsOnRecord(const JobRequest& request, const ClusterCopy& history) {
  std::vector<absl::string_view> names;
  for (const absl::string_view name : ReservationChoicesOf(request)) {
    if (std::ranges::count(history.reservations, name, &Reservation::name) > 0)
      names.push_back(name);
  }
  return absl::StrJoin(names, ",");
}

JobId FamilyOf(const Job& job) {
  if (job.array) return job.array->array;
  return job.het ? job.het->leader : job.id;
}

bool WasPreemptedAndRequeued(const Job& job) {
  const auto* finished = std::get_if<Finished>(&job.phase);
  return finished != nullptr && finished->requeued &&
         finished->outcome.state == JobState::kPreempted;
}

ResubmissionKind KindOf(const Job& job, bool runs_again, absl::Time begin) {
  const RunSummary* run = SummaryOf(job);
  if (run != nullptr && run->started < begin) return ResubmissionKind::kUnderWay;
  if (job.het) return ResubmissionKind::kHeterogeneous;
  return job.array && !runs_again ? ResubmissionKind::kArray : ResubmissionKind::kJob;
}

std::string ArrayTextOf(const std::vector<const Job*>& records) {
  std::vector<ArrayIndex> indices;
  for (const Job* record : records) {
    if (record->array->index) indices.push_back(*record->array->index);
    record->array->elements.ForEach([&](ArrayIndex index) { indices.push_back(index); });
  }
  const std::optional<uint32_t> throttle = records.front()->array->throttle;
  return absl::StrCat(IndexSet::Of(std::move(indices)).ToString(), "%", throttle.value_or(0));
}

void ContinueRun(const Job& record, absl::Time begin, JobRequest& request) {
  const RunSummary& run = *SummaryOf(record);
  request.partitions = {run.partition};
  request.resources.required_nodes = run.tres.node_list;
  request.time_limit = std::max(run.time_limit - (begin - run.started), absl::Seconds(1));
  request.min_time_limit.reset();
  request.deadline.reset();
  request.max_switches.reset();
  request.segment_size = 1;  // It has its nodes, whatever the blocks are now.
}

}  // namespace

std::vector<Resubmission> ResubmissionsOf(const ClusterCopy& history) {
  std::vector<Resubmission> submissions;
  absl::flat_hash_map<std::pair<JobId, RunNumber>, size_t> families;
  // The first of the job's runs that the present record follows on from.
  const Job* first = nullptr;
  for (const Job& job : history.jobs) {
    if (first == nullptr || first->id != job.id) first = &job;
    const bool under_way = SummaryOf(job) != nullptr && SummaryOf(job)->started < history.begin;
    if (WasPreemptedAndRequeued(job) && !under_way) continue;
    const Job& queued = *std::exchange(first, nullptr);
    // A job that was held to the end was in nobody's way.
    if (!queued.eligible && SummaryOf(job) == nullptr) continue;

    const ResubmissionKind kind = KindOf(job, queued.run_number != RunNumber(), history.begin);
    size_t position = submissions.size();
    if (kind == ResubmissionKind::kArray || kind == ResubmissionKind::kHeterogeneous) {
      position = families.try_emplace({FamilyOf(job), queued.run_number}, position).first->second;
    }
    const absl::Time eligible = queued.eligible.value_or(job.submitted);
    if (position == submissions.size()) {
      submissions.push_back({.kind = kind,
                             .time = under_way ? history.begin - absl::Microseconds(1)
                                               : std::max(job.submitted, history.begin),
                             .eligible = under_way ? absl::InfinitePast() : eligible});
    }
    submissions[position].eligible = std::min(submissions[position].eligible, eligible);
    submissions[position].records.push_back(&job);
  }
  std::ranges::stable_sort(submissions, {}, [](const Resubmission& submission) {
    return std::tuple(submission.time, FamilyOf(*submission.records.front()));
  });
  return submissions;
}

std::vector<JobRequest> RequestsOf(const Resubmission& submission, const ClusterCopy& history,
                                   const Config& config) {
  const size_t components =
      submission.kind == ResubmissionKind::kHeterogeneous ? submission.records.size() : 1;
  std::vector<JobRequest> requests;
  for (const Job* record : std::span(submission.records).first(components)) {
    JobRequest& request = requests.emplace_back(*record->request);
    request.hold = false;
    request.dependency.clear();
    request.array =
        submission.kind == ResubmissionKind::kArray ? ArrayTextOf(submission.records) : "";
    if (!record->batch) request.requeue = false;
    if (submission.kind == ResubmissionKind::kUnderWay)
      ContinueRun(*record, history.begin, request);
    // A magnetic reservation draws it in anew, unless it runs there already.
    if (const RunSummary* run = SummaryOf(*record);
        run != nullptr && run->reservation_lapses &&
        submission.kind != ResubmissionKind::kUnderWay) {
      request.reservation = run->listed_reservations;
    }
    // A reservation that is over is not on record, so its jobs begin when they did.
    if (!request.reservation.empty()) {
      request.reservation = ReservationsOnRecord(request, history);
      const RunSummary* run = SummaryOf(*record);
      if (request.reservation.empty() && run != nullptr) request.begin = run->started;
    }
    if (request.begin <= submission.time || submission.kind == ResubmissionKind::kUnderWay) {
      request.begin.reset();
    }
    FitRequestTo(config, request);
  }
  return requests;
}

}  // namespace hpcsched::sim
