#include "core/jobs/named_records.h"

#include <algorithm>

namespace hpcsched::core {
namespace {

constexpr ArrayIndex kSetsKey(IndexSet::kLimit);

bool HasElement(const ArrayPart& part, ArrayIndex index) {
  return part.index ? *part.index == index : part.elements.Contains(index);
}

}  // namespace

bool Names(const DependencyTerm& term, const Job& job) {
  const bool of_array = job.array && job.array->array == term.job;
  if (term.element) return of_array && HasElement(*job.array, *term.element);
  return of_array || job.id == term.job;
}

std::vector<JobId> NamedRecords::InMemory(const DependencyTerm& term) const {
  const ArrayRecords* array = state_->index.FindArray(term.job);
  if (array == nullptr) return {term.job};
  if (!term.element) return array->Members();
  const auto single = array->singles.find(*term.element);
  if (single != array->singles.end()) return {single->second};
  return {array->sets.begin(), array->sets.end()};
}

NamedRecords::Key NamedRecords::SubmissionKey(const Job& job) {
  return {job.array ? job.array->array : job.id, std::nullopt};
}

NamedRecords::Key NamedRecords::IdKey(const Job& job) { return {job.id, std::nullopt}; }

NamedRecords::Key NamedRecords::ElementKey(const Job& job) {
  if (!job.array) return IdKey(job);
  return {job.array->array, job.array->index.value_or(kSetsKey)};
}

std::span<const Job* const> NamedRecords::InHistory(Index& index, const Key& key) const {
  if (!index.records) {
    index.records.emplace();
    for (const Job& old : history_) {
      if (state_->jobs.Find(old.id) == nullptr) (*index.records)[index.key_of(old)].push_back(&old);
    }
  }
  const auto found = index.records->find(key);
  if (found == index.records->end()) return {};
  return found->second;
}

std::vector<const Job*> NamedRecords::Of(const DependencyTerm& term) {
  const Job* plain = state_->jobs.Find(term.job);
  if (plain != nullptr && !plain->array && !term.element) return {plain};
  std::vector<const Job*> records;
  const auto consider = [&](const Job* job) {
    if (job != nullptr && Names(term, *job)) records.push_back(job);
  };
  for (const JobId id : InMemory(term)) consider(state_->jobs.Find(id));
  const Key key = {term.job, term.element};
  if (term.element) {
    std::ranges::for_each(InHistory(by_element_, key), consider);
    std::ranges::for_each(InHistory(by_element_, {term.job, kSetsKey}), consider);
  } else if (const auto submitted = InHistory(by_submission_, key); !submitted.empty()) {
    std::ranges::for_each(submitted, consider);
  } else {
    // An element can be named by its own id.
    std::ranges::for_each(InHistory(by_id_, key), consider);
  }
  std::ranges::sort(records, [](const Job* a, const Job* b) {
    return std::pair(a->id, b->run_number) < std::pair(b->id, a->run_number);
  });
  records.erase(std::ranges::unique(records, {}, &Job::id).begin(), records.end());
  return records;
}

}  // namespace hpcsched::core
