#include "core/jobs/dependencies.h"

#include <algorithm>
#include <utility>
#include <variant>

#include <absl/container/btree_set.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "core/jobs/named_records.h"
#include "core/state/records.h"

namespace hpcsched::core {
namespace {

// A shorter list is stored with each change. See UnsavedNews.
constexpr size_t kLongList = 16;

bool EndedBadly(const Job& job) {
  const auto* finished = std::get_if<Finished>(&job.phase);
  return finished != nullptr && finished->outcome.state != JobState::kCompleted;
}

void Observe(DependencyTerm& term, const Job& target) {
  const RunSummary* run = SummaryOf(target);
  const auto* finished = std::get_if<Finished>(&target.phase);
  if (EndedBadly(target)) term.saw_failure = true;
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
    return {.will_start = std::holds_alternative<Pending>(named.phase) || AwaitsNodes(named),
            .will_end = !std::holds_alternative<Finished>(named.phase)};
  }
  const ArrayRecords* array = state.index.FindArray(term.job);
  if (array == nullptr) return {};
  return {.will_start = !array->pending.empty(), .will_end = array->live()};
}

void Decide(DependencyTerm& term, StillToCome to_come, absl::Time now) {
  const auto met_if = [](bool met) {
    return met ? DependencyState::kMet : DependencyState::kFailed;
  };
  switch (term.kind) {
    case DependencyKind::kAfter:
      // With `last_start` set, only the delay is left, which DecideOpenTerms waits for.
      if (to_come.will_start) term.last_start.reset();
      if (term.last_start && *term.last_start + term.delay <= now)
        term.state = DependencyState::kMet;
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

// A record that has started or finished, and the position of a term that names it.
struct Heard {
  size_t position = 0;
  const Job* record = nullptr;
};

// Most elements of an array change nothing for a term that names all of it.
bool MayMatter(const ClusterState& state, const DependencyTerm& term, const Job& record) {
  if (!term.names_array) return true;
  const StillToCome to_come = StillToComeOf(state, term, record);
  if (term.kind == DependencyKind::kAfter) return !to_come.will_start;
  return !to_come.will_end || EndedBadly(record);
}

// `news` is in the order of the positions.
TermList AfterHearing(const ClusterState& state, const TermList& terms,
                      std::span<const Heard> news) {
  std::vector<TermList::Progress> progress;
  for (auto heard = news.begin(); heard != news.end();) {
    const size_t position = heard->position;
    DependencyTerm term = terms[position];
    for (; heard != news.end() && heard->position == position; ++heard)
      Observe(term, *heard->record);
    if (!IsOpen(term)) continue;
    Decide(term, StillToComeOf(state, term, *(heard - 1)->record), state.now);
    progress.push_back({position, term});
  }
  TermList after = terms.With(progress);
  return after.IsLevelWith(terms) ? terms : after;
}

// For progress that follows from the named jobs' records and the time.
void AdvanceTerms(ClusterState& state, const Job& job, const TermList& terms) {
  const JobId id = job.id;
  if (terms.size() <= kLongList || terms.Has(DependencyKind::kAfterCorr) ||
      StateOf(Dependencies{terms, job.dependencies.any}) != StateOf(job.dependencies)) {
    Change(state, id).dependencies.terms = terms;
    return;
  }
  state.jobs.Change(id).dependencies.terms = terms;
  if (state.options.keeps_records) state.unsaved_news.heard_by.insert(id);
  if (terms.Has(DependencyKind::kAfter)) Unsettle(state, id);
}

// Decides the term for those elements of the dependent that the finished record corresponds to.
// Returns the record that they are in then, if there are any.
const Job* DecideCorresponding(ClusterState& state, const Job& job, const Heard& heard) {
  DependencyTerm term = job.dependencies.terms[heard.position];
  if (!IsOpen(term) || !job.array) return nullptr;
  const IndexSet shared = ElementsOf(*heard.record->array).Intersection(ElementsOf(*job.array));
  if (shared.empty()) return nullptr;
  Job& part = job.array->index ? Change(state, job.id) : SplitElements(state, job.id, shared);
  term.state = EndedBadly(*heard.record) ? DependencyState::kFailed : DependencyState::kMet;
  const TermList::Progress decided{heard.position, term};
  part.dependencies.terms = part.dependencies.terms.With({&decided, 1});
  return &part;
}

// Tells waiting jobs whose terms name the same.
class Audience {
 public:
  // `find` gives null for a member that is one no more.
  Audience(ClusterState& state, Dependents::Members& members,
           absl::FunctionRef<const Job*(JobId)> find)
      : state_(&state), members_(&members), find_(find) {}

  void Tell(const TermList& model, std::span<const Heard> news) {
    bool matters = false;
    for (const Heard& heard : news) {
      const DependencyTerm term = model[heard.position];
      matters = matters || MayMatter(*state_, term, *heard.record);
      if (term.kind == DependencyKind::kAfterCorr && heard.record->array &&
          std::holds_alternative<Finished>(heard.record->phase)) {
        TellCorresponding(heard);
      }
    }
    if (matters) TellAll(news);
  }

 private:
  void TellCorresponding(const Heard& heard) {
    std::vector<JobId> candidates;
    const auto add_those_under = [&](const std::optional<ArrayIndex>& index) {
      for (auto member = members_->lower_bound({index, JobId()});
           member != members_->end() && member->first == index; ++member) {
        candidates.push_back(member->second);
      }
    };
    add_those_under(std::nullopt);
    const IndexSet ended = ElementsOf(*heard.record->array);
    if (ended.size() < members_->size()) {
      ended.ForEach(add_those_under);
    } else {
      for (const auto& [index, id] : *members_) {
        if (index) candidates.push_back(id);
      }
    }
    for (const JobId id : candidates) {
      const Job* job = find_(id);
      const Job* part = job != nullptr ? DecideCorresponding(*state_, *job, heard) : nullptr;
      if (part != nullptr && part->id != id) members_->insert(Dependents::MemberOf(*part));
    }
  }

  // Those that have got as far share the result.
  void TellAll(std::span<const Heard> news) {
    TermList before;
    TermList after;
    bool changes = false;
    for (auto member = members_->begin(); member != members_->end();) {
      const Job* job = find_(member->second);
      if (job == nullptr || job->dependencies.terms.Count(DependencyState::kUnfulfilled) == 0) {
        member = members_->erase(member);
        continue;
      }
      if (!job->dependencies.terms.IsLevelWith(before)) {
        before = job->dependencies.terms;
        after = AfterHearing(*state_, before, news);
        changes = !after.IsLevelWith(before);
      }
      if (changes) AdvanceTerms(*state_, *job, after);
      ++member;
    }
  }

  ClusterState* state_;
  Dependents::Members* members_;
  absl::FunctionRef<const Job*(JobId)> find_;
};

void ForgetIfFinished(ClusterState& state, const Job& named) {
  if (!std::holds_alternative<Finished>(named.phase)) return;
  const ArrayRecords* array = named.array ? state.index.FindArray(named.array->array) : nullptr;
  state.dependents.Forget(named, /*array_is_over=*/array == nullptr || !array->live());
}

}  // namespace

bool WaitsFor(const ClusterState& state, const Dependencies& dependencies, const Job& wanted) {
  NamedRecords named(state, {});
  std::vector<TermList> open = {dependencies.terms};
  absl::btree_set<std::pair<JobId, std::optional<ArrayIndex>>> seen;
  TermList last;
  while (!open.empty()) {
    TermList next = std::move(open.back());
    open.pop_back();
    if (next.IsLevelWith(last)) continue;
    last = std::move(next);
    for (const DependencyTerm& term : last) {
      if (!NamesJob(term) || !IsOpen(term) || !seen.emplace(term.job, term.element).second)
        continue;
      if (Names(term, wanted)) return true;
      for (const Job* job : named.Of(term)) open.push_back(job->dependencies.terms);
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
  NamedRecords named(state, history);
  TermList::List terms = dependencies.terms.ToList();
  for (DependencyTerm& term : terms) {
    if (!NamesJob(term)) continue;
    const std::vector<const Job*> records = named.Of(term);
    if (records.empty()) {
      return absl::InvalidArgumentError(
          absl::StrCat("Job dependency problem\nthere is no job ", term.job.value(),
                       term.element ? absl::StrCat("_", term.element->value()) : "",
                       ", in the queue or in history"));
    }
    const Boxed<ArrayPart>& array = records.front()->array;
    term.names_array = !term.element && array && array->array == term.job;
  }
  dependencies.terms = std::move(terms);
  if (dependent && WaitsFor(state, dependencies, *state.jobs.Find(*dependent))) {
    return absl::InvalidArgumentError("Circular job dependency");
  }
  return dependencies;
}

void SetDependencies(ClusterState& state, JobId id, Dependencies dependencies,
                     std::span<const Job> history) {
  const TermList terms = dependencies.terms;
  Job& job = Change(state, id);
  job.dependencies = std::move(dependencies);
  NamedRecords named(state, history);
  std::vector<Heard> past;
  for (size_t position = 0; position < terms.size(); ++position) {
    const DependencyTerm term = terms[position];
    if (!NamesJob(term) || !IsOpen(term)) continue;
    for (const Job* record : named.Of(term)) {
      if (!std::holds_alternative<Pending>(record->phase)) past.push_back({position, record});
    }
  }
  const JobId next_id = PeekNextJobId(state);
  Dependents::Members parts = {Dependents::MemberOf(job)};
  const auto find = [&state](JobId part) { return state.jobs.Find(part); };
  Audience(state, parts, find).Tell(terms, past);
  RegisterDependent(state, job);
  // The elements that were split off began to listen before they had heard all.
  if (next_id == PeekNextJobId(state)) return;
  for (const Heard& heard : past) ForgetIfFinished(state, *heard.record);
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
  NamedRecords named(state, history);
  TermList::List terms = dependencies.terms.ToList();
  for (DependencyTerm& term : terms) {
    if (!RemembersAnEnd(term) || !concerns(term.job) || named.Of(term).empty()) continue;
    term.state = DependencyState::kUnfulfilled;
    term.saw_failure = false;
  }
  dependencies.terms = std::move(terms);
  SetDependencies(state, id, std::move(dependencies), history);
}

bool RemembersAnEnd(const DependencyTerm& term) {
  return term.state == DependencyState::kFailed ||
         (IsOpen(term) && term.saw_failure && term.kind != DependencyKind::kAfter);
}

void TellDependents(ClusterState& state, const Job& target) {
  if (!state.dependents.empty()) state.untold.Add(target.id);
}

void TellNews(ClusterState& state) {
  if (state.untold.empty()) return;
  std::vector<const Job*> records;
  absl::btree_map<Dependents::GroupNumber, std::vector<Heard>> news;
  while (!state.untold.empty()) {
    const Job* record = state.jobs.Find(state.untold.Pop());
    const std::vector<Dependents::Listener> listeners = state.dependents.ListenersOf(*record);
    if (listeners.empty()) continue;
    records.push_back(record);
    for (const auto& [group, position] : listeners) news[group].push_back({position, record});
  }
  for (auto& [number, heard] : news) {
    Dependents::Group& group = state.dependents.group(number);
    const auto find = [&](JobId id) {
      const Job* job = state.jobs.Find(id);
      const bool waits = job != nullptr && std::holds_alternative<Pending>(job->phase) &&
                         job->dependencies.terms.SharesNamesWith(group.model);
      return waits ? job : nullptr;
    };
    std::ranges::stable_sort(heard, {}, &Heard::position);
    Audience(state, group.members, find).Tell(group.model, heard);
  }
  for (const Job* record : records) {
    if (!state.unsaved_news.heard_by.empty())
      state.unsaved_news.of.insert({record->id, SubmissionOf(*record)});
    ForgetIfFinished(state, *record);
  }
}

void WakeNamesake(ClusterState& state, const Job& job) {
  const Job* next = state.index.FirstNamesake(job, state.jobs);
  if (next != nullptr && !next->dependencies.terms.empty()) Unsettle(state, next->id);
}

absl::Time DecideOpenTerms(ClusterState& state, JobId id) {
  absl::Time next = absl::InfiniteFuture();
  const Job* job = state.jobs.Find(id);
  std::vector<TermList::Progress> progress;
  for (const size_t position : job->dependencies.terms.AwaitingNoNews()) {
    DependencyTerm term = job->dependencies.terms[position];
    bool met = false;
    const std::optional<absl::Time> due = job->cron ? job->request.bare().begin : std::nullopt;
    if (term.kind == DependencyKind::kSingleton && due && *due > state.now) {
      // Each run of a crontab's entry looks for namesakes at its own time.
      next = std::min(next, *due);
    } else if (term.kind == DependencyKind::kSingleton) {
      const Job* other = state.index.FirstNamesake(*job, state.jobs);
      // While it is held a namesake may start, so its turn is decided at its release.
      met = job->hold == Hold::kNone &&
            (other == nullptr || (RunOf(*other) == nullptr && other->id > id));
    } else if (term.last_start) {
      met = *term.last_start + term.delay <= state.now;
      if (!met) next = std::min(next, *term.last_start + term.delay);
    }
    if (!met) continue;
    // No record would tell a restart that its turn had come.
    if (!NamesJob(term)) job = &Change(state, id);
    term.state = DependencyState::kMet;
    progress.push_back({position, term});
  }
  if (!progress.empty()) AdvanceTerms(state, *job, job->dependencies.terms.With(progress));
  return next;
}

}  // namespace hpcsched::core
