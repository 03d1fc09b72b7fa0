#include "core/state/dependents.h"

namespace hpcsched::core {

Dependents::Members::value_type Dependents::MemberOf(const Job& job) {
  return {job.array ? job.array->index : std::nullopt, job.id};
}

TermList Dependents::Add(const Job& job) {
  TermList terms = job.dependencies.terms;
  const auto known = by_hash_.find(terms.HashOfNames());
  const bool joins = known != by_hash_.end() && terms.TakeNamesOf(group(known->second).model);
  const GroupNumber number = joins ? known->second : ++last_group_;
  Group& joined = groups_[number];
  if (!joins) joined = {.model = terms, .listens = std::vector<bool>(terms.size())};
  joined.members.insert(MemberOf(job));
  for (size_t position = 0; position < terms.size(); ++position) {
    if (joined.listens[position]) continue;
    const DependencyTerm term = terms[position];
    if (!NamesJob(term) || !IsOpen(term) || term.last_start) continue;
    listeners_[term.job][term.element].push_back({number, position});
    joined.listens[position] = true;
    ++joined.listening;
  }
  if (joined.listening == 0) {
    groups_.erase(number);
  } else {
    by_hash_[terms.HashOfNames()] = number;
  }
  return terms;
}

std::vector<ArrayIndex> Dependents::NamedElements(const ByElement& named, const ArrayPart& part) {
  std::vector<ArrayIndex> elements;
  const ArrayIndex last = part.index ? *part.index : part.elements.Last();
  for (auto entry = named.lower_bound(part.index ? *part.index : part.elements.First());
       entry != named.end() && entry->first <= last; ++entry) {
    if (part.index || part.elements.Contains(*entry->first)) elements.push_back(*entry->first);
  }
  return elements;
}

std::vector<Dependents::Listener> Dependents::ListenersOf(const Job& named) const {
  std::vector<Listener> found;
  const auto add = [&found](const ByElement& all, const std::optional<ArrayIndex>& element) {
    if (const auto entry = all.find(element); entry != all.end())
      found.insert(found.end(), entry->second.begin(), entry->second.end());
  };
  if (const auto own = listeners_.find(named.id); own != listeners_.end())
    add(own->second, std::nullopt);
  const auto array = named.array ? listeners_.find(named.array->array) : listeners_.end();
  if (array == listeners_.end()) return found;
  if (array->first != named.id) add(array->second, std::nullopt);
  for (const ArrayIndex element : NamedElements(array->second, *named.array))
    add(array->second, element);
  return found;
}

void Dependents::Forget(const Job& named, bool array_is_over) {
  if (!named.array || named.array->array != named.id) Forget(named.id);
  if (!named.array) return;
  if (array_is_over) return Forget(named.array->array);
  const auto array = listeners_.find(named.array->array);
  if (array == listeners_.end()) return;
  for (const ArrayIndex element : NamedElements(array->second, *named.array))
    Drop(array->second.extract(element).mapped());
  if (array->second.empty()) listeners_.erase(array);
}

void Dependents::Forget(JobId job) {
  const auto entry = listeners_.extract(job);
  if (entry.empty()) return;
  for (const auto& [element, listeners] : entry.mapped()) Drop(listeners);
}

void Dependents::Drop(const std::vector<Listener>& listeners) {
  for (const auto& [number, position] : listeners) {
    Group& left = group(number);
    left.listens[position] = false;
    if (--left.listening > 0) continue;
    const auto known = by_hash_.find(left.model.HashOfNames());
    if (known != by_hash_.end() && known->second == number) by_hash_.erase(known);
    groups_.erase(number);
  }
}

}  // namespace hpcsched::core
