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

std::span<const Job* const> NamedRecords::InHistory(const Key& key) {
  for (const Job& old : std::exchange(history_, {})) {
    if (state_->jobs.Find(old.id) != nullptr) continue;
    indexed_[{old.id, std::nullopt}].push_back(&old);
    if (!old.array) continue;
    const JobId array = old.array->array;
    if (array != old.id) indexed_[{array, std::nullopt}].push_back(&old);
    indexed_[{array, old.array->index.value_or(kSetsKey)}].push_back(&old);
  }
  const auto found = indexed_.find(key);
  if (found == indexed_.end()) return {};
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
  std::ranges::for_each(InHistory({term.job, term.element}), consider);
  if (term.element) std::ranges::for_each(InHistory({term.job, kSetsKey}), consider);
  std::ranges::sort(records, [](const Job* a, const Job* b) {
    return std::pair(a->id, b->run_number) < std::pair(b->id, a->run_number);
  });
  records.erase(std::ranges::unique(records, {}, &Job::id).begin(), records.end());
  return records;
}

}  // namespace hpcsched::core
