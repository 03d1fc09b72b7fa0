#include "core/jobs/dependencies.h"

#include <algorithm>
#include <utility>
#include <variant>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "core/state/records.h"

namespace hpcsched::core {
namespace {

bool HasElement(const ArrayPart& part, ArrayIndex index) {
  return part.index ? *part.index == index : part.elements.Contains(index);
}

void Observe(DependencyTerm& term, const Job& target) {
  const RunSummary* run = SummaryOf(target);
  const auto* finished = std::get_if<Finished>(&target.phase);
  if (finished != nullptr && finished->outcome.state != JobState::kCompleted) {
    term.saw_failure = true;
  }
  if (term.kind != DependencyKind::kAfter || (run == nullptr && finished == nullptr)) return;
  const absl::Time start = run != nullptr ? run->started : finished->outcome.ended;
  term.last_start = std::max(term.last_start.value_or(start), start);
}

// What is still to come of the jobs that a term names.
struct StillToCome {
  bool will_start = false;
  bool will_end = false;
};

StillToCome StillToComeOf(const ClusterState& state, const DependencyTerm& term, const Job& named) {
  if (!term.names_array) {
    return {.will_start = std::holds_alternative<Pending>(named.phase),
            .will_end = !std::holds_alternative<Finished>(named.phase)};
  }
  const ArrayRecords* array = state.index.FindArray(term.job);
  if (array == nullptr) return {};
  return {.will_start = !array->pending.empty(), .will_end = array->live()};
}

void Decide(DependencyTerm& term, StillToCome to_come) {
  const auto met_if = [](bool met) {
    return met ? DependencyState::kMet : DependencyState::kFailed;
  };
  switch (term.kind) {
    case DependencyKind::kAfter:
      // With `last_start` set, only the delay is left, which DecideOpenTerms waits for.
      if (to_come.will_start) term.last_start.reset();
      break;
    case DependencyKind::kAfterAny:
      if (!to_come.will_end) term.state = DependencyState::kMet;
      break;
    case DependencyKind::kAfterOk:
      if (term.saw_failure || !to_come.will_end) term.state = met_if(!term.saw_failure);
      break;
    case DependencyKind::kAfterNotOk:
      if (!to_come.will_end) term.state = met_if(term.saw_failure);
      break;
    case DependencyKind::kAfterCorr:
      // An element with no counterpart waits for the whole array.
      if (!to_come.will_end) term.state = met_if(!term.saw_failure);
      break;
    case DependencyKind::kSingleton:
      break;
  }
}

// Decides term `position` for those elements of the dependent that `target` corresponds to.
// Returns the record that they were split off into, if they were.
std::optional<JobId> DecideCorresponding(ClusterState& state, JobId dependent, size_t position,
                                         const Job& target) {
  const auto* finished = std::get_if<Finished>(&target.phase);
  const Job& job = *state.jobs.Find(dependent);
  if (finished == nullptr || !job.array || !target.array) return std::nullopt;
  const IndexSet shared = ElementsOf(*target.array).Intersection(ElementsOf(*job.array));
  if (shared.empty()) return std::nullopt;
  Job& part = job.array->index ? Change(state, dependent) : SplitElements(state, dependent, shared);
  part.dependencies.terms[position].state = finished->outcome.state == JobState::kCompleted
                                                ? DependencyState::kMet
                                                : DependencyState::kFailed;
  return part.id == dependent ? std::nullopt : std::optional(part.id);
}

// Shows `records` to one term of the dependent, and appends any record split off to `dependents`.
void ShowToTerm(ClusterState& state, JobId dependent, size_t position,
                std::span<const Job* const> records, std::vector<JobId>& dependents) {
  const auto current = [&] { return state.jobs.Find(dependent)->dependencies.terms[position]; };
  DependencyTerm term = current();
  if (!IsOpen(term) || records.empty()) return;
  for (const Job* record : records) {
    Observe(term, *record);
    if (term.kind != DependencyKind::kAfterCorr) continue;
    if (const auto split = DecideCorresponding(state, dependent, position, *record)) {
      dependents.push_back(*split);
    }
    if (!IsOpen(current())) return;
  }
  Decide(term, StillToComeOf(state, term, *records.back()));
  const DependencyTerm before = current();
  if (term.state != before.state || term.saw_failure != before.saw_failure ||
      term.last_start != before.last_start) {
    Change(state, dependent).dependencies.terms[position] = term;
  }
}

void TellDependentsOf(ClusterState& state, JobId key, const Job& target) {
  const auto registered = state.dependents.find(key);
  if (registered == state.dependents.end()) return;
  std::vector<JobId> dependents(registered->second.begin(), registered->second.end());
  const Job* const records[] = {&target};
  for (size_t i = 0; i < dependents.size(); ++i) {
    const JobId id = dependents[i];
    const Job* job = state.jobs.Find(id);
    const bool pending = job != nullptr && std::holds_alternative<Pending>(job->phase);
    const size_t terms = pending ? job->dependencies.terms.size() : 0;
    bool still_open = false;
    for (size_t position = 0; position < terms; ++position) {
      const DependencyTerm& term = job->dependencies.terms[position];
      if (term.job != key || !NamesJob(term)) continue;
      if (Names(term, target)) ShowToTerm(state, id, position, records, dependents);
      job = state.jobs.Find(id);
      still_open = still_open || IsOpen(job->dependencies.terms[position]);
    }
    if (!still_open) state.dependents[key].erase(id);
  }
  if (state.dependents[key].empty()) state.dependents.erase(key);
}

}  // namespace

bool Names(const DependencyTerm& term, const Job& job) {
  const bool of_array = job.array && job.array->array == term.job;
  if (term.element) return of_array && HasElement(*job.array, *term.element);
  return of_array || job.id == term.job;
}

std::vector<const Job*> RecordsNamedBy(const ClusterState& state, const DependencyTerm& term,
                                       std::span<const Job> history) {
  absl::btree_map<JobId, const Job*> records;
  for (const Job& old : history) {
    if (!Names(term, old) || state.jobs.Find(old.id) != nullptr) continue;
    const Job*& last = records[old.id];
    if (last == nullptr || last->run_number < old.run_number) last = &old;
  }
  const ArrayRecords* array = state.index.FindArray(term.job);
  for (const JobId id : array != nullptr ? array->Members() : std::vector{term.job}) {
    const Job* job = state.jobs.Find(id);
    if (job != nullptr && Names(term, *job)) records[id] = job;
  }
  std::vector<const Job*> found;
  found.reserve(records.size());
  for (const auto& [id, job] : records) found.push_back(job);
  return found;
}

bool WaitsFor(const ClusterState& state, const Dependencies& dependencies, const Job& wanted) {
  std::vector<const Dependencies*> open = {&dependencies};
  absl::flat_hash_set<JobId> seen;
  while (!open.empty()) {
    const Dependencies* next = open.back();
    open.pop_back();
    for (const DependencyTerm& term : next->terms) {
      if (!NamesJob(term) || !IsOpen(term)) continue;
      if (Names(term, wanted)) return true;
      for (const Job* job : RecordsNamedBy(state, term, {})) {
        if (seen.insert(job->id).second) open.push_back(&job->dependencies);
      }
    }
  }
  return false;
}

void AddHistoryNeeded(const ClusterState& state, absl::string_view text, std::vector<JobId>& ids) {
  if (text.empty()) return;
  const absl::StatusOr<Dependencies> dependencies = ParseDependencies(text);
  if (!dependencies.ok()) return;
  for (const DependencyTerm& term : dependencies->terms) {
    if (!NamesJob(term)) continue;
    const Job* job = state.jobs.Find(term.job);
    if (job == nullptr || job->array || std::holds_alternative<Finished>(job->phase)) {
      ids.push_back(term.job);
    }
  }
}

void AddHistoryNeeded(const ClusterState& state, JobId requeued, std::vector<JobId>& ids) {
  const ArrayRecords* array = state.index.FindArray(requeued);
  for (const JobId member : array != nullptr ? array->Members() : std::vector{requeued}) {
    const Job* job = state.jobs.Find(member);
    if (job == nullptr || !std::holds_alternative<Finished>(job->phase)) continue;
    for (const JobId id : ComponentsOf(*job)) {
      const Job* component = state.jobs.Find(id);
      if (component == nullptr) continue;
      for (const DependencyTerm& term : component->dependencies.terms) {
        if (NamesJob(term) && term.state != DependencyState::kMet) ids.push_back(term.job);
      }
    }
  }
}

absl::StatusOr<Dependencies> CheckDependencies(const ClusterState& state, absl::string_view text,
                                               std::span<const Job> history,
                                               std::optional<JobId> dependent) {
  if (text.empty()) return Dependencies{};
  ASSIGN_OR_RETURN(Dependencies dependencies, ParseDependencies(text));
  for (DependencyTerm& term : dependencies.terms) {
    if (!NamesJob(term)) continue;
    const std::vector<const Job*> records = RecordsNamedBy(state, term, history);
    if (records.empty()) {
      return absl::InvalidArgumentError(
          absl::StrCat("Job dependency problem\nthere is no job ", term.job.value(),
                       term.element ? absl::StrCat("_", term.element->value()) : "",
                       ", in the queue or in history"));
    }
    const Boxed<ArrayPart>& array = records.front()->array;
    term.names_array = !term.element && array && array->array == term.job;
  }
  if (dependent && WaitsFor(state, dependencies, *state.jobs.Find(*dependent))) {
    return absl::InvalidArgumentError("Circular job dependency");
  }
  return dependencies;
}

void SetDependencies(ClusterState& state, JobId id, Dependencies dependencies,
                     std::span<const Job> history) {
  const std::vector<DependencyTerm> terms = dependencies.terms;
  Change(state, id).dependencies = std::move(dependencies);
  std::vector<JobId> dependents = {id};
  for (size_t position = 0; position < terms.size(); ++position) {
    if (!NamesJob(terms[position])) continue;
    const std::vector<const Job*> records = RecordsNamedBy(state, terms[position], history);
    for (size_t i = 0; i < dependents.size(); ++i) {
      ShowToTerm(state, dependents[i], position, records, dependents);
    }
  }
  for (const JobId dependent : dependents) RegisterDependent(state, *state.jobs.Find(dependent));
}

void CatchUpDependencies(ClusterState& state, JobId id, std::span<const Job> history) {
  for (const JobId component : ComponentsOf(*state.jobs.Find(id))) {
    const Job* job = state.jobs.Find(component);
    if (job != nullptr && std::holds_alternative<Pending>(job->phase) &&
        StateOf(job->dependencies) != DependencyState::kMet) {
      DecideAnew(state, component, history, [](JobId /*named*/) { return true; });
    }
  }
}

void DecideAnew(ClusterState& state, JobId id, std::span<const Job> history,
                absl::FunctionRef<bool(JobId)> concerns) {
  Dependencies dependencies = state.jobs.Find(id)->dependencies;
  for (DependencyTerm& term : dependencies.terms) {
    if (!RemembersAnEnd(term) || !concerns(term.job) ||
        RecordsNamedBy(state, term, history).empty())
      continue;
    term.state = DependencyState::kUnfulfilled;
    term.saw_failure = false;
  }
  SetDependencies(state, id, std::move(dependencies), history);
}

bool RemembersAnEnd(const DependencyTerm& term) {
  return term.state == DependencyState::kFailed ||
         (IsOpen(term) && term.saw_failure && term.kind != DependencyKind::kAfter);
}

void TellDependents(ClusterState& state, const Job& target) {
  if (state.dependents.empty()) return;
  TellDependentsOf(state, target.id, target);
  if (target.array && target.array->array != target.id) {
    TellDependentsOf(state, target.array->array, target);
  }
}

void WakeNamesake(ClusterState& state, const Job& job) {
  const Job* next = state.index.FirstNamesake(job, state.jobs);
  if (next != nullptr && !next->dependencies.terms.empty()) Unsettle(state, next->id);
}

absl::Time DecideOpenTerms(ClusterState& state, JobId id) {
  absl::Time next = absl::InfiniteFuture();
  const Job* job = state.jobs.Find(id);
  for (size_t position = 0; position < job->dependencies.terms.size(); ++position) {
    const DependencyTerm& term = job->dependencies.terms[position];
    if (!IsOpen(term)) continue;
    bool met = false;
    if (term.kind == DependencyKind::kSingleton) {
      const Job* other = state.index.FirstNamesake(*job, state.jobs);
      // While it is held a namesake may start, so its turn is decided at its release.
      met = job->hold == Hold::kNone &&
            (other == nullptr || (RunOf(*other) == nullptr && other->id > id));
    } else if (term.last_start) {
      met = *term.last_start + term.delay <= state.now;
      if (!met) next = std::min(next, *term.last_start + term.delay);
    }
    if (!met) continue;
    Change(state, id).dependencies.terms[position].state = DependencyState::kMet;
    job = state.jobs.Find(id);
  }
  return next;
}

}  // namespace hpcsched::core
