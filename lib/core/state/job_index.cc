#include "core/state/job_index.h"

#include <variant>

#include <absl/hash/hash.h>

namespace hpcsched::core {
namespace {

// A heterogeneous job counts once, and a simulator's jobs have no names.
bool HasNamesakes(const Job& job) {
  return !job.request.name().empty() && (!job.het || job.het->offset == 0);
}

size_t HashOfName(const Job& job) { return absl::HashOf(job.owner->user, job.request.name()); }

// The record whose id the submission was answered with.
bool AnswersSubmission(const Job& job) {
  return (!job.array || job.array->array == job.id) && (!job.het || job.het->offset == 0);
}

}  // namespace

std::vector<JobId> ArrayRecords::Members() const {
  std::vector<JobId> members(sets.begin(), sets.end());
  for (const auto& [index, id] : singles) members.push_back(id);
  return members;
}

void KeepWorst(std::optional<Outcome>& worst, const Outcome& outcome) {
  const auto badness = [](const Outcome& o) {
    return std::pair(o.state != JobState::kCompleted, o.exit.shell_status());
  };
  if (!worst || badness(outcome) > badness(*worst)) worst = outcome;
}

void JobIndex::Add(const Job& job) {
  if (job.array) AddToArray(job);
  if (AnswersSubmission(job)) created_by_[job.created_by] = job.id;
  if (std::holds_alternative<Finished>(job.phase)) return;
  ++unfinished_;
  const bool active = RunOf(job) != nullptr;
  if (active) active_.insert(job.id);
  if (HasNamesakes(job)) names_.insert({HashOfName(job), !active, job.id});
}

void JobIndex::Remove(const Job& job) {
  if (job.array) RemoveFromArray(job);
  if (std::holds_alternative<Finished>(job.phase)) return;
  --unfinished_;
  const bool active = active_.erase(job.id) > 0;
  if (HasNamesakes(job)) names_.erase({HashOfName(job), !active, job.id});
}

void JobIndex::Forget(const Job& job) {
  if (AnswersSubmission(job)) created_by_.erase(job.created_by);
  if (!job.array) return;
  const auto records = arrays_.find(job.array->array);
  if (records->second.singles.empty() && records->second.sets.empty()) arrays_.erase(records);
}

void JobIndex::AddToArray(const Job& job) {
  ArrayRecords& records = arrays_[job.array->array];
  if (job.array->index) {
    records.singles[*job.array->index] = job.id;
  } else {
    records.sets.insert(job.id);
  }
  if (const auto* finished = std::get_if<Finished>(&job.phase)) {
    KeepWorst(records.worst, finished->outcome);
    records.ran = records.ran || finished->run.has_value();
  } else if (RunOf(job) != nullptr) {
    ++records.active;
  } else {
    records.pending.insert(job.id);
  }
}

void JobIndex::RemoveFromArray(const Job& job) {
  ArrayRecords& records = arrays_[job.array->array];
  if (job.array->index) {
    records.singles.erase(*job.array->index);
  } else {
    records.sets.erase(job.id);
  }
  // By its id, since its run may have been moved into the next phase already.
  if (active_.contains(job.id)) --records.active;
  records.pending.erase(job.id);
}

const ArrayRecords* JobIndex::FindArray(JobId array) const {
  const auto found = arrays_.find(array);
  return found == arrays_.end() ? nullptr : &found->second;
}

const Job* JobIndex::FirstNamesake(const Job& job, const JobTable& jobs) const {
  if (!HasNamesakes(job)) return nullptr;
  const size_t hash = HashOfName(job);
  for (auto next = names_.lower_bound({hash}); next != names_.end() && next->hash == hash; ++next) {
    const Job& other = *jobs.Find(next->id);
    if (other.id != job.id && other.owner->user == job.owner->user &&
        other.request.name() == job.request.name()) {
      return &other;
    }
  }
  return nullptr;
}

std::optional<JobId> JobIndex::FindCreatedBy(RequestId request) const {
  const auto found = created_by_.find(request);
  return found == created_by_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace hpcsched::core
